//! One simulated cluster, and how it moves through time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::store::{Kind, Store};
use super::{budgets, scheduler, workloads};
use crate::kubernetes::balancer::{self, Step};
use crate::kubernetes::object::Object;
use crate::kubernetes::{addons, kubelet};
use crate::provider::{HostedCluster, Machine, Provider};

const POD_START: Duration = Duration::from_secs(3);
const POD_STOP: Duration = Duration::from_secs(2);
const BALANCER_RETRY: Duration = Duration::from_secs(5);

pub(super) struct Cluster {
    pub(super) hosted: HostedCluster,
    pub(super) store: Store,
    pub(super) pods_lost: Vec<String>,
    /// By node name.
    machines: BTreeMap<String, Machine>,
    /// When the kubelets will be done, by the pod's UID and whether it is being stopped.
    pod_deadlines: BTreeMap<(String, bool), Duration>,
    balancer_retry: Option<Duration>,
    /// The last revision in which the controllers found nothing to do.
    settled: Option<u32>,
}

impl Cluster {
    pub(super) fn new(hosted: HostedCluster, now: Duration) -> Self {
        Self {
            store: Store::new(hosted.id.clone(), now),
            hosted: HostedCluster {
                addons: Vec::new(),
                ..hosted
            },
            pods_lost: Vec::new(),
            machines: BTreeMap::new(),
            pod_deadlines: BTreeMap::new(),
            balancer_retry: None,
            settled: None,
        }
    }

    pub(super) fn git_version(&self) -> String {
        format!("v{}.0", self.hosted.version)
    }

    pub(super) fn is_behind(&self, now: Duration, max_age: Duration) -> bool {
        now >= self.store.clock + max_age || self.next_deadline(now).is_some()
    }

    pub(super) fn catch_up(
        &mut self,
        provider: &dyn Provider,
        hosted: HostedCluster,
        now: Duration,
    ) {
        let machines = provider.machines(&hosted.id).into_iter();
        let machines = machines.map(|it| (it.node_name.clone(), it)).collect();
        // The cloud does not say when a machine went. Taking the earliest moment means that a pod
        // never counts as drained unless it surely was.
        self.remove_nodes(&machines);
        self.settle(provider);
        while let Some(deadline) = self.next_deadline(now) {
            self.store.clock = deadline;
            self.settled = None;
            self.settle(provider);
        }
        self.store.clock = now;
        if self.balancer_retry.is_some_and(|retry| retry <= now) {
            self.settled = None;
        }
        self.follow_addons(&hosted.addons);
        self.hosted = hosted;
        for machine in machines.into_values() {
            self.follow_machine(machine);
        }
        self.settle(provider);
    }

    /// Runs the controllers until they have nothing left to do at this moment.
    pub(super) fn settle(&mut self, provider: &dyn Provider) {
        while self.settled != Some(self.store.revision) {
            self.settled = Some(self.store.revision);
            workloads::reconcile(&mut self.store);
            scheduler::reconcile(&mut self.store);
            self.run_pods();
            budgets::reconcile(&mut self.store);
            self.balance_services(provider);
        }
    }

    /// Removes the nodes of all machines but `remaining`, and notes the pods that go with them.
    pub(super) fn remove_nodes(&mut self, remaining: &BTreeMap<String, Machine>) {
        for (name, _) in self
            .machines
            .extract_if(.., |name, _| !remaining.contains_key(name))
        {
            let lost = self.store.list(Kind::Pod).filter(|pod| {
                pod["spec"]["nodeName"] == name
                    && pod["status"]["phase"] == "Running"
                    && pod.controller()["kind"] != "DaemonSet"
            });
            self.pods_lost.extend(lost.map(Object::full_name));
            if let Ok(node) = self.store.get(Kind::Node, "", &name).cloned() {
                self.store.delete(Kind::Node, &node, None);
            }
        }
    }

    fn next_deadline(&self, limit: Duration) -> Option<Duration> {
        let earliest = self.pod_deadlines.values().min().copied();
        earliest.filter(|deadline| *deadline <= limit)
    }

    fn follow_addons(&mut self, wanted: &[String]) {
        let (added, removed) = addons::changes(&self.hosted.addons, wanted);
        let kind_of = |object: &Value| Kind::of(object).expect("addons use simulated kinds");
        for object in removed {
            let kind = kind_of(&object);
            if let Ok(stored) = self
                .store
                .get(kind, object.namespace(), object.name())
                .cloned()
            {
                self.store.delete(kind, &stored, None);
            }
        }
        for object in added {
            // An object that a user has made under the same name stays.
            self.store.create(kind_of(&object), object).ok();
        }
    }

    fn follow_machine(&mut self, machine: Machine) {
        let node = self.store.get(Kind::Node, "", &machine.node_name);
        match (self.machines.get(&machine.node_name), node) {
            (None, Err(_)) => {
                let node = kubelet::node(&machine, &self.git_version(), &self.store.now());
                let created = self.store.create(Kind::Node, node);
                created.expect("the name is free");
            }
            (Some(before), Ok(node)) if *before != machine => {
                let mut patch = kubelet::node_edits(node, before, &machine);
                if before.ready != machine.ready {
                    let condition = kubelet::ready_condition(&machine, &self.store.now());
                    patch["status"] = json!({"conditions": [condition]});
                }
                self.store.merge(Kind::Node, &node.clone(), &patch);
            }
            // A kubelet registers once, so a Node that someone has deleted stays away.
            _ => {}
        }
        self.machines.insert(machine.node_name.clone(), machine);
    }

    fn run_pods(&mut self) {
        let clock = self.store.clock;
        let earlier = std::mem::take(&mut self.pod_deadlines);
        for pod in self.store.snapshot(Kind::Pod) {
            let Some(node) = pod["spec"]["nodeName"].as_str() else {
                continue;
            };
            if self.store.get(Kind::Node, "", node).is_err() {
                self.stop_pod(&pod);
                continue;
            }
            let Some(machine) = self.machines.get(node) else {
                continue;
            };
            let stopping = pod.is_deleting() && pod["metadata"]["deletionGracePeriodSeconds"] != 0;
            if !stopping && !kubelet::can_start(&pod, machine) {
                continue;
            }
            let key = (pod.uid().to_owned(), stopping);
            let delay = if stopping { POD_STOP } else { POD_START };
            let deadline = earlier.get(&key).copied().unwrap_or(clock + delay);
            if deadline > clock {
                self.pod_deadlines.insert(key, deadline);
            } else if stopping {
                self.stop_pod(&pod);
            } else {
                let (serial, now) = (self.store.revision, self.store.now());
                let status = kubelet::running_status(&pod, machine, serial, &now);
                self.store
                    .merge(Kind::Pod, &pod, &json!({"status": status}));
            }
        }
    }

    /// Finishes a pod, which then lasts only as long as its finalizers.
    fn stop_pod(&mut self, pod: &Value) {
        if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
            let status = json!({"status": {"phase": "Succeeded", "conditions": null}});
            let stopped = self.store.merge(Kind::Pod, pod, &status);
            self.store.delete(Kind::Pod, &stopped, Some(0));
        }
    }

    fn balance_services(&mut self, provider: &dyn Provider) {
        self.balancer_retry = None;
        for service in self.store.snapshot(Kind::Service) {
            match balancer::reconcile(provider, &self.hosted.id, &service) {
                Step::Done => {}
                Step::Patch(patch) => drop(self.store.merge(Kind::Service, &service, &patch)),
                Step::Retry => self.balancer_retry = Some(self.store.clock + BALANCER_RETRY),
            }
        }
    }
}
