//! Two replicas: a leader is killed in a roll, drift is repaired, and the chart is uninstalled.

use clusterwright_testbed::is_installed;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{eventually, pool};
use crate::end_to_end::shell::Shell;
use crate::end_to_end::witness::{Standing, Watch, most_instances_during};
use crate::manifests::{budget, workload};

const NODES: usize = 8;
/// The default quarter.
const SURGE: usize = 2;
/// Those of `eks.yaml`.
const OTHER_NODES: usize = 2;
const PODS: usize = 16;

fn fewest_serving(history: &[Vec<Standing>]) -> usize {
    let serving =
        |objects: &Vec<Standing>| objects.iter().filter(|it| it.0 == "web" && it.1).count();
    history.iter().map(serving).min().unwrap()
}

#[test]
fn the_second_replica_finishes_a_roll_repairs_drift_and_leaves_the_group_behind() {
    if !is_installed("helm") {
        return;
    }
    let shell = Shell::new();
    shell.install_controller("driftInterval=5s");
    let mut first = shell.replica("first");
    let mut second = shell.replica("second");
    let (mut pods, mut invalid) = (
        workload("Deployment", "web", PODS as u32),
        pool("invalid", 1),
    );
    pods["spec"]["template"]["spec"]["nodeSelector"] = json!({"role": "web"});
    invalid["spec"]["eks"]["configuration"]["instanceType"] = json!("m5.enormous");
    shell.create(json!([invalid, pool("web", NODES), pods, budget("web", 2)]));
    shell.await_ready("ig/web");
    let table = shell.kubectl("get ig -o wide");
    assert!(
        table.contains("`spec.eks.configuration.instanceType`"),
        "{table}"
    );
    let await_pods = || {
        shell.kubectl(&format!(
            "wait pdb/web --for jsonpath={{.status.currentHealthy}}={PODS} --timeout 3m"
        ))
    };
    await_pods();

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
        shell.kubectl(r#"patch ig web --type merge -p '{"spec":{"eks":{"configuration":{"instanceType":"m5.xlarge"}}}}'"#);
        eventually("a drain", || {
            shell.kubectl("get nodes").contains("SchedulingDisabled")
        });
        assert_eq!(
            [&first, &second].map(|it| it.metric("clusterwright_leader")),
            [1, 0]
        );
        first.child.kill().unwrap();
        assert!(
            shell
                .kubectl("get nodes -l role=web --show-labels")
                .contains("m5.large")
        );
        shell.await_ready("ig/web");
    });
    shell.kubectl("wait nodes -l role=web,node.kubernetes.io/instance-type=m5.large --for delete --timeout 2m");
    await_pods();
    assert!(instances <= OTHER_NODES + NODES + SURGE, "{instances}");
    assert!(fewest_serving(&nodes.history(OTHER_NODES + NODES)) >= NODES - 1);
    assert!((PODS - 2..PODS).contains(&fewest_serving(&pods.history(PODS))));
    assert_eq!(
        shell
            .kubectl("get nodes -l role=web")
            .matches(" Ready ")
            .count(),
        NODES
    );

    let (runtime, client) = (
        tokio::runtime::Runtime::new().unwrap(),
        aws_sdk_autoscaling::Client::new(&shell.sdk_config()),
    );
    let update = client
        .update_auto_scaling_group()
        .auto_scaling_group_name("demo-default-web");
    runtime.block_on(update.max_size(99).send()).unwrap();
    // One may have read the group just before, and the repair follows the next.
    second.await_checks(3);
    let describe = client
        .describe_auto_scaling_groups()
        .auto_scaling_group_names("demo-default-web");
    let groups = runtime.block_on(describe.send()).unwrap();
    assert_eq!(
        groups.auto_scaling_groups()[0].max_size,
        Some(NODES as i32 + 2)
    );
    shell.await_ready("ig/web");
    let written = || {
        (
            shell.writes(),
            shell.kubectl("get ig -o jsonpath={.items[*].metadata.resourceVersion}"),
        )
    };
    let before = written();
    second.await_checks(3);
    assert_eq!(written(), before);

    assert!(second.get("/healthz").ends_with("ok\n"));
    kill_process(Pid::from_child(&second.child), Signal::TERM).unwrap();
    assert!(second.child.wait().unwrap().success());
    assert_eq!(
        shell.kubectl("-n groups get lease clusterwright -o jsonpath={.spec.holderIdentity}"),
        ""
    );
    first.assert_nothing_was_forbidden();
    second.assert_nothing_was_forbidden();
    shell.helm("uninstall groups -n groups").ok();
    assert_eq!(written(), before);
    assert!(
        shell
            .run("plan --sandbox -f eks.yaml")
            .ok()
            .ends_with("No changes.\n")
    );
}
