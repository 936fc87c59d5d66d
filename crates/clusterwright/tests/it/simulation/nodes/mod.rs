//! Self-managed groups, and the replacement of nodes of both kinds.

mod access;
mod capacity;
mod documents;
mod images;
mod interference;
mod launch_configurations;
mod managed_boot;
mod managed_settings;
mod replacement;
mod security_groups;
mod selector;
mod setbacks;
mod settings;
mod ssh;
mod successors;
mod supplied_templates;
mod templates;

use std::time::Duration;

use aws_sdk_ec2::types::Filter;
use clusterwright_sandbox::aws::Item;
use serde_json::{Value, json};

use super::world::{REGION, World, file, input, pass};

/// A cluster whose only group is the self-managed `workers`, with room to grow.
pub fn workers(size: u32) -> Value {
    let mut file = file();
    file["managedNodeGroups"] = Value::Null;
    file["nodeGroups"] = json!([{
        "name": "workers", "instanceType": "m5.large", "privateNetworking": true,
        "minSize": size.min(1), "desiredCapacity": size, "maxSize": size + 4,
        "labels": {"role": "worker"},
    }]);
    file
}

/// The file with these fields set in its first self-managed group.
pub fn edited(file: &Value, fields: Value) -> Value {
    let mut file = file.clone();
    let group = file["nodeGroups"][0].as_object_mut().unwrap();
    group.extend(fields.as_object().unwrap().clone());
    file
}

/// The file with these fields set in its first managed group.
pub fn managed(file: &Value, fields: Value) -> Value {
    let mut file = file.clone();
    let group = file["managedNodeGroups"][0].as_object_mut().unwrap();
    group.extend(fields.as_object().unwrap().clone());
    file
}

/// The managed `general` and the self-managed `workers`, each with one node and these fields.
fn both_kinds(fields: Value) -> Value {
    let mut both = edited(&workers(1), json!({"instanceType": null}));
    both["managedNodeGroups"] = file()["managedNodeGroups"].clone();
    let both = managed(&both, json!({"desiredCapacity": 1}));
    managed(&edited(&both, fields.clone()), fields)
}

pub fn retyped(file: &Value) -> Value {
    edited(file, json!({"instanceType": "m5.xlarge"}))
}

/// The file, followed by a `Rollout` for the whole cluster.
fn with_rollout(file: &Value, spec: Value) -> Value {
    json!([file, {"apiVersion": "clusterwright.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "all"}, "spec": spec}])
}

/// A cluster without groups, followed by the InstanceGroup `team.pool` with these settings too.
fn with_instance_group(configuration: Value) -> Value {
    let mut cluster = file();
    cluster["managedNodeGroups"] = Value::Null;
    let mut all = json!({
        "clusterName": "demo", "image": "latest", "instanceType": "m5.large",
        "subnets": ["demo/private-us-west-2a", "demo/private-us-west-2b"],
        "securityGroups": ["eks-cluster-sg"],
    });
    all.as_object_mut()
        .unwrap()
        .extend(configuration.as_object().unwrap().clone());
    json!([cluster, {
        "apiVersion": "instancemgr.keikoproj.io/v1alpha1", "kind": "InstanceGroup",
        "metadata": {"name": "pool", "namespace": "team"},
        "spec": {"provisioner": "eks", "eks": {"minSize": 2, "maxSize": 4, "configuration": all}},
    }])
}

/// Lets what has just been made show in EC2's listings.
async fn once_listed<T>(made: T) -> T {
    pass(Duration::from_mins(1)).await;
    made
}

fn machine_of(node: &Value) -> String {
    let id = node["spec"]["providerID"].as_str().unwrap();
    id.rsplit('/').next().unwrap().to_owned()
}

impl World {
    /// The first Auto Scaling group that is ours.
    fn scaling_group(&self) -> Item {
        let mut groups = self.all("auto-scaling-group").into_iter();
        let key = |it: &Item| it.tags.get("clusterwright.io/key").cloned();
        groups
            .find(|it| key(it).is_some_and(|it| it.starts_with("scaling-group/")))
            .unwrap()
    }

    /// Its minimum, desired and maximum size.
    pub fn sizes(&self) -> [u64; 3] {
        let group = self.scaling_group().detail;
        ["MinSize", "DesiredCapacity", "MaxSize"].map(|it| group[it].as_u64().unwrap())
    }

    /// The most instances that it has had since this was last asked.
    pub fn take_peak(&self) -> usize {
        let (cloud, name) = (&self.sim.cloud, self.scaling_group().id);
        let peak = cloud.peak_instances(&name, REGION).unwrap();
        cloud.reset_peak_instances(&name, REGION);
        peak
    }

    /// As an autoscaler would.
    pub async fn set_desired(&self, size: u64) {
        let set = self
            .autoscaling()
            .set_desired_capacity()
            .auto_scaling_group_name(self.scaling_group().id);
        set.desired_capacity(size as i32).send().await.unwrap();
    }

    /// The value that each node has for a label, in order.
    fn labels(&self, key: &str) -> Vec<String> {
        let value = |node: &Value| {
            node["metadata"]["labels"][key]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        let mut values = Vec::from_iter(self.nodes().iter().map(value));
        values.sort();
        values
    }

    fn types(&self) -> Vec<String> {
        self.labels("node.kubernetes.io/instance-type")
    }

    /// One attribute of each instance.
    fn of_instances(&self, pointer: &str) -> Vec<Value> {
        let attribute = |it: Item| it.detail.pointer(pointer).cloned().unwrap_or_default();
        self.all("instance").into_iter().map(attribute).collect()
    }

    /// What EKS says of the only managed group.
    fn managed_group(&self) -> Value {
        self.get("node-group/general").detail
    }

    async fn warnings(&self, file: &Value) -> String {
        let run = self.run();
        let session = run.session("demo").await.unwrap();
        let review = session.plan(&input(file), &[]).await.unwrap();
        review.warnings.to_string()
    }

    /// The id of the newest standard Amazon Linux 2023 image, or of another by its name.
    pub async fn public_image(&self, name: Option<&str>) -> String {
        let name = name.unwrap_or("amazon-eks-node-al2023-x86_64-standard-1.34-*");
        let filter = Filter::builder().name("name").values(name).build();
        let found = self.ec2().describe_images().filters(filter).send().await;
        let images = found.unwrap().images.unwrap().into_iter();
        images
            .max_by_key(|it| it.name.clone())
            .unwrap()
            .image_id
            .unwrap()
    }

    /// How many of these instances are still there.
    fn survivors(&self, instances: &[String]) -> usize {
        self.instances()
            .iter()
            .filter(|it| instances.contains(it))
            .count()
    }

    /// Checks that no rollout has left anything on a node or a group.
    #[track_caller]
    pub fn assert_tidy(&self) {
        for node in self.nodes() {
            let text = node.to_string();
            let marks = [
                "clusterwright.io",
                "scale-down-disabled",
                "exclude-from-external",
                "\"unschedulable\":true",
            ];
            assert!(!marks.iter().any(|it| text.contains(it)), "{text}");
        }
        for group in self.all("auto-scaling-group") {
            let text = group.detail.to_string();
            assert!(
                !text.contains("AZRebalance") && !text.contains("ProtectedFromScaleIn\":true"),
                "{text}"
            );
            assert!(
                !group.tags.contains_key("clusterwright.io/rollout"),
                "{:?}",
                group.tags
            );
        }
    }
}
