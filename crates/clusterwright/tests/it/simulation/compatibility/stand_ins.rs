//! Makes the networks, keys, roles and images that a file refers to, and puts in their real ids.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{AttributeBooleanValue, Filter, RequestLaunchTemplateData};
use clusterwright_lifecycle::{Failure, PlanDocument};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::manifests::PUBLIC_KEY;
use crate::simulation::world::{Run, World, pass};

const ACCOUNT: &str = "111122223333";
/// What any stand-in role may be taken by, and has.
const SERVICES: &str = "ec2 eks pods.eks capabilities.eks eks-fargate-pods ssm";
const POLICIES: &str = "AmazonEKSClusterPolicy AmazonEKSWorkerNodePolicy AmazonEKS_CNI_Policy \
                        AmazonEC2ContainerRegistryPullOnly AmazonEKSFargatePodExecutionRolePolicy";

/// An account that has everything that a file names.
pub struct Furnished {
    pub world: World,
    pub file: Value,
    /// The real id of each placeholder.
    pub ids: BTreeMap<String, String>,
    config: aws_config::SdkConfig,
    region: String,
    home: TempDir,
    vpc: Option<String>,
}

/// Every text in a file, with its key and the map that holds it.
fn texts<'a>(
    value: &'a Value,
    key: &'a str,
    map: &'a Value,
    found: &mut Vec<(&'a str, &'a str, &'a Value)>,
) {
    match value {
        Value::String(text) => found.push((key, text, map)),
        Value::Array(items) => items.iter().for_each(|it| texts(it, key, map, found)),
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, it)| texts(it, key, value, found)),
        _ => {}
    }
}

impl Furnished {
    pub async fn for_file(file: &Value) -> Self {
        let (world, region) = (World::empty(), file["metadata"]["region"].as_str().unwrap());
        let mut it = Self {
            config: world.sim.process().sdk_config(region),
            world,
            file: file.clone(),
            ids: BTreeMap::new(),
            region: region.to_owned(),
            home: tempfile::tempdir().unwrap(),
            vpc: None,
        };
        let mut found = Vec::new();
        texts(file, "", file, &mut found);
        // These cannot exist before their VPC does, so the file is given one.
        let is_in_a_vpc =
            |(_, text, _): &(_, &str, _)| text.starts_with("sg-") || text.contains(":targetgroup/");
        if file["vpc"]["subnets"].is_object() || found.iter().any(is_in_a_vpc) {
            Box::pin(it.make_network()).await;
        }
        std::fs::create_dir(it.home.path().join(".ssh")).unwrap();
        it.write_key("~/.ssh/id_rsa.pub");
        for (key, text, map) in found {
            if !it.ids.contains_key(text)
                && let Some(id) = Box::pin(it.make(key, text, map)).await
            {
                it.ids.insert(text.to_owned(), id);
            }
        }
        it.file = it.real(&it.file);
        pass(std::time::Duration::from_mins(3)).await;
        it
    }

    pub fn run(&self) -> Run {
        let mut run = self.world.run_for(120);
        run.config = run.process.sdk_config(&self.region);
        run.settings.home = Some(self.home.path().to_owned());
        run
    }

    pub async fn apply(&self) -> Result<PlanDocument, Failure> {
        self.run().apply(&self.file).await
    }

    fn real(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => json!(self.ids.get(text).unwrap_or(text)),
            Value::Array(items) => items.iter().map(|it| self.real(it)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, it)| (key.clone(), self.real(it)))
                .collect(),
            other => other.clone(),
        }
    }

    fn ec2(&self) -> aws_sdk_ec2::Client {
        aws_sdk_ec2::Client::new(&self.config)
    }

    fn write_key(&self, path: &str) {
        std::fs::write(
            self.home.path().join(path.trim_start_matches("~/")),
            PUBLIC_KEY,
        )
        .unwrap();
    }

    /// A VPC with the file's subnets, or with two of each sort, and their ways to the internet.
    async fn make_network(&mut self) {
        let (ec2, moment) = (self.ec2(), || pass(std::time::Duration::from_secs(2)));
        let created = ec2.create_vpc().cidr_block("192.168.0.0/16").send().await;
        let vpc = created.unwrap().vpc.unwrap().vpc_id.unwrap();
        let created = ec2.create_internet_gateway().send().await;
        let internet = created
            .unwrap()
            .internet_gateway
            .unwrap()
            .internet_gateway_id
            .unwrap();
        moment().await;
        let on = AttributeBooleanValue::builder().value(true).build();
        ec2.modify_vpc_attribute()
            .vpc_id(&vpc)
            .enable_dns_hostnames(on.clone())
            .send()
            .await
            .unwrap();
        ec2.attach_internet_gateway()
            .vpc_id(&vpc)
            .internet_gateway_id(&internet)
            .send()
            .await
            .unwrap();

        let mut listed = self.file["vpc"]["subnets"].clone();
        if listed.is_null() {
            let zones = ["a", "b"].map(|it| format!("{}{it}", self.region));
            let subnets = |tier| {
                Value::from_iter(
                    zones
                        .iter()
                        .map(|it| (it, json!({"id": format!("subnet-{tier}-{it}")}))),
                )
            };
            listed = json!({"public": subnets("public"), "private": subnets("private")});
            self.file["vpc"]["subnets"] = listed.clone();
            self.file["availabilityZones"] = Value::Null;
        }
        if let Some(stated) = self.file["vpc"]["id"].as_str() {
            self.ids.insert(stated.to_owned(), vpc.clone());
        }
        self.file["vpc"]["id"] = json!(vpc);
        let (mut nat, mut block) = (None, 224);
        for tier in ["public", "private"] {
            let created = ec2.create_route_table().vpc_id(&vpc).send().await;
            let table = created
                .unwrap()
                .route_table
                .unwrap()
                .route_table_id
                .unwrap();
            // A NAT gateway needs a public subnet, even if the file lists none.
            let subnets = listed[tier]
                .as_object()
                .cloned()
                .unwrap_or([("unlisted".to_owned(), json!({}))].into_iter().collect());
            let mut last = String::new();
            for ((name, subnet), letter) in subnets.iter().zip("abc".chars().cycle()) {
                let zone = (subnet["az"].as_str())
                    .or(Some(&**name).filter(|it| it.starts_with(&self.region)));
                let zone = zone.map_or(format!("{}{letter}", self.region), str::to_owned);
                block += 2;
                let cidr = subnet["cidr"]
                    .as_str()
                    .map_or(format!("192.168.{block}.0/23"), str::to_owned);
                let created = ec2
                    .create_subnet()
                    .vpc_id(&vpc)
                    .availability_zone(zone)
                    .cidr_block(cidr)
                    .send()
                    .await;
                last = created.unwrap().subnet.unwrap().subnet_id.unwrap();
                moment().await;
                ec2.associate_route_table()
                    .route_table_id(&table)
                    .subnet_id(&last)
                    .send()
                    .await
                    .unwrap();
                if tier == "public" {
                    ec2.modify_subnet_attribute()
                        .subnet_id(&last)
                        .map_public_ip_on_launch(on.clone())
                        .send()
                        .await
                        .unwrap();
                }
                let placeholder = subnet["id"]
                    .as_str()
                    .map_or(format!("subnet-{tier}-{name}"), str::to_owned);
                self.ids.insert(placeholder, last.clone());
            }
            let route = ec2
                .create_route()
                .route_table_id(&table)
                .destination_cidr_block("0.0.0.0/0");
            if let Some(nat) = &nat {
                route.nat_gateway_id(nat).send().await.unwrap();
                continue;
            }
            route.gateway_id(&internet).send().await.unwrap();
            let address = ec2.allocate_address().send().await.unwrap().allocation_id;
            moment().await;
            let created = ec2
                .create_nat_gateway()
                .subnet_id(last)
                .set_allocation_id(address)
                .send()
                .await;
            nat = created.unwrap().nat_gateway.unwrap().nat_gateway_id;
            pass(std::time::Duration::from_mins(3)).await;
        }
        self.vpc = Some(vpc);
    }

    /// Makes what a text names, if it names something, and gives the id to put in its place.
    async fn make(&self, key: &str, text: &str, map: &Value) -> Option<String> {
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
        iam.create_instance_profile()
            .instance_profile_name(name)
            .send()
            .await
            .unwrap();
        iam.add_role_to_instance_profile()
            .instance_profile_name(name)
            .role_name(name)
            .send()
            .await
            .unwrap();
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
