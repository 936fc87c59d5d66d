//! The keys, roles, images and other single things that a file names.

use aws_sdk_ec2::types::{Filter, RequestLaunchTemplateData};
use serde_json::{Value, json};

use super::Furnished;
use crate::manifests::PUBLIC_KEY;
use crate::simulation::world::{create_profile_for, pass};

const ACCOUNT: &str = "111122223333";
/// What any stand-in role may be taken by, and has.
const SERVICES: &str = "ec2 eks pods.eks capabilities.eks eks-fargate-pods ssm";
const POLICIES: &str = "AmazonEKSClusterPolicy AmazonEKSWorkerNodePolicy AmazonEKS_CNI_Policy \
                        AmazonEC2ContainerRegistryPullOnly AmazonEKSFargatePodExecutionRolePolicy";

impl Furnished {
    /// Makes what a text names, if it names something, and gives the id to put in its place.
    pub(super) async fn make(&self, key: &str, text: &str, map: &Value) -> Option<String> {
        let name = text.rsplit('/').next()?;
        let (ec2, zone) = (self.ec2(), format!("{}a", self.region));
        match (key, text.split('-').next()?) {
            // What only another account, or Kubernetes, needs to know.
            ("arn" | "targetRoleARN", _) => None,
            ("idcInstanceArn", _) => {
                Some("arn:aws:sso:::instance/ssoins-0123456789abcdef".to_owned())
            }
            ("publicKeyPath", _) => {
                self.write_key(text);
                None
            }
            ("publicKeyName", _) => {
                let import = ec2.import_key_pair().key_name(text);
                import
                    .public_key_material(PUBLIC_KEY.as_bytes().into())
                    .send()
                    .await
                    .unwrap()
                    .key_name
            }
            ("groupName", _) => {
                let create = ec2
                    .create_placement_group()
                    .group_name(text)
                    .strategy("spread".into());
                create.send().await.unwrap().placement_group?.group_name
            }
            ("keyARN" | "volumeKmsKeyID", _) => {
                aws_sdk_kms::Client::new(&self.config)
                    .create_key()
                    .send()
                    .await
                    .unwrap()
                    .key_metadata?
                    .arn
            }
            ("targetGroupARNs", _) => {
                let create =
                    aws_sdk_elasticloadbalancingv2::Client::new(&self.config).create_target_group();
                let create = create
                    .name("theirs")
                    .set_vpc_id(self.vpc.clone())
                    .protocol("TCP".into())
                    .port(80);
                create
                    .send()
                    .await
                    .unwrap()
                    .target_groups?
                    .pop()?
                    .target_group_arn
            }
            ("classicLoadBalancerNames", _) => {
                let listener =
                    aws_sdk_elasticloadbalancing::types::Listener::builder().protocol("TCP");
                let listener = listener
                    .load_balancer_port(80)
                    .instance_port(80)
                    .build()
                    .unwrap();
                let create =
                    aws_sdk_elasticloadbalancing::Client::new(&self.config).create_load_balancer();
                let subnet = &self.ids[&format!("subnet-public-{zone}")];
                create
                    .load_balancer_name(text)
                    .listeners(listener)
                    .subnets(subnet)
                    .send()
                    .await
                    .unwrap();
                Some(text.to_owned())
            }
            ("controlPlaneSubnetIDs", _) => {
                let index = map[key].as_array()?.iter().position(|it| it == text)?;
                Some(
                    self.ids[&format!("subnet-private-{}{}", self.region, ["a", "b"][index])]
                        .clone(),
                )
            }
            ("ipv6Pool", _) => (self.world.sim.cloud)
                .add_ipv6_pool("2001:db8:ab00::/48".parse().unwrap(), &self.region),
            ("capacityReservationID", _) if text.contains("block") => self
                .world
                .sim
                .cloud
                .add_capacity_block("p5.48xlarge", &zone, 1),
            ("capacityReservationID", _) => {
                let create = ec2
                    .create_capacity_reservation()
                    .instance_type("m5.large")
                    .instance_count(1);
                let create = create
                    .instance_platform("Linux/UNIX".into())
                    .availability_zone(zone);
                create
                    .send()
                    .await
                    .unwrap()
                    .capacity_reservation?
                    .capacity_reservation_id
            }
            ("snapshotID", _) => {
                let volume = ec2
                    .create_volume()
                    .availability_zone(zone)
                    .size(10)
                    .send()
                    .await
                    .unwrap()
                    .volume_id;
                pass(std::time::Duration::from_mins(1)).await;
                ec2.create_snapshot()
                    .set_volume_id(volume)
                    .send()
                    .await
                    .unwrap()
                    .snapshot_id
            }
            ("vpcGatewayID", _) => {
                ec2.create_transit_gateway()
                    .send()
                    .await
                    .unwrap()
                    .transit_gateway?
                    .transit_gateway_id
            }
            ("ami", "ami") => Some(self.copy_image(map["amiFamily"].as_str()?).await),
            ("id", "lt") => Some(self.make_template(text).await),
            (_, "sg") => {
                let create = ec2
                    .create_security_group()
                    .group_name(format!("theirs{text}"))
                    .description("theirs");
                create
                    .set_vpc_id(self.vpc.clone())
                    .send()
                    .await
                    .unwrap()
                    .group_id
            }
            _ if text.starts_with("arn:aws:iam:") && !text.contains(":aws:policy/") => {
                Box::pin(self.make_in_iam(text, name)).await
            }
            _ => None,
        }
    }

    async fn make_in_iam(&self, arn: &str, name: &str) -> Option<String> {
        let iam = self.world.iam();
        let real = |kind| format!("arn:aws:iam::{ACCOUNT}:{kind}/{name}");
        if arn.contains("policy/") {
            let document = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]});
            // Two spellings may name one policy.
            _ = iam
                .create_policy()
                .policy_name(name)
                .policy_document(document.to_string())
                .send()
                .await;
            return Some(real("policy"));
        }
        if arn.contains(":user/") {
            return Some(
                iam.create_user()
                    .user_name(name)
                    .send()
                    .await
                    .unwrap()
                    .user?
                    .arn,
            );
        }
        let services = Vec::from_iter(SERVICES.split(' ').map(|it| format!("{it}.amazonaws.com")));
        let statement = json!({"Effect": "Allow", "Action": ["sts:AssumeRole", "sts:TagSession"], "Principal": {"Service": services}});
        let trust = json!({"Version": "2012-10-17", "Statement": [statement]});
        iam.create_role()
            .role_name(name)
            .assume_role_policy_document(trust.to_string())
            .send()
            .await
            .unwrap();
        for policy in POLICIES.split(' ') {
            let attach = iam.attach_role_policy().role_name(name);
            attach
                .policy_arn(format!("arn:aws:iam::aws:policy/{policy}"))
                .send()
                .await
                .unwrap();
        }
        if !arn.contains(":instance-profile/") {
            return Some(real("role"));
        }
        create_profile_for(&iam, name).await;
        Some(real("instance-profile"))
    }

    async fn copy_image(&self, family: &str) -> String {
        let version = self.file["metadata"]["version"].as_str().unwrap_or("1.34");
        let name = match family {
            "AmazonLinux2" => format!("amazon-eks-node-{version}-*"),
            "AmazonLinux2023" => format!("amazon-eks-node-al2023-x86_64-standard-{version}-*"),
            _ => format!("Windows_Server-2022-English-Full-EKS_Optimized-{version}*"),
        };
        let found = self
            .ec2()
            .describe_images()
            .filters(Filter::builder().name("name").values(name).build());
        let source = found
            .send()
            .await
            .unwrap()
            .images
            .unwrap()
            .pop()
            .unwrap()
            .image_id
            .unwrap();
        let id = format!("ami-{:017x}", self.ids.len());
        assert!(
            self.world
                .sim
                .cloud
                .add_custom_image(&id, &source, &self.region)
        );
        id
    }

    /// One of three versions.
    async fn make_template(&self, name: &str) -> String {
        let data = RequestLaunchTemplateData::builder()
            .instance_type("m5.large".into())
            .build();
        let create = self
            .ec2()
            .create_launch_template()
            .launch_template_name(name)
            .launch_template_data(data.clone());
        let id = create
            .send()
            .await
            .unwrap()
            .launch_template
            .unwrap()
            .launch_template_id
            .unwrap();
        pass(std::time::Duration::from_secs(2)).await;
        for _ in 0..2 {
            let add = self
                .ec2()
                .create_launch_template_version()
                .launch_template_id(&id);
            add.launch_template_data(data.clone()).send().await.unwrap();
        }
        id
    }
}
