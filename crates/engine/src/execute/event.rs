//! What a run tells its caller as it goes.

use std::sync::Arc;
use std::time::Duration;

use crate::{Action, Error, Key};

/// Something that happened during a run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// So many more changes are about to be made.
    Planned(usize),
    /// A change can begin, and the second is the last of those that it waited for.
    Released(Key, Key),
    /// A change has begun.
    Started(Key, Action),
    /// What a resource is waiting for now.
    Progress(Key, String),
    /// One part of a resource, such as a node of a group, has reached a stage.
    Stage {
        /// The resource.
        key: Key,
        /// The part's name.
        part: String,
        /// What it is doing now.
        stage: String,
    },
    /// A change is complete, and took so long.
    Finished(Key, Action, Duration),
    /// A change has failed.
    Failed(Key, Error),
    /// The run has come to another of its parts, such as a step of an upgrade.
    Heading(String),
    /// The run as a whole is waiting for something.
    Waiting(String),
    /// Something that the user should know, though the run goes on.
    Warning(String),
}

/// Receives events.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event) + Send + Sync>);

impl Events {
    /// Calls `receive` with each event. It must not block.
    pub fn new(receive: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(receive))
    }

    /// Reports an event.
    pub fn send(&self, event: Event) {
        (self.0)(event);
    }
}
