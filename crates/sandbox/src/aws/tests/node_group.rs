//! Managed node groups and their machines.

use std::time::Duration;

use serde_json::json;
use tokio::time::advance;

use super::client::Client;
use super::fixture::{Cluster, NODE_POLICIES};
use crate::aws::durations::*;
use crate::wire::rest::encode;

const GROUPS: &str = "/clusters/c/node-groups";

pub(super) async fn a_group_comes_and_goes(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let before = aws.cloud.inventory();
    aws.post(
        GROUPS,
        cluster.group_request("g", json!({"labels": {"old": "1"}})),
    )
    .ok();
    advance(NODE_GROUP_LAUNCH + NODE_BOOT - Duration::from_millis(1)).await;
    assert_eq!(cluster.machines(), []);
    advance(Duration::from_millis(1)).await;
    let machines = cluster.machines();
    assert!(machines.iter().all(|machine| machine.ready
        && machine.max_pods == 17
        && machine.labels["eks.amazonaws.com/nodegroup"] == "g"));
    assert_ne!(
        machines[0].labels["topology.kubernetes.io/zone"],
        machines[1].labels["topology.kubernetes.io/zone"]
    );
    assert_eq!(cluster.group("g")["status"], "CREATING");
    advance(NODE_GROUP_CREATE - NODE_GROUP_LAUNCH - NODE_BOOT).await;
    assert_eq!(cluster.group("g")["status"], "ACTIVE");
    assert_eq!(
        aws.eks(&format!("GET {GROUPS}")).at("/nodegroups"),
        json!(["g"])
    );
    assert_eq!(
        aws.ec2("DescribeInstances&Filter.1.Name=tag:aws:eks:cluster-name&Filter.1.Value.1=c")
            .count("/reservationSet"),
        2
    );
    aws.ec2(&format!("DeleteVolume&VolumeId={}", aws.live("volume")[0]))
        .fails("VolumeInUse");
    aws.iam("DeleteRole&RoleName=node")
        .fails("instance profile");
    aws.eks("DELETE /clusters/c")
        .fails("has nodegroups attached");

    let update = |body| aws.post(&format!("{GROUPS}/g/update-config"), body);
    update(json!({"scalingConfig": {"minSize": 3}})).fails("can't be greater than desired size");
    let change = json!({
        "labels": {"addOrUpdateLabels": {"new": "2"}, "removeLabels": ["old"]},
        "taints": {"addOrUpdateTaints": [{"key": "k", "value": "v", "effect": "NO_EXECUTE"}]},
        "scalingConfig": {"desiredSize": 1},
    });
    update(change.clone()).ok();
    update(change).fails("ResourceInUseException");
    advance(NODE_GROUP_UPDATE + SCALING_REACTION + INSTANCE_TERMINATE).await;
    let [machine] = &cluster.machines()[..] else {
        panic!("one machine should be left")
    };
    assert!(machine.labels.contains_key("new") && !machine.labels.contains_key("old"));
    assert_eq!(json!(machine.taints), json!([["k", "v", "NoExecute"]]));

    aws.eks(&format!("DELETE {GROUPS}/g")).ok();
    advance(NODE_GROUP_DELETE).await;
    let left: Vec<_> = aws
        .cloud
        .inventory()
        .into_iter()
        .filter(|item| !before.contains(item))
        .map(|item| item.kind)
        .collect();
    assert_eq!(left, ["access-entry"]);
}

pub(super) async fn unsound_groups_are_refused_or_fail(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let create =
        "CreateLaunchTemplate&LaunchTemplateName=script&LaunchTemplateData.UserData=IyEvYmluL3No";
    let template = json!({"id": aws.make(create, "/launchTemplate/launchTemplateId").await});
    for (extra, reason) in [
        (
            json!({"instanceTypes": ["m7g.large"]}),
            "not a valid instance type for requested amiType",
        ),
        (json!({"amiType": "AL2_x86_64"}), "1.32 or earlier"),
        (json!({"version": "1.32"}), "should be equal to Cluster"),
        (
            json!({"labels": {"kubernetes.io/role": "x"}}),
            "reserved prefixes",
        ),
        (
            json!({"scalingConfig": {"desiredSize": 5}}),
            "greater than max size",
        ),
        (
            json!({"launchTemplate": template, "diskSize": 50}),
            "within the launch template",
        ),
        (
            json!({"nodeRole": "arn:aws:iam::111122223333:role/test/cluster"}),
            "trust relationships",
        ),
    ] {
        aws.post(GROUPS, cluster.group_request("g", extra))
            .fails(reason);
    }

    let isolated = aws.subnet(&cluster.network.vpc, "10.0.3.0/24", 'd').await;
    let (no_registry, no_cni) = (
        aws.role("a", "ec2", &NODE_POLICIES[..1]),
        aws.role("b", "ec2", &NODE_POLICIES[..2]),
    );
    let failures = [
        (
            "script",
            json!({"launchTemplate": template}),
            "Ec2LaunchTemplateInvalidConfiguration",
        ),
        (
            "unoffered",
            json!({"subnets": [isolated], "instanceTypes": ["t2.large"]}),
            "AsgInstanceLaunchFailures",
        ),
        (
            "isolated",
            json!({"subnets": [isolated]}),
            "NodeCreationFailure",
        ),
        (
            "no-registry",
            json!({"nodeRole": no_registry}),
            "NodeCreationFailure",
        ),
        ("no-cni", json!({"nodeRole": no_cni}), "NodeCreationFailure"),
    ];
    for (name, extra, _) in &failures {
        cluster.add_group(name, extra.clone()).await;
    }
    assert_eq!(cluster.group("no-cni")["status"], "CREATING");
    advance(NODE_CREATION_TIMEOUT).await;
    for (name, _, code) in failures {
        let group = cluster.group(name);
        assert_eq!(
            [&group["status"], &group["health"]["issues"][0]["code"]],
            ["CREATE_FAILED", code]
        );
    }
    let joined: Vec<_> = cluster
        .machines()
        .into_iter()
        .map(|machine| {
            (
                machine.labels["eks.amazonaws.com/nodegroup"].clone(),
                machine.ready,
            )
        })
        .collect();
    assert_eq!(json!(joined), json!([["no-cni", false], ["no-cni", false]]));
}

pub(super) async fn machines_need_a_way_to_the_endpoint(aws: Client) {
    let cluster = aws
        .cluster(json!({
            "bootstrapSelfManagedAddons": false,
            "resourcesVpcConfig": {"publicAccessCidrs": ["203.0.113.0/24"]},
        }))
        .await;
    let Cluster { network, .. } = &cluster;
    let private = aws.subnet(&network.vpc, "10.0.2.0/24", 'a').await;
    let address = aws.make("AllocateAddress", "/allocationId").await;
    let nat = aws
        .make(
            &format!(
                "CreateNatGateway&SubnetId={}&AllocationId={address}",
                network.subnets[0]
            ),
            "/natGateway/natGatewayId",
        )
        .await;
    let main = aws
        .ec2("DescribeRouteTables&Filter.1.Name=association.main&Filter.1.Value.1=true")
        .text("/routeTableSet/0/routeTableId");
    aws.ec2(&format!(
        "CreateRoute&RouteTableId={main}&DestinationCidrBlock=0.0.0.0/0&NatGatewayId={nat}"
    ))
    .ok();
    cluster
        .add_group("private", json!({"subnets": [private]}))
        .await;
    cluster.add_group("public", json!({})).await;
    assert_eq!(cluster.machines(), []);

    let egress = aws
        .ec2("DescribeAddresses")
        .text("/addressesSet/0/publicIp");
    for (change, joined) in [
        (json!({"publicAccessCidrs": [format!("{egress}/32")]}), 2),
        (json!({"endpointPrivateAccess": true}), 4),
    ] {
        aws.post(
            "/clusters/c/update-config",
            json!({"resourcesVpcConfig": change}),
        )
        .ok();
        advance(CLUSTER_UPDATE).await;
        assert_eq!(cluster.machines().len(), joined);
    }
    assert!(cluster.machines().iter().all(|machine| !machine.ready));
    aws.post("/clusters/c/addons", json!({"addonName": "vpc-cni"}))
        .ok();
    advance(ADDON_CREATE).await;
    assert_eq!(cluster.group("private")["status"], "ACTIVE");
}

pub(super) async fn a_recreated_role_cannot_join(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    cluster.add_group("g", json!({})).await;
    aws.eks(&format!("DELETE {GROUPS}/g")).ok();
    advance(NODE_GROUP_DELETE).await;
    aws.delete_role("node", &NODE_POLICIES);
    aws.role("node", "ec2", &NODE_POLICIES);
    advance(IAM_PROPAGATION).await;
    cluster.add_group("g", json!({})).await;
    assert_eq!(cluster.machines(), []);

    aws.eks(&format!(
        "DELETE /clusters/c/access-entries/{}",
        encode(&cluster.node_role)
    ))
    .ok();
    aws.post(
        "/clusters/c/access-entries",
        json!({"principalArn": cluster.node_role, "type": "EC2_LINUX"}),
    )
    .ok();
    advance(ACCESS_ENTRY_PROPAGATION).await;
    assert_eq!(cluster.group("g")["status"], "ACTIVE");
}

/// Starts to move a group of five to a second template version, and returns the update's route.
async fn start_roll(cluster: &Cluster, second_version: &str) -> String {
    let aws = &cluster.aws;
    let create =
        "CreateLaunchTemplate&LaunchTemplateName=nodes&LaunchTemplateData.InstanceType=m5.large";
    let id = aws.make(create, "/launchTemplate/launchTemplateId").await;
    cluster
        .add_group(
            "g",
            json!({
                "launchTemplate": {"id": id},
                "scalingConfig": {"desiredSize": 5, "maxSize": 5},
            }),
        )
        .await;
    aws.ec2(&format!("CreateLaunchTemplateVersion&LaunchTemplateId={id}&SourceVersion=1&LaunchTemplateData.{second_version}")).ok();
    let update = aws.post(
        &format!("{GROUPS}/g/update-version"),
        json!({"launchTemplate": {"id": id, "version": "2"}}),
    );
    format!(
        "GET /clusters/c/updates/{}?nodegroupName=g",
        update.text("/update/id")
    )
}

pub(super) async fn a_version_update_adds_before_it_removes(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let update = start_roll(&cluster, "InstanceType=m5.xlarge").await;
    for _ in 0..100 {
        assert!(
            cluster
                .machines()
                .iter()
                .filter(|machine| machine.ready)
                .count()
                >= 5
        );
        advance(Duration::from_secs(10)).await;
    }
    assert_eq!(aws.eks(&update).text("/update/status"), "Successful");
    assert_eq!(
        cluster
            .machines()
            .iter()
            .map(|machine| machine.cpus)
            .collect::<Vec<_>>(),
        [4; 5]
    );
    assert_eq!(cluster.group("g")["launchTemplate"]["version"], "2");
    assert_eq!(
        cluster.group("g")["scalingConfig"],
        json!({"minSize": 1, "desiredSize": 5, "maxSize": 5})
    );
}

pub(super) async fn a_failed_version_update_rolls_back(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let update = start_roll(
        &cluster,
        "NetworkInterface.1.AssociatePublicIpAddress=false",
    )
    .await;
    let mut before = cluster.instances();
    advance(NODE_CREATION_TIMEOUT + INSTANCE_TERMINATE).await;
    assert_eq!(
        aws.eks(&update).text("/update/errors/0/errorCode"),
        "NodeCreationFailure"
    );
    before.sort();
    assert_eq!(aws.live("instance"), before);
    assert_eq!(cluster.group("g")["launchTemplate"]["version"], "1");
}
