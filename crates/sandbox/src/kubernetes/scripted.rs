//! A cloud that does what a test tells it to, and workloads to run on it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::provider::{
    BalancedService, CniRoles, ControlPlane, FargateProfile, FargateSelector, HostedCluster,
    KubernetesUser, Machine, ManagedAddon, NodeRole, Provider,
};

#[derive(Default)]
pub(super) struct Script {
    pub(super) clusters: Vec<HostedCluster>,
    pub(super) machines: Vec<Machine>,
    pub(super) started: Vec<Result<ControlPlane, String>>,
    pub(super) balancers: BTreeMap<String, BalancedService>,
    pub(super) balancers_are_stuck: bool,
    /// By the Service's full name.
    pub(super) members: BTreeMap<String, Vec<String>>,
    pub(super) role_mappings: String,
    pub(super) managed_roles: Vec<String>,
    pub(super) windows_roles: Vec<String>,
    pub(super) cni_roles: CniRoles,
    pub(super) fargate_roles: Vec<String>,
    /// The texts of `mapUsers` and `mapAccounts`.
    pub(super) user_mappings: [String; 2],
    pub(super) managed_addons: Vec<ManagedAddon>,
    pub(super) fargate_profiles: Vec<FargateProfile>,
    pub(super) serving_version: String,
    /// Whether each evicting node was empty when last reported.
    pub(super) drains: BTreeMap<String, bool>,
    /// How often it has been asked for its machines.
    pub(super) looks: usize,
}

pub(super) struct ScriptedCloud(Mutex<Script>);

impl ScriptedCloud {
    /// Hosts the cluster `demo`, with two machines and the addons `vpc-cni` and `coredns`.
    pub(super) fn new() -> Self {
        Self(Mutex::new(Script {
            clusters: vec![HostedCluster {
                id: "c1".into(),
                name: "demo".into(),
                version: "1.34".into(),
                service_cidr: "10.100.0.0/16".into(),
                public_endpoint: true,
                addons: vec!["vpc-cni".into(), "coredns".into()],
                self_managed: None,
            }],
            machines: vec![machine(1), machine(2)],
            ..Script::default()
        }))
    }

    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }
}

/// Odd and even numbers are in different zones.
pub(super) fn machine(number: u8) -> Machine {
    let zone = if number % 2 == 1 {
        "us-west-2a"
    } else {
        "us-west-2b"
    };
    let labels = [("team", "a"), ("topology.kubernetes.io/zone", zone)];
    Machine {
        node_name: format!("n{number}"),
        provider_id: format!("aws:///{zone}/i-{number}"),
        address: format!("192.168.0.{number}"),
        labels: labels.map(|(key, value)| (key.into(), value.into())).into(),
        taints: Vec::new(),
        cpus: 2,
        memory_mib: 8192,
        max_pods: 29,
        ready: true,
        kubelet_version: "v1.34.1".into(),
        drain: None,
        own_kubelet: None,
    }
}

pub(super) fn windows_machine(number: u8) -> Machine {
    let mut machine = machine(number);
    machine
        .labels
        .insert("kubernetes.io/os".into(), "windows".into());
    machine
}

/// Takes the pods of a [`workload`] whose name fits the pattern `app`.
pub(super) fn fargate_profile(name: &str, namespace: &str, app: &str) -> FargateProfile {
    FargateProfile {
        name: name.into(),
        region: "us-west-2".into(),
        selectors: vec![FargateSelector {
            namespace: namespace.into(),
            labels: [("app".into(), app.into())].into(),
        }],
    }
}

/// A workload whose pods are labelled `app=<name>`. `pod` is a merge patch for their template.
pub(crate) fn workload(kind: &str, name: &str, replicas: u32, pod: Value) -> Value {
    let mut template = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": name, "image": "sandbox.invalid/none"}]},
    });
    json_patch::merge(&mut template, &pod);
    json!({
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "default"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": template,
        },
    })
}

/// A Job that tries once. `pod` is as for a [`workload`].
pub(super) fn job(name: &str, pod: Value) -> Value {
    let mut job = workload("Job", name, 1, pod);
    job["apiVersion"] = json!("batch/v1");
    job["spec"] = json!({"backoffLimit": 0, "template": job["spec"]["template"]});
    job["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
    job
}

/// The patch that makes a workload's pods crash.
pub(super) fn crashing(log: &str) -> Value {
    json!({"metadata": {"annotations": {"sandbox.clusterwright.io/crash": log}}})
}

/// A StatefulSet with a claim of this storage class for each pod.
pub(super) fn stateful_set(name: &str, replicas: u32, class: &str) -> Value {
    let mounts = [json!({"name": "data", "mountPath": "/data"})];
    let container = json!({"name": name, "image": "sandbox.invalid/none", "volumeMounts": mounts});
    let pod = json!({"spec": {"containers": [container]}});
    let mut set = workload("StatefulSet", name, replicas, pod);
    set["spec"]["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": class,
            "resources": {"requests": {"storage": "1Gi"}},
        },
    }]);
    set
}

/// The budget of a [`workload`].
pub(crate) fn budget(name: &str, mut spec: Value) -> Value {
    spec["selector"] = json!({"matchLabels": {"app": name}});
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec,
    })
}

impl Provider for ScriptedCloud {
    fn clusters(&self) -> Vec<HostedCluster> {
        self.script().clusters.clone()
    }

    fn control_plane_started(&self, _: &str, outcome: Result<ControlPlane, String>) {
        self.script().started.push(outcome);
    }

    fn set_serving_version(&self, _: &str, version: &str) {
        self.script().serving_version = version.into();
    }

    fn report_drain(&self, _: &str, node: &str, is_empty: bool) {
        self.script().drains.insert(node.into(), is_empty);
    }

    fn machines(&self, _: &str) -> Vec<Machine> {
        let mut script = self.script();
        script.looks += 1;
        script.machines.clone()
    }

    /// The token `ClusterAdmin` holds `AmazonEKSClusterAdminPolicy`, and so on.
    fn authenticate(&self, _: &str, token: &str) -> Option<KubernetesUser> {
        (token != "expired").then(|| KubernetesUser {
            name: token.into(),
            groups: vec![format!("sandbox:policy:AmazonEKS{token}Policy")],
        })
    }

    fn ensure_load_balancer(&self, _: &str, service: &BalancedService) -> Result<String, String> {
        let balancers = &mut self.script().balancers;
        balancers.insert(service.name.clone(), service.clone());
        Ok("balancer.invalid".into())
    }

    fn delete_load_balancer(&self, _: &str, service: &BalancedService) -> bool {
        let mut script = self.script();
        if !script.balancers_are_stuck {
            script.balancers.remove(&service.name);
        }
        !script.balancers_are_stuck
    }

    fn set_balancer_members(&self, _: &str, service: &BalancedService, provider_ids: &[String]) {
        let members = &mut self.script().members;
        members.insert(service.name.clone(), provider_ids.to_vec());
    }

    fn set_role_mappings(&self, _: &str, map_roles: &str) {
        self.script().role_mappings = map_roles.into();
    }

    fn managed_node_roles(&self, _: &str) -> Vec<NodeRole> {
        let script = self.script();
        let roles = script.managed_roles.iter().map(|arn| NodeRole {
            arn: arn.clone(),
            windows: script.windows_roles.contains(arn),
        });
        roles.collect()
    }

    fn set_cni_roles(&self, _: &str, roles: &CniRoles) {
        self.script().cni_roles = roles.clone();
    }

    fn fargate_roles(&self, _: &str) -> Vec<String> {
        self.script().fargate_roles.clone()
    }

    fn set_user_mappings(&self, _: &str, map_users: &str, map_accounts: &str) {
        self.script().user_mappings = [map_users.into(), map_accounts.into()];
    }

    fn managed_addons(&self, _: &str) -> Vec<ManagedAddon> {
        self.script().managed_addons.clone()
    }

    fn fargate_profiles(&self, _: &str) -> Vec<FargateProfile> {
        self.script().fargate_profiles.clone()
    }
}
