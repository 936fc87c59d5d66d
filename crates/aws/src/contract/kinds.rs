//! The contracts of the network, roles, the control plane and the record.

use std::collections::BTreeMap;

use clusterwright_engine::{Graph, Handle, Version};
use clusterwright_spec::{EndpointAccess, Tags};
use serde_json::json;

use super::bed::{Bed, REGION, Stage, tags};
use crate::Aws;
use crate::ec2::*;
use crate::eks::*;
use crate::iam::{Policy, Role, RoleSpec};

/// Adds the resource under test, unless it is to be absent.
pub(super) fn present(stage: Stage, add: impl FnOnce(bool)) {
    if stage != Stage::Absent {
        add(stage == Stage::Edited);
    }
}

pub(super) fn add_vpc(graph: &mut Graph<Aws>, tags: Tags) -> Handle<Vpc> {
    graph.add("main", move |_| VpcSpec {
        cidr: "10.0.0.0/16".to_owned(),
        ipv6: None,
        tags: tags.clone(),
    })
}

pub(super) fn add_subnet(
    graph: &mut Graph<Aws>,
    vpc: &Handle<Vpc>,
    index: u8,
    public: bool,
    tags: Tags,
) -> Handle<Subnet> {
    let vpc = vpc.clone();
    graph.add(index.to_string(), move |inputs| SubnetSpec {
        vpc: inputs.id(&vpc),
        zone: format!("{REGION}{}", char::from(b'a' + index)),
        cidr: format!("10.0.{index}.0/24"),
        public_addresses: public,
        ipv6: None,
        hostname_type: None,
        tags: tags.clone(),
    })
}

fn add_internet_gateway(
    graph: &mut Graph<Aws>,
    vpc: &Handle<Vpc>,
    tags: Tags,
) -> Handle<InternetGateway> {
    let vpc = vpc.clone();
    graph.add("main", move |inputs| InternetGatewaySpec {
        vpc: inputs.id(&vpc),
        tags: tags.clone(),
    })
}

/// A VPC with two public subnets and an internet gateway, but no routes.
#[derive(Clone)]
pub(super) struct Network {
    pub(super) vpc: Handle<Vpc>,
    pub(super) subnets: [Handle<Subnet>; 2],
    internet: Handle<InternetGateway>,
}

impl Network {
    pub(super) fn add(graph: &mut Graph<Aws>) -> Self {
        let vpc = add_vpc(graph, Tags::new());
        Self {
            subnets: [0, 1].map(|index| add_subnet(graph, &vpc, index, true, Tags::new())),
            internet: add_internet_gateway(graph, &vpc, Tags::new()),
            vpc,
        }
    }

    fn add_nat_gateway(
        &self,
        graph: &mut Graph<Aws>,
        address: Handle<Address>,
        tags: Tags,
    ) -> Handle<NatGateway> {
        let network = self.clone();
        graph.add("main", move |inputs| {
            inputs.after(&network.internet);
            NatGatewaySpec {
                subnet: inputs.id(&network.subnets[0]),
                address: inputs.id(&address),
                tags: tags.clone(),
            }
        })
    }

    pub(super) fn add_routes(
        &self,
        graph: &mut Graph<Aws>,
        nat: Option<Handle<NatGateway>>,
        subnets: usize,
        tags: Tags,
    ) {
        let network = self.clone();
        graph.add("main", move |inputs| RouteTableSpec {
            vpc: inputs.id(&network.vpc),
            default_route: match &nat {
                Some(nat) => Gateway::Nat(inputs.id(nat)),
                None => Gateway::Internet(inputs.id(&network.internet)),
            },
            routes: Routes::new(),
            subnets: network.subnets[..subnets]
                .iter()
                .map(|it| inputs.id(it))
                .collect(),
            tags: tags.clone(),
        });
    }

    fn add_cluster(
        &self,
        graph: &mut Graph<Aws>,
        name: &str,
        role: Handle<Role>,
        private: bool,
        tags: Tags,
    ) -> Handle<Cluster> {
        let network = self.clone();
        let cidr = if private { "8.8.8.0/24" } else { "0.0.0.0/0" };
        graph.add(name, move |inputs| ClusterSpec {
            version: "1.33".to_owned(),
            role: inputs.id(&role),
            vpc: inputs.id(&network.vpc),
            subnets: network.subnets.iter().map(|it| inputs.id(it)).collect(),
            access: EndpointAccess {
                public: true,
                private,
                public_cidrs: vec![cidr.parse().unwrap()],
            },
            authentication: None,
            creator_is_admin: None,
            ip_family: None,
            service_cidr: None,
            secrets_key: None,
            settings: Default::default(),
            tags: tags.clone(),
        })
    }
}

pub(super) fn role_spec(aws: &Aws, service: &str, policies: &[&str]) -> RoleSpec {
    RoleSpec {
        is_pathless: false,
        name: aws.unique_name(service, 64),
        trust: Policy::trusting(&format!("{service}.amazonaws.com"), &["sts:AssumeRole"]),
        boundary: None,
        attached: policies
            .iter()
            .map(|name| aws.partition.managed_policy(name))
            .collect(),
        inline: BTreeMap::new(),
        lingering: Vec::new(),
        tags: Tags::new(),
    }
}

pub(super) fn add_role(graph: &mut Graph<Aws>, role: RoleSpec) -> Handle<Role> {
    graph.add(role.name.clone(), move |_| role.clone())
}

pub(super) fn add_running_cluster(graph: &mut Graph<Aws>, aws: &Aws) -> (Network, Handle<Cluster>) {
    let network = Network::add(graph);
    let role = add_role(graph, role_spec(aws, "eks", &["AmazonEKSClusterPolicy"]));
    let cluster = network.add_cluster(graph, &aws.cluster, role, false, Tags::new());
    (network, cluster)
}

pub(super) fn add_addon(graph: &mut Graph<Aws>, cluster: Handle<Cluster>, tags: Tags) {
    graph.add("vpc-cni", move |inputs| AddonSpec {
        cluster: inputs.id(&cluster),
        version: None,
        configuration: None,
        conflicts: None,
        namespace: None,
        role: None,
        pod_identities: BTreeMap::new(),
        is_listed: true,
        annotated: Vec::new(),
        loans: BTreeMap::new(),
        readiness: Readiness::Awaited,
        tags: tags.clone(),
    });
}

pub(super) async fn vpc(bed: Bed) {
    bed.check::<Vpc>(&["tags"], |graph, stage| {
        present(stage, |_| drop(add_vpc(graph, tags(stage))))
    })
    .await;
}

pub(super) async fn subnet(bed: Bed) {
    bed.check::<Subnet>(&["mapPublicIpOnLaunch", "tags"], |graph, stage| {
        let vpc = add_vpc(graph, Tags::new());
        present(stage, |edited| {
            drop(add_subnet(graph, &vpc, 0, !edited, tags(stage)))
        });
    })
    .await;
}

pub(super) async fn internet_gateway(bed: Bed) {
    bed.check::<InternetGateway>(&["tags"], |graph, stage| {
        let vpc = add_vpc(graph, Tags::new());
        present(stage, |_| {
            drop(add_internet_gateway(graph, &vpc, tags(stage)))
        });
    })
    .await;
}

pub(super) async fn elastic_ip(bed: Bed) {
    bed.check::<Address>(&["tags"], |graph, stage| {
        present(stage, |_| {
            drop(graph.add("main", move |_| AddressSpec { tags: tags(stage) }))
        });
    })
    .await;
}

pub(super) async fn nat_gateway(bed: Bed) {
    bed.check::<NatGateway>(&["tags"], |graph, stage| {
        let network = Network::add(graph);
        let address = graph.add("main", |_| AddressSpec { tags: Tags::new() });
        present(stage, |_| {
            drop(network.add_nat_gateway(graph, address, tags(stage)))
        });
    })
    .await;
}

pub(super) async fn route_table(bed: Bed) {
    bed.check::<RouteTable>(&["defaultRoute", "subnets", "tags"], |graph, stage| {
        let network = Network::add(graph);
        let address = graph.add("main", |_| AddressSpec { tags: Tags::new() });
        let nat = network.add_nat_gateway(graph, address, Tags::new());
        present(stage, |edited| {
            network.add_routes(
                graph,
                edited.then_some(nat),
                1 + usize::from(edited),
                tags(stage),
            )
        });
    })
    .await;
}

pub(super) async fn iam_role(bed: Bed) {
    let allowing = |action: &str| {
        let statement = json!({"Effect": "Allow", "Action": [action, "s3:ListBucket"], "Resource": "arn:aws:s3:::a+b c/*"});
        Policy(json!({"Version": "2012-10-17", "Statement": [statement]}))
    };
    let edits = [
        "policies",
        "inlinePolicies",
        "trustPolicy",
        "permissionsBoundary",
        "tags",
    ];
    bed.check::<Role>(&edits, |graph, stage| {
        present(stage, |edited| {
            let policy = if edited {
                "AmazonEKS_CNI_Policy"
            } else {
                "AmazonEKSWorkerNodePolicy"
            };
            let mut role = RoleSpec {
                tags: tags(stage),
                ..role_spec(&bed.aws, "ec2", &[policy])
            };
            role.inline
                .insert(format!("only-{stage:?}"), allowing("s3:GetObject"));
            role.inline.insert(
                "always".to_owned(),
                allowing(if edited {
                    "s3:PutObject"
                } else {
                    "s3:GetObject"
                }),
            );
            // The role has no room for both at their largest.
            for (name, is_large) in [("grows", edited), ("shrinks", !edited)] {
                let action = format!("s3:{}", "x".repeat(if is_large { 6000 } else { 1 }));
                role.inline.insert(name.to_owned(), allowing(&action));
            }
            if edited {
                role.trust =
                    Policy::trusting("ec2.amazonaws.com", &["sts:AssumeRole", "sts:TagSession"]);
                role.boundary = Some(bed.aws.partition.managed_policy("ReadOnlyAccess"));
            }
            add_role(graph, role);
        });
    })
    .await;
}

pub(super) async fn cluster(bed: Bed) {
    // moto's UpdateClusterConfig drops the subnets and returns no update.
    let edits = if bed.is_moto {
        &["tags"][..]
    } else {
        &["privateAccess", "publicAccessCIDRs", "tags"]
    };
    bed.check::<Cluster>(edits, |graph, stage| {
        let network = Network::add(graph);
        let role = add_role(
            graph,
            role_spec(&bed.aws, "eks", &["AmazonEKSClusterPolicy"]),
        );
        present(stage, |edited| {
            drop(network.add_cluster(
                graph,
                &bed.aws.cluster,
                role,
                edited && !bed.is_moto,
                tags(stage),
            ))
        });
    })
    .await;
}

pub(super) async fn addon(bed: Bed) {
    bed.check::<Addon>(&["tags"], |graph, stage| {
        let (_, cluster) = add_running_cluster(graph, &bed.aws);
        present(stage, |_| add_addon(graph, cluster, tags(stage)));
    })
    .await;
}

/// Every other contract keeps its record here too.
pub(super) async fn record_bucket(bed: Bed) {
    let store = bed.store().await;
    let put = |body: &str, expected| store.put("folder/object", body.into(), expected);
    store.prepare().await.unwrap();
    assert_eq!(store.get("folder/object").await.unwrap(), None);
    let first = put("one", None).await.unwrap().unwrap();
    assert_eq!(put("rival", None).await.unwrap(), None);
    let stale = Version("\"0\"".to_owned());
    assert_eq!(put("rival", Some(&stale)).await.unwrap(), None);
    let second = put("two", Some(&first)).await.unwrap().unwrap();
    assert_eq!(
        store.get("folder/object").await.unwrap(),
        Some((b"two".to_vec(), second.clone()))
    );
    assert_eq!(store.list("folder").await.unwrap(), ["folder/object"]);
    store.delete("folder/object").await.unwrap();
    assert_eq!(put("late", Some(&second)).await.unwrap(), None);
    assert!(store.list("folder").await.unwrap().is_empty());
}
