//! Whether an object works, by its own status. Pure.

use serde_json::Value;

use crate::object::{DEFINITION, Name, items, text};

/// On an object that its step is not to wait for.
const WAIT_ANNOTATION: &str = "clusterwright.io/wait";

const UNREADY: [(&str, &str); 3] = [
    ("Ready", "False"),
    ("Ready", "Unknown"),
    ("Available", "False"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Verdict {
    Working,
    /// What it lacks as yet.
    Waiting(String),
    /// Why it never will work.
    Failed(String),
}

impl Verdict {
    pub(crate) fn complaint(&self) -> Option<&str> {
        match self {
            Self::Working => None,
            Self::Waiting(reason) | Self::Failed(reason) => Some(reason),
        }
    }

    pub(super) fn map(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Working => Self::Working,
            Self::Waiting(reason) => Self::Waiting(reword(reason)),
            Self::Failed(reason) => Self::Failed(reword(reason)),
        }
    }
}

pub(super) fn is_awaited(live: &Value) -> bool {
    live["metadata"]["annotations"][WAIT_ANNOTATION] != "false"
}

/// Whether a Job or a Pod has ended badly.
pub(crate) fn has_failed(live: &Value) -> bool {
    live["status"]["phase"] == "Failed" || condition(live, "Failed", "True").is_some()
}

/// Whether its controller has yet to see its latest edit.
pub(super) fn is_unobserved(live: &Value) -> bool {
    let observed = live["status"]["observedGeneration"].as_u64();
    observed.is_some() && observed < live["metadata"]["generation"].as_u64()
}

/// The reason completes a sentence about the object.
pub(super) fn verdict(name: &Name, live: &Value) -> Verdict {
    let (spec, status) = (&live["spec"], &live["status"]);
    let unless = |works: bool, lack: &str| {
        if works {
            Verdict::Working
        } else {
            Verdict::Waiting(lack.to_owned())
        }
    };
    let failure = |it: &Value| Verdict::Failed(format!("has failed: {}", explanation(it)));
    let wanted = spec["replicas"].as_u64().unwrap_or(1);
    match name.built_in_kind().unwrap_or_default() {
        _ if !is_awaited(live) => Verdict::Working,
        _ if !live["metadata"]["deletionTimestamp"].is_null() => unless(false, "is being deleted"),
        _ if is_unobserved(live) => unless(false, "has not been seen by its controller"),
        "Deployment" | "StatefulSet" | "DaemonSet" if status["observedGeneration"].is_null() => {
            unless(false, "has not been seen by its controller")
        }
        "Deployment" if spec["paused"] == true => Verdict::Working,
        "Deployment" => {
            let refusal = condition(live, "ReplicaFailure", "True").map(explanation);
            let old = count(status, "replicas").saturating_sub(count(status, "updatedReplicas"));
            match pods(
                wanted,
                count(status, "updatedReplicas"),
                count(status, "availableReplicas"),
            ) {
                Verdict::Working => unless(old == 0, "still has pods of its earlier template"),
                waiting => waiting
                    .map(|it| refusal.map_or(it, |why| format!("cannot make its pods: {why}"))),
            }
        }
        "StatefulSet" => {
            let held = count(&spec["updateStrategy"]["rollingUpdate"], "partition");
            let updated = updated(spec, count(status, "updatedReplicas") + held);
            pods(wanted, updated, count(status, "readyReplicas"))
        }
        "DaemonSet" => {
            let updated = updated(spec, count(status, "updatedNumberScheduled"));
            pods(
                count(status, "desiredNumberScheduled"),
                updated,
                count(status, "numberAvailable"),
            )
        }
        "Job" => match condition(live, "Failed", "True") {
            Some(failed) => failure(failed),
            None => unless(
                spec["suspend"] == true || condition(live, "Complete", "True").is_some(),
                "has not finished",
            ),
        },
        "Pod" if has_failed(live) => failure(status),
        "Pod" if spec["restartPolicy"] == "Never" || spec["restartPolicy"] == "OnFailure" => {
            unless(status["phase"] == "Succeeded", "has not finished")
        }
        "Pod" => unless(condition(live, "Ready", "True").is_some(), "is not ready"),
        "PersistentVolumeClaim" => unless(status["phase"] == "Bound", "has no volume"),
        "Service" => {
            let has_address = !items(&status["loadBalancer"]["ingress"]).is_empty();
            unless(
                spec["type"] != "LoadBalancer" || has_address,
                "has no load balancer",
            )
        }
        DEFINITION => match condition(live, "NamesAccepted", "False") {
            Some(refused) => failure(refused),
            None => unless(
                condition(live, "Established", "True").is_some(),
                "is not established",
            ),
        },
        "APIService" => unless(
            condition(live, "Available", "True").is_some(),
            "is not available",
        ),
        _ => match (
            condition(live, "Stalled", "True"),
            UNREADY
                .iter()
                .find_map(|(sort, status)| condition(live, sort, status)),
        ) {
            (Some(stalled), _) => failure(stalled),
            (None, Some(unready)) => {
                Verdict::Waiting(format!("is not ready: {}", explanation(unready)))
            }
            (None, None) => Verdict::Working,
        },
    }
}

fn pods(wanted: u64, updated: u64, ready: u64) -> Verdict {
    if ready < wanted {
        Verdict::Waiting(format!("has {ready} of {wanted} pods ready"))
    } else if updated < wanted {
        Verdict::Waiting(format!("has {updated} of {wanted} pods updated"))
    } else {
        Verdict::Working
    }
}

/// With `OnDelete`, no pod is ever replaced, so none is waited for.
fn updated(spec: &Value, count: u64) -> u64 {
    if spec["updateStrategy"]["type"] == "OnDelete" {
        u64::MAX
    } else {
        count
    }
}

fn count(status: &Value, field: &str) -> u64 {
    status[field].as_u64().unwrap_or_default()
}

pub(super) fn condition<'a>(live: &'a Value, sort: &str, status: &str) -> Option<&'a Value> {
    items(&live["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == sort && it["status"] == status)
}

pub(super) fn explanation(state: &Value) -> String {
    let words = [&state["message"], &state["reason"]].map(text);
    words
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or("no reason is given")
        .to_owned()
}
