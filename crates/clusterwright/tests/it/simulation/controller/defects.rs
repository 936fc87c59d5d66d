//! What instance-manager gets wrong, each with the test that it is right here.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ONE_CHECK, PLURAL, configured, larger, merged, pool, sized};
use crate::simulation::world::{World, file, pass, says, until};

#[tokio::test(start_paused = true)]
async fn an_image_that_never_joins_costs_no_old_node() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world
        .add_ready([merged(pool("team/web", json!({})), sized(4))])
        .await;
    world.deploy_in("web", 4, 1).await;
    let before = world.machines_of("team/web");
    // It has no kubelet.
    let image = world
        .public_image(Some("ubuntu/images/*amd64-server*"))
        .await;
    world.edit("team/web", configured(json!({"image": image})));
    world.reaches("team/web", "UpgradeFailed").await;
    pass(Duration::from_hours(1)).await;
    let after = world.machines_of("team/web");
    assert!(after.len() <= 5 && before.iter().all(|it| after.contains(it)));
    let range = world
        .sim
        .kubernetes
        .monitor("demo")
        .nodes("node.kubernetes.io/role=web");
    assert_eq!(range.fewest_available, 4);
    assert_ne!(world.status("team/web")["currentState"], "Ready");
}

#[tokio::test(start_paused = true)]
async fn a_group_never_takes_the_scaling_group_of_another() {
    let world = World::for_instance_manager().await;
    let theirs = [
        world.leave_group("a/web", false).await,
        world.leave_group("b/db", false).await,
    ];
    let others = || {
        ["a/web", "b/db"]
            .map(|it| world.scaling_group_of(it))
            .map(|it| (it.tags, it.detail))
    };
    let (_replica, before) = (world.replica(), others());
    world
        .add_ready([merged(
            theirs[1].clone(),
            json!({"metadata": {"name": "web"}}),
        )])
        .await;
    assert_eq!(
        world.status("b/web")["activeScalingGroupName"],
        "demo-b-web"
    );
    world.remove("b/web").await;
    assert_eq!(others(), before);
}

#[tokio::test(start_paused = true)]
async fn a_lookup_that_fails_is_no_drift() {
    let world = World::for_controller().await;
    let replica = world.replica();
    world.add_ready([pool("team/web", json!({}))]).await;
    for action in ["ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"] {
        world.assert_nothing_is_written_without(action).await;
    }
    says(
        replica.metrics(),
        &["instance_manager_reconcile_fail_total{"],
    );
}

#[tokio::test(start_paused = true)]
async fn every_suspended_process_and_every_metric_counts() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    let lists = json!({
        "suspendProcesses": ["AZRebalance", "ScheduledActions", "AlarmNotification"],
        "metricsCollection": ["GroupMinSize", "GroupMaxSize", "GroupDesiredCapacity"],
    });
    world.add_ready([pool("team/web", lists)]).await;
    let group = world.scaling_group_of("team/web").detail;
    says(
        &group["SuspendedProcesses"],
        &["AZRebalance", "ScheduledActions", "AlarmNotification"],
    );
    says(
        &group["EnabledMetrics"],
        &["GroupMinSize", "GroupMaxSize", "GroupDesiredCapacity"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_strategy_that_is_left_out_or_bare_rolls() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    let bare = json!({"spec": {"strategy": {"type": "rollingUpdate"}}});
    world
        .add_ready([
            pool("team/web", json!({})),
            merged(pool("team/api", json!({})), bare),
        ])
        .await;
    tokio::join!(
        world.change("team/web", larger()),
        world.change("team/api", larger())
    );
    assert_eq!(
        [world.types_in("web"), world.types_in("api")].concat(),
        ["m5.xlarge"; 4]
    );
}

#[tokio::test(start_paused = true)]
async fn minus_one_retries_are_endless() {
    let (world, _replica) = World::delegating(json!({"maxRetries": -1})).await;
    for _ in 0..10 {
        world.end_upgrade("error").await;
    }
    world.complete_upgrade().await;
    world.is_ready("team/web").await;
    assert_eq!(world.status("team/web")["strategyRetryCount"], 10);
}

#[tokio::test(start_paused = true)]
async fn a_spot_price_and_a_recommendation_reach_the_machines() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    world
        .add_ready([pool("team/web", json!({"spotPrice": "0.5"}))])
        .await;
    let bought = || {
        let machines = world.machines_of("team/web");
        let own = world
            .all("instance")
            .into_iter()
            .filter(|it| machines.contains(&it.id));
        let markets = Vec::from_iter(own.map(|it| it.detail["instanceLifecycle"].clone()));
        json!([world.status("team/web")["lifecycle"], markets])
    };
    assert_eq!(bought(), json!(["spot", ["spot", "spot"]]));

    for (use_spot, expected) in [
        (false, json!(["normal", [null, null]])),
        (true, json!(["spot", ["spot", "spot"]])),
    ] {
        let message = json!({"apiVersion": "v1alpha1", "spotPrice": "0.125", "useSpot": use_spot});
        world.add(json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": format!("advice-{use_spot}")},
            "reason": "SpotRecommendationGiven", "involvedObject": {"name": "demo-team-web"},
            "message": message.to_string(), "lastTimestamp": format!("{:.0}", world.sim.clock.now()),
        }));
        world.reaches("team/web", "ReplacingNodes").await;
        world.change("team/web", json!({})).await;
        assert_eq!(bought(), expected);
    }
    assert_eq!(world.status("team/web")["usingSpotRecommendation"], true);
    let versions = world
        .ec2()
        .describe_launch_template_versions()
        .versions("$Latest");
    let newest = versions
        .launch_template_id(world.get("launch-template/team.web").id)
        .send()
        .await;
    says(format!("{:?}", newest.unwrap()), &["0.125"]);
}

#[tokio::test(start_paused = true)]
async fn readiness_counts_weights() {
    let world = World::for_controller().await;
    let _replica = world.replica();
    let types = json!([{"type": "m5.xlarge", "weight": 2}, {"type": "m5a.xlarge", "weight": 2}]);
    let group = pool(
        "team/web",
        json!({"instanceType": "m5.xlarge", "mixedInstancesPolicy": {"instanceTypes": types}}),
    );
    world.add_ready([merged(group, sized(4))]).await;
    assert_eq!(world.machines_of("team/web").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_fails_late_is_finished_and_leaves_other_finalizers() {
    let world = World::for_controller().await;
    let (_replica, before) = (world.replica(), world.holdings());
    let theirs = json!({"metadata": {"finalizers": ["example.com/backup"]}});
    world
        .add_ready([merged(pool("team/web", json!({})), theirs)])
        .await;
    let finalizers = || world.named(PLURAL, "team/web").unwrap()["metadata"]["finalizers"].take();
    world.sim.cloud.deny("iam:DeleteRole");
    world.sim.cloud.deny("ec2:DeleteLaunchTemplate");
    world.sim.kubernetes.delete("demo", PLURAL, "team/web");
    world.reaches("team/web", "AccessDenied").await;
    assert_eq!(world.all("auto-scaling-group").len(), 1);
    assert_eq!(
        finalizers(),
        json!([
            "example.com/backup",
            "finalizer.instancegroups.keikoproj.io"
        ])
    );

    world.sim.cloud.allow_all();
    until(|| finalizers() == json!(["example.com/backup"])).await;
    pass(ONE_CHECK).await;
    assert_eq!(world.holdings(), before);
    assert_eq!(world.status("team/web")["currentState"], "Deleted");
}

#[tokio::test(start_paused = true)]
async fn the_latest_amazon_linux_2023_joins_an_ipv6_cluster() {
    let ipv6 = json!({
        "kubernetesNetworkConfig": {"ipFamily": "IPv6"}, "iam": {"withOIDC": true},
        "addons": [{"name": "vpc-cni"}, {"name": "coredns"}, {"name": "kube-proxy"}],
    });
    let world = World::for_controller_in(&merged(file(), ipv6)).await;
    let _replica = world.replica();
    let family = super::annotated("instancemgr.keikoproj.io/os-family", "amazonlinux2023");
    world
        .add_ready([merged(pool("team/web", json!({})), family)])
        .await;
    let image = world.public_image(None).await;
    assert_eq!(
        world.labels_in("web", "instancemgr.keikoproj.io/image"),
        [image.as_str(); 2]
    );
}

#[tokio::test(start_paused = true)]
async fn groups_that_are_made_together_all_get_into_aws_auth() {
    let mode = json!({"accessConfig": {"authenticationMode": "CONFIG_MAP"}});
    let world = World::for_controller_in(&merged(file(), mode)).await;
    let _replica = world.replica();
    let lines = || world.role_mappings().matches("rolearn").count();
    let (before, key) = (lines(), |it| format!("team/web{it}"));
    world
        .add_ready((0..12).map(|it| pool(&key(it), json!({}))))
        .await;
    assert_eq!(lines(), before + 12);
    (0..6).for_each(|it| world.sim.kubernetes.delete("demo", PLURAL, &key(it)));
    until(|| world.sim.kubernetes.objects("demo", PLURAL).len() == 6).await;
    assert_eq!(lines(), before + 6);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_not_taken_for_absent() {
    let world = World::for_controller().await;
    let (_replica, managed) = (world.replica(), world.managed_pool("team/api").await);
    world
        .add_ready([pool("team/web", json!({})), managed])
        .await;
    for action in [
        "iam:GetRole",
        "eks:DescribeNodegroup",
        "autoscaling:DescribeAutoScalingGroups",
    ] {
        world.assert_nothing_is_written_without(action).await;
    }
}

#[tokio::test(start_paused = true)]
async fn deleting_one_group_keeps_the_metrics_of_the_others() {
    let world = World::for_controller().await;
    let replica = world.replica();
    world
        .add_ready([pool("team/web", json!({})), pool("team/api", json!({}))])
        .await;
    let series = |name: &str| {
        replica
            .metrics()
            .lines()
            .filter(|it| it.contains(name))
            .count()
    };
    let before = series("team/api");
    assert!(before >= 6 && series("team/web") == before);
    world.remove("team/web").await;
    pass(Duration::from_secs(2)).await;
    assert_eq!((series("team/web"), series("team/api")), (0, before));
}

impl World {
    /// Has every group looked at while the action is denied, and `team/web` say so.
    async fn assert_nothing_is_written_without(&self, action: &str) {
        let writes = self.cloud_writes();
        self.sim.cloud.deny(action);
        pass(ONE_CHECK * 2).await;
        let nudge = super::annotated("example.com/nudge", action);
        let name = |it: &Value| format!("team/{}", it["metadata"]["name"].as_str().unwrap());
        let keys = Vec::from_iter(self.sim.kubernetes.objects("demo", PLURAL).iter().map(name));
        keys.iter().for_each(|key| self.edit(key, nudge.clone()));
        pass(ONE_CHECK).await;
        says(
            self.sim.kubernetes.objects("demo", PLURAL),
            &["AccessDenied"],
        );
        self.sim.cloud.allow_all();
        for key in &keys {
            self.is_ready(key).await;
        }
        assert_eq!(self.cloud_writes(), writes, "{action}");
    }
}
