//! Node groups of both kinds, each with what is made for it alone.

mod availability;
mod boot;
pub(super) mod families;
mod firewall;
mod group_tags;
mod heritage;
mod identity;
mod image;
mod inheritance;
mod inherited;
mod key_pair;
mod launched;
mod managed;
mod places;
mod recipe;
mod resolve;
mod role;
mod self_managed;
mod shared_group;
mod siting;
mod survey;

use std::collections::BTreeSet;

use clusterwright_engine::{Catalogue, Handle, Inputs};
use clusterwright_rollout::Policy;
use clusterwright_spec::{self as spec, ImageFamily, Tags};
pub(super) use heritage::{Aspect, others};
pub(super) use identity::Grants;
pub(super) use resolve::{resolve, resolve_sound_groups};
pub(super) use survey::{Known, NodeSurvey};

use super::addons::Groundwork;
use super::draft::Draft;
use super::images::Hardware;
use super::network::{Layout, Place};
use super::survey::is_ipv6;
use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::ec2::{KeyPair, LaunchTemplate, PlacementGroup, SharedNodeRule};
use crate::eks::{Cluster, NodeGroup};
use crate::iam::InstanceProfile;
use crate::nodes::policy_for;

/// How the labels start that every group of a `ClusterConfig` gets.
pub(super) const EKSCTL_LABELS: &str = "alpha.eksctl.io/";

#[derive(Clone)]
pub(super) enum GroupHandle {
    Managed(Handle<NodeGroup>),
    SelfManaged(Handle<ScalingGroup>),
}

/// What a group's machines turned out to be.
pub(super) struct Machines {
    /// With its instance types resolved.
    pub(super) group: spec::NodeGroup,
    pub(super) hardware: Hardware,
    pub(super) family: ImageFamily,
}

/// Adds the kinds outside EKS that any node group may have.
pub(super) fn usual_kinds(catalogue: Catalogue<Aws>) -> Catalogue<Aws> {
    catalogue
        .with::<InstanceProfile>()
        .with::<KeyPair>()
        .with::<LaunchTemplate>()
        .with::<ScalingGroup>()
}

/// Adds the kinds that are read only for clusters that use them.
pub(super) fn optional_kinds(catalogue: Catalogue<Aws>) -> Catalogue<Aws> {
    catalogue.with::<PlacementGroup>().with::<SharedNodeRule>()
}

/// What every group is built on.
pub(super) struct Ground<'a> {
    pub(super) cluster: &'a Handle<Cluster>,
    pub(super) groundwork: &'a Groundwork,
    pub(super) layout: &'a Layout,
}

impl GroupHandle {
    pub(super) fn await_in(&self, inputs: &Inputs<Aws>) {
        match self {
            Self::Managed(group) => inputs.after(group),
            Self::SelfManaged(group) => inputs.after(group),
        }
    }
}

/// Has a group wait until its machines could join.
fn await_network(inputs: &Inputs<Aws>, groundwork: &Groundwork, places: &[Place]) {
    groundwork.await_in(inputs);
    places.iter().for_each(|it| it.await_way_out(inputs));
}

impl Draft<'_> {
    pub(super) fn add_node_group(
        &mut self,
        group: &spec::NodeGroup,
        ground: &Ground<'_>,
    ) -> Option<GroupHandle> {
        match &group.self_managed {
            None => self.add_managed(group, ground).map(GroupHandle::Managed),
            Some(settings) => self
                .add_self_managed(group, settings, ground)
                .map(GroupHandle::SelfManaged),
        }
    }

    /// What one image must suit to run on all of the group's types.
    pub(super) fn hardware(&mut self, group: &spec::NodeGroup) -> Option<Hardware> {
        let field = types_field(group);
        let mut hardware = BTreeSet::new();
        for name in &group.instance_types {
            let Some(shape) = self.survey.shapes.get(name) else {
                let message = format!("{} has no instance type {name}", self.file.region);
                self.error(
                    &field,
                    message,
                    "Check the spelling, or choose another type.",
                );
                return None;
            };
            if !shape.is_nitro && is_ipv6(self.file, self.live) {
                let message = format!(
                    "{name} is not a Nitro type, which the nodes of an IPv6 cluster must be"
                );
                self.error(&field, message, "Choose a newer type, such as m5.large.");
            }
            hardware.insert(shape.hardware);
        }
        if hardware.first()?.arm != hardware.last()?.arm {
            let message = format!(
                "no one image runs on {}",
                group.instance_types.join(" and ")
            );
            self.error(&field, message, "Use types of one architecture.");
            return None;
        }
        hardware.last().copied()
    }

    /// Notes what the group's machines are, for the software that they need in the cluster.
    fn note_machines(&mut self, group: &spec::NodeGroup, hardware: Hardware, family: ImageFamily) {
        self.machines.push(Machines {
            group: group.clone(),
            hardware,
            family,
        });
    }

    /// The cluster's tags and the group's.
    fn tags_of(&self, group: &spec::NodeGroup) -> Tags {
        self.file
            .tags
            .clone()
            .into_iter()
            .chain(group.tags.clone())
            .collect()
    }

    pub(super) fn policy(&self, settings: &spec::RolloutSettings) -> Policy {
        policy_for(settings, &self.aws.wishes, self.aws.budgets)
    }

    /// The rotation that the group is to reach, given the one that it launches.
    fn rotation(&mut self, group: &str, now: Option<u32>) -> u32 {
        self.aws.wishes.rotation(group, now, &mut self.pins)
    }
}

fn types_field(group: &spec::NodeGroup) -> String {
    let plural = if group.instance_types.len() > 1 {
        "s"
    } else {
        ""
    };
    format!("{}.instanceType{plural}", group.field)
}

/// The tags that a launch template gives the group's machines.
fn machine_tags(group: &spec::NodeGroup) -> Tags {
    let name = ("Name".to_owned(), group.instance_name.clone());
    group.tags.clone().into_iter().chain([name]).collect()
}
