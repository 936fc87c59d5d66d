//! What a group's launch template or launch configuration says of its machines.

use clusterwright_spec::{CapacityReservation, ImageFamily, Volume};
use serde_json::{Value, json};

use super::{Exporter, merged, on, unless};
use crate::cluster::estate::Group;
use crate::cluster::nodes::families;
use crate::ec2::{Machine, NodeSecurityGroup, PlacementGroup, Rule, tags};

const USUAL_SIZE: u32 = 80;

impl Exporter<'_> {
    pub(super) fn machine(&self, group: &Group) -> Value {
        let Some(content) = group.content() else {
            // Without a template, EKS takes only these.
            let member = group.member();
            let ssh = member
                .and_then(|it| it.key_pair.as_ref())
                .map(|it| json!({"publicKeyName": it}));
            return merged(
                json!({"volumeSize": member.and_then(|it| unless(it.disk_size?, USUAL_SIZE)), "ssh": ssh}),
                self.family(group),
            );
        };
        let machine = &content.machine;
        let blocks_pods =
            machine.metadata.require_token == Some(true) && machine.metadata.hop_limit == Some(1);
        let is_own_placement = |name: &String| {
            self.live
                .all::<PlacementGroup>()
                .any(|(_, it)| it.name == *name)
        };
        // A maker's image is left to the family, so that upgrades can move it.
        let is_pinned = group.stock_family.is_none()
            || content.provenance.family.is_some() && content.provenance.image_query.is_none();
        let fields = json!({
            "ami": machine.image.as_ref().filter(|_| is_pinned),
            "disableIMDSv1": (machine.metadata.require_token == Some(false)).then_some(false),
            "disablePodIMDS": on(blocks_pods),
            "ebsOptimized": machine.ebs_optimized.filter(|it| *it || content.provenance.kept.is_empty()),
            "enableDetailedMonitoring": machine.detailed_monitoring.filter(|it| *it || content.provenance.kept.is_empty()),
            "efaEnabled": on(machine.fabric_adapters > 0),
            "placement": {"groupName": machine.placement.group.as_ref().filter(|it| !is_own_placement(it))},
            "capacityReservation": machine.reservation.as_ref().map(reservation),
            "instanceMarketOptions": {"marketType": machine.capacity_block.then_some("capacity-block")},
            "ssh": self.ssh(group, machine),
            "securityGroups": self.security_groups(group, machine),
        });
        let mut fields = merged(merged(fields, volumes(group)), self.family(group));
        if !fields["ami"].is_null() {
            fields["amiFamily"] = json!(families::name(group.family()));
        }
        fields
    }

    pub(super) fn family(&self, group: &Group) -> Value {
        json!({"amiFamily": unless(group.family(), ImageFamily::AmazonLinux2023).map(families::name)})
    }

    /// Only a security group of ours is known to open the port for this group alone.
    fn ssh(&self, group: &Group, machine: &Machine) -> Option<Value> {
        let name = machine.key_pair.as_ref()?;
        let groups = machine
            .security_groups
            .iter()
            .filter_map(|it| self.estate.network.security_group(it));
        let mut own = groups.filter(|it| {
            self.estate
                .aws
                .marks::<NodeSecurityGroup>(&tags::read(it.tags()))
                .is_some_and(|(name, _)| name == group.name)
        });
        let rules = own.next().map(Rule::all_of).unwrap_or_default().into_keys();
        let sources = Vec::from_iter(rules.filter(|it| it.ports == (22, 22)).map(|it| it.source));
        let key = self.public_keys.get(name);
        Some(json!({
            "allow": !sources.is_empty(),
            "publicKey": key,
            "publicKeyName": key.is_none().then_some(name),
            "sourceSecurityGroupIds": Vec::from_iter(sources.iter().filter(|it| it.starts_with("sg-"))),
        }))
    }

    /// Those that we or eksctl made come back without being named.
    fn security_groups(&self, group: &Group, machine: &Machine) -> Value {
        let (estate, ids) = (self.estate, &machine.security_groups);
        let is_made = |id: &str| {
            estate
                .network
                .security_group(id)
                .is_some_and(|it| estate.is_own_security_group(it))
        };
        let shared = self
            .shared_node_group()
            .filter(|_| group.member().is_none())
            .or(estate.cluster.own_security_group.as_deref());
        let is_implied = |id: &str| {
            is_made(id)
                || Some(id) == shared
                || group.member().is_some()
                    && Some(id) == estate.cluster.own_security_group.as_deref()
        };
        let attached = Vec::from_iter(ids.iter().filter(|it| !is_implied(it)));
        let is_kept = group
            .content()
            .is_some_and(|it| !it.provenance.kept.is_empty());
        let (has_own, has_shared) = (
            ids.iter().any(|it| is_made(it)),
            shared.is_some_and(|it| ids.contains(it)),
        );
        let is_usual = has_shared || is_kept && has_own || ids.is_empty();
        let stands_apart = group.member().is_none() && !is_usual;
        json!({"attachIDs": attached, "withShared": stands_apart.then_some(false), "withLocal": (stands_apart && !has_own).then_some(false)})
    }
}

fn volumes(group: &Group) -> Value {
    // One without a size only has the image's own disk encrypted.
    let mut all = Vec::from_iter(
        group
            .volumes()
            .filter(|(_, it)| it.size_gib > 0 || it.snapshot.is_some()),
    );
    let usual = all
        .iter()
        .position(|(device, _)| *device == group.usual_device());
    let is_ours = group
        .content()
        .is_some_and(|it| it.provenance.kept.is_empty());
    let main = usual
        .or((is_ours && !all.is_empty()).then_some(0))
        .map(|it| all.remove(it));
    let additional = all.iter().map(|(device, it)| {
        merged(
            volume(it),
            json!({"volumeName": device, "snapshotID": it.snapshot}),
        )
    });
    let main = main.map(|(device, it)| {
        merged(
            volume(it),
            json!({"volumeName": unless(device.as_str(), group.usual_device())}),
        )
    });
    merged(
        json!({"additionalVolumes": Vec::from_iter(additional)}),
        json!(main),
    )
}

fn volume(volume: &Volume) -> Value {
    let usual_iops = if volume.volume_type == "gp3" {
        3000
    } else {
        100
    };
    json!({
        "volumeSize": unless(volume.size_gib, USUAL_SIZE).filter(|it| *it > 0),
        "volumeType": unless(&*volume.volume_type, "gp3").filter(|it| !it.is_empty()),
        "volumeIOPS": volume.iops.and_then(|it| unless(it, usual_iops)),
        "volumeThroughput": volume.throughput.and_then(|it| unless(it, 125)),
        "volumeEncrypted": volume.encrypted,
        "volumeKmsKeyID": volume.kms_key,
    })
}

fn reservation(reservation: &CapacityReservation) -> Value {
    match reservation {
        CapacityReservation::Open => json!({"capacityReservationPreference": "open"}),
        CapacityReservation::Avoid => json!({"capacityReservationPreference": "none"}),
        CapacityReservation::Id(id) => {
            json!({"capacityReservationTarget": {"capacityReservationID": id}})
        }
        CapacityReservation::ResourceGroup(arn) => {
            json!({"capacityReservationTarget": {"capacityReservationResourceGroupARN": arn}})
        }
    }
}
