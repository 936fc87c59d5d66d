//! Which errors are waited out, and for how long.

use std::time::Duration;

use super::Step;
use crate::{Error, Fault, Pace, Result};

/// Tracks the failures of one operation.
#[derive(Default)]
pub(super) struct Retry {
    /// Each fault seen, and the wait since it first appeared.
    waits: Vec<(Fault, Pace)>,
}

impl Retry {
    /// Pauses if the error may pass, and returns it if it cannot or has lasted too long.
    pub(super) async fn after<C>(&mut self, error: Error, step: &Step<C>) -> Result<()> {
        if !self.waits.iter().any(|(fault, _)| *fault == error.fault) {
            self.waits.push((error.fault, Pace::retrying()));
        }
        let wait = self.waits.iter().find(|(fault, _)| *fault == error.fault);
        let (_, pace) = wait.expect("added above");
        if pace.waited() >= patience(error.fault) {
            return Err(error);
        }
        // Brief refusals are routine, and reporting them would only alarm.
        if pace.waited() >= Duration::from_secs(15) || error.fault == Fault::Conflict {
            step.progress(format!("trying again: {error}"));
        }
        pace.pause().await;
        Ok(())
    }
}

fn patience(fault: Fault) -> Duration {
    Duration::from_mins(match fault {
        // A real mistake gives the same error as IAM's propagation, so this wait must be short.
        Fault::NotVisible | Fault::AlreadyExists | Fault::OutcomeUnknown => 2,
        // The interfaces of a deleted load balancer can linger for many minutes.
        Fault::Throttled | Fault::Conflict => 20,
        _ => 0,
    })
}
