//! An EKS cluster goes through four real API servers, while `kubectl` watches its budgets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::shell::{Ran, Shell};
use crate::manifests::{budget, workload};

const MORE_CAPACITY: &str = "
nodeGroups:
  - {name: workers, desiredCapacity: 2, privateNetworking: true, labels: {role: worker}}
fargateProfiles:
  - {name: serverless, selectors: [namespace: serverless]}
managedNodeGroups:";

/// Each workload's name and the label of its nodes. Each has three pods, and may lack one.
const WORKLOADS: [(&str, &str, &str); 3] = [
    ("managed", "role", "general"),
    ("own", "role", "worker"),
    ("serverless", "eks.amazonaws.com/compute-type", "fargate"),
];

fn deploy(shell: &Shell) {
    let mut items = Vec::new();
    for (name, label, value) in WORKLOADS {
        items.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        let mut pods = workload("Deployment", name, 3);
        pods["spec"]["template"]["spec"]["nodeSelector"] = json!({label: value});
        for mut object in [pods, budget(name, 1)] {
            object["metadata"]["namespace"] = json!(name);
            items.push(object);
        }
    }
    shell.create(items.into());
    await_workloads(shell);
}

fn await_workloads(shell: &Shell) {
    for (name, ..) in WORKLOADS {
        shell.kubectl(&format!(
            "-n {name} wait pdb/{name} --for jsonpath={{.status.currentHealthy}}=3 --timeout 3m"
        ));
    }
}

/// Does the work. Gives the versions that served meanwhile, and each budget's fewest healthy pods.
fn watch(shell: &Shell, work: impl FnOnce() + Send) -> (BTreeSet<String>, BTreeMap<String, u32>) {
    let (mut servers, mut fewest) = (BTreeSet::new(), BTreeMap::new());
    // A watch ends with its server.
    let budgets = r#"get pdb -A --watch --request-timeout 10s -o 'jsonpath={.metadata.name} {.status.currentHealthy}{"\n"}'"#;
    let ask = |question| Ran::of(&mut shell.kubectl_command(question)).stdout;
    std::thread::scope(|threads| {
        let work = threads.spawn(work);
        while !work.is_finished() {
            match serde_json::from_str::<Value>(&ask("get --raw /version")) {
                Ok(version) => {
                    _ = servers.insert(version["gitVersion"].as_str().unwrap()[..5].to_owned())
                }
                Err(_) => std::thread::sleep(Duration::from_millis(200)),
            }
            for (name, healthy) in ask(budgets).lines().filter_map(|it| it.split_once(' ')) {
                let least = fewest.entry(name.to_owned()).or_insert(u32::MAX);
                *least = healthy.parse::<u32>().unwrap().min(*least);
            }
        }
    });
    (servers, fewest)
}

#[test]
fn every_sort_of_capacity_goes_through_three_minor_versions_in_one_apply() {
    let shell = Shell::new();
    shell.edit("1.34", "1.31");
    shell.edit("\nmanagedNodeGroups:", MORE_CAPACITY);
    shell.run("sandbox up --speed 200").ok();
    shell.run("apply --sandbox -f eks.yaml --yes").ok();
    deploy(&shell);
    let objects = || {
        shell.kubectl(
            "get namespaces,deployments,pdb,services -A -o jsonpath={.items[*].metadata.uid}",
        )
    };
    let before = objects();

    shell.edit("1.31", "1.34");
    let (servers, fewest) = watch(&shell, || {
        drop(shell.run("apply --sandbox -f eks.yaml --yes").ok())
    });
    assert_eq!(
        Vec::from_iter(servers),
        ["v1.31", "v1.32", "v1.33", "v1.34"]
    );
    assert_eq!(WORKLOADS.map(|(name, ..)| fewest[name]), [2; 3]);

    await_workloads(&shell);
    assert_eq!(objects(), before);
    let kubelets = shell.kubectl("get nodes -o jsonpath={..kubeletVersion}");
    assert_eq!(
        (
            kubelets.matches("v1.34").count(),
            kubelets.split(' ').count()
        ),
        (7, 7),
        "{kubelets}"
    );
    shell
        .run("plan --sandbox -f eks.yaml --detailed-exitcode")
        .ok();
}
