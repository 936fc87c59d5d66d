//! Load balancers, whether Kubernetes or a caller makes them.

use serde_json::json;
use tokio::time::advance;

use super::client::Client;
use super::fixture::Network;
use crate::aws::durations::*;
use crate::provider::{BalancedService, Provider};

pub(super) async fn a_service_balancer_holds_the_network(aws: Client) {
    let cluster = aws.cluster(json!({})).await;
    let before = aws.cloud.inventory();
    let service = |network| BalancedService {
        uid: "12-34".to_owned(),
        name: "default/web".to_owned(),
        network,
        ports: vec![80, 443],
    };
    for service in [service(false), service(true)] {
        let ensure = || {
            aws.cloud
                .ensure_load_balancer(&cluster.id, &service)
                .unwrap()
        };
        assert_eq!(ensure(), ensure());
        assert_eq!(aws.live("load-balancer"), ["a1234"]);
        assert_eq!(
            aws.live("target-group").len(),
            if service.network { 2 } else { 0 }
        );
        assert!(!aws.cloud.delete_load_balancer(&cluster.id, &service));
        advance(LOAD_BALANCER_LINGER).await;
        assert!(aws.cloud.delete_load_balancer(&cluster.id, &service));
        assert_eq!(aws.cloud.inventory(), before);
    }

    aws.cloud
        .ensure_load_balancer(&cluster.id, &service(false))
        .unwrap();
    aws.eks("DELETE /clusters/c").ok();
    advance(CLUSTER_DELETE).await;
    let tags = aws.query("elb", "DescribeTags&LoadBalancerNames.member.1=a1234");
    assert_eq!(
        tags.at("/TagDescriptions/0/Tags/0"),
        json!({"Key": "kubernetes.io/cluster/c", "Value": "owned"})
    );
    let group = aws
        .query("elb", "DescribeLoadBalancers")
        .text("/LoadBalancerDescriptions/0/SecurityGroups/0");
    let Network {
        vpc,
        gateway,
        subnets,
        ..
    } = &cluster.network;
    let blocked = [
        format!("DeleteSecurityGroup&GroupId={group}"),
        format!("DeleteSubnet&SubnetId={}", subnets[0]),
        format!("DetachInternetGateway&InternetGatewayId={gateway}&VpcId={vpc}"),
    ];
    aws.query("elb", "DeleteLoadBalancer&LoadBalancerName=a1234")
        .ok();
    blocked
        .iter()
        .for_each(|call| aws.ec2(call).fails("DependencyViolation"));
    advance(LOAD_BALANCER_LINGER).await;
    blocked.iter().for_each(|call| aws.ec2(call).ok());
}

pub(super) async fn balancers_can_be_made_by_hand(aws: Client) {
    let Network { vpc, subnets, .. } = aws.network().await;
    let (place, tag) = (
        format!("Subnets.member.1={}", subnets[0]),
        "Tags.member.1.Key=k&Tags.member.1.Value=v",
    );
    let listener = "Listeners.member.1.Protocol=tcp&Listeners.member.1.LoadBalancerPort=80&Listeners.member.1.InstancePort=80";
    aws.query(
        "elb",
        &format!("CreateLoadBalancer&LoadBalancerName=old&{place}&{listener}"),
    )
    .ok();
    aws.query(
        "elb",
        &format!("AddTags&LoadBalancerNames.member.1=old&{tag}"),
    )
    .ok();

    let v2 = |call: &str| aws.query("elbv2", call);
    let create = format!("CreateLoadBalancer&Name=new&Type=network&{place}");
    let arn = v2(&create).text("/LoadBalancers/0/LoadBalancerArn");
    assert_eq!(v2(&create).text("/LoadBalancers/0/LoadBalancerArn"), arn);
    v2(&format!("{create}&Scheme=internal")).fails("DuplicateLoadBalancerName");
    assert_eq!(v2("DescribeLoadBalancers").count("/LoadBalancers"), 1);
    v2("DescribeLoadBalancers&Names.member.1=old").fails("LoadBalancerNotFound");
    let group = v2(&format!(
        "CreateTargetGroup&Name=web&Protocol=TCP&Port=80&VpcId={vpc}"
    ))
    .text("/TargetGroups/0/TargetGroupArn");
    let forward = format!(
        "DefaultActions.member.1.Type=forward&DefaultActions.member.1.TargetGroupArn={group}"
    );
    v2(&format!(
        "CreateListener&LoadBalancerArn={arn}&Protocol=TCP&Port=80&{forward}"
    ))
    .ok();
    assert_eq!(
        v2(&format!("DescribeTargetGroups&LoadBalancerArn={arn}"))
            .at("/TargetGroups/0/LoadBalancerArns"),
        json!([arn])
    );
    v2(&format!("AddTags&ResourceArns.member.1={group}&{tag}")).ok();
    assert_eq!(
        v2(&format!("DescribeTags&ResourceArns.member.1={group}"))
            .text("/TagDescriptions/0/Tags/0/Key"),
        "k"
    );
    let too_many: String = (1..=21)
        .map(|n| format!("&ResourceArns.member.{n}={arn}"))
        .collect();
    v2(&format!("DescribeTags{too_many}")).fails("between 1 and 20");

    let delete_group = format!("DeleteTargetGroup&TargetGroupArn={group}");
    v2(&delete_group).fails("ResourceInUse");
    v2(&format!("DeleteLoadBalancer&LoadBalancerArn={arn}")).ok();
    v2(&delete_group).ok();
    assert_eq!(aws.live("load-balancer"), ["old"]);
}
