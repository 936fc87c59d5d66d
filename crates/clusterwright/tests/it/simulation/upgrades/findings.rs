//! The preflight.

use std::time::Duration;

use clusterwright_nodes::Severity;
use serde_json::{Value, json};

use super::at;
use crate::manifests::{budget, workload};
use crate::simulation::nodes::workers;
use crate::simulation::world::{World, fails_saying, file, pass, says, until};
use crate::simulation::yaml::with;

impl World {
    /// Checks that the file is stopped by this one finding, with nothing written, and that a waiver lifts it.
    async fn assert_stopped_by(&self, file: &Value, code: &str, words: &str) {
        let run = self.run();
        let findings = run.plan(file).await.unwrap().findings;
        assert_eq!(
            Vec::from_iter(findings.iter().map(|it| (&*it.code, it.severity))),
            [(code, Severity::Error)]
        );
        fails_saying(run.apply(file).await, &[words, &format!("--waive {code}")]);
        assert_eq!(run.process.writes(), 0);
        let findings = self.waiving(&[code]).plan(file).await.unwrap().findings;
        assert_eq!(findings[0].severity, Severity::Waived);
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_in_use_stops_only_the_version_that_removes_it() {
    let world = World::with(&at(&file(), "1.31")).await;
    let kubernetes = &world.sim.kubernetes;
    kubernetes.request_deprecated_api("demo", "example.k8s.io/v1beta1", "things", "1.33");
    assert_eq!(
        world
            .run()
            .plan(&at(&file(), "1.32"))
            .await
            .unwrap()
            .findings,
        []
    );
    world
        .assert_stopped_by(&at(&file(), "1.33"), "removed-api", "things")
        .await;
    world
        .waiving(&["removed-api"])
        .apply(&at(&file(), "1.33"))
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_budget_that_allows_nothing_stops_it() {
    let world = World::with(&at(&workers(2), "1.33")).await;
    world
        .start([workload("Deployment", "web", 2), budget("web", 0)])
        .await;
    world
        .assert_stopped_by(&at(&workers(2), "1.34"), "blocking-budget", "default/web")
        .await;
}

#[tokio::test(start_paused = true)]
async fn an_insight_stops_it_unless_the_file_forces_the_version() {
    let world = World::with(&at(&file(), "1.33")).await;
    assert!(
        world
            .sim
            .cloud
            .add_upgrade_insight("demo", "1.34", "Something deprecated")
    );
    let raised = at(&file(), "1.34");
    world
        .assert_stopped_by(&raised, "eks-insight", "Something deprecated")
        .await;
    world
        .move_to(&with(&raised, "metadata: {forceUpdateVersion: true}"))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_not_ready_stops_it() {
    let world = World::with(&at(&file(), "1.33")).await;
    let node = world.nodes()[0]["metadata"]["name"].clone();
    world
        .sim
        .kubernetes
        .set_node_ready("demo", node.as_str().unwrap(), false);
    world
        .assert_stopped_by(
            &at(&file(), "1.34"),
            "unhealthy",
            "general has 1 of 2 nodes Ready",
        )
        .await;
}

#[tokio::test(start_paused = true)]
async fn nodes_that_others_manage_count_for_the_skew() {
    let world = World::with(&at(&file(), "1.31")).await;
    world.launch_karpenters_node("general").await;
    assert_eq!(
        world
            .run()
            .plan(&at(&file(), "1.34"))
            .await
            .unwrap()
            .findings,
        []
    );
    let nodes = world.nodes();
    let theirs = nodes
        .iter()
        .find(|it| !it["metadata"]["labels"]["role"].is_string())
        .unwrap();
    let older = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.30.9"}}});
    world.sim.kubernetes.patch(
        "demo",
        "nodes",
        theirs["metadata"]["name"].as_str().unwrap(),
        older,
    );
    world
        .assert_stopped_by(
            &at(&file(), "1.34"),
            "version-skew",
            "Go no further than 1.33",
        )
        .await;
}

#[tokio::test(start_paused = true)]
async fn someone_elses_addon_that_would_not_suit_stops_it() {
    let bare = with(
        &file(),
        "{addonsConfig: {disableDefaultAddons: true}, addons: [name: vpc-cni, name: kube-proxy]}",
    );
    let world = World::with(&at(&bare, "1.31")).await;
    world
        .eks()
        .create_addon()
        .cluster_name("demo")
        .addon_name("coredns")
        .send()
        .await
        .unwrap();
    pass(Duration::from_mins(5)).await;
    world
        .assert_stopped_by(
            &at(&bare, "1.34"),
            "addon-unavailable",
            "someone else has installed coredns",
        )
        .await;
}

#[tokio::test(start_paused = true)]
async fn full_subnets_stop_it() {
    let small = with(
        &file(),
        "{vpc: {cidr: 10.0.0.0/24}, managedNodeGroups: null}",
    );
    let world = World::with(&at(&small, "1.33")).await;
    for subnet in world.all("subnet") {
        let fill = world.ec2().create_network_interface().subnet_id(&subnet.id);
        while fill.clone().send().await.is_ok() {}
    }
    let findings = world
        .run()
        .plan(&at(&small, "1.34"))
        .await
        .unwrap()
        .findings;
    says(findings, &["free-addresses", "have 0 free addresses"]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_cannot_be_made_is_a_finding_too() {
    let world = World::with(&at(&file(), "1.33")).await;
    world.sim.cloud.deny("eks:ListInsights");
    world
        .assert_stopped_by(&at(&file(), "1.34"), "not-checked", "ListInsights")
        .await;
}

#[tokio::test(start_paused = true)]
async fn an_insight_that_comes_up_on_the_way_is_not_overridden_by_another_waiver() {
    let world = World::with(&at(&file(), "1.32")).await;
    let insight = async {
        until(|| world.calls_of("UpdateClusterVersion") == 1).await;
        world
            .sim
            .cloud
            .add_upgrade_insight("demo", "1.34", "Something new");
    };
    let run = world.waiving(&["removed-api"]);
    let (failure, ()) = tokio::join!(run.apply(&at(&file(), "1.34")), insight);
    fails_saying(failure, &["Something new", "[eks-insight]"]);
}
