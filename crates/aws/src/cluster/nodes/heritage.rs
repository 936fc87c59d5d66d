//! What an adopted group keeps of how another tool launched it.
//!
//! That tool's user data, security groups and defaults are not ours, so no comparison could call its
//! nodes current. The group's tag therefore holds a digest of what the file said of each aspect at the
//! adoption, and the aspect stays as it was for as long as the file says the same. Released digests
//! never change.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::Inventory;
use clusterwright_spec::{ImageChoice, NodeGroup, NodeRole, SshKey, Tags, Volume};
use serde_json::{Value, json};

use super::machine_tags;
use crate::Aws;
use crate::account::{ADOPTED_TAG, digest};
use crate::autoscaling::ScalingGroup;
use crate::ec2::launch_template::{AS_ADOPTED, Kept};
use crate::ec2::{Content, Machine};
use crate::eks::{self, taint_map};

/// A part of how a group's machines are launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::cluster) enum Aspect {
    /// The security groups and the key pair.
    Access,
    Boot,
    Disks,
    Metadata,
    /// The instance profile of a supplied role.
    Role,
    Tags,
    /// All else that takes a launch template to ask for.
    Others,
}

/// The aspects of an adopted group that stay as they were.
#[derive(Clone)]
pub(in crate::cluster) struct Heritage {
    held: BTreeSet<Aspect>,
    /// The value of the group's tag.
    pub(super) mark: String,
}

impl Aspect {
    pub(in crate::cluster) const ALL: [Self; 7] = [
        Self::Access,
        Self::Boot,
        Self::Disks,
        Self::Metadata,
        Self::Role,
        Self::Tags,
        Self::Others,
    ];

    /// Such as `boot=0a1b2c3d4e5f`.
    pub(in crate::cluster) fn entry(self, group: &NodeGroup) -> String {
        let (name, wishes) = match self {
            Self::Access => ("access", access(group)),
            Self::Boot => ("boot", boot(group)),
            Self::Disks => {
                let volumes = std::iter::once(&group.volume).chain(&group.additional_volumes);
                ("disks", volumes.map(volume).collect())
            }
            Self::Metadata => (
                "metadata",
                json!([group.require_metadata_token, group.block_pod_metadata]),
            ),
            Self::Role => (
                "role",
                match &group.role {
                    NodeRole::Supplied(arn) => json!(arn),
                    _ => Value::Null,
                },
            ),
            Self::Tags => ("tags", json!(machine_tags(group))),
            Self::Others => ("others", json!(others(group))),
        };
        format!("{name}={}", digest(wishes.to_string()))
    }
}

fn access(group: &NodeGroup) -> Value {
    let ssh = group.ssh.as_ref().map(|ssh| {
        let (SshKey::Named(key) | SshKey::Public(key) | SshKey::File(key)) = &ssh.key;
        json!([key, ssh.open, ssh.source_groups])
    });
    let groups = &group.security_groups;
    json!([groups.attached, groups.shared, groups.local, group.efa, ssh])
}

fn boot(group: &NodeGroup) -> Value {
    let it = &group.boot;
    // EKS itself labels and taints the nodes of its own images.
    let registers = group.self_managed.is_some() || group.image != ImageChoice::Recommended;
    let registered = registers.then(|| json!([group.labels, taint_map(&group.taints)]));
    json!([
        it.before,
        it.replacement,
        it.kubelet_config,
        it.max_pods,
        it.cluster_dns,
        it.bottlerocket,
        registered
    ])
}

fn volume(it: &Volume) -> Value {
    json!([
        it.device,
        it.size_gib,
        it.volume_type,
        it.iops,
        it.throughput,
        it.encrypted,
        it.kms_key,
        it.snapshot
    ])
}

/// Empty if the file asks for none of them.
pub(in crate::cluster) fn others(group: &NodeGroup) -> BTreeMap<String, Value> {
    let machine = Machine {
        disks: BTreeMap::new(),
        metadata: Default::default(),
        ..Machine::of(group, "", "")
    };
    machine.fields()
}

impl Heritage {
    /// `None` unless the group was adopted.
    pub(in crate::cluster) fn of(group: &NodeGroup, live: &Inventory<Aws>) -> Option<Self> {
        let tags: &Tags = match group.self_managed {
            Some(_) => &live.get::<ScalingGroup>(&group.name)?.tags,
            None => &live.get::<eks::NodeGroup>(&group.name)?.current().tags,
        };
        let mark = tags.get(ADOPTED_TAG)?.clone();
        let is_held = |aspect: &Aspect| mark.split(' ').any(|it| it == aspect.entry(group));
        Some(Self {
            held: Aspect::ALL.into_iter().filter(is_held).collect(),
            mark,
        })
    }

    pub(super) fn holds(&self, aspect: Aspect) -> bool {
        self.held.contains(&aspect)
    }

    /// User data suits only the family that it was written for.
    pub(super) fn give_up_user_data(&mut self) {
        self.held.remove(&Aspect::Boot);
    }

    /// Whether the machines keep their security groups and key pair, so that none need be made.
    pub(super) fn keeps_access(&self, launched: Option<&Content>) -> bool {
        self.holds(Aspect::Access)
            && launched.is_some_and(|it| it.provenance.kept.contains(&Kept::SecurityGroups))
    }

    /// Carries over into `wanted` what `launched` has kept of the aspects that hold.
    pub(super) fn carry_over(&self, wanted: &mut Content, launched: &Content) {
        let old = &launched.machine;
        let keeps_family = match (&launched.provenance.family, &wanted.provenance.family) {
            (Some(then), Some(now)) => then == now,
            _ => old.image == wanted.machine.image,
        };
        for kept in &launched.provenance.kept {
            let new = &mut wanted.machine;
            match kept {
                Kept::Disks if self.holds(Aspect::Disks) => new.disks.clone_from(&old.disks),
                Kept::Metadata if self.holds(Aspect::Metadata) => new.metadata = old.metadata,
                Kept::Profile if self.holds(Aspect::Role) && new.profile == old.profile => {}
                Kept::KeyPair if self.keeps_access(Some(launched)) => {
                    new.key_pair.clone_from(&old.key_pair)
                }
                Kept::SecurityGroups if self.holds(Aspect::Access) => {
                    new.security_groups.clone_from(&old.security_groups);
                }
                Kept::UserData if self.holds(Aspect::Boot) && keeps_family => {
                    new.boot.clone_from(&old.boot);
                    wanted.user_data.clone_from(&launched.user_data);
                    wanted.provenance.kept_despite = Some(AS_ADOPTED.to_owned());
                }
                _ => continue,
            }
            wanted.provenance.kept.insert(*kept);
        }
        // The adopted version will do until the file asks for anything else.
        let essence = |it: &Content| {
            (
                it.machine.clone(),
                it.user_data.clone(),
                it.spot_price.clone(),
            )
        };
        let has_type = launched.instance_type == wanted.instance_type
            || launched.instance_type.is_none() && wanted.is_self_managed();
        if launched.provenance.is_adopted
            && self.holds(Aspect::Tags)
            && has_type
            && essence(wanted) == essence(launched)
        {
            wanted.clone_from(launched);
        }
    }
}
