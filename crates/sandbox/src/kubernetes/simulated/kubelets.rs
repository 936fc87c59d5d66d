//! The machines of a cluster, and the Nodes that their kubelets keep.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::store::{Kind, Store, Stored};
use crate::kubernetes::object::Object;
use crate::kubernetes::{ebs, fargate, kubelet};
use crate::provider::{Drain, Machine};

/// By node name.
#[derive(Default)]
pub(super) struct Kubelets(BTreeMap<String, Kubelet>);

struct Kubelet {
    machine: Machine,
    /// Whether the machine was ready once and is no longer, as when it shuts down.
    failed: bool,
    reachable: bool,
}

impl Kubelets {
    /// The machine of a node whose kubelet still starts and stops pods.
    pub(super) fn working(&self, node: &str) -> Option<&Machine> {
        let kubelet = self.0.get(node).filter(|it| it.reachable && !it.failed);
        kubelet.map(|it| &it.machine)
    }

    pub(super) fn is_evicting(&self, node: &str) -> bool {
        self.0
            .get(node)
            .is_some_and(|it| it.machine.drain == Some(Drain::Evicting))
    }

    pub(super) fn was_ready(&self, machine: &Machine) -> bool {
        let known = self.0.get(&machine.node_name);
        known.is_some_and(|it| it.machine.ready && it.machine.identity() == machine.identity())
    }

    pub(super) fn forget(&mut self, node: &str) {
        self.0.remove(node);
    }

    /// Forgets all machines but `remaining` and Fargate's, and returns the names of their nodes.
    pub(super) fn retain(&mut self, remaining: &[Machine]) -> Vec<String> {
        let mut names = Vec::from_iter(remaining.iter().map(Machine::identity));
        names.sort_unstable();
        let gone = self.0.extract_if(.., |_, it| {
            names.binary_search(&it.machine.identity()).is_err() && !it.is_fargates()
        });
        gone.map(|(name, _)| name).collect()
    }

    /// Registers a new machine as a Node, or carries its changes to its Node.
    pub(super) fn follow(&mut self, store: &mut Store, machine: &Machine) {
        let Some(known) = self.0.get_mut(&machine.node_name) else {
            // A Node that a test or an earlier machine has made under the same name stays.
            let node = kubelet::node(machine, &store.now());
            let earlier = store.named(Kind::Node, &machine.node_name).cloned();
            if let Some(earlier) = earlier.filter(|_| machine.own_kubelet.is_some()) {
                store.merge(&earlier, &kubelet::takeover(&node));
            } else if let Ok(node) = store.create(Kind::Node, node)
                && !fargate::is_node(&node)
            {
                let mut driverless = ebs::csi_node(&node);
                driverless["spec"] = json!({});
                store.create(Kind::CSINode, driverless).ok();
            }
            let kubelet = Kubelet {
                machine: machine.clone(),
                failed: false,
                reachable: true,
            };
            self.0.insert(machine.node_name.clone(), kubelet);
            return;
        };
        if known.machine == *machine {
            return;
        }
        let before = std::mem::replace(&mut known.machine, machine.clone());
        known.failed = !machine.ready && (known.failed || before.ready);
        // A kubelet registers once, so a Node that someone has deleted stays away.
        if let Some(node) = store.named(Kind::Node, &machine.node_name).cloned() {
            let mut patch = kubelet::node_edits(&node, &before, machine);
            if before.readiness() != machine.readiness() {
                patch["status"] = known.status(store);
            }
            store.merge(&node, &patch);
        }
    }

    /// Has a node's kubelet put its Node's status right, and says whether it has a kubelet.
    pub(super) fn report_again(&self, store: &mut Store, name: &str) -> bool {
        let Some((known, node)) = self.0.get(name).zip(store.named(Kind::Node, name).cloned())
        else {
            return false;
        };
        let mut patch = kubelet::takeover(&kubelet::node(&known.machine, &store.now()));
        json_patch::merge(&mut patch["status"], &known.status(store));
        store.merge(&node, &patch);
        true
    }

    pub(super) fn set_reachable(&mut self, store: &mut Store, node: &Stored, reachable: bool) {
        let kubelet = self.0.get_mut(node.name());
        let kubelet = kubelet.expect("the node should have a machine");
        kubelet.reachable = reachable;
        store.merge(node, &json!({"status": kubelet.status(store)}));
    }
}

impl Kubelet {
    fn is_fargates(&self) -> bool {
        let compute_type = self.machine.labels.get(fargate::COMPUTE_TYPE);
        compute_type.is_some_and(|it| it == "fargate")
    }

    fn status(&self, store: &Store) -> Value {
        let readiness = self.machine.readiness().filter(|_| self.reachable);
        json!({"conditions": [kubelet::ready_condition(readiness, &store.now())]})
    }
}
