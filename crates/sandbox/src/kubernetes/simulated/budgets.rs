//! PodDisruptionBudgets: their status, and the evictions that they allow.

use std::collections::BTreeSet;

use http::StatusCode;
use serde_json::{Value, json};

use super::status::Refusal;
use super::store::{Kind, Store};
use super::{selector, workloads};
use crate::kubernetes::object::Object;

pub(super) fn reconcile(store: &mut Store) {
    for budget in store.snapshot(Kind::PodDisruptionBudget) {
        let patch = json!({"status": status(store, &budget)});
        store.merge(Kind::PodDisruptionBudget, &budget, &patch);
    }
}

fn status(store: &Store, budget: &Value) -> Value {
    let pods = || store.list(Kind::Pod).filter(|pod| covers(budget, pod));
    let healthy = pods().filter(|pod| pod.is_ready() && !pod.is_deleting());
    let healthy = healthy.count() as u64;
    let spec = &budget["spec"];
    // Only an absolute minimum can be judged without knowing how many pods there should be.
    let expected = if spec["minAvailable"].is_number() {
        pods().count() as u64
    } else {
        let owners: BTreeSet<_> = pods().map(|pod| pod.controller()["uid"].text()).collect();
        let deployments = store.list(Kind::Deployment);
        let owning = deployments.filter(|deployment| owners.contains(deployment.uid()));
        owning.map(workloads::replicas).sum()
    };
    let desired = match &spec["maxUnavailable"] {
        Value::Null => amount(&spec["minAvailable"], expected),
        unavailable => expected.saturating_sub(amount(unavailable, expected)),
    };
    json!({
        "observedGeneration": budget["metadata"]["generation"],
        "expectedPods": expected,
        "currentHealthy": healthy,
        "desiredHealthy": desired,
        "disruptionsAllowed": if expected == 0 { 0 } else { healthy.saturating_sub(desired) },
    })
}

/// A number, or a percentage of `total` rounded up.
fn amount(value: &Value, total: u64) -> u64 {
    match value.text().trim_end_matches('%').parse::<u8>() {
        Ok(percent) => (u64::from(percent) * total).div_ceil(100),
        Err(_) => value.as_u64().unwrap_or_default(),
    }
}

fn covers(budget: &Value, pod: &Value) -> bool {
    budget.namespace() == pod.namespace()
        && selector::matches(&budget["spec"]["selector"], &pod["metadata"]["labels"])
}

pub(super) fn check_eviction(store: &Store, pod: &Value) -> Result<(), Refusal> {
    if pod["status"]["phase"] != "Running" || pod.is_deleting() {
        return Ok(());
    }
    let budgets = store.list(Kind::PodDisruptionBudget);
    let budgets: Vec<_> = budgets.filter(|budget| covers(budget, pod)).collect();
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
    if count("disruptionsAllowed") > 0 || (!pod.is_ready() && unhealthy_may_go) {
        return Ok(());
    }
    let cause = format!(
        "The disruption budget {} needs {desired} healthy pods and has {healthy} currently",
        budget.name()
    );
    let message = "Cannot evict pod as it would violate the pod's disruption budget.";
    let refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, "TooManyRequests", message);
    Err(refusal.with_details(json!({"causes": [{"reason": "DisruptionBudget", "message": cause}]})))
}
