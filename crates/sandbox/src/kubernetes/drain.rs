//! What EKS does inside a cluster to a node that it is replacing.

use serde_json::{Value, json};

use super::object::Object;

const NOT_BALANCED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// The merge patch that takes a Node out of service, or puts it back.
pub(super) fn cordon(is_cordoned: bool) -> Value {
    json!({
        "metadata": {"labels": {NOT_BALANCED: is_cordoned.then_some("true")}},
        "spec": {"unschedulable": is_cordoned},
    })
}

/// Whether a pod holds up the drain of its node.
pub(super) fn must_leave(pod: &Value) -> bool {
    !pod.is_finished() && pod.controller()["kind"] != "DaemonSet"
}
