//! What it takes for an instance to join a cluster. Each check says why not.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::access_entry::{LINUX_NODE, WINDOWS_NODE};
use super::admission_network;
use super::cluster::Cluster;
use super::node_group::NodeGroup;
use super::version::{MAX_SKEW, minor};
use crate::aws::autoscaling::GROUP_TAG;
use crate::aws::boot::Bootstrap;
use crate::aws::ec2::instance::{Instance, State};
use crate::aws::iam::Role;
use crate::aws::world::Scope;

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

pub(super) fn require(holds: bool, otherwise: &str) -> Result<(), &str> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The cluster that an instance can join now, and its managed node group if it has one.
pub(super) fn admit<'a>(
    scope: &'a Scope,
    id: &str,
    instance: &'a Instance,
) -> Result<(&'a Cluster, Option<&'a NodeGroup>), &'a str> {
    require(
        instance.state == State::Running && instance.booted <= scope.now,
        "it is not running, or has not booted yet",
    )?;
    let scaling_group = scope.ec2.tags(id).get(GROUP_TAG);
    if instance
        .bootstrap
        .as_ref()
        .is_ok_and(|bootstrap| bootstrap.awaits_service)
    {
        let group = scaling_group.and_then(|name| scope.autoscaling.groups.get(name));
        require(
            !group.is_some_and(|group| group.keeps_warm(id)),
            "it waits to leave its warm pool",
        )?;
    }
    let group = scope
        .eks
        .groups
        .values()
        .find(|group| Some(&group.scaling_group_name()) == scaling_group);
    let bootstrap = instance.bootstrap.as_ref().map_err(String::as_str)?;
    let cluster = addressed_cluster(scope, bootstrap)?;
    let image = instance.node_image.ok_or("its image is not made for EKS")?;
    let skew = minor(cluster.version.name).checked_sub(minor(image.kubernetes()));
    require(
        skew.is_some_and(|skew| skew <= MAX_SKEW),
        "its kubelet is newer than the cluster, or more than three minor versions older",
    )?;
    let role = authenticate(scope, cluster, instance)?;
    require(
        role.has_any_policy(&WORKER_POLICIES, scope.now)
            && role.has_any_policy(&REGISTRY_POLICIES, scope.now),
        "its role lacks the worker node policy or a container registry policy",
    )?;
    if cluster.config.ipv6 {
        admission_network::check_ipv6(scope, instance, bootstrap)?;
    }
    admission_network::reach(scope, cluster, instance)?;
    Ok((cluster, group.filter(|group| group.cluster == cluster.id)))
}

/// The cluster that user data names, if it says nothing wrong about it.
fn addressed_cluster<'a>(
    scope: &'a Scope,
    bootstrap: &Bootstrap,
) -> Result<&'a Cluster, &'static str> {
    let cluster = scope
        .eks
        .clusters
        .values()
        .find(|cluster| cluster.name == bootstrap.cluster);
    let cluster = cluster.ok_or("its user data names no cluster of this region")?;
    let (Some(Ok(plane)), Ok(())) = (&cluster.control_plane, cluster.require_running()) else {
        return Err("its cluster is not active");
    };
    if let Some((endpoint, authority)) = &bootstrap.api {
        require(
            endpoint
                .trim_end_matches('/')
                .eq_ignore_ascii_case(&plane.endpoint),
            "its user data has another endpoint than the cluster's",
        )?;
        let authority = BASE64_STANDARD.decode(authority).unwrap_or_default();
        require(
            authority.trim_ascii() == plane.certificate_authority.trim_ascii().as_bytes(),
            "its user data has another certificate authority than the cluster's",
        )?;
    }
    let cidr = bootstrap.service_cidr.as_ref();
    require(
        cidr.is_none_or(|cidr| cidr.parse() == Ok(cluster.service_cidr)),
        "its user data has another service range than the cluster's",
    )?;
    Ok(cluster)
}

/// The instance's role, if the cluster takes that for a node of its system.
pub(super) fn authenticate<'a>(
    scope: &'a Scope,
    cluster: &Cluster,
    instance: &Instance,
) -> Result<&'a Role, &'static str> {
    let role = instance
        .profile
        .as_ref()
        .and_then(|profile| scope.iam.role_behind(profile));
    let role = role.ok_or("it has no instance profile with a role")?;
    let principal = format!("ec2.{}", scope.region.domain());
    require(
        role.trusts("Service", &principal, scope.now),
        "its role does not trust EC2",
    )?;
    let entry = cluster.entries.get(&role.arn).filter(|entry| {
        cluster.config.has_access_entries()
            && entry.principal_id == role.id
            && entry.effective <= scope.now
    });
    let windows = instance.runs_windows();
    // An access entry wins over the ConfigMap.
    match (entry, windows) {
        (Some(entry), true) => require(
            entry.kind == WINDOWS_NODE,
            "its role's access entry is not of type EC2_WINDOWS",
        ),
        (Some(entry), false) => require(
            entry.kind == LINUX_NODE,
            "its role's access entry is not of type EC2_LINUX",
        ),
        (None, _) => require(
            cluster
                .mapping(&role.arn)
                .is_some_and(|mapping| mapping.admits_node(windows)),
            "neither an access entry nor aws-auth lets its role in as a node",
        ),
    }?;
    Ok(role)
}
