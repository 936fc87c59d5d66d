//! A managed node group, with its role and its launch template.

mod supplied;
mod system;
mod template;

use std::collections::BTreeSet;

use clusterwright_engine::{Handle, Id, Inputs, Resource};
use clusterwright_spec::{self as spec, Amount, MaxUnavailable, NodeRole};

use super::heritage::{Aspect, Heritage};
use super::siting::Siting;
use super::{EKSCTL_LABELS, Ground, await_network};
use crate::Aws;
use crate::account::ADOPTED_TAG;
use crate::cluster::draft::Draft;
use crate::ec2::LaunchTemplate;
use crate::eks::{Adjustments, CUSTOM_IMAGE, Member, NodeGroup, NodeGroupSpec, first_name};
use crate::iam::{Role, name_in};
use crate::link::Link;

/// The launch template that EKS is given.
enum Template {
    Ours(Handle<LaunchTemplate>, Box<template::Recipe>),
    Supplied {
        id: Id<LaunchTemplate>,
        version: i64,
        names_type: bool,
    },
}

impl Template {
    /// Its id, and the versions that give the wanted machine.
    fn find(&self, inputs: &Inputs<Aws>) -> (Id<LaunchTemplate>, BTreeSet<i64>) {
        match self {
            Self::Ours(template, recipe) => {
                let content = recipe.complete(inputs);
                let versions = inputs.get(template).map(|it| it.versions_of(&content));
                (inputs.id(template), versions.unwrap_or_default())
            }
            Self::Supplied { id, version, .. } => (id.clone(), [*version].into()),
        }
    }

    /// EKS takes the instance type from the template or from the group, never from both.
    fn names_type(&self) -> bool {
        match self {
            Self::Ours(_, recipe) => recipe.content.instance_type.is_some(),
            Self::Supplied { names_type, .. } => *names_type,
        }
    }
}

impl<'a> Draft<'a> {
    pub(super) fn add_managed(
        &mut self,
        group: &spec::NodeGroup,
        ground: &Ground<'_>,
    ) -> Option<Handle<NodeGroup>> {
        let (mut tags, working) = (self.tags_of(group), self.working(group));
        let (heritage, mut labels) = (Heritage::of(group, self.live), group.labels.clone());
        if let Some((heritage, live)) = heritage.as_ref().zip(working) {
            // A successor must have it too.
            tags.insert(ADOPTED_TAG.to_owned(), heritage.mark.clone());
            labels
                .retain(|key, _| !key.starts_with(EKSCTL_LABELS) || live.labels.contains_key(key));
        }
        if working.is_none() && group.is_instance_group() {
            self.check_name_in_eks(group);
        }
        let (role, has_lost_role) = match &group.role {
            NodeRole::Managed(role) => {
                let (handle, name) = self.add_node_role(group, role);
                let is_lost = !self.live.contains(handle.key())
                    && working.is_some_and(|it| name_in(it.role.as_str()) == name);
                (Link::Ours(handle), is_lost)
            }
            NodeRole::Supplied(arn) => (Link::Existing(Id::new(arn)), false),
            NodeRole::OfProfile => unreachable!("only self-managed groups name a profile"),
        };
        let system = self.system(group)?;
        let siting = self.add_siting(group, ground.layout, working.map(|it| &it.subnets))?;
        let template = match &group.managed.launch_template {
            Some(supplied) => Some(self.check_supplied(group, &supplied.id, &system)?),
            None if heritage.is_some_and(|it| {
                self.needs_no_template(group, &it, &role, (&system, &siting))
            }) =>
            {
                None
            }
            None => Some(self.add_template(group, ground, &system, &siting)?),
        };
        let adjustments = Adjustments {
            suspended: group.suspended.clone(),
            tags: self.tags_for_eks_scaling_group(group),
        };
        let (policy, release) = (self.policy(&group.rollout), self.release(group, &system));
        let version = self
            .version_for(group)
            .filter(|_| system.image_type != CUSTOM_IMAGE)
            .map(String::from);
        let is_held_back = group.managed.version.is_some_and(|it| it != self.version);
        let mut instance_types = group.instance_types.clone();
        instance_types.retain(|_| !template.as_ref().is_some_and(Template::names_type));

        let (group, places, image_type) = (group.clone(), siting.places, system.image_type);
        let (cluster, groundwork) = (ground.cluster.clone(), ground.groundwork.clone());
        Some(self.graph.add(group.name.clone(), move |inputs| {
            await_network(inputs, &groundwork, &places);
            let (template, template_versions) = template.as_ref().map(|it| it.find(inputs)).unzip();
            NodeGroupSpec {
                name: group.name.clone(),
                cluster: inputs.id(&cluster),
                role: role.id(inputs),
                has_lost_role,
                is_held_back,
                subnets: places.iter().map(|place| place.subnet.id(inputs)).collect(),
                template,
                template_versions: template_versions.unwrap_or_default(),
                instance_types: instance_types.clone(),
                image_type: image_type.clone(),
                version: version.clone(),
                release: release.clone(),
                spot: group.spot,
                capacity_block: group.capacity_block,
                repair: group.managed.repair.clone(),
                adjustments: adjustments.clone(),
                sizes: group.sizes,
                labels: labels.clone(),
                taints: group.taints.clone(),
                max_unavailable: max_unavailable(&group),
                policy: policy.clone(),
                tags: tags.clone(),
            }
        }))
    }

    /// A group that was adopted without a launch template cannot be given one, so it does without
    /// until it needs a successor anyway.
    fn needs_no_template(
        &self,
        group: &spec::NodeGroup,
        heritage: &Heritage,
        role: &Link<Role>,
        (system, siting): (&system::System<'_>, &Siting),
    ) -> bool {
        let role = match role {
            Link::Ours(role) => self.live.get::<Role>(&role.key().name).map(Role::id),
            Link::Existing(id) => Some(id),
        };
        let subnets: Option<BTreeSet<_>> = siting.places.iter().map(|it| it.id.clone()).collect();
        let stays = |live: &Member| {
            live.template.is_none()
                && (&live.instance_types, &live.image_type, live.spot)
                    == (&group.instance_types, &system.image_type, group.spot)
                && (Some(&live.role), Some(&live.subnets)) == (role, subnets.as_ref())
                && group
                    .managed
                    .release_version
                    .as_ref()
                    .is_none_or(|it| Some(it) >= live.release.as_ref())
        };
        let mut aspects = Aspect::ALL
            .into_iter()
            .filter(|it| ![Aspect::Role, Aspect::Tags].contains(it));
        self.working(group).is_some_and(stays)
            && aspects.all(|it| heritage.holds(it))
            && !self.aws.wishes.rotate.contains(&group.name)
    }

    /// EKS knows no namespaces, so an `InstanceGroup` can have the name of any other group.
    fn check_name_in_eks(&mut self, group: &spec::NodeGroup) {
        let name = first_name(&group.name);
        let live = self.live.all::<NodeGroup>().chain(self.live.all_foreign());
        let live = live.filter(|(_, it)| it.members().iter().any(|it| it.name == name));
        let stated = self
            .file
            .node_groups
            .iter()
            .take_while(|it| it.name != group.name);
        let stated = stated.filter(|it| it.self_managed.is_none() && first_name(&it.name) == name);
        if live
            .map(|(key, _)| key)
            .chain(stated.map(|it| &*it.name))
            .any(|it| it != group.name)
        {
            let message = format!("the cluster has another managed group that EKS calls {name}");
            self.error(
                &group.field,
                message,
                "Choose another name. That group has been left alone.",
            );
        }
    }

    /// The live group, unless it is about to be made again.
    fn working(&self, group: &spec::NodeGroup) -> Option<&'a Member> {
        let live = self
            .live
            .get::<NodeGroup>(&group.name)
            .map(NodeGroup::current);
        live.filter(|live| !live.is_beyond_repair())
    }
}

/// A `Rollout` outranks `updateConfig`, within the 1 to 100 that EKS takes.
fn max_unavailable(group: &spec::NodeGroup) -> Option<MaxUnavailable> {
    match group.rollout.max_unavailable.filter(|it| !it.is_zero()) {
        Some(Amount::Nodes(nodes)) => Some(MaxUnavailable::Nodes(nodes.min(100))),
        Some(Amount::Percent(percent)) => Some(MaxUnavailable::Percent(percent)),
        None => group.max_unavailable,
    }
}
