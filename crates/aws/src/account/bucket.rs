//! The record store in S3.

use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_s3::error::ProvideErrorMetadata;
use aws_sdk_s3::types::{CreateBucketConfiguration, PublicAccessBlockConfiguration};
use clusterwright_engine::{Error, Fault, Result, Store, Version};
use jiff::Timestamp;

use super::{Aws, Explain, required};

/// A folder in a bucket.
struct Bucket {
    s3: aws_sdk_s3::Client,
    name: String,
    /// Empty, or ending in a slash.
    prefix: String,
    /// Set for the default bucket. Its name is easy to guess, so anyone could have taken it, and
    /// every call states whose it must be.
    owner: Option<String>,
    region: String,
}

impl Aws {
    /// The address of the bucket that holds this account's records for the region by default.
    pub fn default_store(&self) -> String {
        format!("s3://clusterwright-{}-{}", self.account(), self.region)
    }

    /// Opens `s3://` + `location`. The default bucket is created on the first write. Any other must
    /// exist, and may be in any region.
    pub async fn open_bucket(&self, location: &str) -> Result<Arc<dyn Store>> {
        Ok(self.open_bucket_anywhere(location).await?.0)
    }

    /// Like [`Aws::open_bucket`], and also gives the bucket's region.
    pub(crate) async fn open_bucket_anywhere(
        &self,
        location: &str,
    ) -> Result<(Arc<dyn Store>, String)> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        let is_default = format!("s3://{name}") == self.default_store();
        let mut bucket = Bucket {
            s3: aws_sdk_s3::Client::new(&self.access.config),
            name: name.to_owned(),
            prefix: prefix
                .split_terminator('/')
                .map(|part| format!("{part}/"))
                .collect(),
            owner: is_default.then(|| self.account().to_owned()),
            region: self.region.clone(),
        };
        let mut home = self.region.clone();
        if !is_default && let Some(region) = bucket.find_region().await? {
            home.clone_from(&region);
            let config = bucket
                .s3
                .config()
                .to_builder()
                .region(aws_config::Region::new(region));
            bucket.s3 = aws_sdk_s3::Client::from_conf(config.build());
        }
        Ok((Arc::new(bucket), home))
    }
}

impl Bucket {
    async fn find_region(&self) -> Result<Option<String>> {
        let head = self.s3.head_bucket().bucket(&self.name).send().await;
        let refusal = head.as_ref().err().and_then(|error| error.raw_response());
        match refusal.and_then(|reply| reply.headers().get("x-amz-bucket-region")) {
            Some(region) => Ok(Some(region.to_owned())),
            None => Ok(head.unless_gone()?.and_then(|head| head.bucket_region)),
        }
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    async fn exists(&self) -> Result<bool> {
        let head = self.s3.head_bucket().bucket(&self.name);
        let head = head
            .set_expected_bucket_owner(self.owner.clone())
            .send()
            .await;
        Ok(head.unless_gone()?.is_some())
    }

    /// S3 encrypts every new bucket, so only its privacy is stated.
    async fn create(&self) -> Result<()> {
        let location = (self.region != "us-east-1").then(|| {
            let location = CreateBucketConfiguration::builder();
            location
                .location_constraint(self.region.as_str().into())
                .build()
        });
        let create = self.s3.create_bucket().bucket(&self.name);
        match create
            .set_create_bucket_configuration(location)
            .send()
            .await
        {
            // Another run is making it too.
            Err(error)
                if matches!(
                    error.code(),
                    Some("BucketAlreadyOwnedByYou" | "OperationAborted")
                ) =>
            {
                return Ok(());
            }
            created => created.explain()?,
        };
        let private = PublicAccessBlockConfiguration::builder()
            .block_public_acls(true)
            .block_public_policy(true)
            .ignore_public_acls(true)
            .restrict_public_buckets(true);
        (self.s3.put_public_access_block().bucket(&self.name))
            .set_expected_bucket_owner(self.owner.clone())
            .public_access_block_configuration(private.build())
            .send()
            .await
            .explain()?;
        Ok(())
    }
}

#[async_trait]
impl Store for Bucket {
    fn url(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix)
            .trim_end_matches('/')
            .to_owned()
    }

    async fn prepare(&self) -> Result<()> {
        match (self.exists().await?, &self.owner) {
            (true, _) => Ok(()),
            (false, Some(_)) => self.create().await,
            (false, None) => Err(Error::invalid(format!("there is no bucket {}", self.name))
                .remedy("Create it, or leave out --store to use the default bucket.")),
        }
    }

    async fn get(&self, name: &str) -> Result<Option<(Vec<u8>, Version)>> {
        let get = self.s3.get_object().bucket(&self.name).key(self.key(name));
        let reply = get
            .set_expected_bucket_owner(self.owner.clone())
            .send()
            .await;
        let reply = reply.unless_gone().map_err(|error| match error.fault {
            Fault::Denied => error.remedy(format!(
                "Allow s3:GetObject and s3:ListBucket on the bucket {}. \
                 If it is another account's, name your own with --store.",
                self.name
            )),
            _ => error,
        });
        let Some(object) = reply? else {
            return Ok(None);
        };
        let body = object.body.collect().await.map_err(|error| {
            Error::new(
                Fault::OutcomeUnknown,
                format!("s3:GetObject broke off: {error}"),
            )
        })?;
        Ok(Some((
            body.to_vec(),
            Version(required(object.e_tag, "an ETag")?),
        )))
    }

    async fn put(
        &self,
        name: &str,
        body: Vec<u8>,
        expected: Option<&Version>,
    ) -> Result<Option<Version>> {
        let put = (self.s3.put_object().bucket(&self.name).key(self.key(name)))
            .set_expected_bucket_owner(self.owner.clone())
            .content_type("application/json")
            .body(body.into());
        let put = match expected {
            Some(Version(tag)) => put.if_match(tag),
            None => put.if_none_match("*"),
        };
        const LOST_RACE: [&str; 3] = [
            "PreconditionFailed",
            "ConditionalRequestConflict",
            "NoSuchKey",
        ];
        match put.send().await {
            Err(error) if error.code().is_some_and(|code| LOST_RACE.contains(&code)) => Ok(None),
            put => Ok(Some(Version(required(put.explain()?.e_tag, "an ETag")?))),
        }
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self
            .list_dated(folder)
            .await?
            .into_iter()
            .map(|(name, _)| name)
            .collect())
    }

    async fn list_dated(&self, folder: &str) -> Result<Vec<(String, Option<Timestamp>)>> {
        let list = (self.s3.list_objects_v2().bucket(&self.name))
            .prefix(self.key(&format!("{folder}/")))
            .set_expected_bucket_owner(self.owner.clone());
        let pages = list
            .into_paginator()
            .send()
            .try_collect()
            .await
            .unless_gone()?;
        Ok((pages.iter().flatten())
            .flat_map(|page| page.contents())
            .filter_map(|object| {
                let written = object
                    .last_modified
                    .and_then(|it| Timestamp::from_second(it.secs()).ok());
                Some((
                    object.key()?.strip_prefix(&self.prefix)?.to_owned(),
                    written,
                ))
            })
            .collect())
    }

    async fn delete(&self, name: &str) -> Result<()> {
        let delete = self
            .s3
            .delete_object()
            .bucket(&self.name)
            .key(self.key(name));
        let deleted = delete
            .set_expected_bucket_owner(self.owner.clone())
            .send()
            .await;
        deleted.unless_gone().map(drop)
    }
}
