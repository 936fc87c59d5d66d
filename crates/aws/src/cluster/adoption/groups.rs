//! Claiming node groups, and deciding what each keeps of how it was launched.

use clusterwright_engine::Resource;
use clusterwright_spec::{self as spec, SshKey, Tags, Volume};

use super::claims::Claims;
use crate::account::ADOPTED_TAG;
use crate::autoscaling::{REGISTRATION_TAG, Registration, ScalingGroup};
use crate::cluster::estate::{Group, Runner};
use crate::cluster::nodes::{Aspect, EKSCTL_LABELS, others};
use crate::ec2::LaunchTemplate;
use crate::ec2::launch_template::Launched;
use crate::eks::NodeGroup;

impl Claims<'_> {
    pub(super) fn claim_groups(&mut self) {
        for group in &self.estate.groups {
            let stated = self
                .file
                .node_groups
                .iter()
                .find(|it| it.name == group.name);
            match (stated, &group.runner) {
                (None, Runner::Eks(it)) => self.leaves::<NodeGroup>(&it.name, &it.tags),
                (None, Runner::AutoScaling(it)) => self.leaves::<ScalingGroup>(&it.name, &it.tags),
                (Some(stated), _) => self.claim_group(stated, group),
            }
        }
    }

    fn claim_group(&mut self, stated: &spec::NodeGroup, group: &Group) {
        let field = format!("{}.name", stated.field);
        if stated.self_managed.is_some() == group.member().is_some() {
            let list = if group.member().is_some() {
                "managedNodeGroups"
            } else {
                "nodeGroups"
            };
            return self.error(
                &field,
                "the live group of this name is of the other kind".to_owned(),
                format!("Move it to `{list}`."),
            );
        }
        if self
            .estate
            .groups
            .iter()
            .filter(|it| it.name == group.name)
            .count()
            > 1
        {
            let remedy = "Give each its own name in the tag alpha.eksctl.io/nodegroup-name.";
            return self.error(
                &field,
                "several live groups have this name".to_owned(),
                remedy,
            );
        }
        let aspects = Aspect::ALL
            .into_iter()
            .filter(|it| self.is_as_stated(*it, stated, group));
        let heritage = Vec::from_iter(aspects.map(|it| it.entry(stated))).join(" ");
        let mut added = Tags::from([(ADOPTED_TAG.to_owned(), heritage)]);
        match &group.runner {
            Runner::Eks(live) => {
                let mut member = (**live).clone();
                member.tags.extend(added.clone());
                self.claim(&group.name, NodeGroup::new(member), &live.tags, added);
            }
            Runner::AutoScaling(live) => {
                // Otherwise the next plan gives the running nodes their labels and taints.
                let mark = Registration::new(&stated.labels, &stated.taints).mark();
                added.extend(
                    registers_as_stated(stated, group).then(|| (REGISTRATION_TAG.to_owned(), mark)),
                );
                let mut scaling = (**live).clone();
                scaling.tags.extend(added.clone());
                self.claim(&group.name, scaling, &live.tags, added);
                live.launch_configuration
                    .iter()
                    .for_each(|it| self.uses_launch_configuration(it));
            }
        }
        if let Some(launched) = &group.launched {
            self.claim_template(stated, group, launched.clone());
        }
    }

    fn uses_launch_configuration(&mut self, name: &str) {
        self.used.insert(super::Mention {
            kind: "launch-configuration",
            id: name.to_owned(),
        });
    }

    fn claim_template(&mut self, stated: &spec::NodeGroup, group: &Group, mut launched: Launched) {
        let (id, had) = (
            launched.template.id().clone(),
            launched.template.tags.clone(),
        );
        if stated.managed.launch_template.is_some() {
            return self.uses::<LaunchTemplate>(id);
        }
        let field = format!("{}.name", stated.field);
        let mut groups = self.estate.groups.iter().filter(|it| it.name != group.name);
        let sharer = groups.find(|it| {
            it.launched
                .as_ref()
                .is_some_and(|it| *it.template.id() == id)
        });
        if group.member().is_some()
            && (sharer.is_some()
                || !self
                    .estate
                    .is_made_for_it(Some(&launched.template.name), &had))
        {
            let remedy = format!(
                "Add `launchTemplate: {{id: {id}, version: {}}}` to the group.",
                launched.number
            );
            return self.error(
                &field,
                format!("the group runs from {id}, which was not made for it alone"),
                remedy,
            );
        }
        if let Some(sharer) = sharer {
            let remedy = "Give each its own, or leave the group out of the file.";
            return self.error(
                &field,
                format!(
                    "the group shares the launch template {id} with {}",
                    sharer.name
                ),
                remedy,
            );
        }
        let content = &mut launched.content;
        content.provenance.is_for_eks = group.member().is_some();
        if let Runner::AutoScaling(it) = &group.runner {
            content.machine.spot = it.launch.spot_share().or(content.machine.spot);
        }
        if let Some(draft) = self.draft {
            // From now on the image stays for as long as the file asks the same question.
            content.provenance.copy_of = None;
            if let Some((_, origin)) = draft
                .images
                .get(&group.name)
                .filter(|(id, _)| content.machine.image.as_ref() == Some(id))
            {
                let noted = &mut content.provenance;
                (noted.image_query, noted.family, noted.root_device) = (
                    origin.image_query.clone(),
                    origin.family.clone(),
                    origin.root_device.clone(),
                );
            }
        }
        self.claim(
            &group.name,
            launched.as_adopted(),
            &had,
            [(ADOPTED_TAG.to_owned(), launched.mark())].into(),
        );
    }

    /// Whether the live group has all that the file spells out. Defaults apply at creation only.
    fn is_as_stated(&self, aspect: Aspect, stated: &spec::NodeGroup, group: &Group) -> bool {
        let states = |name: &str| self.spec.states(&format!("{}.{name}", stated.field));
        let content = group.content();
        let machine = content.map(|it| it.machine.clone()).unwrap_or_default();
        match aspect {
            // Only the machine could tell what its user data does.
            Aspect::Boot => {
                let boot = &stated.boot;
                let asks_nothing =
                    boot.before.is_empty() && boot.replacement.is_none() && boot.max_pods.is_none();
                asks_nothing || content.is_some_and(|it| it.user_data.is_some())
            }
            Aspect::Access => {
                let key_pair = machine
                    .key_pair
                    .as_ref()
                    .or(group.member().and_then(|it| it.key_pair.as_ref()));
                let has_key = stated.ssh.as_ref().is_none_or(|ssh| match &ssh.key {
                    SshKey::Named(name) => key_pair == Some(name),
                    _ => key_pair.is_some(),
                });
                has_key
                    && stated
                        .security_groups
                        .attached
                        .iter()
                        .all(|it| machine.security_groups.contains(it))
            }
            Aspect::Disks => {
                let on = |device: &str| {
                    group
                        .volumes()
                        .find(|(it, _)| *it == device)
                        .map(|(_, it)| it)
                };
                let main = on(stated
                    .volume
                    .device
                    .as_deref()
                    .unwrap_or(group.usual_device()));
                let size = main
                    .map(|it| it.size_gib)
                    .or(group.member().and_then(|it| it.disk_size));
                let is_there = |it: &Volume| {
                    on(it.device.as_deref().unwrap_or_default())
                        .is_some_and(|live| live.size_gib == it.size_gib)
                };
                (!states("volumeSize") || size == Some(stated.volume.size_gib))
                    && has_stated_kind(&stated.volume, main, states)
                    && stated.additional_volumes.iter().all(is_there)
            }
            Aspect::Metadata => {
                let requires_token = machine.metadata.require_token == Some(true);
                (!states("disableIMDSv1") || requires_token == stated.require_metadata_token)
                    && (!stated.block_pod_metadata
                        || requires_token && machine.metadata.hop_limit == Some(1))
            }
            Aspect::Role => true,
            // An Auto Scaling group tags its instances itself.
            Aspect::Tags => {
                let has = |(key, value): (&String, &String)| {
                    content.is_some_and(|it| it.tags.get(key) == Some(value))
                };
                group.member().is_none() || stated.tags.iter().all(has)
            }
            Aspect::Others => others(stated).is_empty(),
        }
    }
}

/// EC2 leaves out of a template what is at its default.
fn has_stated_kind(stated: &Volume, live: Option<&Volume>, states: impl Fn(&str) -> bool) -> bool {
    let live_type = live.map(|it| it.volume_type.as_str());
    (!states("volumeType") || live_type == Some(&stated.volume_type))
        && (!states("volumeIOPS") || live.and_then(|it| it.iops).or(Some(3000)) == stated.iops)
        && (!states("volumeThroughput")
            || live.and_then(|it| it.throughput).or(Some(125)) == stated.throughput)
        && (stated.encrypted != Some(true) || live.is_some_and(|it| it.encrypted == Some(true)))
        && (stated.kms_key.is_none() || live.is_some_and(|it| it.kms_key == stated.kms_key))
}

fn registers_as_stated(stated: &spec::NodeGroup, group: &Group) -> bool {
    let text = group
        .content()
        .and_then(|it| it.user_data.as_ref())
        .map(|it| it.text())
        .unwrap_or_default();
    let labels = stated
        .labels
        .iter()
        .filter(|(key, _)| !key.starts_with(EKSCTL_LABELS));
    let mut pairs = labels.chain(stated.taints.iter().map(|it| (&it.key, &it.value)));
    pairs.all(|(key, value)| text.contains(key) && text.contains(value))
}
