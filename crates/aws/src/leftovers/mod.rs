//! What software in the cluster makes in the cloud. Only `destroy` deletes it, and only in the
//! cluster's VPC, so a namesake elsewhere is safe.

mod blockers;
mod classic_balancer;
mod karpenter;
mod load_balancer;
mod network_interface;
mod security_group;
mod tenant;

use aws_sdk_ec2::types::OperatorResponse;
pub(crate) use blockers::{
    OF_NAT_GATEWAY, blame_interfaces, describe_interface, occupants, strangers,
};
pub(crate) use classic_balancer::ClassicBalancer;
use clusterwright_engine::{Found, Ownership, Resource};
use clusterwright_spec::Tags;
pub(crate) use karpenter::{KarpenterInstance, KarpenterProfile, KarpenterTemplate};
pub(crate) use load_balancer::{LoadBalancer, TargetGroup};
pub(crate) use network_interface::NetworkInterface;
pub(crate) use security_group::SecurityGroup;
pub(crate) use tenant::Tenant;

use crate::Aws;
use crate::account::{CLUSTER_TAG, CONTROLLER_TAG};

/// The kinds that hold addresses in subnets, and security groups with them.
pub(crate) const IN_SUBNETS: [&str; 3] = [
    ClassicBalancer::KIND,
    LoadBalancer::KIND,
    NetworkInterface::KIND,
];

/// Where to look for leftovers.
#[derive(Debug, Clone)]
pub(crate) struct Sweep {
    pub(crate) vpc: String,
    /// Whether the VPC belongs to the cluster.
    pub(crate) is_ours: bool,
    /// The names of the cluster's self-managed groups, whose instances are no strangers.
    pub(crate) scaling_groups: Vec<String>,
}

/// Whether the tags say that the cluster's controllers made the resource. The value `shared`
/// marks one that they only use.
pub(crate) fn is_made_by_cluster(aws: &Aws, tags: &Tags) -> bool {
    let says = |key: &str, value: &str| tags.get(key).is_some_and(|it| it == value);
    says(&format!("kubernetes.io/cluster/{}", aws.cluster), "owned")
        || says("elbv2.k8s.aws/cluster", &aws.cluster)
        || says("eks:eks-cluster-name", &aws.cluster)
        || says("cluster.k8s.amazonaws.com/name", &aws.cluster)
}

/// Whether Clusterwright or the cluster's controllers made the resource.
fn is_clusters(aws: &Aws, tags: &Tags) -> bool {
    is_made_by_cluster(aws, tags)
        || [CLUSTER_TAG, CONTROLLER_TAG]
            .iter()
            .any(|it| tags.get(*it) == Some(&aws.cluster))
}

/// Whether a service looks after the resource, as EKS does in Auto Mode. It then cannot be deleted,
/// and goes with its cluster.
fn is_run_by_eks(operator: Option<&OperatorResponse>) -> bool {
    operator.is_some_and(|it| it.managed == Some(true))
}

/// Whether the instance is in a managed group, or in one of the named self-managed ones.
fn is_in_a_group(tags: &Tags, scaling_groups: &[String]) -> bool {
    tags.contains_key("eks:nodegroup-name")
        || tags
            .get("aws:autoscaling:groupName")
            .is_some_and(|it| scaling_groups.contains(it))
}

fn left<R>(name: &str, resource: R) -> Found<R> {
    Found {
        name: name.to_owned(),
        ownership: Ownership::LeftByCluster,
        resource,
    }
}
