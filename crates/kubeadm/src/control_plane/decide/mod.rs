//! What to do next with a control plane. Pure.
//!
//! It keeps three rules. A disk is deleted only when etcd, with a quorum, says that its seat is no
//! member. A working member is stopped or removed only if a quorum is left. Whatever is broken is
//! mended before anything is added or taken away.

#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;

use clusterwright_engine::Error;

use super::SeatNumber;
use super::condition::Condition;
use super::report::Member;

pub(super) struct Situation<'a> {
    /// Oldest first.
    pub(super) seats: &'a [Standing],
    pub(super) wanted: usize,
    pub(super) zones: &'a [String],
    pub(super) is_founded: bool,
    pub(super) leaving: Option<SeatNumber>,
    pub(super) etcd: &'a Etcd,
    /// Whether a machine may be rebuilt on no evidence but its silence.
    pub(super) is_forced: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Standing {
    pub(super) number: SeatNumber,
    pub(super) zone: String,
    pub(super) address: Option<Ipv4Addr>,
    pub(super) has_disk: bool,
    pub(super) condition: Condition,
    pub(super) is_served: bool,
    pub(super) is_outdated: bool,
    /// Whether its machine knows the API by a name that no longer exists, so that none can join it.
    pub(super) is_cut_off: bool,
    /// Whether it has been given long enough to get well by itself.
    pub(super) is_overdue: bool,
    pub(super) origin: Origin,
}

/// What this run has done to a seat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Untouched,
    Added,
    Rebuilt,
}

/// What a machine has just said of etcd.
#[derive(Debug, Clone)]
pub(super) enum Etcd {
    Unasked,
    /// No machine could show that it has a quorum.
    NoQuorum,
    Members(Vec<Member>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Action {
    /// Find out how etcd stands, and decide again.
    Ask,
    Wait(SeatNumber),
    /// Make a new seat in this zone, with a machine.
    Add(SeatNumber, String),
    FinishLaunch(SeatNumber),
    /// Give the seat a new machine, which takes over its disk and address.
    Rebuild(SeatNumber),
    Serve(SeatNumber),
    /// Note that the seat is to go.
    Choose(SeatNumber),
    /// Drain its node, and stop its API server.
    Retire(SeatNumber),
    RemoveMember(Member),
    /// Delete its machine, its disk and its address.
    Discard(SeatNumber),
    Done,
    Fail(Error),
}

pub(super) fn decide(situation: &Situation<'_>) -> Action {
    let Situation { seats, etcd, .. } = situation;
    if !situation.is_founded {
        return found(situation);
    }
    if !seats.iter().any(|it| it.has_disk) {
        return Action::Fail(lost());
    }
    let find =
        |test: &dyn Fn(&Standing) -> bool| seats.iter().find(|it| test(it)).map(|it| it.number);
    if let Some(seat) = find(&|it| it.condition == Condition::Unfinished && it.has_disk) {
        return Action::FinishLaunch(seat);
    }
    let is_staying = |it: &Standing| situation.leaving != Some(it.number);
    if let Some(seat) =
        find(&|it| it.condition == Condition::Healthy && !it.is_served && is_staying(it))
    {
        return Action::Serve(seat);
    }
    let starting = find(&|it| it.condition == Condition::Starting);
    match (etcd, starting) {
        // The starting one may be waiting for a quorum, which the others' machines must bring.
        (_, Some(seat)) if !seats.iter().any(Standing::needs_machine) => Action::Wait(seat),
        (Etcd::Unasked, _) => Action::Ask,
        (Etcd::NoQuorum, _) => regain_quorum(situation),
        (Etcd::Members(members), _) => (seats.iter())
            .find_map(|seat| mend(situation, seat, members))
            .or_else(|| remove_stray(seats, members))
            .or(starting.map(Action::Wait))
            .or_else(|| nurse(situation, members))
            .unwrap_or_else(|| reshape(situation, members)),
    }
}

impl Standing {
    /// Whether it has no machine that could still be of use.
    fn needs_machine(&self) -> bool {
        matches!(
            self.condition,
            Condition::Vacant | Condition::Down | Condition::Expired | Condition::Failed(_)
        )
    }

    fn member<'a>(&self, members: &'a [Member]) -> Option<&'a Member> {
        members.iter().find(|it| Some(it.address) == self.address)
    }

    fn failure(&self) -> Action {
        let error = Error::invalid(format!("{} {}", self.number, self.condition));
        Action::Fail(error.remedy(
            "The machine's console shows more. Remove the cause, in the file or in the cloud, and apply again.",
        ))
    }
}

/// There is one seat until the cluster has been initialised. Its disk is kept even then, because
/// its machine may finish at any moment.
fn found(situation: &Situation<'_>) -> Action {
    let Some(seat) = situation.seats.first() else {
        return add(situation);
    };
    match (&seat.condition, seat.origin) {
        (Condition::Unfinished, _) => Action::FinishLaunch(seat.number),
        (Condition::Vacant | Condition::Down | Condition::Failed(_), Origin::Untouched) => {
            Action::Rebuild(seat.number)
        }
        (Condition::Vacant | Condition::Down | Condition::Failed(_), _) => seat.failure(),
        (_, Origin::Untouched) if seat.is_outdated => Action::Rebuild(seat.number),
        _ => Action::Wait(seat.number),
    }
}

/// Without a quorum, nothing is known of etcd's members, so only machines are made.
fn regain_quorum(situation: &Situation<'_>) -> Action {
    let seats = || situation.seats.iter().filter(|it| it.has_disk);
    let untouched = || seats().filter(|it| it.origin == Origin::Untouched);
    if let Some(seat) = untouched().find(|it| it.needs_machine()) {
        return Action::Rebuild(seat.number);
    }
    let may_heal = |it: &&Standing| !it.needs_machine() && !it.is_overdue;
    if let Some(seat) = seats().find(may_heal) {
        return Action::Wait(seat.number);
    }
    // A silent machine may be serving, and only be unable to reach the bucket.
    let is_broken = |it: &&Standing| it.condition == Condition::Ailing || situation.is_forced;
    if let Some(seat) = untouched().find(is_broken) {
        return Action::Rebuild(seat.number);
    }
    let accounts = situation.seats.iter().map(|it| match it.has_disk {
        true => format!("{} {}", it.number, it.condition),
        false => format!("{} has lost its disk", it.number),
    });
    let accounts = Vec::from_iter(accounts).join("; ");
    Action::Fail(
        Error::invalid(format!("no control plane machine can show that etcd has a quorum: {accounts}")).remedy(
            "No disk was changed. Check that the machines can reach the record's bucket and each other. \
             --force rebuilds the silent ones on their disks.",
        ),
    )
}

/// What a seat needs that waiting would not bring.
fn mend(situation: &Situation<'_>, seat: &Standing, members: &[Member]) -> Option<Action> {
    let Some(member) = seat.member(members) else {
        return (seat.condition != Condition::Starting).then_some(Action::Discard(seat.number));
    };
    if seat.has_disk && !seat.needs_machine() {
        return None;
    }
    let is_unwanted = situation.leaving == Some(seat.number) || seat.origin == Origin::Added;
    Some(
        if seat.has_disk && !is_unwanted && member.is_voter && seat.origin == Origin::Untouched {
            rebuild(seat, member, members)
        } else if is_unwanted || !member.is_healthy {
            remove(member, members)
        } else {
            seat.failure()
        },
    )
}

/// A member that works and has no seat was added by someone else.
fn remove_stray(seats: &[Standing], members: &[Member]) -> Option<Action> {
    let has_seat = |member: &Member| seats.iter().any(|it| it.address == Some(member.address));
    let stray = members.iter().find(|it| !it.is_healthy && !has_seat(it))?;
    Some(remove(stray, members))
}

/// Gives a running machine that is unwell some time, then a successor on its seat, and last a new seat.
fn nurse(situation: &Situation<'_>, members: &[Member]) -> Option<Action> {
    let mut seats = situation
        .seats
        .iter()
        .filter_map(|it| Some((it, it.member(members)?)));
    let is_staying = |it: &Standing| situation.leaving != Some(it.number);
    let is_unwell = |(seat, member): &(&Standing, &Member)| {
        !member.is_healthy && is_staying(seat)
            || !member.is_voter
            || seat.condition != Condition::Healthy && is_staying(seat)
    };
    let Some((seat, member)) = seats.clone().find(is_unwell) else {
        let (seat, member) = seats.find(|(it, _)| it.is_cut_off)?;
        return Some(rebuild(seat, member, members));
    };
    Some(match seat.origin {
        _ if !seat.is_overdue => Action::Wait(seat.number),
        Origin::Untouched if member.is_voter => rebuild(seat, member, members),
        _ if !member.is_healthy || !member.is_voter => remove(member, members),
        _ => seat.failure(),
    })
}

/// With every member that stays healthy, takes one step towards the file: new before old.
fn reshape(situation: &Situation<'_>, members: &[Member]) -> Action {
    let Situation { seats, wanted, .. } = *situation;
    if let Some(seat) = seats.iter().find(|it| situation.leaving == Some(it.number)) {
        return match seat.member(members) {
            Some(member) if seat.condition == Condition::Retired || !member.is_healthy => {
                remove(member, members)
            }
            _ => Action::Retire(seat.number),
        };
    }
    if seats.len() > wanted {
        let crowd = |zone: &str| seats.iter().filter(|it| it.zone == zone).count();
        let rank = |it: &&Standing| {
            (
                it.is_outdated,
                crowd(&it.zone),
                std::cmp::Reverse(it.number),
            )
        };
        return Action::Choose(
            seats
                .iter()
                .max_by_key(rank)
                .expect("there are too many")
                .number,
        );
    }
    if seats.len() < wanted || seats.iter().any(|it| it.is_outdated) {
        return add(situation);
    }
    Action::Done
}

/// In the zone that would have the fewest once the outdated ones have gone, and by choice beside one of those.
fn add(situation: &Situation<'_>) -> Action {
    let seats = situation.seats;
    let count = |zone: &str, is_outdated| {
        seats
            .iter()
            .filter(|it| it.zone == zone && it.is_outdated == is_outdated)
            .count()
    };
    let zones = situation.zones.iter();
    let zone = zones.min_by_key(|zone| (count(zone, false), count(zone, true) == 0));
    let number = SeatNumber(seats.last().map_or(0, |it| it.number.0) + 1);
    Action::Add(number, zone.expect("a cluster has a zone").clone())
}

/// A sole member's machine is rebuilt only when it serves nobody, so its absence costs nothing.
fn rebuild(seat: &Standing, member: &Member, members: &[Member]) -> Action {
    let voters = members.iter().filter(|it| it.is_voter).count();
    let is_useless = seat.is_cut_off || seat.condition != Condition::Silent && voters == 1;
    if !member.is_healthy || is_useless || healthy_besides(member, members) > voters / 2 {
        Action::Rebuild(seat.number)
    } else {
        Action::Fail(would_lose_quorum(&format!("rebuilding {}", seat.number)))
    }
}

fn remove(member: &Member, members: &[Member]) -> Action {
    let left = members
        .iter()
        .filter(|it| it.is_voter && it.id != member.id)
        .count();
    if healthy_besides(member, members) > left / 2 {
        Action::RemoveMember(member.clone())
    } else {
        Action::Fail(would_lose_quorum(&format!(
            "removing the member at {}",
            member.address
        )))
    }
}

fn healthy_besides(member: &Member, members: &[Member]) -> usize {
    members
        .iter()
        .filter(|it| it.is_voter && it.is_healthy && it.id != member.id)
        .count()
}

fn would_lose_quorum(deed: &str) -> Error {
    Error::invalid(format!("{deed} would leave etcd without a quorum"))
        .remedy("Mend the other control plane machines, or stop them so that apply rebuilds them, and apply again.")
}

pub(super) fn lost() -> Error {
    Error::invalid("has lost every disk that held etcd's data, and is never initialised again").remedy(
        "`clusterwright restore` lists etcd's snapshots, and starts the control plane again from one.",
    )
}
