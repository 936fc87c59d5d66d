//! Fargate profiles. EKS cannot edit one, and creates or deletes only one at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use async_trait::async_trait;
use aws_sdk_eks::types::{self, FargateProfileSelector, FargateProfileStatus as Status};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Removal, Resource, Result, Step};
use clusterwright_spec::Tags;
use serde::Serialize;

use super::{Cluster, failure, read_map, sdk_map, settle, unless_unoffered, update_tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required, some};
use crate::ec2::Subnet;
use crate::iam::Role;

#[derive(Debug, Clone)]
pub(crate) struct FargateProfile {
    arn: Id<Self>,
    pub(crate) name: String,
    cluster: String,
    pub(crate) status: Status,
    issues: Vec<String>,
    pub(crate) role: Id<Role>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) selectors: BTreeSet<Selector>,
    pub(crate) tags: Tags,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Selector {
    pub(crate) namespace: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) labels: BTreeMap<String, String>,
}

pub(crate) struct FargateProfileSpec {
    pub(crate) name: String,
    pub(crate) cluster: Id<Cluster>,
    pub(crate) role: Id<Role>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) selectors: BTreeSet<Selector>,
    pub(crate) tags: Tags,
}

/// What EKS calls the profile that has this name in its key. An `InstanceGroup`'s has the name that
/// instance-manager would give it, with a 64-bit FNV-1a hash.
pub(crate) fn profile_name(cluster: &str, name: &str) -> String {
    let Some((namespace, name)) = name.split_once('.') else {
        return name.to_owned();
    };
    let mut hash = fnv::FnvHasher::default();
    hash.write(format!("{cluster}-{namespace}-{name}").as_bytes());
    format!("fargate-{cluster:.71}-{}", hash.finish())
}

impl FargateProfile {
    async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_fargate_profile()
            .cluster_name(&aws.cluster);
        let reply = describe
            .fargate_profile_name(name)
            .send()
            .await
            .unless_gone()?;
        reply.map(|it| Self::read(it.fargate_profile)).transpose()
    }

    fn read(profile: Option<types::FargateProfile>) -> Result<Self> {
        let it = required(profile, "the profile")?;
        let issues = it.health.and_then(|it| it.issues).into_iter().flatten();
        let selector = |it: FargateProfileSelector| Selector {
            namespace: it.namespace.unwrap_or_default(),
            labels: read_map(it.labels),
        };
        Ok(Self {
            arn: Id::new(required(it.fargate_profile_arn, "a profile's ARN")?),
            name: required(it.fargate_profile_name, "a profile's name")?,
            cluster: it.cluster_name.unwrap_or_default(),
            status: required(it.status, "a profile's status")?,
            issues: issues.filter_map(|it| it.message).collect(),
            role: Id::new(it.pod_execution_role_arn.unwrap_or_default()),
            subnets: it.subnets.into_iter().flatten().map(Id::new).collect(),
            selectors: it.selectors.into_iter().flatten().map(selector).collect(),
            tags: read_map(it.tags),
        })
    }

    /// Waits while EKS is at work on it, and gives what is then there.
    async fn settled(aws: &Aws, name: &str) -> Result<Option<Self>> {
        settle(
            || Self::describe(aws, name),
            |it| matches!(it.status, Status::Creating | Status::Deleting),
        )
        .await
    }

    async fn await_creation(&mut self, step: &Step<Aws>) -> Result<()> {
        if self.status == Status::Creating {
            step.progress("EKS is creating it");
            *self = required(
                Self::settled(step.cloud(), &self.name).await?,
                "the profile",
            )?;
        }
        match self.status {
            Status::Active => Ok(()),
            _ => Err(failure(&self.status, &self.issues)),
        }
    }
}

#[async_trait]
impl Resource for FargateProfile {
    type Cloud = Aws;
    const KIND: &str = "fargate-profile";
    const POOL: &str = crate::nodes::POOL;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws.eks.list_fargate_profiles().cluster_name(&aws.cluster);
        let mut names: Vec<String> = unless_unoffered(every_item!(list).await.unless_gone())?;
        if let Some(group) = aws.focus() {
            names
                .retain(|it| it.starts_with(&format!("{:.98}", profile_name(&aws.cluster, group))));
        }
        gather(names.into_iter().map(|name| async move {
            Ok(Self::describe(aws, &name).await?.map(|it| {
                let name = aws
                    .marks::<Self>(&it.tags)
                    .map_or(name, |(marked, _)| marked);
                aws.file_by_name(&name, it, |it| &it.tags)
            }))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        let subnets = self.subnets.iter().map(Id::as_str);
        subnets
            .chain([self.cluster.as_str(), self.role.as_str()])
            .collect()
    }

    fn removal(&self) -> Removal {
        Removal::Noted("EKS deletes its pods whatever their budgets, and they start again wherever they then fit".to_owned())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let _turn = aws.campaign.turn.lock().await;
        step.progress("EKS is deleting it");
        if Self::settled(aws, &self.name).await?.is_some() {
            let delete = aws.eks.delete_fargate_profile().cluster_name(&aws.cluster);
            delete
                .fargate_profile_name(&self.name)
                .send()
                .await
                .unless_gone()?;
        }
        match Self::settled(aws, &self.name).await? {
            Some(it) => Err(failure(&it.status, &it.issues)),
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Desired for FargateProfileSpec {
    type Resource = FargateProfile;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, FargateProfile>) {
        diff.field("name", &self.name, |it| &it.name);
        diff.field("selectors", &self.selectors, |it| &it.selectors);
        diff.field("subnets", &self.subnets, |it| &it.subnets);
        diff.field("role", &self.role, |it| &it.role);
        match diff.live().map(|it| &it.status) {
            Some(_) if diff.has_found_any() => diff.replace("EKS cannot edit a profile"),
            Some(status @ (Status::Creating | Status::Active)) => {
                diff.awaits(status.as_str(), Status::Active.as_str())
            }
            Some(status) => diff.replace(format!("it is {status}")),
            None => {}
        }
        diff.map("tags", &self.tags, |it| &it.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<FargateProfile> {
        let aws = step.cloud();
        let selector = |it: &Selector| {
            let labels = sdk_map(it.labels.clone());
            FargateProfileSelector::builder()
                .namespace(&it.namespace)
                .set_labels(labels)
                .build()
        };
        // The turn lasts until the profile is active.
        let _turn = aws.campaign.turn.lock().await;
        let reply = (aws.eks.create_fargate_profile().cluster_name(&self.cluster))
            .fargate_profile_name(&self.name)
            .pod_execution_role_arn(&self.role)
            .set_subnets(some(self.subnets.iter().map(String::from)))
            .set_selectors(some(self.selectors.iter().map(selector)))
            .set_tags(sdk_map(owned(step, &self.tags)))
            .send()
            .await
            .explain()?;
        let mut profile = FargateProfile::read(reply.fargate_profile)?;
        profile.await_creation(step).await?;
        Ok(profile)
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        profile: &mut FargateProfile,
        edits: &Edits,
    ) -> Result<()> {
        profile.await_creation(step).await?;
        update_tags(step.cloud(), profile.arn.as_str(), edits).await
    }
}
