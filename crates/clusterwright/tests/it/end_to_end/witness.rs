//! Watching a cluster and its cloud from outside the product.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::Child;
use std::time::Duration;

use aws_sdk_ec2::types::Filter;

use super::shell::Shell;

/// A `kubectl get --watch`, which shares no code with the product.
pub struct Watch {
    child: Child,
    log: std::path::PathBuf,
}

/// What an object belongs to, and whether it is Ready and not being taken away.
pub type Standing = (String, bool);

impl Watch {
    /// `owner` and `leaving` are paths to fields. The second is absent while the object stays.
    pub fn start(shell: &Shell, plural: &str, owner: &str, leaving: &str) -> Self {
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
    pub fn history(&mut self, listed: usize) -> Vec<Vec<Standing>> {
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
pub fn most_instances_during(shell: &Shell, work: impl FnOnce() + Send) -> usize {
    let up = Filter::builder()
        .name("instance-state-name")
        .values("pending")
        .values("running");
    let describe = aws_sdk_ec2::Client::new(&shell.sdk_config())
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
