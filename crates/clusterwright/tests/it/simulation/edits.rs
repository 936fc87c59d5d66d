//! Each edit of the file plans as exactly that change, and converges.

use serde_json::{Value, json};

use super::world::{World, fails_saying, file, group};

#[tokio::test(start_paused = true)]
async fn a_cluster_tag_reaches_every_resource_and_replaces_no_node() {
    let mut file = file();
    let world = World::with(&file).await;
    let before = world.instances();
    file["metadata"]["tags"] = json!({"owner": "a b/c=d"});
    let done = world.apply(&file).await;
    assert_eq!(done.len(), 20);
    assert!(
        done.iter()
            .all(|it| it.starts_with("update") && it.ends_with(" tags[owner] tags[team]")),
        "{done:#?}"
    );
    let mut ours = world.sim.cloud.inventory();
    ours.retain(|item| item.tags.contains_key("clusterwright.io/key"));
    assert!(
        ours.iter()
            .all(|item| item.tags["owner"] == "a b/c=d" && !item.tags.contains_key("team"))
    );
    assert_eq!(world.instances(), before);
}

#[tokio::test(start_paused = true)]
async fn a_groups_settings_change_in_place() {
    let mut file = file();
    let world = World::with(&file).await;
    let before = world.instances();
    let edits = [
        ("maxSize", json!(6), "maxSize"),
        (
            "labels",
            json!({"tier": "web"}),
            "labels[role] labels[tier]",
        ),
        (
            "taints",
            json!({"a": "b:PreferNoSchedule"}),
            "taints[a:PreferNoSchedule]",
        ),
        (
            "taints",
            json!({"a": "b:NoSchedule"}),
            "taints[a:NoSchedule] taints[a:PreferNoSchedule]",
        ),
        ("taints", Value::Null, "taints[a:NoSchedule]"),
        (
            "updateConfig",
            json!({"maxUnavailablePercentage": 50}),
            "maxUnavailable",
        ),
        ("updateConfig", Value::Null, "maxUnavailable"),
    ];
    for (field, value, changed) in edits {
        file["managedNodeGroups"][0][field] = value;
        assert_eq!(
            world.apply(&file).await,
            [format!("update node-group/general {changed}")]
        );
    }
    assert!(
        world
            .nodes()
            .iter()
            .all(|node| node["metadata"]["labels"]["tier"] == "web")
    );

    file["managedNodeGroups"][0]["tags"] = json!({"cost": "web"});
    assert_eq!(
        world.apply(&file).await,
        [
            "update iam-role/nodes-general tags[cost]",
            "update launch-template/general instanceTags[cost] tags[cost]",
            "update node-group/general tags[cost]",
        ]
    );
    assert_eq!(world.instances(), before);
    file["managedNodeGroups"][0]["desiredCapacity"] = json!(3);
    assert_eq!(world.run().apply(&file).await.unwrap().changes.len(), 1);
    assert_eq!(
        world.nodes().len(),
        3,
        "apply returns when the new node is Ready"
    );
    assert!(
        world
            .all("instance")
            .iter()
            .all(|instance| instance.tags["cost"] == "web")
    );
}

#[tokio::test(start_paused = true)]
async fn a_new_volume_size_replaces_the_nodes_and_says_so() {
    let mut file = file();
    let world = World::with(&file).await;
    let before = world.instances();
    file["managedNodeGroups"][0]["volumeSize"] = json!(100);
    let plan = world.run().plan(&file).await.unwrap();
    assert!(plan.changes[1].destructive && plan.changes[1].notes[0].contains("2 nodes"));
    assert_eq!(
        world.apply(&file).await,
        [
            "update launch-template/general volumeSize[/dev/xvda]",
            "update node-group/general launchTemplateVersion",
        ]
    );
    assert!(world.instances().iter().all(|id| !before.contains(id)));
}

#[tokio::test(start_paused = true)]
async fn endpoint_access_changes_in_one_update() {
    let mut file = file();
    let world = World::with(&file).await;
    file["vpc"] = json!({"clusterEndpoints": {"privateAccess": true}, "publicAccessCIDRs": ["8.8.8.0/24", "1.1.1.1/32"]});
    assert_eq!(
        world.apply(&file).await,
        ["update cluster/demo privateAccess publicAccessCIDRs"]
    );
    file["vpc"]["publicAccessCIDRs"] = json!(["1.1.1.1/32", "8.8.8.0/24"]);
    assert_eq!(world.apply(&file).await, [""; 0]);
    file["vpc"]["publicAccessCIDRs"] = json!(["1.1.1.1/32"]);
    assert_eq!(
        world.apply(&file).await,
        ["update cluster/demo publicAccessCIDRs"]
    );
    assert_eq!(
        world.get("cluster/demo").detail["resourcesVpcConfig"]["publicAccessCidrs"],
        json!(["1.1.1.1/32"])
    );
}

#[tokio::test(start_paused = true)]
async fn nat_modes_change_without_a_gap_in_the_routes() {
    let mut file = file();
    file["managedNodeGroups"] = Value::Null;
    let world = World::with(&file).await;
    file["vpc"] = json!({"nat": {"gateway": "HighlyAvailable"}});
    assert_eq!(
        world.apply(&file).await,
        [
            "create elastic-ip/us-west-2b",
            "create nat-gateway/us-west-2b",
            "update route-table/private-us-west-2b defaultRoute",
        ]
    );
    file["vpc"]["nat"]["gateway"] = json!("Single");
    let start = world.sim.cloud.call_count();
    assert_eq!(
        world.apply(&file).await,
        [
            "update route-table/private-us-west-2b defaultRoute",
            "delete nat-gateway/us-west-2b",
            "delete elastic-ip/us-west-2b",
        ]
    );
    let calls = world.sim.cloud.calls().split_off(start);
    let writes = Vec::from_iter(
        calls
            .iter()
            .filter(|it| it.mutating && it.service == "ec2")
            .map(|it| &it.operation[..]),
    );
    assert_eq!(
        writes,
        ["ReplaceRoute", "DeleteNatGateway", "ReleaseAddress"]
    );
    file["vpc"]["nat"]["gateway"] = json!("Disable");
    assert_eq!(world.apply(&file).await.len(), 4);
    assert!(
        !world
            .get("route-table/private-us-west-2a")
            .detail
            .to_string()
            .contains("0.0.0.0/0")
    );
    file["vpc"]["nat"]["gateway"] = json!("Single");
    assert_eq!(world.apply(&file).await.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_group_can_be_added_removed_and_added_again() {
    let (one, mut two) = (file(), file());
    two["managedNodeGroups"] = json!([group("general"), group("batch")]);
    let world = World::with(&one).await;
    let added = [
        "create iam-role/nodes-batch",
        "create launch-template/batch",
        "create node-group/batch",
    ];
    assert_eq!(world.apply(&two).await, added);
    assert_eq!(
        world.apply(&one).await,
        [
            "delete node-group/batch",
            "delete iam-role/nodes-batch",
            "delete launch-template/batch",
        ]
    );
    // The old role's access entry would keep these nodes out.
    assert_eq!(world.apply(&two).await, added);
    assert_eq!(world.nodes().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn what_the_file_stops_saying_keeps_its_live_value_even_without_a_record() {
    let mut stated = file();
    stated["metadata"]["version"] = json!("1.32");
    stated["availabilityZones"] = json!(["us-west-2c", "us-west-2a"]);
    stated["managedNodeGroups"][0]["amiFamily"] = json!("Bottlerocket");
    stated["managedNodeGroups"][0]["availabilityZones"] = json!(["us-west-2c"]);
    let world = World::with(&stated).await;
    let (mut silent, mut reordered) = (file(), stated.clone());
    silent["availabilityZones"] = Value::Null;
    reordered["availabilityZones"] = json!(["us-west-2a", "us-west-2c"]);
    for _with_and_without_record in 0..2 {
        assert_eq!(world.plan(&silent).await, [""; 0]);
        assert_eq!(world.plan(&reordered).await, [""; 0]);
        world.lose_the_record().await;
    }
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn what_cannot_change_is_refused_at_its_line_before_any_write() {
    let world = World::with(&file()).await;
    let writes = world.cloud_writes();
    let edits: [(fn(&mut Value), _); 3] = [
        (
            |it| it["metadata"]["version"] = json!("1.33"),
            ["cannot take it back to 1.33", "\"version\": \"1.33\""],
        ),
        (
            |it| it["vpc"] = json!({"cidr": "10.0.0.0/16"}),
            ["cidr of vpc/main", "\"cidr\": \"10.0.0.0/16\""],
        ),
        (
            |it| it["availabilityZones"][1] = json!("us-west-2c"),
            ["zones are fixed", "availabilityZones"],
        ),
    ];
    for (edit, parts) in edits {
        let mut file = file();
        edit(&mut file);
        fails_saying(world.run().apply(&file).await, &parts);
    }
    assert_eq!(world.cloud_writes(), writes);
}
