//! Node groups as resources, with replicas of the controller as tasks.

mod command_line;
mod crashes;
mod defaults;
mod defects;
mod drift;
mod election;
mod groups;
mod limits;
mod replica;
mod setbacks;
mod strategy;
mod takeover;

use std::time::Duration;

use clusterwright_sandbox::aws::Item;
use serde_json::{Value, json};

use super::world::{World, file, pass};
use crate::manifests::{budget, workload};

const PLURAL: &str = "instancegroups";
/// The default interval, and time for the check itself.
const ONE_CHECK: Duration = Duration::from_secs(5 * 60 + 10);

/// The resource `NAMESPACE/NAME` with this spec.
fn resource(key: &str, spec: Value) -> Value {
    let (namespace, name) = key.split_once('/').unwrap();
    json!({
        "apiVersion": "instancemgr.keikoproj.io/v1alpha1", "kind": "InstanceGroup",
        "metadata": {"namespace": namespace, "name": name}, "spec": spec,
    })
}

/// Two self-managed nodes, with these settings too.
fn pool(key: &str, configuration: Value) -> Value {
    let usual = json!({
        "clusterName": "demo", "image": "latest", "instanceType": "m5.large",
        "subnets": ["demo/private-us-west-2a", "demo/private-us-west-2b"],
        "securityGroups": ["eks-cluster-sg"],
    });
    let eks = json!({"minSize": 2, "maxSize": 6, "configuration": merged(usual, configuration)});
    resource(key, json!({"provisioner": "eks", "eks": eks}))
}

fn fargate(key: &str, namespace: &str) -> Value {
    let profile = json!({"clusterName": "demo", "selectors": [{"namespace": namespace}]});
    let spec = json!({"provisioner": "eks-fargate", "strategy": {"type": "managed"}, "eks-fargate": profile});
    resource(key, spec)
}

fn merged(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

/// A patch that changes these settings of a self-managed group.
fn configured(configuration: Value) -> Value {
    json!({"spec": {"eks": {"configuration": configuration}}})
}

fn larger() -> Value {
    configured(json!({"instanceType": "m5.xlarge"}))
}

fn sized(size: u32) -> Value {
    json!({"spec": {"eks": {"minSize": size, "maxSize": size + 4}}})
}

fn annotated(name: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {name: value}}})
}

impl World {
    /// A cluster with a group of the command line's, and the controller's definition.
    async fn for_controller() -> Self {
        Self::for_controller_in(&file()).await
    }

    async fn for_controller_in(file: &Value) -> Self {
        let world = Self::empty();
        world.run().apply(file).await.unwrap();
        world.add(clusterwright_controller::definition());
        pass(Duration::from_mins(2)).await;
        world
    }

    fn add(&self, object: Value) {
        self.sim.kubernetes.create("demo", object);
    }

    fn edit(&self, key: &str, patch: Value) {
        self.sim.kubernetes.patch("demo", PLURAL, key, patch);
    }

    fn named(&self, plural: &str, key: &str) -> Option<Value> {
        let (namespace, name) = key.split_once('/').unwrap();
        let mut all = self.sim.kubernetes.objects("demo", plural).into_iter();
        all.find(|it| it["metadata"]["namespace"] == namespace && it["metadata"]["name"] == name)
    }

    fn status(&self, key: &str) -> Value {
        self.named(PLURAL, key).unwrap()["status"].take()
    }

    /// Waits until the group's condition `Ready` is about its present spec and has this reason.
    /// Returns the message.
    async fn reaches(&self, key: &str, reason: &str) -> String {
        let mut group = Value::Null;
        for _ in 0..3 * 60 * 60 {
            group = self.named(PLURAL, key).unwrap();
            let mut conditions = group["status"]["conditions"]
                .as_array()
                .into_iter()
                .flatten();
            if let Some(ready) = conditions.find(|it| it["type"] == "Ready")
                && ready["reason"] == reason
                && ready["observedGeneration"] == group["metadata"]["generation"]
            {
                return ready["message"].as_str().unwrap().to_owned();
            }
            pass(Duration::from_secs(1)).await;
        }
        panic!("{key} never got to {reason}: {:#}", group["status"]);
    }

    async fn is_ready(&self, key: &str) {
        self.reaches(key, "UpToDate").await;
    }

    /// Adds the groups, and waits until all are Ready.
    async fn add_ready(&self, groups: impl IntoIterator<Item = Value>) {
        let add = |group: Value| {
            let [namespace, name] =
                ["namespace", "name"].map(|it| group["metadata"][it].as_str().unwrap());
            let key = format!("{namespace}/{name}");
            self.add(group);
            key
        };
        for key in Vec::from_iter(groups.into_iter().map(add)) {
            self.is_ready(&key).await;
        }
    }

    /// Edits a group, and waits until it is Ready and the machines that it let go have gone.
    async fn change(&self, key: &str, patch: Value) {
        self.edit(key, patch);
        self.is_ready(key).await;
        pass(Duration::from_mins(3)).await;
    }

    /// Deletes a group's resource, and waits until that has gone.
    async fn remove(&self, key: &str) {
        self.sim.kubernetes.delete("demo", PLURAL, key);
        self.is_gone(key).await;
    }

    async fn is_gone(&self, key: &str) {
        for _ in 0..2 * 60 * 60 {
            if self.named(PLURAL, key).is_none() {
                return;
            }
            pass(Duration::from_secs(1)).await;
        }
        panic!("{key} never went: {:#}", self.status(key));
    }

    fn scaling_group_of(&self, key: &str) -> Item {
        let name = format!("demo-{}", key.replace('/', "-"));
        let mut groups = self.all("auto-scaling-group").into_iter();
        groups.find(|it| it.id == name).unwrap()
    }

    /// The ids of a self-managed group's instances, in order.
    fn machines_of(&self, key: &str) -> Vec<String> {
        let name = self.scaling_group_of(key).id;
        let is_its = |it: &Item| it.tags.get("aws:autoscaling:groupName") == Some(&name);
        let instances = self.all("instance").into_iter();
        instances.filter(is_its).map(|it| it.id).collect()
    }

    /// The value of a label on each node of the groups that have this name, in any namespace.
    fn labels_in(&self, name: &str, label: &str) -> Vec<Value> {
        let labels = self
            .nodes()
            .into_iter()
            .map(|mut it| it["metadata"]["labels"].take());
        let is_its = |it: &Value| {
            it["node.kubernetes.io/role"] == name || it["eks.amazonaws.com/nodegroup"] == name
        };
        labels.filter(is_its).map(|it| it[label].clone()).collect()
    }

    fn types_in(&self, name: &str) -> Vec<Value> {
        self.labels_in(name, "node.kubernetes.io/instance-type")
    }

    /// The reasons of a group's events, less their common beginning.
    fn events_of(&self, name: &str) -> Vec<String> {
        let events = self.sim.kubernetes.objects("demo", "events");
        let own = events
            .iter()
            .filter(|it| it["involvedObject"]["name"] == name);
        let reason = |it: &Value| {
            Some(
                it["reason"]
                    .as_str()?
                    .strip_prefix("InstanceGroup")?
                    .to_owned(),
            )
        };
        own.filter_map(reason).collect()
    }

    /// Runs a Deployment under a budget, on the nodes of the groups that have this name.
    async fn deploy_in(&self, name: &str, replicas: u32, max_unavailable: u32) {
        let selector = json!({"spec": {"template": {"spec": {"nodeSelector": {"node.kubernetes.io/role": name}}}}});
        let pods = merged(workload("Deployment", name, replicas), selector);
        self.start([pods, budget(name, max_unavailable)]).await;
        assert_eq!(self.hosts_of(name).len(), replicas as usize);
    }

    /// The id of the cluster's security group.
    fn cluster_group(&self) -> String {
        let network = &self.get("cluster/demo").detail["resourcesVpcConfig"];
        network["clusterSecurityGroupId"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn private_subnets(&self) -> [String; 2] {
        ["a", "b"].map(|zone| self.get(&format!("subnet/private-us-west-2{zone}")).id)
    }

    /// A managed group of two nodes, whose role is made here.
    async fn managed_pool(&self, key: &str) -> Value {
        let configuration = json!({
            "clusterName": "demo", "instanceType": "m5.large", "subnets": self.private_subnets(),
            "nodeRole": self.create_node_role(&key.replace('/', "-")).await, "nodeLabels": {"tier": "front"},
        });
        let group = json!({"minSize": 2, "maxSize": 4, "configuration": configuration});
        resource(
            key,
            json!({"provisioner": "eks-managed", "strategy": {"type": "managed"}, "eks-managed": group}),
        )
    }

    /// Each resource's kind and id, but for what the store holds.
    fn holdings(&self) -> Vec<String> {
        let items = self
            .sim
            .cloud
            .inventory()
            .into_iter()
            .filter(|it| it.kind != "object");
        items.map(|it| format!("{} {}", it.kind, it.id)).collect()
    }
}
