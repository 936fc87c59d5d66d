//! The cluster's nodes, by what tells whose they are.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use clusterwright_aws::{GroupStanding, Members};
use clusterwright_k8s::{Kubernetes, has_code};
use k8s_openapi::api::core::v1;
use kube::api::{Api, Patch, PatchParams};
use serde_json::json;
use tokio::sync::watch;

/// A kubelet may set the first, and not the second, which `kubectl get nodes` shows.
const ROLE_LABELS: [&str; 2] = ["node.kubernetes.io/role", "kubernetes.io/role"];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Node {
    machine: String,
    /// Whether it is Ready, and no rollout is taking it away.
    is_serving: bool,
    managed_group: Option<String>,
    /// The role that it has yet to be labelled with.
    unlabelled_role: Option<String>,
}

#[derive(Default)]
pub(crate) struct Nodes {
    /// Whether each machine that has a node is serving.
    machines: HashMap<String, bool>,
    /// How many are, in each of EKS's groups.
    managed: HashMap<String, u32>,
    /// The node that the controller runs on.
    own: Option<Node>,
    /// Names, with their roles.
    unlabelled: Vec<(String, String)>,
}

impl Node {
    pub(super) fn read(node: v1::Node) -> Option<Self> {
        let mut node = clusterwright_k8s::Node::from(node);
        let [role, shown] = ROLE_LABELS.map(|it| node.labels.remove(it));
        Some(Self {
            is_serving: node.ready && !node.cordoned_by_us,
            managed_group: node.labels.remove(Members::LABEL),
            unlabelled_role: role.filter(|_| shown.is_none()),
            machine: node.machine,
        })
    }
}

impl Nodes {
    pub(crate) fn of(nodes: &BTreeMap<String, Node>, own: Option<&String>) -> Self {
        let mut all = Self {
            own: own.and_then(|it| nodes.get(it)).cloned(),
            ..Self::default()
        };
        for (name, node) in nodes {
            all.machines.insert(node.machine.clone(), node.is_serving);
            if let Some(group) = node.managed_group.as_ref().filter(|_| node.is_serving) {
                *all.managed.entry(group.clone()).or_default() += 1;
            }
            all.unlabelled.extend(
                node.unlabelled_role
                    .clone()
                    .map(|role| (name.clone(), role)),
            );
        }
        all
    }

    /// How much of a group's size is Ready.
    pub(crate) fn ready(&self, group: &GroupStanding) -> u32 {
        match &group.members {
            Members::None => 0,
            Members::Labelled(name) => self.managed.get(name).copied().unwrap_or(0),
            Members::Machines(machines) => {
                let serving = machines
                    .iter()
                    .filter(|(id, _)| self.machines.get(id) == Some(&true));
                serving.map(|(_, weight)| weight).sum()
            }
        }
    }

    /// How many of a group's outdated machines still have a node.
    pub(crate) fn outdated(&self, group: &GroupStanding) -> usize {
        group
            .outdated
            .iter()
            .filter(|it| self.machines.contains_key(*it))
            .count()
    }

    pub(crate) fn is_hosted_by(&self, group: &GroupStanding) -> bool {
        self.own.as_ref().is_some_and(|own| match &group.members {
            Members::None => false,
            Members::Labelled(name) => own.managed_group.as_ref() == Some(name),
            Members::Machines(machines) => machines.iter().any(|(id, _)| *id == own.machine),
        })
    }
}

/// Copies each node's role into the label that a kubelet may not set.
pub(crate) async fn relabel(kubernetes: Kubernetes, mut nodes: watch::Receiver<Arc<Nodes>>) {
    let api = Api::<v1::Node>::all(kubernetes.client().clone());
    loop {
        let (current, mut has_failed) = (Arc::clone(&nodes.borrow_and_update()), false);
        for (name, role) in &current.unlabelled {
            let patch = Patch::Merge(json!({"metadata": {"labels": {ROLE_LABELS[1]: role}}}));
            match api.patch(name, &PatchParams::default(), &patch).await {
                Err(error) if !has_code(&error, 404) => {
                    tracing::warn!(node = name, %error, "cannot label a node");
                    has_failed = true;
                }
                _ => {}
            }
        }
        if has_failed {
            tokio::time::sleep(Duration::from_secs(30)).await;
        } else if nodes.changed().await.is_err() {
            return;
        }
    }
}
