//! One real control plane, as `kubectl` sees it.

mod apply;
mod containers;
mod eks;
mod roll;
mod upgrade;

use std::env;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::task::JoinHandle;

use super::*;
use crate::kubernetes::scripted::{ScriptedCloud, machine};
use crate::{Tools, install_tools};

struct Bed {
    cloud: Arc<ScriptedCloud>,
    folder: tempfile::TempDir,
    stop: CancellationToken,
    host: JoinHandle<()>,
}

impl Bed {
    async fn start(cloud: ScriptedCloud, tools_dir: PathBuf) -> Self {
        let (cloud, folder) = (Arc::new(cloud), tempfile::tempdir().unwrap());
        let host = Host {
            provider: cloud.clone(),
            folder: folder.path().to_owned(),
            tools_dir,
        };
        let stop = CancellationToken::new();
        let host = tokio::spawn(host.run(stop.clone()));
        while cloud.script().started.is_empty() {
            tokio::time::sleep(TICK).await;
        }
        Self {
            cloud,
            folder,
            stop,
            host,
        }
    }
}

struct Kubectl<'a>(&'a Bed, Tools);

impl Kubectl<'_> {
    /// What it prints, on either stream.
    async fn run_as(&self, token: &str, arguments: &str) -> String {
        let control_plane = self.0.cloud.script().started[0].clone().unwrap();
        let folder = self.0.folder.path();
        fs::write(folder.join("ca.crt"), control_plane.certificate_authority).unwrap();
        let mut command = Command::new(self.1.kubectl());
        command.env_clear().env("HOME", folder).current_dir(folder);
        command.args(["--server", &control_plane.endpoint, "--token", token]);
        command.args(["--certificate-authority=ca.crt", "--request-timeout=5s"]);
        let output = command.args(arguments.split(' ')).output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    async fn expect(&self, arguments: &str, wanted: &str) {
        let output = self.run_as("ClusterAdmin", arguments).await;
        assert!(output.contains(wanted), "`{arguments}` printed {output}");
    }

    async fn await_value(&self, objects: &str, json_path: &str, wanted: &str) {
        let arguments = format!("get {objects} -o jsonpath={json_path}");
        let mut output = String::new();
        for _ in 0..200 {
            output = self.run_as("ClusterAdmin", &arguments).await;
            if output == wanted {
                return;
            }
            tokio::time::sleep(TICK).await;
        }
        panic!("`{arguments}` printed {output:?}, not {wanted:?}");
    }
}

pub(crate) async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..1000 {
        if holds().await {
            return;
        }
        tokio::time::sleep(TICK).await;
    }
    panic!("gave up waiting until {what}");
}

#[tokio::test]
async fn a_failure_to_start_reaches_the_cloud() {
    let cloud = ScriptedCloud::new();
    cloud.script().clusters[0].version = "1.2".into();
    let tools = tempfile::tempdir().unwrap();
    let bed = Bed::start(cloud, tools.path().to_owned()).await;
    let reason = bed.cloud.script().started[0].clone().unwrap_err();
    assert!(
        reason.contains("no pinned build of Kubernetes 1.2"),
        "{reason}"
    );
}

/// The tools folder and its programs, unless they cannot be had.
#[expect(clippy::print_stderr, reason = "a skipped test says why")]
pub(crate) async fn programs() -> Option<(PathBuf, Tools)> {
    let workspace = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../..");
    let tools_dir = crate::tools_dir(&workspace.join("target"));
    let tools = match install_tools(&tools_dir, "1.34").await {
        Err(error) if env::var_os("CI").is_none() => {
            eprintln!("skipped: {error}");
            return None;
        }
        outcome => outcome.unwrap(),
    };
    Some((tools_dir, tools))
}

async fn cluster() -> Option<(Bed, Tools)> {
    let (tools_dir, tools) = programs().await?;
    Some((Bed::start(ScriptedCloud::new(), tools_dir).await, tools))
}

#[tokio::test]
async fn a_cluster_follows_its_cloud() {
    let Some((bed, tools)) = cluster().await else {
        return;
    };
    let kubectl = Kubectl(&bed, tools);
    tokens_and_policies_are_checked(&kubectl).await;
    nodes_run_pods_and_drain(&kubectl).await;
    nodes_follow_machines(&kubectl).await;
    a_program_that_dies_is_restarted(&kubectl).await;
    services_get_balancers(&kubectl).await;
    aws_auth_is_shared_with_eks(&kubectl).await;

    bed.cloud.script().clusters[0].public_endpoint = false;
    assert_ne!(
        kubectl.run_as("ClusterAdmin", "get --raw /readyz").await,
        "ok"
    );
    bed.cloud.script().clusters[0].public_endpoint = true;
    assert_eq!(
        kubectl.run_as("ClusterAdmin", "get --raw /readyz").await,
        "ok"
    );

    let cluster = bed.folder.path().join("c1");
    let pid = fs::read_to_string(cluster.join("kube-apiserver.pid")).unwrap();
    bed.cloud.script().clusters.clear();
    while cluster.exists() {
        tokio::time::sleep(TICK).await;
    }
    assert!(!Path::new("/proc").join(pid).exists());
    bed.stop.cancel();
    bed.host.await.unwrap();
}

async fn tokens_and_policies_are_checked(kubectl: &Kubectl<'_>) {
    for (token, arguments, wanted) in [
        ("expired", "get --raw /api", "You must be logged in"),
        ("View", "get nodes", "Forbidden"),
        ("AdminView", "auth can-i list nodes", "yes"),
        ("AdminView", "auth can-i delete pods", "no"),
    ] {
        let output = kubectl.run_as(token, arguments).await;
        assert!(output.contains(wanted), "`{arguments}` printed {output}");
    }
}

async fn nodes_run_pods_and_drain(kubectl: &Kubectl<'_>) {
    kubectl
        .await_value("-n kube-system ds/aws-node", "{.status.numberReady}", "2")
        .await;
    kubectl
        .await_value(
            "-n kube-system pdb/coredns",
            "{.status.disruptionsAllowed}",
            "1",
        )
        .await;
    kubectl
        .await_value("-n kube-node-lease leases", "{..holderIdentity}", "n1 n2")
        .await;
    kubectl
        .expect("create deployment web --image=none --replicas=2", "created")
        .await;
    kubectl
        .await_value("deployment/web", "{.status.availableReplicas}", "2")
        .await;
    kubectl
        .expect("logs deployment/web", "no preferred addresses")
        .await;
    kubectl
        .expect("drain n1 --ignore-daemonsets --timeout=60s", "n1 drained")
        .await;
    kubectl
        .await_value(
            "pods",
            "{.items[*].status.hostIP}",
            "192.168.0.2 192.168.0.2",
        )
        .await;
}

async fn nodes_follow_machines(kubectl: &Kubectl<'_>) {
    let cloud = &kubectl.0.cloud;
    kubectl.expect("label node n1 theirs=1", "labeled").await;
    cloud.script().machines[0].labels = [("tier".into(), "b".into())].into();
    cloud.script().machines[0].taints = vec![("gpu".into(), String::new(), "NoSchedule".into())];
    let fields = "{..labels.theirs},{..labels.tier},{..labels.team},{.spec.taints[*].key}";
    kubectl
        .await_value(
            "node/n1",
            fields,
            "1,b,,node.kubernetes.io/unschedulable gpu",
        )
        .await;

    cloud.script().machines = vec![crate::provider::Machine {
        ready: false,
        ..machine(3)
    }];
    kubectl
        .await_value(
            "nodes",
            "{..metadata.name}:{..conditions[*].status}",
            "n3:False",
        )
        .await;
    cloud.script().machines[0].ready = true;
    kubectl
        .await_value(
            "pods",
            "{.items[*].status.hostIP}",
            "192.168.0.3 192.168.0.3",
        )
        .await;

    cloud.script().clusters[0].addons.clear();
    kubectl
        .await_value("-n kube-system ds,deploy,pdb,pods", "{.items[*].kind}", "")
        .await;
}

async fn a_program_that_dies_is_restarted(kubectl: &Kubectl<'_>) {
    let pid_file = kubectl.0.folder.path().join("c1/etcd.pid");
    let pid = fs::read_to_string(&pid_file).unwrap();
    kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    kubectl
        .await_value("deployment/web", "{.status.availableReplicas}", "2")
        .await;
    assert_ne!(fs::read_to_string(&pid_file).unwrap(), pid);
}

async fn services_get_balancers(kubectl: &Kubectl<'_>) {
    let cloud = &kubectl.0.cloud;
    kubectl
        .expect(
            "expose deployment web --type=LoadBalancer --port=80",
            "exposed",
        )
        .await;
    kubectl
        .await_value("service/web", "{..ingress[0].hostname}", "balancer.invalid")
        .await;
    assert_eq!(cloud.script().balancers["default/web"].ports, [80]);
    let members = || cloud.script().members.get("default/web").cloned();
    until("n3 is a member", async || {
        members() == Some(vec![machine(3).provider_id])
    })
    .await;
    kubectl
        .expect(
            "label node n3 node.kubernetes.io/exclude-from-external-load-balancers=",
            "labeled",
        )
        .await;
    until("n3 has left", async || members() == Some(Vec::new())).await;
    kubectl
        .expect("delete service web --timeout=60s", "deleted")
        .await;
    assert!(cloud.script().balancers.is_empty());
}

async fn aws_auth_is_shared_with_eks(kubectl: &Kubectl<'_>) {
    let cloud = &kubectl.0.cloud;
    let mapped = || ["managed", "theirs"].map(|role| cloud.script().role_mappings.contains(role));
    cloud.script().managed_roles = vec!["managed".into()];
    until("EKS adds its role", async || mapped() == [true, false]).await;
    let replace =
        r#"patch -n kube-system cm/aws-auth -p {"data":{"mapRoles":"[{\"rolearn\":\"theirs\"}]"}}"#;
    kubectl.expect(replace, "patched").await;
    until("EKS adds it again", async || mapped() == [true, true]).await;
    cloud.script().managed_roles.clear();
    until("EKS removes it", async || mapped() == [false, true]).await;
}
