//! Ctrl-C, `kill -9`, and a second run at the same time.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::shell::{Running, Shell};

const APPLY: &str = "apply --sandbox -f eks.yaml --yes";
const DESTROY: &str = "destroy --sandbox -f eks.yaml --yes";

fn signal(running: &Running, signal: Signal) {
    kill_process(Pid::from_child(&running.child), signal).unwrap();
}

#[test]
fn the_same_command_finishes_whatever_stopped_it() {
    let shell = Shell::new();
    shell.run("sandbox up --speed 60 --latency 10").ok();
    let leases = || shell.run("status --sandbox -f eks.yaml -o json").json()["leases"].take();

    let mut first = shell.start(APPLY);
    first.until("vpc/main", "created");
    signal(&first, Signal::STOP);
    let holder = format!("process {}", first.child.id());
    shell
        .run(APPLY)
        .fails_saying(&["holds the cluster's lease", &holder, "user/sandbox"]);
    shell
        .run("unlock --sandbox -f eks.yaml")
        .fails_saying(&[&holder, "--yes"]);
    signal(&first, Signal::CONT);
    signal(&first, Signal::INT);
    first
        .finish()
        .fails_saying(&["interrupted", "Run the same command"]);
    assert_eq!(leases(), json!([]));

    // A rerun that had to wait for the lease would fail instead of getting to the next point.
    let kill_at = |command, points: &[(&str, &str)]| {
        for (resource, state) in points {
            let mut run = shell.start(command);
            run.until(resource, state);
            signal(&run, Signal::KILL);
            assert_eq!(run.finish().code, None);
            assert_eq!(leases()[0]["live"], false);
        }
    };
    kill_at(
        APPLY,
        &[("cluster/demo", "building"), ("node-group/general", "boot")],
    );
    shell.run(APPLY).ok();
    assert_eq!(
        shell
            .kubectl("get nodes --no-headers")
            .matches(" Ready ")
            .count(),
        2
    );
    assert_eq!(
        shell
            .run("plan --sandbox -f eks.yaml --detailed-exitcode")
            .code,
        Some(0)
    );

    kill_at(
        DESTROY,
        &[
            ("node-group/general", "terminating"),
            ("cluster/demo", "EKS is deleting"),
        ],
    );
    assert!(
        shell
            .run("unlock --sandbox -f eks.yaml")
            .ok()
            .starts_with("Broke the lease")
    );
    shell.run(DESTROY).ok();
    assert!(shell.run(DESTROY).ok().contains("nothing to destroy"));

    let writes = shell.writes();
    let count = |operation: &str| writes.iter().filter(|it| *it == operation).count();
    let made = [
        ("Vpc", 1),
        ("Subnet", 6),
        ("InternetGateway", 1),
        ("NatGateway", 1),
        ("RouteTable", 4),
        ("Role", 2),
        ("Cluster", 1),
        ("Nodegroup", 1),
    ];
    for (kind, expected) in made {
        assert_eq!(
            [
                count(&format!("Create{kind}")),
                count(&format!("Delete{kind}"))
            ],
            [expected; 2],
            "{kind}"
        );
    }
    assert_eq!([count("AllocateAddress"), count("ReleaseAddress")], [1, 1]);
}
