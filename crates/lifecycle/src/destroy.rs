//! Removing a cluster: a plan against an empty graph, repeated until nothing is left.

use std::collections::BTreeMap;

use clusterwright_engine::{
    Error, Event, Executor, Graph, Inventory, Pace, Plan, Record, RevisionDetail, Scope,
};
use serde::Serialize;

use crate::plan::{ensure_known, refused};
use crate::provider::{Provider, Teardown};
use crate::steward::Steward;
use crate::{Failure, Review};

/// Something that `destroy` leaves on purpose.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Kept {
    /// What sort of thing it is.
    pub kind: &'static str,
    /// The cloud's name for it.
    pub id: String,
    /// Why it stays.
    pub reason: &'static str,
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn plan_destroy(&self) -> Result<Review, Failure> {
        let mut teardown = self.provider.observe_teardown(BTreeMap::new()).await?;
        self.provider.ensure_right_sort(teardown.inventory())?;
        if teardown.inventory().owners().is_empty() {
            self.ensure_not_foreign(teardown.inventory())?;
        }
        let home = self.home(teardown.inventory()).await?;
        let record = home.record.clone()?;
        if let Some(record) = record.as_ref().filter(|_| teardown.needs_pins()) {
            teardown = self.provider.observe_teardown(record.pins.clone()).await?;
        }
        let mut plan = self.document(&home, Scope::Cluster);
        plan.changes = deletion::<P>(teardown.inventory(), Scope::Cluster)?
            .changes()
            .cloned()
            .collect();
        if let Err(error) = teardown.ensure_all_can_go() {
            plan.changes
                .retain(|change| !teardown.must_keep(&change.kind));
            plan.warnings
                .push(format!("Destroy cannot finish: {error}."));
        }
        Ok(Review {
            is_settled: teardown.inventory().keys().next().is_none() && record.is_none(),
            ..Review::of(plan, home)
        })
    }

    pub(crate) async fn destroy(&self, review: &Review) -> Result<Vec<Kept>, Failure> {
        review.ensure_actionable()?;
        if review.is_settled {
            return Ok(Vec::new());
        }
        let (lease, record) = self.take_lease(&review.home.records, &review.plan).await?;
        if let Err(failure) = self
            .delete_everything(review, self.executor(&lease), record)
            .await
        {
            return self.release(lease, Err(failure), |_| {}).await;
        }
        let kept = self.kept(review).await;
        lease.erase_record().await?;
        Ok(kept)
    }

    async fn delete_everything(
        &self,
        review: &Review,
        mut executor: Executor<'_, P::Cloud>,
        record: Record,
    ) -> Result<(), Failure> {
        let mut teardown = executor
            .supervise(self.begin_destroy(review, &executor, &record))
            .await??;
        let pace = Pace::retrying();
        for round in 0.. {
            let plan = deletion::<P>(teardown.inventory(), teardown.next_scope())?;
            if plan.is_empty() {
                break;
            }
            executor.cloud = teardown.cloud().clone().into();
            Failure::check(&executor.run(&plan).await, |_| None)?;
            let look_again = async {
                // By now only listings that lag can still show anything.
                if round >= 2 {
                    pace.pause().await;
                }
                self.provider.observe_teardown(teardown.pins()).await
            };
            teardown = executor.supervise(look_again).await??;
            self.ensure_owned_by(&record.cluster_id, teardown.inventory())?;
        }
        Ok(teardown.ensure_all_can_go()?)
    }

    /// Makes sure that the whole job can be done before doing any of it.
    async fn begin_destroy(
        &self,
        review: &Review,
        executor: &Executor<'_, P::Cloud>,
        record: &Record,
    ) -> Result<P::Teardown, Failure> {
        if review.plan.cluster_id.as_ref() != Some(&record.cluster_id) {
            let error =
                Error::invalid("another cluster has taken this name since the plan was made");
            return Err(error
                .remedy("Nothing was deleted. Run the command again to see it.")
                .into());
        }
        if record.expected(self.settings.clock.now()).next().is_some() {
            self.observe_after(record).await;
        }
        let teardown = self.provider.observe_teardown(record.pins.clone()).await?;
        self.ensure_owned_by(&record.cluster_id, teardown.inventory())?;
        let changes = deletion::<P>(teardown.inventory(), Scope::Cluster)?
            .changes()
            .cloned()
            .collect();
        let detail = RevisionDetail {
            documents: Vec::new(),
            changes,
        };
        executor
            .lease
            .begin_revision(&detail, |record| record.pins.extend(teardown.pins()))
            .await?;
        if !teardown.wind_down(&self.settings.events).await {
            return Ok(teardown);
        }
        let teardown = self.provider.observe_teardown(teardown.pins()).await?;
        self.ensure_owned_by(&record.cluster_id, teardown.inventory())?;
        Ok(teardown)
    }

    async fn kept(&self, review: &Review) -> Vec<Kept> {
        let volumes = self.provider.data_volumes().await.unwrap_or_else(|error| {
            let warning = format!(
                "Volumes that Kubernetes made may remain. They were not listed, because {error}"
            );
            self.settings.events.send(Event::Warning(warning));
            Vec::new()
        });
        let volume = |id| Kept {
            kind: "volume",
            id,
            reason: "holds the data of a PersistentVolume",
        };
        let store = Kept {
            kind: "store",
            id: review.home.records.store_url(),
            reason: "is shared with other clusters",
        };
        let others = self.provider.kept().await;
        volumes
            .into_iter()
            .map(volume)
            .chain(others)
            .chain([store])
            .collect()
    }
}

pub(crate) fn deletion<P: Provider>(
    inventory: &Inventory<P::Cloud>,
    scope: Scope,
) -> Result<Plan<P::Cloud>, Failure> {
    let plan = Plan::new(&Graph::default(), inventory, &BTreeMap::new(), scope);
    ensure_known(plan.unknown())?;
    match plan.refusals() {
        [] => Ok(plan),
        refusals => Err(refused::<P>(refusals, None)),
    }
}
