//! What each sort of cluster tells of itself for a change of version.

use clusterwright_engine::Key;
use clusterwright_k8s::Node;
use clusterwright_rollout::MachineId;
use clusterwright_spec::KubernetesVersion;
use serde::{Deserialize, Serialize};

/// How many minor versions a kubelet may trail the control plane by.
pub const SKEW_LIMIT: u32 = 3;

/// A version that a graph is drawn for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Waypoint {
    /// The version.
    pub version: KubernetesVersion,
    /// Whether the files are written for it. If not, the releases that they pin do not count.
    pub is_last: bool,
    /// Whether managed groups and addons follow. Outside an upgrade they stay as they are.
    pub is_upgrade: bool,
}

/// Where a cluster's versions stand.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    /// The control plane's version, or the older of its two while it moves.
    pub version: KubernetesVersion,
    /// Whether it is busy with a change, of its version or of anything else.
    pub is_busy: bool,
    /// Whether some of its machines already serve the next version.
    pub is_half_way: bool,
    /// Whether the cloud runs it, and has addons that follow it.
    pub is_hosted: bool,
}

/// Nodes that are replaced together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cohort {
    /// The group's key. Fargate's nodes and those of others have none of ours.
    pub key: Key,
    /// When they are replaced.
    pub pacing: Pacing,
    /// Its oldest version, if it has nodes or the cloud says.
    pub version: Option<KubernetesVersion>,
    /// The version of its newest node.
    pub newest: Option<KubernetesVersion>,
    /// False while a change of it is unfinished.
    pub is_settled: bool,
    /// The machines of its nodes.
    pub machines: Vec<MachineId>,
}

/// When a [`Cohort`] is replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pacing {
    /// With the control plane: its own machines, or Auto Mode's.
    ControlPlane,
    /// At each minor version, as EKS asks of managed groups.
    Level,
    /// At the end, and before that only when it would fall too far behind.
    Lazy,
    /// Like [`Self::Lazy`], by having its pods made anew.
    Fargate,
    /// At the end alone, since the files pin its image or no longer have it.
    Last,
    /// Never by us.
    Foreign,
    /// Not on the way by us, although EKS wants it level.
    Unlevelled,
}

/// What a preflight looks for. The codes never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "docs/upgrades.md describes each")]
pub enum Concern {
    RemovedApi,
    AddonUnavailable,
    ImageUnavailable,
    VersionSkew,
    BlockingBudget,
    FreeAddresses,
    EksInsight,
    Unhealthy,
    NotChecked,
}

/// Something that a preflight has found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its [`Concern::code`].
    pub code: String,
    /// Whether it stops the upgrade.
    pub severity: Severity,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

/// Whether a [`Finding`] stops an upgrade.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Severity {
    /// It does.
    Error,
    /// It would, had the user not waived its code.
    Waived,
    /// It does not.
    Warning,
}

impl Cohort {
    /// A settled one of these nodes.
    pub fn of<'a>(key: Key, pacing: Pacing, nodes: impl Iterator<Item = &'a Node>) -> Self {
        let nodes = Vec::from_iter(nodes);
        let minors = nodes.iter().filter_map(|it| it.kubelet_minor);
        let versions = minors.map(|minor| KubernetesVersion { minor });
        Self {
            key,
            pacing,
            version: versions.clone().min(),
            newest: versions.max(),
            is_settled: true,
            machines: nodes
                .iter()
                .map(|it| MachineId(it.machine.clone()))
                .collect(),
        }
    }
}

impl Concern {
    /// All of them.
    pub const ALL: [Self; 9] = [
        Self::RemovedApi,
        Self::AddonUnavailable,
        Self::ImageUnavailable,
        Self::VersionSkew,
        Self::BlockingBudget,
        Self::FreeAddresses,
        Self::EksInsight,
        Self::Unhealthy,
        Self::NotChecked,
    ];

    /// What `--waive` takes.
    pub fn code(self) -> &'static str {
        match self {
            Self::RemovedApi => "removed-api",
            Self::AddonUnavailable => "addon-unavailable",
            Self::ImageUnavailable => "image-unavailable",
            Self::VersionSkew => "version-skew",
            Self::BlockingBudget => "blocking-budget",
            Self::FreeAddresses => "free-addresses",
            Self::EksInsight => "eks-insight",
            Self::Unhealthy => "unhealthy",
            Self::NotChecked => "not-checked",
        }
    }

    /// A finding that stops the upgrade.
    pub fn error(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding {
            code: self.code().to_owned(),
            severity: Severity::Error,
            message: message.into(),
            remedy: remedy.into(),
        }
    }

    /// One that does not.
    pub fn warning(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding {
            severity: Severity::Warning,
            ..self.error(message, remedy)
        }
    }
}
