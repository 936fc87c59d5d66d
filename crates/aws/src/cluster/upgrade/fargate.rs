//! Fargate gives a pod the control plane's version when it starts, and never another. So its nodes
//! are upgraded by having their pods made anew.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Error, Pace, Result, Step};
use clusterwright_k8s::Budgets;
use clusterwright_nodes::NodeCloud;
use clusterwright_rollout::{Cluster, ClusterState, Eviction, Pod, PodPhase};
use clusterwright_spec::KubernetesVersion;

use super::cohorts::has_compute_type;
use crate::Aws;

impl Aws {
    /// Evicts the pods that Fargate runs at another version: one of each workload at a time, and the
    /// next only when that workload is whole again.
    pub async fn renew_fargate(step: &Step<Self>, version: KubernetesVersion) -> Result<()> {
        let aws = step.cloud();
        let cluster = aws.kubernetes().await?.follow().await?;
        let nodes = aws.nodes().await?;
        let old = nodes.iter().filter(|it| {
            has_compute_type(it, "fargate") && it.kubelet_minor != Some(version.minor)
        });
        let old = BTreeSet::from_iter(old.map(|it| it.name.as_str()));
        let is_old = |pod: &Pod| pod.node.as_deref().is_some_and(|it| old.contains(it));

        let state = cluster.state()?;
        let (due, left): (Vec<_>, Vec<_>) = running(&state)
            .filter(|it| is_old(it))
            .partition(|it| comes_back(it));
        if let Some(pod) = left.first() {
            step.warn(format!(
                "Fargate keeps the old version for {} that no controller would make anew, such as {pod}.",
                if left.len() == 1 { "1 pod".to_owned() } else { format!("{} pods", left.len()) }
            ));
        }
        let workloads =
            BTreeSet::from_iter(due.iter().filter_map(|it| it.workload().map(str::to_owned)));
        drop(state);
        let (mut evicted, mut pace) = (BTreeSet::new(), Pace::polling());
        loop {
            let (state, mut waits) = (cluster.state()?, Vec::new());
            let mut members: BTreeMap<&str, Vec<&Pod>> = BTreeMap::new();
            for pod in running(&state) {
                pod.workload()
                    .filter(|it| workloads.contains(*it))
                    .into_iter()
                    .for_each(|it| members.entry(it).or_default().push(pod));
            }
            for pods in members.values() {
                let in_flight = pods.iter().find(|it| {
                    it.deleting || evicted.contains(&it.uid) || !it.ready && !is_old(it)
                });
                match (in_flight, pods.iter().find(|it| is_old(it))) {
                    (Some(pod), _) => waits.push(format!(
                        "waiting for {pod} to {}",
                        if is_old(pod) { "stop" } else { "be ready" }
                    )),
                    (None, None) => {}
                    (None, Some(pod)) => {
                        if let Eviction::Refused(reason) = cluster.evict(pod).await? {
                            if aws.budgets == Budgets::Respect {
                                waits.push(format!("{pod} cannot be evicted: {reason}"));
                                continue;
                            }
                            cluster.delete(pod).await?;
                        }
                        evicted.insert(pod.uid.clone());
                        waits.push(format!("evicted {pod}"));
                        pace = Pace::polling();
                    }
                }
            }
            let Some(wait) = waits.first() else {
                return Ok(());
            };
            if pace.waited() >= aws.campaign.policy().join_timeout {
                return Err(Error::invalid(format!(
                    "nothing has moved for {} minutes: {wait}",
                    pace.waited().as_secs() / 60
                ))
                .remedy("Remove the cause, and run the command again."));
            }
            step.progress(wait);
            drop(members);
            drop(state);
            pace.pause().await;
        }
    }
}

fn running(state: &ClusterState) -> impl Iterator<Item = &Pod> {
    state
        .pods
        .values()
        .filter(|it| it.phase != PodPhase::Finished)
}

/// A Job's pod would lose its work, and ends by itself.
fn comes_back(pod: &Pod) -> bool {
    pod.workload().is_some_and(|it| !it.starts_with("Job "))
}
