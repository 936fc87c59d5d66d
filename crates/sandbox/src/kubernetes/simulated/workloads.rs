//! The controllers of Deployments and DaemonSets. A changed template affects new pods only.

use serde_json::{Value, json};

use super::scheduler;
use super::store::{Kind, Store};
use crate::kubernetes::object::Object;

/// Marks the pods made here, which go when their workload does. Hand-made pods may name any owner.
const MANAGED: &str = "sandbox.clusterwright.io/managed";

pub(super) fn reconcile(store: &mut Store) {
    for deployment in store.snapshot(Kind::Deployment) {
        scale(store, &deployment);
    }
    for daemon_set in store.snapshot(Kind::DaemonSet) {
        spread(store, &daemon_set);
    }
    let is_orphan = |pod: &&Value| {
        let mut workloads = store
            .list(Kind::Deployment)
            .chain(store.list(Kind::DaemonSet));
        pod["metadata"]["annotations"][MANAGED].is_string()
            && workloads.all(|workload| pod.controller()["uid"] != workload.uid())
    };
    let orphans: Vec<_> = store.list(Kind::Pod).filter(is_orphan).cloned().collect();
    for pod in orphans {
        store.delete(Kind::Pod, &pod, None);
    }
}

pub(super) fn replicas(deployment: &Value) -> u64 {
    deployment["spec"]["replicas"].as_u64().unwrap_or(1)
}

fn scale(store: &mut Store, deployment: &Value) {
    let mut pods = pods_of(store, deployment);
    let wanted = replicas(deployment) as usize;
    pods.sort_by_key(|pod| !pod.is_ready());
    for surplus in pods.iter().skip(wanted) {
        store.delete(Kind::Pod, surplus, None);
    }
    // A pod tied to a missing node is removed at once, so replacing it would never end.
    let tied_to = deployment["spec"]["template"]["spec"]["nodeName"].as_str();
    let stranded = tied_to.is_some_and(|node| store.get(Kind::Node, "", node).is_err());
    for _ in pods.len()..if stranded { 0 } else { wanted } {
        // Real pods belong to a ReplicaSet, for which the Deployment stands in.
        add_pod(store, deployment, "ReplicaSet", None);
    }
    let ready = pods.iter().filter(|pod| pod.is_ready()).count();
    let status = json!({"status": {
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": pods.len(),
        "updatedReplicas": pods.len(),
        "readyReplicas": ready,
        "availableReplicas": ready,
    }});
    store.merge(Kind::Deployment, deployment, &status);
}

fn spread(store: &mut Store, daemon_set: &Value) {
    let pods = pods_of(store, daemon_set);
    let nodes: Vec<_> = store
        .list(Kind::Node)
        .filter(|node| scheduler::admits(node, &daemon_set["spec"]["template"]["spec"]))
        .map(|node| node.name().to_owned())
        .collect();
    for node in &nodes {
        if pods.iter().all(|pod| pod["spec"]["nodeName"] != *node) {
            add_pod(store, daemon_set, "DaemonSet", Some(node));
        }
    }
    let ready = pods.iter().filter(|pod| pod.is_ready()).count();
    let status = json!({"status": {
        "observedGeneration": daemon_set["metadata"]["generation"],
        "desiredNumberScheduled": nodes.len(),
        "currentNumberScheduled": pods.len(),
        "numberMisscheduled": 0,
        "numberReady": ready,
        "numberAvailable": ready,
    }});
    store.merge(Kind::DaemonSet, daemon_set, &status);
}

fn pods_of(store: &Store, workload: &Value) -> Vec<Value> {
    let owned = |pod: &&Value| pod.controller()["uid"] == workload.uid() && !pod.is_deleting();
    store.list(Kind::Pod).filter(owned).cloned().collect()
}

fn add_pod(store: &mut Store, workload: &Value, owner_kind: &str, node: Option<&str>) {
    let mut pod = workload["spec"]["template"].clone();
    let identity = json!({"metadata": {
        "name": null,
        "generateName": format!("{}-", workload.name()),
        "namespace": workload.namespace(),
        "annotations": {MANAGED: "true"},
        "ownerReferences": [{
            "apiVersion": "apps/v1",
            "kind": owner_kind,
            "name": workload.name(),
            "uid": workload.uid(),
            "controller": true,
        }],
    }});
    json_patch::merge(&mut pod, &identity);
    if let Some(node) = node {
        json_patch::merge(&mut pod, &json!({"spec": {"nodeName": node}}));
    }
    let created = store.create(Kind::Pod, pod);
    created.expect("a generated name is free");
}
