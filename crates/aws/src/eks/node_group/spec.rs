//! What a managed node group should be like, and how it differs.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_eks::types::{CapacityTypes, LaunchTemplateSpecification, NodegroupStatus};
use clusterwright_engine::{Asked, Desired, Diff, Edits, Id, Result, Step};
use clusterwright_rollout::Policy;
use clusterwright_spec::{MaxUnavailable, NodeRepair, Sizes, Tags, Taint};

use super::fleet::has_unfinished_drain;
use super::reconfigure::scaling;
use super::settings::{Unavailability, sdk_taints, taint_map};
use super::{Adjustments, CUSTOM_IMAGE, Member, NodeGroup, Release, repair, successor};
use crate::account::{Explain, owned, some};
use crate::ec2::{LaunchTemplate, Subnet};
use crate::eks::{Cluster, sdk_map};
use crate::iam::Role;
use crate::{Aws, nodes};

pub(crate) struct NodeGroupSpec {
    /// The name in its key.
    pub(crate) name: String,
    pub(crate) cluster: Id<Cluster>,
    pub(crate) role: Id<Role>,
    /// Whether the group's role has been deleted, and is to be made again under its name.
    pub(crate) has_lost_role: bool,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    /// Only a group that is as another tool made it can have none.
    pub(crate) template: Option<Id<LaunchTemplate>>,
    /// The versions of the template that give the wanted machine. Any of them will do.
    pub(crate) template_versions: BTreeSet<i64>,
    /// Empty if the template names the type.
    pub(crate) instance_types: Vec<String>,
    pub(crate) image_type: String,
    /// The Kubernetes version that an upgrade is bringing it to.
    pub(crate) version: Option<String>,
    /// Whether it is to stay on an older one than the cluster's, which no new group can have.
    pub(crate) is_held_back: bool,
    pub(crate) release: Release,
    pub(crate) spot: bool,
    pub(crate) capacity_block: bool,
    pub(crate) repair: Option<NodeRepair>,
    pub(crate) adjustments: Adjustments,
    pub(crate) sizes: Sizes,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) taints: Vec<Taint>,
    pub(crate) max_unavailable: Option<MaxUnavailable>,
    pub(crate) policy: Policy,
    pub(crate) tags: Tags,
}

#[async_trait]
impl Desired for NodeGroupSpec {
    type Resource = NodeGroup;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, NodeGroup>) {
        let keeper = diff.live().and_then(|it| self.keeper(it));
        let live = keeper.or(diff.live().map(NodeGroup::current));
        // The closures are called only if there is a live group.
        let group = || live.expect("a live group has a member");
        diff.field("instanceTypes", &self.instance_types, |_| {
            &group().instance_types
        });
        let size = nodes::diff_sizes(
            diff,
            self.sizes,
            live.map(|it| (it.min, it.desired, it.max)),
        );
        diff.field("amiType", &self.image_type, |_| &group().image_type);
        diff.field("spot", self.spot, |_| group().spot);
        diff.field("capacityBlock", self.capacity_block.then_some(true), |_| {
            group().capacity_block.then_some(true)
        });
        if keeper.is_none() && self.release.stated().is_some() {
            diff.field("releaseVersion", self.release.stated(), |_| {
                group().release.as_ref()
            });
        }
        diff.field("subnets", &self.subnets, |_| &group().subnets);
        if self.has_lost_role {
            let remedy = "Give the group an `iam.instanceRoleName`, to have it replaced by one with a new role.";
            diff.fixed("role", &self.role, |_| &group().role, remedy);
        } else {
            diff.field("role", &self.role, |_| &group().role);
        }
        diff.field("launchTemplate", self.template.as_ref(), |_| {
            group().template.as_ref()
        });
        diff.map("labels", &self.labels, |_| &group().labels);
        diff.map("taints", &taint_map(&self.taints), |_| &group().taints);
        let limit = self
            .max_unavailable
            .map(|it| Unavailability::or_default(Some(it)));
        if diff.ask("maxUnavailable", limit) != Asked::AsBefore || limit.is_some() {
            let limit = Unavailability::or_default(self.max_unavailable);
            diff.field("maxUnavailable", limit, |_| group().unavailability);
        }
        let (stated, off) = (self.repair.as_ref(), NodeRepair::default());
        diff.optional(
            repair::FIELD,
            stated.map(repair::shown),
            repair::shown(&off),
            |_| repair::shown(&group().repair),
        );
        self.adjustments.diff(diff, live);
        diff.map("tags", &self.tags, |_| &group().tags);

        let Some((whole, group)) = diff.live().zip(live) else {
            return;
        };
        if group.is_beyond_repair() {
            return diff.replace(format!(
                "it is {}. {}",
                group.status,
                group.issues.join("; ")
            ));
        }
        if let Some(keeper) = keeper {
            self.diff_in_place(diff, keeper);
            match size.cmp(&keeper.desired) {
                Ordering::Greater => Adjustments::require(diff, keeper, "Launch"),
                Ordering::Less => Adjustments::require(diff, keeper, "Terminate"),
                Ordering::Equal => {}
            }
        }
        self.diff_succession(diff, whole, keeper);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<NodeGroup> {
        let size = self.sizes.desired.unwrap_or(self.sizes.min);
        Ok(NodeGroup::new(
            self.create_member(step, 1, size, self.release.stated().cloned())
                .await?,
        ))
    }

    async fn update(&self, step: &Step<Aws>, group: &mut NodeGroup, edits: &Edits) -> Result<()> {
        let keeper = self.keeper(group).map(|it| it.name.clone());
        let only = group.members.len() == 1;
        match group
            .members
            .iter_mut()
            .find(|it| Some(&it.name) == keeper.as_ref())
        {
            Some(keeper) if only => self.update_in_place(step, keeper, edits).await,
            _ => self.succeed(step, group, edits).await,
        }
    }
}

impl NodeGroupSpec {
    /// The member that EKS can bring in line with the file. After a revert, that is the old one.
    pub(super) fn keeper<'a>(&self, group: &'a NodeGroup) -> Option<&'a Member> {
        group.members.iter().rfind(|it| {
            !it.is_beyond_repair()
                && it.capacity_block == self.capacity_block
                && (self.changes_version(it) || !self.release.precedes(it.release.as_ref()))
                && (&it.instance_types, &it.image_type, it.spot)
                    == (&self.instance_types, &self.image_type, self.spot)
                && (&it.subnets, &it.role, it.template.as_ref())
                    == (&self.subnets, &self.role, self.template.as_ref())
        })
    }

    fn diff_in_place(&self, diff: &mut Diff<'_, NodeGroup>, group: &Member) {
        if group.is_busy() {
            diff.awaits(group.status.as_str(), NodegroupStatus::Active.as_str());
        }
        if diff.field("unfinishedDrain", None, |_| {
            has_unfinished_drain(group).then_some(true)
        }) {
            diff.note(
                "nodes that an interrupted drain cordoned, and that are to stay, return to service",
            );
        }
        let is_new = |(entry, value): (&String, &String)| {
            entry.ends_with(":NoExecute") && group.taints.get(entry) != Some(value)
        };
        if group.desired > 0 && taint_map(&self.taints).iter().any(is_new) {
            diff.disrupts(nodes::NO_EXECUTE_WARNING);
        }
        let mut reasons = Vec::new();
        if !self.gives_wanted_machine(group) {
            let newest = self.template_versions.last().map(i64::to_string);
            let newest = newest.unwrap_or_else(|| "(new version)".to_owned());
            diff.field("launchTemplateVersion", Some(newest), |_| {
                group.template_version.map(|it| it.to_string())
            });
            reasons.push("the launch template's settings");
        }
        if self.changes_version(group) {
            diff.field("version", &self.version, |_| &group.version);
            reasons.push("the other version of Kubernetes");
        }
        if self.release.wanted().is_some()
            && diff.field("releaseVersion", self.release.wanted().cloned(), |_| {
                group.release.clone()
            })
        {
            reasons.push("the newer image");
        }
        if !reasons.is_empty() {
            let (nodes, reasons) = (nodes::count(group.desired as usize), reasons.join(" and "));
            diff.disrupts(format!(
                "EKS replaces {nodes}, draining each, to bring in {reasons}"
            ));
            for process in ["Launch", "Terminate"] {
                Adjustments::require(diff, group, process);
            }
        }
    }

    pub(super) async fn create_member(
        &self,
        step: &Step<Aws>,
        generation: u32,
        size: u32,
        release: Option<String>,
    ) -> Result<Member> {
        let limit = self
            .max_unavailable
            .map(|it| Unavailability::or_default(Some(it)).to_sdk());
        let mut tags = owned(step, &self.tags);
        tags.extend(successor::tag(generation));
        tags.extend(self.adjustments.mark());
        let capacity = match (self.capacity_block, self.spot) {
            (true, _) => CapacityTypes::CapacityBlock,
            (_, true) => CapacityTypes::Spot,
            _ => CapacityTypes::OnDemand,
        };
        let create = step
            .cloud()
            .eks
            .create_nodegroup()
            .cluster_name(&self.cluster);
        let reply = (create.nodegroup_name(successor::name(&self.name, generation)))
            .node_role(&self.role)
            .set_subnets(Some(self.subnets.iter().map(String::from).collect()))
            .set_launch_template(self.newest_template())
            .set_instance_types(some(self.instance_types.clone()))
            .set_ami_type((!self.has_own_image()).then(|| self.image_type.as_str().into()))
            .set_release_version(release)
            .capacity_type(capacity)
            .set_node_repair_config(self.repair.as_ref().map(repair::to_sdk))
            .scaling_config(scaling(self.sizes.min, self.sizes.max, Some(size)))
            .set_labels(sdk_map(self.labels.clone()))
            .set_taints(sdk_taints(&taint_map(&self.taints)))
            .set_update_config(limit)
            .set_tags(sdk_map(tags))
            .send()
            .await
            .explain()?;
        Member::read(reply.nodegroup)
    }

    /// EKS then takes no image type, version or release.
    pub(super) fn has_own_image(&self) -> bool {
        self.image_type == CUSTOM_IMAGE
    }

    pub(super) fn changes_version(&self, group: &Member) -> bool {
        self.version.is_some() && self.version != group.version
    }

    pub(super) fn gives_wanted_machine(&self, group: &Member) -> bool {
        self.template.is_none()
            || group
                .template_version
                .is_some_and(|version| self.template_versions.contains(&version))
    }

    pub(super) fn newest_template(&self) -> Option<LaunchTemplateSpecification> {
        let version = self.template_versions.last().map(i64::to_string);
        let template = LaunchTemplateSpecification::builder().id(self.template.as_ref()?);
        Some(template.set_version(version).build())
    }
}
