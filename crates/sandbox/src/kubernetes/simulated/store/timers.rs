//! What the controllers are waiting for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::{Kind, Record};
use crate::kubernetes::containers::Stage;

/// An object to look at, by its kind and full name.
pub type Task = (Kind, Arc<str>);

/// Something that takes time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    /// The machine of a Fargate pod.
    Machine,
    /// The next change in a pod's containers.
    Containers(Stage),
    /// A pod's stop, within this grace period.
    Stop(Option<u64>),
    /// A pod's patience with a `NoExecute` taint.
    Toleration,
    Driver,
    Attach,
    Detach,
    ForcedDetach,
    /// A controller's notice of an edit or a taint.
    Notice,
    /// A Deployment's patience at this generation, with this many updated and ready pods.
    Progress(u64, usize, usize),
    /// The time for which a finished Job is kept.
    Expiry,
}

#[derive(Clone, Default)]
pub struct Timers {
    deadlines: BTreeMap<Task, BTreeMap<Wait, Duration>>,
    alarms: BTreeSet<(Duration, Task)>,
}

impl Timers {
    pub fn wake(&mut self, at: Duration, object: &Record) {
        self.alarms.insert((at, object.task()));
    }

    pub fn next_alarm(&self) -> Option<Duration> {
        self.alarms.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Duration) -> Option<Task> {
        self.next_alarm().filter(|at| *at <= now)?;
        self.alarms.pop_first().map(|(_, task)| task)
    }

    /// Makes the next such wait start afresh.
    pub fn cancel(&mut self, object: &Record, wait: &Wait) {
        if let Some(deadlines) = self.deadlines.get_mut(&object.task()) {
            deadlines.remove(wait);
        }
    }

    pub(super) fn forget(&mut self, object: &Record) {
        self.deadlines.remove(&object.task());
    }

    pub(super) fn has_waited(
        &mut self,
        now: Duration,
        object: &Record,
        wait: Wait,
        time: Duration,
    ) -> bool {
        let deadlines = self.deadlines.entry(object.task()).or_default();
        let deadline = *deadlines.entry(wait).or_insert(now.saturating_add(time));
        if deadline > now {
            self.wake(deadline, object);
        }
        deadline <= now
    }
}
