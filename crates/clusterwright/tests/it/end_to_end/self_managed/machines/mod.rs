//! The examples on real machines, which run the script that the product generated.

mod platform;
mod upgrade;

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use self::platform::a_crash_loop_fails_its_step_and_a_pause_keeps_the_platform;
use self::upgrade::an_upgrade_loses_no_request_and_its_snapshot_leads_back;
use super::{Operator, eventually, text, traces};
use crate::end_to_end::shell::Ran;
use crate::manifests::{budget, workload};

const BUSYBOX: &str = "registry.k8s.io/busybox:1";

/// Two cores cannot run two clusters. It also keeps one test's namespaces from being reused by another.
static TURN: Mutex<()> = Mutex::new(());

/// Dropped in this order, so that the machines stop before the next test starts its own.
struct OnMachines {
    operator: Operator,
    _turn: MutexGuard<'static, ()>,
}

#[expect(clippy::print_stderr, reason = "a skipped test says why")]
fn on_machines(cloud: &str) -> Option<OnMachines> {
    if !rustix::process::geteuid().is_root() {
        assert!(std::env::var_os("CI").is_none(), "real machines need root");
        eprintln!("skipped: real machines need root");
        return None;
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let operator = Operator::of(cloud);
    operator.shell.run("sandbox up --machines").ok();
    Some(OnMachines { operator, _turn })
}

impl Operator {
    fn on(&self, node: &str, command: &str) -> Ran {
        self.shell.run(&format!("sandbox exec {node} -- {command}"))
    }

    /// Starts a Service of three web servers, and a pod on the control plane from which to call it.
    /// As any server must, each goes on answering for a moment after it has been told to stop.
    fn serve(&self, image: &str) {
        let mut web = workload("Deployment", "web", 3);
        web["spec"]["template"]["spec"] = json!({
            "terminationGracePeriodSeconds": 6,
            "containers": [{
                "name": "web", "image": image,
                "command": ["sh", "-c", "mkdir /www; hostname > /www/index.html; exec httpd -f -p 80 -h /www"],
                "readinessProbe": {"httpGet": {"path": "/", "port": 80}, "periodSeconds": 1, "timeoutSeconds": 5},
            }],
        });
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
            "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
        let client = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "client"}, "spec": {
            "nodeSelector": {"clusterwright.io/pool": "control-plane"},
            "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
            "containers": [{"name": "client", "image": image, "command": ["sleep", "7200"]}],
        }});
        self.shell
            .create(json!([web, budget("web", 1), service, client]));
        self.shell.kubectl(
            "wait --for condition=Available --timeout 3m deployments --all --all-namespaces",
        );
        self.shell
            .kubectl("rollout status deployment web --timeout 3m");
        self.shell
            .kubectl("wait --for condition=Ready --timeout 3m pod client");
        eventually(
            "a pod on another node answer through the Service's name",
            || {
                self.in_client("wget -qO- -T 3 http://web.default.svc.cluster.local")
                    .stdout
                    .starts_with("web-")
            },
        );
    }

    fn in_client(&self, command: &str) -> Ran {
        Ran::of(
            &mut self
                .shell
                .kubectl_command(&format!("exec client -- {command}")),
        )
    }

    fn etcd_members(&self) -> usize {
        let node = &self.nodes("control-plane")[0];
        let listed = self
            .on(
                node,
                "/var/lib/clusterwright/machine etcd_at 127.0.0.1 member list",
            )
            .ok();
        assert!(
            listed
                .lines()
                .all(|it| it.contains(", started, ") && it.ends_with("false")),
            "{listed}"
        );
        listed.lines().count()
    }

    /// Deletes a machine behind Clusterwright's back. Gives nothing without the cloud's program.
    fn kill(&self, node: &str) -> Option<String> {
        let zone = self.shell.kubectl(&format!(
            r"get node {node} -o 'jsonpath={{.metadata.labels.topology\.kubernetes\.io/zone}}'"
        ));
        self.cloud_cli(
            &format!("compute instances delete {node} --zone {zone}"),
            &format!("ec2 terminate-instances --instance-ids {node}"),
        )
    }

    /// Stores objects, and gives a check that they are still the same ones.
    fn store(&self) -> impl Fn(&Self) + use<> {
        let map = |it| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("kept-{it}"), "labels": {"kept": "yes"}}, "data": {"n": format!("{it}")}});
        self.shell.create((0..50).map(map).collect());
        let stored = self.objects("configmaps -l kept");
        assert_eq!(stored.len(), 50);
        move |operator| assert_eq!(operator.objects("configmaps -l kept"), stored)
    }

    /// Destroys the cluster, and checks that nothing of its machines is left on the host.
    fn destroy_without_trace(&self) {
        let home = self.shell.path("data");
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let daemon = runtime
            .block_on(clusterwright_sandbox::daemon::find(&home))
            .unwrap()
            .unwrap();
        let namespaces = traces::namespaces_under(daemon.pid());
        let left = || traces::left(&namespaces, home.parent().unwrap());
        assert!(left().len() > 10, "the machines were not seen");
        self.destroy();
        eventually("the machines leave no process, mount or namespace", || {
            left().is_empty()
        });
    }
}

/// The token lasts 30 seconds here, so the one from the first joins has long expired by the last.
fn a_cluster_works_and_grows_by_itself(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    operator.edit("/spec", json!({"kubeadm": {"tokenLifetime": "30s"}}));
    operator.edit(
        "/spec/pools/0",
        json!({"maxSize": 3, "env": {"WORD": "it's $HOME"},
        "scripts": {"after": "echo \"$WORD $CLUSTERWRIGHT_API_PORT\" > /word"}}),
    );
    operator.apply();
    let (brains, workers) = (operator.nodes("control-plane"), operator.nodes("workers"));
    assert_eq!((brains.len(), workers.len()), (1, 2));
    let scheme = if operator.is_on_gce {
        "gce://sandbox-project/"
    } else {
        "aws:///"
    };
    assert!(
        operator
            .objects("nodes")
            .iter()
            .all(|it| text(&it["spec"]["providerID"]).starts_with(scheme))
    );
    let read = |node: &str, object: &str| {
        operator.on(
            node,
            &format!("/var/lib/clusterwright/machine read_object {object}"),
        )
    };
    let first_token = read(&workers[0], "live/token").ok();
    operator.serve(BUSYBOX);
    assert_eq!(
        operator.on(&workers[0], "cat /word").ok(),
        "it's $HOME 6443\n"
    );

    let refused = read(&workers[0], "authority/keys.tar");
    assert!(
        refused.code != Some(0) && refused.stderr.contains("403"),
        "{refused:?}"
    );
    assert!(
        read(&brains[0], "authority/keys.tar")
            .ok()
            .contains("PRIVATE KEY")
    );
    // The sandbox's own metadata server, which answers the machine.
    let metadata = operator.in_client("wget -qO- -T 2 http://198.18.0.2/");
    assert!(metadata.stderr.contains("timed out"), "{metadata:?}");
    eventually("a snapshot", || {
        let command = "bash -c 'set -o pipefail; cat /var/lib/clusterwright/period > /dev/null && \
                       /var/lib/clusterwright/machine read_object live/snapshots/$(( $(cat /var/lib/clusterwright/period) % 24 )).db.gz | gzip -t'";
        operator.on(&brains[0], command).code == Some(0)
    });

    let secret = format!(
        "-n kube-system get secret bootstrap-token-{} --ignore-not-found",
        &first_token[..6]
    );
    eventually("the first token expire", || {
        operator.shell.kubectl(&secret).is_empty()
    });
    let listed = operator.cloud_cli(
        "compute instance-groups managed list --format 'value(name)'",
        "autoscaling describe-auto-scaling-groups --query 'AutoScalingGroups[].AutoScalingGroupName' --output text",
    );
    if let Some(group) = listed.as_deref().map(str::trim) {
        operator.cloud_cli(
            &format!("compute instance-groups managed resize {group} --region us-central1 --size 3"),
            &format!("autoscaling update-auto-scaling-group --auto-scaling-group-name {group} --desired-capacity 3"),
        );
        eventually("a third worker", || {
            operator
                .shell
                .kubectl("get nodes")
                .matches(" Ready ")
                .count()
                == 4
        });
    }
    operator.destroy_without_trace();
}

fn workers_are_replaced_without_losing_a_request(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    operator.apply();
    operator.serve(BUSYBOX);
    let (before, address) = (
        operator.nodes("workers"),
        operator
            .shell
            .kubectl("get service web -o jsonpath={.spec.clusterIP}"),
    );
    let stream = format!(
        "while [ ! -e /stop ]; do wget -qO- -T 5 http://{address} || echo lost; usleep 50000; done"
    );
    let mut command = operator
        .shell
        .kubectl_command(&format!("exec client -- sh -c '{stream}'"));
    let stream = std::thread::spawn(move || Ran::of(&mut command).ok());
    operator.edit("/spec/pools/0", operator.bigger());
    operator.apply();
    operator.in_client("touch /stop").ok();

    let (answers, after) = (stream.join().unwrap(), operator.nodes("workers"));
    assert!(after.len() == 2 && after.iter().all(|it| !before.contains(it)));
    let servers = std::collections::BTreeSet::from_iter(answers.lines());
    let lost = answers.lines().filter(|it| !it.starts_with("web-")).count();
    report(format!(
        "{lost} of {} requests were lost, and {} pods answered",
        answers.lines().count(),
        servers.len()
    ));
    assert!(lost == 0 && servers.len() >= 6);
    operator.destroy_without_trace();
}

fn three_control_plane_machines_are_replaced_and_recovered(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    operator.edit("/spec", json!({"controlPlane": {"count": 3}}));
    operator.edit("/spec/pools/0", json!({"size": 1}));
    operator.apply();
    let (before, assert_kept) = (operator.nodes("control-plane"), operator.store());
    operator.edit("/spec/controlPlane", operator.bigger());
    operator.apply();
    let after = operator.nodes("control-plane");
    assert!(after.len() == 3 && after.iter().all(|it| !before.contains(it)));
    assert_eq!(operator.etcd_members(), 3);
    assert_kept(operator);

    if operator.kill(&after[1]).is_some() {
        operator.apply();
        assert_eq!(
            (
                operator.nodes("control-plane").len(),
                operator.etcd_members()
            ),
            (3, 3)
        );
        assert_kept(operator);
    }
    operator.destroy_without_trace();
}

fn the_only_control_plane_machine_is_recovered_and_replaced(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    operator.edit("/spec/pools/0", json!({"size": 1}));
    operator.apply();
    let assert_kept = operator.store();
    if operator.kill(&operator.nodes("control-plane")[0]).is_some() {
        operator.apply();
        assert_kept(operator);
    }
    operator.edit("/spec", json!({"controlPlane": operator.bigger()}));
    operator.apply();
    assert_eq!(
        (
            operator.nodes("control-plane").len(),
            operator.etcd_members()
        ),
        (1, 1)
    );
    assert_kept(operator);
    operator.serve(BUSYBOX);
    operator.destroy_without_trace();
}

fn a_bare_image_installs_from_a_mirror(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    let image = match operator.is_on_gce {
        true => json!({"image": "projects/sandbox-images/global/images/family/bare"}),
        false => json!({"image": "/aws/service/sandbox/bare/amd64/ami-id"}),
    };
    let patch =
        json!({"target": "kubeletconfiguration", "type": "merge", "patch": {"maxPods": 64}});
    operator.edit(
        "/spec",
        json!({"version": "1.34.3", "controlPlane": image, "kubeadm": {
            "packageRepository": {"url": "https://packages.sandbox.invalid/v{version}/deb/"},
            "imageRepository": "registry.sandbox.invalid/mirror", "patches": [patch],
        }}),
    );
    operator.edit("/spec/pools/0", image);
    operator.edit(
        "/spec/pools/0",
        json!({"size": 1, "scripts": {"before": "! command -v kubeadm containerd"}}),
    );
    operator.apply();
    assert!(
        operator
            .objects("nodes")
            .iter()
            .all(|it| it["status"]["capacity"]["pods"] == "64")
    );
    operator.serve("registry.sandbox.invalid/busybox:1");
    operator.destroy_without_trace();
}

#[expect(clippy::print_stderr, reason = "the manual quotes it")]
fn report(figure: String) {
    eprintln!("{figure}");
}

macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident: $test:ident($cloud:literal);)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() {
            $test($cloud);
        }
    )*};
}

cases! {
    on_gce_a_cluster_works_and_grows_by_itself: a_cluster_works_and_grows_by_itself("gce");
    on_ec2_a_bare_image_installs_from_a_mirror: a_bare_image_installs_from_a_mirror("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_a_cluster_works_and_grows_by_itself: a_cluster_works_and_grows_by_itself("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_gce_workers_are_replaced: workers_are_replaced_without_losing_a_request("gce");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_workers_are_replaced: workers_are_replaced_without_losing_a_request("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_gce_three_control_plane_machines: three_control_plane_machines_are_replaced_and_recovered("gce");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_three_control_plane_machines: three_control_plane_machines_are_replaced_and_recovered("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_gce_the_only_control_plane_machine: the_only_control_plane_machine_is_recovered_and_replaced("gce");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_the_only_control_plane_machine: the_only_control_plane_machine_is_recovered_and_replaced("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_gce_a_platform_and_a_pause: a_crash_loop_fails_its_step_and_a_pause_keeps_the_platform("gce");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_a_platform_and_a_pause: a_crash_loop_fails_its_step_and_a_pause_keeps_the_platform("ec2");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_gce_an_upgrade_and_a_restore: an_upgrade_loses_no_request_and_its_snapshot_leads_back("gce");
    #[ignore = "takes minutes; tools/test.py --full runs it"]
    on_ec2_an_upgrade_and_a_restore: an_upgrade_loses_no_request_and_its_snapshot_leads_back("ec2");
}
