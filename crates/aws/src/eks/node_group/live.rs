//! A managed node group as EKS reports it.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_eks::types::{self, CapacityTypes, NodegroupStatus as Status};
use clusterwright_engine::{Error, Found, Id, Pace, Removal, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::retire;
use super::settings::{self, Unavailability};
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};
use crate::ec2::{LaunchTemplate, Subnet};
use crate::eks::{Cluster, read_map};
use crate::iam::Role;

#[derive(Debug, Clone)]
pub(crate) struct NodeGroup {
    pub(super) arn: Id<Self>,
    pub(crate) name: String,
    cluster: Id<Cluster>,
    pub(crate) status: Status,
    pub(crate) issues: Vec<String>,
    pub(crate) version: Option<String>,
    pub(super) release: Option<String>,
    pub(crate) instance_types: Vec<String>,
    pub(crate) image_type: String,
    pub(super) spot: bool,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(super) role: Id<Role>,
    pub(super) template: Option<Id<LaunchTemplate>>,
    pub(super) template_version: Option<i64>,
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) desired: u32,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) taints: BTreeMap<String, String>,
    pub(super) unavailability: Unavailability,
    pub(super) scaling_group: Option<String>,
    pub(super) tags: Tags,
}

impl NodeGroup {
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

    pub(super) fn is_busy(&self) -> bool {
        matches!(self.status, Status::Creating | Status::Updating)
    }

    /// Whether it can only be deleted.
    pub(crate) fn is_beyond_repair(&self) -> bool {
        matches!(
            self.status,
            Status::CreateFailed | Status::Deleting | Status::DeleteFailed
        )
    }

    /// Reads it again, until EKS has finished working on it.
    pub(super) async fn settle(&mut self, aws: &Aws) -> Result<()> {
        let describe = aws.eks.describe_nodegroup().cluster_name(&aws.cluster);
        let describe = describe.nodegroup_name(&self.name);
        let pace = Pace::polling();
        loop {
            *self = Self::read(describe.clone().send().await.explain()?.nodegroup)?;
            if !self.is_busy() {
                return Ok(());
            }
            pace.pause().await;
        }
    }

    pub(crate) fn failure(&self) -> Error {
        Error::invalid(format!("it is {}: {}", self.status, self.issues.join("; ")))
            .remedy(match self.status {
Status::CreateFailed => "Nodes need a route to the internet, an endpoint that admits them, and the node \
                 policies on their role. Once that is so, apply again to have the group remade.",
_ => "Remove the cause, and run the command again.",
})
    }
}

#[async_trait]
impl Resource for NodeGroup {
    type Cloud = Aws;
    const KIND: &str = "node-group";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws.eks.list_nodegroups().cluster_name(&aws.cluster);
        let names = every_item!(list).await.unless_gone()?;
        gather(names.into_iter().flatten().map(|name| async move {
            let group = Self::describe(aws, &name).await?;
            Ok(group.map(|group| aws.file_by_name(&name, group, |group| &group.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        let subnets = self.subnets.iter().map(Id::as_str);
        let template = self.template.iter().map(Id::as_str);
        let parents = [self.cluster.as_str(), self.role.as_str()];
        parents.into_iter().chain(subnets).chain(template).collect()
    }

    fn removal(&self) -> Removal {
        match self.desired {
            0 => Removal::Plain,
            nodes => Removal::Noted(format!(
                "removes {}, after a drain unless the whole cluster goes",
                count_nodes(nodes)
            )),
        }
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let Some(group) = Self::describe(aws, &self.name).await? else {
            return Ok(());
        };
        if group.status != Status::Deleting {
            if !aws.destroying {
                retire::empty(step, &group).await?;
            }
            let delete = aws.eks.delete_nodegroup().cluster_name(&aws.cluster);
            delete
                .nodegroup_name(&self.name)
                .send()
                .await
                .unless_gone()?;
        }
        step.progress("EKS is terminating its machines");
        let pace = Pace::polling();
        loop {
            pace.pause().await;
            match Self::describe(aws, &self.name).await? {
                None => return Ok(()),
                Some(group) if group.status == Status::DeleteFailed => return Err(group.failure()),
                Some(_) => {}
            }
        }
    }
}

pub(super) fn count_nodes(count: u32) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}
