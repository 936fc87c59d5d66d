//! An upgrade under a stream of requests, and the way back.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::{BUSYBOX, OnMachines, Operator, on_machines, report, text};
use crate::end_to_end::shell::Ran;
use crate::manifests::{budget, workload};

/// A client is Ready once its node can reach the Service, and counts from then on. Told to stop, it
/// lingers so that its last count can be read.
const CLIENT: &str = "trap 'stop=1' TERM; sent=0; lost=0
until wget -qO- -T 5 http://$WEB_SERVICE_HOST > /dev/null; do sleep 1; done; touch /ready
until [ -n \"$stop\" ]; do
  wget -qO- -T 5 http://$WEB_SERVICE_HOST > /dev/null || { lost=$((lost + 1)); date; }
  sent=$((sent + 1)); usleep 100000
done
echo $sent $lost; sleep 20";

impl Operator {
    /// Every node is replaced, so the clients move too. Their budget keeps one of them calling.
    fn start_clients(&self) {
        let mut clients = workload("Deployment", "caller", 2);
        clients["spec"]["template"]["spec"]["containers"][0] = json!({
            "name": "caller", "image": BUSYBOX, "command": ["sh", "-c", CLIENT],
            "readinessProbe": {"exec": {"command": ["test", "-e", "/ready"]}, "periodSeconds": 3, "timeoutSeconds": 10},
        });
        self.shell.create(json!([clients, budget("caller", 1)]));
        self.shell
            .kubectl("rollout status deployment caller --timeout 3m");
    }

    /// Does the work, and gives each client's requests and losses. One that was Ready and has no count fails the test.
    fn count_requests_during(&self, work: impl FnOnce() + Send) -> Vec<[u32; 2]> {
        let mut counts: BTreeMap<String, String> = BTreeMap::new();
        let ask = |question: &str| Ran::of(&mut self.shell.kubectl_command(question)).stdout;
        let mut look = || {
            let ready = r#"get pods -l app=caller -o 'jsonpath={range .items[*]}{.metadata.name} {.status.containerStatuses[0].ready} {.metadata.deletionTimestamp}{"\n"}{end}'"#;
            for pod in ask(ready).lines() {
                let [name, is_ready, leaving] = Vec::from_iter(pod.splitn(3, ' '))[..] else {
                    continue;
                };
                if is_ready == "true" {
                    counts.entry(name.to_owned()).or_default();
                }
                if let Some(count) = counts
                    .get_mut(name)
                    .filter(|it| it.is_empty() && !leaving.is_empty())
                {
                    let log = ask(&format!("logs {name}"));
                    report(format!("{name}: {log}"));
                    *count = log
                        .lines()
                        .rfind(|it| it.starts_with(char::is_numeric))
                        .unwrap_or_default()
                        .to_owned();
                }
            }
            std::thread::sleep(Duration::from_secs(3));
            counts.clone()
        };
        std::thread::scope(|threads| {
            let work = threads.spawn(work);
            while !work.is_finished() {
                look();
            }
        });
        look();
        self.shell.kubectl("delete deployment caller");
        let counts = (0..5).map(|_| look()).last().unwrap();
        let parse = |count: &String| {
            let (sent, lost) = count
                .split_once(' ')
                .unwrap_or_else(|| panic!("{counts:#?}"));
            [sent, lost].map(|it| it.parse().unwrap())
        };
        counts.values().map(parse).collect()
    }

    #[track_caller]
    fn assert_at(&self, version: &str) {
        let nodes = self.objects("nodes");
        let kubelets = Vec::from_iter(
            nodes
                .iter()
                .map(|it| text(&it["status"]["nodeInfo"]["kubeletVersion"])),
        );
        assert!(
            kubelets.len() == 3 && kubelets.iter().all(|it| it.contains(version)),
            "{kubelets:?}"
        );
        for question in [
            "get --raw /version",
            "-n kube-system get daemonset kube-proxy -o jsonpath={..image}",
        ] {
            assert!(
                self.shell
                    .kubectl(question)
                    .contains(&format!("v{version}."))
            );
        }
    }
}

pub(super) fn an_upgrade_loses_no_request_and_its_snapshot_leads_back(cloud: &str) {
    let Some(OnMachines { operator, .. }) = &mut on_machines(cloud) else {
        return;
    };
    // The old workers have to pull the new kube-proxy, and reach no other registry.
    let mirror = json!({"imageRepository": "registry.sandbox.invalid"});
    operator.edit("/spec", json!({"version": "1.33", "kubeadm": mirror}));
    operator.apply();
    operator.serve(BUSYBOX);
    operator.shell.kubectl("delete pod client --now");
    let assert_kept = operator.store();
    operator.start_clients();

    operator.edit("/spec", json!({"version": "1.34"}));
    let counts = operator.count_requests_during(|| operator.apply());
    let [sent, lost] = [0, 1].map(|column| counts.iter().map(|it| it[column]).sum::<u32>());
    report(format!(
        "{lost} of {sent} requests were lost, from {} clients",
        counts.len()
    ));
    assert!(lost == 0 && sent > 100 && counts.len() >= 4);
    operator.assert_at("1.34");
    assert_kept(operator);

    operator.shell.kubectl("delete configmaps -l kept");
    operator.shell.kubectl("create configmap later");
    let restore = "restore --sandbox -f cluster.yaml";
    assert!(
        operator
            .shell
            .run(restore)
            .ok()
            .contains("upgrade-from-1.33")
    );
    operator
        .shell
        .run(&format!("{restore} --snapshot upgrade-from-1.33 --yes"))
        .ok();
    operator.assert_at("1.33");
    assert_kept(operator);
    assert_eq!(
        operator
            .shell
            .kubectl("get configmap later --ignore-not-found"),
        ""
    );
    operator.edit("/spec", json!({"version": "1.33"}));
    operator.apply();
    operator.serve(BUSYBOX);
    operator.destroy_without_trace();
}
