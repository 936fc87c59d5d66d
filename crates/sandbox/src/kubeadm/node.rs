//! A joined machine as Kubernetes sees it.

use std::time::Duration;

use super::durations;
use super::machine::Machine;
use super::world::World;
use crate::provider::{self, OwnKubelet};
use crate::site::{Instance, Vendor};

const VXLAN_PORT: u16 = 8472;
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const NOT_BALANCED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// The kubelet's default.
const MAX_PODS: u32 = 110;

#[derive(Clone)]
pub(super) struct Node {
    pub(super) cluster: usize,
    /// Why it is not Ready.
    pub(super) problem: Option<String>,
    /// When its pod network starts.
    networked: Duration,
    /// When the cluster stops waiting for a kubelet that has gone quiet.
    given_up: Option<Duration>,
    is_heard: bool,
}

impl Node {
    pub(super) fn new(cluster: usize, networked: Duration) -> Self {
        Self {
            cluster,
            problem: None,
            networked,
            given_up: None,
            is_heard: true,
        }
    }

    pub(super) fn deadlines(&self) -> impl Iterator<Item = Duration> {
        self.given_up.into_iter().chain([self.networked])
    }
}

impl World {
    pub(super) fn assess_nodes(&mut self) {
        let machines = self.machines.values();
        let nodes = machines.map(|it| it.node.clone().map(|node| self.assess_node(it, node)));
        let nodes = Vec::from_iter(nodes);
        for (machine, node) in self.machines.values_mut().zip(nodes) {
            machine.node = node;
        }
    }

    pub(super) fn has_api(&self, cluster: usize) -> bool {
        self.nodes_of(cluster).any(|(machine, _)| machine.serves)
    }

    /// The kubelets that run in a cluster.
    pub(super) fn kubelets(&self, cluster: usize) -> Vec<provider::Machine> {
        self.nodes_of(cluster)
            .map(|(machine, node)| describe(machine, node))
            .collect()
    }

    fn nodes_of(&self, cluster: usize) -> impl Iterator<Item = (&Machine, &Node)> {
        let running = self.machines.values().filter(|machine| !machine.is_stopped);
        running
            .filter_map(|machine| Some((machine, machine.node.as_ref()?)))
            .filter(move |(_, node)| node.cluster == cluster)
    }

    fn assess_node(&self, machine: &Machine, mut node: Node) -> Node {
        // With no control plane, nobody marks a Node, and the wait for its kubelet starts afresh.
        if !self.has_api(node.cluster) {
            node.given_up = None;
            return node;
        }
        let silence = self.send_heartbeat(machine, node.cluster).err();
        let grace = self.clock + self.scaled(durations::NODE_GRACE);
        node.given_up = silence.as_ref().map(|_| node.given_up.unwrap_or(grace));
        node.is_heard = node
            .given_up
            .is_none_or(|at| node.is_heard && self.clock < at);
        node.problem = match node.is_heard {
            true => self.check_pod_network(machine, &node).err(),
            false => silence,
        };
        node
    }

    fn send_heartbeat(&self, machine: &Machine, cluster: usize) -> Result<(), String> {
        match machine.header.control_plane {
            _ if !machine.is_awake() => Err("the machine does not respond".into()),
            Some(_) if machine.serves => Ok(()),
            Some(_) => Err("its own API server, which its kubelet uses, is not ready".into()),
            None if self.reach_api(machine)? == cluster => Ok(()),
            None => Err("its API_HOST leads to another cluster than the one it joined".into()),
        }
    }

    fn check_pod_network(&self, machine: &Machine, node: &Node) -> Result<(), String> {
        if self.clock < node.networked {
            return Err("its pod network is starting".into());
        }
        let mut peers = self.nodes_of(node.cluster).map(|(peer, _)| &peer.instance);
        match peers.find(|peer| !machine.instance.reaches_udp(peer, VXLAN_PORT)) {
            Some(peer) => Err(format!(
                "a firewall drops UDP {VXLAN_PORT} to {}",
                node_name(peer)
            )),
            None => Ok(()),
        }
    }
}

fn node_name(instance: &Instance) -> &str {
    match instance.vendor {
        Vendor::Ec2 => &instance.id,
        Vendor::Gce => &instance.host_name,
    }
}

fn describe(machine: &Machine, node: &Node) -> provider::Machine {
    let (instance, header) = (&machine.instance, &machine.header);
    let (mut labels, mut taints) = (header.labels.clone(), header.taints.clone());
    let place = [
        ("topology.kubernetes.io/region", &instance.region),
        ("topology.kubernetes.io/zone", &instance.zone),
        ("node.kubernetes.io/instance-type", &instance.machine_type),
    ];
    labels.extend(place.map(|(key, value)| (key.to_owned(), value.clone())));
    if header.control_plane.is_some() {
        labels.extend([CONTROL_PLANE, NOT_BALANCED].map(|key| (key.to_owned(), String::new())));
        if !taints.iter().any(|(key, ..)| key == CONTROL_PLANE) {
            taints.push((CONTROL_PLANE.into(), String::new(), "NoSchedule".into()));
        }
    }
    provider::Machine {
        node_name: node_name(instance).to_owned(),
        provider_id: instance.provider_id.clone(),
        address: instance.address.to_string(),
        labels,
        taints,
        cpus: instance.cpus,
        memory_mib: instance.memory_mib,
        max_pods: MAX_PODS,
        ready: node.problem.is_none(),
        kubelet_version: header.kubelet_version(),
        drain: None,
        own_kubelet: Some(OwnKubelet {
            boot: format!("{}/{}", instance.id, machine.restarts),
            is_heard: node.is_heard,
        }),
    }
}
