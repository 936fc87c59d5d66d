//! The controllers. As in Kubernetes, a change queues the objects that it may affect, so a write
//! costs little however large the cluster is.

pub(super) mod addons;
pub(super) mod attachments;
pub(super) mod budgets;
mod claims;
pub(super) mod cloud;
pub(super) mod definitions;
pub(super) mod drains;
pub(super) mod fargate;
mod jobs;
pub(super) mod namespaces;
mod nodes;
pub(super) mod pods;
mod progress;
mod scheduler;
mod stateful_sets;
mod taints;
mod workloads;

use std::collections::BTreeSet;

use super::cluster::Cluster;
use super::store::{Change, Kind, Store, Stored, Task};
use crate::kubernetes::object::Object;
use crate::kubernetes::{aws_auth, cni};
use crate::provider::Provider;

pub(super) fn reconcile(cluster: &mut Cluster, provider: &dyn Provider, (kind, key): &Task) {
    if *kind == Kind::ConfigMap
        && key.split_once('/') == Some((aws_auth::NAMESPACE, aws_auth::NAME))
    {
        return cloud::map_roles(cluster, provider);
    }
    if matches!(kind, Kind::DaemonSet | Kind::ServiceAccount) && **key == *cni::FULL_NAME {
        cloud::report_cni(cluster, provider);
    }
    let store = &mut cluster.store;
    let Some(object) = &store.find(*kind, key).cloned() else {
        return;
    };
    match kind {
        Kind::Namespace => namespaces::reconcile(store, object),
        Kind::Node if fargate::is_vacant(store, object) => fargate::release(cluster, object),
        Kind::Node => {
            nodes::reconcile(store, object);
            if cluster.kubelets.is_evicting(object.name()) {
                drains::evict(store, object);
            }
        }
        Kind::Service => cloud::balance(cluster, provider, object),
        Kind::PersistentVolumeClaim => claims::reconcile(store, object),
        Kind::Pod if fargate::awaits_machine(object) => fargate::place(cluster, object),
        Kind::Pod if object.node.is_empty() => scheduler::place(store, object),
        Kind::Pod => pods::reconcile(cluster, object),
        Kind::VolumeAttachment => attachments::reconcile(store, &cluster.kubelets, object),
        Kind::CustomResourceDefinition => definitions::reconcile(store, object),
        // A workload that only a finalizer keeps makes nothing more.
        _ if object.deleting => {}
        Kind::DaemonSet => workloads::daemon_set(store, object),
        Kind::Deployment => workloads::deployment(store, object),
        Kind::ReplicaSet => workloads::replica_set(store, object),
        Kind::StatefulSet => stateful_sets::reconcile(store, object),
        Kind::Job => jobs::reconcile(store, object),
        Kind::PodDisruptionBudget => budgets::reconcile(store, object),
        _ => {}
    }
}

/// Collects the garbage that `change` leaves, and queues the objects that it may affect.
pub(super) fn react(store: &mut Store, change: &Change, tasks: &mut BTreeSet<Task>) {
    let object = &change.after;
    if change.gone {
        collect_garbage(store, object);
    }
    let differs = |pointer: &str| {
        let before = change.before.as_ref().filter(|_| !change.gone);
        before.is_none_or(|before| before.pointer(pointer) != object.pointer(pointer))
    };
    tasks.insert(object.task());
    tasks.extend(object.owner.clone());
    let mut queue = |objects: &mut dyn Iterator<Item = &Stored>| {
        tasks.extend(objects.map(|object| object.task()));
    };
    if change.gone {
        let namespace = store.named(Kind::Namespace, object.namespace()).into_iter();
        queue(&mut namespace.filter(|it| it.deleting || object.kind == Kind::ServiceAccount));
        queue(&mut definitions::of(store, object.kind).into_iter());
    }
    let unscheduled = || store.on_node(Kind::Pod, "");
    let awaiting_volumes = || {
        let pods = store.list(Kind::Pod);
        pods.filter(|pod| !pod.claims.is_empty() && !pod.ready)
    };
    match object.kind {
        Kind::Node
            if ["/spec", "/metadata/labels", "/status/conditions"]
                .into_iter()
                .any(differs) =>
        {
            queue(&mut store.on_node(Kind::Pod, object.name()).chain(unscheduled()));
            queue(&mut store.on_node(Kind::VolumeAttachment, object.name()));
            queue(&mut store.list(Kind::DaemonSet).chain(store.list(Kind::Service)));
        }
        Kind::Pod => {
            queue(&mut budgets::covering(store, object));
            if let Some(before) = change
                .before
                .as_ref()
                .filter(|_| differs("/metadata/labels"))
            {
                queue(&mut budgets::covering(store, before));
            }
            if !object.claims.is_empty() {
                queue(&mut store.on_node(Kind::VolumeAttachment, &object.node));
            }
            if change.gone || object.finished {
                queue(&mut unscheduled());
                if fargate::has_taken(object) {
                    queue(&mut store.named(Kind::Node, &object.node).into_iter());
                }
            }
        }
        Kind::CSINode => {
            queue(&mut store.on_node(Kind::VolumeAttachment, object.name()));
            queue(&mut awaiting_volumes());
        }
        Kind::VolumeAttachment => {
            queue(&mut awaiting_volumes().chain(store.named(Kind::Node, &object.node)));
        }
        Kind::StorageClass | Kind::PersistentVolumeClaim => queue(&mut awaiting_volumes()),
        Kind::PersistentVolume => {
            queue(&mut awaiting_volumes().chain(store.list(Kind::PersistentVolumeClaim)));
        }
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet if differs("/spec/replicas") => {
            queue(&mut store.list(Kind::PodDisruptionBudget));
        }
        _ => {}
    }
}

fn collect_garbage(store: &mut Store, gone: &Stored) {
    let mut garbage = store.owned_by(gone);
    match gone.kind {
        Kind::Node => garbage.extend(store.named(Kind::CSINode, gone.name()).cloned()),
        Kind::PersistentVolumeClaim => claims::release(store, gone),
        _ => {}
    }
    for object in garbage {
        store.delete(&object, None);
    }
}
