//! One node group as EKS reports it.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_eks::types::{self, CapacityTypes, NodegroupStatus as Status};
use clusterwright_engine::{Error, Id, Pace, Result, Step};
use clusterwright_rollout::{Goal, Policy};
use clusterwright_spec::{MaxUnavailable, NodeRepair, Tags};

use super::fleet::MemberFleet;
use super::settings::{self, Unavailability};
use super::{Adjustments, CUSTOM_IMAGE, NodeGroup, repair};
use crate::account::{Explain, every_item, gather, required};
use crate::ec2::{LaunchTemplate, Subnet};
use crate::eks::{Cluster, read_map};
use crate::iam::Role;
use crate::{Aws, nodes};

#[derive(Debug, Clone)]
pub(crate) struct Member {
    pub(crate) arn: Id<NodeGroup>,
    pub(crate) name: String,
    pub(super) cluster: Id<Cluster>,
    pub(crate) status: Status,
    pub(crate) created: Option<aws_smithy_types::DateTime>,
    pub(crate) issues: Vec<String>,
    pub(crate) version: Option<String>,
    pub(crate) release: Option<String>,
    pub(crate) instance_types: Vec<String>,
    pub(crate) image_type: String,
    pub(crate) spot: bool,
    pub(crate) capacity_block: bool,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) role: Id<Role>,
    pub(crate) template: Option<Id<LaunchTemplate>>,
    pub(crate) template_version: Option<i64>,
    /// The size of the disk and the name of the key pair, in a group that has no launch template.
    pub(crate) disk_size: Option<u32>,
    pub(crate) key_pair: Option<String>,
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) desired: u32,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) taints: BTreeMap<String, String>,
    pub(super) unavailability: Unavailability,
    pub(crate) scaling_group: Option<String>,
    /// Filled in only by a listing.
    pub(crate) adjustments: Adjustments,
    /// Its instances, if it has its own image: EKS then labels a node late or not at all. Filled in
    /// by a listing and by [`Self::settle`].
    pub(super) machines: BTreeSet<String>,
    pub(crate) repair: NodeRepair,
    pub(crate) tags: Tags,
}

impl Member {
    /// The cluster's groups whose names start so, whoever made them.
    pub(crate) async fn all(aws: &Aws, start: &str) -> Result<Vec<Self>> {
        let list = aws.eks.list_nodegroups().cluster_name(&aws.cluster);
        let mut names: Vec<String> = every_item!(list).await.unless_gone()?.unwrap_or_default();
        names.retain(|it| it.starts_with(start));
        gather(names.iter().map(|name| Self::describe(aws, name))).await
    }

    pub(crate) async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_nodegroup()
            .cluster_name(&aws.cluster)
            .nodegroup_name(name);
        describe
            .send()
            .await
            .unless_gone()?
            .map(|reply| Self::read(reply.nodegroup))
            .transpose()
    }

    pub(super) fn read(group: Option<types::Nodegroup>) -> Result<Self> {
        let group = required(group, "the node group")?;
        let scaling = required(group.scaling_config(), "a node group's sizes")?;
        let size = |size: Option<i32>| size.unwrap_or_default().unsigned_abs();
        let template = group.launch_template();
        let mut scaling_groups = group
            .resources()
            .into_iter()
            .flat_map(|it| it.auto_scaling_groups());
        let issues = group
            .health()
            .into_iter()
            .flat_map(|health| health.issues());
        Ok(Self {
            created: group.created_at,
            disk_size: group.disk_size.map(i32::unsigned_abs),
            key_pair: group.remote_access().and_then(|it| it.ec2_ssh_key.clone()),
            min: size(scaling.min_size),
            max: size(scaling.max_size),
            desired: size(scaling.desired_size),
            template: template.and_then(|it| it.id()).map(Id::new),
            template_version: template.and_then(|it| it.version()?.parse().ok()),
            scaling_group: scaling_groups.next().and_then(|it| it.name.clone()),
            issues: issues.filter_map(|issue| issue.message.clone()).collect(),
            taints: settings::read_taints(group.taints()),
            unavailability: Unavailability::read(group.update_config()),
            subnets: group.subnets().iter().map(Id::new).collect(),
            spot: group.capacity_type == Some(CapacityTypes::Spot),
            capacity_block: group.capacity_type == Some(CapacityTypes::CapacityBlock),
            adjustments: Adjustments::default(),
            machines: BTreeSet::new(),
            repair: repair::read(group.node_repair_config()),
            arn: Id::new(required(group.nodegroup_arn, "a node group's ARN")?),
            name: required(group.nodegroup_name, "a node group's name")?,
            cluster: Id::new(group.cluster_name.unwrap_or_default()),
            status: required(group.status, "a node group's status")?,
            version: group.version,
            release: group.release_version,
            instance_types: group.instance_types.unwrap_or_default(),
            image_type: group.ami_type.map(|it| it.to_string()).unwrap_or_default(),
            role: Id::new(group.node_role.unwrap_or_default()),
            labels: read_map(group.labels),
            tags: read_map(group.tags),
        })
    }

    /// The version of this launch template that it has, unless it has another template.
    pub(crate) fn version_of(&self, template: &str) -> Option<i64> {
        let is_it = self.template.as_ref()?.as_str() == template;
        self.template_version.filter(|_| is_it)
    }

    /// How many nodes an update may take away, unless that is the usual one.
    pub(crate) fn unusual_unavailability(&self) -> Option<MaxUnavailable> {
        (self.unavailability != Unavailability::or_default(None)).then_some(self.unavailability.0)
    }

    pub(crate) fn is_busy(&self) -> bool {
        matches!(self.status, Status::Creating | Status::Updating)
    }

    /// Whether it can only be deleted.
    pub(crate) fn is_beyond_repair(&self) -> bool {
        matches!(
            self.status,
            Status::CreateFailed | Status::Deleting | Status::DeleteFailed
        )
    }

    pub(super) async fn find_machines(&mut self, aws: &Aws) -> Result<()> {
        if self.image_type == CUSTOM_IMAGE {
            let (_, instances) = super::machines::read(aws, self).await?;
            let staying = instances.into_iter().filter(|it| it.is_staying());
            self.machines = staying.map(|it| it.id).collect();
        }
        Ok(())
    }

    /// Reads it again, until EKS has finished working on it.
    pub(super) async fn settle(&mut self, aws: &Aws) -> Result<()> {
        let describe = aws.eks.describe_nodegroup().cluster_name(&aws.cluster);
        let describe = describe.nodegroup_name(&self.name);
        let pace = Pace::polling();
        loop {
            *self = Self {
                adjustments: self.adjustments.clone(),
                ..Self::read(describe.clone().send().await.explain()?.nodegroup)?
            };
            if !self.is_busy() {
                return self.find_machines(aws).await;
            }
            pace.pause().await;
        }
    }

    pub(crate) fn failure(&self) -> Error {
        let remedy = if self.status == Status::CreateFailed {
            "Nodes need a route to the internet, an endpoint that admits them, and the node \
             policies on their role. Once that is so, apply again to have the group remade."
        } else {
            "Remove the cause, and run the command again."
        };
        Error::invalid(format!("it is {}: {}", self.status, self.issues.join("; "))).remedy(remedy)
    }

    /// Drains it first, since EKS gives up on disruption budgets after some minutes.
    pub(super) async fn delete(&self, step: &Step<Aws>, policy: &Policy) -> Result<()> {
        let aws = step.cloud();
        if let Some(group) = Self::describe(aws, &self.name)
            .await?
            .filter(|it| it.status != Status::Deleting)
        {
            Adjustments::release(aws, &group).await?;
            if !aws.destroying && super::machines::need_draining(aws, &group, policy).await? {
                let fleet = MemberFleet::new(step, group, 0);
                nodes::drain_unless_waived(step, &fleet, policy, Goal::Empty).await?;
            }
            let delete = aws.eks.delete_nodegroup().cluster_name(&aws.cluster);
            delete
                .nodegroup_name(&self.name)
                .send()
                .await
                .unless_gone()?;
        }
        let pace = Pace::polling();
        while let Some(group) = Self::describe(aws, &self.name).await? {
            if group.status == Status::DeleteFailed {
                return Err(group.failure());
            }
            nodes::restore_mapping(step, self.role.as_str()).await?;
            step.progress(format!("EKS is terminating the machines of {}", self.name));
            pace.pause().await;
        }
        nodes::restore_access(step, self.role.as_str()).await
    }
}
