//! Managed groups with a launch template that someone else made.

use std::time::Duration;

use aws_sdk_ec2::types::builders::RequestLaunchTemplateDataBuilder as Data;
use aws_sdk_ec2::types::{LaunchTemplateIamInstanceProfileSpecificationRequest, ShutdownBehavior};
use aws_sdk_eks::types::LaunchTemplateSpecification;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{managed, once_listed};
use crate::simulation::world::{World, fails_saying, file, pass, says, until};

fn typed(name: &str) -> Data {
    Data::default().instance_type(name.into())
}

fn using(id: &str, version: Option<u32>) -> Value {
    let version = version.map(|it| it.to_string());
    managed(
        &file(),
        json!({"launchTemplate": {"id": id, "version": version}}),
    )
}

impl World {
    async fn create_template(&self, versions: Vec<Data>) -> String {
        let mut versions = versions.into_iter().map(Data::build);
        let create = self
            .ec2()
            .create_launch_template()
            .launch_template_name("theirs");
        let reply = create
            .set_launch_template_data(versions.next())
            .send()
            .await;
        let id = reply
            .unwrap()
            .launch_template
            .unwrap()
            .launch_template_id
            .unwrap();
        once_listed(()).await;
        for data in versions {
            let add = self
                .ec2()
                .create_launch_template_version()
                .launch_template_id(&id);
            add.launch_template_data(data).send().await.unwrap();
        }
        once_listed(id).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_moves_to_a_supplied_template_through_its_versions_and_back() {
    let world = World::with(&file()).await;
    let untyped = Data::default().ebs_optimized(true);
    let id = world
        .create_template(vec![typed("c5.large"), typed("c5.xlarge"), untyped])
        .await;
    assert_eq!(
        world.apply(&using(&id, None)).await,
        [
            "replace node-group/general",
            "delete launch-template/general"
        ]
    );
    assert_eq!(world.types(), ["c5.large"; 2]);

    let modify = world.ec2().modify_launch_template().launch_template_id(&id);
    modify.default_version("2").send().await.unwrap();
    assert_eq!(world.plan(&using(&id, None)).await, [""; 0]);
    says(
        world.warnings(&using(&id, None)).await,
        &["stays on version 1", "default is 2"],
    );
    let rolled = ["update node-group/general launchTemplateVersion"];
    assert_eq!(world.apply(&using(&id, Some(2))).await, rolled);
    assert_eq!(world.types(), ["c5.xlarge"; 2]);

    let first = LaunchTemplateSpecification::builder()
        .id(&id)
        .version("1")
        .build();
    let update = world.eks().update_nodegroup_version().cluster_name("demo");
    update
        .nodegroup_name("general-gen2")
        .launch_template(first)
        .send()
        .await
        .unwrap();
    until(|| world.types() == ["c5.large"; 2]).await;
    pass(Duration::from_mins(5)).await;
    assert_eq!(world.apply(&using(&id, Some(2))).await, rolled);

    let listing = managed(&using(&id, Some(3)), json!({"instanceTypes": ["r5.large"]}));
    assert_eq!(world.apply(&listing).await, ["replace node-group/general"]);
    assert_eq!(world.types(), ["r5.large"; 2]);
    world.apply(&file()).await;
    assert_eq!(world.types(), ["m5.large"; 2]);
    world
        .ec2()
        .delete_launch_template()
        .launch_template_id(id)
        .send()
        .await
        .unwrap();
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn a_supplied_template_with_an_image_is_updated_without_a_version_or_release() {
    let mut bare = file();
    (bare["metadata"]["version"], bare["managedNodeGroups"]) = (json!("1.32"), Value::Null);
    let world = World::with(&bare).await;
    let image = world.public_image(Some("amazon-eks-node-1.32-*")).await;
    let script = BASE64_STANDARD.encode("#!/bin/bash\n/etc/eks/bootstrap.sh demo\n");
    let version = |name| typed(name).image_id(&image).user_data(&script);
    let id = world
        .create_template(vec![version("c5.large"), version("r5.large")])
        .await;
    for (number, name) in [(1, "c5.large"), (2, "r5.large")] {
        bare["managedNodeGroups"] = using(&id, Some(number))["managedNodeGroups"].clone();
        world.update_images(&bare).await;
        assert_eq!(world.types(), [name; 2]);
    }
    assert_eq!(world.managed_group()["nodegroupName"], "general");
    world.run().destroy("demo").await.unwrap();
    assert_eq!(world.all("launch-template").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_template_that_eks_would_refuse_is_refused_before_any_write() {
    let world = World::empty();
    let profile = LaunchTemplateIamInstanceProfileSpecificationRequest::builder().name("own");
    let sound = || typed("m5.large");
    let (versions, messages): (Vec<_>, Vec<_>) = [
        (
            Data::default().ebs_optimized(true),
            "names an instance type",
        ),
        (
            sound().iam_instance_profile(profile.build()),
            "sets an instance profile",
        ),
        (
            sound().instance_initiated_shutdown_behavior(ShutdownBehavior::Stop),
            "shutdown behaviour",
        ),
        (
            sound().image_id(world.public_image(None).await),
            "has no user data",
        ),
        (
            sound().user_data(BASE64_STANDARD.encode("#!/bin/sh\n")),
            "not a MIME multipart",
        ),
    ]
    .into_iter()
    .unzip();
    let id = world.create_template(versions).await;
    let writes = world.cloud_writes();
    for (version, message) in (1..).zip(messages.into_iter().chain(["with a version 6"])) {
        fails_saying(
            world.run().apply(&using(&id, Some(version))).await,
            &[message, "launchTemplate"],
        );
    }
    let twice = managed(&using(&id, Some(2)), json!({"instanceTypes": ["c5.large"]}));
    fails_saying(world.run().apply(&twice).await, &["cannot choose any"]);
    fails_saying(
        world
            .run()
            .apply(&using("lt-0123456789abcdef0", None))
            .await,
        &["has no launch template"],
    );
    assert_eq!(world.cloud_writes(), writes);
}
