use std::collections::{BTreeMap, BTreeSet};

use super::Tags;

/// A set of like machines.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeGroup {
    /// Unique within the cluster.
    pub name: String,
    /// The path of its entry in the document, such as `managedNodeGroups[0]`.
    pub field: String,
    /// One or more instance types, most preferred first.
    pub instance_types: Vec<String>,
    /// Whether the machines are spot instances.
    pub spot: bool,
    /// The operating system.
    pub image_family: Option<ImageFamily>,
    /// How many machines there are.
    pub sizes: Sizes,
    /// Node labels, eksctl's two included.
    pub labels: BTreeMap<String, String>,
    /// Node taints, sorted.
    pub taints: Vec<Taint>,
    /// Tags for the group and its machines, without the cluster's.
    pub tags: Tags,
    /// The `Name` tag of each machine.
    pub instance_name: String,
    /// The disk that holds containers.
    pub volume: Volume,
    /// Further disks, each with a device name.
    pub additional_volumes: Vec<Volume>,
    /// Whether the machines go in private subnets.
    pub private_networking: bool,
    /// Limits the group to these zones. Excludes `subnets`.
    pub zones: Vec<String>,
    /// Limits the group to these subnets, by id or by their key in `vpc.subnets`.
    pub subnets: Vec<String>,
    /// The machines' identity.
    pub role: NodeRole,
    /// Whether the metadata service refuses calls without a token.
    pub require_metadata_token: bool,
    /// Whether pods are kept from the metadata service.
    pub block_pod_metadata: bool,
    /// Whether the machines are EBS-optimised. The instance type decides by default.
    pub ebs_optimized: Option<bool>,
    /// Whether CloudWatch samples the machines every minute.
    pub detailed_monitoring: Option<bool>,
    /// How many nodes EKS may take away at once during an update.
    pub max_unavailable: Option<MaxUnavailable>,
}

/// A node's operating system.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageFamily {
    /// The default.
    AmazonLinux2023,
    /// Published up to Kubernetes 1.32.
    AmazonLinux2,
    /// Keeps containers on a second disk.
    Bottlerocket,
}

/// The bounds and size of a group: `min <= desired <= max` and `max >= 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sizes {
    /// The fewest machines.
    pub min: u32,
    /// The most machines.
    pub max: u32,
    /// `desiredCapacity`, if the file gives it. A new group starts at `min` otherwise.
    pub desired: Option<u32>,
}

/// How many of a group's nodes an update may take away at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MaxUnavailable {
    /// This many, from 1 to 100.
    Nodes(u32),
    /// This share of them, from 1 to 100.
    Percent(u32),
}

/// Keeps pods off a node unless they tolerate it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Taint {
    /// The taint's key.
    pub key: String,
    /// The taint's value, which may be empty.
    pub value: String,
    /// What happens to pods without the toleration.
    pub effect: TaintEffect,
}

/// What a taint does to pods that do not tolerate it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaintEffect {
    /// New pods stay away.
    NoSchedule,
    /// New pods go elsewhere if they can.
    PreferNoSchedule,
    /// Running pods leave too.
    NoExecute,
}

/// An EBS volume.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Volume {
    /// The device name. The image family decides by default.
    pub device: Option<String>,
    /// The size in GiB.
    pub size_gib: u32,
    /// The EBS type, such as `gp3`.
    pub volume_type: String,
    /// Provisioned operations per second, for the types that take it.
    pub iops: Option<u32>,
    /// Provisioned MiB per second, for gp3.
    pub throughput: Option<u32>,
    /// Whether it is encrypted. The account's setting decides by default.
    pub encrypted: Option<bool>,
    /// The key that encrypts it.
    pub kms_key: Option<String>,
    /// The snapshot it starts from.
    pub snapshot: Option<String>,
}

/// The IAM role of a group's machines.
#[derive(Debug, Clone, PartialEq)]
pub enum NodeRole {
    /// A role made for the group.
    Managed(ManagedRole),
    /// The ARN of a role that someone else made.
    Supplied(String),
}

/// What the file says about a role made for a group.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ManagedRole {
    /// The role's name. One is derived from the cluster and group by default.
    pub name: Option<String>,
    /// Managed policies that take the place of the default set, unless empty.
    pub policy_arns: Vec<String>,
    /// An inline policy document.
    pub inline_policy: Option<serde_json::Value>,
    /// Permissions for well-known cluster software.
    pub addon_policies: BTreeSet<AddonPolicy>,
    /// The ARN of the role's permissions boundary.
    pub permissions_boundary: Option<String>,
}

/// An entry of `iam.withAddonPolicies`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddonPolicy {
    /// `appMesh`
    AppMesh,
    /// `appMeshPreview`
    AppMeshPreview,
    /// `autoScaler`
    AutoScaler,
    /// `certManager`
    CertManager,
    /// `cloudWatch`
    CloudWatch,
    /// `ebs`
    Ebs,
    /// `efs`
    Efs,
    /// `externalDNS`
    ExternalDns,
    /// `fsx`
    Fsx,
    /// `imageBuilder`
    ImageBuilder,
    /// `awsLoadBalancerController`, or its older name `albIngress`
    LoadBalancerController,
    /// `xRay`
    XRay,
}
