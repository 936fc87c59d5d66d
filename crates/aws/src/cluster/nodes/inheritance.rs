//! What a group keeps of the launch configuration that it once used.
//!
//! A setting is kept for as long as the file says nothing of it. Once the file has, the tie is cut,
//! and saying nothing again gives the default.

use clusterwright_bootstrap::{Node, Settings};
use clusterwright_engine::{Inventory, Resource};
use clusterwright_spec::{MetadataOptions, NodeGroup, NodeRole, Purchase, SelfManaged};
use serde_json::json;

use super::firewall::Firewall;
use super::heritage::{Aspect, Heritage};
use crate::Aws;
use crate::account::digest;
use crate::ec2::Content;
use crate::ec2::launch_template::Kept;
use crate::iam::{InstanceProfile, name_in};

/// The name of a profile that is not ours, if the group is to have one.
pub(super) fn profile<'a>(
    (group, settings): (&'a NodeGroup, &SelfManaged),
    launched: Option<&'a Content>,
    live: &Inventory<Aws>,
) -> Option<&'a str> {
    let is_supplied_as_adopted = matches!(group.role, NodeRole::Supplied(_))
        && Heritage::of(group, live).is_some_and(|it| it.holds(Aspect::Role));
    let kept = launched.filter(|it| it.provenance.kept.contains(&Kept::Profile));
    let kept = kept.filter(|_| !settings.states_role || is_supplied_as_adopted);
    let kept = kept.and_then(|it| it.machine.profile.as_deref());
    let is_ours = |name: &str| {
        live.all::<InstanceProfile>()
            .any(|(_, it)| it.id().as_str() == name)
    };
    (group.instance_profile.as_deref().map(name_in)).or(kept.filter(|it| !is_ours(it)))
}

/// Carries over into `wanted`, which is what the file alone gives, what `launched` has kept.
pub(super) fn inherit(
    wanted: &mut Content,
    launched: &Content,
    (group, settings): (&NodeGroup, &SelfManaged),
    firewall: &Firewall,
    node: &Node,
) {
    let old = &launched.machine;
    let has_usual_groups = group.security_groups.attached.is_empty()
        && group.security_groups.shared
        && group.ssh.is_none()
        && firewall.is_clusters_alone();
    let wishes = wishes(node);
    for kept in &launched.provenance.kept {
        let new = &mut wanted.machine;
        match kept {
            Kept::Profile if !settings.states_role && new.profile == old.profile => {}
            Kept::Disks if !settings.states_volumes => new.disks.clone_from(&old.disks),
            Kept::KeyPair if new.key_pair.is_none() => new.key_pair.clone_from(&old.key_pair),
            Kept::Metadata if new.metadata == MetadataOptions::default() => {
                new.metadata.clone_from(&old.metadata)
            }
            Kept::SecurityGroups if has_usual_groups && !old.security_groups.is_empty() => {
                new.security_groups.clone_from(&old.security_groups);
            }
            Kept::SpotPrice if settings.purchase == Purchase::OnDemand && !group.capacity_block => {
                new.spot = old.spot;
                wanted.spot_price.clone_from(&launched.spot_price);
            }
            Kept::UserData if keeps_user_data(launched, wanted, node, &wishes) => {
                wanted.machine.boot.clone_from(&old.boot);
                wanted.user_data.clone_from(&launched.user_data);
                wanted.provenance.kept_despite = Some(wishes.clone());
            }
            _ => continue,
        }
        wanted.provenance.kept.insert(*kept);
    }
    keep_unstated(wanted, launched);
}

/// The part of [`inherit`] that suits a managed group too.
pub(super) fn keep_unstated(wanted: &mut Content, launched: &Content) {
    let old = &launched.machine;
    for kept in &launched.provenance.kept {
        let new = &mut wanted.machine;
        match kept {
            Kept::Tenancy if new.placement.tenancy.is_none() => {
                new.placement.tenancy.clone_from(&old.placement.tenancy)
            }
            Kept::EbsOptimized if new.ebs_optimized.is_none() => {
                new.ebs_optimized = old.ebs_optimized
            }
            Kept::Monitoring if new.detailed_monitoring.is_none() => {
                new.detailed_monitoring = old.detailed_monitoring
            }
            _ => continue,
        }
        wanted.provenance.kept.insert(*kept);
    }
    // No file can ask for it, so it is given up only where EC2 refuses it.
    let has_one_interface = wanted.machine.fabric_adapters <= 1;
    wanted.machine.public_address = old.public_address.filter(|_| has_one_interface);
}

/// Stands for everything that the file would have user data do.
fn wishes(node: &Node) -> String {
    let taints = Vec::from_iter(
        node.taints
            .iter()
            .map(|it| [&it.key, &it.value, &it.effect]),
    );
    let mut labels = node.labels.clone();
    labels.remove(super::boot::IMAGE_LABEL);
    digest(json!([node.fingerprint(), labels, taints]).to_string())
}

/// At the move, user data stays if it already does what the file asks. Later it stays until the
/// file asks for anything else, since only user data can tell a new node of that.
fn keeps_user_data(launched: &Content, wanted: &Content, node: &Node, wishes: &str) -> bool {
    if let Some(then) = &launched.provenance.kept_despite {
        return then == wishes;
    }
    let Some(text) = launched.user_data.as_ref().map(|it| it.text()) else {
        return false;
    };
    let Settings {
        before,
        after,
        replacement,
        node_config,
        kubelet_arguments,
        ..
    } = &node.settings;
    let scripts = before
        .iter()
        .chain(after)
        .chain(replacement)
        .chain(node_config)
        .chain(kubelet_arguments);
    let Settings {
        kubelet_config,
        bottlerocket,
        max_pods,
        cluster_dns,
        mounts,
        ..
    } = &node.settings;
    let values = (max_pods.iter().map(u32::to_string))
        .chain(cluster_dns.clone())
        .chain(mounts.iter().map(|it| it.path.clone()));
    // Another image may be of another family, which would not understand it.
    launched.machine.image == wanted.machine.image
        && kubelet_config.is_none()
        && bottlerocket.is_none()
        && scripts
            .flat_map(|it| it.lines())
            .all(|line| text.contains(line.trim()))
        && values.into_iter().all(|value| text.contains(&value))
}
