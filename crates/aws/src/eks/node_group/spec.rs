//! Making a managed node group match the file.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_eks::operation::update_nodegroup_config::builders::UpdateNodegroupConfigFluentBuilder as Reconfigure;
use aws_sdk_eks::types::{
    CapacityTypes, LaunchTemplateSpecification, NodegroupScalingConfig, NodegroupStatus,
    UpdateLabelsPayload, UpdateTaintsPayload,
};
use clusterwright_engine::{Asked, Desired, Diff, Edits, Error, Id, Result, Step};
use clusterwright_spec::{MaxUnavailable, Sizes, Tags, Taint};

use super::live::count_nodes;
use super::settings::{Unavailability, sdk_taints, taint_key, taint_map};
use super::{NodeGroup, machines, readiness, retire};
use crate::Aws;
use crate::account::{Explain, owned};
use crate::ec2::{LaunchTemplate, Subnet};
use crate::eks::{Cluster, sdk_map, update_tags, updates};
use crate::iam::Role;

pub(crate) struct NodeGroupSpec {
    pub(crate) cluster: Id<Cluster>,
    pub(crate) role: Id<Role>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) template: Id<LaunchTemplate>,
    /// The versions of the template that give the wanted machine. Any of them will do.
    pub(crate) template_versions: BTreeSet<i64>,
    pub(crate) instance_types: Vec<String>,
    pub(crate) image_type: String,
    pub(crate) spot: bool,
    pub(crate) sizes: Sizes,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) taints: Vec<Taint>,
    pub(crate) max_unavailable: Option<MaxUnavailable>,
    pub(crate) tags: Tags,
}

#[async_trait]
impl Desired for NodeGroupSpec {
    type Resource = NodeGroup;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, NodeGroup>) {
        let remedy = "EKS cannot change this in an existing group. Rename the group in the file: \
                      the new one is then made before the old one is drained and deleted.";
        diff.fixed(
            "instanceTypes",
            &self.instance_types,
            |it| &it.instance_types,
            remedy,
        );
        self.diff_sizes(diff);
        diff.fixed(
            "amiType",
            &self.image_type,
            |group| &group.image_type,
            remedy,
        );
        diff.fixed("spot", self.spot, |group| group.spot, remedy);
        diff.fixed("subnets", &self.subnets, |group| &group.subnets, remedy);
        diff.fixed("role", &self.role, |group| &group.role, remedy);
        diff.fixed(
            "launchTemplate",
            Some(&self.template),
            |it| it.template.as_ref(),
            remedy,
        );
        diff.map("labels", &self.labels, |group| &group.labels);
        diff.map("taints", &taint_map(&self.taints), |group| &group.taints);
        let limit = self
            .max_unavailable
            .map(|it| Unavailability::or_default(Some(it)));
        if diff.ask("maxUnavailable", limit) != Asked::AsBefore || limit.is_some() {
            let limit = Unavailability::or_default(self.max_unavailable);
            diff.field("maxUnavailable", limit, |group| group.unavailability);
        }
        diff.map("tags", &self.tags, |group| &group.tags);

        let Some(group) = diff.live() else { return };
        if group.is_beyond_repair() {
            return diff.replace(format!(
                "it is {}. {}",
                group.status,
                group.issues.join("; ")
            ));
        }
        if group.is_busy() {
            diff.awaits(group.status.as_str(), NodegroupStatus::Active.as_str());
        }
        if diff.field("unfinishedDrain", None, |it| {
            retire::is_unfinished(it).then_some(true)
        }) {
            diff.note(
                "nodes that an interrupted drain cordoned, and that are to stay, return to service",
            );
        }
        let is_new = |(entry, value): (&String, &String)| {
            entry.ends_with(":NoExecute") && group.taints.get(entry) != Some(value)
        };
        if group.desired > 0 && taint_map(&self.taints).iter().any(is_new) {
            diff.disrupts(
                "a NoExecute taint evicts the pods that do not tolerate it, whatever their budgets",
            );
        }
        if !self.gives_wanted_machine(group) {
            let newest = self.template_versions.last().map(i64::to_string);
            let newest = newest.unwrap_or_else(|| "(new version)".to_owned());
            diff.field("launchTemplateVersion", Some(newest), |it| {
                it.template_version.map(|it| it.to_string())
            });
            diff.disrupts(format!(
                "EKS replaces {}, draining each, to bring in the launch template's settings",
                count_nodes(group.desired)
            ));
        }
    }

    async fn create(&self, step: &Step<Aws>) -> Result<NodeGroup> {
        let Sizes { min, max, desired } = self.sizes;
        let limit = self
            .max_unavailable
            .map(|it| Unavailability::or_default(Some(it)).to_sdk());
        let reply = (step
            .cloud()
            .eks
            .create_nodegroup()
            .cluster_name(&self.cluster))
        .nodegroup_name(&step.key().name)
        .node_role(&self.role)
        .set_subnets(Some(self.subnets.iter().map(String::from).collect()))
        .launch_template(self.newest_template())
        .set_instance_types(Some(self.instance_types.clone()))
        .ami_type(self.image_type.as_str().into())
        .capacity_type(if self.spot {
            CapacityTypes::Spot
        } else {
            CapacityTypes::OnDemand
        })
        .scaling_config(scaling(min, max, Some(desired.unwrap_or(min))))
        .set_labels(sdk_map(self.labels.clone()))
        .set_taints(sdk_taints(&taint_map(&self.taints)))
        .set_update_config(limit)
        .set_tags(sdk_map(owned(step, &self.tags)))
        .send()
        .await
        .explain()?;
        NodeGroup::read(reply.nodegroup)
    }

    async fn update(&self, step: &Step<Aws>, group: &mut NodeGroup, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let size: Option<u32> = edits.wanted("desiredCapacity");
        let planned_from = group.desired;
        if group.is_busy() {
            step.progress("waiting for its nodes to boot and join");
        }
        group.settle(aws).await?;
        if group.is_beyond_repair() {
            return Err(group.failure());
        }

        let size = match size {
            Some(size) if size < planned_from => {
                retire::shrink(step, group, size, planned_from - size).await?;
                Some(size)
            }
            size => {
                if retire::is_unfinished(group) {
                    retire::abandon(aws, group).await?;
                }
                self.size_that_removes_no_node(aws, group, size).await?
            }
        };
        self.reconfigure(step, group, edits, size).await?;
        update_tags(aws, group.arn.as_str(), edits).await?;
        if edits.has("launchTemplateVersion") && !self.gives_wanted_machine(group) {
            step.progress("EKS is replacing its nodes");
            self.roll(aws, group).await?;
        }
        // Other groups may be about to drain into the new nodes.
        if group.desired > planned_from {
            readiness::await_growth(step, group).await?;
        }
        Ok(())
    }
}

impl NodeGroupSpec {
    /// An autoscaler owns the live size. It is written only when the file's value changes, or
    /// when the new bounds exclude it.
    fn diff_sizes(&self, diff: &mut Diff<'_, NodeGroup>) {
        let Sizes { min, max, desired } = self.sizes;
        let asked = diff.ask("desiredCapacity", desired);
        let live = diff.live().map(|group| group.desired);
        let size = match (live, desired, asked) {
            (None, ..) | (_, Some(_), Asked::Anew) => desired.unwrap_or(min),
            // Taking an edit back restores the nodes that it removed, and removes none.
            (Some(live), Some(desired), Asked::Again) => live.clamp(desired, max),
            (Some(live), ..) => live.clamp(min, max),
        };
        diff.field("desiredCapacity", size, |group| group.desired);
        diff.field("minSize", min, |group| group.min);
        diff.field("maxSize", max, |group| group.max);
        if let Some(live) = live.filter(|live| *live > size) {
            diff.disrupts(format!("drains and removes {}", count_nodes(live - size)));
        }
    }

    /// EKS terminates nodes undrained to go below the size that an autoscaler has set, and reports
    /// that size only after a delay.
    async fn size_that_removes_no_node(
        &self,
        aws: &Aws,
        group: &NodeGroup,
        planned: Option<u32>,
    ) -> Result<Option<u32>> {
        if planned.is_none() && self.sizes.max >= group.max {
            return Ok(None);
        }
        let (aim, _) = machines::read(aws, group).await?;
        if aim > self.sizes.max {
            return Err(
                Error::invalid("it has grown past `maxSize` since the plan was made")
                    .remedy("Run the command again to have the extra nodes drained."),
            );
        }
        Ok(planned.map(|size| size.max(aim)))
    }

    fn gives_wanted_machine(&self, group: &NodeGroup) -> bool {
        group
            .template_version
            .is_some_and(|version| self.template_versions.contains(&version))
    }

    fn newest_template(&self) -> LaunchTemplateSpecification {
        let version = self.template_versions.last().map(i64::to_string);
        LaunchTemplateSpecification::builder()
            .id(&self.template)
            .set_version(version)
            .build()
    }

    async fn reconfigure(
        &self,
        step: &Step<Aws>,
        group: &mut NodeGroup,
        edits: &Edits,
        size: Option<u32>,
    ) -> Result<()> {
        let Sizes { min, max, .. } = self.sizes;
        let size = size.filter(|size| *size != group.desired);
        let limit = Unavailability::or_default(self.max_unavailable);
        let (written, mut removed) = remaining(edits, "taints", &group.taints);
        // EKS may match taints by key alone, so one whose effect changes is first only written.
        let rewritten = |entry: &String| written.keys().any(|it| taint_key(it) == taint_key(entry));
        let takes_two_updates = removed.keys().any(rewritten);
        removed.retain(|entry, _| !rewritten(entry));

        let update = update_of(step.cloud(), group)
            .set_scaling_config(
                (size.is_some() || (min, max) != (group.min, group.max))
                    .then(|| scaling(min, max, size)),
            )
            .set_labels(label_edits(remaining(edits, "labels", &group.labels)))
            .set_taints(taint_edits(&written, &removed))
            .set_update_config(
                (edits.has("maxUnavailable") && limit != group.unavailability)
                    .then(|| limit.to_sdk()),
            );
        send(step, group, update).await?;
        if takes_two_updates {
            let (written, removed) = remaining(edits, "taints", &group.taints);
            let update = update_of(step.cloud(), group).set_taints(taint_edits(&written, &removed));
            send(step, group, update).await?;
        }
        Ok(())
    }

    /// Names the live release, or EKS would bring in its newest image as well.
    async fn roll(&self, aws: &Aws, group: &mut NodeGroup) -> Result<()> {
        let reply = (aws
            .eks
            .update_nodegroup_version()
            .cluster_name(&self.cluster))
        .nodegroup_name(&group.name)
        .launch_template(self.newest_template())
        .set_version(group.version.clone())
        .set_release_version(group.release.clone())
        .force(aws.budgets == clusterwright_k8s::Budgets::Override)
        .send()
        .await
        .explain()?;
        updates::finish(aws, Some(&group.name), reply.update).await?;
        group.settle(aws).await
    }
}

type Entries = BTreeMap<String, String>;

/// The entries to write and to remove, less those that an earlier attempt has dealt with.
fn remaining(edits: &Edits, field: &str, live: &Entries) -> (Entries, Entries) {
    let mut written = edits.written(field);
    written.retain(|entry, value| live.get(entry) != Some(value));
    let removed = edits.removed(field).into_iter();
    (
        written,
        removed
            .filter_map(|entry| Some((entry.clone(), live.get(&entry)?.clone())))
            .collect(),
    )
}

fn label_edits((written, removed): (Entries, Entries)) -> Option<UpdateLabelsPayload> {
    (!written.is_empty() || !removed.is_empty()).then(|| {
        let removed = (!removed.is_empty()).then(|| removed.into_keys().collect());
        let payload = UpdateLabelsPayload::builder().set_add_or_update_labels(sdk_map(written));
        payload.set_remove_labels(removed).build()
    })
}

fn taint_edits(written: &Entries, removed: &Entries) -> Option<UpdateTaintsPayload> {
    (!written.is_empty() || !removed.is_empty()).then(|| {
        let payload = UpdateTaintsPayload::builder().set_add_or_update_taints(sdk_taints(written));
        payload.set_remove_taints(sdk_taints(removed)).build()
    })
}

pub(super) fn scaling(min: u32, max: u32, size: Option<u32>) -> NodegroupScalingConfig {
    let bounds = NodegroupScalingConfig::builder().min_size(min.cast_signed());
    bounds
        .max_size(max.cast_signed())
        .set_desired_size(size.map(u32::cast_signed))
        .build()
}

pub(super) fn update_of(aws: &Aws, group: &NodeGroup) -> Reconfigure {
    aws.eks
        .update_nodegroup_config()
        .cluster_name(&aws.cluster)
        .nodegroup_name(&group.name)
}

/// Sends the update unless it is empty, which EKS would refuse, and reads the result back.
pub(super) async fn send(
    step: &Step<Aws>,
    group: &mut NodeGroup,
    update: Reconfigure,
) -> Result<()> {
    if update.get_scaling_config().is_none()
        && update.get_labels().is_none()
        && update.get_taints().is_none()
        && update.get_update_config().is_none()
    {
        return Ok(());
    }
    step.progress("EKS is updating it");
    let reply = update.send().await.explain()?;
    updates::finish(step.cloud(), Some(&group.name), reply.update).await?;
    group.settle(step.cloud()).await
}
