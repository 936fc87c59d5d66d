//! Pods that get a node each.

use super::*;
use crate::kubernetes::fargate::{COMPUTE_TYPE, PROFILE};
use crate::kubernetes::scripted::fargate_profile;

const FARGATE_NODES: &str = "/api/v1/nodes?labelSelector=eks.amazonaws.com/compute-type%3Dfargate";

#[tokio::test(start_paused = true)]
async fn matching_pods_get_a_node_each_until_their_profile_goes() {
    let bed = Bed::new().await;
    let profiles = ["b", "a"].map(|name| fargate_profile(name, "def*", "web?"));
    bed.cloud.script().fargate_profiles = profiles.into();
    let tolerant = json!({"spec": {"tolerations": [{"operator": "Exists"}]}});
    let on_ec2 = json!({"metadata": {"annotations": {COMPUTE_TYPE: "ec2"}}});
    bed.run([
        workload("Deployment", "web1", 2, json!({})),
        workload("DaemonSet", "web2", 0, tolerant),
        workload("Deployment", "web3", 2, on_ec2),
        workload("Deployment", "web", 2, json!({})),
    ])
    .await;
    wait(30).await;
    let nodes = bed.names(FARGATE_NODES);
    assert_eq!((nodes.len(), &nodes), (2, &bed.places("web1")));
    assert!(nodes.iter().all(|name| name.starts_with("fargate-ip-")));
    let taint = json!({"key": COMPUTE_TYPE, "value": "fargate", "effect": "NoSchedule"});
    assert_eq!(bed.all("nodes")[0]["spec"]["taints"], json!([taint]));
    for app in ["web2", "web3", "web"] {
        assert_eq!(bed.places(app), ["n1", "n2"], "{app}");
    }
    bed.cloud.script().machines.push(machine(3));
    for pod in bed.pods("web1") {
        assert!(pod.is_ready() && pod["metadata"]["labels"][PROFILE] == "a");
    }

    bed.cloud.script().fargate_profiles.clear();
    bed.all("pods");
    wait(10).await;
    assert_eq!(bed.names(FARGATE_NODES), [""; 0]);
    assert!(bed.places("web1").iter().all(|it| it.starts_with('n')));
}

#[tokio::test(start_paused = true)]
async fn a_pod_older_than_its_profile_waits_for_a_restart() {
    let bed = Bed::new().await;
    bed.cloud.script().machines.clear();
    bed.run([workload("Deployment", "web", 2, json!({}))]).await;
    bed.cloud.script().fargate_profiles = vec![fargate_profile("apps", "default", "*")];
    bed.kubernetes.sync();
    wait(600).await;
    assert_eq!(bed.places("web"), ["", ""]);
    let restart = json!({"spec": {"template": {"metadata": {"annotations": {"at": "now"}}}}});
    bed.kubernetes.patch("demo", "deployments", "web", restart);
    wait(120).await;
    assert_eq!(bed.places("web"), bed.names(FARGATE_NODES));
    assert_eq!(bed.pods("web").iter().filter(|it| it.is_ready()).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_node_keeps_the_version_at_which_its_pod_was_created() {
    let bed = Bed::new().await;
    bed.cloud.script().clusters[0].version = "1.33".into();
    bed.cloud.script().fargate_profiles = vec![fargate_profile("apps", "default", "*")];
    bed.run([workload("Deployment", "web", 1, json!({}))]).await;
    bed.cloud.script().clusters[0].version = "1.34".into();
    bed.kubernetes.sync();
    for version in ["v1.33.0-eks-113cf36", "v1.34.0-eks-113cf36"] {
        wait(60).await;
        let nodes = bed.get(FARGATE_NODES).1;
        assert_eq!(nodes["items"].items().len(), 1);
        assert_eq!(
            nodes["items"][0]["status"]["nodeInfo"]["kubeletVersion"],
            version
        );
        assert_eq!(bed.try_evict(&bed.pods("web")[0]), 201);
    }
}
