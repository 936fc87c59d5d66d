//! What the controller does when nobody edits anything.

use std::time::Duration;

use aws_sdk_autoscaling::types::Tag;
use serde_json::{Value, json};

use super::{ONE_CHECK, PLURAL, fargate, pool};
use crate::simulation::world::{World, pass, until};

/// Has every part that costs a call to check.
fn elaborate(key: &str) -> Value {
    let mut group = pool(
        key,
        json!({
            "tags": [{"key": "owner", "value": "us"}],
            "metricsCollection": ["all"], "suspendProcesses": ["ScheduledActions"],
            "lifecycleHooks": [{"name": "greet", "lifecycle": "Launch", "defaultResult": "CONTINUE", "heartbeatTimeout": 30}],
            "managedPolicies": ["AmazonSSMManagedInstanceCore"],
        }),
    );
    group["spec"]["eks"]["warmPool"] = json!({"minSize": 0, "maxSize": 0});
    group
}

#[tokio::test(start_paused = true)]
async fn changes_by_hand_are_repaired_within_one_interval() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([elaborate("team/web")]).await;
    pass(ONE_CHECK).await;
    let (before, machines) = (
        crate::simulation::shape::of(&world),
        world.machines_of("team/web"),
    );

    let (client, name) = (world.autoscaling(), "demo-team-web");
    let update = client
        .update_auto_scaling_group()
        .auto_scaling_group_name(name);
    update.min_size(0).max_size(40).send().await.unwrap();
    let tag = Tag::builder()
        .resource_id(name)
        .resource_type("auto-scaling-group")
        .key("owner");
    client.delete_tags().tags(tag.build()).send().await.unwrap();
    client
        .resume_processes()
        .auto_scaling_group_name(name)
        .send()
        .await
        .unwrap();
    client
        .disable_metrics_collection()
        .auto_scaling_group_name(name)
        .send()
        .await
        .unwrap();
    let hook = client.delete_lifecycle_hook().auto_scaling_group_name(name);
    hook.lifecycle_hook_name("greet").send().await.unwrap();
    client
        .delete_warm_pool()
        .auto_scaling_group_name(name)
        .send()
        .await
        .unwrap();
    let detach = world
        .iam()
        .detach_role_policy()
        .role_name(world.get("iam-role/nodes-team.web").id);
    let policy = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore";
    detach.policy_arn(policy).send().await.unwrap();
    assert_ne!(crate::simulation::shape::of(&world), before);

    pass(ONE_CHECK).await;
    crate::simulation::shape::assert_same(
        &crate::simulation::shape::of(&world),
        &before,
        "the repair",
    );
    assert_eq!(world.machines_of("team/web"), machines);
}

#[tokio::test(start_paused = true)]
async fn a_scaling_group_deleted_by_hand_is_made_again() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    let delete = world
        .autoscaling()
        .delete_auto_scaling_group()
        .force_delete(true);
    delete
        .auto_scaling_group_name("demo-team-web")
        .send()
        .await
        .unwrap();
    until(|| world.status("team/web")["currentState"] != "Ready").await;
    world.change("team/web", json!({})).await;
    assert_eq!(world.types_in("web"), ["m5.large"; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_autoscalers_size_stays_and_a_lost_node_shows() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    let set = world
        .autoscaling()
        .set_desired_capacity()
        .auto_scaling_group_name("demo-team-web");
    set.desired_capacity(5).send().await.unwrap();
    pass(ONE_CHECK * 2).await;
    assert_eq!(world.status("team/web")["rollout"]["size"], 5);

    let mut nodes = world.nodes().into_iter();
    let node = nodes
        .find(|it| it["metadata"]["labels"]["node.kubernetes.io/role"] == "web")
        .unwrap();
    let (name, kubernetes) = (
        node["metadata"]["name"].as_str().unwrap(),
        &world.sim.kubernetes,
    );
    kubernetes.set_node_ready("demo", name, false);
    pass(Duration::from_mins(1)).await;
    assert_eq!(
        world.status("team/web")["currentState"],
        "ReconcileModified"
    );
    assert_eq!(
        world.reaches("team/web", "NodesNotReady").await,
        "4 of 5 nodes are Ready"
    );
    kubernetes.set_node_ready("demo", name, true);
    pass(Duration::from_secs(5)).await;
    assert_eq!(world.status("team/web")["currentState"], "Ready");
}

#[tokio::test(start_paused = true)]
async fn an_idle_controller_writes_nothing_and_neither_does_its_successor() {
    let world = World::for_controller().await;
    let first = world.replica();
    let managed = world.managed_pool("team/api").await;
    world
        .add_ready([elaborate("team/web"), managed, fargate("team/jobs", "jobs")])
        .await;
    world.add(pool("team/bad", json!({"instanceType": "m5.enormous"})));
    pass(Duration::from_mins(2)).await;
    let (groups, writes) = (
        world.sim.kubernetes.objects("demo", PLURAL),
        first.process.writes(),
    );
    pass(ONE_CHECK * 4).await;
    assert_eq!(first.process.writes(), writes);

    first.stop().await;
    let second = world.replica();
    pass(ONE_CHECK * 2).await;
    assert!(second.leads());
    assert_eq!(second.process.writes(), 0);
    assert_eq!(world.sim.kubernetes.objects("demo", PLURAL), groups);
}

#[tokio::test(start_paused = true)]
async fn an_idle_pass_costs_at_most_forty_calls_and_six_for_each_group() {
    let world = World::for_controller().await;
    let (_replica, mut costs) = (world.replica(), Vec::new());
    for numbers in [0..1, 1..9] {
        world
            .add_ready(numbers.map(|it| elaborate(&format!("team/web{it}"))))
            .await;
        pass(ONE_CHECK).await;
        let calls = world.sim.cloud.call_count();
        pass(Duration::from_mins(5)).await;
        costs.push(world.sim.cloud.call_count() - calls);
    }
    assert!(
        costs[0] <= 46 && (8..=8 * 6).contains(&(costs[1] - costs[0])),
        "{costs:?}"
    );
}
