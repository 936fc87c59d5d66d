//! The controller's use cases: planning and applying one node group at a time.
//!
//! Each group has a record and a lease to itself. Its resources are never the command line's, so
//! the cluster's own record, if there is one, is neither read nor locked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use clusterwright_aws::{Aws, GroupDocument, Groups, Outline, Predecessor, Sighting, Ties};
use clusterwright_engine::{
    Action, Error, Events, Executor, Fault, Key, Lease, Outcome, Pace, Record, Records, Result,
    Scope, Store,
};
use clusterwright_spec::Spec;
use tokio::sync::RwLock;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::pins::Pin;
use crate::{Failure, Settings};

/// How long new tags may be missing from listings.
const TAG_DELAY: Duration = Duration::from_mins(2);

/// Keeps the groups of one cluster. A group must have only one caller at a time.
pub struct Keeper {
    groups: Groups,
    store: Arc<dyn Store>,
    settings: Settings,
    /// By group: those in its record, and those that its latest plan would add.
    ties: Mutex<BTreeMap<String, Ties>>,
    /// Written while a shared profile or access is deleted, so that no plan counts on it meanwhile.
    sharing: RwLock<()>,
}

/// What a fresh look at one group has found.
pub struct GroupReview {
    /// What is to be done.
    pub outline: Outline,
    /// Whether applying it would write nothing, not even to the record.
    pub is_settled: bool,
    /// Whether the look began by taking the group over from instance-manager.
    pub was_taken_over: bool,
    cluster_id: Option<String>,
}

impl Keeper {
    /// `store` holds each group's record in a folder of the group's name, and lists those folders.
    pub async fn open(groups: Groups, store: Arc<dyn Store>, settings: Settings) -> Result<Self> {
        let keeper = Self {
            groups,
            store,
            settings,
            ties: Mutex::default(),
            sharing: RwLock::new(()),
        };
        for group in keeper.store.list("").await? {
            // A damaged record is reported for its own group.
            let record = keeper.records(&group).load().await.ok().flatten();
            if let Ok(Some(ties)) = Ties::read(record.as_ref()) {
                keeper.ties().insert(group, ties);
            }
        }
        Ok(keeper)
    }

    /// Reads every group at once.
    pub async fn sight_all(&self) -> Result<Sighting> {
        let mut ties = Ties::default();
        self.ties().values().for_each(|it| ties.extend(it));
        Box::pin(self.groups.sight_all(&ties)).await
    }

    /// Compares a group with a sighting of all. `None` means that it takes a fresh look.
    pub async fn compare(
        &self,
        sighting: &Sighting,
        document: &GroupDocument,
    ) -> Result<Option<Outline>, Failure> {
        if document.is_deleted {
            return Ok(None);
        }
        let spec = sighting.read(document)?;
        if !sighting.has(&document.name) {
            return Ok(None);
        }
        let record = self.records(&document.name.full_name()).load().await?;
        let outline = self
            .outline(sighting, document, Some(&spec), record.as_ref())
            .await;
        Ok(outline.ok().filter(|it| is_settled(it, record.as_ref())))
    }

    /// Reads a group afresh, and plans it. It writes nothing, unless it finds a group that
    /// instance-manager has made. `reported` is the Auto Scaling group that its status names.
    pub async fn review(
        &self,
        document: &GroupDocument,
        reported: Option<&str>,
    ) -> Result<GroupReview, Failure> {
        let group = document.name.full_name();
        let records = self.records(&group);
        let mut record = records.load().await?;
        let is_complete = |sighting: &Sighting| {
            let now = self.settings.clock.now();
            record
                .iter()
                .flat_map(|it| it.expected(now))
                .all(|key| sighting.contains(key))
        };
        let mut sighting = self.sight_until(document, is_complete).await?;
        let spec = (!document.is_deleted)
            .then(|| sighting.read(document))
            .transpose()?;
        let predecessor = match sighting.has(&document.name) {
            true => None,
            false => sighting.find_predecessor(document, reported).await?,
        };
        if let Some(found) = &predecessor {
            let taken = Box::pin(self.take_over(&sighting, found, document, spec.as_ref())).await?;
            sighting = self
                .sight_until(document, |it| taken.iter().all(|key| it.contains(key)))
                .await?;
            record = records.load().await?;
        }
        let _turn = self.sharing.read().await;
        let outline = self
            .outline(&sighting, document, spec.as_ref(), record.as_ref())
            .await?;
        self.ties().entry(group).or_default().extend(&outline.ties);
        Ok(GroupReview {
            is_settled: match document.is_deleted {
                true => outline.plan.is_empty() && record.is_none(),
                false => is_settled(&outline, record.as_ref()),
            },
            was_taken_over: predecessor.is_some(),
            cluster_id: sighting.cluster_id().map(str::to_owned),
            outline,
        })
    }

    /// Makes the changes. Only a review with none gives up shared resources and, for a group that
    /// is to go, the record, since only that shows that nothing needs them.
    pub async fn apply(
        &self,
        document: &GroupDocument,
        review: &GroupReview,
        events: Events,
        interrupt: CancellationToken,
    ) -> Result<(), Failure> {
        let (
            group,
            Outline {
                plan, aws, ties, ..
            },
        ) = (document.name.full_name(), &review.outline);
        let (lease, record) = self
            .take_lease(&group, review.cluster_id.as_deref())
            .await?;
        let executor = Executor {
            events,
            interrupt,
            ..self.executor(aws, &lease)
        };
        let mut held = Ties::read(Some(&record))?.unwrap_or_default();
        held.extend(ties);
        let (report, result) = if plan.is_empty() {
            let unused = held
                .supplied
                .keys()
                .filter(|it| !ties.supplied.contains_key(*it));
            let released =
                Box::pin(self.release(document, unused.cloned().collect(), ties, executor)).await;
            held = if released.is_ok() { ties.clone() } else { held };
            (Default::default(), released)
        } else {
            let claim = |record: &mut Record| {
                record.add_claims(plan);
                held.write(record);
            };
            lease.update(claim).await?;
            let report = executor.run(plan).await;
            let result = Failure::check(&report, |_| None);
            (report, result)
        };
        if document.is_deleted && plan.is_empty() && result.is_ok() {
            self.ties().remove(&group);
            return Ok(lease.erase_record().await?);
        }
        let settle = |record: &mut Record| {
            record.settle_claims(plan, &report);
            record.claims.retain(|key, _| plan.scope().contains(key));
            held.write(record);
        };
        let freed = lease
            .release(Failure::outcome(&result, false), settle)
            .await;
        result.and(freed.map_err(Failure::from))
    }

    async fn outline(
        &self,
        sighting: &Sighting,
        document: &GroupDocument,
        spec: Option<&Spec>,
        record: Option<&Record>,
    ) -> Result<Outline, Failure> {
        let (others, wishes) = (self.supplied_to_others(document), &self.settings.wishes);
        let no_claims = BTreeMap::new();
        let claims = record.map_or(&no_claims, |it| &it.claims);
        Ok(match spec {
            Some(spec) => {
                Box::pin(sighting.outline((document, spec), claims, &others, wishes)).await?
            }
            None => Box::pin(sighting.outline_removal(document, &others, wishes)).await?,
        })
    }

    async fn sight_until(
        &self,
        document: &GroupDocument,
        is_complete: impl Fn(&Sighting) -> bool,
    ) -> Result<Sighting> {
        let pace = Pace::retrying();
        loop {
            let sighting = Box::pin(self.groups.sight_one(&document.name)).await?;
            if is_complete(&sighting) {
                return Ok(sighting);
            }
            if pace.waited() >= TAG_DELAY {
                return Err(Error::new(
                    Fault::NotVisible,
                    "AWS does not list what has just been tagged",
                ));
            }
            pace.pause().await;
        }
    }

    async fn take_over(
        &self,
        sighting: &Sighting,
        found: &Predecessor,
        document: &GroupDocument,
        spec: Option<&Spec>,
    ) -> Result<Vec<Key>, Failure> {
        let group = document.name.full_name();
        let (lease, _) = self.take_lease(&group, sighting.cluster_id()).await?;
        let executor = self.executor(&found.aws, &lease);
        let step = executor.step(Key::new("instance-group", group));
        let work = step.carry_out(Action::Update, || {
            sighting.take_over(&step, found, document, spec)
        });
        let taken = executor.supervise(work).await??;
        lease.release(Outcome::Succeeded, |_| {}).await?;
        Ok(taken)
    }

    /// Deletes what was made for these supplied roles, as far as no other group has them.
    async fn release(
        &self,
        document: &GroupDocument,
        mut roles: BTreeSet<String>,
        kept: &Ties,
        mut executor: Executor<'_, Aws>,
    ) -> Result<(), Failure> {
        let group = document.name.full_name();
        if roles.is_empty() {
            self.ties().insert(group, kept.clone());
            return Ok(());
        }
        let _turn = executor.supervise(self.sharing.write()).await?;
        let others = self.supplied_to_others(document);
        roles.retain(|it| !others.supplied.contains_key(it));
        if !roles.is_empty() {
            let look = async {
                self.groups
                    .sight_one(&document.name)
                    .await?
                    .outline_release(document, &roles)
                    .await
            };
            let outline = executor.supervise(look).await??;
            executor.cloud = outline.aws.into();
            Failure::check(&executor.run(&outline.plan).await, |_| None)?;
        }
        self.ties().insert(group, kept.clone());
        Ok(())
    }

    fn supplied_to_others(&self, document: &GroupDocument) -> Ties {
        let (group, ties) = (document.name.full_name(), self.ties());
        let others = ties.iter().filter(|(name, _)| **name != group);
        Ties {
            supplied: others.flat_map(|(_, it)| it.supplied.clone()).collect(),
            ..Ties::default()
        }
    }

    async fn take_lease(&self, group: &str, cluster_id: Option<&str>) -> Result<(Lease, Record)> {
        let (records, command) = (self.records(group), &self.settings.command);
        let (lease, record) = Lease::take(
            &records,
            Scope::Cluster,
            self.groups.caller(),
            command,
            cluster_id,
        )
        .await?;
        // A backup of another cluster may have been restored here.
        if cluster_id.is_some_and(|it| it != record.cluster_id) {
            lease.erase_record().await?;
            return Lease::take(
                &records,
                Scope::Cluster,
                self.groups.caller(),
                command,
                cluster_id,
            )
            .await;
        }
        Ok((lease, record))
    }

    fn executor<'a>(&self, aws: &Aws, lease: &'a Lease) -> Executor<'a, Aws> {
        Executor {
            cloud: Arc::new(aws.clone()),
            lease,
            events: self.settings.events.clone(),
            interrupt: self.settings.interrupt.clone(),
            deadline: Instant::now() + self.settings.timeout.min(Duration::from_hours(24 * 365)),
        }
    }

    fn records(&self, group: &str) -> Records {
        let settings = &self.settings;
        Records::new(
            Arc::clone(&self.store),
            group.to_owned(),
            settings.clock,
            Arc::clone(&settings.host),
        )
    }

    fn ties(&self) -> MutexGuard<'_, BTreeMap<String, Ties>> {
        self.ties.lock().expect("unpoisoned")
    }
}

fn is_settled(outline: &Outline, record: Option<&Record>) -> bool {
    let is_recorded = |record: &Record| {
        record.leases.is_empty()
            && record.has_claims_of(&outline.plan)
            && Ties::read(Some(record)).is_ok_and(|it| it.as_ref() == Some(&outline.ties))
    };
    outline.plan.is_empty() && record.is_some_and(is_recorded)
}
