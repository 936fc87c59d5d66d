//! How a cluster is doing, and waiting until its nodes are Ready.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_eks::types::{AddonStatus, ClusterStatus, NodegroupStatus};
use clusterwright_engine::{
    Change, Error, Event, Events, Fault, Inventory, Pace, Resource, Result,
};
use serde::Serialize;

use crate::Aws;
use crate::account::gather;
use crate::eks::{Addon, Cluster, NodeGroup, ready_nodes};

/// How long a public endpoint may fail before it counts as out of reach. A new one can flap.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(30);

/// What EKS and Kubernetes say about a cluster.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Health {
    /// EKS's status, such as `ACTIVE`.
    pub status: String,
    /// The Kubernetes version.
    pub version: String,
    /// The API's URL.
    pub endpoint: Option<String>,
    /// The problems that EKS reports.
    pub issues: Vec<String>,
    /// Why Kubernetes could not be asked, if it could not.
    pub kubernetes_error: Option<Error>,
    /// The node groups.
    pub node_groups: Vec<GroupHealth>,
    /// The addons.
    pub addons: Vec<AddonHealth>,
    /// Whether everything is active, and every node is known to be Ready.
    pub healthy: bool,
}

/// What EKS and Kubernetes say about a node group.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GroupHealth {
    /// Its name.
    pub name: String,
    /// EKS's status.
    pub status: String,
    /// Its instance types.
    pub instance_types: Vec<String>,
    /// How many nodes are Ready, if Kubernetes could be asked.
    pub ready: Option<u32>,
    /// How many there should be.
    pub desired: u32,
    /// The fewest.
    pub min: u32,
    /// The most.
    pub max: u32,
    /// The problems that EKS reports.
    pub issues: Vec<String>,
}

/// What EKS says about an addon.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct AddonHealth {
    /// Its name.
    pub name: String,
    /// EKS's status.
    pub status: String,
    /// Its version.
    pub version: String,
    /// The problems that EKS reports.
    pub issues: Vec<String>,
}

impl Aws {
    /// Judges the cluster, if it has a control plane.
    pub async fn health(&self, live: &Inventory<Self>) -> Option<Health> {
        let cluster = live.get::<Cluster>(&self.cluster)?;
        let counts = ready_nodes(self, None).await;
        let ready = |name: &str| {
            counts
                .as_ref()
                .ok()
                .map(|it| it.get(name).copied().unwrap_or(0))
        };
        let group = |(name, group): (&str, &NodeGroup)| GroupHealth {
            name: name.to_owned(),
            status: group.status.to_string(),
            instance_types: group.instance_types.clone(),
            ready: ready(name),
            desired: group.desired,
            min: group.min,
            max: group.max,
            issues: group.issues.clone(),
        };
        let addon = |(name, addon): (&str, &Addon)| AddonHealth {
            name: name.to_owned(),
            status: addon.status.to_string(),
            version: addon.version.clone(),
            issues: addon.issues.clone(),
        };
        let is_whole = |(name, group): (&str, &NodeGroup)| {
            group.status == NodegroupStatus::Active && ready(name) >= Some(group.desired)
        };
        Some(Health {
            healthy: cluster.status == ClusterStatus::Active
                && live.all::<NodeGroup>().all(is_whole)
                && live
                    .all::<Addon>()
                    .all(|(_, addon)| addon.status == AddonStatus::Active),
            status: cluster.status.to_string(),
            version: cluster.version.clone(),
            endpoint: cluster
                .endpoint
                .as_ref()
                .map(|endpoint| endpoint.url.clone()),
            issues: cluster.issues.clone(),
            node_groups: live.all().map(group).collect(),
            addons: live.all().map(addon).collect(),
            kubernetes_error: counts.err(),
        })
    }

    /// Waits until each group whose nodes these changes add or replace has as many Ready nodes as
    /// it should. If Kubernetes is out of reach, EKS's word has to do, and a warning says so.
    pub async fn await_nodes(&self, changes: &[Change], events: &Events) -> Result<()> {
        let adds_nodes = |it: &&Change| {
            it.kind == NodeGroup::KIND
                && ["desiredCapacity", "launchTemplateVersion", "status"]
                    .iter()
                    .any(|field| it.touches(field))
        };
        let mut waiting =
            BTreeSet::from_iter(changes.iter().filter(adds_nodes).map(|it| it.name.clone()));
        let pace = Pace::polling();
        let mut patience = None;
        while !waiting.is_empty() {
            let groups = gather(waiting.iter().map(|name| NodeGroup::describe(self, name))).await?;
            let counts = match ready_nodes(self, None).await {
                Ok(counts) => counts,
                Err(error) => {
                    let patience = match patience {
                        Some(known) => known,
                        None => {
                            *patience.insert(pace.waited() + self.endpoint_patience(&error).await?)
                        }
                    };
                    if pace.waited() >= patience {
                        events.send(Event::Warning(format!(
                            "The nodes were not checked, because {error}"
                        )));
                        return Ok(());
                    }
                    pace.pause().await;
                    continue;
                }
            };
            patience = None;
            let ready = |group: &NodeGroup| counts.get(&group.name).copied().unwrap_or(0);
            let short = Vec::from_iter(groups.iter().filter(|group| ready(group) < group.desired));
            if let Some(broken) = short.iter().find(|group| !group.issues.is_empty()) {
                let Error {
                    message, remedy, ..
                } = broken.failure();
                let message = format!("node group {} lacks nodes, as {message}", broken.name);
                return Err(Error {
                    fault: Fault::Invalid,
                    message,
                    remedy,
                });
            }
            waiting = short.iter().map(|group| group.name.clone()).collect();
            if !short.is_empty() {
                let states = short
                    .iter()
                    .map(|it| format!("{} {}/{}", it.name, ready(it), it.desired));
                let states = Vec::from_iter(states).join(", ");
                events.send(Event::Waiting(format!(
                    "waiting for nodes to be Ready: {states}"
                )));
                pace.pause().await;
            }
        }
        Ok(())
    }

    /// An endpoint that admits only some addresses is simply closed to the others.
    async fn endpoint_patience(&self, error: &Error) -> Result<Duration> {
        let access = Cluster::describe(self).await?.map(|cluster| cluster.access);
        let is_open = access
            .is_some_and(|it| it.public && it.public_cidrs.iter().any(|it| it.prefix_len() == 0));
        Ok(if is_open || error.fault != Fault::Unreachable {
            ENDPOINT_PATIENCE
        } else {
            Duration::ZERO
        })
    }
}
