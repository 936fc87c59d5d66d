//! Starts and stops pods as their kubelets would.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::mirror::View;
use super::nodes::Nodes;
use super::pass::Pass;
use super::storage;
use crate::kubernetes::object::{Object, timestamp};
use crate::kubernetes::{behaviour, containers, drain, kubelet};

const START: Duration = Duration::from_secs(1);
const STOP: Duration = Duration::from_secs(1);

/// `started` counts the pods that have been given an address.
pub(super) fn reconcile(view: &View, nodes: &Nodes, started: &mut u32, pass: &mut Pass) {
    let now = timestamp(Timestamp::now());
    for pod in view.all("Pod") {
        let name = pod["spec"]["nodeName"].text();
        if nodes.has_departed(name) {
            stop(pod, pass);
        }
        let Some((machine, node)) = nodes.machine(name).zip(view.named("Node", name)) else {
            continue;
        };
        if pod.is_deleting() {
            if pod.is_finished() || pass.has_waited(pod, "stop", behaviour::stop_time(pod, STOP)) {
                stop(pod, pass);
            }
        } else if let Some((stage, time)) = containers::next_change(pod, machine, START) {
            if storage::are_attached(view, pod, node)
                && pass.has_waited(pod, &format!("{stage:?}"), time)
            {
                *started += 1;
                pass.report(pod, containers::changed_status(pod, node, *started, &now));
            }
        } else if machine.ready && pod["status"]["phase"] == "Running" {
            // Kubernetes marks pods unready along with their node, and leaves the way back to us.
            let ready = behaviour::becomes_ready(pod, node);
            if ready != pod.is_ready() {
                pass.report(
                    pod,
                    json!({"conditions": kubelet::pod_conditions(ready, &now)}),
                );
            }
        }
    }
}

/// Evicts the pods that must leave a node, and says whether all of them have.
pub(super) fn evict_from(node: &str, view: &View, pass: &mut Pass) -> bool {
    let pods = view
        .all("Pod")
        .filter(|pod| pod["spec"]["nodeName"] == node);
    let remaining = Vec::from_iter(pods.filter(|pod| drain::must_leave(pod)));
    for pod in remaining.iter().filter(|pod| !pod.is_deleting()) {
        pass.evict(pod);
    }
    pass.unfinished |= !remaining.is_empty();
    remaining.is_empty()
}

fn stop(pod: &Value, pass: &mut Pass) {
    // Controllers, that of Jobs among them, hold on to a pod until it has ended.
    if !pod.is_finished() {
        let conditions = kubelet::pod_conditions(false, &timestamp(Timestamp::now()));
        pass.report(pod, json!({"phase": "Failed", "conditions": conditions}));
    } else if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
        pass.delete(pod);
    }
}
