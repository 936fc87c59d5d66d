//! The right to write to part of a cluster, for as long as it is renewed.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use jiff::Timestamp;

use super::{Document, Holder, Outcome, Record, Records, Revision, RevisionDetail, Version};
use crate::{Error, Fault, Key, Owner, Result, Scope};

/// How long a lease lasts without renewal.
const TERM: Duration = Duration::from_mins(2);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(30);
/// A holder stops this long before its lease lapses, to allow for clocks that differ and for calls
/// still on their way.
const SAFETY_MARGIN: Duration = Duration::from_secs(30);

/// A held lease. Dropping it frees nothing: it then lapses, as after a crash.
pub struct Lease {
    records: Records,
    holder: Holder,
    owner: Owner,
    /// The record as last written. Holding this lock is the turn to write.
    written: tokio::sync::Mutex<Option<(Record, Version)>>,
    local: Mutex<Local>,
}

struct Local {
    renewed: Timestamp,
    /// Creations that this run has sent or is about to.
    intents: BTreeMap<Key, Timestamp>,
    /// Creations that the cloud refused.
    withdrawn: BTreeSet<Key>,
}

impl Lease {
    /// Takes a lease, over from its holder if that is dead. A cluster with no record gets one, with
    /// `cluster_id` if its resources already carry one.
    pub async fn take(
        records: &Records,
        scope: Scope,
        who: &str,
        command: &str,
        cluster_id: Option<&str>,
    ) -> Result<(Self, Record)> {
        let mut written = records.load_versioned().await?;
        if written.is_none() {
            records.store.prepare().await?;
        }
        let (host, now) = (&records.host, records.clock.now());
        let holder = Holder {
            run: host.unique_id(),
            who: who.to_owned(),
            command: command.to_owned(),
            host: host.name(),
            process_table: host.process_table(),
            process: host.process(),
            scope,
            since: now,
            expires: now + TERM,
        };
        let cluster_id = cluster_id.map_or_else(|| host.unique_id(), str::to_owned);
        let join = |record: Option<Record>| {
            let mut record = record.unwrap_or_else(|| Record::new(cluster_id.clone()));
            (record.leases).retain(|lease| lease.run != holder.run && records.is_live(lease));
            let free = records.ensure_free(&record.leases, &holder.scope);
            record.leases.push(holder.clone());
            Some(free.map(|()| record))
        };
        let record = records.modify(&mut written, join).await?.ok_or_else(lost)?;
        let lease = Self {
            owner: Owner {
                cluster_id: record.cluster_id.clone(),
                store: records.store_url(),
            },
            records: records.clone(),
            holder,
            written: tokio::sync::Mutex::new(written),
            local: Mutex::new(Local {
                renewed: now,
                intents: BTreeMap::new(),
                withdrawn: BTreeSet::new(),
            }),
        };
        Ok((lease, record))
    }

    /// What new resources are tagged with.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// Runs `work` while renewing the lease, and drops it as soon as the lease is in doubt.
    pub async fn hold<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = pin!(work);
        // Checked before every poll, so that a process woken from a long sleep writes nothing.
        let guarded = std::future::poll_fn(|context| {
            if self.records.clock.now() >= self.local().renewed + TERM - SAFETY_MARGIN {
                let message = "the lease could not be renewed in time";
                return Poll::Ready(Err(Error::new(Fault::Locked, message)));
            }
            work.as_mut().poll(context).map(Ok)
        });
        tokio::select! {
            biased;
            result = guarded => result,
            error = self.keep_renewing() => Err(error),
        }
    }

    async fn keep_renewing(&self) -> Error {
        loop {
            let due = self.local().renewed + RENEWAL_INTERVAL;
            let rest = due.duration_since(self.records.clock.now());
            tokio::time::sleep(rest.try_into().unwrap_or_default()).await;
            match self.update(|_| {}).await {
                Err(error) if error.fault == Fault::Locked => return error,
                Err(_) => tokio::time::sleep(Duration::from_secs(5)).await,
                Ok(()) => {}
            }
        }
    }

    /// Edits the record and renews the lease, provided that it is still held. Applying `edit`
    /// twice must do no more than applying it once.
    pub async fn update(&self, edit: impl Fn(&mut Record)) -> Result<()> {
        self.write(&mut *self.written.lock().await, edit).await
    }

    async fn write(
        &self,
        written: &mut Option<(Record, Version)>,
        edit: impl Fn(&mut Record),
    ) -> Result<()> {
        let now = self.records.clock.now();
        let renew = |record: Option<Record>| {
            let mut record = record?;
            let lease = record
                .leases
                .iter_mut()
                .find(|it| it.run == self.holder.run)?;
            lease.expires = now + TERM;
            self.note_intents(&mut record);
            edit(&mut record);
            Some(Ok(record))
        };
        self.records
            .modify(written, renew)
            .await?
            .ok_or_else(lost)?;
        self.local().renewed = now;
        Ok(())
    }

    /// Records that a resource is about to be created. Steps that ask together share one write.
    pub(crate) async fn intend(&self, key: &Key) -> Result<()> {
        let now = self.records.clock.now();
        {
            let mut local = self.local();
            local.withdrawn.remove(key);
            local.intents.insert(key.clone(), now);
        }
        let mut written = self.written.lock().await;
        match &*written {
            Some((record, _)) if record.intents.get(key) == Some(&now) => Ok(()),
            _ => self.write(&mut written, |_| {}).await,
        }
    }

    /// Takes an intent back with the next write, since the cloud refused the creation.
    pub(crate) fn withdraw(&self, key: &Key) {
        let mut local = self.local();
        local.intents.remove(key);
        local.withdrawn.insert(key.clone());
    }

    fn note_intents(&self, record: &mut Record) {
        let local = self.local();
        record.intents.extend(local.intents.clone());
        let recent: BTreeSet<Key> = record.expected(self.records.clock.now()).cloned().collect();
        (record.intents).retain(|key, _| recent.contains(key) && !local.withdrawn.contains(key));
    }

    /// Adds this run to the history, in one write with `edit`. Returns the revision's number.
    pub async fn begin_revision(
        &self,
        detail: &RevisionDetail,
        edit: impl Fn(&mut Record),
    ) -> Result<u64> {
        let holder = &self.holder;
        self.records.save_detail(&holder.run, detail).await?;
        let mut changes = BTreeMap::new();
        for change in &detail.changes {
            *changes.entry(change.action).or_default() += 1;
        }
        let mut written = self.written.lock().await;
        let append = |record: &mut Record| {
            edit(record);
            if record.revisions.iter().all(|it| it.run != holder.run) {
                record.revisions.push(Revision {
                    number: record.revisions.last().map_or(1, |last| last.number + 1),
                    run: holder.run.clone(),
                    who: holder.who.clone(),
                    when: holder.since,
                    command: holder.command.clone(),
                    digest: Document::digest(&detail.documents),
                    changes: changes.clone(),
                    outcome: Outcome::Unfinished,
                });
            }
        };
        self.write(&mut written, append).await?;
        let mut revisions = written.iter().flat_map(|(record, _)| &record.revisions);
        let ours = revisions.find(|it| it.run == holder.run);
        ours.map(|revision| revision.number).ok_or_else(lost)
    }

    /// Stores something more with this run's revision, once for each name. Returns the run's id.
    pub async fn attach(&self, name: &str, content: &impl serde::Serialize) -> Result<&str> {
        let run = &self.holder.run;
        self.records
            .save_detail(&format!("{run}.{name}"), content)
            .await?;
        Ok(run)
    }

    /// Frees the lease and closes its revision, in one write with `edit`. If the lease has been
    /// lost, nothing is written.
    pub async fn release(self, outcome: Outcome, edit: impl Fn(&mut Record)) -> Result<()> {
        let run = &self.holder.run;
        let leave = |record: Option<Record>| {
            let mut record = record?;
            let position = record.leases.iter().position(|it| it.run == *run)?;
            record.leases.remove(position);
            for revision in record.revisions.iter_mut().filter(|it| it.run == *run) {
                revision.outcome = outcome;
            }
            self.note_intents(&mut record);
            if outcome == Outcome::Succeeded {
                (record.intents).retain(|key, _| !self.holder.scope.contains(key));
            }
            edit(&mut record);
            Some(Ok(record))
        };
        let mut written = self.written.lock().await;
        self.records.modify(&mut written, leave).await.map(drop)
    }

    /// Deletes the record and the history, and the lease with them.
    pub async fn erase_record(self) -> Result<()> {
        self.update(|_| {}).await?;
        self.records.erase().await
    }

    fn local(&self) -> MutexGuard<'_, Local> {
        self.local.lock().expect("unpoisoned")
    }
}

fn lost() -> Error {
    Error::new(
        Fault::Locked,
        "the lease was broken, or taken by another run",
    )
    .remedy("`clusterwright status` shows who holds it now.")
}
