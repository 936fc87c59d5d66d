//! Giving up a cluster's machines for a while, and getting them back.
//!
//! Each size is in the record before anything changes it, and stays there until a resume has succeeded.
//! An entry is only ever added, so no rerun can take the zeros of a pause for the sizes to come back to.

mod down;
mod up;

use std::time::Duration;

use clusterwright_engine::{
    Action, Change, Error, Executor, FieldChange, Inventory, Key, Pace, Record, Result,
    RevisionDetail,
};
use clusterwright_nodes::{NodeCloud, Size};
use futures::future::join_all;

pub use self::down::Pause;
use crate::forgotten::last_applied;
use crate::pins::{Paused, Phase, Pin};
use crate::provider::Provider;
use crate::steward::{Home, Steward};
use crate::{Failure, Problem, Review};

const AUTOSCALER: &str = "autoscaler";
/// How long an autoscaler's pods have to stop.
const AUTOSCALER_PATIENCE: Duration = Duration::from_mins(2);

/// A resume may fail for a reason that only an apply can remove. So it gives a warning then.
pub(crate) fn ensure_awake(record: Option<&Record>) -> Result<Option<String>> {
    let Some(Paused {
        phase, who, since, ..
    }) = Paused::read(record)?
    else {
        return Ok(None);
    };
    let state = match phase {
        Phase::Quieting | Phase::Pausing => "partly paused",
        Phase::Paused => "paused",
        Phase::Resuming => {
            let warning = "A resume is unfinished. Run `clusterwright resume` afterwards, to restore the saved sizes.";
            return Ok(Some(warning.to_owned()));
        }
    };
    Err(Error::invalid(format!(
        "the cluster is {state}, since {who} paused it at {since:.0}"
    ))
    .remedy("Nothing was changed. Run `clusterwright resume` first."))
}

impl<P: Provider> Steward<P> {
    /// The revision keeps the files that were last applied.
    async fn begin_with(
        &self,
        review: &Review,
        executor: &Executor<'_, P::Cloud>,
        record: &Record,
        paused: &Paused,
    ) -> Result<u64> {
        if review.plan.cluster_id.as_ref() != Some(&record.cluster_id) {
            return Err(Error::invalid(
                "another cluster has taken this name since the plan was made",
            ));
        }
        let documents = last_applied(&review.home.records, Some(record)).await?;
        let detail = RevisionDetail {
            documents,
            changes: review.plan.changes.clone(),
        };
        executor
            .lease
            .begin_revision(&detail, |record| paused.write(record))
            .await
    }

    async fn running(&self) -> Result<(Inventory<P::Cloud>, Home), Failure> {
        let live = self.observe_all_machines().await;
        if live.errors().next().is_some() {
            return Err(Failure::merged(live.errors().cloned().map(Problem::from)));
        }
        self.ensure_not_foreign(&live)?;
        self.provider
            .standing(&live)
            .ok_or_else(|| self.no_cluster())?;
        let home = self.home(&live).await?;
        Ok((live, home))
    }

    async fn scale_autoscalers(
        &self,
        executor: &Executor<'_, P::Cloud>,
        replicas: Vec<(String, u32)>,
    ) -> Result<(), Failure> {
        for (name, replicas) in replicas {
            let step = executor.step(Key::new(AUTOSCALER, &name));
            let scale = || async {
                let (kubernetes, pace) = (step.cloud().kubernetes().await?, Pace::polling());
                kubernetes.scale_autoscaler(&name, replicas).await?;
                let is_running = |it: &(u32, u32)| *it != (0, 0);
                while replicas == 0
                    && kubernetes
                        .autoscalers()
                        .await?
                        .get(&name)
                        .is_some_and(is_running)
                {
                    if pace.waited() >= AUTOSCALER_PATIENCE {
                        return Err(keeps_running());
                    }
                    pace.pause().await;
                }
                Ok(())
            };
            executor
                .supervise(step.carry_out(Action::Update, scale))
                .await?
                .map_err(|error| Failure::of(step.key(), error))?;
        }
        Ok(())
    }

    async fn resize_groups(
        &self,
        executor: &Executor<'_, P::Cloud>,
        live: &Inventory<P::Cloud>,
        sizes: Vec<(Key, Option<Size>)>,
    ) -> Result<(), Failure> {
        let mut resizes = Vec::new();
        for (key, size) in sizes {
            let step = executor.step(key);
            resizes.push(async move {
                let outcome = step
                    .carry_out(Action::Update, || P::resize(&step, live, size))
                    .await;
                outcome.map_err(|error| Failure::of(step.key(), error))
            });
        }
        executor
            .supervise(join_all(resizes))
            .await?
            .into_iter()
            .fold(Ok(()), Failure::both)
    }
}

fn keeps_running() -> Error {
    Error::invalid("it keeps running, and would replace the machines").remedy(
        "Suspend whatever scales it up again, such as Argo CD or Flux, and run the command again.",
    )
}

fn scaling(key: Key, field: &str, from: u32, to: u32) -> Change {
    Change::new(Action::Update, key, vec![FieldChange::new(field, from, to)])
}
