//! Writing one step's objects, wave by wave, and seeing them work.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clusterwright_engine::{Action, Error, Fault, Pace, Result, Step};
use clusterwright_spec::PlatformStep;

use super::{API_PATIENCE, may_pass, patiently};
use crate::health::{Patience, Pods, Vigil};
use crate::object::{Name, Wave};
use crate::render::Rendered;
use crate::site::{Sighting, Walk};

/// How many of the reasons for a step's failure a message gives.
const REASONS: usize = 8;

struct Progress<'a, C> {
    walk: &'a Walk<'a>,
    step: &'a Step<C>,
    vigil: Vigil<'a>,
    pace: Pace,
    timeout: Duration,
    /// How long each object, or the API as a whole, has been refusing.
    refusals: BTreeMap<Option<Name>, Pace>,
}

/// Gives the Jobs that have finished.
pub(super) async fn carry_out<C: Send + Sync>(
    walk: &Walk<'_>,
    step: &Step<C>,
    settings: &PlatformStep,
    rendered: &Rendered,
    sightings: &[Sighting<'_>],
) -> Result<BTreeSet<Name>> {
    let patience = patiently(|| walk.patience(settings.patience)).await?;
    let mut progress = Progress::new(walk, step, patience, settings.timeout)?;
    let mut waves: BTreeMap<Wave, Vec<&Sighting<'_>>> = [(Wave::Foundations, Vec::new())].into();
    sightings
        .iter()
        .for_each(|it| waves.entry(it.object.wave()).or_default().push(it));
    let work = async {
        for (wave, members) in waves {
            progress.write(&members).await?;
            if !matches!(wave, Wave::Accounts | Wave::Settings | Wave::Rest) {
                let awaited = Vec::from_iter(members.iter().map(|it| &it.object.name));
                progress
                    .await_until(|vigil| !awaited.iter().any(|it| vigil.is_watching(it)))
                    .await?;
            }
            if wave == Wave::Foundations {
                for namespace in &rendered.namespaces {
                    patiently(|| async { walk.kubernetes()?.ensure_namespace(namespace).await })
                        .await?;
                }
            }
        }
        progress.await_until(|_| false).await?;
        for spent in sightings
            .iter()
            .filter(|it| it.object.hook.as_ref().is_some_and(|it| it.goes_on_success))
        {
            if let Some((collection, live)) =
                patiently(|| walk.kinds.find(&spent.object.name)).await?
            {
                patiently(|| collection.delete(&live)).await?;
            }
        }
        Ok(())
    };
    let outcome = work.await;
    outcome
        .map(|()| progress.vigil.finished)
        .map_err(|it| conclude(it, walk))
}

/// Waits until objects that exist work.
pub(crate) async fn await_objects<C: Send + Sync>(
    walk: &Walk<'_>,
    step: &Step<C>,
    names: Vec<&Name>,
    timeout: Duration,
) -> Result<()> {
    let mut progress = Progress::new(walk, step, Patience::new(Some(timeout / 2), true), timeout)?;
    names.into_iter().for_each(|it| {
        progress
            .vigil
            .watch(it, Pods::are_had_by(it) && !it.is("Job"))
    });
    progress
        .await_until(|_| false)
        .await
        .map_err(|it| conclude(it, walk))
}

/// Whatever could pass has been given its time.
fn conclude(error: Error, walk: &Walk<'_>) -> Error {
    let fault = if error.fault == Fault::Unreachable {
        error.fault
    } else {
        Fault::Invalid
    };
    Error {
        fault,
        message: walk.values.redact(&error.message),
        ..error
    }
}

impl<'a, C: Send + Sync> Progress<'a, C> {
    fn new(
        walk: &'a Walk<'a>,
        step: &'a Step<C>,
        patience: Patience,
        timeout: Duration,
    ) -> Result<Self> {
        let vigil = Vigil::new(walk.kubernetes()?, &walk.kinds, patience);
        Ok(Self {
            walk,
            step,
            vigil,
            pace: Pace::polling(),
            timeout,
            refusals: BTreeMap::new(),
        })
    }

    /// An object may be refused until another of its wave works, such as the webhook that checks it.
    async fn write(&mut self, members: &[&Sighting<'_>]) -> Result<()> {
        for present in members
            .iter()
            .filter(|it| it.difference.is_none() && it.live.is_some())
        {
            self.vigil.watch(&present.object.name, false);
        }
        let mut unwritten =
            Vec::from_iter(members.iter().copied().filter(|it| it.difference.is_some()));
        loop {
            let mut writes = Vec::new();
            for sighting in &unwritten {
                let walk = self.walk;
                writes.push(async move { Ok(write(walk, sighting).await) });
            }
            let (outcomes, mut reasons) = (crate::together(writes).await?, Vec::new());
            for (sighting, outcome) in std::mem::take(&mut unwritten).into_iter().zip(outcomes) {
                let name = &sighting.object.name;
                match outcome {
                    Ok(()) => self.vigil.watch(name, true),
                    Err(error) => {
                        let error = Error {
                            message: format!("{error} (from {})", sighting.object.origin),
                            ..error
                        };
                        reasons.push(self.bear(Some(name), error)?);
                        unwritten.push(sighting);
                    }
                }
            }
            if unwritten.is_empty() {
                return Ok(());
            }
            reasons.extend(self.look().await?);
            self.pause(&reasons).await?;
            self.walk.kinds.forget().await;
        }
    }

    /// Waits until everything works, or until that is enough.
    async fn await_until(&mut self, is_enough: impl Fn(&Vigil<'_>) -> bool) -> Result<()> {
        while !is_enough(&self.vigil) {
            let lacks = self.look().await?;
            if lacks.is_empty() || is_enough(&self.vigil) {
                break;
            }
            self.pause(&lacks).await?;
            self.walk.kinds.forget().await;
        }
        Ok(())
    }

    async fn look(&mut self) -> Result<Vec<String>> {
        match self.vigil.look().await {
            Ok(lacks) => {
                self.refusals.remove(&None);
                Ok(lacks)
            }
            Err(error) => Ok(vec![self.bear(None, error)?]),
        }
    }

    /// Gives the reason of an error that may pass. A server error is how a webhook that is not up yet
    /// shows, and a conflict is a deletion under way, so those may last as long as the step.
    fn bear(&mut self, name: Option<&Name>, error: Error) -> Result<String> {
        let waited = self
            .refusals
            .entry(name.cloned())
            .or_insert_with(Pace::retrying)
            .waited();
        let is_open_ended = matches!(error.fault, Fault::OutcomeUnknown | Fault::Conflict);
        match may_pass(&error) && (is_open_ended || waited < API_PATIENCE) {
            true => Ok(error.message),
            false => Err(error),
        }
    }

    async fn pause(&self, reasons: &[String]) -> Result<()> {
        if self.pace.waited() >= self.timeout {
            let listed =
                Vec::from_iter(reasons.iter().take(REASONS).map(|it| format!("\n{it}"))).concat();
            return Err(Error::invalid(format!(
                "it does not work after {} seconds:{listed}",
                self.timeout.as_secs()
            ))
            .remedy(
                "Remove the cause or raise the step's `timeout`, and run the same command again.",
            ));
        }
        let more = if reasons.len() > 1 {
            format!(" (and {} more)", reasons.len() - 1)
        } else {
            String::new()
        };
        self.step
            .progress(self.walk.values.redact(&format!("{}{more}", reasons[0])));
        self.pace.pause().await;
        Ok(())
    }
}

async fn write(
    walk: &Walk<'_>,
    Sighting {
        object,
        live,
        difference,
    }: &Sighting<'_>,
) -> Result<()> {
    let Some(collection) = walk
        .kinds
        .collection(object.api_version(), &object.name)
        .await?
    else {
        let message = format!(
            "the cluster has no kind {} in {}",
            object.name.kind,
            object.api_version()
        );
        return Err(Error::new(Fault::NotVisible, message)
            .remedy("Check the spelling, and that an earlier step defines it."));
    };
    let mut live = live.clone();
    let is_update = difference
        .as_ref()
        .is_some_and(|it| it.action == Action::Update);
    // A hook that is due twice in one run meets its own first time.
    let runs_anew = object.hook.is_some() && matches!(object.wave(), Wave::HooksAfter(_, true));
    if !is_update && (live.is_some() || runs_anew) {
        let earlier = live.take();
        if let Some(old) = collection.get(&object.name.name).await?
            && (runs_anew
                || earlier.is_some_and(|it| it["metadata"]["uid"] == old["metadata"]["uid"]))
        {
            collection.delete(&old).await?;
            if collection.get(&object.name.name).await?.is_some() {
                return Err(Error::new(
                    Fault::Conflict,
                    format!("{} is still being deleted", object.name),
                ));
            }
        }
    }
    let mut manifest = object.marked(live.as_ref(), &walk.ledger.name);
    difference
        .iter()
        .filter(|_| is_update)
        .for_each(|it| it.leave_out_yielded(&mut manifest));
    collection.apply(&manifest).await.map(drop)
}
