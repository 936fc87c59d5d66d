//! Each setting of a self-managed group is created, corrected when it drifts, and removed.

use std::time::Duration;

use aws_sdk_ec2::types::PlacementStrategy;
use serde_json::{Value, json};

use super::{edited, with_instance_group, workers};
use crate::manifests::PUBLIC_KEY;
use crate::simulation::world::{World, fails_saying, group, pass, says};

impl World {
    pub(super) async fn create_target_group(&self, name: &str) -> String {
        let client = aws_sdk_elasticloadbalancingv2::Client::new(&self.config());
        let create = client
            .create_target_group()
            .name(name)
            .vpc_id(self.get("vpc/main").id);
        let reply = create
            .protocol("TCP".into())
            .port(30080)
            .send()
            .await
            .unwrap();
        reply.target_groups()[0].target_group_arn.clone().unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn apply_returns_with_ready_nodes_and_then_writes_nothing() {
    let (world, file) = (World::empty(), workers(3));
    world.run().apply(&file).await.unwrap();
    assert_eq!(world.labels("role"), ["worker"; 3]);
    for node in world.nodes() {
        says(
            &node["status"]["conditions"],
            &[r#""status":"True","type":"Ready""#],
        );
    }
    assert_eq!(
        world.scaling_group().detail["LaunchTemplate"]["Version"],
        "1"
    );
    let writes = world.cloud_writes();
    world.run().apply(&file).await.unwrap();
    assert_eq!(world.cloud_writes(), writes);

    world.lose_the_record().await;
    assert_eq!(world.plan(&file).await, [""; 0]);
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn labels_taints_and_tags_reach_old_and_new_nodes_and_replace_none() {
    let world = World::with(&workers(2)).await;
    let before = world.instances();
    let marks = json!({"labels": {"tier": "web"}, "taints": {"only": "web:PreferNoSchedule"}, "tags": {"cost": "a b=c"}});
    let file = edited(&workers(2), marks);
    let plan = world.run().plan(&file).await.unwrap();
    assert!(plan.changes.iter().all(|it| !it.destructive), "{plan:#?}");
    world.apply(&file).await;
    world.set_desired(3).await;
    pass(Duration::from_mins(5)).await;
    assert_eq!(world.labels("tier"), ["web"; 3]);
    assert_eq!(world.labels("role"), [""; 3]);
    for node in world.nodes() {
        assert_eq!(
            node["spec"]["taints"],
            json!([{"key": "only", "value": "web", "effect": "PreferNoSchedule"}])
        );
    }
    assert!(
        world
            .all("instance")
            .iter()
            .all(|it| it.tags["cost"] == "a b=c")
    );

    world.apply(&workers(2)).await;
    assert_eq!(world.labels("tier"), [""; 3]);
    assert!(
        world
            .nodes()
            .iter()
            .all(|it| it["spec"]["taints"][0].is_null())
    );
    assert!(
        world
            .all("instance")
            .iter()
            .all(|it| !it.tags.contains_key("cost"))
    );
    assert_eq!(world.survivors(&before), 2);
}

#[tokio::test(start_paused = true)]
async fn hostile_tags_reach_the_machines_as_they_are_and_never_their_user_data() {
    let world = World::with(&workers(1)).await;
    let user_data = world.newest_version().await.user_data;
    let text = r#"$(reboot); `id` "a" 'b' \ </powershell> ]]> &amp; %s #, é"#;
    world
        .apply(&edited(&workers(1), json!({"tags": {text: text}})))
        .await;
    world.set_desired(2).await;
    pass(Duration::from_mins(3)).await;
    let tags = Vec::from_iter(world.all("instance").iter().map(|it| it.tags[text].clone()));
    assert_eq!(tags, [text; 2]);
    assert_eq!(world.newest_version().await.user_data, user_data);
}

#[tokio::test(start_paused = true)]
async fn a_groups_own_settings_come_and_go_without_new_nodes() {
    let world = World::with(&workers(2)).await;
    let (before, plain) = (world.instances(), world.scaling_group());
    let targets = world.create_target_group("web").await;
    let edits = [
        (
            json!({"asgSuspendProcesses": ["AZRebalance"]}),
            "AZRebalance",
        ),
        (
            json!({"asgMetricsCollection": [{"granularity": "1Minute", "metrics": ["GroupMinSize"]}]}),
            "GroupMinSize",
        ),
        (json!({"targetGroupARNs": [targets]}), "targetgroup/web"),
        (json!({"maxInstanceLifetime": 86_400}), "86400"),
        (json!({"minSize": 2, "maxSize": 77}), r#""MaxSize":77"#),
    ];
    for (fields, sign) in edits {
        assert_eq!(world.apply(&edited(&workers(2), fields)).await.len(), 1);
        says(world.scaling_group().detail, &[sign]);
        assert_eq!(world.apply(&workers(2)).await.len(), 1);
        assert!(!world.scaling_group().detail.to_string().contains(sign));
    }
    assert_eq!(
        (world.instances(), world.scaling_group().tags),
        (before, plain.tags)
    );
}

#[tokio::test(start_paused = true)]
async fn a_machines_settings_come_and_go_with_new_nodes() {
    let world = World::with(&workers(1)).await;
    let placement = world.ec2().create_placement_group().group_name("close");
    placement
        .strategy(PlacementStrategy::Spread)
        .send()
        .await
        .unwrap();
    let extra = world
        .ec2()
        .create_security_group()
        .group_name("extra")
        .description("extra");
    let extra = extra
        .vpc_id(world.get("vpc/main").id)
        .send()
        .await
        .unwrap()
        .group_id
        .unwrap();
    pass(Duration::from_mins(1)).await;
    let edits = [
        (json!({"volumeSize": 123}), "volume_size: Some(123)"),
        (
            json!({"additionalVolumes": [{"volumeName": "/dev/sdf", "volumeSize": 10}]}),
            "/dev/sdf",
        ),
        (
            json!({"disablePodIMDS": true}),
            "http_put_response_hop_limit: Some(1)",
        ),
        (json!({"placement": {"groupName": "close"}}), "close"),
        (json!({"securityGroups": {"attachIDs": [extra]}}), &extra),
        (json!({"ssh": {"publicKey": PUBLIC_KEY}}), "key_name: Some"),
    ];
    let kinds = world.kinds();
    for (fields, sign) in edits {
        for (file, has_it) in [(edited(&workers(1), fields), true), (workers(1), false)] {
            let before = world.instances();
            world.apply(&file).await;
            let version = format!("{:?}", world.newest_version().await);
            assert_eq!(version.contains(sign), has_it, "{sign} in {version}");
            assert_eq!(
                (world.survivors(&before), world.nodes().len()),
                (0, 1),
                "{sign}"
            );
        }
    }
    let without_history = |mut kinds: Vec<&'static str>| {
        kinds.retain(|it| *it != "object");
        kinds
    };
    assert_eq!(without_history(world.kinds()), without_history(kinds));
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn an_instance_groups_settings_come_and_go() {
    let licence = "arn:aws:license-manager:us-west-2:111122223333:license-configuration:lic-0123456789abcdef0123456789abcdef";
    let mut full = with_instance_group(json!({
        "volumes": [
            {"name": "/dev/xvda", "type": "gp3", "size": 40},
            {"name": "/dev/xvdb", "type": "gp3", "size": 50, "mountOptions": {"fileSystem": "xfs", "mount": "/data"}},
        ],
        "licenseSpecifications": [licence],
        "metadataOptions": {"httpEndpoint": "enabled", "httpTokens": "required", "httpPutHopLimit": 3},
        "placement": {"tenancy": "dedicated"},
        "managedPolicies": ["ReadOnlyAccess"],
        "lifecycleHooks": [{"name": "farewell", "lifecycle": "terminate", "defaultResult": "continue", "heartbeatTimeout": 30}],
        "metricsCollection": ["all"],
    }));
    full[1]["spec"]["eks"]["warmPool"] = json!({"minSize": 1, "maxSize": 3});
    let world = World::with(&full).await;
    let cloud = async || {
        format!(
            "{:?} {:?}",
            world
                .sim
                .cloud
                .inventory()
                .iter()
                .filter(|it| ["auto-scaling-group", "role"].contains(&it.kind))
                .collect::<Vec<_>>(),
            world.newest_version().await
        )
    };
    let signs = [
        "/dev/xvdb",
        licence,
        "hop_limit: Some(3)",
        "Dedicated",
        "ReadOnlyAccess",
        "farewell",
        "GroupMaxSize",
        "WarmPoolConfiguration",
    ];
    says(cloud().await, &signs);
    assert_eq!((world.nodes().len(), world.instances().len()), (2, 3));

    world.apply(&with_instance_group(json!({}))).await;
    let left = cloud().await;
    assert_eq!(signs.iter().find(|it| left.contains(**it)), None);
    assert_eq!((world.nodes().len(), world.instances().len()), (2, 2));
    world.apply(&full).await;
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn purchases_change_between_on_demand_mixed_and_spot() {
    let in_one_zone = |mut settings: Value| {
        settings["subnets"] = json!(["demo/private-us-west-2a"]);
        with_instance_group(settings)
    };
    let world = World::with(&in_one_zone(json!({}))).await;
    let spot = || {
        world
            .all("instance")
            .iter()
            .filter(|it| it.detail["instanceLifecycle"] == "spot")
            .count()
    };
    let mixed = json!({"mixedInstancesPolicy": {"spotRatio": 50, "instanceTypes": [{"type": "m5.xlarge"}]}});
    for (settings, count) in [(mixed, 1), (json!({"spotPrice": "0.5"}), 2), (json!({}), 0)] {
        world.apply(&in_one_zone(settings)).await;
        assert_eq!((spot(), world.nodes().len()), (count, 2));
    }
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn another_type_in_the_mix_or_another_price_replaces_nothing() {
    let mix = |types: Value, price: f64| {
        let mix = json!({"instanceTypes": types, "onDemandPercentageAboveBaseCapacity": 0, "maxPrice": price});
        edited(
            &workers(2),
            json!({"instanceType": null, "instancesDistribution": mix}),
        )
    };
    let world = World::with(&mix(json!(["m5.large", "c5.large"]), 0.5)).await;
    let before = world.instances();
    world
        .apply(&mix(json!(["m5.xlarge", "m5.large"]), 0.7))
        .await;
    assert_eq!(world.instances(), before);
    world
        .apply(&mix(json!(["m5.xlarge", "c5.large"]), 0.7))
        .await;
    assert_eq!(world.types(), ["m5.xlarge"; 2]);
}

#[tokio::test(start_paused = true)]
async fn what_the_account_lacks_is_refused_at_its_line_before_any_write() {
    let world = World::with(&workers(1)).await;
    let writes = world.cloud_writes();
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..30_000).map(|_| random.alphanumeric()));
    let mistakes = [
        (
            json!({"ami": "ami-0123456789abcdef0", "amiFamily": "AmazonLinux2023"}),
            ["has no image", "\"ami\""],
        ),
        (
            json!({"ssh": {"publicKeyName": "absent"}}),
            ["no key pair absent", "\"ssh\""],
        ),
        (
            json!({"securityGroups": {"attachIDs": ["sg-0123456789abcdef0"]}}),
            ["no security group", "\"securityGroups\""],
        ),
        (
            json!({"iam": {"instanceRoleARN": "arn:aws:iam::111122223333:role/absent"}}),
            ["no role absent", "\"iam\""],
        ),
        (
            json!({"preBootstrapCommands": [format!("echo {noise}")]}),
            ["16", "user data"],
        ),
    ];
    for (fields, parts) in mistakes {
        fails_saying(
            world.run().apply(&edited(&workers(1), fields)).await,
            &parts,
        );
    }
    assert_eq!(world.cloud_writes(), writes);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_leaves_the_file_is_drained_and_leaves_nothing() {
    let mut without = workers(0);
    (without["nodeGroups"], without["managedNodeGroups"]) =
        (Value::Null, json!([group("general")]));
    let world = World::with(&without).await;
    let count = || world.kinds().iter().filter(|it| **it != "object").count();
    let resources = count();
    let mut with = edited(&workers(2), json!({"ssh": {"publicKey": PUBLIC_KEY}}));
    with["managedNodeGroups"] = without["managedNodeGroups"].clone();
    world.apply(&with).await;
    world.deploy("web", 8, 1).await;
    // It would hold the group's security group for ever.
    let instance = world.scaling_group().detail["Instances"][0]["InstanceId"].clone();
    world
        .sim
        .cloud
        .leave_cni_interface_of(instance.as_str().unwrap())
        .unwrap();

    world.apply(&without).await;
    world.assert_unharmed();
    assert_eq!(count(), resources);
    assert_eq!(world.hosts_of("web").len(), 8);
}
