//! Resuming: a control plane of our own, then the groups, the autoscalers and the platform.

use std::collections::BTreeMap;

use clusterwright_engine::{
    Action, Change, Error, Event, Executor, Fault, FieldChange, Key, Record, Scope,
};
use clusterwright_nodes::Waypoint;

use super::{AUTOSCALER, scaling};
use crate::pins::{Installed, Paused, Phase, Pin};
use crate::provider::Provider;
use crate::status::recorded_input;
use crate::steward::Steward;
use crate::upgrade::Trip;
use crate::{Failure, PlanDocument, Review};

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
        if P::control_plane_machines(&live).is_some() {
            let status = FieldChange::new("status", "PAUSED", "ACTIVE");
            plan.changes.push(Change::new(
                Action::Update,
                self.provider.cluster_key(),
                vec![status],
            ));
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
        if let Some(standing) = self.provider.standing(&live).filter(|it| !it.is_hosted) {
            let input = recorded_input(&review.home.records, Some(record)).await?;
            // Certificates may have come due meanwhile, and machines that are replaced for that lose nothing.
            let approved = [Change {
                destructive: true,
                ..Change::new(Action::Update, self.provider.cluster_key(), Vec::new())
            }];
            let trip = Trip {
                spec: &input.spec,
                records: &review.home.records,
                approved: &approved,
            };
            let waypoint = Waypoint {
                version: standing.version,
                is_last: false,
                is_upgrade: false,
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
        self.resize_groups(
            &executor,
            &live,
            sizes
                .into_iter()
                .map(|(key, size)| (key, Some(size)))
                .collect(),
        )
        .await?;
        self.scale_autoscalers(&executor, paused.autoscalers.into_iter().collect())
            .await?;
        // From here on `apply` works again, and it may be what mends a step that does not come back.
        executor.lease.update(Paused::clear).await?;
        if has_platform {
            let recovery = async { self.bare_site().await?.await_recovery(&executor).await };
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
}
