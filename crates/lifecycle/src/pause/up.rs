//! Resuming: a control plane of our own, then the groups, the autoscalers and the platform.

use std::collections::BTreeMap;
use std::time::Duration;

use clusterwright_engine::{
    Action, Change, Error, Event, Executor, Fault, FieldChange, Inventory, Key, Pace, Record, Scope,
};
use clusterwright_nodes::{NodeCloud, Waypoint};
use clusterwright_rollout::Pod;

use super::{AUTOSCALER, scaling};
use crate::pins::{Installed, Paused, Phase, Pin};
use crate::provider::Provider;
use crate::status::recorded_input;
use crate::steward::Steward;
use crate::upgrade::Trip;
use crate::{Failure, PlanDocument, Review};

/// Kubernetes takes about a minute to collect the pods of a Node that has gone.
const COLLECTION: Duration = Duration::from_mins(3);

impl<P: Provider> Steward<P> {
    pub(crate) async fn plan_resume(&self) -> Result<Review, Failure> {
        let (live, home) = self.running().await?;
        let mut plan = self.document(&home, Scope::Cluster);
        let Some(paused) = Paused::read(home.record.clone()?.as_ref())? else {
            return Ok(Review {
                is_settled: true,
                ..Review::of(plan, home)
            });
        };
        if let Some(waypoint) = self.own_control_plane(&live) {
            let (record, key) = (home.record.clone()?, self.provider.cluster_key());
            let input = recorded_input(&home.records, record.as_ref()).await?;
            // The recorded file may hold edits that were never made, so all that it would do is shown.
            let staged = self.at(Some(waypoint));
            match Box::pin(staged.draft(
                &input.spec,
                std::slice::from_ref(&key),
                &live,
                record.as_ref(),
            ))
            .await
            {
                Ok(draft) => plan.changes.extend(draft.plan.changes().cloned()),
                // The attempt is what lets an apply mend it.
                Err(failure) => {
                    let status = FieldChange::new("status", "PAUSED", "ACTIVE");
                    plan.changes
                        .push(Change::new(Action::Update, key, vec![status]));
                    plan.warnings.push(format!(
                        "The control plane is likely not to start: {failure}"
                    ));
                }
            }
        }
        let sizes = BTreeMap::from_iter(self.provider.sizes(&live).await);
        for (key, size) in paused.groups {
            match sizes.get(&key) {
                Some(now) => plan.changes.push(scaling(
                    key,
                    "desiredCapacity",
                    now.as_ref().map_or(0, |it| it.desired),
                    size.desired,
                )),
                None => plan.warnings.push(format!(
                    "{key} has been deleted since the pause. The next apply makes it again."
                )),
            }
        }
        let autoscalers = paused.autoscalers.into_iter();
        plan.changes.extend(
            autoscalers.map(|(name, replicas)| {
                scaling(Key::new(AUTOSCALER, name), "replicas", 0, replicas)
            }),
        );
        Ok(Review::of(plan, home))
    }

    pub(crate) async fn resume(&self, review: &Review) -> Result<PlanDocument, Failure> {
        let mut plan = review.plan.clone();
        let has_platform = Installed::read(review.home.record.clone()?.as_ref())?.is_some();
        if !review.is_settled {
            review.ensure_actionable()?;
            let (lease, record) = self.take_lease(&review.home.records, &review.plan).await?;
            let result =
                Box::pin(self.wake(review, self.executor(&lease), &record, has_platform)).await;
            plan.revision = self.release(lease, result, |_| {}).await?;
            if has_platform {
                plan.outputs = self.outputs(None).await;
            }
        }
        Ok(plan)
    }

    async fn wake(
        &self,
        review: &Review,
        mut executor: Executor<'_, P::Cloud>,
        record: &Record,
        has_platform: bool,
    ) -> Result<u64, Failure> {
        let Some(mut paused) = Paused::read(Some(record))? else {
            return Err(Error::invalid(
                "another run has resumed the cluster since this plan was made",
            )
            .into());
        };
        paused.phase = Phase::Resuming;
        let revision = self.begin_with(review, &executor, record, &paused).await?;
        let (live, _) = executor.supervise(self.running()).await??;
        if let Some(waypoint) = self.own_control_plane(&live) {
            let input = recorded_input(&review.home.records, Some(record)).await?;
            let trip = Trip {
                spec: &input.spec,
                records: &review.home.records,
                approved: &review.plan.changes,
            };
            Box::pin(self.apply_part(
                waypoint,
                &[self.provider.cluster_key()],
                trip,
                &mut executor,
            ))
            .await?;
        }
        let mut sizes = paused.groups.clone();
        sizes.retain(|key, _| live.contains(key));
        let sizes = sizes.into_iter().map(|(key, size)| (key, Some(size)));
        let resized = self.resize_groups(&executor, &live, sizes.collect()).await;
        // An autoscaler may make up for a group that fails.
        let autoscalers = paused.autoscalers.into_iter().collect();
        Failure::both(
            resized,
            self.scale_autoscalers(&executor, autoscalers).await,
        )?;
        executor.lease.update(Paused::clear).await?;
        if has_platform {
            let recovery = async {
                self.await_stale_pods().await?;
                self.bare_site().await?.await_recovery(&executor).await
            };
            match executor.supervise(recovery).await? {
                Err(error) if error.fault == Fault::Unreachable => {
                    self.settings.events.send(Event::Warning(format!(
                        "The platform was not checked, because {error}"
                    )));
                }
                outcome => outcome.map_err(|it| {
                    Failure::from(it.remedy(
                        "The cluster is resumed. `apply` mends the step, or waits for it again.",
                    ))
                })?,
            }
        }
        Ok(revision)
    }

    /// The version at which a self-managed control plane starts again.
    fn own_control_plane(&self, live: &Inventory<P::Cloud>) -> Option<Waypoint> {
        let standing = self.provider.standing(live).filter(|it| !it.is_hosted)?;
        Some(Waypoint {
            version: standing.version,
            is_last: false,
            is_upgrade: false,
        })
    }

    /// The pods of the old nodes count as Ready until Kubernetes collects them.
    async fn await_stale_pods(&self) -> Result<(), Error> {
        let (kubernetes, pace) = (self.provider.cloud().kubernetes().await?, Pace::polling());
        while pace.waited() < COLLECTION {
            let state = kubernetes.state().await?;
            let is_stale = |pod: &&Pod| {
                pod.ready
                    && pod
                        .node
                        .as_ref()
                        .is_some_and(|it| !state.nodes.contains_key(it))
            };
            let Some(pod) = state.pods.values().find(is_stale) else {
                break;
            };
            let waiting =
                format!("waiting for Kubernetes to notice that the node of {pod} has gone");
            self.settings.events.send(Event::Waiting(waiting));
            pace.pause().await;
        }
        Ok(())
    }
}
