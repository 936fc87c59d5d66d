//! EKS Pod Identity associations, other than those that belong to addons.

use async_trait::async_trait;
use aws_sdk_eks::types;
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::{self as spec, Tags};

use super::{read_map, sdk_map, update_tags};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required};
use crate::iam::Policy;

#[derive(Debug, Clone)]
pub(crate) struct PodIdentity {
    id: Id<Self>,
    pub(crate) arn: String,
    pub(crate) namespace: String,
    pub(crate) service_account: String,
    pub(crate) role: String,
    pub(crate) target_role: Option<String>,
    pub(crate) disable_session_tags: bool,
    pub(crate) session_policy: Option<String>,
    pub(crate) tags: Tags,
}

pub(crate) struct PodIdentitySpec {
    pub(crate) stated: spec::PodIdentity,
    pub(crate) role: String,
    pub(crate) tags: Tags,
}

impl PodIdentity {
    pub(crate) fn name_for(namespace: &str, service_account: &str) -> String {
        format!("{namespace}/{service_account}")
    }

    pub(super) async fn describe(aws: &Aws, id: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_pod_identity_association()
            .cluster_name(&aws.cluster);
        let reply = describe.association_id(id).send().await.unless_gone()?;
        reply.map(|it| Self::read(it.association)).transpose()
    }

    fn read(association: Option<types::PodIdentityAssociation>) -> Result<Self> {
        let it = required(association, "the association")?;
        Ok(Self {
            id: Id::new(required(it.association_id, "an association's id")?),
            arn: required(it.association_arn, "an association's ARN")?,
            namespace: it.namespace.unwrap_or_default(),
            service_account: it.service_account.unwrap_or_default(),
            role: it.role_arn.unwrap_or_default(),
            target_role: it.target_role_arn.filter(|it| !it.is_empty()),
            disable_session_tags: it.disable_session_tags == Some(true),
            session_policy: it.policy.filter(|it| !it.is_empty()),
            tags: read_map(it.tags),
        })
    }
}

#[async_trait]
impl Resource for PodIdentity {
    type Cloud = Aws;
    const KIND: &str = "pod-identity";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws
            .eks
            .list_pod_identity_associations()
            .cluster_name(&aws.cluster);
        let found: Option<Vec<_>> = every_item!(list).await.unless_gone()?;
        let ids = found
            .into_iter()
            .flatten()
            .filter(|it| it.owner_arn.is_none());
        let ids = Vec::from_iter(ids.filter_map(|it| it.association_id));
        gather(ids.into_iter().map(|id| async move {
            Ok(Self::describe(aws, &id).await?.map(|it| {
                aws.file_by_name(
                    &Self::name_for(&it.namespace, &it.service_account),
                    it,
                    |it| &it.tags,
                )
            }))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        vec![&self.role]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let delete = aws
            .eks
            .delete_pod_identity_association()
            .cluster_name(&aws.cluster);
        delete
            .association_id(&self.id)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

#[async_trait]
impl Desired for PodIdentitySpec {
    type Resource = PodIdentity;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, PodIdentity>) {
        let stated = &self.stated;
        let policy =
            |text: &Option<String>| Some(Policy(serde_json::from_str(text.as_ref()?).ok()?));
        diff.field("role", &self.role, |it| &it.role);
        diff.field("targetRole", &stated.target_role, |it| &it.target_role);
        diff.field("disableSessionTags", stated.disable_session_tags, |it| {
            it.disable_session_tags
        });
        diff.field("sessionPolicy", policy(&stated.session_policy), |it| {
            policy(&it.session_policy)
        });
        diff.map("tags", &self.tags, |it| &it.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<PodIdentity> {
        let (aws, stated) = (step.cloud(), &self.stated);
        let reply = (aws
            .eks
            .create_pod_identity_association()
            .cluster_name(&aws.cluster))
        .namespace(&stated.namespace)
        .service_account(&stated.service_account)
        .role_arn(&self.role)
        .set_target_role_arn(stated.target_role.clone())
        .set_disable_session_tags(stated.disable_session_tags.then_some(true))
        .set_policy(stated.session_policy.clone())
        .set_tags(sdk_map(owned(step, &self.tags)))
        .send()
        .await
        .explain()?;
        PodIdentity::read(reply.association)
    }

    async fn update(&self, step: &Step<Aws>, live: &mut PodIdentity, edits: &Edits) -> Result<()> {
        let (aws, stated) = (step.cloud(), &self.stated);
        if ["role", "targetRole", "disableSessionTags", "sessionPolicy"]
            .iter()
            .any(|it| edits.has(it))
        {
            // Empty text clears a value, which leaving it out would keep.
            let or_clear = |wanted: &Option<String>, now: &Option<String>| {
                wanted.clone().or(now.as_ref().map(|_| String::new()))
            };
            let reply = (aws
                .eks
                .update_pod_identity_association()
                .cluster_name(&aws.cluster))
            .association_id(&live.id)
            .role_arn(&self.role)
            .set_target_role_arn(or_clear(&stated.target_role, &live.target_role))
            .disable_session_tags(stated.disable_session_tags)
            .set_policy(or_clear(&stated.session_policy, &live.session_policy))
            .send()
            .await
            .explain()?;
            *live = PodIdentity::read(reply.association)?;
        }
        update_tags(aws, &live.arn, edits).await
    }
}
