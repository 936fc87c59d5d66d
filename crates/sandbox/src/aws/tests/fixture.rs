//! The networks, roles and clusters that scenarios start from.

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::Client;
use crate::aws::durations::*;
use crate::provider::{ControlPlane, Machine, Provider};

pub(super) const NODE_POLICIES: [&str; 3] = [
    "AmazonEKSWorkerNodePolicy",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEKS_CNI_Policy",
];

/// A VPC with a public subnet in each of two zones.
pub(super) struct Network {
    pub(super) vpc: String,
    pub(super) gateway: String,
    pub(super) table: String,
    pub(super) subnets: [String; 2],
}

/// An active cluster called `c`, and a role for its nodes called `node`.
pub(super) struct Cluster {
    pub(super) aws: Client,
    pub(super) id: String,
    pub(super) network: Network,
    pub(super) node_role: String,
}

/// `base` with the members of `extra` merged in.
pub(super) fn merged(mut base: Value, extra: Value) -> Value {
    json_patch::merge(&mut base, &extra);
    base
}

pub(super) fn trust(kind: &str, principal: &str) -> Value {
    json!({
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": ["sts:AssumeRole"], "Principal": {
            kind: principal,
        }}],
    })
}

impl Client {
    /// Makes an EC2 resource, and waits until it is visible.
    pub(super) async fn make(&self, call: &str, id: &str) -> String {
        let id = self.ec2(call).text(id);
        advance(EC2_VISIBILITY).await;
        id
    }

    pub(super) async fn subnet(&self, vpc: &str, cidr: &str, zone: char) -> String {
        let call = format!(
            "CreateSubnet&VpcId={vpc}&CidrBlock={cidr}&AvailabilityZone={}{zone}",
            self.region
        );
        self.make(&call, "/subnet/subnetId").await
    }

    pub(super) async fn network(&self) -> Network {
        let vpc = self
            .make("CreateVpc&CidrBlock=10.0.0.0/16", "/vpc/vpcId")
            .await;
        let gateway = self
            .make(
                "CreateInternetGateway",
                "/internetGateway/internetGatewayId",
            )
            .await;
        let table = self
            .make(
                &format!("CreateRouteTable&VpcId={vpc}"),
                "/routeTable/routeTableId",
            )
            .await;
        let subnets = [
            self.subnet(&vpc, "10.0.0.0/24", 'a').await,
            self.subnet(&vpc, "10.0.1.0/24", 'b').await,
        ];
        self.ec2(&format!(
            "ModifyVpcAttribute&VpcId={vpc}&EnableDnsHostnames.Value=true"
        ))
        .ok();
        self.ec2(&format!(
            "AttachInternetGateway&VpcId={vpc}&InternetGatewayId={gateway}"
        ))
        .ok();
        self.ec2(&format!(
            "CreateRoute&RouteTableId={table}&DestinationCidrBlock=0.0.0.0/0&GatewayId={gateway}"
        ))
        .ok();
        for subnet in &subnets {
            self.ec2(&format!(
                "AssociateRouteTable&RouteTableId={table}&SubnetId={subnet}"
            ))
            .ok();
            self.ec2(&format!(
                "ModifySubnetAttribute&SubnetId={subnet}&MapPublicIpOnLaunch.Value=true"
            ))
            .ok();
        }
        Network {
            vpc,
            gateway,
            table,
            subnets,
        }
    }

    /// Makes a role for a service and returns its ARN, without waiting for it to propagate.
    pub(super) fn role(&self, name: &str, service: &str, policies: &[&str]) -> String {
        let document = trust("Service", &format!("{service}.amazonaws.com"));
        let arn = self
            .iam(&format!(
                "CreateRole&RoleName={name}&Path=/test/&AssumeRolePolicyDocument={document}"
            ))
            .text("/Role/Arn");
        for policy in policies {
            self.iam(&format!(
                "AttachRolePolicy&RoleName={name}&PolicyArn=arn:aws:iam::aws:policy/{policy}"
            ))
            .ok();
        }
        arn
    }

    pub(super) fn delete_role(&self, name: &str, policies: &[&str]) {
        for policy in policies {
            self.iam(&format!(
                "DetachRolePolicy&RoleName={name}&PolicyArn=arn:aws:iam::aws:policy/{policy}"
            ))
            .ok();
        }
        self.iam(&format!("DeleteRole&RoleName={name}")).ok();
    }

    /// Reports the only cluster's control plane as serving, and returns the cluster's id.
    pub(super) fn start_control_plane(&self) -> String {
        let id = self.cloud.clusters().remove(0).id;
        let plane = ControlPlane {
            endpoint: "https://127.0.0.1:6443".to_owned(),
            certificate_authority: "PEM".to_owned(),
        };
        self.cloud.control_plane_started(&id, Ok(plane));
        id
    }

    /// The body of a CreateCluster call, whose role has not propagated yet.
    pub(super) fn cluster_request(&self, network: &Network) -> Value {
        json!({
            "name": "c",
            "roleArn": self.role("cluster", "eks", &["AmazonEKSClusterPolicy"]),
            "resourcesVpcConfig": {"subnetIds": network.subnets},
        })
    }

    pub(super) async fn cluster(&self, extra: Value) -> Cluster {
        let network = self.network().await;
        let request = merged(
            self.cluster_request(&network),
            json!({"accessConfig": {"authenticationMode": "API"}}),
        );
        let node_role = self.role("node", "ec2", &NODE_POLICIES);
        advance(IAM_PROPAGATION).await;
        self.post("/clusters", merged(request, extra)).ok();
        let id = self.start_control_plane();
        advance(CLUSTER_CREATE).await;
        Cluster {
            aws: self.clone(),
            id,
            network,
            node_role,
        }
    }
}

impl Cluster {
    /// The body of a CreateNodegroup call for two nodes.
    pub(super) fn group_request(&self, name: &str, extra: Value) -> Value {
        let scaling = json!({"minSize": 1, "desiredSize": 2, "maxSize": 4});
        merged(
            json!({
                "nodegroupName": name,
                "nodeRole": self.node_role,
                "subnets": self.network.subnets,
                "scalingConfig": scaling,
            }),
            extra,
        )
    }

    /// Makes a node group, and waits as long as a sound one takes.
    pub(super) async fn add_group(&self, name: &str, extra: Value) {
        self.aws
            .post("/clusters/c/node-groups", self.group_request(name, extra))
            .ok();
        advance(NODE_GROUP_CREATE).await;
    }

    #[track_caller]
    pub(super) fn group(&self, name: &str) -> Value {
        self.aws
            .eks(&format!("GET /clusters/c/node-groups/{name}"))
            .at("/nodegroup")
    }

    pub(super) fn machines(&self) -> Vec<Machine> {
        self.aws.cloud.machines(&self.id)
    }

    pub(super) fn instances(&self) -> Vec<String> {
        self.machines()
            .iter()
            .map(|machine| machine.provider_id.rsplit('/').next().unwrap().to_owned())
            .collect()
    }
}
