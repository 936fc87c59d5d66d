use std::collections::{BTreeMap, BTreeSet};

use super::{
    Boot, CapacityReservation, ImageChoice, InstanceSelector, Managed, Placement, RolloutSettings,
    SecurityGroups, SelfManaged, Ssh, Tags,
};

/// A set of like machines.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeGroup {
    /// Unique within the cluster. That of an `InstanceGroup` is `NAMESPACE.NAME`.
    pub name: String,
    /// Where the files describe it, such as `managedNodeGroups[0]` or `InstanceGroup[ns.name]`.
    pub field: String,
    /// Instance types, most preferred first. Empty only if `instance_selector` or a supplied launch
    /// template decides them.
    pub instance_types: Vec<String>,
    /// Picks the instance types. Any that the file lists too must be among those that it picks.
    pub instance_selector: Option<InstanceSelector>,
    /// Whether a managed group's machines are spot instances. Others have a [`super::Purchase`].
    pub spot: bool,
    /// The operating system.
    pub image_family: Option<ImageFamily>,
    /// How many machines there are.
    pub sizes: Sizes,
    /// Node labels, including those that the file's format adds.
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
    /// Limits the group to these subnets, by id or by their key in `vpc.subnets`. An
    /// `InstanceGroup` gives ids or `Name` tags.
    pub subnets: Vec<String>,
    /// Puts a self-managed group in these local zones of the cluster. Excludes `zones` and `subnets`.
    pub local_zones: Vec<String>,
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
    /// The machines' image. A managed group's is the recommended one or an id.
    pub image: ImageChoice,
    /// The ARN or name of an instance profile that someone else made. Never a managed group's.
    pub instance_profile: Option<String>,
    /// The machines' security groups.
    pub security_groups: SecurityGroups,
    /// The key that may log in.
    pub ssh: Option<Ssh>,
    /// Where EC2 puts the machines.
    pub placement: Placement,
    /// Whether the group's tags tell Cluster Autoscaler its labels and taints.
    pub advertised: bool,
    /// The suspended scaling processes, by AWS's names.
    pub suspended: BTreeSet<String>,
    /// What a machine does when it first starts.
    pub boot: Boot,
    /// Which reserved capacity the machines use.
    pub capacity_reservation: Option<CapacityReservation>,
    /// Whether that reservation is a Capacity Block.
    pub capacity_block: bool,
    /// Whether the machines get as many Elastic Fabric Adapters as they can have.
    pub efa: bool,
    /// The settings of a group that EKS manages. Any other group has the default.
    pub managed: Managed,
    /// The settings of a group that EKS does not manage.
    pub self_managed: Option<SelfManaged>,
    /// The group's `Rollout`, over its own `strategy` or `updateConfig`, over the cluster's `Rollout`.
    pub rollout: RolloutSettings,
}

impl NodeGroup {
    /// Whether an `InstanceGroup` describes it, with either provisioner.
    pub fn is_instance_group(&self) -> bool {
        self.name.contains('.')
    }
}

impl ImageFamily {
    /// The family of one of EKS's `amiType`s.
    pub fn of_image_type(image_type: &str) -> Option<Self> {
        let mut words = image_type.split('_');
        match words.next()? {
            "AL2023" => Some(Self::AmazonLinux2023),
            "AL2" => Some(Self::AmazonLinux2),
            "BOTTLEROCKET" if image_type.ends_with("_FIPS") => Some(Self::BottlerocketFips),
            "BOTTLEROCKET" => Some(Self::Bottlerocket),
            "WINDOWS" => Some(Self::Windows {
                core: words.next()? == "CORE",
                year: words.next()?.parse().ok()?,
            }),
            _ => None,
        }
    }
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
    /// Bottlerocket with FIPS 140-3 cryptography.
    BottlerocketFips,
    /// Canonical's images for EKS.
    Ubuntu {
        /// Such as `24.04`.
        release: &'static str,
        /// Whether it is Ubuntu Pro.
        pro: bool,
    },
    /// Windows Server.
    Windows {
        /// Such as 2022.
        year: u16,
        /// Whether it is Server Core rather than the full edition.
        core: bool,
    },
}

/// The bounds and size of a group: `min <= desired <= max`. A managed group's `max` is not 0.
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
    /// The size in GiB, or 0 for that of its snapshot.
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
    /// Whether it is deleted with its machine.
    pub delete_on_termination: Option<bool>,
    /// Where the machine mounts it.
    pub mount: Option<Mount>,
}

/// How a volume is formatted and mounted at first boot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    /// What it is formatted as.
    pub file_system: FileSystem,
    /// An absolute path.
    pub path: String,
    /// Whether it is mounted again after a reboot.
    pub persistent: bool,
}

/// What a volume is formatted as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileSystem {
    /// `xfs`
    Xfs,
    /// `ext4`
    Ext4,
}

/// The IAM role of a group's machines.
#[derive(Debug, Clone, PartialEq)]
pub enum NodeRole {
    /// A role made for the group.
    Managed(ManagedRole),
    /// A role that someone else made: its ARN or, in an `InstanceGroup`, its name.
    Supplied(String),
    /// Whichever role the supplied instance profile holds.
    OfProfile,
}

/// What the file says about a role made for a group.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ManagedRole {
    /// The role's name. One is derived from the cluster and group by default.
    pub name: Option<String>,
    /// Managed policies that take the place of the default set, unless empty.
    pub policy_arns: Vec<String>,
    /// Managed policies on top of the default set: ARNs, or the names of AWS's own.
    pub extra_policies: Vec<String>,
    /// Whether the default set lacks the CNI's policy, because the CNI has a role of its own.
    pub without_cni: bool,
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
