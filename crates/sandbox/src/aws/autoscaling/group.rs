//! A group's settings and members.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::activity::Activity;
use crate::aws::catalog::InstanceType;
use crate::aws::ec2::instance::State;
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::wire::Protocol;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::aws) struct Sizes {
    pub(in crate::aws) min: usize,
    pub(in crate::aws) desired: usize,
    pub(in crate::aws) max: usize,
}

pub(in crate::aws) struct Tag {
    pub(in crate::aws) value: String,
    pub(in crate::aws) propagate_at_launch: bool,
}

pub(in crate::aws) struct Member {
    pub(in crate::aws) instance: String,
    pub(in crate::aws) template_version: u32,
    /// Whether the group is terminating it, and no longer counts it.
    pub(in crate::aws) leaving: bool,
    pub(super) protected: bool,
}

#[derive(Default)]
pub(in crate::aws) struct Group {
    pub(in crate::aws) name: String,
    pub(in crate::aws) sizes: Sizes,
    pub(in crate::aws) subnets: Vec<String>,
    /// The launch template's id.
    pub(in crate::aws) template: String,
    pub(in crate::aws) template_version: u32,
    /// In order of preference.
    pub(in crate::aws) instance_types: Vec<&'static InstanceType>,
    pub(in crate::aws) spot: bool,
    pub(in crate::aws) tags: BTreeMap<String, Tag>,
    /// Tags that its instances get although the group does not show them.
    pub(in crate::aws) hidden_tags: Tags,
    /// Oldest first.
    pub(in crate::aws) members: Vec<Member>,
    /// Why the latest launch failed, if it did.
    pub(in crate::aws) launch_failure: Option<String>,
    pub(in crate::aws) history: History,
}

/// What only Auto Scaling itself changes.
#[derive(Default)]
pub(in crate::aws) struct History {
    pub(super) arn: String,
    pub(super) created: Option<SystemTime>,
    pub(super) suspended: BTreeSet<&'static str>,
    pub(super) activities: Vec<Activity>,
    pub(super) deleting: bool,
    pub(super) retry_scheduled: bool,
}

impl Group {
    /// The members that count towards the desired capacity.
    pub(in crate::aws) fn staying(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| !member.leaving)
    }

    pub(super) fn plain_tags(&self) -> Tags {
        self.tags
            .iter()
            .map(|(key, tag)| (key.clone(), tag.value.clone()))
            .collect()
    }

    fn template_specification(&self, scope: &Scope, version: u32) -> Value {
        json!({
            "LaunchTemplateId": self.template,
            "LaunchTemplateName": scope.ec2.launch_templates.get(&self.template).map(|template| &template.name),
            "Version": version.to_string(),
        })
    }

    fn describe_member(&self, scope: &Scope, member: &Member) -> Value {
        let instance = &scope.ec2.instances[&member.instance];
        let state = match instance.state {
            _ if member.leaving => "Terminating",
            State::Pending => "Pending",
            _ => "InService",
        };
        json!({
            "InstanceId": member.instance,
            "InstanceType": instance.instance_type.name,
            "AvailabilityZone": instance.zone.name,
            "LifecycleState": state,
            "HealthStatus": if instance.state > State::Running { "Unhealthy" } else { "Healthy" },
            "LaunchTemplate": self.template_specification(scope, member.template_version),
            "ProtectedFromScaleIn": member.protected,
        })
    }

    pub(super) fn describe(&self, scope: &Scope) -> Value {
        let subnets = self
            .subnets
            .iter()
            .filter_map(|id| scope.ec2.subnets.get(id));
        let zones: BTreeSet<_> = subnets.map(|subnet| &subnet.zone.name).collect();
        let overrides = self
            .instance_types
            .iter()
            .map(|each| json!({"InstanceType": each.name}));
        let suspended = self
            .history
            .suspended
            .iter()
            .map(|name| json!({"ProcessName": name, "SuspensionReason": "User suspended"}));
        let tags = self.tags.iter().map(|(key, tag)| {
            json!({
                "ResourceId": self.name,
                "ResourceType": "auto-scaling-group",
                "Key": key,
                "Value": tag.value,
                "PropagateAtLaunch": tag.propagate_at_launch,
            })
        });
        json!({
            "AutoScalingGroupName": self.name,
            "AutoScalingGroupARN": self.history.arn,
            "MixedInstancesPolicy": {
                "LaunchTemplate": {
                    "LaunchTemplateSpecification": self.template_specification(scope, self.template_version),
                    "Overrides": overrides.collect::<Value>(),
                },
                "InstancesDistribution": {
                    "OnDemandAllocationStrategy": "prioritized",
                    "OnDemandBaseCapacity": 0,
                    "OnDemandPercentageAboveBaseCapacity": if self.spot { 0 } else { 100 },
                    "SpotAllocationStrategy": if self.spot { "price-capacity-optimized" } else { "lowest-price" },
                },
            },
            "MinSize": self.sizes.min,
            "MaxSize": self.sizes.max,
            "DesiredCapacity": self.sizes.desired,
            "DefaultCooldown": 300,
            "AvailabilityZones": zones,
            "VPCZoneIdentifier": self.subnets.join(","),
            "HealthCheckType": "EC2",
            "Instances": self.members.iter().map(|member| self.describe_member(scope, member)).collect::<Value>(),
            "CreatedTime": self.history.created.map(Protocol::iso_time),
            "SuspendedProcesses": suspended.collect::<Value>(),
            "Status": self.history.deleting.then_some("Delete in progress"),
            "Tags": tags.collect::<Value>(),
            "NewInstancesProtectedFromScaleIn": false,
        })
    }
}
