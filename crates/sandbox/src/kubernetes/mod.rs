//! The Kubernetes clusters that the sandbox's cloud hosts.
//!
//! A cluster is either `simulated`, in memory and in virtual time, or `real`, made of Kubernetes'
//! own programs. The other modules play the parts that neither has: the kubelets, the cloud
//! controller, the storage driver, the addon manager and Fargate.

mod addons;
mod aws_auth;
mod balancer;
mod behaviour;
mod cni;
mod containers;
mod drain;
mod ebs;
mod fargate;
mod fields;
mod kubelet;
pub(crate) mod object;
mod policy;
pub(crate) mod real;
#[cfg(test)]
pub(crate) mod scripted;
mod selector;
pub(crate) mod simulated;
