//! The cloud's clock and the events that wait on it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::catalog::Region;
use super::world::Scope;

type Event = Box<dyn FnOnce(&mut Scope) + Send>;

pub(super) struct Timeline {
    now: SystemTime,
    pub(super) speed: f64,
    /// Keyed by due time, then by order of scheduling.
    events: BTreeMap<(SystemTime, u64), (&'static Region, Event)>,
    scheduled: u64,
}

impl Timeline {
    pub(super) fn new(now: SystemTime, speed: f64) -> Self {
        Self {
            now,
            speed,
            events: BTreeMap::new(),
            scheduled: 0,
        }
    }

    pub(super) fn now(&self) -> SystemTime {
        self.now
    }

    /// When `duration`, divided by the speed, will have passed.
    pub(super) fn due(&self, duration: Duration) -> SystemTime {
        // Time must move, or an event that schedules itself again would play for ever.
        self.now + duration.div_f64(self.speed).max(Duration::from_micros(1))
    }

    pub(super) fn schedule(&mut self, duration: Duration, region: &'static Region, event: Event) {
        self.scheduled += 1;
        self.events
            .insert((self.due(duration), self.scheduled), (region, event));
    }

    /// Moves to the next event and returns it, or moves to `limit` if none is due by then.
    pub(super) fn next_until(&mut self, limit: SystemTime) -> Option<(&'static Region, Event)> {
        match self.events.first_entry() {
            Some(next) if next.key().0 <= limit => {
                self.now = next.key().0;
                Some(next.remove())
            }
            _ => {
                self.now = self.now.max(limit);
                None
            }
        }
    }
}
