//! What a kubelet would report about its machine and its pods.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::object::Object;
use super::{behaviour, drain};
use crate::provider::Machine;

/// Windows Server 2022's build is the default.
const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
/// How the labels start that a kubelet puts right on a Node that it did not register.
const STANDARD_LABELS: [&str; 3] = [
    "kubernetes.io/",
    "topology.kubernetes.io/",
    "node.kubernetes.io/instance-type",
];

/// The Node that `machine` registers.
pub(super) fn node(machine: &Machine, now: &str) -> Value {
    let label = |key: &str, default| machine.labels.get(key).map_or(default, String::as_str);
    let hostname = label("kubernetes.io/hostname", &machine.node_name);
    let system = label("kubernetes.io/os", "linux");
    let architecture = label("kubernetes.io/arch", "amd64");
    let mut labels = json!(machine.labels);
    labels["kubernetes.io/hostname"] = json!(hostname);
    labels["kubernetes.io/os"] = json!(system);
    labels["kubernetes.io/arch"] = json!(architecture);
    if system == "windows" {
        labels[WINDOWS_BUILD] = json!(label(WINDOWS_BUILD, "10.0.20348"));
    }
    let capacity = json!({
        "cpu": machine.cpus.to_string(),
        "memory": format!("{}Mi", machine.memory_mib),
        "pods": machine.max_pods.to_string(),
        "ephemeral-storage": "80Gi",
    });
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": machine.node_name,
            "labels": labels,
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "spec": {
            "providerID": machine.provider_id,
            "taints": taints(machine),
            "unschedulable": machine.drain.is_some(),
        },
        "status": {
            "capacity": capacity,
            "allocatable": capacity,
            "addresses": [
                {"type": "InternalIP", "address": machine.address},
                {"type": "InternalDNS", "address": machine.node_name},
                {"type": "Hostname", "address": machine.node_name},
            ],
            "conditions": [ready_condition(machine.readiness(), now)],
            "nodeInfo": {
                "kubeletVersion": machine.kubelet_version,
                "operatingSystem": system,
                "architecture": architecture,
                "osImage": "Clusterwright sandbox",
                "containerRuntimeVersion": "simulated://1",
                "kernelVersion": "",
                "kubeProxyVersion": "",
                "bootID": "",
                "machineID": "",
                "systemUUID": "",
            },
        },
    })
}

/// The merge patch with which a kubelet that would register `node` takes over one of that name. The
/// provider id, the taints, a cordon and the user's labels stay as they were.
pub(super) fn takeover(node: &Value) -> Value {
    let mut labels = node["metadata"]["labels"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let is_standard = |key: &str| STANDARD_LABELS.iter().any(|it| key.starts_with(it));
    labels.retain(|key, _| is_standard(key));
    json!({"metadata": {"labels": labels}, "status": node["status"]})
}

pub(super) fn ready_condition(readiness: Option<bool>, now: &str) -> Value {
    let (status, reason, message) = match readiness {
        Some(true) => ("True", "KubeletReady", "kubelet is posting ready status"),
        Some(false) => ("False", "KubeletNotReady", "cni plugin not initialized"),
        None => (
            "Unknown",
            "NodeStatusUnknown",
            "Kubelet stopped posting node status.",
        ),
    };
    json!({
        "type": "Ready",
        "status": status,
        "reason": reason,
        "message": message,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    })
}

/// The merge patch that carries the cloud's edits of labels, taints and the cordon to `node`. Whatever the
/// cloud did not edit stays as others have set it.
pub(super) fn node_edits(node: &Value, before: &Machine, after: &Machine) -> Value {
    let mut patch = match before.drain.is_some() == after.drain.is_some() {
        true => json!({"metadata": {"labels": {}}}),
        false => drain::cordon(after.drain.is_some()),
    };
    for key in before.labels.keys().chain(after.labels.keys()) {
        if before.labels.get(key) != after.labels.get(key) {
            patch["metadata"]["labels"][key] = json!(after.labels.get(key));
        }
    }
    let (before, after) = (taints(before), taints(after));
    let added = after.iter().filter(|taint| !before.contains(taint));
    let removed = before.iter().filter(|taint| !after.contains(taint));
    let mut merged = node["spec"]["taints"].items().to_vec();
    for edited in added.clone().chain(removed) {
        merged.retain(|taint| taint["key"] != edited["key"] || taint["effect"] != edited["effect"]);
    }
    merged.extend(added.cloned());
    patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"].clone();
    patch["spec"]["taints"] = json!(merged);
    patch
}

fn taints(machine: &Machine) -> Vec<Value> {
    let taints = machine.taints.iter();
    taints
        .map(|(key, value, effect)| json!({"key": key, "value": value, "effect": effect}))
        .collect()
}

/// Whether `pod` waits for its kubelet and can start: without a pod network, only the pods that
/// use the host's do.
pub(super) fn can_start(pod: &Value, machine: &Machine) -> bool {
    pod["status"]["phase"] == "Pending"
        && !pod.is_deleting()
        && (machine.ready || pod["spec"]["hostNetwork"] == true)
}

/// The conditions of a pod that runs.
pub(super) fn pod_conditions(ready: bool, now: &str) -> Value {
    let ready = if ready { "True" } else { "False" };
    let conditions = [
        ("PodScheduled", "True"),
        ("Initialized", "True"),
        ("ContainersReady", ready),
        ("Ready", ready),
    ];
    let condition =
        |(kind, status)| json!({"type": kind, "status": status, "lastTransitionTime": now});
    conditions.map(condition).into_iter().collect()
}

/// The status of `pod` once it runs on `node`. `serial` picks its address.
pub(super) fn running_status(pod: &Value, node: &Value, serial: u32, now: &str) -> Value {
    let ready = behaviour::becomes_ready(pod, node);
    let host = node["status"]["addresses"][0]["address"].text();
    let address = if pod["spec"]["hostNetwork"] == true {
        host.to_owned()
    } else {
        Ipv4Addr::from_bits(Ipv4Addr::new(100, 64, 0, 1).to_bits() + serial).to_string()
    };
    let statuses = |list: &str, is_init: bool| -> Vec<Value> {
        let status = |container: &Value| {
            let runs = !is_init || container["restartPolicy"] == "Always";
            let state = if runs {
                json!({"running": {"startedAt": now}})
            } else {
                json!({"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now}})
            };
            json!({
                "name": container["name"],
                "image": container["image"].text(),
                "imageID": "",
                "ready": ready || is_init,
                "started": runs,
                "restartCount": 0,
                "state": state,
            })
        };
        pod["spec"][list].items().iter().map(status).collect()
    };
    json!({
        "phase": "Running",
        "startTime": now,
        "hostIP": host,
        "hostIPs": [{"ip": host}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": pod_conditions(ready, now),
        "initContainerStatuses": statuses("initContainers", true),
        "containerStatuses": statuses("containers", false),
    })
}
