//! What a pause needs of an EKS cluster.

use clusterwright_engine::{Inventory, Key, Resource, Result, Step};
use clusterwright_nodes::{Cost, Size};

use super::Teardown;
use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::ec2::{Address, NatGateway, TransitAttachment, VpcEndpoint};
use crate::eks::{Capability, Cluster, FargateProfile, NodeGroup};
use crate::leftovers::{ClassicBalancer, KarpenterInstance, LoadBalancer};

const CHARGED: [(&str, &str); 8] = [
    (Capability::KIND, "capabilities"),
    (
        FargateProfile::KIND,
        "Fargate profiles, whose pods keep running",
    ),
    (NatGateway::KIND, "NAT gateways"),
    (Address::KIND, "public addresses"),
    (VpcEndpoint::KIND, "VPC endpoints"),
    (TransitAttachment::KIND, "transit gateway attachments"),
    (LoadBalancer::KIND, "load balancers"),
    (ClassicBalancer::KIND, "classic load balancers"),
];

impl Aws {
    /// Each of our groups with its sizes, or with why it could not be brought back to them.
    pub async fn sizes(&self, live: &Inventory<Self>) -> Vec<(Key, Result<Size>)> {
        let mut managed = Vec::new();
        for (name, group) in live.all::<NodeGroup>() {
            managed
                .push(async move { (Key::of::<NodeGroup>(name), group.size_to_keep(self).await) });
        }
        let mut sizes = futures::future::join_all(managed).await;
        sizes.extend(
            live.all::<ScalingGroup>()
                .map(|(name, it)| (Key::of::<ScalingGroup>(name), it.size_to_keep())),
        );
        sizes
    }

    /// Gives the step's group these sizes, or with none empties it, and waits for that.
    pub async fn resize(
        step: &Step<Self>,
        live: &Inventory<Self>,
        size: Option<Size>,
    ) -> Result<()> {
        let Key { kind, name } = step.key();
        match (
            kind.as_str(),
            live.get::<NodeGroup>(name),
            live.get::<ScalingGroup>(name),
        ) {
            (NodeGroup::KIND, Some(group), _) => group.resize(step, size).await,
            (ScalingGroup::KIND, _, Some(group)) => group.resize(step, size).await,
            _ => Ok(()),
        }
    }
}

impl Teardown {
    /// The machines that are in no group, and that Karpenter makes again once it runs.
    pub fn loose_machines(&self) -> Vec<Key> {
        self.inventory
            .keys()
            .filter(|it| it.kind == KarpenterInstance::KIND)
            .cloned()
            .collect()
    }

    /// What is charged for even with no nodes of ours.
    pub fn costs(&self) -> Vec<Cost> {
        let live = &self.inventory;
        let count = |kind| live.keys().filter(|it| it.kind == kind).count();
        let mut costs = Vec::from_iter(Cost::of("EKS control planes", count(Cluster::KIND)));
        costs.extend(
            CHARGED
                .iter()
                .filter_map(|&(kind, what)| Cost::of(what, count(kind))),
        );
        costs.extend(Cost::of(
            "node groups that others manage",
            live.all_foreign::<NodeGroup>().count(),
        ));
        let has_auto_mode = live
            .all::<Cluster>()
            .any(|(_, it)| it.auto_mode_pools().is_some());
        costs.extend(has_auto_mode.then_some(Cost {
            what: "Auto Mode's nodes, which keep running",
            count: None,
        }));
        costs
    }
}
