//! EKS addons.

use async_trait::async_trait;
use aws_sdk_eks::types::{self, AddonIssueCode, AddonStatus as Status, ResolveConflicts};
use clusterwright_engine::{Desired, Diff, Edits, Error, Found, Id, Pace, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{Cluster, NodeGroup, read_map, sdk_map, update_tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required};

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
    tags: Tags,
}

/// An addon at the version that EKS chose when it was created.
pub(crate) struct AddonSpec {
    pub(crate) cluster: Id<Cluster>,
    /// Whether it becomes active only once its pods run. Such an addon is not waited for, since
    /// the cluster may have no node that would take them.
    pub(crate) needs_nodes: bool,
    pub(crate) tags: Tags,
}

impl Addon {
    async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_addon()
            .cluster_name(&aws.cluster)
            .addon_name(name);
        describe
            .send()
            .await
            .unless_gone()?
            .map(|reply| Self::read(reply.addon))
            .transpose()
    }

    fn read(addon: Option<types::Addon>) -> Result<Self> {
        let addon = required(addon, "the addon")?;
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
            tags: read_map(addon.tags),
        })
    }

    fn failure(&self) -> Error {
        Error::invalid(format!("it is {}: {}", self.status, self.issues.join("; ")))
            .remedy("Remove the cause, and run the command again.")
    }
}

#[async_trait]
impl Resource for Addon {
    type Cloud = Aws;
    const KIND: &str = "addon";
    const OUTLIVES: &[&str] = &[NodeGroup::KIND];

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
        vec![self.cluster.as_str()]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        if self.status != Status::Deleting {
            let delete = aws
                .eks
                .delete_addon()
                .cluster_name(&aws.cluster)
                .addon_name(&self.name);
            delete.preserve(self.has_rival).send().await.unless_gone()?;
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

#[async_trait]
impl Desired for AddonSpec {
    type Resource = Addon;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Addon>) {
        // Making it again would fail again. `status` reports the conflict.
        match diff
            .live()
            .filter(|addon| !addon.has_rival)
            .map(|addon| &addon.status)
        {
            Some(status @ (Status::CreateFailed | Status::Deleting | Status::DeleteFailed)) => {
                diff.replace(format!("it is {status}"));
            }
            Some(Status::Creating) if !self.needs_nodes => {
                diff.awaits(Status::Creating.as_str(), Status::Active.as_str());
            }
            _ => {}
        }
        diff.map("tags", &self.tags, |addon| &addon.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Addon> {
        // Where someone has installed the same software by hand, this fails instead of taking over.
        let reply = (step.cloud().eks.create_addon().cluster_name(&self.cluster))
            .addon_name(&step.key().name)
            .resolve_conflicts(ResolveConflicts::None)
            .set_tags(sdk_map(owned(step, &self.tags)))
            .send()
            .await
            .explain()?;
        Addon::read(reply.addon)
    }

    async fn update(&self, step: &Step<Aws>, addon: &mut Addon, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let pace = Pace::polling();
        while addon.status == Status::Creating && !self.needs_nodes {
            pace.pause().await;
            *addon = required(Addon::describe(aws, &addon.name).await?, "the addon")?;
            if addon.status == Status::CreateFailed {
                return Err(addon.failure());
            }
        }
        update_tags(aws, addon.arn.as_str(), edits).await
    }
}
