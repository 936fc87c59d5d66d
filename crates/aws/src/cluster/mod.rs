//! An EKS cluster as a whole: its graph, its health and its teardown.
//!
//! `survey` asks the account what the file leaves open. `blueprint` then builds the graph from
//! `network`, `roles` and `nodes`, all of which are pure.

mod addon_policies;
mod blueprint;
mod health;
mod images;
mod keys;
mod network;
mod nodes;
mod roles;
mod survey;
mod teardown;
mod zones;

pub use blueprint::{Blueprint, Obstacle};
use clusterwright_engine::{Catalogue, Inventory};
pub use health::{AddonHealth, GroupHealth, Health};
pub use keys::{cluster_key, field_behind, group_keys};
pub use teardown::Teardown;

use crate::Aws;
use crate::ec2::{Address, InternetGateway, LaunchTemplate, NatGateway, RouteTable, Subnet, Vpc};
use crate::eks::{Addon, Cluster, NodeGroup};
use crate::iam::Role;

impl Aws {
    /// Reads everything that a file describes.
    pub async fn observe(&self) -> Inventory<Self> {
        standalone_kinds().with::<Addon>().observe(self).await
    }
}

/// The kinds that stay until they are deleted. Addons go with their cluster.
fn standalone_kinds() -> Catalogue<Aws> {
    kinds_outside_eks().with::<Cluster>().with::<NodeGroup>()
}

pub(crate) fn kinds_outside_eks() -> Catalogue<Aws> {
    Catalogue::default()
        .with::<Vpc>()
        .with::<Subnet>()
        .with::<InternetGateway>()
        .with::<Address>()
        .with::<NatGateway>()
        .with::<RouteTable>()
        .with::<Role>()
        .with::<LaunchTemplate>()
}
