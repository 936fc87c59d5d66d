//! The in-memory cluster, in virtual time.

mod addons;
mod api;
mod aws;
mod budgets;
mod cloud;
mod containers;
mod fargate;
mod kinds;
mod namespaces;
mod restarts;
mod volumes;
mod watches;
mod workloads;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::SimulatedKubernetes;
use crate::kubernetes::object::Object;
use crate::kubernetes::scripted::{
    ScriptedCloud, budget, machine, stateful_set, windows_machine, workload,
};

const SYSTEM_PODS: &str = "/api/v1/namespaces/kube-system/pods";

struct Bed {
    cloud: Arc<ScriptedCloud>,
    kubernetes: SimulatedKubernetes,
}

impl Bed {
    async fn new() -> Self {
        let cloud = Arc::new(ScriptedCloud::new());
        let kubernetes = SimulatedKubernetes::new(cloud.clone());
        kubernetes.sync();
        wait(10).await;
        Self { cloud, kubernetes }
    }

    fn call_as(&self, token: &str, method: &str, path: &str, body: Value) -> Option<(u16, Value)> {
        let response = self
            .kubernetes
            .handle(request(token, method, path, body))
            .ok()?;
        let body = serde_json::from_slice(response.body()).unwrap_or_default();
        Some((response.status().as_u16(), body))
    }

    fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.call_as("ClusterAdmin", method, path, body).unwrap()
    }

    fn get(&self, path: &str) -> (u16, Value) {
        self.call("GET", path, Value::Null)
    }

    /// The status code and the body, as text.
    fn read(&self, path: &str) -> (u16, String) {
        let request = request("ClusterAdmin", "GET", path, Value::Null);
        let (head, body) = self.kubernetes.handle(request).unwrap().into_parts();
        (
            head.status.as_u16(),
            String::from_utf8(body.into()).unwrap(),
        )
    }

    fn apply(&self, path: &str, manifest: &Value) -> (u16, Value) {
        let path = format!("{path}/{}?fieldManager=test", manifest.name());
        let mut request = request("ClusterAdmin", "PATCH", &path, manifest.clone());
        let kind = "application/apply-patch+yaml".parse().unwrap();
        request.headers_mut().insert("content-type", kind);
        let (head, body) = self.kubernetes.handle(request).unwrap().into_parts();
        (
            head.status.as_u16(),
            serde_json::from_slice(&body).unwrap_or_default(),
        )
    }

    fn names(&self, path: &str) -> Vec<String> {
        let list = self.get(path).1;
        let items = list["items"].as_array().unwrap().iter();
        items
            .map(|it| it["metadata"]["name"].as_str().unwrap().into())
            .collect()
    }

    fn dns_pods(&self, node: &str) -> Vec<String> {
        self.names(&format!(
            "{SYSTEM_PODS}?labelSelector=k8s-app%3Dkube-dns&fieldSelector=spec.nodeName%3D{node}"
        ))
    }

    fn evict(&self, pod: &str, options: Value) -> (u16, Value) {
        let eviction = json!({"metadata": {"name": pod}, "deleteOptions": options});
        self.call("POST", &format!("{SYSTEM_PODS}/{pod}/eviction"), eviction)
    }

    /// Evicts a pod of the namespace `default`, and returns the status code.
    fn try_evict(&self, pod: &Value) -> u16 {
        let path = format!("/api/v1/namespaces/default/pods/{}/eviction", pod.name());
        let options = json!({"preconditions": {"uid": pod.uid()}});
        let eviction = json!({"metadata": {"name": pod.name()}, "deleteOptions": options});
        self.call("POST", &path, eviction).0
    }

    /// Creates the objects, and lets their pods start.
    async fn run(&self, objects: impl IntoIterator<Item = Value>) {
        for object in objects {
            self.kubernetes.create("demo", object);
        }
        wait(30).await;
    }

    fn all(&self, plural: &str) -> Vec<Value> {
        self.kubernetes.objects("demo", plural)
    }

    fn pods(&self, app: &str) -> Vec<Value> {
        let pods = self
            .get(&format!("/api/v1/pods?labelSelector=app%3D{app}"))
            .1;
        pods["items"].items().to_vec()
    }

    /// The node of each of an app's pods, in order. A pod with none shows as an empty name.
    fn places(&self, app: &str) -> Vec<String> {
        let pods = self.pods(app);
        let mut nodes = Vec::from_iter(
            pods.iter()
                .map(|it| it["spec"]["nodeName"].text().to_owned()),
        );
        nodes.sort();
        nodes
    }

    fn edit_node(&self, node: &str, patch: Value) {
        let (code, reply) = self.call("PATCH", &format!("/api/v1/nodes/{node}"), patch);
        assert_eq!(code, 200, "{reply}");
    }

    fn cordon(&self, node: &str) {
        self.edit_node(node, json!({"spec": {"unschedulable": true}}));
    }
}

/// A list of operations is sent as a JSON patch.
fn request(token: &str, method: &str, path: &str, body: Value) -> http::Request<bytes::Bytes> {
    let kind = if body.is_array() {
        "json"
    } else {
        "strategic-merge"
    };
    let request = http::Request::builder()
        .method(method)
        .uri(format!("https://c1.sandbox.invalid{path}"))
        .header("authorization", format!("Bearer {token}"))
        .header("content-type", format!("application/{kind}-patch+json"));
    request.body(body.to_string().into()).unwrap()
}

async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}
