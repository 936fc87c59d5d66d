//! Reading the control plane, deciding and acting, until it is as the file says.

mod restore;
mod version;

use std::collections::BTreeMap;
use std::time::Duration;

use clusterwright_engine::{Error, Fault, Pace, Result, Step};
use tokio::time::Instant;

pub use self::version::version_in_snapshot;
use super::condition::Condition;
use super::decide::{Action, Etcd, Origin, Situation, Standing, decide};
use super::drain::drain;
use super::report::{Answer, Member, Order, Report};
use super::{Age, Charter, ControlPlaneSpec, Seat, SeatNumber, State};
use crate::vault::Vault;
use crate::{Cloud, forget_departed_nodes};

/// How long a running machine that is unwell has to get well by itself, as after a reboot.
const AILMENT_PATIENCE: Duration = Duration::from_mins(3);
/// How long the balancers have to find a healthy machine healthy. AWS's can take five minutes.
const BALANCER_PATIENCE: Duration = Duration::from_mins(10);

pub(super) struct Driver<'a, C: Cloud> {
    step: &'a Step<C>,
    spec: &'a ControlPlaneSpec<C>,
    vault: &'a Vault,
    /// Whether the plan showed that machines are replaced.
    may_replace: bool,
    state: State,
    origins: BTreeMap<SeatNumber, Origin>,
    /// The seat whose machine has last shown a quorum.
    witness: Option<SeatNumber>,
    /// When anything was last done, or any seat's condition changed.
    quiet_since: Instant,
    conditions: Vec<Condition>,
}

impl<'a, C: Cloud> Driver<'a, C> {
    pub(super) async fn run(
        step: &'a Step<C>,
        spec: &'a ControlPlaneSpec<C>,
        may_replace: bool,
    ) -> Result<State> {
        let mut driver = Self {
            step,
            spec,
            vault: Vault::of(step.cloud()).await?,
            may_replace,
            state: State::default(),
            origins: BTreeMap::new(),
            witness: None,
            quiet_since: Instant::now(),
            conditions: Vec::new(),
        };
        driver.read().await?;
        driver.restore_if_due().await?;
        driver.prepare_to_move().await?;
        let mut pace = Pace::polling();
        loop {
            let mut action = driver.decide(&Etcd::Unasked);
            if action == Action::Ask {
                let etcd = driver.ask().await?;
                action = driver.decide(&etcd);
            }
            match action {
                Action::Done => break,
                Action::Wait(seat) => {
                    driver.say_what_is_awaited(seat);
                    pace.pause().await;
                }
                action => {
                    driver.act(action).await?;
                    (driver.quiet_since, pace) = (Instant::now(), Pace::polling());
                }
            }
            driver.read().await?;
        }
        driver.finish_moving().await?;
        driver.write_charter(spec.charter.clone()).await?;
        Ok(driver.state)
    }

    /// Also puts back what is missing from the bucket.
    async fn read(&mut self) -> Result<()> {
        self.state = State::read(self.step.cloud()).await?;
        if self.state.age.is_none() {
            // A disk may hold a cluster, and taking it for new could cost that.
            let age = if self.state.seats.is_empty() {
                Age::New
            } else {
                Age::Founded
            };
            age.declare(self.vault).await?;
            self.state.age = Age::read(self.vault).await?;
        }
        let mut charter = self
            .state
            .charter
            .clone()
            .unwrap_or_else(|| self.spec.charter.clone());
        let seats = &self.state.seats;
        charter.leaving = (charter.leaving)
            .filter(|it| seats.len() > 1 && seats.iter().any(|seat| seat.number == *it));
        self.write_charter(charter).await?;

        let conditions = Vec::from_iter(self.state.seats.iter().map(|it| self.state.condition(it)));
        let is_over =
            |(old, new): (&Condition, &Condition)| *old == Condition::Starting && old != new;
        if self.conditions.iter().zip(&conditions).any(is_over) {
            self.quiet_since = Instant::now();
        }
        self.conditions = conditions;
        Ok(())
    }

    async fn write_charter(&mut self, charter: Charter) -> Result<()> {
        if self.state.charter.as_ref() != Some(&charter) {
            charter.write(self.vault).await?;
            self.state.charter = Some(charter);
        }
        Ok(())
    }

    fn charter(&self) -> Charter {
        self.state.charter.clone().expect("reading writes one")
    }

    fn leaving(&self) -> Option<SeatNumber> {
        self.state.charter.as_ref()?.leaving
    }

    fn origin(&self, seat: SeatNumber) -> Origin {
        self.origins
            .get(&seat)
            .copied()
            .unwrap_or(Origin::Untouched)
    }

    fn condition(&self, seat: &Seat) -> Condition {
        let limit = self.step.cloud().campaign().policy().join_timeout;
        match self.state.condition(seat) {
            Condition::Starting if self.quiet_since.elapsed() >= limit => {
                let silence = format!("it is no node after {} minutes", limit.as_secs() / 60);
                Condition::Failed(self.state.last_error(seat).map_or(silence, str::to_owned))
            }
            condition => condition,
        }
    }

    fn decide(&self, etcd: &Etcd) -> Action {
        let standing = |seat: &Seat| {
            let (origin, condition) = (self.origin(seat.number), self.condition(seat));
            // A seat that this run has made is never replaced by it, so the run ends.
            let reasons = (self.may_replace && origin != Origin::Added)
                .then(|| self.spec.reasons(&self.state, seat));
            Standing {
                number: seat.number,
                zone: seat.zone.clone(),
                address: seat.address,
                has_disk: seat.disk.is_some(),
                is_served: seat.machine.as_ref().is_some_and(|it| it.is_served),
                is_outdated: reasons.is_some_and(|it| !it.is_empty()),
                is_cut_off: self.may_replace
                    && origin == Origin::Untouched
                    && self.spec.is_cut_off(seat),
                is_overdue: match condition {
                    Condition::Starting => false,
                    Condition::Failed(_) => true,
                    _ => self.quiet_since.elapsed() >= AILMENT_PATIENCE,
                },
                condition,
                origin,
            }
        };
        decide(&Situation {
            seats: &Vec::from_iter(self.state.seats.iter().map(standing)),
            wanted: self.spec.charter.machines as usize,
            zones: &self.spec.zones,
            is_founded: self.state.age == Some(Age::Founded),
            leaving: self.leaving(),
            etcd,
            is_forced: self.step.cloud().campaign().policy().force,
        })
    }

    /// The seats whose machines may answer, the likeliest first.
    fn witnesses(&self) -> Vec<&Seat> {
        let rank = |seat: &Seat| match self.state.condition(seat) {
            Condition::Healthy => Some(0),
            Condition::Ailing | Condition::Retired => Some(1),
            Condition::Silent => Some(2),
            _ => None,
        };
        let mut seats = Vec::from_iter(self.state.seats.iter().filter(|it| rank(it).is_some()));
        seats.sort_by_key(|it| {
            (
                rank(it),
                self.leaving() == Some(it.number),
                self.witness != Some(it.number),
            )
        });
        seats
    }

    async fn ask(&mut self) -> Result<Etcd> {
        for seat in self.witnesses() {
            if let Answer::Done(report) = self.order(seat, &Order::Report).await?
                && !report.members.is_empty()
            {
                self.witness = Some(seat.number);
                return Ok(Etcd::Members(report.members));
            }
        }
        Ok(Etcd::NoQuorum)
    }

    async fn order(&self, seat: &Seat, order: &Order) -> Result<Answer> {
        match &seat.machine {
            Some(machine) => {
                order
                    .give(
                        self.vault,
                        &machine.instance,
                        self.step.cloud().context().clock,
                    )
                    .await
            }
            None => Ok(Answer::None),
        }
    }

    async fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Add(number, zone) => self.add(number, zone).await,
            Action::FinishLaunch(number) => self.launch(self.state.seat(number)).await,
            Action::Rebuild(number) => {
                self.origins.insert(number, Origin::Rebuilt);
                self.rebuild(self.state.seat(number)).await
            }
            Action::Serve(number) => self.serve(self.state.seat(number)).await,
            Action::Choose(number) => {
                self.ensure_drains_can_run().await?;
                self.write_charter(Charter {
                    leaving: Some(number),
                    ..self.charter()
                })
                .await
            }
            Action::Retire(number) => self.retire(self.state.seat(number)).await,
            Action::RemoveMember(member) => self.remove(member).await,
            Action::Discard(number) => self.discard(self.state.seat(number)).await,
            Action::Fail(error) => Err(error),
            Action::Ask | Action::Wait(_) | Action::Done => unreachable!("the loop sees to these"),
        }
    }

    async fn add(&mut self, number: SeatNumber, zone: String) -> Result<()> {
        if self.state.seats.len() >= self.spec.charter.machines as usize {
            self.ensure_drains_can_run().await?;
        }
        self.origins.insert(number, Origin::Added);
        let launched = self.launch(&Seat::unmade(number, zone)).await;
        // Taking the edit back should leave nothing to do.
        if let Err(Error {
            fault: Fault::Invalid | Fault::Quota,
            ..
        }) = launched
        {
            let seats = self.step.cloud().seats().await?;
            if let Some(seat) = seats
                .iter()
                .find(|it| it.number == number && it.machine.is_none())
            {
                C::release(self.step, seat).await?;
            }
        }
        launched
    }

    async fn launch(&self, seat: &Seat) -> Result<()> {
        self.stage(seat, "launching");
        let restoring = self.charter().restoring.filter(|it| it.seat == seat.number);
        let boot = self.spec.boot(
            self.state.age == Some(Age::New),
            restoring.map(|it| it.snapshot),
        );
        C::launch(
            self.step,
            seat,
            &self.spec.launch,
            &boot,
            &self.spec.marks(),
        )
        .await
    }

    async fn rebuild(&self, seat: &Seat) -> Result<()> {
        self.vacate(seat).await?;
        self.launch(&Seat {
            machine: None,
            ..seat.clone()
        })
        .await
    }

    async fn vacate(&self, seat: &Seat) -> Result<()> {
        let Some(machine) = &seat.machine else {
            return C::vacate(self.step, seat).await;
        };
        self.stage(seat, "deleting its machine");
        C::withdraw(self.step, seat, &self.spec.launch).await?;
        C::vacate(self.step, seat).await?;
        Report::forget(self.vault, &machine.instance).await
    }

    async fn serve(&self, seat: &Seat) -> Result<()> {
        self.stage(seat, "joining the balancers");
        let pace = Pace::polling();
        while !C::serve(self.step, seat, &self.spec.launch).await? {
            if pace.waited() >= BALANCER_PATIENCE {
                let message = format!(
                    "{} says that its API server is ready, but fails a balancer's health check",
                    seat.number
                );
                return Err(Error::invalid(message)
                    .remedy("Look for a firewall rule that keeps the checks out."));
            }
            pace.pause().await;
        }
        Ok(())
    }

    async fn retire(&self, seat: &Seat) -> Result<()> {
        // After a crash, the others may be backends that are not healthy yet.
        for other in self
            .state
            .seats
            .iter()
            .filter(|it| it.number != seat.number)
        {
            self.serve(other).await?;
        }
        if let Some(machine) = &seat.machine {
            drain(self.step, seat, machine).await?;
        }
        self.stage(seat, "leaving the balancers");
        C::withdraw(self.step, seat, &self.spec.launch).await?;
        self.stage(seat, "stopping its API server");
        let answer = self.order(seat, &Order::Retire).await?;
        ensure_done(answer, seat, "retire")
    }

    async fn remove(&self, member: Member) -> Result<()> {
        self.step
            .progress(format!("removing etcd's member at {}", member.address));
        let mut others = self
            .witnesses()
            .into_iter()
            .filter(|it| it.address != Some(member.address));
        let Some(other) = others.next() else {
            return Err(Error::new(
                Fault::Conflict,
                "no machine can remove a member from etcd yet",
            ));
        };
        let answer = self.order(other, &Order::RemoveMember(member.id)).await?;
        ensure_done(answer, other, "remove a member from etcd")
    }

    async fn remove_seat(&self, seat: &Seat) -> Result<()> {
        self.vacate(seat).await?;
        self.stage(seat, "deleting its disk");
        C::release(self.step, seat).await?;
        self.stage(seat, "gone");
        Ok(())
    }

    /// A seat that this run added and that did not work ends the run, with the others as they were.
    async fn discard(&self, seat: &Seat) -> Result<()> {
        self.remove_seat(seat).await?;
        // Whatever stays is deleted when the run ends.
        if seat.machine.is_some() && self.leaving() == Some(seat.number) {
            _ = forget_departed_nodes(self.step.cloud()).await;
        }
        if self.origin(seat.number) != Origin::Added || self.leaving() == Some(seat.number) {
            return Ok(());
        }
        let message = format!(
            "the new machine was removed again, as {} {}",
            seat.number,
            self.condition(seat)
        );
        Err(Error::invalid(message)
            .remedy("The other machines are as they were. Remove the cause, and apply again."))
    }

    /// So that an API out of reach stops a replacement before it begins.
    async fn ensure_drains_can_run(&self) -> Result<()> {
        let (cloud, pace) = (self.step.cloud(), Pace::retrying());
        while let Err(error) = cloud.nodes().await {
            if error.fault == Fault::Unreachable && cloud.campaign().policy().force {
                break;
            }
            if pace.waited() >= cloud.patience(&error).await? {
                return Err(error);
            }
            pace.pause().await;
        }
        Ok(())
    }

    fn say_what_is_awaited(&self, number: SeatNumber) {
        let seat = self.state.seat(number);
        self.step
            .progress(match (self.condition(seat), self.state.last_error(seat)) {
                (Condition::Starting, Some(error)) => {
                    format!("{number} is trying again after: {error}")
                }
                (Condition::Healthy, _) => format!("waiting for etcd on {number}"),
                (condition, _) => format!("{number} {condition}"),
            });
    }

    fn stage(&self, seat: &Seat, stage: &str) {
        self.step.stage(seat.number.to_string(), stage.to_owned());
    }
}

/// etcd refuses changes for some seconds after a member has connected, so a refusal may pass.
fn ensure_done(answer: Answer, seat: &Seat, deed: &str) -> Result<()> {
    let reason = match answer {
        Answer::Done(_) => return Ok(()),
        Answer::Failed(reason) => reason,
        Answer::None => "it did not answer".to_owned(),
    };
    Err(Error::new(
        Fault::Conflict,
        format!("{} could not {deed}: {reason}", seat.number),
    ))
}
