//! A self-managed node group, with its launch template.

use std::collections::BTreeSet;
use std::sync::Arc;

use clusterwright_bootstrap::Format;
use clusterwright_engine::{Handle, Id, Resource};
use clusterwright_rollout::MachineId;
use clusterwright_spec::{self as spec, Amount, Purchase, SelfManaged};

use super::heritage::Heritage;
use super::recipe::{Recipe, content_of};
use super::{EKSCTL_LABELS, Ground, await_network, boot};
use crate::autoscaling::{
    Launching, Mix, REBALANCING, Registration, ScalingGroup, ScalingGroupSpec,
};
use crate::cluster::draft::Draft;
use crate::cluster::keys;
use crate::cluster::network::Place;
use crate::ec2::launch_template::Kept;
use crate::ec2::{Content, LaunchTemplate, LaunchTemplateSpec, Subnet};
use crate::eks::{NodeGroup, taint_map};

/// What decides which of a group's machines are outdated, besides its template and its subnets.
struct Aim {
    /// The copy of the launch configuration that the group uses.
    original: Option<Content>,
    mix: Option<Mix>,
    zones: BTreeSet<String>,
    /// The group as it is, unless the file keeps Auto Scaling from evening out its zones.
    rebalanced: Option<ScalingGroup>,
}

impl Aim {
    fn launching(
        &self,
        content: &Content,
        template: (Id<LaunchTemplate>, Option<&LaunchTemplate>),
        subnets: BTreeSet<Id<Subnet>>,
    ) -> Launching {
        let uneven = self
            .rebalanced
            .as_ref()
            .filter(|it| it.would_rebalance(&subnets));
        let mut launching = Launching::new(
            content,
            template,
            self.original.as_ref(),
            self.mix.clone(),
            subnets,
        );
        if let Some(group) = uneven {
            launching
                .target
                .even_out(&Vec::from_iter(group.staying().cloned()), &self.zones);
        }
        launching
    }
}

impl Draft<'_> {
    pub(super) fn add_self_managed(
        &mut self,
        group: &spec::NodeGroup,
        settings: &SelfManaged,
        ground: &Ground<'_>,
    ) -> Option<Handle<ScalingGroup>> {
        let (live, nodes) = (self.live.get::<ScalingGroup>(&group.name), self.nodes);
        let launched = nodes.history(self.live, &group.name).first().copied();
        let original = nodes.originals.get(&group.name).cloned();
        // instance-manager made its launch configurations from the spec, so they hold nothing to keep.
        let bequest = launched.filter(|_| self.aws.purview.is_none());
        let identity = self.add_identity(group, settings, bequest);
        let (firewall, key_name, key_pair) = self.add_ways_in(group, ground, bequest);
        let image = self.image(group)?;
        let siting = self.add_siting(group, ground.layout, live.map(|it| &it.launch.subnets));
        let (node, identity, siting) = (self.boot(group, settings, image)?, identity?, siting?);
        let places = siting.places.clone();

        let mut content = content_of(group, settings, image);
        siting.apply_to(&mut content.machine);
        content.machine.profile = Some(identity.profile_name.clone());
        content.machine.key_pair = key_name;
        content.machine.rotation =
            self.rotation(&group.name, launched.map(|it| it.machine.rotation));
        let is_windows = node.format == Format::Windows;
        let recipe = Arc::new(Recipe {
            content,
            node,
            firewall,
            group: group.clone(),
            settings: settings.clone(),
            launched: bequest.cloned(),
            heritage: Heritage::of(group, self.live),
        });

        let (name, tags) = (self.aws.unique_name(&group.name, 128), self.tags_of(group));
        let (in_use, profile) = (self.versions_in_use(&group.name), identity.profile.clone());
        let (cluster, source, copy) = (
            ground.cluster.clone(),
            Arc::clone(&recipe),
            original.clone(),
        );
        let template = self.graph.add(&group.name, move |inputs| {
            profile.iter().for_each(|it| inputs.after(it));
            key_pair.iter().for_each(|it| inputs.after(it));
            siting.await_in(inputs);
            LaunchTemplateSpec {
                name: name.clone(),
                content: source.complete_from(inputs, &cluster),
                is_provisional: boot::whereabouts("", inputs.get(&cluster)).is_none(),
                original: copy.clone(),
                in_use: in_use.clone(),
                managed_by_eks: None,
                tags: tags.clone(),
            }
        });
        let access = self.add_access(
            group,
            &identity,
            is_windows,
            (ground.cluster, Some(&template)),
        );

        let aim = Aim {
            original,
            mix: self.mix(group, settings),
            zones: places.iter().map(|it| it.zone.clone()).collect(),
            rebalanced: live
                .filter(|_| !group.suspended.contains(REBALANCING))
                .cloned(),
        };
        self.foresee(group, &recipe, &aim, &places);
        let name = self.cloud_name(group, settings);
        self.check_window(group);
        let (tags, policy, sizes) = (
            self.group_tags(group, settings, image),
            self.policy(&group.rollout),
            group.sizes,
        );
        let registration = Registration {
            labels: group.labels.clone(),
            taints: taint_map(&group.taints),
        };
        let (cluster, groundwork) = (ground.cluster.clone(), ground.groundwork.clone());
        let shared_rules = self.grants.shared_rules.clone();
        Some(self.graph.add(&group.name, move |inputs| {
            await_network(inputs, &groundwork, &places);
            shared_rules.iter().for_each(|it| inputs.after(it));
            access.iter().for_each(|it| inputs.after(it));
            let content = recipe.complete_from(inputs, &cluster);
            let subnets = places.iter().map(|place| place.subnet.id(inputs)).collect();
            let template = (inputs.id(&template), inputs.get(&template));
            ScalingGroupSpec {
                name: name.clone(),
                settings: recipe.settings.clone(),
                suspended: recipe.group.suspended.clone(),
                sizes,
                registration: registration.clone(),
                policy: policy.clone(),
                tags: tags.clone(),
                launching: aim.launching(&content, template, subnets),
            }
        }))
    }

    /// The template versions that a group of either kind launches, or that its machines came from.
    pub(super) fn versions_in_use(&self, group: &str) -> BTreeSet<i64> {
        let members = self
            .live
            .get::<NodeGroup>(group)
            .into_iter()
            .flat_map(NodeGroup::members);
        let mut versions = BTreeSet::from_iter(members.filter_map(|it| it.template_version));
        if let Some(live) = self.live.get::<ScalingGroup>(group) {
            versions.extend(live.versions_in_use());
            let predates_template = live.instances.iter().any(|it| it.template.is_none());
            let all = self
                .live
                .get::<LaunchTemplate>(group)
                .into_iter()
                .flat_map(|it| &it.versions);
            versions.extend(
                all.filter(|(_, it)| predates_template && it.provenance.copy_of.is_some())
                    .map(|(number, _)| number),
            );
        }
        versions
    }

    /// An `InstanceGroup` has the name that instance-manager would give it, which two can share.
    fn cloud_name(&mut self, group: &spec::NodeGroup, settings: &SelfManaged) -> String {
        let named = |settings: &SelfManaged| {
            let it = settings.instance_group.as_ref()?;
            Some(keys::name_in_instance_manager(&self.file.name, it))
        };
        let Some(name) = named(settings) else {
            return self.aws.unique_name(&group.name, 255);
        };
        let mut earlier = self
            .file
            .node_groups
            .iter()
            .take_while(|it| it.name != group.name);
        if let Some(other) =
            earlier.find(|it| it.self_managed.as_ref().and_then(named).as_ref() == Some(&name))
        {
            let message = format!(
                "its Auto Scaling group would be {name}, like that of {}",
                other.name
            );
            self.error(&group.field, message, "Rename one of the two.");
        } else if let Some(owner) = self.nodes.namesakes.get(&group.name) {
            let message = format!("the Auto Scaling group {name} exists, and is {owner}");
            self.error(&group.field, message, "Describe the group in one place only, or rename it. That group has been left alone.");
        }
        name
    }

    /// Files and flags can each pass alone, and leave no room together.
    fn check_window(&mut self, group: &spec::NodeGroup) {
        let (flags, file) = (&self.aws.wishes, &group.rollout);
        if flags
            .max_surge
            .or(file.max_surge)
            .is_some_and(Amount::is_zero)
            && flags
                .max_unavailable
                .or(file.max_unavailable)
                .is_none_or(Amount::is_zero)
        {
            let message =
                "with no surge and no unavailability, none of its nodes could be replaced";
            self.error(
                &group.field,
                message,
                "Raise --max-surge or --max-unavailable.",
            );
        }
    }

    fn mix(&mut self, group: &spec::NodeGroup, settings: &SelfManaged) -> Option<Mix> {
        let Purchase::Mixed(policy) = &settings.purchase else {
            return None;
        };
        if group.capacity_block {
            self.error(
                &format!("{}.instanceMarketOptions", group.field),
                "Auto Scaling cannot launch a mix of instances into a Capacity Block",
                "Give the group the block's one `instanceType`.",
            );
        }
        let mut types = group.instance_types.clone();
        if policy.similar_types {
            types.extend(
                self.survey
                    .relatives(&types[0])
                    .filter(|it| !group.instance_types.contains(it))
                    .cloned(),
            );
        }
        Some(Mix::new(types, policy))
    }

    /// Notes the machines that are to go, for the preflight, and warns of what the graph cannot show.
    fn foresee(&mut self, group: &spec::NodeGroup, recipe: &Recipe, aim: &Aim, places: &[Place]) {
        let Some(live) = self.live.get::<ScalingGroup>(&group.name) else {
            return;
        };
        let content = recipe.complete(self.live.get(&self.file.name), self.live.get(&group.name));
        if let Some(kept) = content
            .user_data
            .as_ref()
            .filter(|_| content.provenance.kept.contains(&Kept::UserData))
        {
            let text = kept.text();
            let mut keys = group
                .labels
                .keys()
                .chain(group.taints.iter().map(|it| &it.key));
            // Only eksctl's own nodes ever had eksctl's labels.
            let is_excused =
                |key: &str| recipe.heritage.is_some() && key.starts_with(EKSCTL_LABELS);
            if let Some(key) = keys.find(|key| !text.contains(*key) && !is_excused(key)) {
                let message = format!(
                    "new nodes will lack {key}, which the user data kept from a launch configuration does not set"
                );
                self.warn(
                    &format!("{}.labels", group.field),
                    message,
                    "Any edit of the labels, taints or boot commands replaces that user data.",
                );
            }
        }
        let template = self.live.get::<LaunchTemplate>(&group.name);
        let template = (
            template.map_or_else(|| Id::new(""), |it| it.id().clone()),
            template,
        );
        let subnets = places.iter().filter_map(|it| it.id.clone()).collect();
        let target = aim.launching(&content, template, subnets).target;
        let outdated = Vec::from_iter(
            live.staying()
                .filter(|it| target.is_outdated(it))
                .map(|it| MachineId(it.id.clone())),
        );

        let (surge, _) = self.policy(&group.rollout).bounds(live.size);
        // The CNI fills a node's first interface as soon as it starts.
        let each = self.survey.shapes[&group.instance_types[0]].addresses_per_interface;
        let free: Option<u32> = places.iter().map(|it| it.free_addresses).sum();
        let needed = surge.clamp(1, outdated.len().max(1) as u32) * each;
        if let Some(free) = free.filter(|free| !outdated.is_empty() && *free < needed) {
            let message = format!(
                "the subnets have {free} free addresses, and the extra nodes of a replacement take at least {needed}"
            );
            self.warn(
                &format!("{}.subnets", group.field),
                message,
                "Lower the surge, or add a subnet.",
            );
        }
        self.outdated.insert(group.name.clone(), outdated);
    }
}
