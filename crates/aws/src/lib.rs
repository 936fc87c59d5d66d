//! AWS resource kinds, and the graph of an EKS cluster.
//!
//! - `account`: credentials, clients, errors and the record's bucket.
//! - `ec2`, `iam`, `eks`: one file for each kind, with its data, its diff and its calls.
//! - `leftovers`: what Kubernetes makes in the cloud, which only `destroy` looks for.
//! - `cluster`: the EKS cluster as a whole, from spec to graph.

mod account;
mod cluster;
#[cfg(test)]
mod contract;
mod ec2;
mod eks;
mod iam;
mod leftovers;

pub use account::{Access, Aws, Token};
pub use cluster::{
    AddonHealth, Blueprint, GroupHealth, Health, Obstacle, Teardown, cluster_key, field_behind,
    group_keys,
};
