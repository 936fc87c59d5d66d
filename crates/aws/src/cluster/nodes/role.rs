//! A group's own role, with the policies of the tool whose file it is.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::Handle;
use clusterwright_spec::{IpFamily, ManagedRole, NodeGroup, Tags};

use crate::Aws;
use crate::cluster::draft::{CniRole, Draft};
use crate::cluster::roles::{CNI_POLICY, NAME_LIMIT, REGISTRY_POLICY};
use crate::cluster::{addon_policies, keys};
use crate::eks::{Addon, CNI};
use crate::iam::{Policy, Role, RoleSpec};

const IPV6_CNI_POLICY: &str = "IPv6CNI";
const WORKER_POLICY: &str = "AmazonEKSWorkerNodePolicy";
const EKSCTL_POLICIES: [&str; 4] = [
    REGISTRY_POLICY,
    WORKER_POLICY,
    CNI_POLICY,
    "AmazonSSMManagedInstanceCore",
];
const INSTANCE_MANAGER_POLICIES: [&str; 3] = [
    "AmazonEC2ContainerRegistryReadOnly",
    WORKER_POLICY,
    CNI_POLICY,
];

impl Draft<'_> {
    /// Adds a group's own role, and gives its name too.
    pub(in crate::cluster) fn add_node_role(
        &mut self,
        group: &NodeGroup,
        stated: &ManagedRole,
    ) -> (Handle<Role>, String) {
        if let Some(added) = self.node_roles.get(&group.name) {
            return added.clone();
        }
        // As in instance-manager, only an annotation takes the policy from an `InstanceGroup`.
        let is_eksctls = group
            .self_managed
            .as_ref()
            .is_none_or(|it| it.instance_group.is_none());
        let cni_role = self.cni_role.clone().filter(|_| is_eksctls);
        let mut stated = stated.clone();
        stated.without_cni |= cni_role.is_some();
        let mut role = for_nodes(self.aws, group, &stated, self.tags_with(&group.tags));
        let is_ipv6 = self.file.connectivity.ip_family == Some(IpFamily::V6);
        if is_ipv6 && self.cni_role.is_none() && !self.cni_has_pod_identity {
            let policy = addon_policies::for_ipv6_cni(self.aws.partition.name());
            role.inline
                .insert(IPV6_CNI_POLICY.to_owned(), Policy(policy));
        }
        let adopted = self.adopted_role(&keys::node_role(&group.name), stated.name.as_ref());
        if let Some(live) = adopted {
            let mut needed = stated.policy_arns.clone();
            // The CNI is about to fall back on it.
            let cni_has_role = self
                .live
                .get::<Addon>(CNI)
                .is_some_and(|it| it.role.is_some());
            needed.extend(
                (cni_has_role && !self.file.identity.oidc)
                    .then(|| self.aws.partition.managed_policy(CNI_POLICY)),
            );
            let usual = EKSCTL_POLICIES.map(|it| self.aws.partition.managed_policy(it));
            role.fit_to(live, |arn| usual.contains(arn) && !needed.contains(arn));
            role.inline
                .retain(|name, _| name != IPV6_CNI_POLICY || live.inline.contains_key(name));
        }
        let field = format!("{}.iam", group.field);
        self.check_inline_policies(&role.inline, &field);
        let cni = self.aws.partition.managed_policy(CNI_POLICY);
        if !stated.without_cni && adopted.is_none() && !role.attached.contains(&cni) {
            let remedy =
                "Add it, unless another policy grants the same. Nodes need it to become Ready.";
            self.warn(
                &format!("{field}.attachPolicyARNs"),
                format!("the role will lack {cni}"),
                remedy,
            );
        }
        let (key, name) = (
            self.role_key(&keys::node_role(&group.name), &role.name),
            role.name.clone(),
        );
        let has_policy = self
            .live
            .get::<Role>(&key)
            .is_some_and(|it| it.attached.contains(&cni));
        let handle = self.graph.add(key, move |inputs| {
            // So that a plan for this group alone cannot take the policy away too soon.
            if let (true, Some(CniRole::Ours(heir))) = (has_policy, &cni_role) {
                inputs.after_creation(heir);
            }
            role.clone()
        });
        self.node_roles
            .insert(group.name.clone(), (handle.clone(), name.clone()));
        (handle, name)
    }
}

fn for_nodes(aws: &Aws, group: &NodeGroup, role: &ManagedRole, mut tags: Tags) -> RoleSpec {
    tags.retain(|key, value| clusterwright_spec::is_portable_tag(key, value));
    let partition = aws.partition;
    let usual: &[&str] = match (&group.self_managed, role.policy_arns.is_empty()) {
        (Some(it), _) if it.instance_group.is_some() => &INSTANCE_MANAGER_POLICIES,
        (_, true) => &EKSCTL_POLICIES,
        (Some(_), false) => &[REGISTRY_POLICY],
        (None, false) => &[],
    };
    let usual = usual
        .iter()
        .copied()
        .filter(|it| *it != CNI_POLICY || !role.without_cni);
    let stated = role
        .policy_arns
        .iter()
        .chain(&role.extra_policies)
        .map(String::as_str);
    let arn = |it: &str| {
        if it.starts_with("arn:") {
            it.to_owned()
        } else {
            partition.managed_policy(it)
        }
    };
    let mut attached = BTreeSet::from_iter(usual.chain(stated).map(arn));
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
    RoleSpec {
        is_pathless: false,
        name: (role.name.clone())
            .unwrap_or_else(|| aws.unique_name(&keys::node_role(&group.name), NAME_LIMIT)),
        trust: Policy::trusting(&partition.ec2_principal(), &["sts:AssumeRole"]),
        boundary: role.permissions_boundary.clone(),
        attached,
        inline,
        lingering: vec![
            partition.managed_policy(CNI_POLICY),
            IPV6_CNI_POLICY.to_owned(),
        ],
        tags,
    }
}
