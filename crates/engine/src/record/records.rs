//! Reading and writing one cluster's objects in a store.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::FORMAT_VERSION;
use super::{Holder, Host, Record, Revision, RevisionDetail, Store, Version};
use crate::{Clock, Error, Fault, Pace, Result, Scope};

/// One cluster's folder in a store.
#[derive(Clone)]
pub struct Records {
    pub(super) store: Arc<dyn Store>,
    folder: String,
    pub(super) clock: Clock,
    pub(super) host: Arc<dyn Host>,
}

impl Records {
    /// The folder of a store that holds all that is kept about a cluster.
    pub fn folder_of(account: &str, region: &str, cluster: &str) -> String {
        format!("clusters/{account}/{region}/{cluster}")
    }

    /// The objects under `folder`.
    pub fn new(store: Arc<dyn Store>, folder: String, clock: Clock, host: Arc<dyn Host>) -> Self {
        Self {
            store,
            folder,
            clock,
            host,
        }
    }

    /// The store's address.
    pub fn store_url(&self) -> String {
        self.store.url()
    }

    /// Reads the record, if there is one.
    pub async fn load(&self) -> Result<Option<Record>> {
        Ok(self.load_versioned().await?.map(|(record, _)| record))
    }

    /// Reads the files and changes of a revision, unless someone has deleted them.
    pub async fn detail(&self, revision: &Revision) -> Result<Option<RevisionDetail>> {
        self.read_detail(&revision.run).await
    }

    /// Reads what [`Lease::attach`](super::Lease::attach) stored for a run, if it did.
    pub async fn attachment<T: DeserializeOwned>(
        &self,
        run: &str,
        name: &str,
    ) -> Result<Option<T>> {
        self.read_detail(&format!("{run}.{name}")).await
    }

    async fn read_detail<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let name = self.detail_name(name);
        let stored = self.store.get(&name).await?;
        stored
            .map(|(body, _)| self.decode(&name, &body))
            .transpose()
    }

    /// Whether a lease still binds: it has not lapsed, and its process is not known to be dead.
    pub fn is_live(&self, holder: &Holder) -> bool {
        let is_local = holder.process_table == self.host.process_table();
        self.clock.now() < holder.expires && (!is_local || self.host.is_running(holder.process))
    }

    /// Fails if a live run holds a lease that overlaps `scope`.
    pub fn ensure_free(&self, leases: &[Holder], scope: &Scope) -> Result<()> {
        let mut rivals = leases.iter().filter(|it| it.scope.overlaps(scope));
        match rivals.find(|holder| self.is_live(holder)) {
            None => Ok(()),
            Some(holder) => Err(Error::new(
                Fault::Locked,
                format!("another run holds the cluster's lease: {holder}"),
            )
            .remedy(format!(
                "Wait for it to end. If it has died, its lease lapses at {:.0}, \
                 or `clusterwright unlock` breaks it now.",
                holder.expires
            ))),
        }
    }

    /// Removes these leases. A holder that still runs stops at its next renewal.
    pub async fn break_leases(&self, holders: &[Holder]) -> Result<()> {
        self.modify(&mut None, |record| {
            let mut record = record?;
            (record.leases).retain(|lease| holders.iter().all(|it| it.run != lease.run));
            Some(Ok(record))
        })
        .await
        .map(drop)
    }

    /// Writes `edit`'s result in place of the record that it was given, trying again if another
    /// write came between. `edit` may see its own result, if the reply to a write was lost.
    /// When it returns `None`, nothing is written.
    pub(super) async fn modify(
        &self,
        cache: &mut Option<(Record, Version)>,
        edit: impl Fn(Option<Record>) -> Option<Result<Record>>,
    ) -> Result<Option<Record>> {
        let pace = Pace::retrying();
        for attempt in 0..30 {
            if attempt > 1 {
                pace.pause().await;
            }
            let (record, version) = match cache.take() {
                Some(cached) => Some(cached),
                None => self.load_versioned().await?,
            }
            .unzip();
            let Some(record) = edit(record).transpose()? else {
                return Ok(None);
            };
            let name = self.record_name();
            if let Some(version) = self
                .store
                .put(&name, encode(&record), version.as_ref())
                .await?
            {
                *cache = Some((record.clone(), version));
                return Ok(Some(record));
            }
        }
        let message = format!(
            "other runs keep rewriting the record in {}",
            self.store.url()
        );
        Err(Error::new(Fault::Locked, message))
    }

    pub(super) async fn save_detail(&self, run: &str, detail: &impl Serialize) -> Result<()> {
        // The name is this run's own, so a failed condition means that a resend found it written.
        let name = self.detail_name(run);
        self.store.put(&name, encode(detail), None).await.map(drop)
    }

    /// Deletes the history and then the record, so that an interruption leaves a way to finish.
    pub(super) async fn erase(&self) -> Result<()> {
        let details = self
            .store
            .list(&format!("{}/revisions", self.folder))
            .await?;
        futures::stream::iter(details)
            .map(Ok)
            .try_for_each_concurrent(16, |name| async move { self.store.delete(&name).await })
            .await?;
        self.store.delete(&self.record_name()).await
    }

    pub(super) async fn load_versioned(&self) -> Result<Option<(Record, Version)>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }

        let name = self.record_name();
        let Some((body, version)) = self.store.get(&name).await? else {
            return Ok(None);
        };
        let Header { format_version } = self.decode(&name, &body)?;
        if format_version > FORMAT_VERSION {
            return Err(Error::invalid(format!(
                "the cluster's record has format {format_version}, \
                 and this release reads up to format {FORMAT_VERSION}"
            ))
            .remedy("Use the release of Clusterwright that wrote it, or a later one."));
        }
        Ok(Some((self.decode(&name, &body)?, version)))
    }

    fn decode<T: DeserializeOwned>(&self, name: &str, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body).map_err(|error| {
            Error::invalid(format!("{}/{name} is damaged: {error}", self.store.url()))
                .remedy("Restore it, or move it away. The cluster can be managed without it.")
        })
    }

    fn record_name(&self) -> String {
        format!("{}/record.json", self.folder)
    }

    fn detail_name(&self, run: &str) -> String {
        format!("{}/revisions/{run}.json", self.folder)
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records have only text keys")
}
