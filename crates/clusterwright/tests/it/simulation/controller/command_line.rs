//! The command line and the controller in one cluster.

use std::time::Duration;

use serde_json::{Value, json};

use super::replica::Replica;
use super::{ONE_CHECK, fargate, merged, pool};
use crate::manifests::workload;
use crate::simulation::world::{World, fails_saying, file, pass, says, until};

impl World {
    /// Runs a replica for as long as a Deployment like the chart's wants one.
    fn deploy_controller(&self) {
        let labels = json!({"metadata": {"labels": {"app.kubernetes.io/name": "clusterwright"}}});
        self.add(merged(workload("Deployment", "controller", 1), labels));
        let world = Self {
            sim: self.sim.clone(),
        };
        tokio::spawn(async move {
            let mut replica = None::<Replica>;
            while let Some(deployment) = world.named("deployments", "default/controller") {
                match replica.take() {
                    Some(it) if deployment["spec"]["replicas"] == 0 => it.stop().await,
                    None if deployment["spec"]["replicas"] == 0 => {}
                    running => replica = running.or_else(|| Some(world.replica())),
                }
                pass(Duration::from_secs(1)).await;
            }
        });
    }
}

fn with(group: Value) -> Value {
    json!([file(), group])
}

#[tokio::test(start_paused = true)]
async fn neither_touches_the_others_groups() {
    let own = with(pool("team/api", json!({})));
    let world = World::for_controller_in(&own).await;
    let _replica = world.replica();
    let managed = world.managed_pool("team/db").await;
    world
        .add_ready([
            pool("team/web", json!({})),
            managed,
            fargate("team/jobs", "jobs"),
        ])
        .await;
    let (before, writes) = (world.holdings(), world.cloud_writes());
    let mut run = world.run();
    run.settings.prune = true;
    assert_eq!(run.apply(&own).await.unwrap().changes.len(), 0);

    let mut clash = own.clone();
    clash
        .as_array_mut()
        .unwrap()
        .push(pool("team/web", json!({})));
    fails_saying(
        world.run().plan(&clash).await,
        &["demo-team-web", "controller"],
    );
    world.add(pool("team/api", json!({"instanceType": "m5.xlarge"})));
    says(
        world.reaches("team/api", "InvalidSpec").await,
        &["demo-team-api", "command line"],
    );
    world.remove("team/api").await;
    pass(ONE_CHECK).await;
    assert_eq!((world.holdings(), world.cloud_writes()), (before, writes));
}

#[tokio::test(start_paused = true)]
async fn access_that_both_need_comes_back_when_one_gives_it_up() {
    let world = World::for_controller().await;
    world.create_node_role("shared").await;
    let shared = || json!({"roleName": "shared"});
    world.apply(&with(pool("team/api", shared()))).await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", shared())]).await;
    world.remove("team/web").await;
    assert_eq!(world.plan(&with(pool("team/api", shared()))).await, [""; 0]);

    world.add_ready([pool("team/web", shared())]).await;
    let mut run = world.run();
    run.settings.prune = true;
    run.apply(&file()).await.unwrap();
    pass(ONE_CHECK * 2).await;
    let problems = world
        .machines_of("team/web")
        .into_iter()
        .map(|it| world.sim.cloud.node_problem(&it));
    assert_eq!(Vec::from_iter(problems), [None, None]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_the_controller_and_its_groups_and_a_resume_brings_both_back() {
    let world = World::for_controller().await;
    world.deploy_controller();
    let managed = world.managed_pool("team/db").await;
    world
        .add_ready([pool("team/web", json!({})), managed])
        .await;
    world.run().pause(&file()).await.unwrap();
    pass(ONE_CHECK * 2).await;
    assert_eq!(world.instances(), [""; 0]);
    world.run().resume(&file()).await.unwrap();
    pass(ONE_CHECK).await;
    assert_eq!(world.nodes().len(), 6);
    world.change("team/web", super::larger()).await;
}

#[tokio::test(start_paused = true)]
async fn destroy_takes_the_controllers_groups_too() {
    let world = World::for_instance_manager().await;
    let inherited = world.leave_group("team/api", false).await;
    world.deploy_controller();
    world
        .add_ready([
            inherited,
            pool("team/web", json!({})),
            fargate("team/jobs", "jobs"),
        ])
        .await;
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn the_controllers_groups_follow_an_upgrade() {
    let at = |version: &str| merged(file(), json!({"metadata": {"version": version}}));
    let world = World::for_controller_in(&at("1.33")).await;
    let (_replica, managed) = (world.replica(), world.managed_pool("team/db").await);
    world
        .add_ready([pool("team/web", json!({})), managed])
        .await;
    world.deploy("web", 8, 1).await;
    world.run_for(240).apply(&at("1.34")).await.unwrap();
    let edit = |it| {
        world.edit(
            "team/db",
            json!({"spec": {"eks-managed": {"configuration": it}}}),
        )
    };
    edit(json!({"version": "1.33", "instanceType": "m5.xlarge"}));
    says(
        world.reaches("team/db", "InvalidSpec").await,
        &["the cluster's version only"],
    );
    edit(json!({"version": "1.34", "instanceType": "m5.large"}));
    let is_level = |it: &Value| {
        it["status"]["nodeInfo"]["kubeletVersion"]
            .as_str()
            .unwrap()
            .starts_with("v1.34")
    };
    until(|| world.nodes().iter().all(is_level)).await;
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn the_command_line_applies_managed_and_fargate_groups_itself() {
    let world = World::with(&file()).await;
    let all = json!([
        file(),
        world.managed_pool("team/db").await,
        fargate("team/jobs", "jobs")
    ]);
    says(
        world.apply(&all).await,
        &[
            "create node-group/team.db",
            "create fargate-profile/team.jobs",
        ],
    );
    assert_eq!(world.labels_in("db", "tier"), ["front"; 2]);
    assert_eq!(world.apply(&file()).await, [""; 0]);
}
