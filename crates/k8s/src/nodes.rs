//! Reading and changing nodes.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::Result;
use clusterwright_rollout::{self as rollout, Labels, Taint};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams};
use serde_json::{Map, Value, json};

use crate::Kubernetes;
use crate::error::{CONFLICTS, explain, has_code, unless_gone};
use crate::slim;

/// How many nodes are edited at once.
const CONCURRENCY: usize = 16;

/// What matters here about a node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// The cloud's id for its machine: the last part of `spec.providerID`.
    pub machine: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// The minor version of its kubelet: 34 for `v1.34.3`.
    pub kubelet_minor: Option<u32>,
    /// Whether new pods are kept off it.
    pub cordoned: bool,
    /// Whether Clusterwright cordoned it.
    pub cordoned_by_us: bool,
}

impl From<v1::Node> for Node {
    fn from(node: v1::Node) -> Self {
        let info = node.status.as_ref().and_then(|it| it.node_info.as_ref());
        let kubelet_minor = info.and_then(|it| it.kubelet_version.split('.').nth(1)?.parse().ok());
        let node = slim::node(node);
        Self {
            kubelet_minor,
            cordoned_by_us: node.is_cordoned_by_us(),
            name: node.name,
            machine: node.machine.0,
            labels: node.labels,
            ready: node.ready,
            cordoned: node.cordoned,
        }
    }
}

/// Changes to make to running nodes. `None` removes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NodeEdits {
    /// Values, by key.
    pub labels: BTreeMap<String, Option<String>>,
    /// Values, by key and effect.
    pub taints: BTreeMap<(String, String), Option<String>>,
}

impl NodeEdits {
    fn applied_to(&self, node: &rollout::Node) -> rollout::Node {
        let mut node = node.clone();
        for (key, value) in &self.labels {
            match value {
                Some(value) => node.labels.insert(key.clone(), value.clone()),
                None => node.labels.remove(key),
            };
        }
        for ((key, effect), value) in &self.taints {
            let is_it = |taint: &Taint| taint.key == *key && taint.effect == *effect;
            match (node.taints.iter_mut().find(|it| is_it(it)), value) {
                (Some(taint), Some(value)) => taint.value.clone_from(value),
                (None, Some(value)) => node.taints.push(Taint {
                    key: key.clone(),
                    value: value.clone(),
                    effect: effect.clone(),
                    added: None,
                }),
                (_, None) => node.taints.retain(|it| !is_it(it)),
            }
        }
        node
    }
}

impl Kubernetes {
    /// The nodes that match a label selector.
    pub async fn nodes(&self, selector: &str) -> Result<Vec<Node>> {
        let matching = ListParams::default().labels(selector);
        Ok(self
            .list_as(matching, |node: v1::Node| Some(node.into()))
            .await?
            .0)
    }

    /// Changes nodes in place, leaving everything that the edits do not name. It skips those that
    /// have gone or need no change.
    pub async fn edit_nodes(&self, nodes: &[Node], edits: &NodeEdits) -> Result<()> {
        let edit = |node: &rollout::Node| edits.applied_to(node);
        futures::stream::iter(nodes)
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, |node| async move {
                match self.reread(&node.name, &node.machine).await? {
                    Some(fresh) => self.edit_node(fresh, &edit).await.map(drop),
                    None => Ok(()),
                }
            })
            .await
    }

    /// Deletes a Node, and so its pods. Its machine must be gone.
    pub async fn delete_node(&self, name: &str) -> Result<()> {
        let api = Api::<v1::Node>::all(self.client.clone());
        let deleted = api.delete(name, &DeleteParams::default()).await;
        unless_gone(&format!("delete node {name}"), deleted)
    }

    /// Returns the node as it then is, unless it has gone. Taints are a list that others write too,
    /// so the write holds only for the version that was edited.
    pub(crate) async fn edit_node(
        &self,
        mut node: rollout::Node,
        edit: &(dyn Fn(&rollout::Node) -> rollout::Node + Sync),
    ) -> Result<Option<rollout::Node>> {
        let api = Api::<v1::Node>::all(self.client.clone());
        let mut conflicts = 0;
        loop {
            let edited = edit(&node);
            if edited == node {
                return Ok(Some(node));
            }
            let patch = Patch::Merge(patch(&node, &edited));
            match api.patch(&node.name, &PatchParams::default(), &patch).await {
                Ok(patched) => return Ok(Some(slim::node(patched))),
                Err(error) if has_code(&error, 404) => return Ok(None),
                Err(error) if has_code(&error, 409) && conflicts < CONFLICTS => conflicts += 1,
                Err(error) => return Err(explain(&format!("patch node {}", node.name), error)),
            }
            match self.reread(&node.name, &node.machine.0).await? {
                Some(fresh) => node = fresh,
                None => return Ok(None),
            }
        }
    }

    /// A node is named after its address, which a later machine may be given.
    async fn reread(&self, name: &str, machine: &str) -> Result<Option<rollout::Node>> {
        match Api::<v1::Node>::all(self.client.clone()).get(name).await {
            Ok(node) => Ok(Some(slim::node(node)).filter(|node| node.machine.0 == machine)),
            Err(error) if has_code(&error, 404) => Ok(None),
            Err(error) => Err(explain(&format!("read node {name}"), error)),
        }
    }
}

/// A JSON merge patch that names only what differs.
fn patch(from: &rollout::Node, to: &rollout::Node) -> Value {
    let mut patch = json!({"metadata": {"resourceVersion": from.version}});
    let maps = [
        ("labels", &from.labels, &to.labels),
        ("annotations", &from.annotations, &to.annotations),
    ];
    for (field, from, to) in maps.into_iter().filter(|(_, from, to)| from != to) {
        patch["metadata"][field] = differences(from, to).into();
    }
    if from.cordoned != to.cordoned {
        patch["spec"]["unschedulable"] = json!(to.cordoned.then_some(true));
    }
    if from.taints != to.taints {
        let taints = Vec::from_iter(to.taints.iter().map(|taint| {
            let mut fields = json!({"key": taint.key, "effect": taint.effect});
            if !taint.value.is_empty() {
                fields["value"] = json!(taint.value);
            }
            if let Some(added) = &taint.added {
                fields["timeAdded"] = json!(added);
            }
            fields
        }));
        patch["spec"]["taints"] = json!(Some(taints).filter(|it| !it.is_empty()));
    }
    patch
}

fn differences(from: &Labels, to: &Labels) -> Map<String, Value> {
    let keys = BTreeSet::from_iter(from.keys().chain(to.keys())).into_iter();
    let changed = keys.filter(|key| from.get(*key) != to.get(*key));
    changed
        .map(|key| (key.clone(), json!(to.get(key))))
        .collect()
}
