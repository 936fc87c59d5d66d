//! Groups that instance-manager has made, which the tests make as it does.

use std::time::Duration;

use aws_sdk_autoscaling::types::{LaunchTemplateSpecification, Tag};
use aws_sdk_ec2::types::{
    LaunchTemplateIamInstanceProfileSpecificationRequest as Profile, RequestLaunchTemplateData,
};
use aws_sdk_eks::types::{FargateProfileSelector, NodegroupScalingConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{ONE_CHECK, annotated, configured, fargate, larger, merged, pool, sized};
use crate::simulation::world::{World, create_profile_for, file, pass, says, until};

impl World {
    /// Of the last version that has Amazon Linux 2, and with `aws-auth` in use.
    pub(super) async fn for_instance_manager() -> Self {
        let older = json!({"metadata": {"version": "1.32"}, "accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}});
        Self::for_controller_in(&merged(file(), older)).await
    }

    /// Makes a group of two nodes, and returns the resource that it would have been made for.
    pub(super) async fn leave_group(&self, key: &str, has_launch_configuration: bool) -> Value {
        let (namespace, group) = key.split_once('/').unwrap();
        let name = format!("demo-{namespace}-{group}");
        self.leave_identity(&name).await;
        let image = self.public_image(Some("amazon-eks-node-1.32-*")).await;
        let script = format!(
            "#!/bin/bash\n/etc/eks/bootstrap.sh demo --kubelet-extra-args '--node-labels=node.kubernetes.io/role={group}'\n"
        );
        let (user_data, launch) = (
            BASE64_STANDARD.encode(script),
            format!("{name}-20240102030405"),
        );
        let mut create = self
            .autoscaling()
            .create_auto_scaling_group()
            .auto_scaling_group_name(&name);
        if has_launch_configuration {
            let configuration = self
                .autoscaling()
                .create_launch_configuration()
                .launch_configuration_name(&launch);
            let machine = configuration
                .image_id(&image)
                .instance_type("m5.large")
                .iam_instance_profile(&name);
            machine
                .security_groups(self.cluster_group())
                .user_data(user_data)
                .send()
                .await
                .unwrap();
            create = create.launch_configuration_name(launch);
        } else {
            let machine = RequestLaunchTemplateData::builder()
                .image_id(&image)
                .instance_type("m5.large".into());
            let data = machine
                .iam_instance_profile(Profile::builder().name(&name).build())
                .security_group_ids(self.cluster_group());
            let template = self
                .ec2()
                .create_launch_template()
                .launch_template_name(&launch);
            template
                .launch_template_data(data.user_data(user_data).build())
                .send()
                .await
                .unwrap();
            pass(Duration::from_mins(1)).await;
            let latest = LaunchTemplateSpecification::builder()
                .launch_template_name(launch)
                .version("$Latest");
            create = create.launch_template(latest.build());
        }
        for (key, value) in [
            ("Name", &*name),
            ("KubernetesCluster", "demo"),
            ("instancegroups.keikoproj.io/ClusterName", "demo"),
            ("instancegroups.keikoproj.io/Namespace", namespace),
            ("instancegroups.keikoproj.io/InstanceGroup", group),
        ] {
            create = create.tags(
                Tag::builder()
                    .key(key)
                    .value(value)
                    .propagate_at_launch(true)
                    .build(),
            );
        }
        let create = create
            .min_size(2)
            .max_size(6)
            .vpc_zone_identifier(self.private_subnets().join(","));
        create.send().await.unwrap();
        pass(Duration::from_mins(5)).await;
        assert_eq!(self.types_in(group), ["m5.large"; 2]);
        let kind = if has_launch_configuration {
            "LaunchConfiguration"
        } else {
            "LaunchTemplate"
        };
        let settings = json!({"image": image, "subnets": self.private_subnets(), "securityGroups": [self.cluster_group()]});
        let finalizers = ["finalizer.instancegroups.keikoproj.io"];
        merged(
            pool(key, settings),
            json!({"metadata": {"finalizers": finalizers}, "spec": {"eks": {"type": kind}}}),
        )
    }

    async fn leave_identity(&self, name: &str) {
        let arn = self.create_node_role(name).await;
        create_profile_for(&self.iam(), name).await;
        let line = format!(
            "- rolearn: {arn}\n  username: system:node:{{{{EC2PrivateDNSName}}}}\n  groups: [system:bootstrappers, system:nodes]\n"
        );
        self.set_role_mappings(&(self.role_mappings() + &line));
        pass(Duration::from_mins(1)).await;
    }

    /// Gives a resource the status that instance-manager left.
    fn add_with_status(&self, key: &str, resource: Value, scaling_group: &str) {
        self.add(resource);
        let conditions = json!([{"type": "NodesReady", "status": "True"}]);
        let status = json!({"currentState": "Ready", "activeScalingGroupName": scaling_group, "conditions": conditions});
        self.edit(key, json!({"status": status}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_keeps_its_nodes_until_its_spec_asks_for_others() {
    for has_launch_configuration in [false, true] {
        let world = World::for_instance_manager().await;
        let (empty, mappings) = (world.holdings(), world.role_mappings());
        let group = world
            .leave_group("team/web", has_launch_configuration)
            .await;
        world.deploy_in("web", 4, 1).await;
        let (mut before, machines) = (world.holdings(), world.machines_of("team/web"));
        before.push("access-entry demo/arn:aws:iam::111122223333:role/demo-team-web".to_owned());
        before.sort();
        world.add_with_status("team/web", group, "demo-team-web");
        let replica = world.replica();
        world.is_ready("team/web").await;
        pass(ONE_CHECK).await;
        assert_eq!(world.holdings(), before);
        says(world.events_of("web"), &["TakenOver"]);
        let writes = replica.process.writes();
        pass(ONE_CHECK * 2).await;
        assert_eq!(replica.process.writes(), writes);

        let tagged = configured(json!({"tags": [{"key": "owner", "value": "us"}]}));
        world.change("team/web", merged(sized(3), tagged)).await;
        let grown = world.machines_of("team/web");
        assert!(grown.len() == 3 && machines.iter().all(|it| grown.contains(it)));

        world.change("team/web", larger()).await;
        assert_eq!(world.types_in("web"), ["m5.xlarge"; 3]);
        world.assert_unharmed();
        world
            .sim
            .kubernetes
            .delete("demo", "poddisruptionbudgets", "web");
        world.remove("team/web").await;
        pass(Duration::from_mins(3)).await;
        let mut left = world.holdings();
        left.retain(|it| !it.starts_with("launch-configuration"));
        assert_eq!((left, world.role_mappings()), (empty, mappings));
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_or_a_deletion_that_instance_manager_never_saw_is_carried_out() {
    let world = World::for_instance_manager().await;
    let edited = merged(world.leave_group("team/web", false).await, larger());
    let deleted = world.leave_group("team/api", false).await;
    world.add_with_status("team/web", edited, "demo-team-web");
    world.add_with_status("team/api", deleted, "demo-team-api");
    world
        .sim
        .kubernetes
        .delete("demo", super::PLURAL, "team/api");
    let _replica = world.replica();
    world.is_gone("team/api").await;
    world.change("team/web", json!({})).await;
    assert_eq!(world.types_in("web"), ["m5.xlarge"; 2]);
    let everything = format!(
        "{:?} {}",
        world.sim.cloud.inventory(),
        world.role_mappings()
    );
    assert!(!everything.contains("demo-team-api"), "{everything}");
}

#[tokio::test(start_paused = true)]
async fn a_managed_group_is_taken_only_if_its_status_names_it() {
    let world = World::for_instance_manager().await;
    let group = world.managed_pool("team/web").await;
    let role = group["spec"]["eks-managed"]["configuration"]["nodeRole"]
        .as_str()
        .unwrap();
    let create = world
        .eks()
        .create_nodegroup()
        .cluster_name("demo")
        .nodegroup_name("web")
        .node_role(role);
    let sizes = NodegroupScalingConfig::builder()
        .min_size(2)
        .max_size(4)
        .desired_size(2);
    let create = create
        .scaling_config(sizes.build())
        .instance_types("m5.large")
        .labels("tier", "front");
    create
        .set_subnets(Some(world.private_subnets().into()))
        .send()
        .await
        .unwrap();
    pass(Duration::from_mins(10)).await;
    let (_replica, before) = (world.replica(), world.holdings());
    world.add(merged(
        group.clone(),
        json!({"metadata": {"namespace": "stranger"}}),
    ));
    says(world.reaches("stranger/web", "InvalidSpec").await, &["web"]);
    world.remove("stranger/web").await;

    let behind = world.all("nodegroup").pop().unwrap().detail["resources"]["autoScalingGroups"][0]
        ["name"]
        .take();
    world.add_with_status("team/web", group, behind.as_str().unwrap());
    world.is_ready("team/web").await;
    pass(ONE_CHECK).await;
    assert_eq!(world.holdings(), before);
    world.remove("team/web").await;
    assert_eq!(world.all("nodegroup").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_fargate_profile_is_kept_with_its_role() {
    let world = World::for_instance_manager().await;
    let (empty, name) = (world.holdings(), "fargate-demo-2173730344614230503");
    let role = format!("{name}-role");
    let arn = world
        .create_role(&role, json!({"Service": "eks-fargate-pods.amazonaws.com"}))
        .await;
    world
        .attach_aws_policy(&role, "AmazonEKSFargatePodExecutionRolePolicy")
        .await;
    pass(Duration::from_mins(1)).await;
    let create = world
        .eks()
        .create_fargate_profile()
        .cluster_name("demo")
        .fargate_profile_name(name);
    let create = create
        .pod_execution_role_arn(arn)
        .set_subnets(Some(world.private_subnets().into()));
    create
        .selectors(FargateProfileSelector::builder().namespace("jobs").build())
        .send()
        .await
        .unwrap();
    pass(Duration::from_mins(10)).await;
    let (_replica, before) = (world.replica(), world.holdings());
    world.add_ready([fargate("team/jobs", "jobs")]).await;
    pass(ONE_CHECK).await;
    assert_eq!(
        (world.holdings(), world.calls_of("CreateFargateProfile")),
        (before, 1)
    );
    world.remove("team/jobs").await;
    assert_eq!(world.holdings(), empty);
}

#[tokio::test(start_paused = true)]
async fn an_inherited_role_is_not_deleted_from_under_locked_nodes() {
    const LOCK: &str = "instancemgr.keikoproj.io/lock-upgrades";
    let world = World::for_instance_manager().await;
    world.create_node_role("other").await;
    let group = merged(
        world.leave_group("team/web", false).await,
        annotated(LOCK, "true"),
    );
    let _replica = world.replica();
    world.add_ready([group]).await;
    let before = world.holdings();
    world.edit("team/web", configured(json!({"roleName": "other"})));
    says(
        world.reaches("team/web", "InvalidSpec").await,
        &["lock-upgrades", "role"],
    );
    assert_eq!(world.holdings(), before);
    world.change("team/web", annotated(LOCK, "false")).await;
    assert!(!world.holdings().contains(&"role demo-team-web".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn a_group_that_names_anothers_inherited_role_settles_and_keeps_it_alive() {
    let world = World::for_instance_manager().await;
    let owner = world.leave_group("team/web", false).await;
    let borrowed = json!({"roleName": "demo-team-web", "instanceProfileName": "demo-team-web"});
    let borrower = merged(
        merged(owner.clone(), configured(borrowed)),
        json!({"metadata": {"name": "api"}}),
    );
    let replica = world.replica();
    world.add_ready([owner]).await;
    world.add_ready([borrower]).await;
    pass(ONE_CHECK).await;
    let writes = replica.process.writes();
    pass(ONE_CHECK).await;
    assert_eq!(replica.process.writes(), writes);

    // Now only the machines tell that the role is needed.
    replica.stop().await;
    world.edit(
        "team/api",
        configured(json!({"instanceType": "m5.enormous"})),
    );
    world
        .sim
        .kubernetes
        .delete("demo", "configmaps", "clusterwright.team.api");
    world
        .sim
        .kubernetes
        .delete("demo", super::PLURAL, "team/web");
    let _replica = world.replica();
    says(
        world.reaches("team/web", "ReconcileFailed").await,
        &["machines still run"],
    );
    let problems = world
        .machines_of("team/api")
        .into_iter()
        .map(|it| world.sim.cloud.node_problem(&it));
    assert_eq!(Vec::from_iter(problems), [None, None]);
    world.remove("team/api").await;
    world.is_gone("team/web").await;
}

#[tokio::test(start_paused = true)]
async fn a_spot_price_that_never_took_effect_can_go_and_a_new_one_takes_effect() {
    let world = World::for_instance_manager().await;
    let priced = || configured(json!({"spotPrice": "0.5"}));
    let groups = [
        merged(world.leave_group("team/web", false).await, priced()),
        world.leave_group("team/api", true).await,
    ];
    let _replica = world.replica();
    world.add_ready(groups).await;
    let before = world.machines_of("team/web");
    world
        .change("team/web", configured(json!({"spotPrice": null})))
        .await;
    assert_eq!(world.machines_of("team/web"), before);
    world.change("team/api", priced()).await;
    assert_eq!(
        world.labels_in("api", "instancemgr.keikoproj.io/lifecycle"),
        ["spot"; 2]
    );
}

#[tokio::test(start_paused = true)]
async fn nodes_in_a_subnet_that_has_left_the_spec_are_drained() {
    let world = World::for_instance_manager().await;
    let group = world.leave_group("team/web", false).await;
    world.deploy_in("web", 4, 1).await;
    let _replica = world.replica();
    world
        .add_ready([merged(
            group,
            configured(json!({"subnets": [world.private_subnets()[0]]})),
        )])
        .await;
    pass(ONE_CHECK * 2).await;
    assert_eq!(
        world.labels_in("web", "topology.kubernetes.io/zone"),
        ["us-west-2a"; 2]
    );
    world.assert_unharmed();
}

#[tokio::test(start_paused = true)]
async fn a_canary_that_fails_under_the_next_leader_brings_back_the_inherited_version() {
    let world = World::for_instance_manager().await;
    let (first, group) = (world.replica(), world.leave_group("team/web", false).await);
    world.add_ready([group]).await;
    world.sim.cloud.exhaust_capacity("m5.xlarge", None);
    world.edit("team/web", larger());
    let version = || world.scaling_group_of("team/web").detail["LaunchTemplate"]["Version"].take();
    until(|| version() == "2").await;
    first.process.crash();
    let _second = world.replica();
    world.reaches("team/web", "UpgradeFailed").await;
    assert_eq!(version(), "1");
}
