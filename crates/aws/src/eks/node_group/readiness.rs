//! Counting a group's Ready nodes.

use std::collections::BTreeMap;

use clusterwright_engine::{Fault, Pace, Result, Step};

use super::{GROUP_LABEL, NodeGroup};
use crate::Aws;

/// How many Ready nodes each managed group has, or only the one named. Nodes that are being
/// retired do not count.
pub(crate) async fn ready_nodes(aws: &Aws, only: Option<&str>) -> Result<BTreeMap<String, u32>> {
    let selector = only.map_or_else(
        || GROUP_LABEL.to_owned(),
        |it| format!("{GROUP_LABEL}={it}"),
    );
    let mut counts = BTreeMap::new();
    for mut node in aws.kubernetes().await?.nodes(&selector).await? {
        if let Some(group) = node.labels.remove(GROUP_LABEL) {
            *counts.entry(group).or_default() += u32::from(node.ready && !node.cordoned_by_us);
        }
    }
    Ok(counts)
}

/// Waits for the nodes that a larger size brings, which EKS's update does not. With Kubernetes out
/// of reach nothing can be drained either, so there is nothing to wait for.
pub(super) async fn await_growth(step: &Step<Aws>, group: &mut NodeGroup) -> Result<()> {
    let pace = Pace::polling();
    loop {
        let ready = match ready_nodes(step.cloud(), Some(&group.name)).await {
            Err(error) if error.fault == Fault::Unreachable => return Ok(()),
            counts => counts?.into_values().sum(),
        };
        if group.desired <= ready {
            return Ok(());
        }
        if !group.issues.is_empty() {
            return Err(group.failure());
        }
        step.progress(format!("{ready} of {} nodes are Ready", group.desired));
        pace.pause().await;
        group.settle(step.cloud()).await?;
    }
}
