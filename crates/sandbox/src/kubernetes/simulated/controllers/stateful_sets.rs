//! StatefulSets, whose pods come back under the same name and with the same claims.

use std::collections::BTreeMap;

use serde_json::json;

use super::workloads::{REVISION, add_pod, replica_status, replicas, revision};
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::store::{Kind, Record, Store, Stored};

pub(super) fn reconcile(store: &mut Store, set: &Stored) {
    let pods = store.owned_by(set);
    let newest = revision_name(set);
    let is_from = |pod: &Record, revision: &str| pod["metadata"]["labels"][REVISION] == revision;
    step(store, set, &pods);
    let strategy = &set["spec"]["updateStrategy"];
    let is_whole = pods.len() == replicas(set) && pods.iter().all(|pod| pod.is_healthy());
    if is_whole && strategy["type"] != "OnDelete" {
        let partition = strategy["rollingUpdate"]["partition"]
            .as_u64()
            .unwrap_or_default();
        let outdated = pods
            .iter()
            .filter(|pod| !is_from(pod, &newest) && ordinal(pod) >= Some(partition as usize));
        if let Some(last) = outdated.max_by_key(|pod| ordinal(pod)) {
            store.delete(last, None);
        }
    }
    let count = |revision: &str| {
        pods.iter()
            .filter(|pod| pod.is_active() && is_from(pod, revision))
            .count()
    };
    let is_rolling = !is_whole || count(&newest) < pods.len();
    let current = set["status"]["currentRevision"]
        .as_str()
        .filter(|_| is_rolling);
    let current = current.unwrap_or(&newest);
    let mut status = replica_status(set, &pods);
    status["currentRevision"] = json!(current);
    status["currentReplicas"] = json!(count(current));
    status["updateRevision"] = json!(newest);
    status["updatedReplicas"] = json!(count(&newest));
    store.set_status(set, status);
}

fn revision_name(set: &Record) -> String {
    format!("{}-{}", set.name(), revision(set))
}

fn ordinal(pod: &Record) -> Option<usize> {
    pod.name().rsplit_once('-')?.1.parse().ok()
}

/// Unless the set is `Parallel`, nothing happens past the first pod that is not healthy.
fn step(store: &mut Store, set: &Record, pods: &[Stored]) {
    let ordered = set["spec"]["podManagementPolicy"] != "Parallel";
    let mut pods = BTreeMap::from_iter(pods.iter().filter_map(|it| Some((ordinal(it)?, it))));
    for ordinal in 0..replicas(set) {
        let pod = pods.remove(&ordinal);
        match pod {
            None => add_member(store, set, ordinal),
            Some(pod) if pod.finished => drop(store.delete(pod, None)),
            Some(_) => {}
        }
        if ordered && !pod.is_some_and(|pod| pod.is_healthy()) {
            return;
        }
    }
    for surplus in pods.values().rev() {
        store.delete(surplus, None);
        if ordered {
            return;
        }
    }
}

fn add_member(store: &mut Store, set: &Record, ordinal: usize) {
    let name = format!("{}-{ordinal}", set.name());
    let mut volumes = set["spec"]["template"]["spec"]["volumes"].items().to_vec();
    for template in set["spec"]["volumeClaimTemplates"].items() {
        let claim_name = format!("{}-{name}", template.name());
        let metadata = json!({"name": claim_name, "namespace": set.namespace()});
        let claim = json!({"metadata": metadata, "spec": template["spec"]});
        // The claim is still there from an earlier pod of this name, if there was one.
        store.create(Kind::PersistentVolumeClaim, claim).ok();
        volumes.retain(|volume| volume["name"] != template.name());
        let source = json!({"claimName": claim_name});
        volumes.push(json!({"name": template.name(), "persistentVolumeClaim": source}));
    }
    let labels = json!({"statefulset.kubernetes.io/pod-name": name, REVISION: revision_name(set)});
    let metadata = json!({"name": name, "labels": labels});
    add_pod(
        store,
        set,
        json!({"metadata": metadata, "spec": {"volumes": volumes}}),
    );
}
