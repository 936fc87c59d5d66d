//! Places pods by taints, node affinity, requests and volumes. Affinity between pods is not weighed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{claims, taints};
use crate::kubernetes::object::Object;
use crate::kubernetes::selector;
use crate::kubernetes::simulated::store::{Kind, Record, Store, Stored};

pub(super) fn place(store: &mut Store, pod: &Stored) {
    if !pod.is_active() {
        return;
    }
    let condition = |status: &str| json!({"type": "PodScheduled", "status": status});
    if let Some(node) = best_node(store, pod) {
        claims::bind_all(store, pod, &node);
        let status = json!({"conditions": [condition("True")]});
        store.merge(
            pod,
            &json!({"spec": {"nodeName": node.name()}, "status": status}),
        );
    } else {
        let mut condition = condition("False");
        condition["reason"] = json!("Unschedulable");
        condition["message"] = json!(explain(store, pod));
        store.merge(pod, &json!({"status": {"conditions": [condition]}}));
    }
}

/// Why no node fits, in the scheduler's words.
fn explain(store: &Store, pod: &Record) -> String {
    let (total, mut counts) = (store.shelf(Kind::Node).len(), BTreeMap::<_, usize>::new());
    if total == 0 {
        return "no nodes available to schedule pods".into();
    }
    for reason in store
        .list(Kind::Node)
        .flat_map(|node| objections(store, pod, node))
    {
        *counts.entry(reason).or_default() += 1;
    }
    let reasons = Vec::from_iter(
        counts
            .iter()
            .map(|(reason, count)| format!("{count} {reason}")),
    );
    format!("0/{total} nodes are available: {}.", reasons.join(", "))
}

fn objections(store: &Store, pod: &Record, node: &Record) -> Vec<&'static str> {
    let others = store
        .on_node(Kind::Pod, node.name())
        .filter(|it| !it.finished);
    let used = pod.resources + others.map(|it| it.resources).sum();
    let is_tainted = taints::untolerated(node, &pod["spec"], &["NoSchedule", "NoExecute"]) > 0;
    let reason = if is_tainted && node["spec"]["unschedulable"] == true {
        "node(s) were unschedulable"
    } else if is_tainted {
        "node(s) had untolerated taint(s)"
    } else if !is_selected(node, &pod["spec"]) {
        "node(s) didn't match Pod's node affinity/selector"
    } else if used.fits_in(node.resources) {
        "node(s) had volume node affinity conflict"
    } else {
        return used.shortages(node.resources).collect();
    };
    vec![reason]
}

/// Prefers nodes without `PreferNoSchedule` taints, then those with the fewest of the pod's
/// siblings, then the least loaded.
fn best_node(store: &Store, pod: &Record) -> Option<Stored> {
    let spec = &pod["spec"];
    let scored = store.list(Kind::Node).filter_map(|node| {
        if !admits(node, spec) || !claims::are_usable(store, pod, node) {
            return None;
        }
        let (mut used, mut siblings) = (pod.resources, 0);
        // A terminating pod keeps its room until it has stopped.
        for other in store
            .on_node(Kind::Pod, node.name())
            .filter(|it| !it.finished)
        {
            used = used + other.resources;
            siblings += usize::from(pod.owner.is_some() && other.owner_uid == pod.owner_uid);
        }
        let disliked = taints::untolerated(node, spec, &["PreferNoSchedule"]);
        let score = (disliked, siblings, used.load_on(node.resources));
        used.fits_in(node.resources).then_some((score, node))
    });
    let (_, node) = scored.min_by_key(|(score, _)| *score)?;
    Some(node.clone())
}

/// Whether a node's labels and taints let a new pod with this `spec` on. A cordon and a lack of
/// readiness show as taints.
pub(super) fn admits(node: &Value, spec: &Value) -> bool {
    taints::untolerated(node, spec, &["NoSchedule", "NoExecute"]) == 0 && is_selected(node, spec)
}

pub(super) fn is_selected(node: &Value, spec: &Value) -> bool {
    let affinity = &spec["affinity"]["nodeAffinity"];
    let required = &affinity["requiredDuringSchedulingIgnoredDuringExecution"];
    selector::has_labels(&spec["nodeSelector"], &node["metadata"]["labels"])
        && selector::selects_node(required, node)
}
