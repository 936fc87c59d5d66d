//! The controllers that EKS runs for a cluster. It has at most one of each type, so the type is the
//! name in a capability's key.

mod argo_cd;

use argo_cd::ArgoCd;
use async_trait::async_trait;
use aws_sdk_eks::types::{self, CapabilityStatus as Status};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Removal, Resource, Result, Step};
use clusterwright_spec::{self as spec, CapabilityKind, Tags};

use super::access_policies::{self, Policies};
use super::{Cluster, failure, read_map, sdk_map, settle, unless_unoffered, update_tags, updates};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required};

#[derive(Debug, Clone)]
pub(crate) struct Capability {
    arn: Id<Self>,
    name: String,
    kind: String,
    cluster: String,
    status: Status,
    issues: Vec<String>,
    pub(crate) role: String,
    delete_propagation: String,
    argo_cd: ArgoCd,
    /// Those of the access entry that EKS makes for the role.
    policies: Policies,
    pub(crate) tags: Tags,
}

pub(crate) struct CapabilitySpec {
    cluster: Id<Cluster>,
    stated: spec::Capability,
    role: String,
    policies: Policies,
    tags: Tags,
}

impl Capability {
    /// As a file lists it, but for its role and tags.
    pub(crate) fn stated(&self) -> serde_json::Value {
        let argo_cd = (self.kind == "ARGOCD").then(|| self.argo_cd.stated());
        serde_json::json!({
            "name": self.name,
            "type": self.kind,
            "accessPolicies": access_policies::stated(&self.policies),
            "configuration": {"argocd": argo_cd},
        })
    }

    async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws.eks.describe_capability().cluster_name(&aws.cluster);
        let reply = describe.capability_name(name).send().await.unless_gone()?;
        reply.map(|it| Self::read(it.capability)).transpose()
    }

    fn read(capability: Option<types::Capability>) -> Result<Self> {
        let it = required(capability, "the capability")?;
        let issues = it.health.and_then(|it| it.issues).into_iter().flatten();
        Ok(Self {
            arn: Id::new(required(it.arn, "a capability's ARN")?),
            name: required(it.capability_name, "a capability's name")?,
            kind: required(it.r#type, "a capability's type")?.to_string(),
            cluster: it.cluster_name.unwrap_or_default(),
            status: required(it.status, "a capability's status")?,
            issues: issues.filter_map(|it| it.message).collect(),
            role: it.role_arn.unwrap_or_default(),
            delete_propagation: it
                .delete_propagation_policy
                .map(|it| it.to_string())
                .unwrap_or_default(),
            argo_cd: (it.configuration.and_then(|it| it.argo_cd))
                .map(ArgoCd::read)
                .unwrap_or_default(),
            policies: Policies::new(),
            tags: read_map(it.tags),
        })
    }

    fn is_busy(&self) -> bool {
        matches!(
            self.status,
            Status::Creating | Status::Updating | Status::Deleting
        )
    }

    /// Waits while EKS is at work on it, and gives what is then there.
    async fn settled(aws: &Aws, name: &str) -> Result<Option<Self>> {
        settle(|| Self::describe(aws, name), Self::is_busy).await
    }
}

#[async_trait]
impl Resource for Capability {
    type Cloud = Aws;
    const KIND: &str = "capability";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws.eks.list_capabilities().cluster_name(&aws.cluster);
        let found: Vec<_> = unless_unoffered(every_item!(list).await.unless_gone())?;
        let names = Vec::from_iter(found.into_iter().filter_map(|it| it.capability_name));
        gather(names.into_iter().map(|name| async move {
            let Some(mut it) = Self::describe(aws, &name).await? else {
                return Ok(None);
            };
            it.policies = access_policies::read(aws, &it.role).await?;
            Ok(Some(
                aws.file_by_name(&it.kind.to_lowercase(), it, |it| &it.tags),
            ))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        vec![&self.cluster, &self.role]
    }

    fn removal(&self) -> Removal {
        Removal::Noted(
            "what it has made, in the cluster and in AWS, stays and is no longer looked after"
                .to_owned(),
        )
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        step.progress("EKS is deleting it");
        if Self::settled(aws, &self.name).await?.is_some() {
            let delete = aws.eks.delete_capability().cluster_name(&aws.cluster);
            delete
                .capability_name(&self.name)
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

impl CapabilitySpec {
    pub(crate) fn new(
        cluster: Id<Cluster>,
        stated: spec::Capability,
        role: String,
        tags: Tags,
    ) -> Self {
        let policies = access_policies::wanted(&stated.access_policies);
        Self {
            cluster,
            stated,
            role,
            policies,
            tags,
        }
    }

    fn argo_cd(&self) -> Option<ArgoCd> {
        match &self.stated.kind {
            CapabilityKind::ArgoCd(stated) => Some(ArgoCd::of(stated)),
            CapabilityKind::Ack | CapabilityKind::Kro => None,
        }
    }
}

#[async_trait]
impl Desired for CapabilitySpec {
    type Resource = Capability;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Capability>) {
        let argo_cd = self.argo_cd();
        diff.field("name", &self.stated.name, |it| &it.name);
        diff.field("type", self.stated.kind.name(), |it| &it.kind);
        argo_cd.iter().for_each(|it| it.diff_foundations(diff));
        match diff.live().map(|it| &it.status) {
            Some(_) if diff.has_found_any() => diff.replace("EKS sets that only at creation"),
            Some(status @ (Status::CreateFailed | Status::Deleting | Status::DeleteFailed)) => {
                diff.replace(format!("it is {status}"));
            }
            Some(status @ (Status::Creating | Status::Updating)) => {
                diff.awaits(status.as_str(), Status::Active.as_str())
            }
            _ => {}
        }
        diff.field("role", &self.role, |it| &it.role);
        diff.field(
            "deletePropagationPolicy",
            &self.stated.delete_propagation,
            |it| &it.delete_propagation,
        );
        argo_cd.iter().for_each(|it| it.diff_access(diff));
        diff.map(access_policies::FIELD, &self.policies, |it| &it.policies);
        diff.map("tags", &self.tags, |it| &it.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Capability> {
        let reply = (step
            .cloud()
            .eks
            .create_capability()
            .cluster_name(&self.cluster))
        .capability_name(&self.stated.name)
        .r#type(self.stated.kind.name().into())
        .role_arn(&self.role)
        .delete_propagation_policy(self.stated.delete_propagation.as_str().into())
        .set_configuration(self.argo_cd().map(|it| it.creation()))
        .set_tags(sdk_map(owned(step, &self.tags)))
        .send()
        .await
        .explain()?;
        Capability::read(reply.capability)
    }

    async fn update(&self, step: &Step<Aws>, live: &mut Capability, edits: &Edits) -> Result<()> {
        let (aws, name) = (step.cloud(), &self.stated.name);
        if live.is_busy() {
            step.progress("EKS is setting it up");
        }
        let now = required(Capability::settled(aws, name).await?, "the capability")?;
        if now.status == Status::CreateFailed {
            return Err(failure(&now.status, &now.issues));
        }
        let role = edits.unmet("role", &now.role);
        let propagation = edits.unmet("deletePropagationPolicy", &now.delete_propagation);
        let configuration = self.argo_cd().and_then(|it| it.update(&now.argo_cd));
        if role.is_some() || propagation.is_some() || configuration.is_some() {
            step.progress("EKS is updating it");
            let reply = (aws.eks.update_capability().cluster_name(&self.cluster))
                .capability_name(name)
                .set_role_arn(role)
                .set_delete_propagation_policy(propagation.map(|it| it.as_str().into()))
                .set_configuration(configuration)
                .send()
                .await
                .explain()?;
            let describe = aws.eks.describe_update().capability_name(name);
            updates::finish_as(aws, describe, reply.update).await?;
        }
        let mut policies = access_policies::read(aws, &self.role).await?;
        let revoked = edits.removed(access_policies::FIELD);
        access_policies::update(aws, &self.role, &mut policies, &self.policies, &revoked).await?;
        update_tags(aws, live.arn.as_str(), edits).await
    }
}
