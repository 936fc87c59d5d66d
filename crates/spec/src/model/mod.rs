//! What a valid file means, with every default that needs no cloud filled in.
//!
//! An `Option` or an empty list marks a choice the file left open. Such a choice is made when the
//! resource is created and keeps its live value afterwards.

mod cluster;
mod network;
mod node_group;

pub use cluster::{EksCluster, EndpointAccess, KubernetesVersion, Tags, VersionChoice};
pub use network::{ExistingNetwork, NatMode, Network, NewNetwork, SubnetChoice};
pub use node_group::{
    AddonPolicy, ImageFamily, ManagedRole, MaxUnavailable, NodeGroup, NodeRole, Sizes, Taint,
    TaintEffect, Volume,
};
