//! Sessions that are held to their roles' policies.

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::Client;
use super::fixture::trust;
use super::operator::Operator;
use crate::aws::durations::*;

const ALWAYS: Value = Value::Null;

fn when(key: &str, value: &str) -> Value {
    json!({"StringEquals": {key: value}})
}

pub(super) async fn a_role_is_restricted_once_it_has_a_policy(user: Client) {
    let mut operator = Operator::new(&user).await;
    let aws = operator.aws.clone();
    aws.ec2("DescribeVpcs").ok();
    operator.add(json!({"Action": "ec2:Describe*", "Resource": "arn:aws:ec2:*:*:vpc/*"}));
    aws.ec2("DescribeVpcs").fails("UnauthorizedOperation");
    aws.eks("GET /clusters/c").fails(
        "assumed-role/operator/ann is not authorized to perform: eks:DescribeCluster on resource: \
         arn:aws:eks:us-west-2:111122223333:cluster/c because no identity-based policy allows",
    );
    aws.query("sts", "GetCallerIdentity").ok();
    user.ec2("DescribeVpcs").ok();

    operator.add(json!({"Action": "*", "Condition": when("aws:RequestedRegion", "us-west-2")}));
    aws.ec2("DescribeVpcs").ok();
    aws.in_region("eu-west-1")
        .ec2("DescribeVpcs")
        .fails("UnauthorizedOperation");
    aws.iam("ListRoles").fails("AccessDenied");
    operator.add(json!({"Action": "iam:*", "Condition": when("aws:SourceVpc", "vpc-1")}));
    aws.iam("ListRoles").fails("AccessDenied");
    operator.add(
        json!({"Effect": "Deny", "Action": "eks:*", "Condition": when("aws:SourceVpc", "vpc-1")}),
    );
    aws.eks("GET /clusters").fails("with an explicit deny");
    user.iam("PutRolePermissionsBoundary&RoleName=operator&PermissionsBoundary=arn:aws:iam::aws:policy/ReadOnlyAccess").ok();
    aws.ec2("DescribeVpcs").ok();
    aws.ec2("CreateInternetGateway")
        .fails("no permissions boundary allows");
}

pub(super) async fn tags_and_paths_scope_permissions(user: Client) {
    let mut operator = Operator::new(&user).await;
    let other = user.network().await.vpc;
    let tags = "TagSpecification.1.ResourceType=vpc&TagSpecification.1.Tag.1.Key=team&TagSpecification.1.Tag.1.Value=a";
    let only_team = json!({"ForAllValues:StringEquals": {"aws:TagKeys": ["team"]}, "Null": {"aws:RequestTag/team": false}});
    let vpc = operator.needs(
        |aws| aws.ec2(&format!("CreateVpc&CidrBlock=10.1.0.0/16&{tags}")),
        &[
            ("ec2:CreateVpc", "vpc/*", only_team),
            (
                "ec2:CreateTags",
                "vpc/*",
                when("ec2:CreateAction", "CreateVpc"),
            ),
        ],
    );
    let (vpc, aws) = (vpc.text("/vpc/vpcId"), operator.aws.clone());
    advance(EC2_VISIBILITY).await;
    aws.ec2("CreateVpc&CidrBlock=10.2.0.0/16")
        .fails("ec2:CreateVpc");
    aws.ec2(&format!(
        "CreateTags&ResourceId.1={other}&Tag.1.Key=team&Tag.1.Value=a"
    ))
    .fails("ec2:CreateTags");
    operator.needs(
        |aws| aws.ec2(&format!("CreateRouteTable&VpcId={vpc}")),
        &[
            ("ec2:CreateRouteTable", "route-table/*", ALWAYS),
            (
                "ec2:CreateRouteTable",
                "vpc/*",
                when("aws:ResourceTag/team", "a"),
            ),
        ],
    );
    aws.ec2(&format!("CreateRouteTable&VpcId={other}"))
        .fails(&format!("vpc/{other}"));

    let create = format!(
        "CreateRole&RoleName=r&Path=/a/&Tags.member.1.Key=k&Tags.member.1.Value=v&AssumeRolePolicyDocument={}",
        trust("Service", "ec2.amazonaws.com")
    );
    let statements = [
        ("iam:CreateRole", "role/a/*", ALWAYS),
        ("iam:TagRole", "role/a/r", ALWAYS),
    ];
    operator.needs(|aws| aws.iam(&create), &statements);
    operator.needs(
        |aws| aws.iam("GetRole&RoleName=r"),
        &[("iam:GetRole", "role/a/*", ALWAYS)],
    );
    aws.iam("GetRole&RoleName=none")
        .fails("iam:GetRole on resource: role none");
    let attach = "AttachRolePolicy&RoleName=r&PolicyArn=arn:aws:iam::aws:policy";
    let of_eks =
        json!({"ArnLikeIfExists": {"iam:PolicyARN": "arn:aws:iam::aws:policy/AmazonEKS*"}});
    operator.needs(
        |aws| aws.iam(&format!("{attach}/AmazonEKSClusterPolicy")),
        &[("iam:AttachRolePolicy", "role/a/r", of_eks)],
    );
    aws.iam(&format!("{attach}/AdministratorAccess"))
        .fails("AccessDenied");

    operator.needs(
        |aws| {
            aws.logs(
                "CreateLogGroup",
                json!({"logGroupName": "g", "tags": {"k": "v"}}),
            )
        },
        &[
            ("logs:CreateLogGroup", "log-group:g:*", ALWAYS),
            ("logs:TagResource", "log-group:g", ALWAYS),
        ],
    );
    operator.needs(
        |aws| aws.query("cloudformation", "DescribeStacks"),
        &[
            ("cloudformation:DescribeStacks", "*", ALWAYS),
            ("cloudformation:ListStacks", "*", ALWAYS),
        ],
    );
}

pub(super) async fn eks_acts_as_its_caller(user: Client) {
    let cluster = user.cluster(json!({})).await;
    let mut operator = Operator::new(&user).await;
    let to_eks = || when("iam:PassedToService", "eks.amazonaws.com");
    let linked = |service| {
        (
            "iam:CreateServiceLinkedRole",
            "role/aws-service-role/*",
            when("iam:AWSServiceName", service),
        )
    };
    let request = json!({
        "name": "d",
        "roleArn": "arn:aws:iam::111122223333:role/test/cluster",
        "resourcesVpcConfig": {"subnetIds": cluster.network.subnets},
        "tags": {"k": "v"},
    });
    operator.needs(
        |aws| aws.post("/clusters", request.clone()),
        &[
            ("eks:CreateCluster", "*", when("aws:RequestTag/k", "v")),
            ("eks:TagResource", "cluster/d", ALWAYS),
            ("iam:PassRole", "role/test/cluster", to_eks()),
            linked("eks.amazonaws.com"),
        ],
    );

    let template = "CreateLaunchTemplate&LaunchTemplateName=own\
        &LaunchTemplateData.TagSpecification.1.ResourceType=instance\
        &LaunchTemplateData.TagSpecification.1.Tag.1.Key=k&LaunchTemplateData.TagSpecification.1.Tag.1.Value=v";
    user.make(template, "/launchTemplate/launchTemplateId")
        .await;
    let request = cluster.group_request("g", json!({"launchTemplate": {"name": "own"}}));
    operator.needs(
        |aws| aws.post("/clusters/c/node-groups", request.clone()),
        &[
            ("eks:CreateNodegroup", "cluster/c", ALWAYS),
            ("iam:PassRole", "role/test/node", to_eks()),
            ("iam:GetRole", "role/test/node", ALWAYS),
            ("iam:ListAttachedRolePolicies", "role/test/node", ALWAYS),
            ("ec2:DescribeSubnets", "*", ALWAYS),
            (
                "iam:GetRole",
                "role/AWSServiceRoleForAmazonEKSNodegroup",
                ALWAYS,
            ),
            ("ec2:DescribeLaunchTemplateVersions", "*", ALWAYS),
            ("ec2:RunInstances", "*", ALWAYS),
            (
                "ec2:CreateTags",
                "instance/*",
                when("ec2:CreateAction", "RunInstances"),
            ),
            linked("eks-nodegroup.amazonaws.com"),
        ],
    );
    operator.needs(
        |aws| aws.eks("GET /clusters/c/node-groups/g"),
        &[("eks:DescribeNodegroup", "nodegroup/c/*", ALWAYS)],
    );
    operator
        .aws
        .eks("GET /clusters/c/node-groups/none")
        .fails("ResourceNotFoundException");
    operator
        .aws
        .eks("GET /clusters/d/node-groups/g")
        .fails("nodegroup/d/g/*");
}

pub(super) async fn a_scaling_group_needs_what_its_launch_does(user: Client) {
    let subnet = user.network().await.subnets[0].clone();
    user.role("node", "ec2", &[]);
    user.iam("CreateInstanceProfile&InstanceProfileName=p").ok();
    let mut operator = Operator::new(&user).await;
    let pass = || {
        (
            "iam:PassRole",
            "role/test/node",
            when("iam:PassedToService", "ec2.amazonaws.com"),
        )
    };
    operator.needs(
        |aws| aws.iam("AddRoleToInstanceProfile&InstanceProfileName=p&RoleName=node"),
        &[
            ("iam:AddRoleToInstanceProfile", "instance-profile/p", ALWAYS),
            pass(),
        ],
    );
    let image = user
        .make("RegisterImage&Name=own&Architecture=x86_64", "/imageId")
        .await;
    let template = format!(
        "CreateLaunchTemplate&LaunchTemplateName=own&LaunchTemplateData.ImageId={image}\
         &LaunchTemplateData.InstanceType=m5.large&LaunchTemplateData.IamInstanceProfile.Name=p"
    );
    user.make(&template, "/launchTemplate/launchTemplateId")
        .await;
    let create = format!(
        "CreateAutoScalingGroup&AutoScalingGroupName=g&MinSize=0&MaxSize=1\
         &VPCZoneIdentifier={subnet}&LaunchTemplate.LaunchTemplateName=own"
    );
    let group = "autoScalingGroup:*:autoScalingGroupName/g";
    operator.needs(
        |aws| aws.query("autoscaling", &create),
        &[
            ("autoscaling:CreateAutoScalingGroup", group, ALWAYS),
            ("ec2:RunInstances", "*", ALWAYS),
            pass(),
            (
                "iam:CreateServiceLinkedRole",
                "*",
                when("iam:AWSServiceName", "autoscaling.amazonaws.com"),
            ),
        ],
    );
    let update = "UpdateAutoScalingGroup&AutoScalingGroupName=g&MaxSize=2";
    operator.needs(
        |aws| aws.query("autoscaling", update),
        &[("autoscaling:UpdateAutoScalingGroup", group, ALWAYS)],
    );
    let with_template = format!("{update}&LaunchTemplate.LaunchTemplateName=own");
    operator
        .aws
        .query("autoscaling", &with_template)
        .fails("not authorized to use launch template: own");

    let create = format!(
        "CreateLoadBalancer&Name=b&Type=network&Subnets.member.1={subnet}&Tags.member.1.Key=k&Tags.member.1.Value=v"
    );
    operator.needs(
        |aws| aws.query("elbv2", &create),
        &[
            (
                "elasticloadbalancing:CreateLoadBalancer",
                "loadbalancer/net/b/*",
                ALWAYS,
            ),
            (
                "elasticloadbalancing:AddTags",
                "loadbalancer/net/b/*",
                ALWAYS,
            ),
            (
                "iam:CreateServiceLinkedRole",
                "role/aws-service-role/elasticloadbalancing.amazonaws.com/*",
                ALWAYS,
            ),
        ],
    );
}
