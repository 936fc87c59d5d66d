//! Each cause of failure gets one clear message.

use aws_sdk_ec2::types::Tag;
use clusterwright_engine::Event;
use clusterwright_sandbox::aws::Quota;
use serde_json::json;

use super::world::{World, fails_saying, file};

#[tokio::test(start_paused = true)]
async fn a_denied_call_is_named_once_and_independent_work_finishes() {
    let world = World::empty();
    world.sim.cloud.deny("ec2:CreateSubnet");
    let run = world.run();
    fails_saying(
        run.apply(&file()).await,
        &["Allow ec2:CreateSubnet", "subnet/private-us-west-2b"],
    );
    assert_eq!(
        run.events()
            .iter()
            .filter(|it| matches!(it, Event::Failed(..)))
            .count(),
        4
    );
    assert_eq!(
        (world.all("role").len(), world.all("cluster").len()),
        (2, 0)
    );
    let calls = world.sim.cloud.calls();
    assert_eq!(
        calls
            .iter()
            .filter(|it| it.operation == "CreateSubnet")
            .count(),
        4,
        "a denial is not retried"
    );
    world.sim.cloud.allow_all();
    world.apply(&file()).await;
}

#[tokio::test(start_paused = true)]
async fn a_full_quota_is_named() {
    let world = World::empty();
    world.sim.cloud.set_quota(Quota::Vpcs, 0);
    fails_saying(
        world.run().apply(&file()).await,
        &["vpc/main", "VpcLimitExceeded", "Service Quotas"],
    );
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn a_namesake_that_is_not_ours_is_left_alone() {
    let world = World::with(&file()).await;
    for item in world.sim.cloud.inventory() {
        let mark = "clusterwright.io/cluster";
        if !item.tags.contains_key(mark) {
            continue;
        }
        match item.kind {
            "cluster" | "nodegroup" | "addon" => {
                let arn =
                    item.detail.as_object().unwrap().iter().find(|(name, _)| {
                        ["arn", "nodegroupArn", "addonArn"].contains(&name.as_str())
                    });
                let untag = world
                    .eks()
                    .untag_resource()
                    .resource_arn(arn.unwrap().1.as_str().unwrap());
                untag.tag_keys(mark).send().await.map(drop).unwrap();
            }
            "role" => world
                .iam()
                .untag_role()
                .role_name(item.id)
                .tag_keys(mark)
                .send()
                .await
                .map(drop)
                .unwrap(),
            _ => {
                let untag = world.ec2().delete_tags().resources(item.id);
                untag
                    .tags(Tag::builder().key(mark).build())
                    .send()
                    .await
                    .map(drop)
                    .unwrap();
            }
        }
    }
    let run = world.run();
    fails_saying(
        run.apply(&file()).await,
        &["a cluster named demo exists", "did not create it"],
    );
    fails_saying(run.destroy("demo").await, &["did not create it"]);
    assert_eq!(run.process.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_role_name_that_is_taken_is_left_alone() {
    let world = World::empty();
    world
        .create_role("shared", json!({"Service": "lambda.amazonaws.com"}))
        .await;
    let theirs = world.all("role");
    let mut file = file();
    file["managedNodeGroups"][0]["iam"] = json!({"instanceRoleName": "shared"});
    fails_saying(
        world.run().apply(&file).await,
        &["iam-role/nodes-general", "leaves it alone"],
    );
    world.run().destroy("demo").await.unwrap();
    assert_eq!(world.all("role"), theirs);
}

#[tokio::test(start_paused = true)]
async fn what_the_account_lacks_is_reported_together_before_any_write() {
    let world = World::empty();
    let mut file = file();
    file["metadata"]["version"] = json!("1.60");
    file["availabilityZones"][1] = json!("us-west-2z");
    file["managedNodeGroups"][0]["instanceType"] = json!("m5.lage");
    fails_saying(
        world.run().apply(&file).await,
        &[
            "does not offer Kubernetes 1.60",
            "zone us-west-2z",
            "no instance type m5.lage",
        ],
    );
    assert_eq!(world.cloud_writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_read_is_unknown_and_never_absent() {
    let world = World::with(&file()).await;
    let reads = [
        ("ec2:DescribeVpcs", "vpc"),
        ("ec2:DescribeSubnets", "subnet"),
        ("ec2:DescribeNatGateways", "nat-gateway"),
        ("ec2:DescribeLaunchTemplateVersions", "launch-template"),
        ("iam:GetRole", "iam-role"),
        ("eks:DescribeCluster", "cluster"),
        ("eks:ListNodegroups", "node-group"),
        ("s3:GetObject", "record"),
        ("ec2:DescribeInstanceTypes", "everything"),
    ];
    for (action, kind) in reads {
        world.sim.cloud.deny(action);
        let run = world.run();
        let plan = run.plan(&file()).await.unwrap();
        assert_eq!(plan.changes, [], "{action}");
        assert_eq!(
            Vec::from_iter(plan.unknown.iter().map(|it| &*it.kind)),
            [kind]
        );
        fails_saying(run.apply(&file()).await, &[action]);
        if kind != "everything" {
            fails_saying(run.destroy("demo").await, &[action]);
        }
        assert_eq!(run.process.writes(), 0);
        world.sim.cloud.allow_all();
    }
}

#[tokio::test(start_paused = true)]
async fn another_account_and_another_store_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let store = format!("file://{}", folder.path().display());
    let world = World::empty();
    let mut run = world.run();
    run.settings.account = Some("999999999999".to_owned());
    fails_saying(run.plan(&file()).await, &["111122223333, not 999999999999"]);

    run.settings.account = Some("111122223333".to_owned());
    run.settings.store = Some(store.parse().unwrap());
    run.apply(&file()).await.unwrap();
    assert_eq!(world.all("bucket"), []);
    run.settings.store = Some("s3://elsewhere".parse().unwrap());
    fails_saying(run.apply(&file()).await, &[&store, "not in s3://elsewhere"]);

    // With no --store, the cluster's own tag leads to the record.
    assert_eq!(world.run().plan(&file()).await.unwrap().revision, 1);
    world.run().destroy("demo").await.unwrap();
    assert_eq!(
        (
            world.kinds().len(),
            folder.path().read_dir().unwrap().count()
        ),
        (0, 0)
    );
}
