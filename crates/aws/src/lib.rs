//! AWS resource kinds, and the graphs of EKS clusters and of self-managed ones on EC2.
//!
//! - `account`: credentials, clients, errors and the record's bucket.
//! - `ec2`, `iam`, `eks`, `elb`, `autoscaling`, `logs`: one file for each kind, with its data, its diff and its calls.
//! - `kubernetes`: the kinds that live inside the cluster.
//! - `nodes`: what managed and self-managed node groups share.
//! - `leftovers`: what Kubernetes makes in the cloud, which only `destroy` looks for.
//! - `cluster`: the EKS cluster as a whole, from spec to graph.
//! - `permissions`: the IAM policies that a file needs.
//! - `kubeadm`: the same for a self-managed cluster, and its control plane's seats.

// The SDK's futures nest deeply, and ours hold several of them.
#![recursion_limit = "256"]

mod account;
mod autoscaling;
mod cluster;
#[cfg(test)]
mod contract;
mod ec2;
mod eks;
mod elb;
mod iam;
mod kubeadm;
mod kubernetes;
mod leftovers;
mod link;
mod logs;
mod nodes;
mod permissions;

pub use account::{Access, Aws, Request, Tally, Token};
pub use cluster::{
    AddonHealth, Adoption, Blueprint, Estate, Exported, GroupDocument, GroupHealth, GroupStanding,
    Groups, Health, Listing, Marked, Members, Mention, Obstacle, Outline, Predecessor,
    ROTATIONS_PIN, Sighting, Stack, Subject, Teardown, Ties, cluster_key, field_behind, group_key,
    group_keys, is_among, is_instance_group, profile_key,
};
pub use clusterwright_nodes::Wishes;
pub use kubeadm::{holds_eks, holds_self_managed};
pub use kubernetes::is_out_of_reach;
pub use permissions::{Grantee, Permissions};
