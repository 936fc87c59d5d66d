//! Thirty nodes move to a new instance type on a real control plane, while `kubectl` watches.

use serde_json::json;

use super::shell::Shell;
use super::witness::{Standing, Watch, most_instances_during};
use crate::manifests::{budget, database, workload};

const NODES: usize = 30;
/// The default quarter, rounded up.
const SURGE: usize = 8;
/// Each workload's name, replicas and how many may be unavailable.
const WORKLOADS: [(&str, u32, u32); 3] = [("web", 45, 9), ("api", 30, 6), ("db", 4, 1)];

fn deploy(shell: &Shell) {
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "gp3"},
        "provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer",
    });
    let mut agent = workload("DaemonSet", "agent", 0);
    agent["spec"].as_object_mut().unwrap().remove("replicas");
    let mut items = vec![class, agent];
    for (name, replicas, unavailable) in WORKLOADS {
        let set = if name == "db" {
            database(name, replicas)
        } else {
            workload("Deployment", name, replicas)
        };
        items.extend([set, budget(name, unavailable)]);
    }
    shell.create(items.into());
    await_workloads(shell);
}

fn await_workloads(shell: &Shell) {
    for (name, replicas, _) in WORKLOADS {
        shell.kubectl(&format!(
            "wait pdb/{name} --for jsonpath={{.status.currentHealthy}}={replicas} --timeout 3m"
        ));
    }
    shell.kubectl(&format!(
        "wait daemonset/agent --for jsonpath={{.status.numberReady}}={NODES} --timeout 3m"
    ));
}

#[test]
fn thirty_nodes_move_to_a_new_type_within_their_budgets_and_bounds() {
    let shell = Shell::with_example("self-managed.yaml");
    shell.edit("maxSize: 6", "maxSize: 30");
    shell.edit("desiredCapacity: 3", "desiredCapacity: 30");
    shell.edit("maxSurge: 2", "");
    shell.run("apply --sandbox -f eks.yaml --yes").ok();
    deploy(&shell);

    shell.edit("m5.large", "m5.xlarge");
    insta::assert_snapshot!(shell.run("plan --sandbox -f eks.yaml").ok());
    let mut nodes = Watch::start(
        &shell,
        "nodes",
        "metadata.labels.role",
        "spec.unschedulable",
    );
    let mut pods = Watch::start(
        &shell,
        "pods",
        "metadata.labels.app",
        "metadata.deletionTimestamp",
    );
    let instances = most_instances_during(&shell, || {
        let roll = shell.run("apply --sandbox -f eks.yaml --yes");
        for stage in ["canary", "draining"] {
            assert!(roll.stderr.contains(stage), "{roll:#?}");
        }
        roll.ok();
    });
    shell.kubectl(
        "wait nodes -l node.kubernetes.io/instance-type=m5.large --for delete --timeout 2m",
    );
    await_workloads(&shell);

    let serving = |objects: &[Standing], owner: &str| {
        objects
            .iter()
            .filter(|(of, is_serving)| of == owner && *is_serving)
            .count()
    };
    let nodes = nodes.history(NODES);
    assert_eq!(
        nodes.iter().map(|it| serving(it, "worker")).min(),
        Some(NODES)
    );
    let most = nodes.iter().map(Vec::len).max().unwrap();
    for most in [most, instances] {
        assert!((NODES + 2..=NODES + SURGE).contains(&most), "{most}");
    }
    let pods = pods.history(NODES + WORKLOADS.iter().map(|it| it.1 as usize).sum::<usize>());
    for (name, replicas, unavailable) in WORKLOADS {
        let fewest = pods.iter().map(|it| serving(it, name)).min().unwrap() as u32;
        assert!(
            (replicas - unavailable..replicas).contains(&fewest),
            "{name}: {fewest}"
        );
    }
    let moved =
        shell.kubectl("get nodes --no-headers -l node.kubernetes.io/instance-type=m5.xlarge");
    assert_eq!(moved.matches(" Ready ").count(), NODES);
    assert!(
        shell
            .run("plan --sandbox -f eks.yaml")
            .ok()
            .ends_with("No changes.\n")
    );
}
