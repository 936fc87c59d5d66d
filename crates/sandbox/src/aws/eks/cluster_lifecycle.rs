//! What happens to a cluster between calls, and what it puts in its VPC.

use ipnet::IpNet;

use super::Status;
use crate::aws::durations::CLUSTER_DELETE;
use crate::aws::ec2::interface::{self, NewInterface, Owner};
use crate::aws::ec2::security_group::{self, SecurityGroup};
use crate::aws::ec2::security_rule::{self, Peer, Rule};
use crate::aws::tags;
use crate::aws::world::Scope;
use crate::provider::{ControlPlane, HostedCluster};

pub(in crate::aws) fn hosted_clusters(scope: &Scope) -> Vec<HostedCluster> {
    let clusters = scope
        .eks
        .clusters
        .values()
        .filter(|cluster| !matches!(cluster.status, Status::Deleting | Status::Failed));
    clusters
        .map(|cluster| HostedCluster {
            id: cluster.id.clone(),
            name: cluster.name.clone(),
            version: cluster.version_to_serve().name.to_owned(),
            service_cidr: match cluster.service_cidr {
                IpNet::V4(cidr) => cidr.to_string(),
                // Control planes listen on IPv4 loopback, and their Services must be of that family.
                IpNet::V6(_) => "10.100.0.0/16".to_owned(),
            },
            public_endpoint: cluster.config.public_access,
            self_managed: None,
            addons: cluster
                .installed_addons()
                .into_iter()
                .map(str::to_owned)
                .collect(),
        })
        .collect()
}

pub(in crate::aws) fn control_plane_started(
    scope: &mut Scope,
    id: &str,
    outcome: Result<ControlPlane, String>,
) {
    if let Some(cluster) = scope.eks.clusters.get_mut(id) {
        cluster.control_plane = Some(outcome);
    }
    super::settle(scope);
}

pub(super) fn finish_creations(scope: &mut Scope) {
    for cluster in scope
        .eks
        .clusters
        .values_mut()
        .filter(|cluster| cluster.status == Status::Creating && cluster.due <= scope.now)
    {
        match cluster.control_plane {
            Some(Ok(_)) => cluster.status = Status::Active,
            Some(Err(_)) => cluster.status = Status::Failed,
            None => {}
        }
    }
}

/// A control plane that logs makes its log group whenever that is missing, until it is gone itself.
pub(super) fn write_logs(scope: &mut Scope) {
    for cluster in scope.eks.clusters.values() {
        if cluster.config.has_logs() && !matches!(cluster.status, Status::Creating | Status::Failed)
        {
            scope
                .logs
                .ensure(format!("/aws/eks/{}/cluster", cluster.name), scope.now);
        }
    }
}

pub(super) fn add_security_group(scope: &mut Scope, cluster_name: &str, vpc: &str) -> String {
    let name = format!("eks-cluster-sg-{cluster_name}-{}", scope.ids.hex(9));
    let tags = tags::from_pairs([
        ("Name", &name),
        ("aws:eks:cluster-name", cluster_name),
        (&format!("kubernetes.io/cluster/{cluster_name}"), "owned"),
    ]);
    let description = "EKS created security group applied to ENI that is attached to EKS Control \
                       Plane master nodes, as well as any managed workloads.";
    let id = security_group::add(
        scope,
        SecurityGroup {
            vpc: vpc.to_owned(),
            name,
            description: description.to_owned(),
        },
        tags,
    );
    security_rule::add(scope, Rule::all_traffic(&id, Peer::Group(id.clone())));
    id
}

/// Gives the control plane an interface in each of two zones, in place of any that it had.
pub(super) fn place_interfaces(scope: &mut Scope, id: &str) {
    let (cluster, owner) = (&scope.eks.clusters[id], Owner::ControlPlane(id.to_owned()));
    scope.ec2.remove_interfaces_of(&owner);
    let description = format!("Amazon EKS {}", cluster.name);
    let groups: Vec<_> = [&cluster.security_group]
        .into_iter()
        .chain(&cluster.config.security_groups)
        .cloned()
        .collect();
    let mut zones = Vec::new();
    for subnet in cluster.config.subnets.clone() {
        let zone = scope
            .ec2
            .subnets
            .get(&subnet)
            .map(|subnet| subnet.zone.clone());
        let new = NewInterface {
            groups: groups.clone(),
            ..NewInterface::new(&subnet, owner.clone(), description.clone())
        };
        if zones.len() < 2 && !zones.contains(&zone) && interface::add(scope, new).is_ok() {
            zones.push(zone);
        }
    }
}

pub(super) fn remove_later(scope: &mut Scope, id: String) {
    scope.after(CLUSTER_DELETE, move |scope| {
        let Some(cluster) = scope.eks.clusters.remove(&id) else {
            return;
        };
        scope.ec2.remove_interfaces_of(&Owner::ControlPlane(id));
        // EKS tries once, and silently leaves a group that something else still uses.
        scope.ec2.try_remove_group(&cluster.security_group);
    });
}

pub(in crate::aws) fn leave_cni_interface(scope: &mut Scope, cluster_name: &str) -> Option<String> {
    let cluster = scope
        .eks
        .clusters
        .values()
        .find(|cluster| cluster.name == cluster_name)?;
    let (subnet, groups) = (
        cluster.config.subnets.first()?.clone(),
        vec![cluster.security_group.clone()],
    );
    let instance = scope.ids.ec2("i");
    interface::leave(scope, &subnet, groups, Some(cluster_name), &instance)
}
