//! The roles of the control plane and of nodes, with eksctl's policies.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_spec::{ManagedRole, Tags};

use super::{addon_policies, keys};
use crate::Aws;
use crate::account::Partition;
use crate::iam::{Policy, RoleSpec};

const NAME_LIMIT: usize = 64;

pub(super) const CNI_POLICY: &str = "AmazonEKS_CNI_Policy";
const NODE_POLICIES: [&str; 4] = [
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEKSWorkerNodePolicy",
    CNI_POLICY,
    "AmazonSSMManagedInstanceCore",
];

pub(super) fn for_control_plane(aws: &Aws, tags: Tags) -> RoleSpec {
    let policies = ["AmazonEKSClusterPolicy", "AmazonEKSVPCResourceController"];
    RoleSpec {
        name: aws.unique_name(keys::CONTROL_PLANE_ROLE, NAME_LIMIT),
        trust: Policy::trusting("eks.amazonaws.com", &["sts:AssumeRole", "sts:TagSession"]),
        boundary: None,
        attached: policies
            .map(|name| aws.partition.managed_policy(name))
            .into(),
        inline: BTreeMap::new(),
        tags,
    }
}

pub(super) fn for_nodes(aws: &Aws, group: &str, role: &ManagedRole, tags: Tags) -> RoleSpec {
    let partition = aws.partition;
    let mut attached = BTreeSet::from_iter(role.policy_arns.iter().cloned());
    if attached.is_empty() {
        attached.extend(NODE_POLICIES.map(|name| partition.managed_policy(name)));
    }
    let own = role
        .inline_policy
        .iter()
        .map(|it| ("attachPolicy".to_owned(), Policy(it.clone())));
    let mut inline = BTreeMap::from_iter(own);
    for addon in &role.addon_policies {
        let grant = addon_policies::grant(*addon, partition.name());
        attached.extend(
            grant
                .managed
                .iter()
                .map(|name| partition.managed_policy(name)),
        );
        inline.extend(
            grant
                .inline
                .map(|(name, document)| (name.to_owned(), Policy(document))),
        );
    }
    let ec2 = match partition {
        Partition::China | Partition::Isolated("aws-iso" | "aws-iso-b", _) => partition.domain(),
        _ => Partition::Standard.domain(),
    };
    RoleSpec {
        name: (role.name.clone())
            .unwrap_or_else(|| aws.unique_name(&keys::node_role(group), NAME_LIMIT)),
        trust: Policy::trusting(&format!("ec2.{ec2}"), &["sts:AssumeRole"]),
        boundary: role.permissions_boundary.clone(),
        attached,
        inline,
        tags,
    }
}
