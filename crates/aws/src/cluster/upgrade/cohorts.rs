//! Sorting an EKS cluster's nodes by who replaces them, and when.

use std::collections::BTreeSet;

use clusterwright_engine::{Inventory, Key};
use clusterwright_k8s::Node;
use clusterwright_nodes::{Cohort, Pacing};
use clusterwright_spec::{EksCluster, ImageChoice};

use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::cluster::keys::group_key;
use crate::eks::{CUSTOM_IMAGE, NodeGroup};

impl Aws {
    /// The groups that AWS lists, and Fargate's and Auto Mode's nodes.
    pub fn cohorts(file: &EksCluster, live: &Inventory<Self>, nodes: &[Node]) -> Vec<Cohort> {
        let stated = |key: &Key| file.node_groups.iter().find(|it| group_key(it) == *key);
        let mut cohorts = Vec::new();
        let ours = live.all::<NodeGroup>().map(|it| (it, true));
        for ((name, group), is_ours) in
            ours.chain(live.all_foreign::<NodeGroup>().map(|it| (it, false)))
        {
            let (key, members) = (Key::of::<NodeGroup>(name), group.members());
            let is_custom = group.current().image_type == CUSTOM_IMAGE;
            let pacing = match stated(&key).filter(|_| is_ours) {
                Some(it)
                    if it.image == ImageChoice::Recommended
                        && !(is_custom && it.managed.launch_template.is_some()) =>
                {
                    Pacing::Level
                }
                _ if !is_custom => Pacing::Unlevelled,
                _ if is_ours => Pacing::Last,
                _ => Pacing::Foreign,
            };
            let mut cohort = Cohort::of(
                key,
                pacing,
                nodes
                    .iter()
                    .filter(|node| members.iter().any(|it| it.has(node))),
            );
            if !is_custom || cohort.version.is_none() {
                cohort.version = members
                    .iter()
                    .filter_map(|it| it.version.as_ref()?.parse().ok())
                    .min();
            }
            cohort.is_settled = members.len() == 1 && !members[0].is_busy();
            cohorts.push(cohort);
        }
        for (name, group) in live.all::<ScalingGroup>() {
            let key = Key::of::<ScalingGroup>(name);
            let pacing = match stated(&key) {
                Some(it)
                    if it
                        .self_managed
                        .as_ref()
                        .is_some_and(|it| it.replacement_locked) =>
                {
                    Pacing::Foreign
                }
                Some(it) if it.image == ImageChoice::Recommended => Pacing::Lazy,
                _ => Pacing::Last,
            };
            let machines = BTreeSet::from_iter(group.instances.iter().map(|it| &it.id));
            let mut cohort = Cohort::of(
                key,
                pacing,
                nodes.iter().filter(|it| machines.contains(&it.machine)),
            );
            cohort.is_settled = group.status() == "ACTIVE";
            cohorts.push(cohort);
        }
        for (sort, pacing) in [("fargate", Pacing::Fargate), ("auto", Pacing::ControlPlane)] {
            let theirs = nodes.iter().filter(|it| has_compute_type(it, sort));
            let cohort = Cohort::of(Key::new("nodes", sort), pacing, theirs);
            cohorts.extend(cohort.version.map(|_| cohort));
        }
        cohorts
    }
}

pub(super) fn has_compute_type(node: &Node, sort: &str) -> bool {
    node.labels
        .get("eks.amazonaws.com/compute-type")
        .is_some_and(|it| it == sort)
}
