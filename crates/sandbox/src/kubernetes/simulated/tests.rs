//! The in-memory cluster, in virtual time.

use std::sync::Arc;
use std::time::Duration;

use super::SimulatedKubernetes;
use serde_json::{Value, json};

use crate::kubernetes::scripted::{ScriptedCloud, machine};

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
        let request = http::Request::builder()
            .method(method)
            .uri(format!("https://c1.sandbox.invalid{path}"))
            .header("authorization", format!("Bearer {token}"))
            .header("content-type", "application/strategic-merge-patch+json")
            .body(body.to_string().into());
        let response = self.kubernetes.handle(request.unwrap()).ok()?;
        let body = serde_json::from_slice(response.body()).unwrap();
        Some((response.status().as_u16(), body))
    }

    fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.call_as("ClusterAdmin", method, path, body).unwrap()
    }

    fn get(&self, path: &str) -> (u16, Value) {
        self.call("GET", path, Value::Null)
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
}

async fn wait(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn callers_need_a_route_a_token_and_a_role() {
    let bed = Bed::new().await;
    let code = |token, path| bed.call_as(token, "GET", path, Value::Null).map(|it| it.0);
    assert_eq!(bed.get("/version").1["minor"], "34");
    assert_eq!(code("expired", "/version"), Some(401));
    assert_eq!(code("View", "/api/v1/pods"), Some(200));
    assert_eq!(code("View", "/api/v1/nodes"), Some(403));
    assert_eq!(
        code("ClusterAdmin", "/apis/karpenter.sh/v1/nodepools"),
        Some(404)
    );
    bed.cloud.script().clusters[0].public_endpoint = false;
    assert_eq!(code("ClusterAdmin", "/version"), None);
    assert_eq!(bed.cloud.script().started.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn lists_are_selected_and_paged() {
    let bed = Bed::new().await;
    let count = |selector: &str| {
        bed.names(&format!("/api/v1/pods?labelSelector={selector}"))
            .len()
    };
    assert_eq!(count("k8s-app+in+(kube-dns,aws-node),!other"), 4);
    assert_eq!(count("k8s-app!%3Dkube-dns"), 2);
    assert_eq!(count("other"), 0);
    assert_eq!(bed.get("/api/v1/pods?fieldSelector=spec.other%3D1").0, 400);

    let first = bed.get("/api/v1/pods?limit=3").1;
    let token = first["metadata"]["continue"].as_str().unwrap();
    let rest = format!("/api/v1/pods?limit=3&continue={token}");
    assert_eq!(bed.names(&rest), bed.names("/api/v1/pods")[3..]);
    assert!(bed.get(&rest).1["metadata"]["continue"].is_null());
}

#[tokio::test(start_paused = true)]
async fn a_budget_paces_a_drain_and_no_pod_is_lost() {
    let bed = Bed::new().await;
    for node in ["n1", "n2"] {
        let cordon = json!({"spec": {"unschedulable": true}});
        assert_eq!(
            bed.call("PATCH", &format!("/api/v1/nodes/{node}"), cordon)
                .0,
            200
        );
    }
    let (first, second) = (&bed.dns_pods("n1")[0], &bed.dns_pods("n2")[0]);
    assert_eq!(
        bed.evict(first, json!({"preconditions": {"uid": "other"}}))
            .0,
        409
    );
    assert_eq!(bed.evict(second, json!({"dryRun": ["All"]})).0, 201);
    assert_eq!(bed.evict(first, json!({})).0, 201);

    wait(60).await;
    let (code, status) = bed.evict(second, json!({}));
    assert_eq!(code, 429);
    assert_eq!(
        status["details"]["causes"][0]["message"],
        "The disruption budget coredns needs 1 healthy pods and has 1 currently"
    );

    bed.cloud.script().machines.push(machine(3));
    assert_eq!(bed.evict(second, json!({})).0, 429);
    wait(5).await;
    assert_eq!(bed.evict(second, json!({})).0, 201);
    wait(5).await;
    bed.kubernetes.sync();
    bed.cloud.script().machines.drain(..2);
    assert_eq!(bed.names("/api/v1/nodes"), ["n3"]);
    assert_eq!(bed.dns_pods("n3").len(), 2);
    assert_eq!(bed.kubernetes.pods_lost("demo"), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_was_not_waited_for_is_lost() {
    let bed = Bed::new().await;
    let pod = &bed.dns_pods("n1")[0];
    bed.evict(pod, json!({}));
    bed.cloud.script().machines.remove(0);
    wait(60).await;
    assert_eq!(
        bed.kubernetes.pods_lost("demo"),
        [format!("kube-system/{pod}")]
    );
    assert_eq!(bed.dns_pods("n2").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_tied_to_a_node_ends_with_it() {
    let bed = Bed::new().await;
    let spec = json!({"template": {"spec": {"nodeName": "n1"}}});
    bed.kubernetes.create(
        "demo",
        json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}),
    );
    assert_eq!(bed.names("/api/v1/namespaces/default/pods").len(), 1);
    bed.cloud.script().machines.remove(0);
    assert_eq!(bed.names("/api/v1/namespaces/default/pods").len(), 0);
}

#[tokio::test(start_paused = true)]
async fn two_budgets_make_an_eviction_fail() {
    let bed = Bed::new().await;
    let budget = json!({
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "all", "namespace": "kube-system"},
        "spec": {"minAvailable": "10%", "selector": {}},
    });
    bed.kubernetes.create("demo", budget);
    assert_eq!(bed.evict(&bed.dns_pods("n1")[0], json!({})).0, 500);
}

#[tokio::test(start_paused = true)]
async fn the_clouds_edits_leave_those_of_others() {
    let bed = Bed::new().await;
    let theirs = json!({"key": "theirs", "effect": "NoSchedule"});
    let patch = json!({"metadata": {"labels": {"theirs": "1"}}, "spec": {"taints": [theirs]}});
    bed.call("PATCH", "/api/v1/nodes/n1", patch);
    bed.cloud.script().machines[0].labels = [("tier".into(), "b".into())].into();
    bed.cloud.script().machines[0].taints = vec![("gpu".into(), "1".into(), "NoSchedule".into())];

    let node = bed.get("/api/v1/nodes/n1").1;
    let labels = ["theirs", "tier", "team"].map(|key| node["metadata"]["labels"][key].as_str());
    assert_eq!(labels, [Some("1"), Some("b"), None]);
    let ours = json!({"key": "gpu", "value": "1", "effect": "NoSchedule"});
    assert_eq!(node["spec"]["taints"], json!([theirs, ours]));
    let stale = json!({"metadata": {"resourceVersion": "1"}});
    assert_eq!(bed.call("PATCH", "/api/v1/nodes/n1", stale).0, 409);
}

#[tokio::test(start_paused = true)]
async fn a_service_outlives_its_balancer() {
    let bed = Bed::new().await;
    let services = "/api/v1/namespaces/default/services";
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": 80}]});
    bed.call(
        "POST",
        services,
        json!({"metadata": {"name": "web"}, "spec": spec}),
    );
    let status = &bed.kubernetes.objects("demo", "services")[0]["status"];
    assert_eq!(
        status["loadBalancer"]["ingress"][0]["hostname"],
        "balancer.invalid"
    );
    assert_eq!(bed.cloud.script().balancers["default/web"].ports, [80]);

    bed.cloud.script().balancers_are_stuck = true;
    bed.call("DELETE", &format!("{services}/web"), Value::Null);
    assert_eq!(bed.names(services), ["web"]);
    bed.cloud.script().balancers_are_stuck = false;
    wait(5).await;
    assert_eq!(bed.names(services), [""; 0]);
    assert!(bed.cloud.script().balancers.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_removed_addon_takes_its_pods() {
    let bed = Bed::new().await;
    assert_eq!(bed.names(SYSTEM_PODS).len(), 4);
    bed.cloud.script().clusters[0].addons.clear();
    bed.kubernetes.sync();
    wait(5).await;
    assert_eq!(bed.names(SYSTEM_PODS), [""; 0]);
}
