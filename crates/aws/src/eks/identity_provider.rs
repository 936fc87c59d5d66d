//! The OpenID Connect provider whose users the cluster admits. A cluster has at most one.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_eks::types::{
    ConfigStatus as Status, IdentityProviderConfig, OidcIdentityProviderConfigRequest,
};
use clusterwright_engine::{
    Desired, Diff, Edits, Error, Found, Id, Removal, Resource, Result, Step,
};
use clusterwright_spec::{self as spec, Tags};

use super::{read_map, sdk_map, settle, update_tags, updates};
use crate::Aws;
use crate::account::{Explain, every_item, gather, owned, required};

#[derive(Debug, Clone)]
pub(crate) struct IdentityProvider {
    arn: Id<Self>,
    status: Status,
    pub(crate) config: spec::IdentityProvider,
}

pub(crate) struct IdentityProviderSpec {
    pub(crate) config: spec::IdentityProvider,
    pub(crate) tags: Tags,
}

impl IdentityProvider {
    /// EKS's type for it, and the name in its key. Under that, a new name replaces the old one.
    pub(crate) const TYPE: &str = "oidc";

    fn reference(name: &str) -> Option<IdentityProviderConfig> {
        IdentityProviderConfig::builder()
            .r#type(Self::TYPE)
            .name(name)
            .build()
            .ok()
    }

    async fn describe(aws: &Aws, name: &str) -> Result<Option<Self>> {
        let describe = aws
            .eks
            .describe_identity_provider_config()
            .cluster_name(&aws.cluster);
        let reply = describe
            .set_identity_provider_config(Self::reference(name))
            .send()
            .await;
        let Some(it) = reply
            .unless_gone()?
            .and_then(|it| it.identity_provider_config?.oidc)
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            arn: Id::new(required(
                it.identity_provider_config_arn,
                "a provider's ARN",
            )?),
            status: required(it.status, "a provider's status")?,
            config: spec::IdentityProvider {
                field: String::new(),
                name: name.to_owned(),
                issuer_url: it.issuer_url.unwrap_or_default(),
                client_id: it.client_id.unwrap_or_default(),
                username_claim: it.username_claim,
                username_prefix: it.username_prefix,
                groups_claim: it.groups_claim,
                groups_prefix: it.groups_prefix,
                required_claims: read_map(it.required_claims),
                tags: read_map(it.tags),
            },
        }))
    }

    /// Waits while EKS is at work on it, and gives what is then there.
    async fn settled(aws: &Aws, name: &str) -> Result<Option<Self>> {
        settle(
            || Self::describe(aws, name),
            |it| it.status != Status::Active,
        )
        .await
    }
}

#[async_trait]
impl Resource for IdentityProvider {
    type Cloud = Aws;
    const KIND: &str = "identity-provider";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws
            .eks
            .list_identity_provider_configs()
            .cluster_name(&aws.cluster);
        let found: Option<Vec<_>> = every_item!(list).await.unless_gone()?;
        gather(found.into_iter().flatten().map(|it| async move {
            let provider = Self::describe(aws, &it.name).await?;
            Ok(provider.map(|it| aws.file_by_name(Self::TYPE, it, |it| &it.config.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn removal(&self) -> Removal {
        Removal::Noted("its users are shut out of the cluster".to_owned())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let (aws, name) = (step.cloud(), &self.config.name);
        let _turn = aws.campaign.turn.lock().await;
        step.progress("EKS is removing it, which can take half an hour");
        if Self::settled(aws, name).await?.is_some() {
            let disassociate = aws
                .eks
                .disassociate_identity_provider_config()
                .cluster_name(&aws.cluster);
            let reply = disassociate
                .set_identity_provider_config(Self::reference(name))
                .send()
                .await;
            updates::finish(aws, None, reply.explain()?.update).await?;
        }
        Ok(())
    }
}

/// Every setting, none of which can change.
fn settings(it: &spec::IdentityProvider) -> BTreeMap<&'static str, serde_json::Value> {
    use serde_json::json;
    BTreeMap::from([
        ("name", json!(it.name)),
        ("issuerURL", json!(it.issuer_url)),
        ("clientID", json!(it.client_id)),
        ("usernameClaim", json!(it.username_claim)),
        ("usernamePrefix", json!(it.username_prefix)),
        ("groupsClaim", json!(it.groups_claim)),
        ("groupsPrefix", json!(it.groups_prefix)),
        (
            "requiredClaims",
            json!(Some(&it.required_claims).filter(|it| !it.is_empty())),
        ),
    ])
}

#[async_trait]
impl Desired for IdentityProviderSpec {
    type Resource = IdentityProvider;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, IdentityProvider>) {
        for (field, wanted) in settings(&self.config) {
            diff.field(field, wanted, |it| settings(&it.config)[field].clone());
        }
        match diff.live().map(|it| &it.status) {
            Some(Status::Deleting) => diff.replace("EKS is removing it"),
            Some(_) if diff.has_found_any() => {
                diff.replace(
                    "EKS cannot edit it, and its users are shut out until the new one is active",
                );
            }
            Some(status) => diff.awaits(status.as_str(), Status::Active.as_str()),
            None => {}
        }
        diff.map("tags", &self.tags, |it| &it.config.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<IdentityProvider> {
        let (aws, it) = (step.cloud(), self.config.clone());
        let config = OidcIdentityProviderConfigRequest::builder()
            .identity_provider_config_name(it.name)
            .issuer_url(it.issuer_url)
            .client_id(it.client_id)
            .set_username_claim(it.username_claim)
            .set_username_prefix(it.username_prefix)
            .set_groups_claim(it.groups_claim)
            .set_groups_prefix(it.groups_prefix)
            .set_required_claims(sdk_map(it.required_claims));
        // Only the update tells why an association failed, so it is awaited here.
        let _turn = aws.campaign.turn.lock().await;
        let reply = (aws
            .eks
            .associate_identity_provider_config()
            .cluster_name(&aws.cluster))
        .set_oidc(config.build().ok())
        .set_tags(sdk_map(owned(step, &self.tags)))
        .send()
        .await
        .explain()?;
        step.progress("EKS is adding it, which can take half an hour");
        updates::finish(aws, None, reply.update).await?;
        required(
            IdentityProvider::describe(aws, &self.config.name).await?,
            "the provider",
        )
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        live: &mut IdentityProvider,
        edits: &Edits,
    ) -> Result<()> {
        let aws = step.cloud();
        if live.status != Status::Active {
            let given_up = || {
                Error::invalid("EKS gave up adding it").remedy("Run the command again to see why.")
            };
            *live = IdentityProvider::settled(aws, &self.config.name)
                .await?
                .ok_or_else(given_up)?;
        }
        update_tags(aws, live.arn.as_str(), edits).await
    }
}
