/// What only a group that EKS manages can say.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Managed {
    /// A launch template that someone else made. The group's own settings for disks, the metadata
    /// service and the machines' name are then only defaults, and do not apply.
    pub launch_template: Option<SuppliedTemplate>,
    /// The release of EKS's image, such as `1.34.1-20251103`.
    pub release_version: Option<String>,
    /// EKS's `amiType`, where the file does not leave it to the family and the instance type.
    pub image_type: Option<String>,
    /// The nodes' version of Kubernetes, where the file states one apart from the cluster's.
    pub version: Option<super::KubernetesVersion>,
    /// Whether and how EKS repairs unhealthy nodes.
    pub repair: Option<NodeRepair>,
}

/// A launch template that someone else made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SuppliedTemplate {
    /// Its id.
    pub id: String,
    /// Its version. The template's default one unless stated.
    pub version: Option<u32>,
}

/// How EKS repairs a group's unhealthy nodes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NodeRepair {
    /// Whether it does.
    pub enabled: bool,
    /// How many nodes may be unhealthy before it stops.
    pub max_unhealthy: Option<super::Amount>,
    /// How many nodes it repairs at once.
    pub max_parallel: Option<super::Amount>,
    /// What it does about particular faults, in the file's order.
    pub overrides: Vec<RepairOverride>,
}

/// What EKS does about one fault.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RepairOverride {
    /// The node's condition, such as `NetworkingReady`.
    pub condition: String,
    /// The reason that the monitoring agent gives.
    pub reason: String,
    /// How long it waits first.
    pub wait_minutes: u32,
    /// `Replace`, `Reboot` or `NoAction`.
    pub action: String,
}
