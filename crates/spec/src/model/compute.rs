use std::collections::BTreeMap;

use super::{Role, Tags};

/// Where pods run without nodes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fargate {
    /// The profiles, in the file's order.
    pub profiles: Vec<FargateProfile>,
    /// The role of the profiles that name none. A new one can have only a boundary.
    pub role: Role,
}

/// Says which pods run on Fargate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FargateProfile {
    /// Where the file describes it, such as `fargateProfiles[0]`.
    pub field: String,
    /// Its name in EKS, or an `InstanceGroup`'s `NAMESPACE.NAME`.
    pub name: String,
    /// One to five selectors. A pod needs to match one.
    pub selectors: Vec<FargateSelector>,
    /// The ids of its subnets, or none for all of the cluster's private ones.
    pub subnets: Vec<String>,
    /// The ARN of a pod execution role that takes the place of [`Fargate::role`].
    pub role: Option<String>,
    /// Its tags, without the cluster's.
    pub tags: Tags,
}

/// Picks pods. `*` and `?` are wildcards throughout.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FargateSelector {
    /// The pods' namespace.
    pub namespace: String,
    /// Up to five labels, all of which a pod must have.
    pub labels: BTreeMap<String, String>,
}

/// Whether EKS itself provides nodes, load balancers and volumes.
#[derive(Debug, Clone, PartialEq)]
pub enum AutoMode {
    /// It does not.
    Off,
    /// It does.
    On {
        /// The built-in pools, `general-purpose` and `system`, sorted. Both unless stated.
        node_pools: Vec<String>,
        /// The role of those pools' nodes, if there are pools. A new one can have only a boundary.
        node_role: Option<Role>,
    },
}
