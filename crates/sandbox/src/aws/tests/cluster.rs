//! Clusters and their addons.

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::Client;
use super::fixture::merged;
use crate::aws::durations::*;
use crate::provider::Provider;
use crate::wire::rest::encode;

fn status(aws: &Client) -> String {
    aws.eks("GET /clusters/c").text("/cluster/status")
}

pub(super) async fn a_cluster_waits_for_its_role_and_control_plane(aws: Client) {
    let aws = aws.in_region("us-east-1");
    let network = aws.network().await;
    let unsupported = aws.subnet(&network.vpc, "10.0.2.0/24", 'e').await;
    let request = aws.cluster_request(&network);
    let create = |extra| aws.post("/clusters", merged(request.clone(), extra));
    create(json!({})).fails("does not exist");
    advance(IAM_PROPAGATION).await;
    create(json!({"resourcesVpcConfig": {"subnetIds": [network.subnets[0]]}}))
        .fails("two different AZs");
    create(json!({"resourcesVpcConfig": {"subnetIds": [network.subnets[0], unsupported]}}))
        .fails("validZones");
    create(json!({"resourcesVpcConfig": {"publicAccessCidrs": ["10.0.0.0/8"]}}))
        .fails("not allowed in publicAccessCidrs");
    create(json!({"version": "1.30"})).fails("unsupported Kubernetes version");
    let token = json!({"clientRequestToken": "t".repeat(33)});
    let cluster = create(token.clone()).at("/cluster");
    assert_eq!(create(token).at("/cluster"), cluster);
    create(json!({})).fails("ResourceInUseException");
    assert_eq!(
        cluster["version"],
        aws.eks("GET /cluster-versions?defaultOnly=true")
            .at("/clusterVersions/0/clusterVersion")
    );
    assert_ne!(
        cluster["version"],
        aws.eks("GET /cluster-versions")
            .at("/clusterVersions/0/clusterVersion")
    );
    aws.eks("DELETE /clusters/c").fails("in progress");

    advance(CLUSTER_CREATE).await;
    assert_eq!(status(&aws), "CREATING");
    aws.start_control_plane();
    assert_eq!(status(&aws), "ACTIVE");
    assert_eq!(
        aws.eks("GET /clusters/c")
            .text("/cluster/certificateAuthority/data"),
        "UEVN"
    );
    aws.eks("GET /clusters/c/access-entries")
        .fails("authentication mode must be set");
    assert_eq!(aws.eks("GET /clusters").at("/clusters"), json!(["c"]));
    assert_eq!(
        aws.eks("GET /clusters/c/fargate-profiles")
            .count("/fargateProfileNames"),
        0
    );

    let tags = format!("/tags/{}", encode(cluster["arn"].as_str().unwrap()));
    aws.post(&tags, json!({"tags": {"a": "1", "b": "2", "c": "3"}}))
        .ok();
    aws.eks(&format!("DELETE {tags}?tagKeys=a&tagKeys=b")).ok();
    assert_eq!(
        aws.eks(&format!("GET {tags}")).at("/tags"),
        json!({"c": "3"})
    );
}

pub(super) async fn updates_come_one_at_a_time(aws: Client) {
    aws.cluster(json!({"accessConfig": null})).await;
    let update = |body: &Value| aws.post("/clusters/c/update-config", body.clone());
    let cidrs = json!({"resourcesVpcConfig": {"publicAccessCidrs": ["203.0.113.0/24"]}});
    let logs = json!({"logging": {"clusterLogging": [{"types": ["audit"], "enabled": true}]}});
    update(&merged(cidrs.clone(), logs.clone())).fails("Only one type of update can be allowed");
    update(&json!({"accessConfig": {"authenticationMode": "API"}}))
        .fails("Unsupported authentication mode update");

    let id = update(&cidrs).text("/update/id");
    let progress = || {
        aws.eks(&format!("GET /clusters/c/updates/{id}"))
            .text("/update/status")
    };
    assert_eq!([status(&aws), progress()], ["ACTIVE", "InProgress"]);
    update(&logs).fails("currently has update in progress");
    advance(CLUSTER_STATUS_LAG).await;
    assert_eq!(status(&aws), "UPDATING");
    advance(CLUSTER_UPDATE - CLUSTER_STATUS_LAG).await;
    assert_eq!([status(&aws), progress()], ["ACTIVE", "Successful"]);
    assert_eq!(
        aws.eks("GET /clusters/c/updates").at("/updateIds"),
        json!([id])
    );
    update(&cidrs).fails("already at the desired configuration");

    let mode = json!({"accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}});
    for body in [&logs, &mode, &json!({"deletionProtection": true})] {
        update(body).ok();
        advance(CLUSTER_UPDATE).await;
        update(body).fails("InvalidParameterException");
    }
    aws.eks("DELETE /clusters/c").fails("deletion protection");
}

pub(super) async fn a_leaked_interface_keeps_the_security_group(aws: Client) {
    for leak in [false, true] {
        aws.cluster(json!({})).await;
        assert_eq!(aws.live("network-interface").len(), 2);
        let leaked = leak.then(|| aws.cloud.leave_cni_interface("c", aws.region).unwrap());
        aws.eks("DELETE /clusters/c").ok();
        assert_eq!(aws.cloud.clusters(), []);
        advance(CLUSTER_DELETE).await;
        aws.eks("GET /clusters/c")
            .fails("No cluster found for name");
        assert_eq!(aws.live("network-interface"), leaked.as_slice());
        assert_eq!(aws.live("security-group").len(), usize::from(leak));
        aws.delete_role("cluster", &["AmazonEKSClusterPolicy"]);
        aws.delete_role("node", &super::fixture::NODE_POLICIES);
    }
    let search = "DescribeNetworkInterfaces&Filter.1.Name=description&Filter.1.Value.1=aws-K8S-i-*";
    assert_eq!(
        aws.ec2(search).text("/networkInterfaceSet/0/status"),
        "available"
    );
}

pub(super) async fn addons_follow_the_nodes(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let create = |body| aws.post("/clusters/c/addons", body);
    let state = |name: &str| {
        aws.eks(&format!("GET /clusters/c/addons/{name}"))
            .text("/addon/status")
    };
    create(json!({"addonName": "coredns", "addonVersion": "v0.1.0"})).fails("not supported");
    create(json!({"addonName": "coredns", "resolveConflicts": "OVERWRITE"})).ok();
    create(json!({"addonName": "coredns"})).fails("ResourceInUseException");
    create(json!({"addonName": "kube-proxy"})).ok();
    create(json!({
        "addonName": "metrics-server",
        "configurationValues": "tolerations: [{operator: Exists}]",
    }))
    .ok();
    advance(ADDON_CREATE).await;
    assert_eq!(
        ["coredns", "kube-proxy", "metrics-server"].map(state),
        ["DEGRADED", "CREATE_FAILED", "DEGRADED"]
    );
    cluster
        .add_group(
            "tainted",
            json!({"taints": [{"key": "gpu", "effect": "NO_SCHEDULE"}]}),
        )
        .await;
    assert_eq!(
        ["coredns", "metrics-server"].map(state),
        ["DEGRADED", "ACTIVE"]
    );
    cluster.add_group("plain", json!({})).await;
    assert_eq!(state("coredns"), "ACTIVE");

    let offers = aws.eks("GET /addons/supported-versions?addonName=coredns&kubernetesVersion=1.33");
    let newest = offers.text("/addons/0/addonVersions/0/addonVersion");
    let version = || {
        aws.eks("GET /clusters/c/addons/coredns")
            .text("/addon/addonVersion")
    };
    assert_ne!(version(), newest);
    let id = aws
        .post(
            "/clusters/c/addons/coredns/update",
            json!({"addonVersion": newest}),
        )
        .text("/update/id");
    advance(ADDON_UPDATE).await;
    assert_eq!(version(), newest);
    aws.eks(&format!("GET /clusters/c/updates/{id}"))
        .fails("ResourceNotFoundException");
    assert_eq!(
        aws.eks(&format!("GET /clusters/c/updates/{id}?addonName=coredns"))
            .text("/update/status"),
        "Successful"
    );

    aws.eks("DELETE /clusters/c/addons/coredns?preserve=true")
        .ok();
    aws.eks("DELETE /clusters/c/addons/metrics-server").ok();
    advance(ADDON_DELETE).await;
    assert_eq!(
        aws.eks("GET /clusters/c/addons").at("/addons"),
        json!(["kube-proxy"])
    );
    assert_eq!(
        aws.cloud.clusters()[0].addons,
        ["coredns", "kube-proxy", "vpc-cni"]
    );
}
