//! Fargate's scheduler, which makes a node for each of its pods and removes it with the pod.

use std::time::Duration;

use serde_json::json;

use crate::kubernetes::fargate::{self, PROFILE};
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::cluster::Cluster;
use crate::kubernetes::simulated::store::{
    FARGATE_KUBELET, FARGATE_SCHEDULER, Kind, Record, Store, Stored, Wait,
};
use crate::provider::FargateProfile;

const PROVISIONING: Duration = Duration::from_secs(40);

pub(super) fn has_taken(pod: &Record) -> bool {
    pod["spec"]["schedulerName"] == FARGATE_SCHEDULER
}

pub(super) fn awaits_machine(pod: &Record) -> bool {
    pod.node.is_empty() && has_taken(pod)
}

pub(super) fn place(cluster: &mut Cluster, pod: &Stored) {
    let store = &mut cluster.store;
    let version = pod["metadata"]["annotations"][FARGATE_KUBELET].text();
    let profile = profile_of(store, pod).filter(|_| pod.is_active() && fargate::can_run(pod));
    let Some(machine) = profile.map(|it| fargate::machine(it, store.revision, version)) else {
        return;
    };
    if store.has_waited(pod, Wait::Machine, PROVISIONING) {
        let conditions = json!([{"type": "PodScheduled", "status": "True"}]);
        let spec = json!({"nodeName": machine.node_name});
        cluster.kubelets.follow(store, &machine);
        store.merge(
            pod,
            &json!({"spec": spec, "status": {"conditions": conditions}}),
        );
    }
}

/// Whether `node` is Fargate's, and its pod has gone.
pub(super) fn is_vacant(store: &Store, node: &Record) -> bool {
    fargate::is_node(node) && store.on_node(Kind::Pod, node.name()).next().is_none()
}

pub(super) fn release(cluster: &mut Cluster, node: &Stored) {
    cluster.kubelets.forget(node.name());
    cluster.store.delete(node, None);
}

/// Makes these the active profiles, and deletes the pods of any others.
pub(in crate::kubernetes::simulated) fn follow(store: &mut Store, profiles: Vec<FargateProfile>) {
    if store.fargate_profiles != profiles {
        store.fargate_profiles = profiles;
        let pods = store.list(Kind::Pod);
        let orphans = pods.filter(|pod| has_taken(pod) && profile_of(store, pod).is_none());
        for pod in Vec::from_iter(orphans.cloned()) {
            store.delete(&pod, None);
        }
    }
}

fn profile_of<'a>(store: &'a Store, pod: &Record) -> Option<&'a FargateProfile> {
    let mut profiles = store.fargate_profiles.iter();
    profiles.find(|profile| pod["metadata"]["labels"][PROFILE] == profile.name)
}
