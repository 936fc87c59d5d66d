//! Keeps a Node and a heartbeat for every machine. One failing node never holds up the others.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::error::Result;
use crate::kubernetes::kubelet;
use crate::kubernetes::object::{Object, timestamp};
use crate::kubernetes::real::client::{Client, MERGE, STRATEGIC};
use crate::provider::{Drain, Machine};

pub(super) struct Nodes {
    client: Client,
    /// Each machine as its Node last showed it, by the Node's name.
    registered: BTreeMap<String, Machine>,
    /// The names of nodes whose machine is gone.
    departed: BTreeSet<String>,
}

impl Nodes {
    pub(super) fn new(client: Client) -> Self {
        Self {
            client,
            registered: BTreeMap::new(),
            departed: BTreeSet::new(),
        }
    }

    pub(super) fn machine(&self, node: &str) -> Option<&Machine> {
        self.registered.get(node)
    }

    /// The names of the nodes that the cloud wants emptied.
    pub(super) fn evicting(&self) -> impl Iterator<Item = &str> {
        let machines = self
            .registered
            .values()
            .filter(|it| it.drain == Some(Drain::Evicting));
        machines.map(|it| it.node_name.as_str())
    }

    pub(super) fn has_departed(&self, node: &str) -> bool {
        self.departed.contains(node)
    }

    /// Whether the Nodes already show exactly these machines.
    pub(super) fn are(&self, machines: &[Machine]) -> bool {
        machines.len() == self.registered.len()
            && machines
                .iter()
                .all(|machine| self.registered.get(&machine.node_name) == Some(machine))
    }

    pub(super) async fn follow(&mut self, machines: Vec<Machine>) -> Result<()> {
        let mut outcome = Ok(());
        let mut gone: BTreeSet<_> = self.registered.keys().cloned().collect();
        for machine in &machines {
            let known = self.registered.get(&machine.node_name);
            if known.is_some_and(|it| it.identity() == machine.identity()) {
                gone.remove(&machine.node_name);
            }
        }
        // Departures first, or a watcher would count more nodes than there ever were machines.
        for name in gone {
            outcome = outcome.and(self.remove(name).await);
        }
        for machine in machines {
            outcome = outcome.and(self.update(machine).await);
        }
        outcome
    }

    async fn update(&mut self, machine: Machine) -> Result<()> {
        let now = timestamp(Timestamp::now());
        match self.registered.get(&machine.node_name) {
            None => {
                let wanted = kubelet::node(&machine, &now);
                let node = self.client.create(&wanted).await?;
                if node["kind"] == "Node" {
                    let mut lease = lease(&machine.node_name);
                    lease["metadata"]["ownerReferences"] = json!([
                        {"apiVersion": "v1", "kind": "Node", "name": node.name(), "uid": node.uid()}
                    ]);
                    self.client.create(&lease).await?;
                } else if machine.own_kubelet.is_some() {
                    let takeover = kubelet::takeover(&wanted);
                    self.client
                        .patch(&wanted, "/status", STRATEGIC, &takeover)
                        .await?;
                }
            }
            Some(before) if *before != machine => self.edit(before, &machine).await?,
            Some(_) => {}
        }
        self.departed.remove(&machine.node_name);
        self.registered.insert(machine.node_name.clone(), machine);
        Ok(())
    }

    async fn edit(&self, before: &Machine, after: &Machine) -> Result<()> {
        // A kubelet registers once, so a Node that someone has deleted stays away.
        let Some(node) = self.client.find(&reference(&after.node_name)).await? else {
            return Ok(());
        };
        let edits = kubelet::node_edits(&node, before, after);
        self.client.patch(&node, "", MERGE, &edits).await?;
        if before.readiness() != after.readiness() {
            self.show_readiness(&after.node_name, after.readiness())
                .await?;
        }
        Ok(())
    }

    async fn show_readiness(&self, name: &str, readiness: Option<bool>) -> Result<()> {
        let condition = kubelet::ready_condition(readiness, &timestamp(Timestamp::now()));
        let (node, status) = (
            reference(name),
            json!({"status": {"conditions": [condition]}}),
        );
        self.client
            .patch(&node, "/status", STRATEGIC, &status)
            .await
            .map(drop)
    }

    async fn remove(&mut self, name: String) -> Result<()> {
        // Only a cloud controller deletes the Node of a machine that has gone.
        if self.registered[&name].own_kubelet.is_some() {
            self.show_readiness(&name, None).await?;
        } else {
            self.client.delete(&reference(&name)).await?;
            self.departed.insert(name.clone());
        }
        self.registered.remove(&name);
        Ok(())
    }

    pub(super) async fn renew_leases(&self) -> Result<()> {
        for lease in self.registered.keys().map(|name| lease(name)) {
            self.client.patch(&lease, "", MERGE, &lease).await?;
        }
        Ok(())
    }
}

fn reference(node: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}})
}

/// A node's heartbeat, as of now.
fn lease(node: &str) -> Value {
    json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": node, "namespace": "kube-node-lease"},
        "spec": {
            "holderIdentity": node,
            "leaseDurationSeconds": 40,
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    })
}
