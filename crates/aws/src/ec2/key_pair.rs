//! Key pairs made from a public key in the file. Each is named after its key, so it never changes.

use async_trait::async_trait;
use aws_sdk_ec2::primitives::Blob;
use aws_sdk_ec2::types::{self, ResourceType};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::tags;
use crate::Aws;
use crate::account::{Explain, required};
use crate::autoscaling::ScalingGroup;
use crate::eks::NodeGroup;

#[derive(Debug, Clone)]
pub(crate) struct KeyPair {
    id: Id<Self>,
    pub(crate) name: String,
    tags: Tags,
}

#[derive(Clone)]
pub(crate) struct KeyPairSpec {
    pub(crate) name: String,
    pub(crate) public_key: String,
    pub(crate) tags: Tags,
}

impl KeyPair {
    /// The public keys of the cluster's own pairs, as `TYPE BASE64`, by the pairs' names.
    pub(crate) async fn public_keys(
        aws: &Aws,
    ) -> Result<std::collections::BTreeMap<String, String>> {
        let describe = aws.ec2.describe_key_pairs().filters(tags::of_cluster(aws));
        let pairs = describe
            .include_public_key(true)
            .send()
            .await
            .explain()?
            .key_pairs;
        let key = |pair: types::KeyPairInfo| {
            let words = Vec::from_iter(pair.public_key()?.split_whitespace().take(2)).join(" ");
            Some((pair.key_name?, words))
        };
        Ok(pairs.into_iter().flatten().filter_map(key).collect())
    }

    fn read(pair: types::KeyPairInfo) -> Result<Self> {
        Ok(Self {
            tags: tags::read(pair.tags()),
            name: required(pair.key_name, "a key pair's name")?,
            id: Id::new(required(pair.key_pair_id, "a key pair's id")?),
        })
    }
}

#[async_trait]
impl Resource for KeyPair {
    type Cloud = Aws;
    const KIND: &str = "key-pair";
    const OUTLIVES: &[&str] = &[NodeGroup::KIND, ScalingGroup::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let describe = aws.ec2.describe_key_pairs().filters(tags::of_cluster(aws));
        let pairs = describe.send().await.explain()?.key_pairs;
        aws.recognise_each(pairs.unwrap_or_default(), Self::read, |pair| &pair.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().ec2.delete_key_pair().key_name(&self.name);
        delete.send().await.unless_gone().map(drop)
    }
}

#[async_trait]
impl Desired for KeyPairSpec {
    type Resource = KeyPair;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, KeyPair>) {
        diff.map("tags", &self.tags, |pair| &pair.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<KeyPair> {
        let reply = (step.cloud().ec2.import_key_pair().key_name(&self.name))
            .public_key_material(Blob::new(self.public_key.clone()))
            .tag_specifications(tags::at_creation(step, ResourceType::KeyPair, &self.tags))
            .send()
            .await
            .explain()?;
        Ok(KeyPair {
            id: Id::new(required(reply.key_pair_id, "the key pair's id")?),
            name: self.name.clone(),
            tags: self.tags.clone(),
        })
    }

    async fn update(&self, step: &Step<Aws>, pair: &mut KeyPair, edits: &Edits) -> Result<()> {
        tags::update(step.cloud(), &pair.id, edits).await
    }
}
