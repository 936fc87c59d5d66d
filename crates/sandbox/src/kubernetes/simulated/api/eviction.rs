//! The evictions that PodDisruptionBudgets allow.

use http::StatusCode;
use serde_json::json;

use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::controllers::budgets;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::{Record, Store};

/// Takes a disruption from the budget of `pod`, if it needs one. As in Kubernetes, this comes before
/// the deletion's preconditions, so an eviction that fails those holds the budget for a while.
pub(in crate::kubernetes::simulated) fn admit(
    store: &mut Store,
    pod: &Record,
) -> Result<(), Refusal> {
    if pod["status"]["phase"] == "Pending" || !pod.is_active() {
        return Ok(());
    }
    let budgets = Vec::from_iter(budgets::covering(store, pod).cloned());
    let budget = match budgets.as_slice() {
        [] => return Ok(()),
        [budget] => budget,
        _ => {
            let message = "This pod has more than one PodDisruptionBudget, which the eviction \
                           subresource does not support.";
            return Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "", message));
        }
    };
    let count = |field: &str| budget["status"][field].as_u64().unwrap_or_default();
    let (desired, healthy) = (count("desiredHealthy"), count("currentHealthy"));
    let unhealthy_may_go = budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
        || (desired > 0 && healthy >= desired);
    if !pod.ready && unhealthy_may_go {
        return Ok(());
    }
    if budget["metadata"]["generation"] != count("observedGeneration") {
        let cause = "is still being processed by the server.";
        return Err(too_many(budget, cause, Some(10)));
    }
    let Some(left) = count("disruptionsAllowed").checked_sub(1) else {
        let cause = format!("needs {desired} healthy pods and has {healthy} currently");
        return Err(too_many(budget, &cause, None));
    };
    let status = json!({"disruptionsAllowed": left, "disruptedPods": {pod.name(): store.now()}});
    store.merge(budget, &json!({"status": status}));
    Ok(())
}

fn too_many(budget: &Record, cause: &str, retry_seconds: Option<u32>) -> Refusal {
    let cause = format!("The disruption budget {} {cause}", budget.name());
    let mut details = json!({"causes": [{"reason": "DisruptionBudget", "message": cause}]});
    if let Some(seconds) = retry_seconds {
        details["retryAfterSeconds"] = json!(seconds);
    }
    let message = "Cannot evict pod as it would violate the pod's disruption budget.";
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", message).with_details(details)
}
