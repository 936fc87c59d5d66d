//! The conditions in which a Deployment says how its rollout goes.

use std::time::Duration;

use serde_json::{Value, json};

use super::workloads::replicas;
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::store::{Record, Store, Wait};

const DEFAULT_DEADLINE: u64 = 600;
const FINISHED: &str = "NewReplicaSetAvailable";

/// The conditions that go with `status`, where `set` is the current ReplicaSet.
pub(super) fn conditions(
    store: &mut Store,
    deployment: &Record,
    set: &Record,
    status: &Value,
) -> Value {
    let count = |field: &str| status[field].as_u64().unwrap_or_default() as usize;
    let (wanted, updated, ready) = (
        replicas(deployment),
        count("updatedReplicas"),
        count("readyReplicas"),
    );
    let message = |words: &str| format!("ReplicaSet {:?} {words}.", set.name());
    let finished = message("has successfully progressed");
    // Pods that fail after a rollout has finished start no new deadline.
    let had_finished = deployment["status"]["conditions"][1]["message"] == finished;
    let generation = deployment["metadata"]["generation"].as_u64();
    let wait = Wait::Progress(generation.unwrap_or_default(), updated, ready);
    let deadline = deployment["spec"]["progressDeadlineSeconds"].as_u64();
    let deadline = Duration::from_secs(deadline.unwrap_or(DEFAULT_DEADLINE));
    let progressing = if updated == count("replicas") && (had_finished || ready == wanted) {
        ("True", FINISHED, finished)
    } else if store.has_waited(deployment, wait, deadline) {
        (
            "False",
            "ProgressDeadlineExceeded",
            message("has timed out progressing"),
        )
    } else {
        ("True", "ReplicaSetUpdated", message("is progressing"))
    };
    // By default a quarter may be unavailable.
    let available = if ready >= wanted - wanted / 4 {
        (
            "True",
            "MinimumReplicasAvailable",
            "Deployment has minimum availability.".to_owned(),
        )
    } else {
        (
            "False",
            "MinimumReplicasUnavailable",
            "Deployment does not have minimum availability.".to_owned(),
        )
    };
    let condition = |kind: &str, (status, reason, message): (&str, &str, String)| {
        json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message,
        })
    };
    json!([
        condition("Available", available),
        condition("Progressing", progressing)
    ])
}
