//! The controller on a real API server, with the chart's flags and its service account's token.

mod benchmark;
mod failover;
mod samples;

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use clusterwright_testbed::repository;
use serde_json::{Value, json};

use super::shell::Shell;

/// A process in the place of one of the chart's pods, which the sandbox does not run.
struct Replica {
    child: Child,
    log: PathBuf,
}

impl Shell {
    /// Creates the cluster of `eks.yaml`, and installs the chart with these values too.
    fn install_controller(&self, values: &str) {
        self.run("apply --sandbox -f eks.yaml --yes").ok();
        let chart = repository().join("charts/clusterwright");
        let chart = shlex::try_quote(chart.to_str().unwrap()).unwrap();
        let values =
            format!("--set image.repository=example.com/clusterwright,region=us-west-2,{values}");
        self.helm(&format!(
            "install groups {chart} -n groups --create-namespace {values}"
        ))
        .ok();

        let view: Value =
            serde_json::from_str(&self.kubectl("config view --raw --minify -o json")).unwrap();
        let token = self.kubectl("-n groups create token clusterwright --duration 4h");
        let kubeconfig = json!({
            "clusters": [{"name": "it", "cluster": view["clusters"][0]["cluster"]}],
            "users": [{"name": "it", "user": {"token": token.trim()}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it", "namespace": "groups"}}],
            "current-context": "it",
        });
        std::fs::write(self.path("pod.kubeconfig"), kubeconfig.to_string()).unwrap();
    }

    fn replica(&self, name: &str) -> Replica {
        let stated = self.kubectl("-n groups get deployment clusterwright -o jsonpath={..args}");
        let arguments: Vec<String> = serde_json::from_str(&stated).unwrap();
        let arguments = arguments
            .iter()
            .map(|it| it.replace("=:8080", "=127.0.0.1:0"));
        let log = self.path(&format!("{name}.log"));
        let mut command = self.command("");
        (command.args(arguments).arg("--sandbox"))
            .env("KUBECONFIG", self.path("pod.kubeconfig"))
            .stdout(Stdio::null())
            .stderr(File::create(&log).unwrap());
        let replica = Replica {
            child: command.spawn().unwrap(),
            log,
        };
        eventually("readiness", || replica.get("/readyz").ends_with("\r\nok\n"));
        replica
    }

    /// Waits until these groups are Ready under their present specs.
    #[track_caller]
    fn await_ready(&self, groups: &str) {
        self.kubectl(&format!(
            "wait {groups} --for=condition=Ready --timeout 10m"
        ));
    }
}

/// A self-managed group in the namespace `default`.
fn pool(name: &str, size: usize) -> Value {
    let configuration = json!({
        "clusterName": "demo", "image": "latest", "instanceType": "m5.large",
        "subnets": ["demo/private-us-west-2a", "demo/private-us-west-2b"],
        "securityGroups": ["eks-cluster-sg"], "labels": {"role": name},
    });
    json!({
        "apiVersion": "instancemgr.keikoproj.io/v1alpha1", "kind": "InstanceGroup", "metadata": {"name": name},
        "spec": {"provisioner": "eks", "eks": {"minSize": size, "maxSize": size + 2, "configuration": configuration}},
    })
}

#[track_caller]
fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if has_happened() {
            return;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    panic!("{what} never came");
}

impl Replica {
    /// Its log so far, of which each line must be JSON.
    fn lines(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.log).unwrap();
        let whole = text.split_inclusive('\n').filter(|it| it.ends_with('\n'));
        whole
            .map(|it| serde_json::from_str(it).expect(it))
            .collect()
    }

    /// The whole reply, or nothing if it does not listen yet.
    fn get(&self, path: &str) -> String {
        let (lines, mut reply) = (self.lines(), String::new());
        if let Some(address) = lines.first().and_then(|it| it["address"].as_str()) {
            let mut stream = TcpStream::connect(address).unwrap();
            write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
            stream.read_to_string(&mut reply).unwrap();
        }
        reply
    }

    /// The sum of the series whose names and labels begin so.
    fn metric(&self, beginning: &str) -> u64 {
        let metrics = self.get("/metrics");
        let series = metrics.lines().filter(|it| it.starts_with(beginning));
        series
            .map(|it| it.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    }

    /// Waits for so many drift checks to have read the cloud.
    fn await_checks(&self, count: u64) {
        let made = || self.metric("clusterwright_drift_checks_total");
        let due = made() + count;
        eventually("a drift check", || made() >= due);
    }

    /// A permission that the chart lacks would show here, even if the work got by without it.
    #[track_caller]
    fn assert_nothing_was_forbidden(&self) {
        let log = std::fs::read_to_string(&self.log).unwrap();
        assert!(!log.to_lowercase().contains("forbidden"));
    }
}

impl Drop for Replica {
    #[expect(clippy::print_stderr, reason = "the log explains a failure")]
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", std::fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}
