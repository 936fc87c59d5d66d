//! The service on each control plane machine that makes tokens, snapshots and reports, and obeys orders.

mod report;

use std::collections::BTreeSet;
use std::time::Duration;

use super::durations;
use super::header::ControlPlane;
use super::machine::Machine;
use super::schedule::take_turns;
use super::world::World;

pub(super) struct Keeper {
    /// Whether it has seen the order that is in the bucket now.
    pub(super) has_polled: bool,
    role: ControlPlane,
    next_poll: Duration,
    next_report: Duration,
    next_token: Duration,
    last_snapshot: Option<Duration>,
    orders_seen: BTreeSet<String>,
    last_order: Option<(String, Result<(), String>)>,
}

impl Keeper {
    pub(super) fn new(role: ControlPlane, started: Duration) -> Self {
        Self {
            has_polled: false,
            role,
            next_poll: started,
            next_report: started,
            next_token: started,
            last_snapshot: None,
            orders_seen: BTreeSet::new(),
            last_order: None,
        }
    }
}

impl Machine {
    pub(super) fn next_poll(&self) -> Option<Duration> {
        let keeper = self.keeper.as_ref().filter(|_| self.node.is_some())?;
        (!keeper.has_polled).then_some(keeper.next_poll)
    }

    pub(super) fn next_token(&self) -> Option<Duration> {
        let keeper = self.keeper.as_ref().filter(|_| self.serves);
        keeper.map(|keeper| keeper.next_token)
    }

    /// Until it has joined, a machine takes no orders, and reports only its start and its failures.
    pub(super) fn start_keeper(&mut self, now: Duration) {
        if let Some(keeper) = &mut self.keeper {
            *keeper = Keeper::new(keeper.role.clone(), now);
        }
    }

    /// The report is written once the consequences of this moment are known.
    pub(super) fn report_at(&mut self, time: Duration) {
        if let Some(keeper) = &mut self.keeper {
            keeper.next_report = time;
        }
    }
}

impl World {
    /// Leaves in the bucket what the machine's keeper would have by now. Nothing has changed since
    /// the last call but the time.
    pub(super) fn keep_house(&mut self, machine: &mut Machine) {
        let Some(mut keeper) = machine.keeper.take() else {
            return;
        };
        if keeper.has_polled {
            take_turns(
                &mut keeper.next_poll,
                self.scaled(durations::ORDER_POLL),
                self.clock,
            );
        }
        let token = self.renew_token(machine, &mut keeper);
        let snapshots = self.take_snapshots(machine, &mut keeper);
        let period = self.report_period(machine);
        let report = take_turns(&mut keeper.next_report, period, self.clock).map(|turns| {
            let name = format!("live/reports/{}", machine.instance.id);
            machine.write(&name, self.report(machine, &keeper, turns.last))
        });
        machine.keeper = Some(keeper);
        for error in [token, snapshots, report]
            .into_iter()
            .filter_map(|it| it?.err())
        {
            machine.say(&error);
        }
    }

    /// Says whether it carried one out.
    pub(super) fn look_for_order(&mut self, machine: &mut Machine) -> bool {
        let order = machine.read_line(&format!("orders/{}", machine.instance.id));
        let order = order.unwrap_or_default();
        let Some(keeper) = &mut machine.keeper else {
            return false;
        };
        keeper.has_polled = true;
        let [id, deadline, words @ ..] = &Vec::from_iter(order.split_whitespace())[..] else {
            return false;
        };
        let is_in_time = deadline
            .parse()
            .is_ok_and(|it: u64| self.clock.as_secs() <= it);
        if !(is_in_time && keeper.orders_seen.insert((*id).to_owned())) {
            return false;
        }
        let outcome = self.obey(machine, words);
        if let Some(keeper) = &mut machine.keeper {
            keeper.last_order = Some(((*id).to_owned(), outcome));
        }
        machine.report_at(self.clock);
        true
    }

    fn obey(&mut self, machine: &mut Machine, words: &[&str]) -> Result<(), String> {
        let data = &machine.seat.as_ref().ok_or("etcd does not run here")?.data;
        let cluster = &mut self.clusters[data.cluster];
        let etcd = &mut cluster.etcd;
        match words {
            ["report"] => Ok(()),
            ["retire"] => etcd
                .hand_over(&data.member)
                .map(|()| machine.is_retired = true),
            ["remove-member", id] => etcd.remove(id, &data.member),
            ["snapshot", _] if !etcd.is_healthy(&data.member) => {
                Err("etcd is not healthy here".into())
            }
            ["snapshot", name] => {
                cluster.store_snapshot(machine, name)?;
                if let Some(keeper) = &mut machine.keeper {
                    keeper.last_snapshot = Some(self.clock);
                }
                Ok(())
            }
            ["publish"] if !machine.serves => Err("the API server is not ready".into()),
            ["publish"] => {
                cluster.published = machine.header.kubelet_version();
                Ok(())
            }
            _ => Err(format!("unknown order: {}", words.join(" "))),
        }
    }

    fn renew_token(
        &mut self,
        machine: &Machine,
        keeper: &mut Keeper,
    ) -> Option<Result<(), String>> {
        let Some(seat) = machine.seat.as_ref().filter(|_| machine.serves) else {
            keeper.next_token = keeper.next_token.max(self.clock);
            return None;
        };
        let life = keeper.role.token_life;
        let made = take_turns(&mut keeper.next_token, life / 3, self.clock)?.last;
        let token = self.clusters[seat.data.cluster].make_token(&machine.instance.id, made, life);
        let outcome = machine.write("live/token", token + "\n");
        if outcome.is_err() {
            keeper.next_token = self.clock;
        }
        Some(outcome)
    }

    fn take_snapshots(
        &mut self,
        machine: &Machine,
        keeper: &mut Keeper,
    ) -> Option<Result<(), String>> {
        let data = &machine
            .seat
            .as_ref()
            .filter(|_| machine.node.is_some())?
            .data;
        let cluster = &mut self.clusters[data.cluster];
        let (period, kept) = (
            keeper.role.snapshot_period,
            u64::from(keeper.role.snapshots_kept),
        );
        if cluster.etcd.leader.as_ref() != Some(&data.member) || period.is_zero() || kept == 0 {
            return None;
        }
        let turns = take_turns(&mut cluster.next_snapshot, period, self.clock)?;
        let end = cluster.snapshots_taken + turns.count;
        // Those whose slot has been reused since count too.
        cluster.history.snapshots += turns.count.saturating_sub(kept);
        let outcome = (end - turns.count.min(kept)..end)
            .try_for_each(|serial| cluster.store_snapshot(machine, &(serial % kept).to_string()));
        if outcome.is_ok() {
            (cluster.snapshots_taken, keeper.last_snapshot) = (end, Some(turns.last));
        }
        Some(outcome)
    }
}
