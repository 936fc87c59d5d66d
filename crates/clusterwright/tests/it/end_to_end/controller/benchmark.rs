//! What the controller costs for 50 groups and for 500, each of one node.

use std::time::{Duration, Instant};

use clusterwright_testbed::is_installed;

use super::{Replica, eventually, pool};
use crate::end_to_end::shell::Shell;

const REQUESTS: &str = "clusterwright_aws_requests_total";
const ROWS: [&str; 7] = [
    "Seconds until all are Ready",
    "Seconds of processor time until then",
    "Calls to AWS until then",
    "Calls of an idle pass",
    "Seconds of processor time for an idle pass",
    "Most resident memory, in MiB",
    "Memory that is not the program's file, at the end",
];

impl Replica {
    fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.id())).unwrap()
    }

    fn mebibytes(&self, field: &str) -> f64 {
        let status = self.proc_file("status");
        let line = status.lines().find(|it| it.starts_with(field)).unwrap();
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }

    fn processor_seconds(&self) -> f64 {
        let stat = self.proc_file("stat");
        let ticks = stat.split(' ').skip(13).take(2);
        ticks.map(|it| it.parse::<f64>().unwrap()).sum::<f64>() / 100.0
    }

    /// Waits for the next drift check, and until it has no group left to compare.
    fn await_pass(&self) {
        self.await_checks(1);
        let (looks, mut seen) = (
            || self.metric("instance_manager_reconcile_success_total"),
            0,
        );
        while std::mem::replace(&mut seen, looks()) != seen {
            std::thread::sleep(Duration::from_secs(5));
        }
    }
}

fn measure(groups: usize) -> [f64; ROWS.len()] {
    let shell = Shell::new();
    // The account has room for just 500 Auto Scaling groups.
    let text = std::fs::read_to_string(shell.path("eks.yaml")).unwrap();
    std::fs::write(
        shell.path("eks.yaml"),
        text.split("managedNodeGroups").next().unwrap(),
    )
    .unwrap();
    shell.install_controller("driftInterval=1m");
    shell.create(
        (0..groups)
            .map(|it| pool(&format!("pool{it}"), 1))
            .collect(),
    );
    let (began, replica) = (Instant::now(), shell.replica("only"));
    let ready = || {
        replica
            .get("/metrics")
            .matches(r#"status="Ready"} 1"#)
            .count()
    };
    // Asking more often would show in its processor time.
    eventually("readiness", || {
        std::thread::sleep(Duration::from_secs(2));
        ready() == groups
    });
    let seconds = began.elapsed().as_secs_f64();
    let spent = || (replica.processor_seconds(), replica.metric(REQUESTS) as f64);
    let converged = spent();
    replica.await_pass();
    let (before, writes) = (spent(), shell.writes());
    replica.await_pass();
    let after = spent();
    assert_eq!(shell.writes(), writes);
    assert!(after.1 - before.1 <= (40 + 6 * groups) as f64);
    let [peak, own] = ["VmHWM", "RssAnon"].map(|it| replica.mebibytes(it));
    [
        seconds,
        converged.0,
        converged.1,
        after.1 - before.1,
        after.0 - before.0,
        peak,
        own,
    ]
}

#[test]
#[ignore = "a benchmark, which takes ten minutes"]
#[expect(clippy::print_stdout, reason = "the figures are its result")]
fn fifty_groups_and_five_hundred() {
    if !is_installed("helm") {
        return;
    }
    let (few, many) = (measure(50), measure(500));
    println!("| Measure | 50 groups | 500 groups | Ratio |\n|---|---|---|---|");
    for ((name, few), many) in ROWS.iter().zip(few).zip(many) {
        println!("| {name} | {few:.1} | {many:.1} | {:.1} |", many / few);
    }
}
