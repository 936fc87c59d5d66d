//! Taking an upgrade's steps.

use std::time::Duration;

use clusterwright_engine::{
    Action, Change, Error, Event, Executor, Fault, Key, Pace, Record, Records, Result,
};
use clusterwright_nodes::{Concern, NodeCloud, Waypoint};
use clusterwright_spec::AnySpec;

use super::findings::unhealthy;
use super::itinerary::{Chore, Leg, Work};
use super::{Journey, UPGRADE, ensure_unblocked};
use crate::Failure;
use crate::pins::{Pin, Upgrading};
use crate::plan::{Draft, ensure_known};
use crate::provider::{Blueprint, Provider};
use crate::steward::Steward;

/// How long a cluster has to become healthy before the next minor version.
const RECOVERY: Duration = Duration::from_mins(10);
/// How long the API may be away as its servers are exchanged.
const API_PATIENCE: Duration = Duration::from_mins(2);

/// What every step of a run has in common.
#[derive(Clone, Copy)]
pub(crate) struct Trip<'a> {
    pub(crate) spec: &'a AnySpec,
    pub(crate) records: &'a Records,
    /// The plan that the run began with, which was held to the approved one.
    pub(crate) approved: &'a [Change],
}

impl<P: Provider> Steward<P> {
    /// Takes the steps that come before the files can be applied as they are, and plans that anew.
    pub(crate) async fn travel(
        &self,
        journey: &Journey,
        trip: Trip<'_>,
        executor: &mut Executor<'_, P::Cloud>,
    ) -> Result<Draft<P>, Failure> {
        let mut is_checked = !journey.is_resumed;
        for leg in journey.legs.iter().take_while(|it| it.work != Work::Rest) {
            self.enter(journey, leg, executor).await?;
            // A move that an earlier run began cannot be held back.
            let is_under_way =
                journey.standing.is_busy && leg.version == journey.standing.version.next();
            if leg.moves_control_plane() && !is_checked && !is_under_way {
                executor
                    .supervise(self.check_again(trip.spec, leg))
                    .await??;
            }
            is_checked = false;
            self.take(journey, leg, trip, executor).await?;
        }
        let rest = Leg {
            work: Work::Rest,
            version: journey.destination,
        };
        self.enter(journey, &rest, executor).await?;
        let waypoint = Waypoint {
            version: journey.destination,
            is_last: true,
            is_upgrade: true,
        };
        executor
            .supervise(self.redraft(waypoint, &[], trip))
            .await?
    }

    /// Takes the steps that come after, and ends the upgrade.
    pub(crate) async fn arrive(
        &self,
        journey: &Journey,
        trip: Trip<'_>,
        executor: &mut Executor<'_, P::Cloud>,
    ) -> Result<(), Failure> {
        for leg in journey
            .legs
            .iter()
            .skip_while(|it| it.work != Work::Rest)
            .skip(1)
        {
            self.enter(journey, leg, executor).await?;
            self.take(journey, leg, trip, executor).await?;
        }
        self.extend_deadline(executor);
        Ok(executor.lease.update(Upgrading::clear).await?)
    }

    async fn enter(
        &self,
        journey: &Journey,
        leg: &Leg,
        executor: &mut Executor<'_, P::Cloud>,
    ) -> Result<()> {
        self.extend_deadline(executor);
        let number = journey.legs.iter().take_while(|it| *it != leg).count() + 1;
        self.settings.events.send(Event::Heading(format!(
            "Step {number} of {}: {leg}",
            journey.legs.len()
        )));
        executor
            .lease
            .update(|record| journey.at_step(leg).write(record))
            .await
    }

    async fn take(
        &self,
        journey: &Journey,
        leg: &Leg,
        trip: Trip<'_>,
        executor: &mut Executor<'_, P::Cloud>,
    ) -> Result<(), Failure> {
        let waypoint = Waypoint {
            version: leg.version,
            is_last: leg.version == journey.destination,
            is_upgrade: true,
        };
        match &leg.work {
            Work::OwnControlPlane => {
                self.apply_part(waypoint, &[self.provider.cluster_key()], trip, executor)
                    .await?
            }
            Work::Groups(keys) => self.apply_part(waypoint, keys, trip, executor).await?,
            Work::Chore(chore) => {
                let name = match chore {
                    Chore::ControlPlane => "control-plane",
                    Chore::Addons => "addons",
                    Chore::Fargate => "fargate",
                };
                let step = executor.step(Key::new(UPGRADE, format!("{name}-{}", leg.version)));
                let work = step.carry_out(Action::Update, || {
                    P::do_chore(&step, trip.spec, *chore, leg.version)
                });
                executor
                    .supervise(work)
                    .await?
                    .map_err(|error| Failure::of(step.key(), error))?;
            }
            Work::Rest => unreachable!("the caller applies the files"),
        }
        if leg.moves_control_plane() && journey.unreachable.is_none() {
            executor.supervise(self.await_api()).await??;
        }
        Ok(())
    }

    /// Applies some resources alone, with whatever they need that is missing.
    pub(crate) async fn apply_part(
        &self,
        waypoint: Waypoint,
        keys: &[Key],
        trip: Trip<'_>,
        executor: &mut Executor<'_, P::Cloud>,
    ) -> Result<(), Failure> {
        let Draft { plan, blueprint } = executor
            .supervise(self.redraft(waypoint, keys, trip))
            .await??;
        executor
            .lease
            .update(|record| record.add_claims(&plan))
            .await?;
        executor.cloud = blueprint.cloud().clone().into();
        let report = executor.run(&plan).await;
        let changes = Vec::from_iter(plan.changes().cloned());
        self.finish(trip.spec, executor, &report, &changes).await?;
        Ok(executor
            .lease
            .update(|record| record.settle_claims(&plan, &report))
            .await?)
    }

    /// What is approved for the end of the way is approved for its stops too, resource by resource.
    async fn redraft(
        &self,
        waypoint: Waypoint,
        keys: &[Key],
        trip: Trip<'_>,
    ) -> Result<Draft<P>, Failure> {
        let record: Option<Record> = trip.records.load().await?;
        let staged = self.at(Some(waypoint));
        let draft =
            Box::pin(staged.draft(trip.spec, keys, &self.observe().await, record.as_ref())).await?;
        ensure_known(draft.plan.unknown())?;
        let is_approved = |change: &Change| {
            let is_same = |it: &&Change| it.key() == change.key() && it.destructive;
            trip.approved.iter().find(is_same).is_some_and(|it| {
                (it.action == Action::Delete) == (change.action == Action::Delete)
            })
        };
        if let Some(change) = draft
            .plan
            .changes()
            .find(|it| it.destructive && !is_approved(it))
        {
            let message = format!(
                "the cluster has changed, and the approved plan does not cover the {} of {}",
                change.action,
                change.key()
            );
            return Err(Error::invalid(message)
                .remedy("What was done stays. Run the command again to see what is left.")
                .into());
        }
        Ok(draft)
    }

    async fn check_again(&self, spec: &AnySpec, leg: &Leg) -> Result<(), Failure> {
        let pace = Pace::retrying();
        let is_waived = |concern: Concern| self.settings.wishes.waive.contains(concern.code());
        let mut findings = Vec::new();
        while !is_waived(Concern::Unhealthy) {
            let ailments = match self.ailments(&self.observe().await, true).await {
                Ok(ailments) => ailments,
                Err(error) => vec![error.message],
            };
            if ailments.is_empty() || pace.waited() >= RECOVERY {
                findings.extend(unhealthy(ailments));
                break;
            }
            self.settings.events.send(Event::Waiting(format!(
                "waiting for the cluster to be healthy: {}",
                ailments[0]
            )));
            pace.pause().await;
        }
        let check = async {
            let live = self.observe().await;
            let mut found = self
                .provider
                .findings(spec, &live, &[leg.version], &[])
                .await?;
            found.extend(self.removed_apis(leg.version).await?);
            Result::<_>::Ok(found)
        };
        findings.extend(Box::pin(check).await.unwrap_or_else(|error| {
            let message = format!(
                "the checks for {} were not made, because {error}",
                leg.version
            );
            vec![Concern::NotChecked.error(message, "")]
        }));
        self.waive(&mut findings);
        ensure_unblocked(&findings)
    }

    async fn await_api(&self) -> Result<()> {
        let pace = Pace::retrying();
        loop {
            match async { self.provider.cloud().kubernetes().await?.nodes("").await }.await {
                Err(error) if error.fault != Fault::Denied && pace.waited() < API_PATIENCE => {
                    pace.pause().await
                }
                listing => return listing.map(drop),
            }
        }
    }
}
