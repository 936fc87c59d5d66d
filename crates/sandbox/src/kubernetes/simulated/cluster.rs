//! One simulated cluster, and how it moves through time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;

use super::controllers::{self, namespaces, pods};
use super::kubelets::Kubelets;
use super::monitor::Monitor;
use super::snapshots::Snapshots;
use super::store::{Kind, Store, Stored};
use crate::kubernetes::addons::Addons;
use crate::kubernetes::aws_auth::AwsAuth;
use crate::kubernetes::balancer::Members;
use crate::kubernetes::cni::Cni;
use crate::kubernetes::object::Object;
use crate::kubernetes::{fargate, kubelet};
use crate::provider::{Drain, HostedCluster, Machine, Provider};

pub(super) struct Cluster {
    pub(super) hosted: HostedCluster,
    pub(super) store: Store,
    pub(super) kubelets: Kubelets,
    pub(super) members: Members,
    pub(super) aws_auth: AwsAuth,
    pub(super) cni: Cni,
    pub(super) monitor: Monitor,
    pub(super) pods_lost: Vec<String>,
    /// The API version, resource and removing release of each deprecated API that was requested.
    pub(super) deprecated_apis: BTreeSet<(String, String, String)>,
    /// Wakes the watches.
    pub(super) changed: Arc<Notify>,
    pub(super) addons: Addons,
    pub(super) snapshots: Snapshots,
    /// As the cloud last heard of them.
    fargate_versions: Vec<String>,
    /// When it last looked at the cloud, and what it saw.
    looked: Option<Duration>,
    machines: Vec<Machine>,
}

impl Cluster {
    pub(super) fn new(hosted: HostedCluster, now: Duration) -> Self {
        let mut store = Store::new(hosted.id.clone(), now);
        namespaces::create_usual(&mut store);
        Self {
            store,
            hosted,
            kubelets: Kubelets::default(),
            members: Members::default(),
            aws_auth: AwsAuth::default(),
            cni: Cni::default(),
            monitor: Monitor::default(),
            pods_lost: Vec::new(),
            deprecated_apis: BTreeSet::new(),
            changed: Arc::default(),
            addons: Addons::default(),
            fargate_versions: Vec::new(),
            snapshots: Snapshots::default(),
            looked: None,
            machines: Vec::new(),
        }
    }

    /// When a timer is next due, or its view of the cloud will be `max_age` old.
    pub(super) fn due(&self, max_age: Duration) -> Duration {
        let look = self.looked.map_or(Duration::ZERO, |at| at + max_age);
        look.min(self.store.timers.next_alarm().unwrap_or(Duration::MAX))
    }

    pub(super) fn is_behind(&self, now: Duration, max_age: Duration) -> bool {
        now >= self.due(max_age)
    }

    pub(super) fn catch_up(
        &mut self,
        provider: &dyn Provider,
        hosted: HostedCluster,
        now: Duration,
    ) {
        let machines = provider.machines(&hosted.id);
        let moved = machines != self.machines;
        if moved {
            // The cloud does not say when a machine went. Taking the earliest moment means that a
            // pod never counts as drained unless it surely was.
            self.lose_machines(&machines);
            self.settle(provider);
        }
        while let Some(alarm) = self.store.timers.next_alarm().filter(|at| *at <= now) {
            self.store.clock = alarm;
            self.settle(provider);
        }
        self.store.clock = now;
        self.looked = Some(now);
        self.follow_etcd(provider);
        let version = format!("v{}.0", hosted.version);
        if self.store.version != version {
            self.store.version = version;
            provider.set_serving_version(&hosted.id, &hosted.version);
        }
        controllers::fargate::follow(&mut self.store, provider.fargate_profiles(&hosted.id));
        self.follow_addons(Addons::of(provider, &hosted));
        self.hosted = hosted;
        if moved {
            for machine in &machines {
                self.kubelets.follow(&mut self.store, machine);
            }
            self.machines = machines;
        }
        if self.aws_auth.is_behind(provider, &self.hosted.id) {
            controllers::cloud::map_roles(self, provider);
        }
        for name in self.evicting() {
            if let Some(node) = self.store.named(Kind::Node, &name).cloned() {
                self.store.timers.wake(now, &node);
            }
        }
        self.settle(provider);
        self.report(provider);
    }

    /// The names of the nodes that the cloud wants emptied.
    fn evicting(&self) -> Vec<String> {
        let machines = self
            .machines
            .iter()
            .filter(|it| it.drain == Some(Drain::Evicting));
        machines.map(|it| it.node_name.clone()).collect()
    }

    fn report(&mut self, provider: &dyn Provider) {
        let (id, store) = (&self.hosted.id, &self.store);
        for name in self.evicting() {
            provider.report_drain(id, &name, controllers::drains::is_empty(store, &name));
        }
        if !store.fargate_profiles.is_empty() || !self.fargate_versions.is_empty() {
            self.fargate_versions = fargate::versions(store.list(Kind::Node).map(|it| &it.json));
            provider.set_fargate_versions(id, &self.fargate_versions);
        }
    }

    /// Runs the controllers until they have nothing left to do at this moment.
    pub(super) fn settle(&mut self, provider: &dyn Provider) {
        loop {
            let mut tasks = BTreeSet::new();
            for change in std::mem::take(&mut self.store.news) {
                self.changed.notify_waiters();
                self.monitor.note_change(&self.store, &change);
                controllers::react(&mut self.store, &change, &mut tasks);
            }
            while let Some(task) = self.store.timers.pop_due(self.store.clock) {
                tasks.insert(task);
            }
            if tasks.is_empty() && self.store.news.is_empty() {
                return;
            }
            for task in tasks {
                controllers::reconcile(self, provider, &task);
            }
        }
    }

    /// Follows the machines that have failed or are not among `remaining`, and notes what goes with
    /// them.
    pub(super) fn lose_machines(&mut self, remaining: &[Machine]) {
        for machine in remaining {
            if !machine.ready && self.kubelets.was_ready(machine) {
                self.interrupt_pods(&machine.node_name);
                self.kubelets.follow(&mut self.store, machine);
            }
        }
        for name in self.kubelets.retain(remaining) {
            self.interrupt_pods(&name);
            let lost = self.store.on_node(Kind::Pod, &name).filter(|pod| {
                pod["status"]["phase"] == "Running" && pod.controller()["kind"] != "DaemonSet"
            });
            self.pods_lost.extend(lost.map(|pod| pod.full_name()));
            for attachment in self.store.on_node(Kind::VolumeAttachment, &name) {
                if attachment["status"]["attached"] == true {
                    let volume = controllers::attachments::volume_name(attachment);
                    self.monitor.volumes_lost.push(volume.to_owned());
                }
            }
            if let Some(node) = self.store.named(Kind::Node, &name).cloned() {
                self.abandon(&node);
            }
        }
    }

    /// Only a cloud controller deletes the Node of a machine that has gone.
    pub(super) fn abandon(&mut self, node: &Stored) {
        if self.hosted.self_managed.is_some() {
            let unknown = kubelet::ready_condition(None, &self.store.now());
            self.store
                .merge(node, &json!({"status": {"conditions": [unknown]}}));
        } else {
            self.store.delete(node, None);
        }
    }

    fn interrupt_pods(&mut self, node: &str) {
        for pod in Vec::from_iter(self.store.on_node(Kind::Pod, node).cloned()) {
            self.monitor.note_disruption(&self.store, &pod);
            pods::set_ready(&mut self.store, &pod, false);
        }
    }

    fn follow_addons(&mut self, wanted: Addons) {
        for step in self.addons.steps_to(&wanted) {
            controllers::addons::take(&mut self.store, step);
        }
        self.addons = wanted;
    }
}
