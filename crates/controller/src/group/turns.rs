//! How many groups are worked on at once, and which must wait.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit, watch};

/// Each reading makes several calls at once.
const READERS: usize = 8;
/// How long an edit of several groups takes to reach them all.
const SETTLING: Duration = Duration::from_secs(15);

/// Rollouts can last for hours, so they have turns of their own and hold up nothing else.
pub(crate) struct Turns {
    reading: Semaphore,
    changing: Semaphore,
    disrupting: Semaphore,
    /// Has a receiver for each group that is losing nodes, or waiting to.
    disruptions: watch::Sender<()>,
}

pub(super) struct Turn<'a> {
    _permit: SemaphorePermit<'a>,
    disruption: Option<watch::Receiver<()>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Change,
    Disruption,
    /// That of the group which the controller runs in, which goes after all others.
    LastDisruption,
}

impl Turns {
    pub(crate) fn new(workers: usize) -> Self {
        Self {
            reading: Semaphore::new(READERS),
            changing: Semaphore::new(workers),
            disrupting: Semaphore::new(workers),
            disruptions: watch::Sender::new(()),
        }
    }

    pub(super) async fn to_read(&self) -> SemaphorePermit<'_> {
        self.reading.acquire().await.expect("it is never closed")
    }

    pub(super) async fn take(&self, need: Need) -> Turn<'_> {
        if need == Need::LastDisruption {
            tokio::time::sleep(SETTLING).await;
            self.disruptions.closed().await;
        }
        let disruption = (need != Need::Change).then(|| self.disruptions.subscribe());
        let lane = if disruption.is_some() {
            &self.disrupting
        } else {
            &self.changing
        };
        Turn {
            _permit: lane.acquire().await.expect("it is never closed"),
            disruption,
        }
    }
}

impl Turn<'_> {
    pub(super) fn serves(&self, need: Need) -> bool {
        self.disruption.is_some() || need == Need::Change
    }
}
