//! A control plane that changes its version, and the cloud's drains.

use super::*;
use crate::provider::Drain;

#[tokio::test]
async fn objects_outlast_each_version_and_budgets_hold_a_drain() {
    let Some((tools_dir, tools)) = programs().await else {
        return;
    };
    let cloud = ScriptedCloud::new();
    cloud.script().clusters[0].version = "1.31".into();
    cloud.script().machines.truncate(1);
    let bed = Bed::start(cloud, tools_dir).await;
    let (kubectl, cloud) = (Kubectl(&bed, tools), &bed.cloud);
    kubectl
        .expect("create deployment web --image=none", "created")
        .await;
    for (replicas, version) in (2..).zip(["1.32", "1.33", "1.34", "1.33"]) {
        cloud.script().clusters[0].version = version.into();
        until(version, async || cloud.script().serving_version == version).await;
        kubectl
            .expect("get --raw /version", &format!("v{version}."))
            .await;
        kubectl
            .expect(
                &format!("scale deployment/web --replicas={replicas}"),
                "scaled",
            )
            .await;
        kubectl
            .await_value(
                "deployment/web",
                "{.status.readyReplicas}",
                &replicas.to_string(),
            )
            .await;
    }
    kubectl
        .await_value("node/n1", "{..kubeletVersion}", "v1.34.1")
        .await;

    kubectl
        .expect(
            "create pdb web --selector=app=web --min-available=5",
            "created",
        )
        .await;
    kubectl
        .await_value("pdb/web", "{.status.currentHealthy}", "5")
        .await;
    cloud.script().machines.push(machine(2));
    cloud.script().machines[0].drain = Some(Drain::Evicting);
    kubectl
        .await_value(
            "-n kube-system pods -l k8s-app=kube-dns",
            "{..nodeName}",
            "n2 n2",
        )
        .await;
    kubectl
        .await_value("pods", "{..nodeName}", "n1 n1 n1 n1 n1")
        .await;
    assert!(!cloud.script().drains["n1"]);
    kubectl.expect("delete pdb web", "deleted").await;
    until("n1 is empty", async || cloud.script().drains["n1"]).await;
    bed.stop.cancel();
    bed.host.await.unwrap();
}
