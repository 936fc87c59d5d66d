//! The launch template that is made for a managed group.

use clusterwright_bootstrap::{Additions, Format, Node};
use clusterwright_engine::{Handle, Inputs};
use clusterwright_spec as spec;
use serde_json::json;

use super::Template;
use super::system::System;
use crate::Aws;
use crate::account::digest;
use crate::cluster::draft::Draft;
use crate::cluster::images;
use crate::cluster::nodes::firewall::Firewall;
use crate::cluster::nodes::heritage::Heritage;
use crate::cluster::nodes::image::Image;
use crate::cluster::nodes::launched::launched_by_eks;
use crate::cluster::nodes::siting::Siting;
use crate::cluster::nodes::{Ground, boot, families, inheritance, machine_tags};
use crate::ec2::launch_template::Provenance;
use crate::ec2::{Content, LaunchTemplateSpec, Machine};
use crate::eks::Cluster;

/// A template version, but for what only the cluster and the group's own security group can tell.
#[derive(Clone)]
pub(super) struct Recipe {
    pub(super) content: Content,
    /// What joins the cluster, unless EKS writes that.
    node: Option<Node>,
    firewall: Firewall,
    /// With what an adopted group launches now.
    heritage: Option<(Heritage, Content)>,
    /// Absent if nothing needs it, so that the template is made while the control plane builds.
    cluster: Option<Handle<Cluster>>,
}

impl Recipe {
    pub(super) fn complete(&self, inputs: &Inputs<Aws>) -> Content {
        let (mut content, cluster) = (self.content.clone(), self.cluster(inputs));
        let own = self.firewall.own.as_ref().and_then(|it| inputs.get(it));
        content.machine.security_groups = self.firewall.ids(cluster, own);
        if let Some(mut node) = self.node.clone() {
            if let Some(whereabouts) = boot::whereabouts(&node.cluster.name, cluster) {
                node.cluster = whereabouts;
            }
            content.user_data = node.user_data_for_eks().ok();
            content.machine.boot = Some(whole_fingerprint(&node));
        }
        if let Some((heritage, launched)) = &self.heritage {
            inheritance::keep_unstated(&mut content, launched);
            heritage.carry_over(&mut content, launched);
        }
        content
    }

    fn cluster<'a>(&self, inputs: &Inputs<'a, Aws>) -> Option<&'a Cluster> {
        inputs.get(self.cluster.as_ref()?)
    }
}

/// Counts labels and taints too. EKS cannot take another version without replacing the nodes, and
/// the old one would go on registering the old ones.
fn whole_fingerprint(node: &Node) -> String {
    let taints = node
        .taints
        .iter()
        .map(|it| [&it.key, &it.value, &it.effect]);
    let registered = json!([node.labels, Vec::from_iter(taints)]);
    format!("{}-{}", node.fingerprint(), digest(registered.to_string()))
}

impl Draft<'_> {
    pub(super) fn add_template(
        &mut self,
        group: &spec::NodeGroup,
        ground: &Ground<'_>,
        system: &System<'_>,
        siting: &Siting,
    ) -> Option<Template> {
        let root = system
            .image
            .map_or(images::root_device(system.family), |it| &it.root_device);
        let launched = self
            .working(group)
            .and(launched_by_eks(self.live, &group.name));
        let (firewall, key_name, key_pair) = self.add_ways_in(group, ground, launched);
        let mut heritage = Heritage::of(group, self.live);
        let family_now = self
            .working(group)
            .and_then(|it| spec::ImageFamily::of_image_type(&it.image_type));
        if family_now.is_some_and(|it| it != system.family) {
            heritage.iter_mut().for_each(Heritage::give_up_user_data);
        }
        let keeps_type_in_template = heritage.is_some()
            && group.instance_types.len() == 1
            && launched.is_some_and(|it| it.instance_type.is_some());
        let mut content = Content {
            machine: Machine {
                rotation: self.rotation(&group.name, launched.map(|it| it.machine.rotation)),
                key_pair: key_name,
                ..Machine::of(group, root, images::data_device(system.family, root))
            },
            // EKS wants a Capacity Block's type in the template.
            instance_type: group
                .instance_types
                .first()
                .filter(|_| group.capacity_block || keeps_type_in_template)
                .cloned(),
            tags: machine_tags(group),
            ..Content::default()
        };
        if group.capacity_block && group.instance_types.len() > 1 {
            let field = format!("{}.instanceMarketOptions", group.field);
            self.error(
                &field,
                "a Capacity Block is for one instance type",
                "Give the group that one type.",
            );
        }
        siting.apply_to(&mut content.machine);
        let node = match system.image {
            Some(image) => Some(self.name_image(group, image, &mut content)?),
            None => self
                .add_to_user_data(group, system, &mut content)
                .map(|()| None)?,
        };
        let needs_cluster = node.is_some() || firewall.has_cluster_group;
        let recipe = Recipe {
            content,
            node,
            firewall,
            heritage: heritage.zip(launched.cloned()),
            cluster: needs_cluster.then(|| ground.cluster.clone()),
        };

        let (name, tags) = (self.aws.unique_name(&group.name, 128), self.tags_of(group));
        let in_use = self.versions_in_use(&group.name);
        let managed_by_eks = self.working(group).and_then(|it| it.scaling_group.clone());
        let (source, siting) = (recipe.clone(), siting.clone());
        let template = self.graph.add(&group.name, move |inputs| {
            key_pair.iter().for_each(|it| inputs.after(it));
            siting.await_in(inputs);
            LaunchTemplateSpec {
                name: name.clone(),
                content: source.complete(inputs),
                is_provisional: source.node.is_some()
                    && boot::whereabouts("", source.cluster(inputs)).is_none(),
                original: None,
                in_use: in_use.clone(),
                managed_by_eks: managed_by_eks.clone(),
                tags: tags.clone(),
            }
        });
        Some(Template::Ours(template, Box::new(recipe)))
    }

    /// Returns what is to join the cluster from the image.
    fn name_image(
        &mut self,
        group: &spec::NodeGroup,
        image: &Image,
        content: &mut Content,
    ) -> Option<Node> {
        content.machine.image = Some(image.id.clone());
        content.provenance = Provenance {
            is_for_eks: true,
            ..image.provenance()
        };
        let mut node = self.node(group, image)?;
        // A command that reads none of eksctl's files never learns of them.
        let command = node
            .settings
            .replacement
            .as_ref()
            .filter(|_| node.format != Format::AmazonLinux2023);
        if command.is_some_and(|it| !it.contains("eksctl")) {
            node.labels.clear();
            node.taints.clear();
        }
        self.rendered(group, node.user_data_for_eks())?;
        Some(node)
    }

    fn add_to_user_data(
        &mut self,
        group: &spec::NodeGroup,
        system: &System<'_>,
        content: &mut Content,
    ) -> Option<()> {
        let boot = group.boot.clone();
        let additions = Additions {
            format: families::format(system.family),
            cluster: self.file.name.clone(),
            before: boot.before,
            replacement: boot.replacement,
            max_pods: boot.max_pods,
            bottlerocket: boot.bottlerocket,
        };
        content.user_data = self.rendered(group, additions.user_data())?;
        content.machine.boot = additions.fingerprint();
        Some(())
    }
}
