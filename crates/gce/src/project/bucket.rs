//! The record store in Cloud Storage.

use std::sync::Arc;

use async_trait::async_trait;
use clusterwright_engine::{Error, Result, Store, Version};
use clusterwright_kubeadm::Context;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::web::encode;
use super::{Absence, BucketPolicy, Call, Gce, digest, required};

const LONGEST_NAME: usize = 63;

/// A folder in a bucket.
struct Bucket {
    gce: Gce,
    name: String,
    /// Empty, or ending in a slash.
    prefix: String,
    /// The default bucket's name is easy to guess, so anyone could have taken it. It is used only
    /// once the project has been seen to own it.
    is_trusted: Mutex<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    items: Vec<Item>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    name: String,
    generation: Option<String>,
    updated: Option<Timestamp>,
}

fn default_name(project: &str, region: &str) -> String {
    let name = format!("clusterwright-{project}-{region}");
    if name.len() <= LONGEST_NAME {
        return name;
    }
    format!("{name:.0$}-{1}", LONGEST_NAME - 9, digest(&name, 8))
}

impl Gce {
    pub(crate) fn default_bucket(&self) -> String {
        default_name(&self.project, &self.region)
    }

    /// The default bucket is created on the first write. Any other must exist, and may be anywhere.
    pub(crate) fn open_bucket(&self, location: &str) -> Arc<dyn Store> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        let folders = prefix.split_terminator('/');
        Arc::new(Bucket {
            // The context comes to hold the bucket, which would keep both alive.
            gce: Self {
                context: Context::default(),
                ..self.clone()
            },
            name: name.to_owned(),
            prefix: folders.map(|part| format!("{part}/")).collect(),
            is_trusted: Mutex::new(name != self.default_bucket()),
        })
    }

    /// Fails unless the bucket exists and can grant access to some of its objects alone.
    pub(crate) async fn ensure_conditions_work_in(&self, bucket: &str) -> Result<()> {
        let uniform = "/iamConfiguration/uniformBucketLevelAccess/enabled";
        if self.describe_bucket(bucket).await?.pointer(uniform) == Some(&json!(true)) {
            return Ok(());
        }
        let message =
            format!("the bucket {bucket} cannot keep the cluster's keys from its workers");
        Err(Error::invalid(message).remedy(format!(
            "Run `gcloud storage buckets update gs://{bucket} --uniform-bucket-level-access`."
        )))
    }

    async fn describe_bucket(&self, bucket: &str) -> Result<Value> {
        let get = Call::get("buckets.get", format!("/storage/v1/b/{bucket}"));
        get.read(self).await.unless_gone()?.ok_or_else(|| {
            Error::invalid(format!("there is no bucket {bucket}"))
                .remedy("Create it, or leave out --store to use the default bucket.")
        })
    }
}

impl Bucket {
    fn object(&self, name: &str) -> String {
        let name = encode(&format!("{}{name}", self.prefix));
        format!("/storage/v1/b/{}/o/{name}", self.name)
    }

    async fn items(&self, listing: impl Fn() -> Call) -> Result<Vec<Item>> {
        let (mut items, mut call) = (Vec::new(), listing());
        loop {
            let page: Page = call.read(&self.gce).await?;
            items.extend(page.items);
            match page.next_page_token.filter(|it| !it.is_empty()) {
                Some(token) => call = listing().query("pageToken", &token),
                None => return Ok(items),
            }
        }
    }

    async fn is_usable(&self) -> Result<bool> {
        let listing = || {
            Call::get("buckets.list", "/storage/v1/b".to_owned())
                .query("project", &self.gce.project)
                .query("prefix", &self.name)
        };
        let mut is_trusted = self.is_trusted.lock().await;
        *is_trusted = *is_trusted
            || self
                .items(listing)
                .await?
                .iter()
                .any(|it| it.name == self.name);
        Ok(*is_trusted)
    }

    /// Cloud Storage encrypts every bucket, so only its privacy is stated.
    async fn ensure_usable(&self) -> Result<()> {
        if self.is_usable().await? {
            return Ok(());
        }
        let bucket = json!({
            "name": self.name,
            "location": self.gce.region,
            "iamConfiguration": {
                "uniformBucketLevelAccess": {"enabled": true},
                "publicAccessPrevention": "enforced",
            },
        });
        let insert = Call::post("buckets.insert", "/storage/v1/b".to_owned());
        let insert = insert
            .query("project", &self.gce.project)
            .body(bucket.to_string());
        // Another run may be making it too.
        insert.send(&self.gce, &[StatusCode::CONFLICT]).await?;
        if self.is_usable().await? {
            // If this is cut short, the machines' bindings see to it.
            let mut policy = BucketPolicy::read(&self.gce, &self.name).await?;
            if policy.shut_out_viewers() {
                _ = policy.write(&self.gce, &self.name).await;
            }
            return Ok(());
        }
        let message = format!("the bucket {} belongs to another project", self.name);
        Err(Error::invalid(message).remedy("Name a bucket of your own with --store gs://BUCKET."))
    }
}

#[async_trait]
impl Store for Bucket {
    fn url(&self) -> String {
        let url = format!("gs://{}/{}", self.name, self.prefix);
        url.trim_end_matches('/').to_owned()
    }

    async fn prepare(&self) -> Result<()> {
        if self.name == self.gce.default_bucket() {
            return self.ensure_usable().await;
        }
        self.gce.describe_bucket(&self.name).await.map(drop)
    }

    async fn get(&self, name: &str) -> Result<Option<(Vec<u8>, Version)>> {
        if !self.is_usable().await? {
            return Ok(None);
        }
        let get = Call::get("objects.get", self.object(name)).query("alt", "media");
        let Some(reply) = get.send(&self.gce, &[]).await.unless_gone()? else {
            return Ok(None);
        };
        let generation = reply.headers().get("x-goog-generation");
        let generation = required(generation.and_then(|it| it.to_str().ok()), "a generation")?;
        Ok(Some((
            reply.body().to_vec(),
            Version(generation.to_owned()),
        )))
    }

    async fn put(
        &self,
        name: &str,
        body: Vec<u8>,
        expected: Option<&Version>,
    ) -> Result<Option<Version>> {
        self.ensure_usable().await?;
        let insert = Call::post(
            "objects.insert",
            format!("/upload/storage/v1/b/{}/o", self.name),
        )
        .query("uploadType", "media")
        .query("name", &format!("{}{name}", self.prefix))
        .query("ifGenerationMatch", expected.map_or("0", |it| &it.0))
        .body(body);
        let reply = (insert.send(&self.gce, &[StatusCode::PRECONDITION_FAILED])).await?;
        if !reply.status().is_success() {
            return Ok(None);
        }
        let Item { generation, .. } = insert.decode(&reply)?;
        Ok(Some(Version(required(generation, "a generation")?)))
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
        if !self.is_usable().await? {
            return Ok(Vec::new());
        }
        let listing = || {
            Call::get("objects.list", format!("/storage/v1/b/{}/o", self.name))
                .query("prefix", &format!("{}{folder}/", self.prefix))
                .query("delimiter", "/")
        };
        let items = self.items(listing).await.unless_gone()?;
        let own = |it: &Item| Some((it.name.strip_prefix(&self.prefix)?.to_owned(), it.updated));
        Ok(items.iter().flatten().filter_map(own).collect())
    }

    async fn delete(&self, name: &str) -> Result<()> {
        if self.is_usable().await? {
            let delete = Call::new("objects.delete", Method::DELETE, self.object(name));
            delete.send(&self.gce, &[StatusCode::NOT_FOUND]).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_name_is_shortened_only_if_it_must_be() {
        assert_eq!(
            default_name("demo", "us-east1"),
            "clusterwright-demo-us-east1"
        );
        let [one, two] = ["northamerica-northeast1", "northamerica-northeast2"]
            .map(|region| default_name(&"p".repeat(30), region));
        assert_eq!((one.len(), two.len()), (LONGEST_NAME, LONGEST_NAME));
        assert_ne!(one, two);
    }
}
