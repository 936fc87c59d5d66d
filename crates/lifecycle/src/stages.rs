//! The three stages of a cluster, each judged from what is there.

use clusterwright_engine::Change;
use clusterwright_platform::is_of_platform;
use serde::Serialize;

use crate::Status;

/// How one stage of a cluster stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stage {
    /// `infrastructure`, `kubernetes` or `platform`.
    pub name: &'static str,
    /// `ready`, `drifted`, `degraded`, `upgrading`, `paused`, `absent` or `unknown`.
    pub state: &'static str,
}

pub(crate) fn stages(status: &Status) -> Vec<Stage> {
    let by_drift = |is_its: fn(&Change) -> bool| match &status.drift {
        Some(drift) if drift.iter().any(is_its) => "drifted",
        Some(_) => "ready",
        None => "unknown",
    };
    let kubernetes = match &status.health {
        None => "absent",
        Some(_) if status.upgrade.is_some() => "upgrading",
        Some(health) if health.healthy => "ready",
        Some(health) if health.status == "ACTIVE" && health.kubernetes_error.is_some() => "unknown",
        Some(_) => "degraded",
    };
    let platform = match (&status.platform, by_drift(is_of_platform)) {
        _ if status.platform_error.is_some() => "unknown",
        (None, _) => "absent",
        (Some(platform), _) if !platform.works() => "degraded",
        (Some(_), "drifted") => "drifted",
        (Some(_), _) => "ready",
    };
    let stages = [
        ("infrastructure", by_drift(|it| !is_of_platform(it))),
        ("kubernetes", kubernetes),
        ("platform", platform),
    ];
    let stage = |(name, state)| Stage {
        name,
        state: if status.pause.is_some() && state != "absent" {
            "paused"
        } else {
            state
        },
    };
    stages.map(stage).into()
}
