//! The example of a platform, with containers that run.

use std::time::Instant;

use clusterwright_testbed::is_installed;

use super::{BUSYBOX, OnMachines, on_machines, report};

const FILES: &str = "--sandbox -f cluster.yaml -f platform/platform.yaml";

pub(super) fn a_crash_loop_fails_its_step_and_a_pause_keeps_the_platform(cloud: &str) {
    let Some(OnMachines { operator, .. }) =
        &mut is_installed("helm").then(|| on_machines(cloud)).flatten()
    else {
        return;
    };
    let shell = &operator.shell;
    shell.add_platform();
    shell.edit_file(
        "platform/platform.yaml",
        "public.ecr.aws/docker/library/busybox:1.37",
        BUSYBOX,
    );
    let (sound, broken) = ("exec sleep 86400", "echo the ledger is locked >&2; exit 3");
    shell.edit_file("platform/stock/counter.yaml", sound, broken);

    let mut apply = shell.start(&format!("apply {FILES} --yes"));
    apply.until("platform/stock", "");
    let started = Instant::now();
    let failed = apply.finish();
    report(format!(
        "the step failed after {:.0?}:\n{}",
        started.elapsed(),
        failed.stderr
    ));
    failed.fails_saying(&[
        "pod shop/counter-",
        "crash loop",
        "code 3",
        "| counting the stock",
        "| the ledger is locked",
    ]);
    shell.edit_file("platform/stock/counter.yaml", broken, sound);
    shell.run(&format!("apply {FILES} --yes")).ok();

    let page = || shell.kubectl("-n shop exec deployment/counter -- wget -qO- http://storefront");
    assert!(page().starts_with("Hello from demo in us-"));
    let assert_kept = operator.store();
    shell.run("pause --sandbox -f cluster.yaml --yes").ok();
    let running = operator.cloud_cli(
        "compute instances list --format json",
        "ec2 describe-instances --filters Name=instance-state-name,Values=pending,running --query Reservations",
    );
    assert!(
        running.as_ref().is_none_or(|it| it.trim() == "[]"),
        "{running:?}"
    );
    shell.run("resume --sandbox -f cluster.yaml --yes").ok();
    assert_eq!(
        (
            operator.nodes("control-plane").len(),
            operator.nodes("workers").len()
        ),
        (1, 2)
    );
    assert_kept(operator);
    shell.kubectl("-n kube-system rollout status deployment coredns --timeout 2m");
    assert!(page().starts_with("Hello from demo in us-"));
    shell.run(&format!("plan {FILES} --detailed-exitcode")).ok();
    operator.destroy_without_trace();
}
