//! The keys of a cluster's resources, and the parts of the file behind them.

use clusterwright_engine::{Key, Resource};
use clusterwright_spec::EksCluster;

use crate::ec2::{Address, InternetGateway, LaunchTemplate, NatGateway, RouteTable, Subnet, Vpc};
use crate::eks::{Addon, Cluster, NodeGroup};
use crate::iam::Role;

/// The name of the VPC and of its internet gateway.
pub(super) const MAIN: &str = "main";
pub(super) const CONTROL_PLANE_ROLE: &str = "control-plane";

pub(super) fn node_role(group: &str) -> String {
    format!("nodes-{group}")
}

/// The name of a subnet, and of a private subnet's route table.
pub(super) fn subnet(private: bool, zone: &str) -> String {
    format!("{}-{zone}", if private { "private" } else { "public" })
}

/// The key of the control plane.
pub fn cluster_key(name: &str) -> Key {
    Key::of::<Cluster>(name)
}

/// A node group's key and those of the resources made for it alone. Any other key stands alone.
pub fn group_keys(key: &Key) -> Vec<Key> {
    let mut keys = vec![key.clone()];
    if key.kind == NodeGroup::KIND {
        keys.push(Key::of::<LaunchTemplate>(&key.name));
        keys.push(Key::of::<Role>(node_role(&key.name)));
    }
    keys
}

/// The path in the file that gives rise to a resource, or to one of its fields.
pub fn field_behind(cluster: &EksCluster, key: &Key, field: Option<&str>) -> Option<String> {
    let mut groups = cluster.node_groups.iter();
    if let Some(group) = groups.find(|it| group_keys(&Key::of::<NodeGroup>(&it.name)).contains(key))
    {
        let part = match (key.kind.as_str(), field) {
            (Role::KIND, _) | (_, Some("role")) => "iam",
            (_, Some("instanceTypes")) if group.instance_types.len() == 1 => "instanceType",
            (_, Some("amiType")) => "amiFamily",
            (_, Some("subnets")) if !group.zones.is_empty() => "availabilityZones",
            (_, Some("subnets")) if group.subnets.is_empty() => "privateNetworking",
            (_, field) => field.unwrap_or("name"),
        };
        return Some(format!("{}.{part}", group.field));
    }
    let path = match (key.kind.as_str(), field) {
        (Cluster::KIND, Some("version")) => "metadata.version",
        (Cluster::KIND, Some("vpc")) => "vpc.id",
        (Cluster::KIND | Addon::KIND, _) => "metadata.name",
        (Role::KIND, _) if key.name == CONTROL_PLANE_ROLE => "metadata.name",
        (Vpc::KIND | Subnet::KIND | InternetGateway::KIND, _) => "vpc.cidr",
        (Address::KIND | NatGateway::KIND | RouteTable::KIND, _) => "vpc.nat.gateway",
        _ => return None,
    };
    Some(path.to_owned())
}
