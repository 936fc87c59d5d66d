//! Deployments, ReplicaSets and DaemonSets. A changed template replaces pods one at a time.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{progress, scheduler, taints};
use crate::kubernetes::fargate;
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::store::{Kind, Record, Store, Stored};

/// The label that tells which template the pod of a DaemonSet or StatefulSet came from.
pub(super) const REVISION: &str = "controller-revision-hash";

/// Keeps a ReplicaSet for each template. The current one may add one pod beyond the replicas, and
/// the others give up a pod for each of its pods that is ready.
pub(super) fn deployment(store: &mut Store, deployment: &Stored) {
    let (spec, wanted) = (&deployment["spec"], replicas(deployment));
    let sets = store.owned_by(deployment).into_iter();
    let (mut current, old): (Vec<_>, Vec<_>) =
        sets.partition(|set| set["spec"]["template"] == spec["template"]);
    let current = current.pop().unwrap_or_else(|| {
        let spec =
            json!({"replicas": 0, "selector": spec["selector"], "template": spec["template"]});
        let mut set = json!({"metadata": child_of(deployment), "spec": spec});
        set["metadata"]["labels"] = spec["template"]["metadata"]["labels"].clone();
        let created = store.create(Kind::ReplicaSet, set);
        created.expect("a generated name is free")
    });
    let mut pods = store.owned_by(&current);
    let updated = pods.iter().filter(|pod| pod.is_active()).count();
    let ready = pods.iter().filter(|pod| pod.is_healthy()).count();
    let (mut needed, mut kept) = (wanted.saturating_sub(ready), 0);
    let mut old = Vec::from_iter(old.iter().map(|set| (set, store.owned_by(set))));
    // The sets whose pods work are the last to go.
    old.sort_by_key(|(_, pods)| !pods.iter().any(|pod| pod.is_healthy()));
    for (set, own) in old {
        let size = replicas(set).min(needed);
        (needed, kept) = (needed - size, kept + size);
        scale(store, set, size);
        pods.extend(own);
    }
    scale(store, &current, wanted.min(wanted + 1 - kept));
    let mut status = replica_status(deployment, &pods);
    status["updatedReplicas"] = json!(updated);
    let available = pods.iter().filter(|pod| pod.is_healthy()).count();
    if available < wanted {
        status["unavailableReplicas"] = json!(wanted - available);
    }
    status["conditions"] = progress::conditions(store, deployment, &current, &status);
    store.set_status(deployment, status);
}

fn scale(store: &mut Store, set: &Stored, size: usize) {
    if replicas(set) != size {
        store.merge(set, &json!({"spec": {"replicas": size}}));
    }
}

pub(super) fn replica_set(store: &mut Store, set: &Stored) {
    let mut pods = store.owned_by(set);
    pods.retain(|pod| pod.is_active());
    pods.sort_by_key(|pod| (!pod.ready, pod.node.is_empty()));
    for surplus in pods.iter().skip(replicas(set)) {
        store.delete(surplus, None);
    }
    for _ in pods.len()..replicas(set) {
        add_pod(store, set, json!({}));
    }
    store.set_status(set, replica_status(set, &pods));
}

pub(super) fn daemon_set(store: &mut Store, set: &Stored) {
    let mut spec = set["spec"]["template"]["spec"].clone();
    let tolerations = [spec["tolerations"].items(), &taints::daemon_tolerations()].concat();
    json_patch::merge(&mut spec, &json!({"tolerations": tolerations}));
    let pods = store.owned_by(set);
    let mut by_node = BTreeMap::from_iter(pods.iter().map(|pod| (pod.node.as_str(), pod)));
    let (mut desired, mut scheduled, mut ready, mut misscheduled) = (0, 0, 0, 0);
    let (revision, mut outdated) = (revision(set), Vec::new());
    let nodes = store.list(Kind::Node).filter(|it| !fargate::is_node(it));
    for node in Vec::from_iter(nodes.cloned()) {
        let admitted = scheduler::admits(&node, &spec);
        desired += usize::from(admitted);
        match by_node.remove(node.name()) {
            None if admitted => {
                let spec = json!({"nodeName": node.name(), "tolerations": tolerations});
                let metadata = json!({"labels": {REVISION: revision}});
                add_pod(store, set, json!({"metadata": metadata, "spec": spec}));
            }
            None => {}
            Some(pod) if admitted && !pod.finished => {
                scheduled += 1;
                ready += usize::from(pod.is_healthy());
                if pod["metadata"]["labels"][REVISION] != revision {
                    outdated.push(pod);
                }
            }
            // A `NoSchedule` taint keeps new pods off, and leaves this one be.
            Some(pod) if !pod.finished && scheduler::is_selected(&node, &spec) => misscheduled += 1,
            Some(pod) => drop(store.delete(pod, None)),
        }
    }
    let mut status = json!({
        "observedGeneration": set["metadata"]["generation"],
        "desiredNumberScheduled": desired,
        "currentNumberScheduled": scheduled,
        "updatedNumberScheduled": scheduled - outdated.len(),
        "numberMisscheduled": misscheduled,
        "numberReady": ready,
        "numberAvailable": ready,
    });
    if ready < desired {
        status["numberUnavailable"] = json!(desired - ready);
    }
    store.set_status(set, status);
    if set["spec"]["updateStrategy"]["type"] != "OnDelete" {
        // A pod that does not work anyway need not wait for its turn.
        let next = outdated.first().filter(|_| ready == desired);
        for pod in outdated.iter().filter(|pod| !pod.ready).chain(next) {
            store.delete(pod, None);
        }
    }
}

pub(super) fn revision(set: &Value) -> String {
    let mut template = set["spec"]["template"].clone();
    template.sort_all_objects();
    hex::encode(&Sha256::digest(template.to_string())[..5])
}

pub(super) fn replicas(workload: &Value) -> usize {
    workload["spec"]["replicas"].as_u64().unwrap_or(1) as usize
}

pub(super) fn replica_status(workload: &Value, pods: &[Stored]) -> Value {
    let ready = pods.iter().filter(|pod| pod.is_healthy()).count();
    json!({
        "observedGeneration": workload["metadata"]["generation"],
        "replicas": pods.iter().filter(|pod| pod.is_active()).count(),
        "readyReplicas": ready,
        "availableReplicas": ready,
    })
}

/// Makes a pod from the workload's template and the merge patch `particulars`.
pub(super) fn add_pod(store: &mut Store, workload: &Record, particulars: Value) {
    let mut pod = workload["spec"]["template"].clone();
    json_patch::merge(&mut pod, &json!({"metadata": child_of(workload)}));
    json_patch::merge(&mut pod, &json!({"metadata": {"name": null}}));
    json_patch::merge(&mut pod, &particulars);
    // A pod tied to a missing node is removed at once, so replacing it would never end.
    let tied_to = pod["spec"]["nodeName"].as_str();
    if tied_to.is_none_or(|node| store.named(Kind::Node, node).is_some()) {
        // A StatefulSet's pod may find its name taken.
        store.create(Kind::Pod, pod).ok();
    }
}

fn child_of(owner: &Value) -> Value {
    json!({
        "generateName": format!("{}-", owner.name()),
        "namespace": owner.namespace(),
        "ownerReferences": [{
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": owner.name(),
            "uid": owner.uid(),
            "controller": true,
        }],
    })
}
