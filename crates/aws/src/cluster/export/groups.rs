//! Node groups: their sizes, places, labels and roles. `machine` has what their templates say.

use std::collections::BTreeSet;

use clusterwright_engine::Resource;
use clusterwright_spec::{Amount, MaxUnavailable, NodeRepair, Tags};
use serde_json::{Value, json};

use super::roles::Vocabulary;
use super::{Exporter, merge, merged, on, unless, users_tags};
use crate::account::ADOPTED_TAG;
use crate::autoscaling::{Mix, ScalingGroup};
use crate::cluster::estate::{Group, Runner};
use crate::cluster::nodes::EKSCTL_LABELS;
use crate::cluster::roles::{CNI_POLICY, REGISTRY_POLICY};
use crate::eks::{CNI, Member};
use crate::iam::{InstanceProfile, name_in};

const USUAL_TYPE: &str = "m5.large";
const AUTOSCALER: &str = "k8s.io/cluster-autoscaler/";
/// The fields that only user data shows.
const BOOT_FIELDS: [&str; 6] = [
    "bottlerocket",
    "clusterDNS",
    "kubeletExtraConfig",
    "maxPodsPerNode",
    "overrideBootstrapCommand",
    "preBootstrapCommands",
];
/// Those that an adopted group's heritage also goes by, whatever its template says.
const HERITAGE_FIELDS: [&str; 17] = [
    "additionalVolumes",
    "disableIMDSv1",
    "disablePodIMDS",
    "instanceName",
    "instancePrefix",
    "labels",
    "securityGroups",
    "ssh",
    "tags",
    "taints",
    "volumeEncrypted",
    "volumeIOPS",
    "volumeKmsKeyID",
    "volumeName",
    "volumeSize",
    "volumeThroughput",
    "volumeType",
];

impl Exporter<'_> {
    pub(super) fn groups(&self) -> Value {
        let (mut managed, mut self_managed) = (Vec::new(), Vec::new());
        for group in &self.estate.groups {
            let mut fields = merged(json!({"name": group.name}), self.placement(group.subnets()));
            let list = match &group.runner {
                Runner::Eks(member) => {
                    merge(&mut fields, self.managed(group, member));
                    &mut managed
                }
                Runner::AutoScaling(scaling) => {
                    merge(&mut fields, self.self_managed(group, scaling));
                    &mut self_managed
                }
            };
            fields["iam"] = self.node_role(group, fields["disablePodIMDS"] == true);
            self.add_tags(group, &mut fields);
            self.add_what_user_data_hides(group, &mut fields);
            list.push(fields);
        }
        json!({"managedNodeGroups": managed, "nodeGroups": self_managed})
    }

    /// Whether a managed group's template is someone else's, which the file then names.
    fn is_supplied(&self, group: &Group) -> bool {
        let template = group
            .member()
            .and(group.launched.as_ref())
            .map(|it| &it.template);
        template.is_some_and(|it| !self.estate.is_made_for_it(Some(&it.name), &it.tags))
    }

    fn managed(&self, group: &Group, member: &Member) -> Value {
        let is_supplied = self.is_supplied(group);
        let in_template = group.content().and_then(|it| it.instance_type.as_ref());
        let types = Vec::from_iter(
            member
                .instance_types
                .iter()
                .chain(in_template.filter(|_| !is_supplied)),
        );
        let (one, several) = match &types[..] {
            [one] if !is_supplied => (unless(one.as_str(), USUAL_TYPE), None),
            several => (None, Some(several)),
        };
        let taints = member.taints.iter().filter_map(|(entry, value)| {
            let (key, effect) = entry.rsplit_once(':')?;
            Some(taint(key, value, effect))
        });
        let fields = json!({
            "instanceType": one,
            "instanceTypes": several,
            "spot": on(member.spot),
            "labels": own_labels(member.labels.clone()),
            "taints": Vec::from_iter(taints),
            "updateConfig": member.unusual_unavailability().map(|it| match it {
                MaxUnavailable::Nodes(nodes) => json!({"maxUnavailable": nodes}),
                MaxUnavailable::Percent(percent) => json!({"maxUnavailablePercentage": percent}),
            }),
            "nodeRepairConfig": member.repair.enabled.then(|| repair(&member.repair)),
            "asgSuspendProcesses": some(&member.adjustments.suspended),
            "propagateASGTags": on(is_advertised(&member.adjustments.tags)),
            "instanceMarketOptions": {"marketType": member.capacity_block.then_some("capacity-block")},
        });
        let machine = match group.launched.as_ref().filter(|_| is_supplied) {
            Some(it) => merged(
                json!({"launchTemplate": {"id": it.template.id(), "version": it.number.to_string()}}),
                self.family(group),
            ),
            None => self.machine(group),
        };
        merged(
            merged(fields, sizes(member.min, member.desired, member.max)),
            machine,
        )
    }

    fn self_managed(&self, group: &Group, scaling: &ScalingGroup) -> Value {
        let content = group.content();
        let spot = content
            .and_then(|it| it.spot_price.as_ref())
            .map(|_| "spot instances without a mixed instances policy");
        for extra in scaling.extras().chain(spot) {
            self.gap(format!(
                "The group {} keeps {extra}, for which the format has no field.",
                group.name
            ));
        }
        let user_data = content.and_then(|it| it.user_data.as_ref());
        let taints = user_data
            .iter()
            .flat_map(|it| it.taints())
            .map(|it| taint(&it.key, &it.value, &it.effect));
        let mix = scaling.launch.mix.as_ref();
        let one = content.and_then(|it| unless(it.instance_type.as_deref()?, USUAL_TYPE));
        let fields = json!({
            "instanceType": one.filter(|_| mix.is_none()),
            "instancesDistribution": mix.map(|it| distribution(it, scaling.capacity_rebalance)),
            "labels": user_data.map(|it| own_labels(it.labels())),
            "taints": Vec::from_iter(taints),
            "asgSuspendProcesses": some(&scaling.suspended),
            "asgMetricsCollection": some(&scaling.metrics).map(|it| json!([{"granularity": "1Minute", "metrics": it}])),
            "targetGroupARNs": scaling.target_groups,
            "classicLoadBalancerNames": scaling.classic_balancers,
            "maxInstanceLifetime": scaling.max_instance_lifetime,
            "propagateASGTags": on(is_advertised(&scaling.tags)),
            "cpuCredits": content.and_then(|it| it.machine.cpu_credits.as_ref()),
            "enclaveEnabled": on(content.is_some_and(|it| it.machine.enclave)),
        });
        merged(
            merged(fields, sizes(scaling.min, scaling.size, scaling.max)),
            self.machine(group),
        )
    }

    fn node_role(&self, group: &Group, blocks_pods: bool) -> Value {
        let (estate, words) = (
            self.estate,
            if blocks_pods {
                Vocabulary::CLOSED_NODES
            } else {
                Vocabulary::NODES
            },
        );
        let Some(arn) = group.role() else {
            return Value::Null;
        };
        let Some(role) = estate.own_role(arn) else {
            return match group
                .profile
                .as_ref()
                .filter(|it| estate.aws.marks::<InstanceProfile>(&it.tags).is_none())
            {
                Some(profile) => json!({"instanceProfileARN": profile.arn}),
                None => json!({"instanceRoleARN": arn}),
            };
        };
        let mut fields = self.role(arn, &words);
        let attached = fields[words.attached].as_array().into_iter().flatten();
        let attached = BTreeSet::from_iter(attached.filter_map(Value::as_str).map(name_in));
        let mut usual = BTreeSet::from([
            "AmazonEKSWorkerNodePolicy",
            "AmazonSSMManagedInstanceCore",
            REGISTRY_POLICY,
        ]);
        let cni_has_role = estate
            .addons
            .iter()
            .any(|it| it.name == CNI && it.resource.role.is_some())
            || estate
                .accounts_roles()
                .keys()
                .any(|(_, name)| name == "aws-node");
        let is_usual = if role.is_adopted() {
            // eksctl's defaults have changed over the years.
            usual.extend([CNI_POLICY, "AmazonEC2ContainerRegistryReadOnly"]);
            attached.is_subset(&usual)
        } else {
            usual.extend((!cni_has_role).then_some(CNI_POLICY));
            attached == usual
        };
        if is_usual {
            fields[words.attached].take();
        }
        fields
    }

    /// A template of ours has exactly the group's tags, and a `Name`.
    fn add_tags(&self, group: &Group, fields: &mut Value) {
        let ours = group
            .launched
            .as_ref()
            .map(|it| &it.content)
            .filter(|it| !it.provenance.is_adopted && it.provenance.kept.is_empty());
        let mut tags = ours.map_or_else(
            || self.own_tags(group.runner.tags()),
            |it| users_tags(&it.tags),
        );
        if ours.is_none() && group.member().is_none() {
            // Two fields give rise to the autoscaler's tags.
            let is_implied = |rest: &str| match rest.starts_with("node-template/") {
                true => fields["propagateASGTags"] == true,
                false => fields["iam"]["withAddonPolicies"]["autoScaler"] == true,
            };
            tags.retain(|key, _| !key.strip_prefix(AUTOSCALER).is_some_and(is_implied));
        }
        // A managed group's own tags do not reach its machines, so there the name is just a tag.
        let is_groups = group
            .member()
            .is_some_and(|it| it.tags.get("Name") == tags.get("Name"));
        let name = if is_groups { None } else { tags.remove("Name") };
        let usual = format!("{}-{}-Node", self.estate.aws.cluster, group.name);
        fields["instanceName"] = json!(
            name.and_then(|it| unless(it, usual))
                .filter(|_| !self.is_supplied(group))
        );
        fields["tags"] = json!(tags);
    }

    fn add_what_user_data_hides(&self, group: &Group, fields: &mut Value) {
        let lists = ["managedNodeGroups", "nodeGroups"].into_iter();
        let mut recorded = lists
            .filter_map(|it| self.recorded[it].as_array())
            .flatten();
        let is_adopted = group.runner.tags().contains_key(ADOPTED_TAG);
        match recorded.find(|it| it["name"] == *group.name) {
            Some(recorded) => {
                for name in BOOT_FIELDS
                    .iter()
                    .chain(HERITAGE_FIELDS.iter().filter(|_| is_adopted))
                {
                    fields[name] = recorded[name].clone();
                }
            }
            None if !self.is_supplied(group)
                && group
                    .content()
                    .is_some_and(|it| it.user_data.is_some() && !it.provenance.kept.is_empty()) =>
            {
                self.gap(format!(
                    "The user data of the group {} is not written here. Once adopted, the group keeps it until its boot fields, labels or taints change.",
                    group.name
                ));
            }
            None => {}
        }
    }
}

/// A minimum follows the size unless it is stated, and so does a maximum.
fn sizes(min: u32, size: u32, max: u32) -> Value {
    json!({"desiredCapacity": size, "minSize": unless(min, size), "maxSize": unless(max, size)})
}

fn some(names: &BTreeSet<String>) -> Option<&BTreeSet<String>> {
    Some(names).filter(|it| !it.is_empty())
}

fn taint(key: &str, value: &str, effect: &str) -> Value {
    json!({"key": key, "value": unless(value, ""), "effect": effect})
}

/// Without those that eksctl and EKS add.
fn own_labels(mut labels: Tags) -> Tags {
    labels
        .retain(|key, _| !key.starts_with(EKSCTL_LABELS) && !key.starts_with("eks.amazonaws.com/"));
    labels
}

fn is_advertised(tags: &Tags) -> bool {
    tags.contains_key(&format!(
        "{AUTOSCALER}node-template/label/{EKSCTL_LABELS}nodegroup-name"
    ))
}

fn distribution(mix: &Mix, rebalances: bool) -> Value {
    json!({
        "instanceTypes": mix.types,
        "onDemandBaseCapacity": unless(mix.on_demand_base, 0),
        "onDemandPercentageAboveBaseCapacity": unless(mix.on_demand_percent, 100),
        "spotAllocationStrategy": unless(&*mix.spot_strategy, "lowest-price"),
        "spotInstancePools": mix.spot_pools.and_then(|it| unless(it, 2)),
        "maxPrice": mix.max_price,
        "capacityRebalance": on(rebalances),
    })
}

fn repair(repair: &NodeRepair) -> Value {
    let overrides = repair.overrides.iter().map(|it| {
        json!({"nodeMonitoringCondition": it.condition, "nodeUnhealthyReason": it.reason, "minRepairWaitTimeMins": it.wait_minutes, "repairAction": it.action})
    });
    let mut fields =
        json!({"enabled": true, "nodeRepairConfigOverrides": Vec::from_iter(overrides)});
    for (name, amount) in [
        ("maxUnhealthyNodeThreshold", repair.max_unhealthy),
        ("maxParallelNodesRepaired", repair.max_parallel),
    ] {
        match amount {
            Some(Amount::Nodes(count)) => fields[format!("{name}Count")] = json!(count),
            Some(Amount::Percent(share)) => fields[format!("{name}Percentage")] = json!(share),
            None => {}
        }
    }
    fields
}
