//! How an installed platform stands, from the cluster alone.

use std::time::Duration;

use clusterwright_engine::{Action, Change, Executor, Key, Result};
use serde::Serialize;

use crate::PLATFORM;
use crate::health;
use crate::install::{await_objects, blame};
use crate::object::Name;
use crate::outputs::OutputValue;
use crate::site::{Site, Walk};
use crate::stored::{Archive, Keys, Ledger};

/// How long a step has to work again once its nodes are back.
const RECOVERY: Duration = Duration::from_mins(10);

/// How a platform stands.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlatformStatus {
    /// Its name.
    pub name: String,
    /// In their order.
    pub steps: Vec<StepStatus>,
    /// With their secrets, until those are masked.
    pub outputs: Vec<OutputValue>,
}

/// How one step of a platform stands.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepStatus {
    /// Its name.
    pub name: String,
    /// `WORKING`, `DEGRADED`, `UNFINISHED` if a run stopped in it, or `PENDING` if none has come to it.
    pub status: &'static str,
    /// How many objects it has.
    pub objects: usize,
    /// What is wrong with them.
    pub issues: Vec<String>,
}

impl PlatformStatus {
    /// Whether every step does.
    pub fn works(&self) -> bool {
        self.steps.iter().all(|it| it.status == "WORKING")
    }
}

impl Site {
    /// Judges the platform, if there is one.
    pub async fn judge(&self) -> Result<Option<PlatformStatus>> {
        let Some(mut walk) = self.installed().await? else {
            return Ok(None);
        };
        let mut steps = Vec::new();
        for step in &walk.ledger.steps {
            let mut complaints = Vec::new();
            for name in step.objects.iter().flatten() {
                complaints.push(walk.complaint(name));
            }
            let objects = complaints.len();
            let issues = Vec::from_iter(crate::together(complaints).await?.into_iter().flatten());
            let status = match &step.objects {
                None => "PENDING",
                Some(_) if !issues.is_empty() => "DEGRADED",
                Some(_) if step.is_unfinished => "UNFINISHED",
                Some(_) => "WORKING",
            };
            steps.push(StepStatus {
                name: step.name.clone(),
                status,
                objects,
                issues,
            });
        }
        Ok(Some(PlatformStatus {
            name: walk.ledger.name.clone(),
            steps,
            outputs: walk.read_outputs().await?,
        }))
    }

    /// The platform's outputs, with their secrets.
    pub async fn outputs(&self) -> Result<Vec<OutputValue>> {
        match self.installed().await? {
            Some(mut walk) => walk.read_outputs().await,
            None => Ok(Vec::new()),
        }
    }

    /// Waits until each step that has worked does so again. It applies nothing.
    pub async fn await_recovery<C: Send + Sync + 'static>(
        &self,
        executor: &Executor<'_, C>,
    ) -> Result<()> {
        let Some(walk) = self.installed().await? else {
            return Ok(());
        };
        for installed in walk.ledger.steps.iter().take_while(|it| !it.is_unfinished) {
            let Some(names) = &installed.objects else {
                break;
            };
            let step = executor.step(Key::new(PLATFORM, &installed.name));
            let work = || await_objects(&walk, &step, Vec::from_iter(names), RECOVERY);
            step.carry_out(Action::Update, work)
                .await
                .map_err(|it| blame(it, &step))?;
        }
        Ok(())
    }

    /// Decrypts the secrets in recorded manifests.
    pub async fn reveal(&self, archive: &mut Archive) -> Result<()> {
        archive.open(&Walk::begin(self).await?.keys)
    }

    /// How the cluster differs from recorded manifests.
    pub async fn drift(&self, mut archive: Archive) -> Result<Vec<Change>> {
        let mut walk = Walk::begin(self).await?;
        archive.open(&walk.keys)?;
        let mut changes = Vec::new();
        for step in &archive.steps {
            let mut objects = step.to_objects();
            walk.keep_made_up(&mut objects, false).await?;
            objects
                .iter()
                .filter(|it| it.name.is("Secret"))
                .for_each(|it| walk.values.conceal_data(&it.manifest));
            for sighting in walk.sight(&objects, &step.yields_to).await? {
                changes.extend(
                    sighting
                        .difference
                        .map(|it| it.to_change(sighting.object, &step.name, &walk.values)),
                );
            }
        }
        Ok(changes)
    }

    /// Lost keys cost only the secrets here. A plan reports the loss.
    async fn installed(&self) -> Result<Option<Walk<'_>>> {
        let Some(kubernetes) = &self.kubernetes else {
            return Ok(None);
        };
        let Some(ledger) = Ledger::read(kubernetes).await? else {
            return Ok(None);
        };
        let keys = Keys::read(kubernetes, &ledger).await.unwrap_or_default();
        let mut walk = Walk::with(self, Some(ledger), keys.clone());
        keys.secrets
            .into_iter()
            .for_each(|(name, it)| walk.values.set(format!("secrets.{name}"), Some(it)));
        walk.conceal_installed().await;
        Ok(Some(walk))
    }
}

impl Walk<'_> {
    async fn complaint(&self, name: &Name) -> Result<Option<String>> {
        let Some((_, live)) = self.kinds.find(name).await? else {
            return Ok(
                (!self.ledger.finished.contains_key(name)).then(|| format!("{name} is missing"))
            );
        };
        let verdict = health::judge(self.kubernetes()?, name, &live).await?;
        Ok(verdict.complaint().map(|it| self.values.redact(it)))
    }
}
