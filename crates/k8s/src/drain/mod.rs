//! Moving pods off nodes, within their disruption budgets.

mod pods;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clusterwright_engine::{Error, Fault, Pace, Result};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Api, DeleteParams, EvictParams, ListParams, Preconditions};
use tokio::time::Instant;

use self::pods::{Treatment, full_name, tolerates_cordon, treatment};
use crate::error::{explain, unless_gone};
use crate::nodes::CONCURRENCY;
use crate::{Kubernetes, Node};

/// How long the API may fail in the middle of a drain, as it can while a control plane changes.
const OUTAGE_LIMIT: Duration = Duration::from_mins(2);

/// Whether a drain respects what protects pods.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Budgets {
    /// Wait for disruption budgets, and stop at a pod that has no controller.
    #[default]
    Respect,
    /// Delete the pods that cannot be evicted.
    Override,
}

impl Kubernetes {
    /// How many pods a drain of each node would move, by node name.
    pub async fn pod_counts(&self, nodes: &[Node]) -> Result<BTreeMap<String, usize>> {
        let mut counts = BTreeMap::new();
        for (node, _) in self.pods_to_move(nodes).await? {
            *counts.entry(node.name.clone()).or_default() += 1;
        }
        Ok(counts)
    }

    /// Fails if a drain of the nodes would lose a pod for good. Writes nothing.
    pub async fn check_drain(&self, nodes: &[Node], budgets: Budgets) -> Result<()> {
        refuse_irreplaceable(&self.pods_to_move(nodes).await?, budgets)
    }

    /// Cordons the nodes and returns when their pods have gone. It waits for a budget for as long
    /// as it is polled. If it fails or is dropped, the nodes stay cordoned.
    pub async fn drain(
        &self,
        nodes: &[Node],
        budgets: Budgets,
        progress: &(dyn Fn(String) + Sync),
    ) -> Result<()> {
        self.cordon(nodes).await?;
        let mut drain = Drain {
            kubernetes: self,
            nodes,
            budgets,
            original: None,
            leaving_since: BTreeMap::new(),
        };
        let pace = Pace::polling();
        let mut last_answer = Instant::now();
        loop {
            match drain.advance().await {
                Ok(None) => return Ok(()),
                Ok(Some(state)) => {
                    last_answer = Instant::now();
                    progress(state);
                }
                Err(error) if error.fault == Fault::Invalid => return Err(error),
                Err(error) if last_answer.elapsed() > OUTAGE_LIMIT => return Err(error),
                Err(error) => progress(format!("draining: {error}")),
            }
            pace.pause().await;
        }
    }

    async fn pods_to_move<'a>(&self, nodes: &'a [Node]) -> Result<Vec<(&'a Node, Pod)>> {
        let listings = nodes.iter().map(|node| async move {
            let on_node = ListParams::default().fields(&format!("spec.nodeName={}", node.name));
            let pods = self.list::<Pod>(on_node).await?.into_iter();
            let moving = pods.filter(|pod| treatment(pod) != Treatment::Leave);
            Ok(moving.map(|pod| (node, pod)).collect::<Vec<_>>())
        });
        let listings = futures::stream::iter(listings.collect::<Vec<_>>());
        listings.buffered(CONCURRENCY).try_concat().await
    }
}

struct Drain<'a> {
    kubernetes: &'a Kubernetes,
    nodes: &'a [Node],
    budgets: Budgets,
    /// The UIDs of the pods found first. Names will not do, since a StatefulSet reuses them.
    original: Option<BTreeSet<Option<String>>>,
    leaving_since: BTreeMap<Option<String>, Instant>,
}

impl Drain<'_> {
    /// Evicts what can be evicted now. Describes what remains, if anything does.
    async fn advance(&mut self) -> Result<Option<String>> {
        let mut pods = self.kubernetes.pods_to_move(self.nodes).await?;
        let original =
            (self.original).get_or_insert_with(|| pods.iter().map(|(_, pod)| pod.uid()).collect());
        pods.retain(|(_, pod)| original.contains(&pod.uid()) || !tolerates_cordon(pod));
        pods.retain(|(node, pod)| !self.is_abandoned(node, pod));
        refuse_irreplaceable(&pods, self.budgets)?;
        if pods.is_empty() {
            return Ok(None);
        }
        let evictions: Vec<_> = (pods.iter())
            .filter(|(_, pod)| treatment(pod) != Treatment::Await)
            .map(|(_, pod)| self.evict(pod))
            .collect();
        let evictions = futures::stream::iter(evictions).buffered(CONCURRENCY);
        let obstacles: Vec<_> = evictions.try_collect().await?;
        Ok(Some(match obstacles.into_iter().flatten().next() {
            Some(obstacle) => format!("draining: {obstacle}"),
            None if pods.len() == 1 => "draining: 1 pod left".to_owned(),
            None => format!("draining: {} pods left", pods.len()),
        }))
    }

    /// A broken node never confirms that an evicted pod has stopped.
    fn is_abandoned(&mut self, node: &Node, pod: &Pod) -> bool {
        if node.ready || treatment(pod) != Treatment::Await {
            return false;
        }
        let since = self
            .leaving_since
            .entry(pod.uid())
            .or_insert_with(Instant::now);
        let grace = pod
            .metadata
            .deletion_grace_period_seconds
            .unwrap_or_default();
        since.elapsed() > Duration::from_secs(grace.unsigned_abs() + 30)
    }

    /// Asks for a pod to go, and says why it may not yet.
    async fn evict(&self, pod: &Pod) -> Result<Option<String>> {
        let namespace = pod.namespace().unwrap_or_default();
        let api = Api::<Pod>::namespaced(self.kubernetes.client.clone(), &namespace);
        let only_this_pod = DeleteParams::default().preconditions(Preconditions {
            uid: pod.uid(),
            resource_version: None,
        });
        let eviction = EvictParams {
            delete_options: Some(only_this_pod.clone()),
            ..EvictParams::default()
        };
        let attempt = format!("evict pod {}", full_name(pod));
        let refusal = match api.evict(&pod.name_any(), &eviction).await {
            Ok(_) => return Ok(None),
            // The pod has gone, or another has its name.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => return Ok(None),
            Err(kube::Error::Api(status)) if matches!(status.code, 403 | 429 | 500) => status,
            Err(error) => return Err(explain(&attempt, error)),
        };
        if self.budgets == Budgets::Override {
            let deleted = api.delete(&pod.name_any(), &only_this_pod).await;
            return unless_gone(&attempt, deleted).map(|()| None);
        }
        let mut causes = refusal.details.iter().flat_map(|it| &it.causes);
        let reason = causes
            .next()
            .map_or(&refusal.message, |cause| &cause.message);
        let (reason, pod) = (reason.trim_end_matches('.'), full_name(pod));
        Ok(Some(format!(
            "{reason}, so pod {pod} stays unless --force is given"
        )))
    }
}

fn refuse_irreplaceable(pods: &[(&Node, Pod)], budgets: Budgets) -> Result<()> {
    let mut bare = (pods.iter()).filter(|(_, pod)| treatment(pod) == Treatment::Irreplaceable);
    match bare.next() {
        Some((node, pod)) if budgets == Budgets::Respect => Err(Error::invalid(format!(
            "pod {} on node {} has no controller, so draining would lose it",
            full_name(pod),
            node.name
        ))
        .remedy("Delete or move the pod yourself, or pass --force to let it go.")),
        _ => Ok(()),
    }
}
