//! The objects that each addon installs.

use serde_json::{Value, json};

use crate::kubernetes::cni::ROLE_ANNOTATION;
use crate::kubernetes::fargate::COMPUTE_TYPE;
use crate::kubernetes::object::Object;
use crate::provider::ManagedAddon;

const NAMESPACE: &str = "kube-system";

/// Accounts come before the workloads that use them. The first account gets the addon's role.
pub(super) fn objects(addon: &str, settings: Option<&ManagedAddon>) -> Vec<Value> {
    let named = |name: &str| json!({"app.kubernetes.io/name": name});
    let mut objects = match addon {
        "vpc-cni" => [daemon("aws-node", "aws-node"), vec![cni_switches(settings)]].concat(),
        "kube-proxy" | "eks-pod-identity-agent" => daemon(addon, addon),
        "coredns" => {
            let labels = json!({"k8s-app": "kube-dns", "eks.amazonaws.com/component": addon});
            let mut objects = service(addon, addon, labels);
            if let Some(place) = configuration(settings).get("computeType") {
                objects[1]["spec"]["template"]["metadata"]["annotations"] =
                    json!({COMPUTE_TYPE: place});
            }
            objects
        }
        "metrics-server" => service(addon, addon, named(addon)),
        "aws-ebs-csi-driver" => {
            let name = "ebs-csi-controller";
            let controller = service(name, "ebs-csi-controller-sa", named(name));
            [controller, daemon("ebs-csi-node", "ebs-csi-node-sa")].concat()
        }
        "aws-efs-csi-driver" => vec![account("efs-csi-controller-sa"), account("efs-csi-node-sa")],
        "aws-mountpoint-s3-csi-driver" => vec![account("s3-csi-driver-sa")],
        "aws-fsx-csi-driver" => vec![account("fsx-csi-controller-sa"), account("fsx-csi-node-sa")],
        "amazon-cloudwatch-observability" => {
            vec![account_in("amazon-cloudwatch", "cloudwatch-agent")]
        }
        "external-dns" => vec![account_in(addon, addon)],
        _ => return Vec::new(),
    };
    if let Some(role) = settings.and_then(|it| it.role_arn.as_ref()) {
        objects[0]["metadata"]["annotations"] = json!({ROLE_ANNOTATION: role});
    }
    if let Some(tag) = settings.and_then(|it| it.image_tag.as_ref()) {
        let images = objects
            .iter_mut()
            .filter_map(|it| it.pointer_mut("/spec/template/spec/containers/0/image"));
        for image in images {
            *image = json!(format!("{}:{tag}", image.text()));
        }
    }
    let namespace = objects[0].namespace();
    if namespace != NAMESPACE {
        let own = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        objects.insert(0, own);
    }
    objects
}

fn account(name: &str) -> Value {
    account_in(NAMESPACE, name)
}

fn account_in(namespace: &str, name: &str) -> Value {
    let labels = json!({"app.kubernetes.io/name": name});
    json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
    })
}

fn configuration(settings: Option<&ManagedAddon>) -> Value {
    serde_saphyr::from_str(settings.map_or("", |it| &it.configuration)).unwrap_or_default()
}

/// The ConfigMap from which the control plane's network controllers take their settings.
fn cni_switches(settings: Option<&ManagedAddon>) -> Value {
    let values = configuration(settings);
    let switch = |name: &str| (values[name] == "true" || values[name] == true).to_string();
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "amazon-vpc-cni", "namespace": NAMESPACE},
        "data": {
            "enable-windows-ipam": switch("enableWindowsIpam"),
            "enable-network-policy-controller": switch("enableNetworkPolicy"),
        },
    })
}

/// An account and its DaemonSet.
fn daemon(name: &str, account_name: &str) -> Vec<Value> {
    let off_fargate = json!({"key": COMPUTE_TYPE, "operator": "NotIn", "values": ["fargate"]});
    let nodes = json!({"nodeSelectorTerms": [{"matchExpressions": [off_fargate]}]});
    let pod = json!({
        "serviceAccountName": account_name,
        "hostNetwork": true,
        "priorityClassName": "system-node-critical",
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": nodes}},
    });
    let set = workload("DaemonSet", name, &json!({"k8s-app": name}), pod);
    vec![account(account_name), set]
}

/// An account, its Deployment of two replicas, and the budget that keeps one of them up.
fn service(name: &str, account_name: &str, labels: Value) -> Vec<Value> {
    let pod = json!({
        "serviceAccountName": account_name,
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
    });
    let mut deployment = workload("Deployment", name, &labels, pod);
    deployment["spec"]["replicas"] = json!(2);
    let budget = json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": labels}},
    });
    vec![account(account_name), deployment, budget]
}

fn workload(kind: &str, name: &str, labels: &Value, mut pod: Value) -> Value {
    pod["nodeSelector"] = json!({"kubernetes.io/os": "linux"});
    pod["containers"] = json!([{"name": name, "image": format!("sandbox.invalid/{name}")}]);
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": NAMESPACE, "labels": labels},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    })
}
