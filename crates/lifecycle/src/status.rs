//! Health, drift, history and leases.

use std::collections::BTreeMap;

use clusterwright_engine::{
    Change, Error, Holder, Record, Records, Result, Revision, RevisionDetail,
};
use clusterwright_nodes::Health;
use clusterwright_platform::PlatformStatus;
use serde::Serialize;

use crate::document::FORMAT_VERSION;
use crate::forgotten::last_applied;
use crate::pins::{Installed, Paused, Pin, Upgrading};
use crate::plan::ensure_known;
use crate::provider::Provider;
use crate::stages::{Stage, stages};
use crate::steward::Steward;
use crate::{Failure, Input, Problem};

/// How a cluster stands.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    format_version: u32,
    /// The account's or the project's id.
    pub account: String,
    /// The region.
    pub region: String,
    /// The cluster's name.
    pub cluster: String,
    /// Where its record is.
    pub store: String,
    /// How many resources it has.
    pub resources: usize,
    /// Its health, unless it has no control plane.
    pub health: Option<Health>,
    /// Its infrastructure, Kubernetes and its platform, each in a word.
    pub stages: Vec<Stage>,
    /// Its platform, if it has one and that could be read.
    pub platform: Option<PlatformStatus>,
    /// Why it could not.
    pub platform_error: Option<String>,
    /// The change of version that is unfinished.
    pub upgrade: Option<Upgrading>,
    /// The pause that it is in.
    pub pause: Option<Paused>,
    /// The latest revision.
    pub revision: Option<Revision>,
    /// The runs that hold leases.
    pub leases: Vec<LeaseStatus>,
    /// What applying the files would change, if that could be worked out.
    pub drift: Option<Vec<Change>>,
    /// Why it could not.
    pub drift_error: Option<String>,
    /// The groups for which a newer image has been published, with its id or release.
    pub newer_images: BTreeMap<String, String>,
    /// Why that could not be looked up.
    pub images_error: Option<String>,
}

/// A lease, and whether it binds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LeaseStatus {
    /// Who holds it.
    #[serde(flatten)]
    pub holder: Holder,
    /// False if it has lapsed, or its process is known to be dead.
    pub live: bool,
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn status(
        &self,
        input: Option<Result<Input, Failure>>,
    ) -> Result<Status, Failure> {
        let inventory = self.observe().await;
        if inventory.errors().next().is_some() {
            return Err(Failure::merged(
                inventory.errors().cloned().map(Problem::from),
            ));
        }
        self.ensure_not_foreign(&inventory)?;
        let home = self.home(&inventory).await?;
        let record = home.record?;
        if home.cluster_id.is_none() {
            return Err(self.no_cluster().into());
        }
        let input = match input {
            Some(given) => given,
            None => recorded_input(&home.records, record.as_ref()).await,
        };
        let drift = async {
            let input = input?;
            let mut review = Box::pin(self.review(&input, &[], &inventory)).await?;
            ensure_known(&review.plan.unknown)?;
            if review.platform.is_none() {
                review
                    .plan
                    .changes
                    .extend(self.recorded_drift(&home.records, record.as_ref()).await?);
            }
            let newer = self
                .provider
                .newer_images(&review.input(&input).spec, &inventory)
                .await;
            Ok::<_, Failure>((review.plan.changes, newer))
        };
        let (health, drift) = futures::join!(self.provider.health(&inventory), drift);
        let (drift, newer) = match drift {
            Ok((changes, newer)) => (Ok(changes), Some(newer)),
            Err(failure) => (Err(failure), None),
        };
        let unreachable = health.as_ref().and_then(|it| it.kubernetes_error.clone());
        let platform = match unreachable {
            Some(error) if Installed::read(record.as_ref())?.is_some() => Err(error),
            None if health.is_some() => {
                Box::pin(async { self.bare_site().await?.judge().await }).await
            }
            _ => Ok(None),
        };
        let (mut platform, platform_error) =
            platform.map_or_else(|error| (None, Some(error.message)), |it| (it, None));
        for output in platform.iter_mut().flat_map(|it| &mut it.outputs) {
            *output = self.shown(output.clone());
        }
        let status = Status {
            stages: Vec::new(),
            platform,
            platform_error,
            upgrade: Upgrading::read(record.as_ref())?,
            pause: Paused::read(record.as_ref())?,
            format_version: FORMAT_VERSION,
            account: self.provider.place().account.to_owned(),
            region: self.provider.place().region.to_owned(),
            cluster: self.provider.place().cluster.to_owned(),
            store: home.records.store_url(),
            resources: inventory.keys().count(),
            health,
            leases: leases_of(&home.records, record.as_ref()),
            revision: record.and_then(|mut record| record.revisions.pop()),
            drift_error: drift
                .as_ref()
                .err()
                .map(|failure| failure.to_string().trim().to_owned()),
            drift: drift.ok(),
            images_error: newer
                .clone()
                .and_then(Result::err)
                .map(|error| error.message),
            newer_images: newer.and_then(Result::ok).unwrap_or_default(),
        };
        Ok(Status {
            stages: stages(&status),
            ..status
        })
    }

    pub(crate) async fn recorded_input(&self) -> Result<Input, Failure> {
        let (records, record) = self.record().await?;
        recorded_input(&records, record.as_ref()).await
    }

    pub(crate) async fn history(&self) -> Result<Vec<Revision>> {
        Ok(self
            .record()
            .await?
            .1
            .map(|record| record.revisions)
            .unwrap_or_default())
    }

    pub(crate) async fn revision(&self, number: u64) -> Result<(Revision, RevisionDetail)> {
        let (records, record) = self.record().await?;
        let missing = || {
            Error::invalid(format!("the record does not hold revision {number}"))
                .remedy("`clusterwright history` lists the revisions.")
        };
        let mut revisions = record.into_iter().flat_map(|record| record.revisions);
        let revision = revisions
            .find(|it| it.number == number)
            .ok_or_else(missing)?;
        let detail = records.detail(&revision).await?.ok_or_else(missing)?;
        Ok((revision, detail))
    }

    pub(crate) async fn leases(&self) -> Result<Vec<LeaseStatus>> {
        let (records, record) = self.record().await?;
        Ok(leases_of(&records, record.as_ref()))
    }

    pub(crate) async fn unlock(&self, leases: &[LeaseStatus]) -> Result<()> {
        let holders = Vec::from_iter(leases.iter().map(|lease| lease.holder.clone()));
        self.record().await?.0.break_leases(&holders).await
    }

    pub(crate) async fn record(&self) -> Result<(Records, Option<Record>)> {
        let inventory = self.observe().await;
        let home = self.home(&inventory).await?;
        let record = home.record?;
        if home.cluster_id.is_none() {
            self.ensure_not_foreign(&inventory)?;
            return Err(inventory
                .errors()
                .next()
                .cloned()
                .unwrap_or_else(|| self.no_cluster()));
        }
        Ok((home.records, record))
    }
}

fn leases_of(records: &Records, record: Option<&Record>) -> Vec<LeaseStatus> {
    let holders = record.iter().flat_map(|record| &record.leases);
    holders
        .map(|holder| LeaseStatus {
            live: records.is_live(holder),
            holder: holder.clone(),
        })
        .collect()
}

pub(crate) async fn recorded_input(
    records: &Records,
    record: Option<&Record>,
) -> Result<Input, Failure> {
    match &last_applied(records, record).await?[..] {
        [] => Err(Error::invalid("the record holds no applied file; name one with -f").into()),
        documents => Ok(Input {
            is_recorded: true,
            ..Input::reload(documents)?
        }),
    }
}
