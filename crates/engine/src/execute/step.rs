//! What a resource's code is given while it changes.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::retry::Retry;
use super::{Event, Events};
use crate::{Action, Key, Owner, Result};

/// The work on one resource.
pub struct Step<C> {
    cloud: Arc<C>,
    key: Key,
    owner: Owner,
    events: Events,
    limits: Arc<Limits>,
    progress: Mutex<Option<String>>,
}

/// What ends a run's steps.
pub(super) struct Limits {
    pub(super) deadline: Instant,
    pub(super) interrupt: CancellationToken,
    /// Has a receiver for each step that an interrupt must wait for.
    pub(super) lingering: watch::Sender<()>,
}

impl<C> Step<C> {
    pub(super) fn new(
        cloud: Arc<C>,
        key: Key,
        owner: Owner,
        events: Events,
        limits: Arc<Limits>,
    ) -> Self {
        Self {
            cloud,
            key,
            owner,
            events,
            limits,
            progress: Mutex::default(),
        }
    }

    /// The clients.
    pub fn cloud(&self) -> &C {
        &self.cloud
    }

    /// The resource's key.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// What to tag a new resource with.
    pub fn owner(&self) -> &Owner {
        &self.owner
    }

    /// When the run will be stopped.
    pub fn deadline(&self) -> Instant {
        self.limits.deadline
    }

    /// Does work that has something to put back if the run is interrupted. The work is told by the
    /// token, and the run waits a short while for it to end.
    pub async fn winding_down<T>(&self, work: impl AsyncFnOnce(&CancellationToken) -> T) -> T {
        let Limits {
            interrupt,
            lingering,
            ..
        } = &*self.limits;
        let holding_up = lingering.subscribe();
        let result = work(interrupt).await;
        drop(holding_up);
        if interrupt.is_cancelled() {
            // The run ends now, and reports the step as unfinished.
            std::future::pending().await
        }
        result
    }

    /// Does the whole work of a step that no graph describes, and reports it like any other. The work
    /// is begun again after errors that pass, so it must read before it writes.
    pub async fn carry_out<T, F>(&self, action: Action, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (started, mut retry) = (Instant::now(), Retry::default());
        self.events.send(Event::Started(self.key.clone(), action));
        loop {
            let outcome = match work().await {
                Ok(value) => {
                    (self.events).send(Event::Finished(
                        self.key.clone(),
                        action,
                        started.elapsed(),
                    ));
                    return Ok(value);
                }
                Err(error) => retry.after(error, self).await,
            };
            if let Err(error) = outcome {
                self.events
                    .send(Event::Failed(self.key.clone(), error.clone()));
                return Err(error);
            }
        }
    }

    /// Tells the user something, though the step goes on.
    pub fn warn(&self, text: String) {
        self.events.send(Event::Warning(text));
    }

    /// Says that a part of the resource has reached a stage.
    pub fn stage(&self, part: String, stage: String) {
        let key = self.key.clone();
        self.events.send(Event::Stage { key, part, stage });
    }

    /// Says what the step is waiting for. Saying the same again reports nothing.
    pub fn progress(&self, text: impl Into<String>) {
        let text = text.into();
        let previous = self
            .progress
            .lock()
            .expect("unpoisoned")
            .replace(text.clone());
        if previous.as_ref() != Some(&text) {
            self.events.send(Event::Progress(self.key.clone(), text));
        }
    }

    pub(super) fn last_progress(&self) -> Option<String> {
        self.progress.lock().expect("unpoisoned").clone()
    }
}
