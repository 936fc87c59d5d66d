//! Groups that cannot be made, and clusters that the controller must not run in.

use std::time::Duration;

use clusterwright_sandbox::aws::Quota;
use serde_json::json;

use super::{annotated, configured, larger, merged, pool, resource};
use crate::manifests::workload;
use crate::simulation::world::{World, file, pass, says};

#[tokio::test(start_paused = true)]
async fn an_invalid_resource_names_its_field_and_holds_up_no_other() {
    let world = World::for_controller().await;
    let (_replica, before) = (world.replica(), world.holdings());
    let valid = || pool("team/name", json!({}));
    let cases = [
        (
            configured(json!({"volumes": [{"name": "/dev/xvda", "type": "gp9"}]})),
            "volumes[0].type",
        ),
        (
            configured(json!({"instanceType": "m5.enormous"})),
            "configuration.instanceType",
        ),
        (
            configured(json!({"subnets": ["nowhere"]})),
            "configuration.subnets",
        ),
        (
            configured(json!({"securityGroups": ["nobody"]})),
            "configuration.securityGroups",
        ),
        (
            configured(json!({"image": "ami-0123456789abcdef0"})),
            "configuration.image",
        ),
        (
            configured(json!({"roleName": "missing"})),
            "configuration.roleName",
        ),
        (
            configured(json!({"clusterName": "another"})),
            "configuration.clusterName",
        ),
        (
            configured(json!({"roleName": "missing", "instanceProfileName": "missing"})),
            "configuration.instanceProfileName",
        ),
        (
            json!({"spec": {"provisioner": "eks-managed"}}),
            "`spec.eks` does not apply",
        ),
        (json!({"spec": {"eks": {"minSize": 9}}}), "Size"),
        (json!({"spec": {"provisioner": "gke"}}), "spec.provisioner"),
        (
            json!({"spec": {"strategy": {"type": "crd"}}}),
            "spec.strategy",
        ),
        (
            annotated("clusterwright.io/max-surge", "lots"),
            "clusterwright.io/max-surge",
        ),
    ];
    for (index, (patch, _)) in cases.iter().enumerate() {
        let name = json!({"metadata": {"name": format!("bad{index}")}});
        world.add(merged(merged(valid(), name), patch.clone()));
    }
    world.add(resource("team/empty", json!({})));
    says(
        world.reaches("team/empty", "InvalidSpec").await,
        &["provisioner"],
    );
    for (index, (_, field)) in cases.iter().enumerate() {
        let key = format!("team/bad{index}");
        says(world.reaches(&key, "InvalidSpec").await, &[field]);
        assert_eq!(world.status(&key)["currentState"], "Error");
    }
    assert_eq!(world.holdings(), before);
    world.add_ready([valid()]).await;
    world
        .change("team/bad0", configured(json!({"volumes": null})))
        .await;
    world.remove("team/bad1").await;
}

#[tokio::test(start_paused = true)]
async fn a_group_that_has_become_invalid_keeps_its_nodes_and_can_be_deleted() {
    let world = World::for_controller().await;
    let (_replica, before) = (world.replica(), world.holdings());
    world.add_ready([pool("team/web", json!({}))]).await;
    let writes = world.cloud_writes();
    world.edit(
        "team/web",
        merged(
            annotated("clusterwright.io/force", "maybe"),
            json!({"spec": {"eks": {"minSize": -1}}}),
        ),
    );
    world.reaches("team/web", "InvalidSpec").await;
    pass(Duration::from_mins(20)).await;
    assert_eq!(world.cloud_writes(), writes);
    world.remove("team/web").await;
    pass(Duration::from_mins(3)).await;
    assert_eq!(world.holdings(), before);
}

#[tokio::test(start_paused = true)]
async fn a_creation_that_keeps_failing_backs_off_and_leaves_one_launch_template() {
    let world = World::for_controller().await;
    let (_replica, templates) = (world.replica(), world.all("launch-template").len());
    world.sim.cloud.deny("autoscaling:CreateAutoScalingGroup");
    world.add(pool("team/web", json!({})));
    says(
        world.reaches("team/web", "AccessDenied").await,
        &["autoscaling:CreateAutoScalingGroup"],
    );
    pass(Duration::from_hours(1)).await;
    // Pauses of 10, 20, 40, 80 and 160 seconds, and then of five minutes.
    let tries = world.calls_of("CreateAutoScalingGroup");
    assert!((12..=18).contains(&tries), "{tries}");

    world.sim.cloud.allow_all();
    world.sim.cloud.set_quota(Quota::AutoScalingGroups, 1);
    world.reaches("team/web", "QuotaExceeded").await;
    world.sim.cloud.set_quota(Quota::AutoScalingGroups, 2);
    world.is_ready("team/web").await;
    assert_eq!(world.all("launch-template").len(), templates + 1);
    assert_eq!(world.status("team/web")["latestTemplateVersion"], "1");
}

#[tokio::test(start_paused = true)]
async fn a_roll_without_capacity_keeps_the_old_nodes_and_goes_on_when_there_is_some() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    world.sim.cloud.exhaust_capacity("m5.xlarge", None);
    world.edit("team/web", larger());
    says(
        world.reaches("team/web", "UpgradeFailed").await,
        &["capacity"],
    );
    pass(Duration::from_secs(1)).await;
    says(world.events_of("web"), &["UpgradeFailed"]);
    assert_eq!(world.types_in("web"), ["m5.large"; 2]);
    world.sim.cloud.restore_capacity();
    world.change("team/web", json!({})).await;
    assert_eq!(world.types_in("web"), ["m5.xlarge"; 2]);
}

#[tokio::test(start_paused = true)]
async fn two_groups_whose_names_run_together_do_not_share_a_scaling_group() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world.add_ready([pool("a/b-c", json!({}))]).await;
    let before = world.machines_of("a/b-c");
    world.add(pool("a-b/c", json!({"instanceType": "m5.xlarge"})));
    says(world.reaches("a-b/c", "InvalidSpec").await, &["demo-a-b-c"]);
    world.remove("a-b/c").await;
    assert_eq!(world.machines_of("a/b-c"), before);
}

#[tokio::test(start_paused = true)]
async fn it_does_not_run_beside_instance_manager() {
    let world = World::for_controller().await;
    let replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    let mut rival = workload("Deployment", "groups", 1);
    rival["spec"]["template"]["spec"]["containers"][0]["image"] =
        json!("example.com/keikoproj/instance-manager:0.17");
    world.start([rival]).await;
    says(replica.refusal().await, &["default/groups", "--replicas 0"]);

    let writes = world.cloud_writes();
    world.edit("team/web", larger());
    says(world.replica().refusal().await, &["instance-manager runs"]);
    assert_eq!(world.cloud_writes(), writes);
    world.sim.kubernetes.patch(
        "demo",
        "deployments",
        "groups",
        json!({"spec": {"replicas": 0}}),
    );
    pass(Duration::from_mins(1)).await;
    let _replica = world.replica();
    world.is_ready("team/web").await;
}

#[tokio::test(start_paused = true)]
async fn it_asks_for_its_own_definition() {
    let world = World::with(&file()).await;
    says(
        world.replica().refusal().await,
        &["is not installed", "kubectl apply"],
    );
    let mut older = clusterwright_controller::definition();
    older["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] =
        json!({"type": "object"});
    world.start([older]).await;
    says(world.replica().refusal().await, &["instance-manager's"]);
}
