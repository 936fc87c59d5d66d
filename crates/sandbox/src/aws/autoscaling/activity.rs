//! The log of what a group did, which is the only place where a failed launch shows.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::aws::world::Scope;
use crate::wire::Protocol;

pub(super) struct Activity {
    id: String,
    description: String,
    cause: &'static str,
    failure: Option<String>,
    start: SystemTime,
    end: SystemTime,
}

impl Activity {
    /// One that starts now, and takes some time or has failed.
    pub(super) fn new(
        scope: &mut Scope,
        description: String,
        cause: &'static str,
        outcome: Result<Duration, String>,
    ) -> Self {
        let end = outcome
            .as_ref()
            .map_or(scope.now, |duration| scope.timeline.due(*duration));
        Self {
            id: scope.ids.uuid(),
            description,
            cause,
            failure: outcome.err(),
            start: scope.now,
            end,
        }
    }

    pub(super) fn describe(&self, group: &str, now: SystemTime) -> Value {
        let ended = self.end <= now;
        let status = match self.failure {
            Some(_) => "Failed",
            None if ended => "Successful",
            None => "InProgress",
        };
        json!({
            "ActivityId": self.id,
            "AutoScalingGroupName": group,
            "Description": self.description,
            "Cause": self.cause,
            "StartTime": Protocol::iso_time(self.start),
            "EndTime": ended.then(|| Protocol::iso_time(self.end)),
            "StatusCode": status,
            "StatusMessage": self.failure,
            "Progress": if ended { 100 } else { 0 },
        })
    }
}
