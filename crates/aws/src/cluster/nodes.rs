//! A node group, with its role and its launch template.

use std::collections::BTreeSet;

use clusterwright_engine::{Handle, Id};
use clusterwright_spec::{self as spec, ImageFamily, KubernetesVersion, NodeRole, Tags};

use super::blueprint::Draft;
use super::network::{Layout, Link, Place, Tier};
use super::{images, keys, roles};
use crate::ec2::{LaunchTemplateSpec, Machine};
use crate::eks::{Addon, Cluster, NodeGroup, NodeGroupSpec};
use crate::iam::{Policy, Role};

/// IAM's limit on the characters in all of a role's inline policies.
const INLINE_POLICY_LIMIT: usize = 10_240;
const LAST_WITH_AMAZON_LINUX_2: KubernetesVersion = KubernetesVersion { minor: 32 };

impl<'a> Draft<'a> {
    pub(super) fn add_node_group(
        &mut self,
        group: &spec::NodeGroup,
        version: KubernetesVersion,
        cluster: &Handle<Cluster>,
        cni: Option<Handle<Addon>>,
        layout: &Layout,
    ) -> Option<Handle<NodeGroup>> {
        let tags: Tags = self
            .file
            .tags
            .clone()
            .into_iter()
            .chain(group.tags.clone())
            .collect();
        let role = self.add_node_role(group, tags.clone());
        let (family, image_type) = self.image(group, version)?;
        let places = self.places(group, layout)?;

        let machine = Machine::of(group, images::data_device(family));
        let name = ("Name".to_owned(), group.instance_name.clone());
        let template = LaunchTemplateSpec {
            name: self.aws.unique_name(&group.name, 128),
            machine: machine.clone(),
            machine_tags: group.tags.clone().into_iter().chain([name]).collect(),
            tags: tags.clone(),
        };
        let template = self.graph.add(&group.name, move |_| template.clone());

        let (group, cluster) = (group.clone(), cluster.clone());
        Some(self.graph.add(group.name.clone(), move |inputs| {
            // Machines take longer to boot than the CNI takes to install.
            cni.iter().for_each(|cni| inputs.after_creation(cni));
            places
                .iter()
                .flat_map(|it| &it.route)
                .for_each(|route| inputs.after(route));
            let versions = inputs.get(&template).map(|it| it.versions_of(&machine));
            NodeGroupSpec {
                cluster: inputs.id(&cluster),
                role: role.id(inputs),
                subnets: places.iter().map(|place| place.subnet.id(inputs)).collect(),
                template: inputs.id(&template),
                template_versions: versions.unwrap_or_default(),
                instance_types: group.instance_types.clone(),
                image_type: image_type.clone(),
                spot: group.spot,
                sizes: group.sizes,
                labels: group.labels.clone(),
                taints: group.taints.clone(),
                max_unavailable: group.max_unavailable,
                tags: tags.clone(),
            }
        }))
    }

    /// The live group, unless it is about to be made again.
    fn working(&self, group: &spec::NodeGroup) -> Option<&'a NodeGroup> {
        self.live
            .get::<NodeGroup>(&group.name)
            .filter(|live| !live.is_beyond_repair())
    }

    fn add_node_role(&mut self, group: &spec::NodeGroup, tags: Tags) -> Link<Role> {
        let role = match &group.role {
            NodeRole::Supplied(arn) => return Link::Existing(Id::new(arn)),
            NodeRole::Managed(role) => roles::for_nodes(self.aws, &group.name, role, tags),
        };
        let field = format!("{}.iam", group.field);
        let size: usize = role.inline.values().map(Policy::size).sum();
        if size > INLINE_POLICY_LIMIT {
            let message = format!(
                "the inline policies take {size} characters, and IAM allows {INLINE_POLICY_LIMIT}"
            );
            self.error(
                &field,
                message,
                "Move some permissions to a policy in `attachPolicyARNs`.",
            );
        }
        let cni = self.aws.partition.managed_policy(roles::CNI_POLICY);
        if !role.attached.contains(&cni) {
            let remedy =
                "Add it, unless another policy grants the same. Nodes need it to become Ready.";
            self.warn(
                &format!("{field}.attachPolicyARNs"),
                format!("the role will lack {cni}"),
                remedy,
            );
        }
        Link::Ours(
            self.graph
                .add(keys::node_role(&group.name), move |_| role.clone()),
        )
    }

    /// The group's image family and EKS's name for the image.
    pub(super) fn image(
        &mut self,
        group: &spec::NodeGroup,
        version: KubernetesVersion,
    ) -> Option<(ImageFamily, String)> {
        let live = self.working(group);
        let live_family = live.and_then(|live| images::family_of(&live.image_type));
        let family = group
            .image_family
            .or(live_family)
            .unwrap_or(ImageFamily::AmazonLinux2023);
        if live.is_none()
            && family == ImageFamily::AmazonLinux2
            && version > LAST_WITH_AMAZON_LINUX_2
        {
            let message = format!("there is no Amazon Linux 2 image for Kubernetes {version}");
            self.error(
                &format!("{}.amiFamily", group.field),
                message,
                "Use AmazonLinux2023.",
            );
        }

        let plural = if group.instance_types.len() > 1 {
            "s"
        } else {
            ""
        };
        let field = format!("{}.instanceType{plural}", group.field);
        let mut hardware = BTreeSet::new();
        for name in &group.instance_types {
            let Some(found) = self.survey.hardware.get(name) else {
                let message = format!("{} has no instance type {name}", self.file.region);
                self.error(
                    &field,
                    message,
                    "Check the spelling, or choose another type.",
                );
                return None;
            };
            hardware.insert(*found);
        }
        let (plainest, richest) = (*hardware.first()?, *hardware.last()?);
        let image = images::image_type(family, richest).filter(|_| plainest.arm == richest.arm);
        if image.is_none() {
            let message = format!(
                "no one {family:?} image runs on {}",
                group.instance_types.join(" and ")
            );
            self.error(
                &field,
                message,
                "Use types of one architecture, or another `amiFamily`.",
            );
        }
        if live.is_none() && richest.accelerator.is_some() && family != ImageFamily::Bottlerocket {
            let message = "pods can use these accelerators only through a device plugin";
            self.warn(
                &field,
                message,
                "Install the plugin. Clusterwright does not do that yet.",
            );
        }
        Some((family, image?))
    }

    /// The subnets for the group's machines.
    fn places(&mut self, group: &spec::NodeGroup, layout: &Layout) -> Option<Vec<Place>> {
        let mut places = match candidates(group, layout) {
            Ok(places) => places,
            Err((part, message, remedy)) => {
                self.error(&format!("{}.{part}", group.field), message, remedy);
                return None;
            }
        };
        let is_left_open = group.zones.is_empty() && group.subnets.is_empty();
        if let Some(live) = self.working(group) {
            let is_used = |place: &Place| {
                place
                    .id
                    .as_ref()
                    .is_some_and(|id| live.subnets.contains(id))
            };
            if is_left_open && places.iter().filter(|it| is_used(it)).count() == live.subnets.len()
            {
                places.retain(is_used);
            }
            return Some(places);
        }

        let offerings = &self.survey.offerings;
        let has_a_type = |place: &Place| {
            group
                .instance_types
                .iter()
                .any(|it| offerings[it].contains(&place.zone))
        };
        if is_left_open && places.iter().any(has_a_type) {
            places.retain(has_a_type);
        }
        if let Some(place) = places.iter().find(|place| !has_a_type(place)) {
            let message = format!(
                "{} does not offer {}",
                place.zone,
                group.instance_types.join(" or ")
            );
            self.error(
                &format!("{}.instanceType", group.field),
                message,
                "Choose another type or zone.",
            );
        }
        if let Some(place) = places
            .iter()
            .find(|it| it.tier == Tier::Public && !it.public_addresses)
        {
            let message = format!(
                "the public subnet {} gives machines no public address",
                place.name
            );
            let remedy = "Turn on MapPublicIpOnLaunch for it, or set `privateNetworking: true`.";
            self.error(
                &format!("{}.privateNetworking", group.field),
                message,
                remedy,
            );
        }
        Some(places)
    }
}

/// The subnets that the file allows the group, or the field at fault, a message and a remedy.
fn candidates(
    group: &spec::NodeGroup,
    layout: &Layout,
) -> Result<Vec<Place>, (&'static str, String, String)> {
    let (tier, word) = if group.private_networking {
        (Tier::Private, "private")
    } else {
        (Tier::Public, "public")
    };
    let of_tier = || layout.places.iter().filter(move |place| place.tier == tier);
    let zones = || Vec::from_iter(BTreeSet::from_iter(of_tier().map(|it| &*it.zone))).join(", ");
    if !group.subnets.is_empty() {
        let find = |name: &String| {
            let by_id = layout
                .places
                .iter()
                .find(|it| it.id.as_ref().is_some_and(|id| id.as_str() == name));
            by_id
                .or_else(|| of_tier().find(|it| it.name == *name))
                .cloned()
                .ok_or_else(|| {
                    let remedy = "Give a subnet's id, or its key in `vpc.subnets`.".to_owned();
                    (
                        "subnets",
                        format!("the cluster's VPC has no {word} subnet {name}"),
                        remedy,
                    )
                })
        };
        return group.subnets.iter().map(find).collect();
    }
    if of_tier().next().is_none() {
        let remedy = "Add some to `vpc.subnets`, or change `privateNetworking`.".to_owned();
        return Err((
            "privateNetworking",
            format!("the cluster has no {word} subnets"),
            remedy,
        ));
    }
    if let Some(zone) = group
        .zones
        .iter()
        .find(|zone| of_tier().all(|it| it.zone != **zone))
    {
        let message = format!("the cluster has no {word} subnet in {zone}");
        return Err((
            "availabilityZones",
            message,
            format!("Choose from {}.", zones()),
        ));
    }
    Ok(of_tier()
        .filter(|it| group.zones.is_empty() || group.zones.contains(&it.zone))
        .cloned()
        .collect())
}
