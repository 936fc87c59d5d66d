//! The contracts of node groups, and of what is made for them.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_rollout::Policy;
use clusterwright_spec::{
    LifecycleHook, MaxUnavailable, MetadataOptions, SelfManaged, Sizes, Tags, Taint, TaintEffect,
    Volume, WarmPool,
};

use super::bed::{Bed, Stage, tags};
use super::kinds::{
    Network, add_addon, add_role, add_running_cluster, add_vpc, present, role_spec,
};
use crate::Aws;
use crate::autoscaling::{Launching, Registration, ScalingGroup, ScalingGroupSpec};
use crate::ec2::launch_template::Disk;
use crate::ec2::*;
use crate::eks::*;
use crate::iam::{InstanceProfile, InstanceProfileSpec};

const PUBLIC_KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

fn template_spec(aws: &Aws, stage: Stage) -> LaunchTemplateSpec {
    let volume = Volume {
        device: None,
        size_gib: if stage == Stage::Edited { 100 } else { 80 },
        volume_type: "gp3".to_owned(),
        iops: Some(3000),
        throughput: Some(125),
        encrypted: Some(true),
        kms_key: None,
        snapshot: None,
        delete_on_termination: Some(true),
        mount: None,
    };
    let machine = Machine {
        disks: [("/dev/xvda".to_owned(), Disk::Ebs(volume))].into(),
        metadata: MetadataOptions {
            endpoint: None,
            require_token: Some(true),
            hop_limit: Some(2),
        },
        ebs_optimized: Some(true),
        detailed_monitoring: Some(false),
        ..Machine::default()
    };
    LaunchTemplateSpec {
        name: aws.unique_name("nodes", 128),
        content: Content {
            machine,
            tags: tags(stage),
            ..Content::default()
        },
        is_provisional: false,
        original: None,
        in_use: BTreeSet::new(),
        managed_by_eks: None,
        tags: tags(stage),
    }
}

pub(super) async fn launch_template(bed: Bed) {
    // moto goes on reporting the tags that a template was created with.
    let edits = ["volumeSize[/dev/xvda]", "instanceTags", "tags"];
    bed.check::<LaunchTemplate>(&edits[..if bed.is_moto { 2 } else { 3 }], |graph, stage| {
        let mut template = template_spec(&bed.aws, stage);
        if bed.is_moto {
            template.tags.clear();
        }
        present(stage, |_| {
            drop(graph.add("nodes", move |_| template.clone()))
        });
    })
    .await;
}

pub(super) async fn key_pair(bed: Bed) {
    bed.check::<KeyPair>(&["tags"], |graph, stage| {
        let pair = KeyPairSpec {
            name: bed.aws.unique_name("nodes", 255),
            public_key: PUBLIC_KEY.to_owned(),
            tags: tags(stage),
        };
        present(stage, |_| drop(graph.add("nodes", move |_| pair.clone())));
    })
    .await;
}

pub(super) async fn instance_profile(bed: Bed) {
    bed.check::<InstanceProfile>(&["role", "tags"], |graph, stage| {
        let roles = ["ec2", "eks"].map(|service| role_spec(&bed.aws, service, &[]));
        let held = roles[usize::from(stage == Stage::Edited)].name.clone();
        let roles = roles.map(|role| add_role(graph, role));
        let name = bed.aws.unique_name("nodes", 128);
        present(stage, |_| {
            graph.add("nodes", move |inputs| {
                roles.iter().for_each(|role| inputs.after(role));
                InstanceProfileSpec {
                    name: name.clone(),
                    role: held.clone(),
                    tags: tags(stage),
                }
            });
        });
    })
    .await;
}

pub(super) async fn node_security_group(bed: Bed) {
    bed.check::<NodeSecurityGroup>(&["ingress", "tags"], |graph, stage| {
        let (vpc, name) = (
            add_vpc(graph, Tags::new()),
            bed.aws.unique_name("nodes", 255),
        );
        present(stage, |edited| {
            let sources = ["::/0", if edited { "10.0.0.0/16" } else { "0.0.0.0/0" }];
            let rules = sources.map(|source| Rule {
                ports: (22, 22),
                source: source.to_owned(),
            });
            graph.add("nodes", move |inputs| NodeSecurityGroupSpec {
                name: name.clone(),
                vpc: inputs.id(&vpc),
                rules: rules.clone().into(),
                admitted_by: None,
                is_open_within: false,
                tags: tags(stage),
            });
        });
    })
    .await;
}

/// It has no machines and waits for none, so it needs no cluster.
pub(super) async fn scaling_group(bed: Bed) {
    let register = bed
        .aws
        .ec2
        .register_image()
        .name("contract")
        .architecture("x86_64".into());
    let mut template = template_spec(&bed.aws, Stage::First);
    template.tags.clear();
    template.content.machine.image = register.send().await.unwrap().image_id;
    template.content.instance_type = Some("m5.large".to_owned());
    template.content.user_data = launch_template::decode_user_data(Some("IyEvYmluL3No"));

    let edits = [
        "maxSize",
        "suspendedProcesses",
        "metrics",
        "lifecycleHooks",
        "warmPool",
        "tags",
    ];
    // moto makes up parts of each hook, and cannot disable a metric.
    let edits = Vec::from_iter(
        edits
            .into_iter()
            .filter(|it| !bed.is_moto || *it != "lifecycleHooks"),
    );
    bed.check::<ScalingGroup>(&edits, |graph, stage| {
        let (network, content, spec) = (
            Network::add(graph),
            template.content.clone(),
            template.clone(),
        );
        let template = graph.add("nodes", move |_| spec.clone());
        let name = bed.aws.unique_name("nodes", 255);
        present(stage, |edited| {
            let mut settings = group_settings(edited);
            let process = if edited {
                "ScheduledActions"
            } else {
                "AZRebalance"
            };
            settings.hooks.retain(|_| !bed.is_moto);
            settings.metrics.retain(|_| edited || !bed.is_moto);
            graph.add("nodes", move |inputs| ScalingGroupSpec {
                name: name.clone(),
                settings: settings.clone(),
                suspended: ["Launch", process].map(str::to_owned).into(),
                sizes: Sizes {
                    min: 0,
                    max: 1 + u32::from(edited),
                    desired: None,
                },
                registration: Registration {
                    labels: BTreeMap::new(),
                    taints: BTreeMap::new(),
                },
                policy: Policy::default(),
                tags: tags(stage),
                launching: Launching::new(
                    &content,
                    (inputs.id(&template), inputs.get(&template)),
                    None,
                    None,
                    network.subnets.iter().map(|it| inputs.id(it)).collect(),
                ),
            });
        });
    })
    .await;
}

fn group_settings(edited: bool) -> SelfManaged {
    let either = |first: &str, then: &str| if edited { then } else { first }.to_owned();
    let hook = LifecycleHook {
        name: either("lost", "gained"),
        on_launch: edited,
        abandon: false,
        heartbeat_seconds: 60,
        target: None,
        role: None,
        metadata: None,
    };
    SelfManaged {
        metrics: [either("GroupMinSize", "GroupMaxSize")].into(),
        hooks: vec![hook],
        warm_pool: Some(WarmPool {
            min: 0,
            max: edited.then_some(0),
        }),
        ..SelfManaged::default()
    }
}

pub(super) async fn node_group(bed: Bed) {
    // moto has no DescribeUpdate, and cannot tag a node group.
    let edits = [
        "desiredCapacity",
        "maxSize",
        "labels",
        "taints",
        "maxUnavailable",
        "tags",
    ];
    bed.check::<NodeGroup>(if bed.is_moto { &[] } else { &edits }, |graph, stage| {
        let (network, cluster) = add_running_cluster(graph, &bed.aws);
        network.add_routes(graph, None, 2, Tags::new());
        if !bed.is_moto {
            add_addon(graph, cluster.clone(), Tags::new());
        }
        let policies = [
            "AmazonEKSWorkerNodePolicy",
            "AmazonEKS_CNI_Policy",
            "AmazonEC2ContainerRegistryReadOnly",
        ];
        let role = add_role(graph, role_spec(&bed.aws, "ec2", &policies));
        let template = template_spec(&bed.aws, Stage::First);
        let template = graph.add("nodes", move |_| template.clone());
        present(stage, |edited| {
            let effect = if edited {
                TaintEffect::NoExecute
            } else {
                TaintEffect::NoSchedule
            };
            graph.add("nodes", move |inputs| NodeGroupSpec {
                name: "nodes".to_owned(),
                has_lost_role: false,
                is_held_back: false,
                version: None,
                release: Release::Pinned,
                capacity_block: false,
                repair: None,
                adjustments: Adjustments::default(),
                policy: Policy::default(),
                cluster: inputs.id(&cluster),
                role: inputs.id(&role),
                subnets: network.subnets.iter().map(|it| inputs.id(it)).collect(),
                template: Some(inputs.id(&template)),
                template_versions: BTreeSet::from([1]),
                instance_types: vec!["m5.large".to_owned(), "c5.large".to_owned()],
                image_type: "AL2023_x86_64_STANDARD".to_owned(),
                spot: true,
                sizes: if edited {
                    Sizes {
                        min: 1,
                        max: 2,
                        desired: Some(1),
                    }
                } else {
                    Sizes {
                        min: 1,
                        max: 3,
                        desired: Some(2),
                    }
                },
                labels: [(format!("{stage:?}"), "yes".to_owned())].into(),
                taints: vec![Taint {
                    key: "dedicated".to_owned(),
                    value: String::new(),
                    effect,
                }],
                max_unavailable: edited.then_some(MaxUnavailable::Percent(50)),
                tags: tags(stage),
            });
        });
    })
    .await;
}
