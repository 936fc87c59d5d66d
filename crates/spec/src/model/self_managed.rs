use std::collections::{BTreeMap, BTreeSet};

use super::Tags;

/// What only a group with an Auto Scaling group of its own can say.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SelfManaged {
    /// The `InstanceGroup` that describes it. eksctl's `nodeGroups` have none.
    pub instance_group: Option<InstanceGroupName>,
    /// How the machines are paid for.
    pub purchase: Purchase,
    /// Whether Auto Scaling replaces spot instances that are likely to be interrupted.
    pub capacity_rebalance: bool,
    /// The ARNs of License Manager configurations.
    pub licences: Vec<String>,
    /// How the metadata service answers.
    pub metadata: MetadataOptions,
    /// `standard` or `unlimited`, for burstable types.
    pub cpu_credits: Option<String>,
    /// Whether the machines can run Nitro Enclaves.
    pub enclave: bool,
    /// The seconds after which Auto Scaling replaces a machine.
    pub max_instance_lifetime: Option<u32>,
    /// Tags for what a launch creates, by EC2's resource type.
    pub resource_tags: BTreeMap<String, Tags>,
    /// Whether the group has the tags by which Cluster Autoscaler finds it.
    pub discoverable: bool,
    /// The group metrics to collect, by AWS's names.
    pub metrics: BTreeSet<String>,
    /// Pauses in a machine's launch or termination.
    pub hooks: Vec<LifecycleHook>,
    /// Stopped machines that are kept ready.
    pub warm_pool: Option<WarmPool>,
    /// The ARNs of target groups that the machines join.
    pub target_groups: BTreeSet<String>,
    /// The names of Classic Load Balancers that the machines join.
    pub classic_balancers: BTreeSet<String>,
    /// Whether outdated nodes must be left running.
    pub replacement_locked: bool,
    /// What replaces outdated nodes in place of a rollout. Only the controller has one.
    pub custom_strategy: Option<CustomStrategy>,
    /// Whether the file says anything about disks.
    pub states_volumes: bool,
    /// Whether the file says anything about the role or the instance profile.
    pub states_role: bool,
}

/// The name of an `InstanceGroup` document.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceGroupName {
    /// `metadata.namespace`, or `default`.
    pub namespace: String,
    /// `metadata.name`.
    pub name: String,
}

impl InstanceGroupName {
    /// From the name of a group or of a Fargate profile. Only an `InstanceGroup`'s has a dot.
    pub fn in_full_name(name: &str) -> Option<Self> {
        let (namespace, name) = name.split_once('.')?;
        Some(Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    /// `NAMESPACE.NAME`, as in keys.
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.namespace, self.name)
    }
}

/// The `crd` strategy: an object that has another controller replace the nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CustomStrategy {
    /// A Go template of the object.
    pub template: String,
    /// The plural of its kind.
    pub plural: String,
    /// The keys that lead to the field that says how it has ended.
    pub status_path: Vec<String>,
    /// That field's value once it has succeeded, in any letter case.
    pub success: String,
    /// Its value once it has failed.
    pub failure: Option<String>,
    /// What becomes of an earlier one that is still at work.
    pub concurrency: Concurrency,
    /// How often one that fails is submitted again. `None` is for ever.
    pub max_retries: Option<u32>,
}

/// What a [`CustomStrategy`] does about an earlier object that is still at work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Concurrency {
    /// It waits.
    Forbid,
    /// It submits another.
    Allow,
    /// It deletes that, and submits another.
    Replace,
}

/// How machines are paid for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Purchase {
    /// At the full price.
    #[default]
    OnDemand,
    /// As spot instances of one type.
    Spot {
        /// The most to pay, in US dollars an hour.
        max_price: String,
    },
    /// By a mixed instances policy.
    Mixed(MixedInstances),
}

/// How a group is spread over instance types, and between on-demand and spot instances.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MixedInstances {
    /// The capacity that each instance type counts for. Empty if every type counts for 1.
    pub weights: BTreeMap<String, u32>,
    /// Whether types like the first one may be used too.
    pub similar_types: bool,
    /// The capacity that is always on demand.
    pub on_demand_base: u32,
    /// The share of the rest that is on demand.
    pub on_demand_percent: u32,
    /// How spot pools are chosen, by AWS's name.
    pub spot_strategy: String,
    /// How many of the cheapest pools are used. Only `lowest-price` has this, and always does.
    pub spot_pools: Option<u32>,
    /// The most to pay for a spot instance, in US dollars an hour.
    pub max_price: Option<String>,
}

/// How the instance metadata service answers. The image and the account decide by default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MetadataOptions {
    /// Whether it answers at all.
    pub endpoint: Option<bool>,
    /// Whether it refuses calls without a token.
    pub require_token: Option<bool>,
    /// How many network hops a token may travel.
    pub hop_limit: Option<u32>,
}

/// Holds a machine in its launch or termination until something lets it go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LifecycleHook {
    /// Unique within the group.
    pub name: String,
    /// Whether it holds launches rather than terminations.
    pub on_launch: bool,
    /// Whether the machine is given up when the time runs out.
    pub abandon: bool,
    /// How long it holds a machine without a heartbeat.
    pub heartbeat_seconds: u32,
    /// The ARN of the queue or topic to notify.
    pub target: Option<String>,
    /// The ARN of the role that may publish to `target`.
    pub role: Option<String>,
    /// Text to add to each notification.
    pub metadata: Option<String>,
}

/// The size of a pool of stopped machines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WarmPool {
    /// The fewest machines in the pool.
    pub min: u32,
    /// The most in the pool and the group together. The group's maximum by default.
    pub max: Option<u32>,
}
