//! instance-manager's own samples, from their creation through an edit to their deletion.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_ec2::types::Filter;
use clusterwright_testbed::{is_installed, repository};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::eventually;
use crate::end_to_end::shell::Shell;
use crate::manifests::{PUBLIC_KEY, budget, rolling_upgrade_definition, workload};

const ALL: &str = "ig --all --all-namespaces";
const ROLE: &str = "sample-nodes";

/// Makes what the samples expect to exist, and returns each placeholder with its value.
async fn prepare(config: &SdkConfig) -> Vec<(String, String)> {
    let (ec2, iam) = (
        aws_sdk_ec2::Client::new(config),
        aws_sdk_iam::Client::new(config),
    );
    ec2.import_key_pair()
        .key_name("sample")
        .public_key_material(PUBLIC_KEY.as_bytes().into())
        .send()
        .await
        .unwrap();
    let statement = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}});
    let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    let role = iam
        .create_role()
        .role_name(ROLE)
        .assume_role_policy_document(trust)
        .send()
        .await;
    for policy in [
        "AmazonEKSWorkerNodePolicy",
        "AmazonEKS_CNI_Policy",
        "AmazonEC2ContainerRegistryReadOnly",
    ] {
        let attach = iam.attach_role_policy().role_name(ROLE);
        attach
            .policy_arn(format!("arn:aws:iam::aws:policy/{policy}"))
            .send()
            .await
            .unwrap();
    }
    iam.create_instance_profile()
        .instance_profile_name(ROLE)
        .send()
        .await
        .unwrap();
    iam.add_role_to_instance_profile()
        .instance_profile_name(ROLE)
        .role_name(ROLE)
        .send()
        .await
        .unwrap();

    let filter = |name: &str, value: &str| Filter::builder().name(name).values(value).build();
    let images = ec2
        .describe_images()
        .filters(filter("name", "amazon-eks-node-1.32-*"))
        .send()
        .await
        .unwrap();
    let subnets = ec2
        .describe_subnets()
        .filters(filter("tag:Name", "demo/private-*"))
        .send()
        .await
        .unwrap();
    let groups = ec2
        .describe_security_groups()
        .filters(filter("group-name", "eks-cluster-sg-*"))
        .send()
        .await
        .unwrap();
    let subnets = Vec::from_iter(subnets.subnets().iter().map(|it| it.subnet_id()));
    let list = |name| format!("{{{{range $element := .{name}}}}} - {{{{$element}}}} {{{{ end }}}}");
    let value = |name, value: &str| (format!("{{{{ .{name} }}}}"), value.to_owned());
    vec![
        (list("Subnets"), json!(subnets).to_string()),
        (
            list("NodeSecurityGroups"),
            json!([groups.security_groups()[0].group_id()]).to_string(),
        ),
        value("ClusterName", "demo"),
        value("KeyPairName", "sample"),
        value("AmiID", images.images()[0].image_id().unwrap()),
        value("NodeRoleArn", &role.unwrap().role.unwrap().arn),
        value("NodeRole", ROLE),
        ("{{`".to_owned(), String::new()),
        ("`}}".to_owned(), String::new()),
    ]
}

fn fill_in(sample: &Path, values: &[(String, String)]) -> String {
    let text = std::fs::read_to_string(sample).unwrap();
    // A list's placeholder takes three lines.
    let join = |text: String, line: &str| match line.trim() {
        part @ ("- {{$element}}" | "{{ end }}") => format!("{text} {part}"),
        _ => format!("{text}\n{line}"),
    };
    let text = text.lines().fold(String::new(), join);
    values
        .iter()
        .fold(text, |text, (from, to)| text.replace(from, to))
}

/// Stands in for upgrade-manager: terminates a group's instances, and reports when it has others.
fn serve_upgrades(shell: &Shell, runtime: &Runtime, client: &aws_sdk_autoscaling::Client) {
    let listed: Value =
        serde_json::from_str(&shell.kubectl("-n instance-manager get rollingupgrades -o json"))
            .unwrap();
    for upgrade in listed["items"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["status"].is_null())
    {
        let instances = || {
            let describe = client
                .describe_auto_scaling_groups()
                .auto_scaling_group_names(upgrade["spec"]["asgName"].as_str().unwrap());
            let groups = runtime.block_on(describe.send()).unwrap();
            Vec::from_iter(
                groups.auto_scaling_groups()[0]
                    .instances()
                    .iter()
                    .map(|it| it.instance_id.clone()),
            )
        };
        let old = instances();
        for id in &old {
            let terminate = client
                .terminate_instance_in_auto_scaling_group()
                .set_instance_id(id.clone());
            runtime
                .block_on(terminate.should_decrement_desired_capacity(false).send())
                .unwrap();
        }
        eventually("their end", || {
            instances().iter().all(|it| !old.contains(it))
        });
        let (name, status) = (
            &upgrade["metadata"]["name"],
            json!({"status": {"currentStatus": "completed"}}),
        );
        shell.kubectl(&format!(
            "-n instance-manager patch rollingupgrade {name} --type merge -p '{status}'"
        ));
    }
}

/// The ids of everything that a group could leave behind.
async fn holdings(config: &SdkConfig) -> Vec<String> {
    let (ec2, iam, eks) = (
        aws_sdk_ec2::Client::new(config),
        aws_sdk_iam::Client::new(config),
        aws_sdk_eks::Client::new(config),
    );
    let scaling = aws_sdk_autoscaling::Client::new(config)
        .describe_auto_scaling_groups()
        .send()
        .await
        .unwrap();
    let templates = ec2.describe_launch_templates().send().await.unwrap();
    let firewalls = ec2.describe_security_groups().send().await.unwrap();
    let (roles, profiles) = (
        iam.list_roles().send().await.unwrap(),
        iam.list_instance_profiles().send().await.unwrap(),
    );
    let mut all = eks
        .list_access_entries()
        .cluster_name("demo")
        .send()
        .await
        .unwrap()
        .access_entries()
        .to_vec();
    // EKS makes that one, for the managed group.
    all.retain(|it| !it.ends_with(ROLE));
    all.extend_from_slice(
        eks.list_nodegroups()
            .cluster_name("demo")
            .send()
            .await
            .unwrap()
            .nodegroups(),
    );
    all.extend_from_slice(
        eks.list_fargate_profiles()
            .cluster_name("demo")
            .send()
            .await
            .unwrap()
            .fargate_profile_names(),
    );
    all.extend(
        scaling
            .auto_scaling_groups()
            .iter()
            .flat_map(|it| it.auto_scaling_group_name.clone()),
    );
    all.extend(
        templates
            .launch_templates()
            .iter()
            .flat_map(|it| it.launch_template_name.clone()),
    );
    all.extend(
        firewalls
            .security_groups()
            .iter()
            .flat_map(|it| it.group_name.clone()),
    );
    all.extend(
        roles
            .roles()
            .iter()
            .map(|it| it.arn.clone())
            .filter(|it| !it.contains("aws-service-role")),
    );
    all.extend(profiles.instance_profiles().iter().map(|it| it.arn.clone()));
    all
}

#[test]
fn every_sample_gets_ready_is_rolled_and_is_deleted() {
    let folder = repository().join("../shared/samples/instance-manager");
    let Ok(entries) = std::fs::read_dir(&folder) else {
        return writeln!(std::io::stderr(), "skipped: {} is absent", folder.display()).unwrap();
    };
    if !is_installed("helm") {
        return;
    }
    let shell = Shell::new();
    shell.edit("1.34", "1.32");
    shell.run("sandbox up --speed 200").ok();
    shell.install_controller("clusterName=demo");
    let (runtime, config) = (Runtime::new().unwrap(), shell.sdk_config());
    let values = runtime.block_on(prepare(&config));
    let before = runtime.block_on(holdings(&config));
    let namespace = |name, is_excluded: bool| {
        let annotations =
            json!({"instancemgr.keikoproj.io/config-excluded": is_excluded.to_string()});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": annotations}})
    };
    shell.create(json!([
        rolling_upgrade_definition(),
        namespace("instance-manager", false),
        namespace("instance-manager-gitops", false),
        namespace("instance-manager-bdd", true),
    ]));
    let replica = shell.replica("only");
    let apply = |sample: &Path| {
        std::fs::write(shell.path("sample.yaml"), fill_in(sample, &values)).unwrap();
        shell.kubectl("apply -f sample.yaml");
    };
    apply(&folder.join("manager-configmap.yaml"));
    let paths = entries.map(|it| it.unwrap().path());
    let samples = Vec::from_iter(paths.filter(|it| {
        it.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with("instance-group")
    }));
    samples.iter().for_each(|it| apply(it));
    shell.await_ready(ALL);
    let nodes_of_type = |name| {
        shell
            .kubectl(&format!(
                "get nodes -l test,node.kubernetes.io/instance-type={name} -o name"
            ))
            .lines()
            .count()
    };
    let nodes = 2 * (samples.len() - 1);
    assert_eq!(
        (
            samples.len(),
            nodes_of_type("t2.small") + nodes_of_type("m5.large")
        ),
        (10, nodes)
    );

    let mut pods = workload("Deployment", "web", 30);
    pods["spec"]["template"]["spec"]["tolerations"] =
        json!([{"key": "node-role.kubernetes.io/bdd-test", "operator": "Exists"}]);
    shell.create(json!([pods, budget("web", 6)]));
    for sample in &samples {
        let text = fill_in(sample, &values)
            .replace("t2.small", "t3.medium")
            .replace("value1", "another");
        std::fs::write(
            shell.path("sample.yaml"),
            text.replace("m5.large", "m6i.large"),
        )
        .unwrap();
        shell.kubectl("apply -f sample.yaml");
    }
    let client = aws_sdk_autoscaling::Client::new(&config);
    std::thread::scope(|threads| {
        let waiting = threads.spawn(|| shell.await_ready(ALL));
        while !waiting.is_finished() {
            serve_upgrades(&shell, &runtime, &client);
            std::thread::sleep(Duration::from_secs(1));
        }
    });
    eventually("the old nodes' end", || {
        nodes_of_type("t2.small") + nodes_of_type("m5.large") == 0
    });
    assert_eq!(
        shell
            .kubectl("get nodes -l test")
            .matches(" Ready ")
            .count(),
        nodes
    );
    assert_eq!(
        shell
            .kubectl("-n instance-manager get rollingupgrades -o name")
            .lines()
            .count(),
        3
    );
    assert_eq!(
        shell
            .writes()
            .iter()
            .filter(|it| *it == "CreateFargateProfile")
            .count(),
        2
    );

    shell.kubectl("-n instance-manager-bdd delete ig bdd-test-rolling --timeout 5m");
    eventually("its nodes' end", || {
        shell.kubectl("get nodes -l test -o name").lines().count() == nodes - 2
    });
    shell.await_ready(ALL);
    shell.kubectl(&format!("delete {ALL} --timeout 10m"));
    shell.kubectl("wait pdb/web --for jsonpath={.status.currentHealthy}=30 --timeout 3m");
    assert_eq!(runtime.block_on(holdings(&config)), before);
    let drained = replica
        .lines()
        .iter()
        .filter(|it| it["message"].as_str().unwrap().starts_with("draining"))
        .count();
    assert!(drained > 0);
    replica.assert_nothing_was_forbidden();
}
