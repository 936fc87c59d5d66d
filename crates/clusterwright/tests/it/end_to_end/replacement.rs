//! Thirty nodes move to a new instance type on a real control plane, while `kubectl` watches.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::{Child, Command};
use std::time::Duration;

use aws_sdk_ec2::config::{Credentials, Region};
use aws_sdk_ec2::types::Filter;
use serde_json::json;

use super::shell::Shell;
use crate::manifests::{budget, database, workload};

const NODES: usize = 30;
/// The default quarter, rounded up.
const SURGE: usize = 8;
/// Each workload's name, replicas and how many may be unavailable.
const WORKLOADS: [(&str, u32, u32); 3] = [("web", 45, 9), ("api", 30, 6), ("db", 4, 1)];

/// A `kubectl get --watch`, which shares no code with the product.
struct Watch {
    child: Child,
    log: std::path::PathBuf,
}

/// What an object belongs to, and whether it is Ready and not being taken away.
type Standing = (String, bool);

impl Watch {
    /// `owner` and `leaving` are paths to fields. The second is absent while the object stays.
    fn start(shell: &Shell, plural: &str, owner: &str, leaving: &str) -> Self {
        let ready = r#"status.conditions[?(@.type=="Ready")].status"#;
        let fields = ["metadata.uid", owner, ready, leaving].map(|it| format!("{{.object.{it}}}"));
        let format = format!(r#"{{.type}},{}{{"\n"}}"#, fields.join(","));
        let log = shell.path(&format!("{plural}.log"));
        let mut command = shell.kubectl_command(&format!(
            "get {plural} --watch --output-watch-events -o 'jsonpath={format}'"
        ));
        let child = command.stdout(File::create(&log).unwrap()).spawn().unwrap();
        while std::fs::metadata(&log).unwrap().len() == 0 {
            std::thread::sleep(Duration::from_millis(50));
        }
        Self { child, log }
    }

    /// The objects after each change, from the first one that follows the listing.
    fn history(&mut self, listed: usize) -> Vec<Vec<Standing>> {
        assert_eq!(
            self.child.try_wait().unwrap(),
            None,
            "the watch has ended early"
        );
        let mut objects = BTreeMap::new();
        let mut history = Vec::new();
        for line in std::fs::read_to_string(&self.log).unwrap().lines() {
            let [event, uid, owner, ready, leaving] = Vec::from_iter(line.split(','))[..] else {
                panic!("{line}")
            };
            match event {
                "DELETED" => objects.remove(uid),
                _ => objects.insert(
                    uid,
                    (owner.to_owned(), ready == "True" && leaving.is_empty()),
                ),
            };
            history.push(Vec::from_iter(objects.values().cloned()));
        }
        history.split_off(listed - 1)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Does the work, and meanwhile keeps asking EC2 how many instances are up. Returns the most.
fn most_instances_during(shell: &Shell, work: impl FnOnce() + Send) -> usize {
    let variable = |name| {
        shell
            .run_in_sandbox_env(&Command::new("printenv"), name)
            .ok()
            .trim()
            .to_owned()
    };
    let credentials = Credentials::new(
        variable("AWS_ACCESS_KEY_ID"),
        "dummy",
        None,
        None,
        "sandbox",
    );
    let config = (aws_sdk_ec2::Config::builder().behavior_version_latest())
        .endpoint_url(variable("AWS_ENDPOINT_URL"))
        .region(Region::new("us-west-2"))
        .credentials_provider(credentials);
    let up = Filter::builder()
        .name("instance-state-name")
        .values("pending")
        .values("running");
    let describe = aws_sdk_ec2::Client::from_conf(config.build())
        .describe_instances()
        .filters(up.build());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    std::thread::scope(|threads| {
        let (work, mut most) = (threads.spawn(work), 0);
        while !work.is_finished() {
            let reply = runtime.block_on(describe.clone().send()).unwrap();
            most = most.max(
                reply
                    .reservations()
                    .iter()
                    .flat_map(|it| it.instances())
                    .count(),
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        most
    })
}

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
