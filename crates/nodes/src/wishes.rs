//! What a command asks beyond what the files say.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_spec::{Amount, KubernetesVersion};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Waypoint;

/// The rotation that each group is to reach, until a run has finished. With it, a `rotate` that is
/// run again goes on where it stopped instead of starting over.
pub const ROTATIONS_PIN: &str = "rotations";

/// What a command asks beyond what the files say. A saved plan keeps it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Wishes {
    /// Whether groups move to the newest image of the sort that they have.
    pub update_images: bool,
    /// Whether addons move to the newest version that `latest` or a partial version allows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub update_addons: bool,
    /// The groups whose nodes are replaced although nothing has changed.
    pub rotate: BTreeSet<String>,
    /// Outranks every `Rollout`'s `maxSurge`.
    pub max_surge: Option<Amount>,
    /// Outranks every `Rollout`'s `maxUnavailable`.
    pub max_unavailable: Option<Amount>,
    /// A source that a self-managed cluster's API admits while the run lasts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temporary_access: Option<Ipv4Net>,
    /// What may be pruned from the platform although it holds data.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub allow_prune: BTreeSet<Precious>,
    /// The codes of the findings that are not to stop an upgrade.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub waive: BTreeSet<String>,
    /// The version to move to, which outranks the files'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade_to: Option<KubernetesVersion>,
    /// The snapshot that a self-managed cluster's etcd is to start again from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<String>,
    /// The version that a graph is to be drawn for, where that may not be the files'.
    #[serde(skip)]
    pub waypoint: Option<Waypoint>,
    /// The node that the caller runs on, which goes after all others.
    #[serde(skip)]
    pub last_node: Option<String>,
}

/// The objects that are pruned only on request, since they take data with them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Precious {
    /// PersistentVolumeClaims and PersistentVolumes.
    Claims,
    /// Namespaces.
    Namespaces,
    /// CustomResourceDefinitions.
    Crds,
}

impl std::fmt::Display for Precious {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Wishes {
    /// The rotation that a group is to reach, given the one that it launches if it exists. Machines
    /// of an earlier one are outdated.
    pub fn rotation(
        &self,
        group: &str,
        now: Option<u32>,
        pins: &mut BTreeMap<String, Value>,
    ) -> u32 {
        let Some(now) = now else { return 0 };
        if !self.rotate.contains(group) {
            return now;
        }
        let pinned = pins
            .get(ROTATIONS_PIN)
            .and_then(|it| serde_json::from_value(it.clone()).ok());
        let mut pinned: BTreeMap<String, u32> = pinned.unwrap_or_default();
        let rotation = pinned
            .get(group)
            .copied()
            .filter(|it| *it >= now)
            .unwrap_or(now + 1);
        pinned.insert(group.to_owned(), rotation);
        pins.insert(ROTATIONS_PIN.to_owned(), json!(pinned));
        rotation
    }
}
