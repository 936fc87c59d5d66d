//! The life of a group of each provisioner.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ONE_CHECK, annotated, configured, fargate, larger, merged, pool, sized};
use crate::simulation::world::{World, pass, says, until};

#[tokio::test(start_paused = true)]
async fn a_group_is_ready_once_its_nodes_are_and_says_so_as_instance_manager_did() {
    let world = World::for_controller().await;
    let replica = world.replica();
    world.add(pool("team/web", json!({})));
    world.reaches("team/web", "Creating").await;
    assert_eq!(world.types_in("web").len(), 0);
    world.is_ready("team/web").await;
    assert_eq!(world.types_in("web"), ["m5.large"; 2]);

    let mut status = world.status("team/web");
    let conditions = status["conditions"].take();
    let summary = |it: &Value| json!([it["type"], it["status"], it["reason"]]);
    assert_eq!(
        Value::from_iter(conditions.as_array().unwrap().iter().map(summary)),
        json!([
            ["NodesReady", "True", "NodesReady"],
            ["Progressing", "False", "UpToDate"],
            ["Ready", "True", "UpToDate"]
        ])
    );
    let template = world.get("launch-template/team.web").detail["launchTemplateName"].take();
    assert_eq!(
        status,
        json!({
            "currentState": "Ready", "currentMin": 2, "currentMax": 6, "lifecycle": "normal",
            "provisioner": "eks", "strategy": "rollingUpdate", "activeScalingGroupName": "demo-team-web",
            "activeLaunchTemplateName": template, "latestTemplateVersion": "1",
            "nodesInstanceRoleArn": world.get("iam-role/nodes-team.web").detail["Arn"],
            "observedGeneration": 1, "rollout": {"size": 2, "outdated": 0}, "conditions": null,
        })
    );
    pass(Duration::from_secs(10)).await;
    says(world.events_of("web"), &["Created", "NodesReady"]);
    assert_eq!(world.labels_in("web", "kubernetes.io/role"), ["web"; 2]);
    says(
        replica.metrics().replace('"', "'"),
        &[
            "instance_manager_instance_group_status{instancegroup='team/web',status='Ready'} 1",
            "instance_manager_reconcile_success_total{instancegroup='team/web'}",
            "clusterwright_aws_requests_total{service='autoscaling',operation='CreateAutoScalingGroup'} 1",
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn an_edit_rolls_the_nodes_within_their_budget_and_shows_its_progress() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world
        .add_ready([merged(pool("team/web", json!({})), sized(4))])
        .await;
    world.deploy_in("web", 8, 1).await;
    world.edit("team/web", larger());
    world.reaches("team/web", "ReplacingNodes").await;
    let status = world.status("team/web");
    assert_eq!(
        json!([status["currentState"], status["rollout"]["outdated"]]),
        json!(["InitUpgrade", 4])
    );
    until(|| {
        (1..4).contains(
            &world.status("team/web")["rollout"]["outdated"]
                .as_u64()
                .unwrap(),
        )
    })
    .await;
    world.is_ready("team/web").await;
    pass(Duration::from_mins(3)).await;
    assert_eq!(world.types_in("web"), ["m5.xlarge"; 4]);
    let range = world
        .sim
        .kubernetes
        .monitor("demo")
        .nodes("node.kubernetes.io/role=web");
    assert!(range.fewest_available >= 3 && range.most <= 6, "{range:?}");
    world.assert_unharmed();
    world.assert_tidy();
}

#[tokio::test(start_paused = true)]
async fn sizes_and_tags_change_with_no_new_node() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    let before = world.machines_of("team/web");
    let tagged = configured(json!({"tags": [{"key": "owner", "value": "us"}]}));
    world.change("team/web", merged(sized(3), tagged)).await;
    let after = world.machines_of("team/web");
    assert!(after.len() == 3 && before.iter().all(|it| after.contains(it)));
    assert_eq!(world.scaling_group_of("team/web").tags["owner"], "us");
}

#[tokio::test(start_paused = true)]
async fn a_deletion_drains_and_removes_only_what_was_that_groups() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("other/web", json!({}))]).await;
    let before = world.holdings();
    world.add_ready([pool("team/web", json!({}))]).await;
    world.deploy_in("web", 8, 1).await;
    world.remove("team/web").await;
    pass(Duration::from_mins(3)).await;
    assert_eq!(world.holdings(), before);
    assert_eq!(world.hosts_of("web").len(), 8);
    assert_eq!(
        world.named("configmaps", "default/clusterwright.team.web"),
        None
    );
    says(world.events_of("web"), &["Deleted"]);
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn a_budget_holds_a_deletion_up_until_the_group_is_annotated() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    world.deploy_in("web", 2, 0).await;
    world
        .sim
        .kubernetes
        .delete("demo", super::PLURAL, "team/web");
    pass(Duration::from_mins(40)).await;
    assert_eq!(world.hosts_of("web").len(), 2);
    says(
        world.status("team/web"),
        &["default/web", "clusterwright.io/force"],
    );
    world.edit("team/web", annotated("clusterwright.io/force", "True"));
    world.is_gone("team/web").await;
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_is_taken_back_ends_its_roll() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world
        .add_ready([merged(pool("team/web", json!({})), sized(4))])
        .await;
    let before = world.machines_of("team/web");
    world.edit("team/web", larger());
    until(|| world.machines_of("team/web").len() > 4).await;
    world
        .change("team/web", configured(json!({"instanceType": "m5.large"})))
        .await;
    assert_eq!(world.machines_of("team/web"), before);
    world.assert_tidy();
}

#[tokio::test(start_paused = true)]
async fn locked_upgrades_keep_the_nodes_until_they_are_unlocked() {
    const LOCK: &str = "instancemgr.keikoproj.io/lock-upgrades";
    let world = World::for_controller().await;
    let _replica = world.replica();
    world
        .add_ready([merged(pool("team/web", json!({})), annotated(LOCK, "true"))])
        .await;
    let before = world.machines_of("team/web");
    world.sim.cloud.publish_images();
    world.reaches("team/web", "UpgradesLocked").await;
    pass(ONE_CHECK).await;
    assert_eq!(world.status("team/web")["currentState"], "Locked");
    assert_eq!(world.machines_of("team/web"), before);
    world.change("team/web", annotated(LOCK, "false")).await;
    assert!(
        world
            .machines_of("team/web")
            .iter()
            .all(|it| !before.contains(it))
    );
}

#[tokio::test(start_paused = true)]
async fn a_managed_group_is_made_replaced_and_removed() {
    let world = World::for_controller().await;
    let (_replica, group) = (world.replica(), world.managed_pool("team/web").await);
    let before = world.holdings();
    world.add_ready([group]).await;
    assert_eq!(world.labels_in("web", "tier"), ["front"; 2]);
    let edit = |it| json!({"spec": {"eks-managed": {"configuration": it}}});
    let machines = world.instances();
    world
        .change("team/web", edit(json!({"nodeLabels": {"tier": "back"}})))
        .await;
    assert_eq!(world.labels_in("web", "tier"), ["back"; 2]);
    assert_eq!(world.instances(), machines);

    world.deploy("web", 8, 1).await;
    world
        .change("team/web", edit(json!({"instanceType": "m5.xlarge"})))
        .await;
    let types = json!(world.nodes()).to_string();
    assert_eq!(
        types
            .matches(r#""node.kubernetes.io/instance-type":"m5.xlarge""#)
            .count(),
        2
    );
    world.remove("team/web").await;
    pass(Duration::from_mins(3)).await;
    // EKS made that entry, for a role that is not the controller's.
    let mut left = world.holdings();
    left.retain(|it| !it.ends_with(":role/team-web"));
    assert_eq!(left, before);
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn fargate_profiles_are_made_replaced_and_removed_side_by_side() {
    let world = World::for_controller().await;
    let (_replica, before) = (world.replica(), world.holdings());
    world
        .add_ready([fargate("team/jobs", "jobs"), fargate("team/batch", "batch")])
        .await;
    let selectors = json!({"spec": {"eks-fargate": {"selectors": [{"namespace": "tasks"}]}}});
    world.change("team/jobs", selectors).await;
    let selected =
        |it: clusterwright_sandbox::aws::Item| it.detail["selectors"][0]["namespace"].clone();
    assert_eq!(
        Vec::from_iter(world.all("fargate-profile").into_iter().map(selected)),
        ["tasks", "batch"]
    );
    tokio::join!(world.remove("team/jobs"), world.remove("team/batch"));
    assert_eq!(world.holdings(), before);
}

#[tokio::test(start_paused = true)]
async fn a_supplied_role_keeps_its_access_until_its_last_group_goes() {
    for mode in ["API", "CONFIG_MAP"] {
        let file = merged(
            crate::simulation::world::file(),
            json!({"accessConfig": {"authenticationMode": mode}}),
        );
        let world = World::for_controller_in(&file).await;
        world.create_node_role("shared").await;
        let (_replica, before) = (world.replica(), (world.holdings(), world.role_mappings()));
        let groups = ["team/web", "team/api"].map(|it| pool(it, json!({"roleName": "shared"})));
        world.add_ready(groups).await;
        world.remove("team/web").await;
        world.change("team/api", larger()).await;
        assert_eq!(world.types_in("api"), ["m5.xlarge"; 2]);
        world.remove("team/api").await;
        pass(Duration::from_mins(3)).await;
        assert_eq!((world.holdings(), world.role_mappings()), before, "{mode}");
    }
}
