//! The cluster's folder in the record's bucket. `docs/kubeadm-machines.md` lists its objects.

use std::sync::Arc;

use clusterwright_bootstrap::kubeadm::{self as boot, Folder};
use clusterwright_engine::{Error, Fault, Records, Result, Store};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;

use crate::Cloud;

const LIVE: &str = "live";
const TOKEN: &str = "live/token";

/// How often a write is redone because a machine, or a resent call, wrote first.
const CONFLICTS: u32 = 5;

#[derive(Clone)]
pub(crate) struct Vault {
    store: Arc<dyn Store>,
    /// Its path in the store.
    path: String,
    /// As machines find it.
    pub(crate) folder: Folder,
}

/// What machines may do in the record's bucket. Names are from the bucket's root.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grants {
    /// The bucket's name.
    pub bucket: String,
    /// How the names start that the control plane may read.
    pub control_plane_reads: String,
    /// How the names start that it may create and overwrite.
    pub control_plane_writes: String,
    /// The one object that workers may read.
    pub workers_read: String,
}

impl Vault {
    /// Opens it on first use, which must come after the store is known.
    pub(crate) async fn of<C: Cloud>(cloud: &C) -> Result<&Self> {
        let open = || async {
            let url = cloud.context().store.get();
            let url = url.expect("the store is chosen when the cluster is first observed");
            let location = location(url, C::VENDOR)?;
            let (store, region) = cloud.open_store(location).await?;
            let record = Records::folder_of(cloud.account(), cloud.region(), cloud.cluster());
            let path = format!("{record}/kubeadm");
            let whole = format!("{location}/{path}");
            let (bucket, from_root) = whole.split_once('/').expect("it has folders");
            let folder = Folder {
                bucket: bucket.to_owned(),
                region,
                path: from_root.to_owned(),
            };
            Ok(Self {
                store,
                path,
                folder,
            })
        };
        cloud.context().vault.get_or_try_init(open).await
    }

    pub(crate) fn grants(&self) -> Grants {
        let Folder { bucket, path, .. } = &self.folder;
        Grants {
            bucket: bucket.clone(),
            control_plane_reads: format!("{path}/"),
            control_plane_writes: format!("{path}/{LIVE}/"),
            workers_read: format!("{path}/{TOKEN}"),
        }
    }

    /// For messages.
    pub(crate) fn url_of(&self, name: &str) -> String {
        format!("{}/{}", self.store.url(), self.name(name))
    }

    pub(crate) async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .store
            .get(&self.name(name))
            .await?
            .map(|(body, _)| body))
    }

    pub(crate) async fn read_text(&self, name: &str) -> Result<Option<String>> {
        let body = self.read(name).await?;
        Ok(body.map(|it| String::from_utf8_lossy(&it).into_owned()))
    }

    /// Leaves an object that exists as it is.
    pub(crate) async fn create(&self, name: &str, body: Vec<u8>) -> Result<()> {
        self.store.put(&self.name(name), body, None).await.map(drop)
    }

    pub(crate) async fn overwrite(&self, name: &str, body: Vec<u8>) -> Result<()> {
        let name = self.name(name);
        for _ in 0..CONFLICTS {
            let (stored, version) = self.store.get(&name).await?.unzip();
            if stored.as_ref() == Some(&body)
                || (self
                    .store
                    .put(&name, body.clone(), version.as_ref())
                    .await?)
                    .is_some()
            {
                return Ok(());
            }
        }
        Err(Error::new(
            Fault::Conflict,
            format!("something else keeps writing {name}"),
        ))
    }

    pub(crate) async fn delete(&self, name: &str) -> Result<()> {
        self.store.delete(&self.name(name)).await
    }

    /// The objects directly in one of its folders, named as [`Self::read`] takes them.
    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.store.list(&self.name(folder)).await?;
        let own = |name: &String| Some(name.strip_prefix(&self.name(""))?.to_owned());
        Ok(names.iter().filter_map(own).collect())
    }

    pub(crate) async fn list_dated(
        &self,
        folder: &str,
    ) -> Result<Vec<(String, Option<Timestamp>)>> {
        self.store.list_dated(&self.name(folder)).await
    }

    pub(crate) async fn empty(&self, folder: &str) -> Result<()> {
        futures::stream::iter(self.list(folder).await?)
            .map(Ok)
            .try_for_each_concurrent(16, |name| async move { self.delete(&name).await })
            .await
    }

    fn name(&self, name: &str) -> String {
        format!("{}/{name}", self.path)
    }
}

/// The bucket and folders of a store that machines can read. Its name goes into their script and
/// their permissions.
pub(crate) fn location(url: &str, vendor: boot::Cloud) -> Result<&str> {
    let scheme = match vendor {
        boot::Cloud::Ec2 => "s3://",
        boot::Cloud::Gce => "gs://",
    };
    let is_plain = |it: &&str| {
        it.chars()
            .all(|it| it.is_ascii_alphanumeric() || "._-/".contains(it))
    };
    url.strip_prefix(scheme).filter(is_plain).ok_or_else(|| {
        Error::invalid(format!("the cluster's machines could not fetch their keys from {url}")).remedy(format!(
            "Leave out --store, or give {scheme}BUCKET[/FOLDER] with only letters, digits and ._- in its parts."
        ))
    })
}
