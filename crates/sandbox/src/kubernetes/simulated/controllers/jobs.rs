//! Jobs. Each runs one pod and ends as that does, whatever its `backoffLimit` is.

use std::time::Duration;

use serde_json::json;

use super::workloads::add_pod;
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::store::{Store, Stored, Wait};

pub(super) fn reconcile(store: &mut Store, job: &Stored) {
    if !job["status"]["conditions"].is_null() {
        return expire(store, job);
    }
    if job["spec"]["suspend"] == true {
        return;
    }
    let Some(pod) = store.owned_by(job).into_iter().find(|pod| !pod.deleting) else {
        let labels = json!({
            "job-name": job.name(),
            "controller-uid": job.uid(),
            "batch.kubernetes.io/job-name": job.name(),
            "batch.kubernetes.io/controller-uid": job.uid(),
        });
        return add_pod(store, job, json!({"metadata": {"labels": labels}}));
    };
    let now = store.now();
    let ended = |kind, reason, message| {
        json!([{
            "type": kind,
            "status": "True",
            "reason": reason,
            "message": message,
            "lastTransitionTime": now,
        }])
    };
    let mut status = match pod["status"]["phase"].text() {
        "Succeeded" => {
            let message = "Reached expected number of succeeded pods";
            let conditions = ended("Complete", "CompletionsReached", message);
            json!({"succeeded": 1, "completionTime": now, "conditions": conditions})
        }
        "Failed" => {
            let message = "Job has reached the specified backoff limit";
            json!({"failed": 1, "conditions": ended("Failed", "BackoffLimitExceeded", message)})
        }
        _ => json!({"active": 1}),
    };
    status["startTime"] = job["metadata"]["creationTimestamp"].clone();
    store.set_status(job, status);
}

fn expire(store: &mut Store, job: &Stored) {
    if let Some(seconds) = job["spec"]["ttlSecondsAfterFinished"].as_u64()
        && store.has_waited(job, Wait::Expiry, Duration::from_secs(seconds))
    {
        store.delete(job, None);
    }
}
