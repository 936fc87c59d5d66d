//! Which nodes go next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::room::Room;
use super::survey::{Member, Survey};
use super::treatment::Tenant;
use super::{Cause, Obstacle};
use crate::hashing::HashMap;
use crate::{Pod, limits};

/// How much more may be taken, in weights.
pub(super) struct Quota {
    pub total: u32,
    /// Of nodes that are available.
    pub available: u32,
    /// Of nodes that are not, but may still run pods.
    pub broken: u32,
}

impl Quota {
    pub fn of(total: u32) -> Self {
        Self {
            total,
            available: u32::MAX,
            broken: u32::MAX,
        }
    }

    fn after(&self, member: &Member) -> Option<Self> {
        let weight = member.machine.weight;
        let if_it = |counts: bool| if counts { weight } else { 0 };
        Some(Self {
            total: self.total.checked_sub(weight)?,
            available: self.available.checked_sub(if_it(member.defect.is_none()))?,
            broken: self
                .broken
                .checked_sub(if_it(member.defect.is_some() && member.node.is_some()))?,
        })
    }
}

/// What a choice is for, which decides its order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// All the candidates go in the end, so the order is for speed.
    Replace,
    /// Only some go, so those whose loss matters least.
    Shrink,
    /// The same, but even zones come before all else.
    Trim,
}

/// The members that are going now.
pub(super) struct Victims<'a> {
    survey: &'a Survey<'a>,
    pub chosen: Vec<&'a Member<'a>>,
    /// Those whose turn it would be if a pod had room in its volume's zone.
    pub roomless: Vec<(&'a Member<'a>, Obstacle<'a>)>,
    pub room: Room<'a>,
    /// Whether a pod with a zonal volume must have room in that zone before its node is chosen.
    pub needs_room: bool,
    /// How many more drains the cluster's budget allows.
    pub drains: u32,
    /// How many pods on the chosen nodes wait for each budget or workload.
    queues: HashMap<Gate<'a>, u32>,
}

/// What lets a pod's evictions through only a few at a time: a budget, or else its workload.
type Gate<'a> = (&'a str, &'a str);

/// A pod's gate, and how many pass it at once.
fn gate<'a>(tenant: &Tenant<'a>) -> Option<(Gate<'a>, u32)> {
    match tenant.budget {
        _ if !tenant.pod.ready || tenant.pod.deleting => None,
        Some(budget) => Some(((&budget.namespace, &budget.name), budget.width().max(1))),
        None => Some((("", tenant.pod.workload()?), 1)),
    }
}

/// One zone's candidates, best first.
#[derive(Default)]
struct Line<'a> {
    untried: VecDeque<&'a Member<'a>>,
    /// Those whose pods would have to queue, or fit nowhere.
    deferred: VecDeque<&'a Member<'a>>,
}

impl<'a> Victims<'a> {
    /// Starts from the drains that carry on.
    pub fn new(survey: &'a Survey<'a>, continuing: Vec<&'a Member<'a>>) -> Self {
        let others = survey
            .ledger
            .claims
            .iter()
            .filter(|(group, _)| *group != survey.group);
        let mut victims = Self {
            survey,
            chosen: Vec::new(),
            roomless: Vec::new(),
            room: Room::new(survey, &continuing),
            needs_room: false,
            drains: (survey.ledger.limit.unwrap_or(u32::MAX))
                .saturating_sub(others.map(|(_, it)| it.active).sum()),
            queues: HashMap::default(),
        };
        continuing
            .into_iter()
            .for_each(|member| victims.add(member));
        victims
    }

    /// Whether a chosen member counts against the cluster's budget. An emptied one that is not
    /// going to be terminated must not, or the others would never get their turn.
    pub fn is_active(&self, member: &Member) -> bool {
        let is_idle = |node| {
            member
                .tenants
                .iter()
                .all(|it| self.survey.is_spared(node, it.pod))
        };
        member.obstacle.is_none()
            && member
                .node
                .is_some_and(|node| self.survey.goal != crate::Goal::Empty || !is_idle(node))
    }

    /// Adds as many of the members that are `eligible` as the quota allows.
    pub fn choose(
        &mut self,
        eligible: impl Fn(&Member) -> bool,
        quota: &mut Quota,
        purpose: Purpose,
    ) {
        let pool = self
            .survey
            .members
            .iter()
            .filter(|it| eligible(it) && !it.is_draining());
        let pool = Vec::from_iter(pool);
        let mut candidates = pool.clone();
        candidates.retain(|it| it.obstacle.is_none());
        if purpose != Purpose::Trim
            && (candidates.len() > 1 || self.chosen.iter().any(|it| self.is_active(it)))
        {
            let last = self.survey.policy.last_node.as_deref();
            candidates.retain(|it| Some(it.name()) != last);
        }
        if candidates.iter().all(|it| quota.after(it).is_none()) {
            return;
        }
        self.sort(&mut candidates, purpose);

        let mut loads: BTreeMap<&str, (u32, i64)> = BTreeMap::new();
        for member in pool {
            loads.entry(&member.machine.zone).or_default().0 += member.machine.weight;
        }
        // A launch lands in the emptiest zone. So of two zones with as much left to replace, the one
        // with fewer new machines goes first, to draw the next. A shrink takes from the fullest.
        let sign = if purpose == Purpose::Replace { -1 } else { 1 };
        for member in self.survey.members.iter().filter(|it| !it.is_draining()) {
            loads.entry(&member.machine.zone).or_default().1 +=
                sign * i64::from(member.machine.weight);
        }
        for rank in candidates.chunk_by(|one, other| rank(one, purpose) == rank(other, purpose)) {
            let mut lines: BTreeMap<&str, Line> = BTreeMap::new();
            for member in rank {
                lines
                    .entry(&member.machine.zone)
                    .or_default()
                    .untried
                    .push_back(member);
            }
            while let Some(zone) = lines
                .keys()
                .copied()
                .max_by_key(|zone| (loads[zone], Reverse(*zone)))
            {
                match self.take_from(lines.entry(zone).or_default(), quota) {
                    Some(weight) => {
                        let load = loads.entry(zone).or_default();
                        *load = (load.0 - weight, load.1 - sign * i64::from(weight));
                    }
                    // Its turn will come, and another zone's node would be the wrong one.
                    None if purpose == Purpose::Trim && quota.available < quota.total => return,
                    None => drop(lines.remove(zone)),
                }
            }
        }
    }

    fn sort(&self, candidates: &mut [&'a Member<'a>], purpose: Purpose) {
        let mut chains: HashMap<Gate, u32> = HashMap::default();
        if purpose == Purpose::Replace {
            for (gate, _) in candidates
                .iter()
                .flat_map(|it| &it.tenants)
                .filter_map(gate)
            {
                *chains.entry(gate).or_default() += 1;
            }
        }
        // The longest chain of evictions bounds the whole rollout, so it must never stand idle.
        let chain = |(gate, width): (Gate, u32)| chains.get(&gate).map(|pods| pods.div_ceil(width));
        candidates.sort_by_cached_key(|it| {
            let longest = it.tenants.iter().filter_map(gate).filter_map(chain).max();
            (
                rank(it, purpose),
                it.node.is_some(),
                it.defect.is_none(),
                Reverse(longest),
                it.tenants.len(),
            )
        });
    }

    /// Takes the best of a line, and returns its weight.
    fn take_from(&mut self, line: &mut Line<'a>, quota: &mut Quota) -> Option<u32> {
        let survey = self.survey;
        loop {
            let is_first_try = !line.untried.is_empty();
            let member = line
                .untried
                .pop_front()
                .or_else(|| line.deferred.pop_front())?;
            let has_turn = self.drains > 0 || member.node.is_none();
            let Some(left) = quota.after(member).filter(|_| has_turn) else {
                continue;
            };
            if is_first_try {
                if self.would_queue(member) || self.room.reserve(member, |_| true).is_err() {
                    line.deferred.push_back(member);
                    continue;
                }
            } else {
                let needs_room = self.needs_room;
                let matters = |pod: &Pod| needs_room && survey.zone_of(pod).is_some();
                if let Err(pod) = self.room.reserve(member, matters) {
                    let cause = Cause::NoRoom(survey.zone_of(pod).unwrap_or_default());
                    self.roomless.push((
                        member,
                        Obstacle {
                            pod: Some(pod),
                            cause,
                        },
                    ));
                    continue;
                }
            }
            *quota = left;
            self.add(member);
            return Some(member.machine.weight);
        }
    }

    /// Whether one of its pods would only wait, in a slot that another node could use. One round of
    /// evictions is kept in reserve, so that a gate never idles until the next slot is free.
    fn would_queue(&self, member: &Member<'a>) -> bool {
        let survey = self.survey;
        member.tenants.iter().any(|tenant| {
            let is_shut = |it: &crate::Budget| {
                it.allowed == 0 && survey.ledger.idleness(it, survey.now) > limits::STALL
            };
            gate(tenant).is_some_and(|(gate, width)| {
                self.queues.get(&gate).is_some_and(|queue| *queue >= width)
                    || tenant.budget.is_some_and(is_shut)
            })
        })
    }

    fn add(&mut self, member: &'a Member<'a>) {
        let staying = member
            .tenants
            .iter()
            .filter(|it| !self.survey.is_leaving(it.pod));
        for (gate, _) in staying.filter_map(gate) {
            *self.queues.entry(gate).or_default() += 1;
        }
        self.drains = self.drains.saturating_sub(self.is_active(member).into());
        self.chosen.push(member);
    }
}

/// Every candidate of a lower rank goes before any of a higher, whatever its zone.
fn rank(member: &Member, purpose: Purpose) -> u8 {
    match (purpose, member.node) {
        (Purpose::Trim, _) | (_, None) => 0,
        (_, Some(node)) if member.defect.is_some() || node.cordoned => 1,
        (Purpose::Replace, _) if member.tenants.is_empty() => 2,
        _ if member.is_unwanted => 3,
        _ => 4,
    }
}
