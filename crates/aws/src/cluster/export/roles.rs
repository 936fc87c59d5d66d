//! A role, in the fields that describe one to make or in the one that supplies it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Exporter;
use crate::cluster::roles::NAME_LIMIT;
use crate::iam::{OWN_POLICY, Role, name_in, our_name_for};

/// Our names for policies, each with the switch that asks for it.
type Switches = &'static [(&'static str, &'static str)];

const WELL_KNOWN: Switches = &[
    ("AmazonEBSCSIDriverPolicy", "ebsCSIController"),
    ("AmazonEC2ContainerRegistryPowerUser", "imageBuilder"),
    ("AutoScaler", "autoScaler"),
    ("CertManager", "certManager"),
    ("EFSCSIController", "efsCSIController"),
    ("ExternalDNS", "externalDNS"),
    ("LoadBalancerController", "awsLoadBalancerController"),
];
const FOR_NODES: Switches = &[
    ("AmazonEBSCSIDriverPolicy", "ebs"),
    ("AmazonEC2ContainerRegistryPowerUser", "imageBuilder"),
    ("AppMesh", "appMesh"),
    ("AppMeshPreview", "appMeshPreview"),
    ("AutoScaler", "autoScaler"),
    ("CertManager", "certManager"),
    ("CloudWatchAgentServerPolicy", "cloudWatch"),
    ("EFS", "efs"),
    ("ExternalDNS", "externalDNS"),
    ("FSx", "fsx"),
    ("LoadBalancerController", "awsLoadBalancerController"),
    ("XRay", "xRay"),
];

/// What one part of the format calls each of a role's fields.
pub(super) struct Vocabulary {
    supplied: &'static str,
    name: Option<&'static str>,
    pub(super) attached: &'static str,
    inline: &'static str,
    inline_name: Option<&'static str>,
    boundary: &'static str,
    switches: (&'static str, Switches),
}

impl Vocabulary {
    pub(super) const ACCOUNT: Self = Self {
        supplied: "attachRoleARN",
        name: Some("roleName"),
        attached: "attachPolicyARNs",
        inline: "attachPolicy",
        inline_name: None,
        boundary: "permissionsBoundary",
        switches: ("wellKnownPolicies", WELL_KNOWN),
    };
    pub(super) const ADDON: Self = Self {
        supplied: "serviceAccountRoleARN",
        name: None,
        ..Self::ACCOUNT
    };
    pub(super) const CAPABILITY: Self = Self {
        supplied: "roleArn",
        switches: ("", &[]),
        ..Self::ADDON
    };
    pub(super) const POD_IDENTITY: Self = Self {
        supplied: "roleARN",
        attached: "permissionPolicyARNs",
        inline: "permissionPolicy",
        inline_name: Some("permissionPolicyName"),
        boundary: "permissionsBoundaryARN",
        ..Self::ACCOUNT
    };
    pub(super) const NODES: Self = Self {
        supplied: "instanceRoleARN",
        name: Some("instanceRoleName"),
        boundary: "instanceRolePermissionsBoundary",
        switches: ("withAddonPolicies", FOR_NODES),
        ..Self::ACCOUNT
    };
    /// The switches grant pods what these nodes keep from them.
    pub(super) const CLOSED_NODES: Self = Self {
        switches: ("", &[]),
        ..Self::NODES
    };
}

impl Exporter<'_> {
    pub(super) fn role(&self, arn: &str, words: &Vocabulary) -> Value {
        let Some(role) = self.estate.own_role(arn) else {
            return json!({words.supplied: arn});
        };
        let (section, known) = words.switches;
        let switch = |policy: &str| {
            known
                .iter()
                .find(|(name, _)| *name == our_name_for(policy))
                .map(|(_, it)| *it)
        };
        let switches = role
            .attached
            .iter()
            .chain(role.inline.keys())
            .filter_map(|it| switch(it));
        let attached = BTreeSet::from_iter(role.attached.iter().filter(|it| switch(it).is_none()));
        let mut fields = json!({words.attached: attached, words.boundary: role.boundary});
        if !known.is_empty() {
            fields[section] = json!(BTreeMap::from_iter(switches.map(|it| (it, true))));
        }
        if let Some(field) = words.name {
            fields[field] = json!(self.is_named_by_user(role).then_some(&role.name));
        }
        for (name, policy) in role
            .inline
            .iter()
            .filter(|(name, _)| switch(name).is_none() && *name != "IPv6CNI")
        {
            let is_files = our_name_for(name) == OWN_POLICY.0;
            match words.inline_name {
                _ if !fields[words.inline].is_null()
                    || !is_files && words.inline_name.is_none() =>
                {
                    self.gap(format!("The role {} keeps its inline policy {name}, which the file does not describe.", name_in(arn)));
                    continue;
                }
                Some(field) if !is_files => fields[field] = json!(name),
                _ => {}
            }
            fields[words.inline] = policy.0.clone();
        }
        fields
    }

    fn is_named_by_user(&self, role: &Role) -> bool {
        match self
            .estate
            .aws
            .marks::<Role>(&role.tags)
            .filter(|_| !role.is_adopted())
        {
            Some((key, _)) => {
                self.estate
                    .aws
                    .unique_name(key.split('@').next().unwrap_or_default(), NAME_LIMIT)
                    != role.name
            }
            None => !role.name.starts_with("eksctl-"),
        }
    }
}
