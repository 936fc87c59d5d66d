//! Who may use the cluster: access entries, and an outside identity provider.

use clusterwright_engine::{Handle, Inputs, Key};
use clusterwright_spec::{self as spec, AccessKind, NodeRole};

use super::draft::Draft;
use super::roles::{Purpose, REGISTRY_POLICY, Trust};
use super::{addon_policies, keys};
use crate::Aws;
use crate::eks::{AccessEntry, AccessEntrySpec, Cluster, IdentityProvider, IdentityProviderSpec};
use crate::iam::{Policy, name_in};
use crate::link::Link;

/// What a step must wait for before it can use Kubernetes.
#[derive(Clone)]
pub(super) struct Inside {
    pub(super) cluster: Handle<Cluster>,
    /// One of which may be what lets the caller in.
    entries: Vec<Handle<AccessEntry>>,
}

impl Inside {
    pub(super) fn await_in(&self, inputs: &Inputs<Aws>) {
        inputs.after(&self.cluster);
        self.entries.iter().for_each(|it| inputs.after(it));
    }
}

impl Draft<'_> {
    pub(super) fn add_access_entries(&mut self, cluster: &Handle<Cluster>) -> Inside {
        let listed = self.file.identity.access_entries.iter();
        let entries = Vec::from_iter(listed.filter_map(|it| self.add_access_entry(it, cluster)));
        self.add_hybrid_nodes(cluster);
        let needs_entries = self.file.control_plane.creator_is_admin == Some(false);
        Inside {
            cluster: cluster.clone(),
            entries: if needs_entries { entries } else { Vec::new() },
        }
    }

    fn add_access_entry(
        &mut self,
        entry: &spec::AccessEntry,
        cluster: &Handle<Cluster>,
    ) -> Option<Handle<AccessEntry>> {
        self.require_access_entries(&entry.field);
        if let Some(group) = self.group_with_role(&entry.principal) {
            if !matches!(entry.kind, AccessKind::Ec2Linux | AccessKind::Ec2Windows) {
                let message = format!(
                    "this is the role of the node group {group}, whose nodes need an entry of their own type"
                );
                self.error(
                    &format!("{}.principalARN", entry.field),
                    message,
                    "Remove the entry, or give the group another role.",
                );
            }
            // The group brings that entry.
            return None;
        }
        let (entry, cluster, tags) = (entry.clone(), cluster.clone(), self.file.tags.clone());
        Some(self.graph.add(
            AccessEntry::name_for(self.aws, &entry.principal),
            move |inputs| {
                inputs.after(&cluster);
                AccessEntrySpec::new(entry.principal.clone(), entry.kind, tags.clone()).granting(
                    entry.username.clone(),
                    &entry.groups,
                    &entry.policies,
                )
            },
        ))
    }

    /// The first node group whose role the file names so.
    pub(super) fn group_with_role(&self, arn: &str) -> Option<String> {
        let is_here = arn.starts_with(&self.aws.iam_arn("role/"));
        let has_it = |group: &&spec::NodeGroup| match &group.role {
            NodeRole::Supplied(role) => name_in(role) == name_in(arn),
            NodeRole::Managed(role) => role.name.as_deref() == Some(name_in(arn)),
            NodeRole::OfProfile => false,
        };
        Some(
            self.file
                .node_groups
                .iter()
                .filter(|_| is_here)
                .find(has_it)?
                .name
                .clone(),
        )
    }

    /// The role that hybrid nodes get through Systems Manager, and its entry.
    fn add_hybrid_nodes(&mut self, cluster: &Handle<Cluster>) {
        let Some(remote) = self
            .file
            .connectivity
            .remote
            .as_ref()
            .filter(|it| !it.nodes.is_empty())
        else {
            return;
        };
        let field = "remoteNetworkConfig";
        self.require_access_entries(field);
        let mut role = remote.role.clone();
        let arn = match &mut role {
            spec::Role::Supplied(arn) => arn.clone(),
            spec::Role::New(new) => {
                new.inline_policy =
                    Some(addon_policies::for_hybrid_nodes(self.aws.partition.name()));
                self.aws
                    .iam_arn(&format!("role/{}", self.role_name(new, keys::HYBRID_ROLE)))
            }
        };
        let trust = Trust::Policy(Policy::trusting("ssm.amazonaws.com", &["sts:AssumeRole"]));
        let purpose = Purpose::new(keys::HYBRID_ROLE, trust)
            .granting(["AmazonSSMManagedInstanceCore", REGISTRY_POLICY]);
        let role = self.add_role(&role, purpose, field);
        let name = AccessEntry::name_for(self.aws, &arn);
        if self
            .graph
            .keys()
            .any(|it| *it == Key::of::<AccessEntry>(&name))
        {
            return;
        }
        let has_lost_role = matches!(&role, Link::Ours(it) if !self.live.contains(it.key()))
            && self.live.get::<AccessEntry>(&name).is_some();
        let (cluster, tags) = (cluster.clone(), self.file.tags.clone());
        self.graph.add(name, move |inputs| {
            inputs.after(&cluster);
            let mut entry = AccessEntrySpec::new(
                role.id(inputs).to_string(),
                AccessKind::HybridLinux,
                tags.clone(),
            );
            entry.has_lost_role = has_lost_role;
            entry
        });
    }

    pub(super) fn add_identity_provider(&mut self, cluster: &Handle<Cluster>) {
        if let Some(config) = self.file.identity.providers.first().cloned() {
            let (cluster, tags) = (cluster.clone(), self.tags_with(&config.tags));
            self.graph.add(IdentityProvider::TYPE, move |inputs| {
                inputs.after(&cluster);
                IdentityProviderSpec {
                    config: config.clone(),
                    tags: tags.clone(),
                }
            });
        }
    }
}
