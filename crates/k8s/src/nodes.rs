//! Reading and cordoning nodes.

use clusterwright_engine::Result;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1;
use kube::ResourceExt;
use kube::api::{Api, ListParams, Patch, PatchParams};
use serde_json::{Value, json};

use crate::Kubernetes;
use crate::error::unless_gone;

/// Marks the cordons that are ours, so that only those are ever undone.
const CORDONED: &str = "clusterwright.io/cordoned";
const EXCLUDED_FROM_BALANCERS: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// How many calls about separate objects are in flight at once.
pub(crate) const CONCURRENCY: usize = 16;

/// What matters here about a node.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// The cloud's id for its machine: the last part of `spec.providerID`.
    pub machine: String,
    /// Its labels.
    pub labels: std::collections::BTreeMap<String, String>,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// Whether new pods are kept off it.
    pub cordoned: bool,
    /// Whether Clusterwright cordoned it.
    pub cordoned_by_us: bool,
}

impl From<v1::Node> for Node {
    fn from(node: v1::Node) -> Self {
        let (name, cordoned_by_us) = (node.name_any(), node.annotations().contains_key(CORDONED));
        let spec = node.spec.unwrap_or_default();
        let conditions = node.status.and_then(|it| it.conditions).unwrap_or_default();
        let provider_id = spec.provider_id.unwrap_or_default();
        Self {
            name,
            machine: provider_id
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
            labels: node.metadata.labels.unwrap_or_default(),
            ready: (conditions.iter()).any(|it| it.type_ == "Ready" && it.status == "True"),
            cordoned: spec.unschedulable == Some(true),
            cordoned_by_us,
        }
    }
}

impl Kubernetes {
    /// The nodes that match a label selector.
    pub async fn nodes(&self, selector: &str) -> Result<Vec<Node>> {
        let nodes = self.list::<v1::Node>(ListParams::default().labels(selector));
        Ok(nodes.await?.into_iter().map(Node::from).collect())
    }

    /// Keeps new pods and balancers' traffic off the nodes.
    pub(crate) async fn cordon(&self, nodes: &[Node]) -> Result<()> {
        let patch = json!({
            "metadata": {
                "annotations": {CORDONED: "true"},
                "labels": {EXCLUDED_FROM_BALANCERS: "clusterwright"},
            },
            "spec": {"unschedulable": true},
        });
        self.patch_each(nodes, |node| !node.cordoned, &patch).await
    }

    /// Puts back into service those of the nodes that an unfinished drain cordoned.
    pub async fn uncordon(&self, nodes: &[Node]) -> Result<()> {
        let patch = json!({
            "metadata": {"annotations": {CORDONED: null}, "labels": {EXCLUDED_FROM_BALANCERS: null}},
            "spec": {"unschedulable": null},
        });
        self.patch_each(nodes, |node| node.cordoned_by_us, &patch)
            .await
    }

    async fn patch_each(
        &self,
        nodes: &[Node],
        needs: fn(&Node) -> bool,
        patch: &Value,
    ) -> Result<()> {
        let api = &Api::<v1::Node>::all(self.client.clone());
        futures::stream::iter(nodes)
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, |node| async move {
                if !needs(node) {
                    return Ok(());
                }
                let (params, patch) = (PatchParams::default(), Patch::Merge(patch));
                let patched = api.patch(&node.name, &params, &patch).await;
                unless_gone(&format!("patch node {}", node.name), patched)
            })
            .await
    }
}
