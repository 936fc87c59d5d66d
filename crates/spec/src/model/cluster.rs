use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use ipnet::Ipv4Net;

use super::{
    Addon, AutoMode, Capability, Connectivity, ControlPlane, DevicePlugins, Fargate, Identity,
    Network, NodeGroup, RolloutSettings,
};

/// Cloud tags by key.
pub type Tags = BTreeMap<String, String>;

/// An EKS cluster.
#[derive(Debug, Clone, PartialEq)]
pub struct EksCluster {
    /// The cluster's name in EKS.
    pub name: String,
    /// The AWS region.
    pub region: String,
    /// The control plane's version.
    pub version: VersionChoice,
    /// Tags for everything the cluster owns.
    pub tags: Tags,
    /// Where the cluster runs.
    pub network: Network,
    /// How it uses that network.
    pub connectivity: Connectivity,
    /// Who can reach the Kubernetes API.
    pub endpoint: EndpointAccess,
    /// The settings of the part that EKS runs.
    pub control_plane: ControlPlane,
    /// Who may use it, and what its pods may do in AWS.
    pub identity: Identity,
    /// The addons that the file lists, in its order, then the default ones that it does not.
    pub addons: Vec<Addon>,
    /// Whether `addons` was given the default ones.
    pub default_addons: bool,
    /// Which device plugins are installed when a group needs them.
    pub device_plugins: DevicePlugins,
    /// Where pods run without nodes.
    pub fargate: Fargate,
    /// Whether EKS itself provides nodes.
    pub auto_mode: Option<AutoMode>,
    /// The controllers that EKS runs for it.
    pub capabilities: Vec<Capability>,
    /// The sections that another tool must see to. A new cluster cannot have any.
    pub managed_elsewhere: Vec<ManagedElsewhere>,
    /// Where the cluster looks up who may use it.
    pub authentication: Option<AuthenticationMode>,
    /// `managedNodeGroups`, then `nodeGroups`, then the `InstanceGroup`s, each in the files' order.
    pub node_groups: Vec<NodeGroup>,
    /// The cluster-wide `Rollout`, for groups that have left the files.
    pub rollout: RolloutSettings,
    /// How many nodes may be in replacement at once, over all groups.
    pub max_nodes_in_replacement: Option<u32>,
}

impl EksCluster {
    /// Whether the file turns Auto Mode on.
    pub fn has_auto_mode(&self) -> bool {
        matches!(self.auto_mode, Some(AutoMode::On { .. }))
    }
}

/// A section of the file that Clusterwright does not act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ManagedElsewhere {
    /// Flux.
    GitOps,
    /// Karpenter.
    Karpenter,
}

impl ManagedElsewhere {
    /// The section's key in the file.
    pub fn field(self) -> &'static str {
        match self {
            Self::GitOps => "gitops",
            Self::Karpenter => "karpenter",
        }
    }
}

/// Where a cluster looks up who may use it. EKS moves a cluster only to a later mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AuthenticationMode {
    /// In the `aws-auth` ConfigMap.
    ConfigMap,
    /// In both places.
    ApiAndConfigMap,
    /// In access entries.
    Api,
}

/// The Kubernetes version that a file asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VersionChoice {
    /// Omitted or `auto`.
    Default,
    /// The newest that EKS offers at creation.
    Latest,
    /// This version.
    Exact(KubernetesVersion),
}

/// A minor release of Kubernetes 1, such as 1.34.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct KubernetesVersion {
    /// The number after `1.`.
    pub minor: u32,
}

impl KubernetesVersion {
    /// What eksctl creates when a file names no version.
    pub const DEFAULT: Self = Self { minor: 34 };

    /// The minor version after it.
    #[must_use]
    pub fn next(self) -> Self {
        Self {
            minor: self.minor + 1,
        }
    }
}

impl From<KubernetesVersion> for String {
    fn from(version: KubernetesVersion) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for KubernetesVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
            .map_err(|()| format!("expected a minor version such as {}", Self::DEFAULT))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

impl FromStr for KubernetesVersion {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let minor = text.strip_prefix("1.").ok_or(())?;
        let version = Self {
            minor: minor.parse().map_err(|_| ())?,
        };
        (version.to_string() == text).then_some(version).ok_or(())
    }
}

/// Who can reach the Kubernetes API.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EndpointAccess {
    /// Reachable from the internet.
    pub public: bool,
    /// Reachable from inside the VPC.
    pub private: bool,
    /// The sources that the public endpoint admits: sorted, distinct and never empty.
    pub public_cidrs: Vec<Ipv4Net>,
}
