//! When an instance becomes a node, and when that node is ready.

use super::access_entry::LINUX_NODE;
use super::cluster::Cluster;
use super::node_group::NodeGroup;
use crate::aws::ec2::instance::{Instance, State};
use crate::aws::iam::Role;
use crate::aws::tags;
use crate::aws::world::Scope;
use crate::provider::Machine;

const WORKER_POLICIES: [&str; 2] = [
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKSWorkerNodeMinimalPolicy",
];
const REGISTRY_POLICIES: [&str; 4] = [
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonEC2ContainerRegistryPowerUser",
    "AmazonEC2ContainerRegistryFullAccess",
];

pub(super) fn join_those_that_can(scope: &mut Scope) {
    let mut joining = Vec::new();
    for group in scope.eks.groups.values() {
        let members = group
            .scaling_group(scope)
            .into_iter()
            .flat_map(|scaling_group| scaling_group.staying());
        let outsiders = members
            .map(|member| &member.instance)
            .filter(|id| !group.joined.contains(*id));
        let able = outsiders.filter(|id| can_join(scope, group, &scope.ec2.instances[*id]));
        joining.extend(able.map(|id| (group.id.clone(), id.clone())));
    }
    for (group, instance) in joining {
        if let Some(group) = scope.eks.groups.get_mut(&group) {
            group.joined.insert(instance);
        }
    }
}

/// The role whose credentials the group's machines get.
fn role_of<'a>(scope: &'a Scope, group: &NodeGroup) -> Option<&'a Role> {
    let role = scope.iam.propagated_role(&group.role_arn, scope.now)?;
    scope
        .iam
        .instance_profiles
        .get(&group.own_name())?
        .holds(&role.name)
        .then_some(role)
}

fn can_join(scope: &Scope, group: &NodeGroup, instance: &Instance) -> bool {
    let cluster = &scope.eks.clusters[&group.cluster];
    let is_admitted = |role: &Role| {
        let entry = cluster.entries.get(&role.arn);
        entry.is_some_and(|entry| {
            entry.kind == LINUX_NODE
                && entry.principal_id == role.id
                && entry.effective <= scope.now
        }) && role.has_any_policy(&WORKER_POLICIES, scope.now)
            && role.has_any_policy(&REGISTRY_POLICIES, scope.now)
    };
    // EKS adds no bootstrap to a custom image, so the user's own must at least name the cluster.
    let is_bootstrapped = || {
        !group.image.is_custom()
            || instance
                .data
                .user_data()
                .is_some_and(|text| text.contains(&cluster.name))
    };
    instance.state == State::Running
        && instance.booted <= scope.now
        && role_of(scope, group).is_some_and(is_admitted)
        && is_bootstrapped()
        && reaches(scope, cluster, instance)
}

/// Whether an instance reaches both the internet, for its images, and the cluster's API.
fn reaches(scope: &Scope, cluster: &Cluster, instance: &Instance) -> bool {
    let (Some(vpc), Some(egress)) = (
        scope.ec2.vpcs.get(&cluster.vpc),
        scope.ec2.egress_address(&instance.interface),
    ) else {
        return false;
    };
    let reaches_api = if cluster.config.private_access {
        let groups = &scope.ec2.interfaces[&instance.interface].groups;
        let mut rules = scope.ec2.security_rules.values();
        rules.any(|rule| {
            (rule.group == cluster.security_group
                || cluster.config.security_groups.contains(&rule.group))
                && rule.admits(443, instance.private_ip, groups)
        })
    } else {
        cluster
            .config
            .public_cidrs
            .iter()
            .any(|cidr| cidr.contains(&egress))
    };
    vpc.dns_support && vpc.dns_hostnames && reaches_api
}

/// Whether the CNI is installed, and may manage the interfaces of the group's machines.
fn has_pod_network(scope: &Scope, group: &NodeGroup) -> bool {
    let cluster = &scope.eks.clusters[&group.cluster];
    let role = match cluster
        .addons
        .get("vpc-cni")
        .and_then(|addon| addon.settings.role_arn.as_ref())
    {
        Some(arn) => scope.iam.propagated_role(arn, scope.now),
        None => role_of(scope, group),
    };
    cluster.installed_addons().contains("vpc-cni")
        && role.is_some_and(|role| role.has_any_policy(&["AmazonEKS_CNI_Policy"], scope.now))
}

/// The instances that have joined and not yet terminated.
fn nodes<'a>(
    scope: &'a Scope,
    group: &'a NodeGroup,
) -> impl Iterator<Item = (&'a String, &'a Instance)> {
    let instances = group
        .joined
        .iter()
        .filter_map(|id| scope.ec2.instances.get_key_value(id));
    instances.filter(|(_, instance)| instance.state != State::Terminated)
}

pub(super) fn ready_count(scope: &Scope, group: &NodeGroup) -> usize {
    match nodes(scope, group)
        .filter(|(_, instance)| instance.state == State::Running)
        .count()
    {
        running if running > 0 && has_pod_network(scope, group) => running,
        _ => 0,
    }
}

pub(in crate::aws) fn machines(scope: &Scope, cluster: &str) -> Vec<Machine> {
    let machines = scope.eks.groups_of(cluster).flat_map(|group| {
        let networked = has_pod_network(scope, group);
        nodes(scope, group)
            .map(move |(id, instance)| machine(scope, group, id, instance, networked))
    });
    machines.collect()
}

fn machine(
    scope: &Scope,
    group: &NodeGroup,
    id: &str,
    instance: &Instance,
    networked: bool,
) -> Machine {
    let instance_type = instance.instance_type;
    let mut labels = tags::from_pairs([
        ("kubernetes.io/hostname", &instance.private_dns_name),
        ("kubernetes.io/os", "linux"),
        (
            "kubernetes.io/arch",
            if instance_type.architecture == "arm64" {
                "arm64"
            } else {
                "amd64"
            },
        ),
        ("node.kubernetes.io/instance-type", instance_type.name),
        ("topology.kubernetes.io/region", scope.region.name),
        ("topology.kubernetes.io/zone", &instance.zone.name),
        ("topology.k8s.aws/zone-id", &instance.zone.id),
        ("eks.amazonaws.com/nodegroup", &group.name),
        ("eks.amazonaws.com/capacityType", group.capacity_type),
        (
            "eks.amazonaws.com/nodegroup-image",
            instance.data.params().text("ImageId").unwrap_or_default(),
        ),
    ]);
    labels.extend(group.settings.labels.clone());
    let taints = group.settings.taints.iter();
    Machine {
        node_name: instance.private_dns_name.clone(),
        provider_id: format!("aws:///{}/{id}", instance.zone.name),
        address: instance.private_ip.to_string(),
        labels,
        taints: taints
            .map(|taint| {
                (
                    taint.key.clone(),
                    taint.value.clone().unwrap_or_default(),
                    taint.kubernetes_effect().to_owned(),
                )
            })
            .collect(),
        cpus: instance_type.cpus,
        memory_mib: instance_type.memory_mib,
        max_pods: instance_type.max_pods(),
        ready: networked && instance.state == State::Running,
    }
}
