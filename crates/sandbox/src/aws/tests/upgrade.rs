//! Upgrades and rollbacks of a cluster, its groups and its addons.

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::{Answer, Client};
use super::fleet::{AL2023, SETTLE, TEMPLATE, node_config, user_data};
use crate::aws::durations::*;
use crate::provider::Provider;

const UPDATES: &str = "/clusters/c/updates";
const GROUP: &str = "/clusters/c/node-groups/g";

fn move_to(aws: &Client, version: &str) -> Answer {
    aws.post(UPDATES, json!({"version": version}))
}

async fn roll(aws: &Client, body: Value) {
    aws.post(&format!("{GROUP}/update-version"), body).ok();
    advance(NODE_CREATION_TIMEOUT).await;
}

pub(super) async fn a_cluster_moves_one_minor_after_its_groups(aws: Client) {
    let cluster = aws.cluster(json!({"version": "1.31"})).await;
    cluster
        .add_group("g", json!({"amiType": "AL2_x86_64"}))
        .await;
    for version in ["1.31", "1.33"] {
        move_to(&aws, version).fails("Unsupported Kubernetes minor version update");
    }
    let hasty = json!({"version": "1.32", "rollbackConfig": {"timeoutMinutes": 119}});
    aws.post(UPDATES, hasty).fails("between 120 and 10080");
    assert_eq!(move_to(&aws, "1.32").text("/update/type"), "VersionUpdate");
    move_to(&aws, "1.32").fails("update in progress");
    advance(CLUSTER_UPGRADE).await;
    assert_eq!(cluster.group("g")["version"], "1.31");
    assert_eq!(
        cluster.machines()[0].kubelet_version,
        "v1.31.13-eks-113cf36"
    );
    aws.post(UPDATES, json!({"version": "1.33", "force": true}))
        .fails("must be updated to match");
    roll(&aws, json!({})).await;
    assert_eq!(cluster.machines()[0].kubelet_version, "v1.32.9-eks-113cf36");
    move_to(&aws, "1.33").ok();
    advance(CLUSTER_UPGRADE).await;
    aws.post(&format!("{GROUP}/update-version"), json!({}))
        .fails("1.32 or earlier");
}

pub(super) async fn an_upgrade_waits_for_the_control_plane(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    aws.cloud.set_serving_version(&cluster.id, "1.33");
    let id = move_to(&aws, "1.34").text("/update/id");
    let state = || {
        let status = aws
            .eks(&format!("GET {UPDATES}/{id}"))
            .text("/update/status");
        [status, aws.eks("GET /clusters/c").text("/cluster/version")]
    };
    advance(2 * CLUSTER_UPGRADE).await;
    assert_eq!(aws.cloud.clusters()[0].version, "1.34");
    assert_eq!(state(), ["InProgress", "1.33"]);
    aws.cloud.set_serving_version(&cluster.id, "1.34");
    assert_eq!(state(), ["Successful", "1.34"]);
}

pub(super) async fn insights_block_an_upgrade(aws: Client) {
    aws.cluster(json!({})).await;
    assert!(
        aws.cloud
            .add_upgrade_insight("c", "1.34", "Deprecated APIs")
    );
    let list = |body| aws.post("/clusters/c/insights", body);
    let failing =
        list(json!({"filter": {"categories": ["UPGRADE_READINESS"], "statuses": ["ERROR"]}}));
    assert_eq!(
        (failing.count("/insights"), failing.text("/insights/0/name")),
        (1, "Deprecated APIs".into())
    );
    assert_eq!(
        list(json!({"filter": {"kubernetesVersions": ["1.33"]}})).count("/insights"),
        0
    );
    let token = list(json!({"maxResults": 1})).text("/nextToken");
    assert_eq!(list(json!({"nextToken": token})).count("/insights"), 1);
    assert!(!aws.cloud.calls().last().unwrap().mutating);
    move_to(&aws, "1.34").fails("InvalidStateException");
    aws.post(UPDATES, json!({"version": "1.34", "force": true}))
        .ok();
}

pub(super) async fn a_rollback_needs_its_window_and_older_parts(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    // Its releases are named alike for every version.
    cluster
        .add_group("g", json!({"amiType": "BOTTLEROCKET_x86_64"}))
        .await;
    move_to(&aws, "1.32").fails("not upgraded in place");
    aws.post(
        "/clusters/c/addons",
        json!({"addonName": "kube-proxy", "resolveConflicts": "OVERWRITE"}),
    )
    .ok();
    let proxy = |version: &str| {
        let body = json!({"addonVersion": format!("v{version}-eksbuild.1")});
        aws.post("/clusters/c/addons/kube-proxy/update", body)
    };
    advance(ADDON_CREATE).await;
    proxy("1.34.1").fails("not supported");
    move_to(&aws, "1.34").ok();
    advance(CLUSTER_UPGRADE).await;
    proxy("1.34.1").ok();
    roll(&aws, json!({"version": "1.34"})).await;
    assert!(cluster.machines()[0].kubelet_version.starts_with("v1.34"));

    move_to(&aws, "1.33").fails("Kubelet version skew");
    roll(&aws, json!({"version": "1.33"})).await;
    move_to(&aws, "1.33").fails("kube-proxy");
    proxy("1.33.5").ok();
    advance(ADDON_UPDATE).await;
    aws.cloud
        .set_fargate_versions(&cluster.id, &["v1.34.0-eks-113cf36".into()]);
    move_to(&aws, "1.33").fails("Kubelet version skew");
    aws.cloud.set_fargate_versions(&cluster.id, &[]);
    assert_eq!(
        move_to(&aws, "1.33").text("/update/type"),
        "VersionRollback"
    );
    advance(CLUSTER_UPGRADE).await;
    move_to(&aws, "1.32").fails("not upgraded in place");

    move_to(&aws, "1.34").ok();
    advance(2 * CLUSTER_UPGRADE + ROLLBACK_WINDOW).await;
    aws.post(UPDATES, json!({"version": "1.33", "force": true}))
        .fails("last 7 days");
}

pub(super) async fn groups_scale_to_zero_and_back(aws: Client) {
    let fleet = aws.fleet(json!({})).await;
    fleet.cluster.add_group("g", json!({})).await;
    fleet.start(2, TEMPLATE).await;
    for size in [0, 2] {
        let scaling = json!({"scalingConfig": {"minSize": size, "desiredSize": size}});
        aws.post(&format!("{GROUP}/update-config"), scaling).ok();
        fleet
            .settle(&format!(
                "UpdateAutoScalingGroup&MinSize={size}&MaxSize={size}&DesiredCapacity={size}"
            ))
            .await;
        advance(SETTLE).await;
        assert_eq!(fleet.cluster.machines().len(), 2 * size);
        assert_eq!(fleet.cluster.group("g")["status"], "ACTIVE");
    }
}

pub(super) async fn a_custom_image_may_trail_by_three(aws: Client) {
    let cluster = aws.cluster(json!({"version": "1.31"})).await;
    let image = aws.parameter(&AL2023.replace("1.33", "1.30"));
    let data = user_data(&node_config(json!({}), json!({})));
    let create = format!(
        "CreateLaunchTemplate&LaunchTemplateName=own&LaunchTemplateData.ImageId={image}&LaunchTemplateData.{data}"
    );
    let id = aws.make(&create, "/launchTemplate/launchTemplateId").await;
    cluster
        .add_group("g", json!({"launchTemplate": {"id": id}}))
        .await;
    for version in ["1.32", "1.33"] {
        move_to(&aws, version).ok();
        advance(CLUSTER_UPGRADE).await;
    }
    assert_eq!(cluster.group("g")["version"], "1.31");
    roll(&aws, json!({})).await;
    assert_eq!(cluster.group("g")["version"], "1.33");
    move_to(&aws, "1.34").fails("must be updated to match");
}

pub(super) async fn an_upgrade_needs_five_addresses(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    // Each subnet has 250 left, and keeps two.
    for subnet in &cluster.network.subnets {
        for _ in 0..248 {
            aws.make(
                &format!("CreateNetworkInterface&SubnetId={subnet}"),
                "/networkInterface/networkInterfaceId",
            )
            .await;
        }
    }
    move_to(&aws, "1.34").fails("have 4 free IP addresses");
}
