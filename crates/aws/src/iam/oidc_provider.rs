//! The provider by which IAM trusts the tokens of the cluster's service accounts.

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{
    Desired, Diff, Edits, Found, Id, Ownership, Removal, Resource, Result, Step,
};
use clusterwright_spec::Tags;

use super::{read_tags, sdk_tags};
use crate::Aws;
use crate::account::{CLUSTER_TAG, Explain, gather, owned, required};
use crate::eks::Cluster;

/// Whom service accounts' tokens are made out to.
pub(super) const AUDIENCE: &str = "sts.amazonaws.com";
const AUDIENCES: &str = "audiences";

#[derive(Debug, Clone)]
pub(crate) struct OidcProvider {
    arn: Id<Self>,
    /// Without `https://`.
    issuer: String,
    audiences: BTreeSet<String>,
    pub(crate) tags: Tags,
}

pub(crate) struct OidcProviderSpec {
    /// The cluster's issuer, which is unknown until the cluster exists.
    issuer: Option<String>,
    audiences: BTreeSet<String>,
    tags: Tags,
}

impl OidcProvider {
    /// The name in its key.
    pub(crate) const NAME: &str = "main";

    async fn get(aws: &Aws, arn: String) -> Result<Option<Self>> {
        let get = aws
            .iam
            .get_open_id_connect_provider()
            .open_id_connect_provider_arn(&arn);
        Ok(get.send().await.unless_gone()?.map(|it| Self {
            arn: Id::new(arn),
            issuer: without_scheme(it.url().unwrap_or_default()),
            audiences: it.client_id_list().iter().cloned().collect(),
            tags: read_tags(it.tags()),
        }))
    }
}

fn without_scheme(url: &str) -> String {
    url.trim_start_matches("https://").to_owned()
}

#[async_trait]
impl Resource for OidcProvider {
    type Cloud = Aws;
    const KIND: &str = "oidc-provider";

    /// Without a cluster to name the issuer, every provider of the region has to be read.
    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let file = |it| aws.file_by_name(Self::NAME, it, |it: &Self| &it.tags);
        if let Some(issuer) = Cluster::describe(aws).await?.and_then(|it| it.issuer) {
            let arn = aws.iam_arn(&format!("oidc-provider/{}", without_scheme(&issuer)));
            return Ok(Vec::from_iter(Self::get(aws, arn).await?.map(file)));
        }
        let reply = aws
            .iam
            .list_open_id_connect_providers()
            .send()
            .await
            .explain()?;
        let region = format!(".{}.", aws.region);
        let arns = reply.open_id_connect_provider_list.into_iter().flatten();
        let arns = Vec::from_iter(
            arns.filter_map(|it| it.arn)
                .filter(|it| it.contains(&region)),
        );
        let providers = gather(arns.into_iter().map(|arn| Self::get(aws, arn))).await?;
        let found = providers.into_iter().map(file);
        Ok(found
            .filter(|it| it.ownership != Ownership::Foreign)
            .collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        // Ours goes while the cluster still names it. Someone else's stays, and holds nothing up.
        Vec::from_iter(self.tags.get(CLUSTER_TAG).map(String::as_str))
    }

    fn removal(&self) -> Removal {
        Removal::Noted(
            "no service account can then take a role through it, whoever made the role".to_owned(),
        )
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().iam.delete_open_id_connect_provider();
        delete
            .open_id_connect_provider_arn(&self.arn)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

impl OidcProviderSpec {
    pub(crate) fn new(cluster: Option<&Cluster>, tags: Tags) -> Self {
        Self {
            issuer: cluster
                .and_then(|it| it.issuer.as_deref())
                .map(without_scheme),
            audiences: [AUDIENCE.to_owned()].into(),
            tags,
        }
    }
}

#[async_trait]
impl Desired for OidcProviderSpec {
    type Resource = OidcProvider;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, OidcProvider>) {
        if diff
            .live()
            .is_some_and(|it| Some(&it.issuer) != self.issuer.as_ref())
        {
            diff.replace("it is for an earlier cluster of this name");
        }
        diff.set(AUDIENCES, &self.audiences, |it| &it.audiences);
        diff.map("tags", &self.tags, |it| &it.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<OidcProvider> {
        let aws = step.cloud();
        let issuer = required(self.issuer.clone(), "the cluster's issuer")?;
        // IAM fetches the issuer's thumbprint itself.
        let reply = (aws.iam.create_open_id_connect_provider())
            .url(format!("https://{issuer}"))
            .client_id_list(AUDIENCE)
            .set_tags(sdk_tags(owned(step, &self.tags)))
            .send()
            .await
            .explain()?;
        Ok(OidcProvider {
            arn: Id::new(required(
                reply.open_id_connect_provider_arn,
                "the provider's ARN",
            )?),
            issuer,
            audiences: self.audiences.clone(),
            tags: self.tags.clone(),
        })
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        provider: &mut OidcProvider,
        edits: &Edits,
    ) -> Result<()> {
        let (iam, arn) = (&step.cloud().iam, &provider.arn);
        if edits.has(AUDIENCES) {
            let add = iam
                .add_client_id_to_open_id_connect_provider()
                .open_id_connect_provider_arn(arn);
            add.client_id(AUDIENCE).send().await.explain()?;
        }
        let (written, removed) = (edits.written("tags"), edits.removed("tags"));
        if !removed.is_empty() {
            let untag = iam
                .untag_open_id_connect_provider()
                .open_id_connect_provider_arn(arn);
            untag.set_tag_keys(Some(removed)).send().await.explain()?;
        }
        if !written.is_empty() {
            let tag = iam
                .tag_open_id_connect_provider()
                .open_id_connect_provider_arn(arn);
            tag.set_tags(sdk_tags(written)).send().await.explain()?;
        }
        Ok(())
    }
}
