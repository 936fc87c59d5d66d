//! Installing a platform, one step after another.

mod waves;

use std::collections::BTreeSet;
use std::time::Duration;

use clusterwright_engine::{
    Action, Change, Error, Event, Executor, Fault, Key, Pace, Result, Step,
};
use clusterwright_nodes::Obstacle;
use clusterwright_spec::Platform;
use futures::future::join_all;

pub(crate) use self::waves::await_objects;
use crate::PLATFORM;
use crate::files::StepFiles;
use crate::health::Patience;
use crate::plan::UNFORESEEN;
use crate::site::{Request, Site, Walk};
use crate::stored::{Archive, Ledger};

/// How long an API that has just been made, or changed, may fail to answer.
const API_PATIENCE: Duration = Duration::from_mins(2);
/// How long an output that no step has waited for may take to get a value.
const OUTPUT_PATIENCE: Duration = Duration::from_mins(5);

/// What the user has agreed to.
#[derive(Clone, Copy)]
pub struct Approved<'a> {
    /// The changes that were shown.
    pub changes: &'a [Change],
    /// Whether even a harmless change has to be among them.
    pub is_exhaustive: bool,
}

impl Approved<'_> {
    fn has(&self, key: &Key) -> bool {
        self.changes
            .iter()
            .any(|it| it.kind == key.kind && it.name == key.name)
    }

    /// Fails if a fresh plan of the platform goes beyond them. A step may need waiting for at any time.
    pub fn ensure_covers_plan(&self, changes: &[Change]) -> Result<()> {
        let is_open = self
            .changes
            .iter()
            .any(|it| it.kind == PLATFORM && it.touches(UNFORESEEN));
        self.ensure_has(
            changes
                .iter()
                .filter(|it| it.kind != PLATFORM && (it.destructive || !is_open)),
        )
    }

    fn ensure_covers(&self, step: Option<&Key>, changes: &[Change]) -> Result<()> {
        let is_open = self
            .changes
            .iter()
            .any(|it| Some(&it.key()) == step && it.touches(UNFORESEEN));
        self.ensure_has(changes.iter().filter(|_| self.is_exhaustive && !is_open))
    }

    fn ensure_has<'c>(&self, mut changes: impl Iterator<Item = &'c Change>) -> Result<()> {
        let covers = |change: &Change| {
            self.changes
                .iter()
                .any(|it| it.key() == change.key() && it.destructive >= change.destructive)
        };
        match changes.find(|it| !covers(it)) {
            None => Ok(()),
            Some(change) => Err(Error::invalid(format!(
                "the cluster has changed, and the approved plan does not cover the {} of {}",
                change.action,
                change.key()
            ))
            .remedy("Plan again, and review the result.")),
        }
    }
}

/// A platform while it is being installed.
struct Installation<'a, C> {
    walk: Walk<'a>,
    executor: &'a Executor<'a, C>,
    approved: Approved<'a>,
}

impl Site {
    /// Makes the cluster match the platform's files. What it applies, even if it then fails, is added to
    /// `archive`.
    pub async fn install<C: Send + Sync + 'static>(
        &self,
        request: Request<'_>,
        approved: Approved<'_>,
        executor: &Executor<'_, C>,
        archive: &mut Archive,
    ) -> Result<(), Obstacle> {
        let mut walk = patiently(|| Walk::begin(self)).await?;
        let (kubernetes, earlier) = (walk.kubernetes()?, walk.keys.clone());
        if let Some(files) = request.files {
            walk.keys.ensure_key();
            approved.ensure_covers(None, &walk.adopt(Some(&files.platform), true)?)?;
            if walk.keys != earlier {
                patiently(|| walk.keys.write(kubernetes)).await?;
            }
        } else {
            walk.adopt(None, false)?;
        }
        let mut installation = Installation {
            walk,
            executor,
            approved,
        };
        if let Some(files) = request.files {
            for step in files
                .steps
                .iter()
                .filter(|it| request.covers(&it.step.name))
            {
                installation
                    .install_step(&files.platform, step, archive)
                    .await?;
            }
        }
        if request.only.is_none() {
            installation.prune(request).await?;
            installation.await_outputs().await?;
        }
        if request.files.is_none() && installation.walk.ledger.retired.is_empty() {
            return Ok(patiently(|| Ledger::erase(kubernetes)).await?);
        }
        Ok(installation.save().await?)
    }
}

impl<C: Send + Sync + 'static> Installation<'_, C> {
    async fn save(&mut self) -> Result<()> {
        let (walk, kubernetes) = (&self.walk, self.walk.kubernetes()?);
        if walk.stored.as_ref() != Some(&walk.ledger) {
            patiently(|| walk.ledger.write(kubernetes)).await?;
            self.walk.stored = Some(self.walk.ledger.clone());
        }
        Ok(())
    }

    async fn install_step(
        &mut self,
        platform: &Platform,
        files: &StepFiles,
        archive: &mut Archive,
    ) -> Result<(), Obstacle> {
        let (name, key) = (&files.step.name, Key::new(PLATFORM, &files.step.name));
        self.walk.kinds.forget().await;
        let missing = self
            .missing_outputs(&files.needs, files.step.timeout)
            .await?;
        if let Some(output) = missing.first() {
            let message = format!("the step needs the output {output}, which has got no value");
            let error = platform.error_at(
                &files.step.field,
                message,
                "have an earlier step bring it about",
            );
            return Err(Obstacle::File(error.into()));
        }
        self.walk.values.take_pending();
        let rendered = self.walk.render(platform, files).await?;
        if self.walk.values.take_pending() {
            let remedy = "apply the whole cluster, or refer to something that it has";
            let error = platform.error_at(
                &files.step.field,
                "the step refers to a value that does not exist yet",
                remedy,
            );
            return Err(Obstacle::File(error.into()));
        }
        let walk = &self.walk;
        let sightings = patiently(|| walk.sight(&rendered.objects, &files.step.yields_to)).await?;
        let mut changes = Vec::new();
        for sighting in &sightings {
            sighting.ensure_uncontested()?;
            changes.extend(
                sighting
                    .difference
                    .iter()
                    .map(|it| Change::new(it.action, sighting.object.name.key(), Vec::new())),
            );
        }
        self.approved.ensure_covers(Some(&key), &changes)?;
        archive.add(
            &files.step,
            rendered.lasting().collect(),
            &walk.keys,
            &walk.values,
        );
        let earlier = walk.ledger.steps.iter().find(|it| it.name == *name);
        let (is_new, is_unfinished) =
            earlier.map_or((true, true), |it| (it.objects.is_none(), it.is_unfinished));
        self.walk
            .ledger
            .enter(name, rendered.lasting().map(|it| it.name.clone()).collect());
        let mut finished = BTreeSet::new();
        if is_new || is_unfinished || !changes.is_empty() || self.approved.has(&key) {
            self.walk.ledger.set_unfinished(name, true);
            self.save().await?;
            let (walk, step) = (&self.walk, self.executor.step(key));
            let work = || waves::carry_out(walk, &step, &files.step, &rendered, &sightings);
            let action = if is_new {
                Action::Create
            } else {
                Action::Update
            };
            finished = step
                .carry_out(action, work)
                .await
                .map_err(|it| blame(it, &step))?;
        }
        let Walk { ledger, keys, .. } = &mut self.walk;
        let jobs = rendered.lasting().filter(|it| finished.contains(&it.name));
        ledger
            .finished
            .extend(jobs.map(|it| (it.name.clone(), keys.salted(&it.digest()))));
        ledger.releases.extend(rendered.releases.clone());
        ledger.set_unfinished(name, false);
        Ok(self.save().await?)
    }

    /// Waits for these outputs, and gives those that are still without a value.
    async fn missing_outputs(
        &mut self,
        names: &BTreeSet<String>,
        limit: Duration,
    ) -> Result<Vec<String>> {
        let (pace, mut missing) = (Pace::polling(), Vec::from_iter(names.iter().cloned()));
        while !missing.is_empty() {
            let outputs = self.walk.read_outputs().await?;
            missing.retain(|name| {
                outputs
                    .iter()
                    .any(|it| it.name == *name && it.value.is_none())
            });
            if missing.is_empty() || pace.waited() >= limit {
                break;
            }
            self.executor.events.send(Event::Waiting(format!(
                "waiting for the output {}",
                missing.join(", ")
            )));
            pace.pause().await;
            self.walk.kinds.forget().await;
        }
        Ok(missing)
    }

    /// An Ingress, say, gets its address some time after its step is done.
    async fn await_outputs(&mut self) -> Result<()> {
        let names = self
            .walk
            .ledger
            .outputs
            .iter()
            .map(|it| it.name.clone())
            .collect();
        let has_changed = self
            .approved
            .changes
            .iter()
            .any(|it| it.kind == crate::OBJECT);
        for name in self
            .missing_outputs(
                &names,
                if has_changed {
                    OUTPUT_PATIENCE
                } else {
                    Duration::ZERO
                },
            )
            .await?
        {
            self.executor.events.send(Event::Warning(format!(
                "The output {name} has no value. Check the object and the field that it names."
            )));
        }
        Ok(())
    }

    /// A deletion that nobody has approved waits for the next plan.
    async fn prune(&mut self, request: Request<'_>) -> Result<()> {
        let walk = &self.walk;
        let mut leavers = patiently(|| walk.leavers(request.prunable)).await?;
        let is_approved = |change: &Change| {
            self.approved
                .changes
                .iter()
                .any(|it| it.destructive && it.key() == change.key())
        };
        for unforeseen in
            leavers.extract_if(.., |it| it.to_change().is_some_and(|it| !is_approved(&it)))
        {
            let warning = format!(
                "{} has left the platform. The plan did not show that, so the next apply prunes it.",
                unforeseen.name
            );
            self.executor.events.send(Event::Warning(warning));
        }
        leavers.retain(|it| !it.stays());
        for turn in leavers.chunk_by(|one, other| one.turn == other.turn) {
            let mut removals = Vec::new();
            for (leaver, change) in turn.iter().filter_map(|it| Some((it, it.to_change()?))) {
                let step = self.executor.step(change.key());
                removals.push(async move {
                    step.carry_out(change.action, || leaver.remove(&step))
                        .await
                        .map_err(|it| blame(it, &step))
                });
            }
            join_all(removals)
                .await
                .into_iter()
                .collect::<Result<()>>()?;
            turn.iter().for_each(|it| self.walk.ledger.strike(&it.name));
        }
        Ok(())
    }
}

pub(crate) fn blame<C>(error: Error, step: &Step<C>) -> Error {
    Error {
        message: format!("{}: {}", step.key(), error.message),
        ..error
    }
}

impl Walk<'_> {
    pub(crate) async fn patience(&self, stated: Option<Duration>) -> Result<Patience> {
        let autoscalers = self.kubernetes()?.autoscalers().await?;
        Ok(Patience::new(
            stated,
            self.site.facts.adds_nodes || autoscalers.values().any(|it| it.0 > 0),
        ))
    }
}

/// Whether the same call may do better in a moment. A new endpoint, and a new access entry, take one.
fn may_pass(error: &Error) -> bool {
    !matches!(error.fault, Fault::Invalid | Fault::Denied)
}

async fn patiently<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    let pace = Pace::retrying();
    loop {
        match call().await {
            Err(error) if may_pass(&error) && pace.waited() < API_PATIENCE => pace.pause().await,
            result => return result,
        }
    }
}
