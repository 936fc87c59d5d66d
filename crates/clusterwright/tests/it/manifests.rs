//! Kubernetes objects for tests to run, and a key for their nodes.

use serde_json::{Value, json};

pub const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

fn metadata(name: &str) -> Value {
    json!({"name": name, "namespace": "default"})
}

/// A workload of this kind, whose pods have the label `app`.
pub fn workload(kind: &str, name: &str, replicas: u32) -> Value {
    let labels = json!({"app": name});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": name}]}});
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": metadata(name),
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod},
    })
}

/// A StatefulSet whose pods each have a zonal volume.
pub fn database(name: &str, replicas: u32) -> Value {
    let mut set = workload("StatefulSet", name, replicas);
    let claim = json!({"storageClassName": "gp3", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    set["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "data", "mountPath": "/data"}]);
    set["spec"]["podManagementPolicy"] = json!("Parallel");
    set
}

pub fn budget(name: &str, max_unavailable: u32) -> Value {
    json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata(name),
        "spec": {"maxUnavailable": max_unavailable, "selector": {"matchLabels": {"app": name}}},
    })
}

pub fn bare_pod(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": metadata(name),
        "spec": {"containers": [{"name": name, "image": name}]},
    })
}

/// The kind that instance-manager's samples hand their upgrades to.
pub fn rolling_upgrade_definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "rollingupgrades.upgrademgr.keikoproj.io"},
        "spec": {
            "group": "upgrademgr.keikoproj.io", "scope": "Namespaced",
            "names": {"kind": "RollingUpgrade", "plural": "rollingupgrades"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })
}
