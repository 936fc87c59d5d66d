//! EKS addons.

mod secrets;
mod spec;

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_eks::types::{self, AddonIssueCode, AddonStatus as Status};
use clusterwright_engine::{Error, Found, Id, Pace, Removal, Resource, Result, Step};
use clusterwright_spec::Tags;
pub(crate) use spec::{AddonSpec, Readiness};

use super::{Cluster, NodeGroup, PodIdentity, failure, read_map};
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};
use crate::autoscaling::ScalingGroup;
use crate::iam::name_in;

/// The name of the addon that gives pods their addresses.
pub(crate) const CNI: &str = "vpc-cni";

#[derive(Debug, Clone)]
pub(crate) struct Addon {
    arn: Id<Self>,
    name: String,
    cluster: Id<Cluster>,
    pub(crate) status: Status,
    pub(crate) version: String,
    pub(crate) issues: Vec<String>,
    /// Whether it failed because the same software was there already, installed by someone else.
    has_rival: bool,
    /// The role that its pods get through the OIDC provider.
    pub(crate) role: Option<String>,
    /// By service account, the roles that its pods get through EKS Pod Identity.
    pub(crate) pod_identities: BTreeMap<String, String>,
    pub(crate) configuration: String,
    pub(crate) namespace: Option<String>,
    modified: String,
    pub(crate) tags: Tags,
}

impl Addon {
    async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_addon()
            .cluster_name(&aws.cluster)
            .addon_name(name);
        match describe.send().await.unless_gone()? {
            Some(reply) => Self::read(aws, reply.addon).await.map(Some),
            None => Ok(None),
        }
    }

    async fn read(aws: &Aws, addon: Option<types::Addon>) -> Result<Self> {
        let addon = required(addon, "the addon")?;
        let associations = addon.pod_identity_associations().iter();
        let associations =
            gather(associations.map(|arn| PodIdentity::describe(aws, name_in(arn)))).await?;
        let issues = addon.health.and_then(|it| it.issues).unwrap_or_default();
        let conflicts = issues
            .iter()
            .any(|it| it.code == Some(AddonIssueCode::ConfigurationConflict));
        Ok(Self {
            arn: Id::new(required(addon.addon_arn, "an addon's ARN")?),
            name: required(addon.addon_name, "an addon's name")?,
            cluster: Id::new(addon.cluster_name.unwrap_or_default()),
            has_rival: conflicts && addon.status == Some(Status::CreateFailed),
            status: required(addon.status, "an addon's status")?,
            version: addon.addon_version.unwrap_or_default(),
            issues: issues
                .into_iter()
                .filter_map(|issue| issue.message)
                .collect(),
            role: addon.service_account_role_arn.filter(|it| !it.is_empty()),
            pod_identities: (associations.into_iter())
                .map(|it| (it.service_account, it.role))
                .collect(),
            configuration: addon.configuration_values.unwrap_or_default(),
            namespace: addon.namespace_config.and_then(|it| it.namespace),
            modified: addon
                .modified_at
                .map(|it| it.to_string())
                .unwrap_or_default(),
            tags: read_map(addon.tags),
        })
    }

    pub(crate) fn is_installed(&self) -> bool {
        !matches!(
            self.status,
            Status::CreateFailed | Status::Deleting | Status::DeleteFailed
        )
    }

    fn failure(&self) -> Error {
        failure(&self.status, &self.issues)
    }

    /// Waits while EKS is at work on it.
    async fn settle(&mut self, aws: &Aws) -> Result<()> {
        let pace = Pace::polling();
        while matches!(self.status, Status::Creating | Status::Updating) {
            pace.pause().await;
            self.refresh(aws).await?;
        }
        match self.status {
            Status::CreateFailed => Err(self.failure()),
            _ => Ok(()),
        }
    }

    async fn refresh(&mut self, aws: &Aws) -> Result<()> {
        *self = required(Self::describe(aws, &self.name).await?, "the addon")?;
        Ok(())
    }
}

#[async_trait]
impl Resource for Addon {
    type Cloud = Aws;
    const KIND: &str = "addon";
    const OUTLIVES: &[&str] = &[NodeGroup::KIND, ScalingGroup::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws.eks.list_addons().cluster_name(&aws.cluster);
        let names = every_item!(list).await.unless_gone()?;
        gather(names.into_iter().flatten().map(|name| async move {
            let addon = Self::describe(aws, &name).await?;
            Ok(addon.map(|addon| aws.file_by_name(&name, addon, |addon| &addon.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        let roles = self.role.iter().chain(self.pod_identities.values());
        roles
            .map(String::as_str)
            .chain([self.cluster.as_str()])
            .collect()
    }

    fn removal(&self) -> Removal {
        let note = match self.status {
            Status::CreateFailed => "its installation failed, so its software is left as it is",
            _ => "removes its software from the cluster",
        };
        Removal::Noted(note.to_owned())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        if self.status != Status::Deleting {
            let delete = aws
                .eks
                .delete_addon()
                .cluster_name(&aws.cluster)
                .addon_name(&self.name);
            // A failed installation may have been taking over software that was running already.
            let delete = delete.preserve(self.status == Status::CreateFailed);
            delete.send().await.unless_gone()?;
        }
        let pace = Pace::polling();
        while let Some(addon) = Self::describe(aws, &self.name).await? {
            if addon.status == Status::DeleteFailed {
                return Err(addon.failure());
            }
            pace.pause().await;
        }
        Ok(())
    }
}
