//! To a later version.

use clusterwright_testbed::check_exchanges;
use serde_json::json;

use super::{at, mixed};
use crate::manifests::{budget, workload};
use crate::simulation::nodes::{edited, managed, workers};
use crate::simulation::platform::{Folder, with_platform};
use crate::simulation::world::{World, fails_saying, file, lines, says, until};

#[tokio::test(start_paused = true)]
async fn three_minor_versions_take_one_apply_and_replace_self_managed_nodes_once() {
    let world = World::mixed("1.31").await;
    world.sim.cloud.record_exchanges();
    let plan = world.run().plan(&mixed("1.34")).await.unwrap();
    assert_eq!(plan.findings, []);
    insta::assert_debug_snapshot!((&plan.changes[0].notes, lines(&plan)));

    let replaced = world.calls_of("TerminateInstanceInAutoScalingGroup");
    world.move_to(&mixed("1.34")).await;
    world.assert_unharmed();
    assert_eq!(
        world.calls_of("TerminateInstanceInAutoScalingGroup") - replaced,
        2
    );
    assert_eq!(
        ["UpdateClusterVersion", "UpdateNodegroupVersion"].map(|it| world.calls_of(it)),
        [3, 3]
    );
    assert_eq!(
        (world.hosts_of("web").len(), world.hosts_of("api").len()),
        (6, 3)
    );

    world
        .waiving(&["version-skew"])
        .apply(&mixed("1.33"))
        .await
        .unwrap();
    world.run().pause(&file()).await.unwrap();
    world.run().resume(&file()).await.unwrap();
    check_exchanges(
        "check_wire.py",
        "botocore",
        &world.sim.cloud.exchanges_as_json_lines(),
    );
}

#[tokio::test(start_paused = true)]
async fn a_command_moves_the_cluster_and_a_stale_file_does_not_take_it_back() {
    let stale = at(&file(), "1.33");
    let world = World::with(&stale).await;
    let mut run = world.waiving(&[]);
    run.settings.wishes.upgrade_to = "1.34".parse().ok();
    run.apply(&stale).await.unwrap();
    assert_eq!(world.stages().await, ["ready", "ready", "absent"]);
    fails_saying(
        world.run().apply(&stale).await,
        &["has since moved the cluster to 1.34", "cluster.json:"],
    );
    world.assert_at(&at(&file(), "1.34")).await;
}

#[tokio::test(start_paused = true)]
async fn a_part_of_the_file_is_applied_at_the_live_version() {
    let world = World::with(&at(&file(), "1.33")).await;
    let mut run = world.run();
    run.only = vec!["node-group/general".parse().unwrap()];
    let applied = run
        .apply(&managed(&at(&file(), "1.34"), json!({"maxSize": 5})))
        .await
        .unwrap();
    assert_eq!(lines(&applied), ["update node-group/general maxSize"]);
    says(applied.warnings, &["stays at 1.33"]);
    assert_eq!(world.kubelets(), ["1.33"]);
}

#[tokio::test(start_paused = true)]
async fn status_shows_the_step_that_failed_and_a_rerun_goes_on_from_it() {
    let world = World::with(&at(&file(), "1.32")).await;
    world
        .start([workload("Deployment", "web", 2), budget("web", 0)])
        .await;
    let failure = world
        .waiving(&["blocking-budget"])
        .apply(&at(&file(), "1.34"))
        .await;
    fails_saying(failure, &["trying to evict pods"]);
    let status = world.run().status().await.unwrap();
    says(
        status.upgrade,
        &[
            r#""from":"1.32""#,
            r#""to":"1.34""#,
            "node-group/general to 1.33",
        ],
    );
    assert_eq!(status.stages[1].state, "upgrading");
    fails_saying(world.run().pause(&file()).await, &["unfinished"]);

    world
        .sim
        .kubernetes
        .delete("demo", "poddisruptionbudgets", "web");
    world.move_to(&at(&file(), "1.34")).await;
    assert_eq!(world.calls_of("UpdateClusterVersion"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_platform_that_breaks_on_the_way_stops_the_next_minor_version() {
    let folder = Folder::new();
    let steps = json!({"steps": [folder.step("apps", &[workload("Deployment", "web", 2)])]});
    let files = |version| with_platform(&at(&workers(2), version), steps.clone());
    let world = World::with(&files("1.32")).await;
    let sabotage = async {
        until(|| world.calls_of("UpdateClusterVersion") == 1).await;
        world.sim.kubernetes.delete("demo", "deployments", "web");
    };
    let run = world.waiving(&[]);
    let (failure, ()) = tokio::join!(run.apply(&files("1.34")), sabotage);
    fails_saying(
        failure,
        &["[unhealthy]", "deployment/default/web is missing"],
    );
    assert_eq!(world.cluster()["version"], "1.33");

    let mut mend = world.run();
    mend.only = vec!["platform/apps".parse().unwrap()];
    mend.apply(&files("1.34")).await.unwrap();
    world.apply(&files("1.34")).await;
    assert_eq!(world.kubelets(), ["1.34"]);
}

#[tokio::test(start_paused = true)]
async fn amazon_linux_2_ends_at_its_last_version_unless_the_file_names_another_family() {
    let of_family = |family, version| {
        let fields = json!({"amiFamily": family});
        managed(&edited(&mixed(version), fields.clone()), fields)
    };
    let world = World::with(&of_family("AmazonLinux2", "1.31")).await;
    let unstated = world.run().apply(&mixed("1.33")).await;
    says(
        unstated.unwrap_err().to_string(),
        &["image-unavailable", "general and workers"],
    );
    assert_eq!(world.cluster()["version"], "1.31");
    world.move_to(&of_family("AmazonLinux2023", "1.34")).await;
}

#[tokio::test(start_paused = true)]
async fn a_group_that_the_same_edit_adds_or_removes_does_not_stand_in_the_way() {
    let world = World::with(&at(&file(), "1.33")).await;
    world.deploy("web", 3, 1).await;
    world
        .move_to(&managed(&at(&file(), "1.34"), json!({"name": "renamed"})))
        .await;
    world.assert_unharmed();
}
