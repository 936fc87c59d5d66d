//! A node group's version update: new machines first, and then the old ones a batch at a time.

use std::time::{Duration, SystemTime};

use super::drain::{self, Progress};
use super::image::Image;
use super::node_group_lifecycle::nodes_did_not_join;
use super::update::Ticket;
use super::{Issue, Status, machine};
use crate::aws::autoscaling::{self, Sizes, Source};
use crate::aws::durations::{NODE_CREATION_TIMEOUT, NODE_DRAINED_PAUSE, NODE_REPLACEMENT_STEP};
use crate::aws::world::Scope;

/// An update under way. A batch starts to drain only while every wanted machine is ready.
pub(super) struct Roll {
    pub(super) group: String,
    pub(super) scaling_group: String,
    pub(super) ticket: Ticket,
    pub(super) image: Image,
    pub(super) previous: Source,
    pub(super) batch: usize,
    /// By how much the desired and maximum sizes are still raised.
    pub(super) surge: usize,
    /// Whether a machine goes even if its pods have not.
    pub(super) force: bool,
    /// Set once it has failed, and is only taking back its surge.
    pub(super) failure: Option<Issue>,
}

impl Roll {
    pub(super) fn start(self, scope: &mut Scope) {
        self.grow(scope, self.surge as isize);
        self.await_machines(scope);
    }

    fn await_machines(self, scope: &mut Scope) {
        let deadline = scope.timeline.due(NODE_CREATION_TIMEOUT);
        self.later(scope, NODE_REPLACEMENT_STEP, move |roll, scope| {
            roll.check_machines(scope, deadline)
        });
    }

    fn check_machines(self, scope: &mut Scope, deadline: SystemTime) {
        let Some(scaling_group) = scope.autoscaling.groups.get(&self.scaling_group) else {
            return self.finish(scope, Err(nodes_did_not_join()));
        };
        let mut old = scaling_group.outdated();
        if machine::ready_count(scope, &scope.eks.groups[&self.group])
            >= scaling_group.sizes.desired
        {
            if old.is_empty() {
                return self.finish(scope, Ok(()));
            }
            for instance in &old {
                drain::cordon(scope, instance);
            }
            old.truncate(self.batch);
            self.drain(scope, old);
        } else if deadline <= scope.now {
            for instance in self.turn_back(scope) {
                autoscaling::retire(scope, &self.scaling_group, &instance);
            }
            self.finish(scope, Err(nodes_did_not_join()));
        } else {
            self.later(scope, NODE_REPLACEMENT_STEP, move |roll, scope| {
                roll.check_machines(scope, deadline)
            });
        }
    }

    fn drain(self, scope: &mut Scope, batch: Vec<String>) {
        for instance in &batch {
            drain::evict(scope, instance);
        }
        self.check_drains(scope, batch);
    }

    fn check_drains(mut self, scope: &mut Scope, batch: Vec<String>) {
        let progress = Vec::from_iter(batch.iter().map(|it| drain::progress(scope, it)));
        if progress.contains(&Progress::Overdue) && !self.force && self.failure.is_none() {
            self.failure = Some(Issue {
                code: "PodEvictionFailure",
                message: format!(
                    "Reached max retries while trying to evict pods from nodes in node group {}",
                    scope.eks.groups[&self.group].name
                ),
            });
            // Left to itself, Auto Scaling might take the very machine that could not be drained.
            let mut surplus = self.turn_back(scope);
            surplus.truncate(self.surge);
            self.drain(scope, surplus);
        } else if progress
            .iter()
            .any(|it| matches!(it, Progress::Evicting { .. }))
        {
            self.later(scope, NODE_REPLACEMENT_STEP, |roll, scope| {
                roll.check_drains(scope, batch)
            });
        } else {
            self.later(scope, NODE_DRAINED_PAUSE, |roll, scope| {
                roll.terminate(scope, batch)
            });
        }
    }

    fn terminate(mut self, scope: &mut Scope, mut batch: Vec<String>) {
        let old = self.outdated(scope);
        batch.retain(|instance| old.contains(instance));
        for (position, instance) in batch.iter().enumerate() {
            // The last old machines are not replaced: the surge has done that already.
            if self.failure.is_some() || old.len() - position <= self.surge {
                self.surge -= 1;
                self.grow(scope, -1);
            }
            autoscaling::retire(scope, &self.scaling_group, instance);
        }
        match self.failure.take() {
            Some(issue) => self.finish(scope, Err(issue)),
            None => self.await_machines(scope),
        }
    }

    /// Goes back to the earlier template, and returns the machines that came from the new one.
    fn turn_back(&self, scope: &mut Scope) -> Vec<String> {
        drain::call_off(scope, &self.group);
        if let Some(group) = scope.autoscaling.groups.get_mut(&self.scaling_group) {
            group.source = self.previous.clone();
        }
        self.outdated(scope)
    }

    fn finish(self, scope: &mut Scope, outcome: Result<(), Issue>) {
        self.grow(scope, -(self.surge as isize));
        if let Some(group) = scope.eks.groups.get_mut(&self.group) {
            group.status = Status::Active;
            if outcome.is_ok() {
                group.image = self.image;
            }
        }
        self.ticket.finish(scope.eks, outcome);
    }

    fn outdated(&self, scope: &Scope) -> Vec<String> {
        let group = scope.autoscaling.groups.get(&self.scaling_group);
        group.map(|it| it.outdated()).unwrap_or_default()
    }

    fn grow(&self, scope: &mut Scope, by: isize) {
        let Some(group) = scope.autoscaling.groups.get(&self.scaling_group) else {
            return;
        };
        let Sizes { min, desired, max } = group.sizes;
        let [desired, max] = [desired, max].map(|size| size.saturating_add_signed(by).max(min));
        autoscaling::resize(scope, &self.scaling_group, Sizes { min, desired, max });
    }

    fn later(
        self,
        scope: &mut Scope,
        pause: Duration,
        step: impl FnOnce(Self, &mut Scope) + Send + 'static,
    ) {
        scope.after(pause, |scope| step(self, scope));
    }
}
