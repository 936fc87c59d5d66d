//! The life of a pod that has a node.

use std::time::Duration;

use serde_json::json;

use super::{attachments, taints};
use crate::kubernetes::containers::{self, Stage};
use crate::kubernetes::simulated::cluster::Cluster;
use crate::kubernetes::simulated::store::{Kind, Store, Stored, Wait};
use crate::kubernetes::{behaviour, kubelet};

const START: Duration = Duration::from_secs(3);
const STOP: Duration = Duration::from_secs(2);
/// Without this pause, a workload tied to a tainted node would be evicted and remade without end.
const TAINT_NOTICE: Duration = Duration::from_secs(1);

pub(super) fn reconcile(cluster: &mut Cluster, pod: &Stored) {
    let store = &mut cluster.store;
    let Some(node) = store.named(Kind::Node, &pod.node).cloned() else {
        cluster.monitor.note_disruption(store, pod);
        return stop(store, pod);
    };
    if !pod.deleting && has_overstayed(store, pod, &node) {
        cluster.monitor.note_disruption(store, pod);
        return drop(store.delete(pod, None));
    }
    let Some(machine) = cluster.kubelets.working(&pod.node) else {
        return set_ready(store, pod, false);
    };
    if pod.deleting {
        let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_u64();
        if store.has_waited(pod, Wait::Stop(grace), behaviour::stop_time(pod, STOP)) {
            stop(store, pod);
        }
    } else if let Some((stage, time)) = containers::next_change(pod, machine, START)
        && (stage != Stage::Start || attachments::attach_all(store, pod))
        && store.has_waited(pod, Wait::Containers(stage), time)
    {
        store.timers.cancel(pod, &Wait::Containers(stage));
        let status = containers::changed_status(pod, &node, store.revision, &store.now());
        store.set_status(pod, status);
    } else {
        set_ready(store, pod, behaviour::becomes_ready(pod, &node));
    }
}

fn has_overstayed(store: &mut Store, pod: &Stored, node: &Stored) -> bool {
    match taints::patience(node, &pod["spec"]) {
        Some(Duration::ZERO) => store.has_waited(pod, Wait::Notice, TAINT_NOTICE),
        Some(patience) => store.has_waited(pod, Wait::Toleration, patience),
        None => {
            store.timers.cancel(pod, &Wait::Notice);
            store.timers.cancel(pod, &Wait::Toleration);
            false
        }
    }
}

/// Changes the readiness of a pod that runs.
pub(in crate::kubernetes::simulated) fn set_ready(store: &mut Store, pod: &Stored, ready: bool) {
    if pod.ready != ready && pod["status"]["phase"] == "Running" {
        let conditions = kubelet::pod_conditions(ready, &store.now());
        store.merge(pod, &json!({"status": {"conditions": conditions}}));
    }
}

/// Finishes a pod, which then lasts only as long as its finalizers.
fn stop(store: &mut Store, pod: &Stored) {
    let pod = store.delete(pod, Some(0));
    if store.find(Kind::Pod, &pod.key).is_some() {
        store.set_status(&pod, json!({"phase": "Succeeded"}));
    }
}
