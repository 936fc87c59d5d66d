//! Which errors are waited out, and for how long.

use std::collections::HashMap;
use std::time::Duration;

use super::Step;
use crate::{Error, Fault, Pace, Result};

/// A long wait can meet two brief outages hours apart, which is no reason to give up.
const FEWEST_ATTEMPTS: u32 = 6;

/// Tracks the failures of one operation.
#[derive(Default)]
pub(super) struct Retry {
    /// For each fault, the wait since it first appeared and how often it has.
    seen: HashMap<Fault, (Pace, u32)>,
}

impl Retry {
    /// Pauses if the error may pass, and returns it if it cannot or has lasted too long.
    pub(super) async fn after<C>(&mut self, error: Error, step: &Step<C>) -> Result<()> {
        let Some(patience) = patience(error.fault) else {
            return Err(error);
        };
        let (pace, attempts) = self
            .seen
            .entry(error.fault)
            .or_insert((Pace::retrying(), 0));
        *attempts += 1;
        if pace.waited() >= patience && *attempts >= FEWEST_ATTEMPTS {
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

fn patience(fault: Fault) -> Option<Duration> {
    Some(Duration::from_mins(match fault {
        // A real mistake gives the same error as IAM's propagation, so this wait must be short.
        Fault::NotVisible | Fault::AlreadyExists | Fault::OutcomeUnknown => 2,
        // The interfaces of a deleted load balancer can linger for many minutes.
        Fault::Throttled | Fault::Conflict => 20,
        _ => return None,
    }))
}
