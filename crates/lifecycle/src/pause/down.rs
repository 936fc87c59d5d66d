//! Pausing: the autoscalers, then the groups, and last a control plane of our own.

use std::collections::BTreeMap;

use clusterwright_engine::{
    Action, Change, Error, Executor, Fault, Inventory, Key, Record, Result, Scope,
};
use clusterwright_k8s::Budgets;
use clusterwright_nodes::{Cost, NodeCloud, Size, count};
use serde::Serialize;

use super::{AUTOSCALER, keeps_running, scaling};
use crate::destroy::deletion;
use crate::pins::{Paused, Phase, Pin, Upgrading};
use crate::provider::{Provider, Teardown};
use crate::status::recorded_input;
use crate::steward::Steward;
use crate::{Failure, PlanDocument, Review};

/// What a pause has done.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Pause {
    /// Its changes.
    #[serde(flatten)]
    pub plan: PlanDocument,
    /// What is still charged for.
    pub costs: Vec<Cost>,
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn plan_pause(&self) -> Result<Review, Failure> {
        let (live, home) = self.running().await?;
        let record = home.record.clone()?;
        let paused = Paused::read(record.as_ref())?;
        if paused.is_none()
            && (Upgrading::read(record.as_ref())?.is_some()
                || self.provider.standing(&live).is_some_and(|it| it.is_busy))
        {
            return Err(Error::invalid(
                "a change of the control plane or of its version is unfinished",
            )
            .remedy("Finish it first, with the command that began it.")
            .into());
        }
        if P::control_plane_machines(&live).is_some() {
            // Its machines can be made again only from its file.
            recorded_input(&home.records, record.as_ref())
                .await
                .map_err(|_| {
                    Error::invalid(
                        "the record holds no file that the control plane could be resumed from",
                    )
                    .remedy("Apply the cluster's file first.")
                })?;
        }
        let mut plan = self.document(&home, Scope::Cluster);
        let autoscalers = self.autoscalers(&live, paused.as_ref()).await?.into_iter();
        let running = autoscalers.filter(|(_, replicas)| *replicas > 0);
        plan.changes.extend(
            running.map(|(name, replicas)| {
                scaling(Key::new(AUTOSCALER, name), "replicas", replicas, 0)
            }),
        );
        for (key, size) in self
            .sizes(&live, paused.as_ref())
            .await?
            .into_iter()
            .filter(|(_, it)| it.desired > 0)
        {
            let mut change = scaling(key, "desiredCapacity", size.desired, 0);
            change.notes.push(format!(
                "terminates {}, with no drain and whatever their budgets",
                count(size.desired as usize)
            ));
            plan.changes.push(Change {
                destructive: true,
                ..change
            });
        }
        let teardown = self.provider.observe_teardown(BTreeMap::new()).await?;
        plan.changes.extend(
            teardown
                .loose_machines()
                .into_iter()
                .map(|key| Change::new(Action::Delete, key, Vec::new())),
        );
        if let Some(machines @ 1..) = P::control_plane_machines(&live) {
            let mut change = scaling(
                self.provider.cluster_key(),
                "runningMachines",
                machines as u32,
                0,
            );
            change
                .notes
                .push("deletes its machines, and keeps etcd's disks".to_owned());
            plan.changes.push(Change {
                destructive: true,
                ..change
            });
        }
        let is_settled =
            plan.changes.is_empty() && paused.is_some_and(|it| it.phase == Phase::Paused);
        Ok(Review {
            is_settled,
            ..Review::of(plan, home)
        })
    }

    pub(crate) async fn pause(&self, review: &Review) -> Result<Pause, Failure> {
        let mut plan = review.plan.clone();
        if !review.is_settled {
            review.ensure_actionable()?;
            let (lease, record) = self.take_lease(&review.home.records, &review.plan).await?;
            let result = Box::pin(self.wind_down(review, self.executor(&lease), &record)).await;
            plan.revision = self.release(lease, result, |_| {}).await?;
        }
        let mut costs = self
            .provider
            .observe_teardown(BTreeMap::new())
            .await?
            .costs();
        costs.push(Cost {
            what: "the volumes of claims, and the record's bucket",
            count: None,
        });
        Ok(Pause { plan, costs })
    }

    async fn wind_down(
        &self,
        review: &Review,
        executor: Executor<'_, P::Cloud>,
        record: &Record,
    ) -> Result<u64, Failure> {
        let mut paused = Paused::read(Some(record))?.unwrap_or_else(|| Paused {
            phase: Phase::Quieting,
            who: self.provider.place().caller.to_owned(),
            since: self.settings.clock.now(),
            autoscalers: BTreeMap::new(),
            groups: BTreeMap::new(),
        });
        let live = executor.supervise(self.observe_all_machines()).await?;
        // Nothing is stopped for a pause that could not go on.
        self.sizes(&live, Some(&paused)).await?;
        let mut running = executor
            .supervise(self.autoscalers(&live, Some(&paused)))
            .await??;
        for (name, replicas) in running.iter().filter(|(_, it)| **it > 0) {
            paused.autoscalers.entry(name.clone()).or_insert(*replicas);
        }
        if paused.phase == Phase::Resuming {
            paused.phase = Phase::Quieting;
        }
        let revision = self.begin_with(review, &executor, record, &paused).await?;
        running.retain(|name, _| paused.autoscalers.contains_key(name));
        self.scale_autoscalers(&executor, running.into_keys().map(|it| (it, 0)).collect())
            .await?;

        // Only now do the sizes hold still.
        let (live, _) = executor.supervise(self.running()).await??;
        let wanted = executor
            .supervise(self.autoscalers(&live, Some(&paused)))
            .await??;
        // It may have been started again just after it was seen to have stopped.
        if let Some((name, _)) = wanted.iter().find(|(_, replicas)| **replicas > 0) {
            return Err(Failure::of(&Key::new(AUTOSCALER, name), keeps_running()));
        }
        for (key, size) in self.sizes(&live, Some(&paused)).await? {
            paused.groups.entry(key).or_insert(size);
        }
        paused.phase = Phase::Pausing;
        executor.lease.update(|record| paused.write(record)).await?;
        let emptied = paused.groups.keys().map(|key| (key.clone(), None));
        self.resize_groups(&executor, &live, emptied.collect())
            .await?;
        let teardown = executor
            .supervise(self.provider.observe_teardown(BTreeMap::new()))
            .await??;
        let loose = deletion::<P>(
            teardown.inventory(),
            Scope::Keys(teardown.loose_machines().into_iter().collect()),
        )?;
        Failure::check(&executor.run(&loose).await, |_| None)?;
        if P::control_plane_machines(&live).is_some() {
            let step = executor.step(self.provider.cluster_key());
            let stop = step.carry_out(Action::Update, || P::stop_control_plane(&step));
            executor
                .supervise(stop)
                .await?
                .map_err(|error| Failure::of(step.key(), error))?;
        }
        paused.phase = Phase::Paused;
        executor.lease.update(|record| paused.write(record)).await?;
        Ok(revision)
    }

    /// A group whose size is saved may be in any state. The pause itself may be what it is busy with.
    async fn sizes(
        &self,
        live: &Inventory<P::Cloud>,
        paused: Option<&Paused>,
    ) -> Result<Vec<(Key, Size)>, Failure> {
        let known = |(key, size): (Key, Result<Size>)| match (
            size,
            paused.and_then(|it| it.groups.get(&key)),
        ) {
            (Ok(size), _) | (Err(_), Some(&size)) => Ok((key, size)),
            (Err(error), None) if error.fault != Fault::Invalid => Err(Failure::of(&key, error)),
            (Err(error), None) => {
                let error = Error::invalid(format!("it cannot be paused while {error}"));
                Err(Failure::of(
                    &key,
                    error.remedy("See to that first, with `apply` or by hand."),
                ))
            }
        };
        self.provider
            .sizes(live)
            .await
            .into_iter()
            .map(known)
            .collect()
    }

    /// By `namespace/name`, the replicas that each should have. Once they have been stopped, the pause
    /// itself may be why the API is away.
    async fn autoscalers(
        &self,
        live: &Inventory<P::Cloud>,
        paused: Option<&Paused>,
    ) -> Result<BTreeMap<String, u32>> {
        let were_stopped =
            paused.is_some_and(|it| matches!(it.phase, Phase::Pausing | Phase::Paused));
        if P::control_plane_machines(live) == Some(0) {
            return Ok(BTreeMap::new());
        }
        match async {
            self.provider
                .cloud()
                .kubernetes()
                .await?
                .autoscalers()
                .await
        }
        .await
        {
            Ok(found) => Ok(found
                .into_iter()
                .map(|(name, (wanted, _))| (name, wanted))
                .collect()),
            Err(error)
                if error.fault == Fault::Unreachable
                    && (were_stopped || self.settings.budgets == Budgets::Override) =>
            {
                Ok(BTreeMap::new())
            }
            Err(error) if error.fault == Fault::Unreachable => {
                let remedy = format!(
                    "{} --force pauses without stopping them.",
                    error.remedy.as_deref().unwrap_or_default()
                );
                Err(Error::new(
                    error.fault,
                    format!("autoscalers cannot be looked for, because {error}"),
                )
                .remedy(remedy.trim()))
            }
            Err(error) => Err(error),
        }
    }
}
