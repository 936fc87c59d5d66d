//! Asking the account about the zones, instance types and images that a file names or leaves open.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{ArchitectureType, InstanceTypeInfo};
use clusterwright_engine::Result;
use clusterwright_kubeadm::{CONTROL_PLANE, Design, Machines, choose_zones};
use clusterwright_spec::{MachineImage, Provider};
use serde::Deserialize;
use serde_json::json;

use super::existing::Existing;
use super::image::{self, Image};
use crate::Aws;
use crate::ec2::{Subnet, catalog};

const ZONES_PIN: &str = "zones";
const ZONES_FIELD: &str = "spec.provider.ec2.zones";

pub(super) struct Survey {
    pub(super) zones: Vec<String>,
    /// Absent if the cluster gets a network of its own.
    pub(super) existing: Option<Existing>,
    /// By pool, with the control plane as one.
    pub(super) placements: BTreeMap<String, Placement>,
}

pub(super) struct Placement {
    pub(super) zones: Vec<String>,
    pub(super) image: Image,
}

/// By instance type, the zones that have it.
type Offerings = BTreeMap<String, BTreeSet<String>>;

impl Survey {
    /// Gives nothing if a finding is an error.
    pub(super) async fn take(aws: &Aws, design: &mut Design<'_, Aws>) -> Result<Option<Self>> {
        let cluster = &design.spec.cluster;
        let all = Machines::all_of(cluster);
        let names = BTreeSet::from_iter(all.iter().map(|it| it.settings.machine_type.clone()));
        let names = Vec::from_iter(names);
        let borrowed = Vec::from_iter(&names);
        let (types, offerings) = futures::try_join!(
            catalog::instance_types(aws, &names),
            catalog::offerings(aws, &borrowed)
        )?;
        let (existing, zones) = match &cluster.provider {
            Provider::Ec2 {
                subnets: Some(named),
            } => {
                let existing = Existing::check(aws, design, named).await?;
                let zones = existing.as_ref().and_then(|it| zones_among(design, it));
                (existing, zones)
            }
            _ => (None, own_zones(aws, design, &offerings).await?),
        };
        let Some(zones) = zones else {
            return Ok(None);
        };

        let mut placements = BTreeMap::new();
        for machines in &all {
            let name = &machines.settings.machine_type;
            let Some(info) = types.get(name) else {
                let message = format!("{} has no instance type {name}", aws.region);
                machines.refuse(
                    design,
                    "machineType",
                    message,
                    "choose one from `aws ec2 describe-instance-types`",
                );
                continue;
            };
            if let Some(zones) = zones_for(
                machines,
                design,
                &zones,
                existing.as_ref(),
                &offerings[name],
            ) && let Some(image) = image_for(machines, aws, design, info).await?
            {
                placements.insert(machines.name.to_owned(), Placement { zones, image });
            }
        }
        Ok((placements.len() == all.len()).then_some(Self {
            zones,
            existing,
            placements,
        }))
    }
}

/// Those that the file states, else those in use, else the ones with the most of its types.
async fn own_zones(
    aws: &Aws,
    design: &mut Design<'_, Aws>,
    offerings: &Offerings,
) -> Result<Option<Vec<String>>> {
    let in_use = BTreeSet::from_iter(design.live.all::<Subnet>().map(|(_, it)| it.zone.clone()));
    // The pin counts if it agrees with what exists, as a first run may have died halfway through them.
    let pinned = (design
        .pins
        .get(ZONES_PIN)
        .and_then(|it| Vec::deserialize(it).ok()))
    .filter(|pinned| in_use.iter().all(|it| pinned.contains(it)));
    let mut zones = match &design.spec.cluster.zones[..] {
        [] => pinned.unwrap_or_else(|| in_use.iter().cloned().collect()),
        stated => stated.to_vec(),
    };
    if zones.is_empty() || zones.iter().any(|it| !in_use.contains(it)) {
        let of_region =
            BTreeSet::from_iter(catalog::zones(aws).await?.into_iter().map(|it| it.name));
        let remedy = format!(
            "choose from {}",
            Vec::from_iter(of_region.clone()).join(", ")
        );
        if !are_stated_among(
            design,
            &of_region,
            &format!("{} has no zone", aws.region),
            &remedy,
        ) {
            return Ok(None);
        }
        if zones.is_empty() {
            let missing =
                |zone: &String| offerings.values().filter(|it| !it.contains(zone)).count();
            zones = choose_zones(of_region.into_iter().collect(), missing);
        }
    }
    design.pins.insert(ZONES_PIN.to_owned(), json!(zones));
    Ok(Some(zones))
}

fn zones_among(design: &mut Design<'_, Aws>, existing: &Existing) -> Option<Vec<String>> {
    let with_subnet = BTreeSet::from_iter(existing.private.keys().cloned());
    let remedy = "name one there, or leave the zone out";
    are_stated_among(
        design,
        &with_subnet,
        "the file names no private subnet in",
        remedy,
    )
    .then(|| match &design.spec.cluster.zones[..] {
        [] => with_subnet.into_iter().collect(),
        stated => stated.to_vec(),
    })
}

/// Makes a finding of each of the file's zones that is not among `possible`.
fn are_stated_among(
    design: &mut Design<'_, Aws>,
    possible: &BTreeSet<String>,
    lack: &str,
    remedy: &str,
) -> bool {
    let (spec, before) = (design.spec, design.findings.len());
    let stated = spec.cluster.zones.iter().enumerate();
    for (index, zone) in stated.filter(|(_, it)| !possible.contains(*it)) {
        let field = format!("{ZONES_FIELD}[{index}]");
        design
            .findings
            .push(spec.error_at(&field, format!("{lack} {zone}"), remedy));
    }
    design.findings.len() == before
}

/// Where the file leaves the zones open, machines go to those that have their type.
fn zones_for(
    machines: &Machines<'_>,
    design: &mut Design<'_, Aws>,
    zones: &[String],
    existing: Option<&Existing>,
    offering: &BTreeSet<String>,
) -> Option<Vec<String>> {
    let mut zones = zones.to_vec();
    // A balancer reaches only the zones in which it has a subnet.
    if let Some(existing) =
        existing.filter(|_| machines.name == CONTROL_PLANE || machines.settings.public_address)
    {
        zones.retain(|it| existing.public.contains_key(it));
    }
    if zones.is_empty() {
        let (message, remedy) = (
            "no zone has both a private and a public subnet",
            "name one of each in some zone",
        );
        design.findings.push(
            design
                .spec
                .error_at("spec.provider.ec2.subnets", message, remedy),
        );
        return None;
    }
    let (having, lacking): (Vec<_>, Vec<_>) =
        zones.into_iter().partition(|it| offering.contains(it));
    if lacking.is_empty() || !having.is_empty() && design.spec.cluster.zones.is_empty() {
        return Some(having);
    }
    let message = format!(
        "there is no {} in {}",
        machines.settings.machine_type,
        lacking.join(", ")
    );
    machines.refuse(
        design,
        "machineType",
        message,
        "choose another type, or other zones",
    );
    None
}

async fn image_for(
    machines: &Machines<'_>,
    aws: &Aws,
    design: &mut Design<'_, Aws>,
    info: &InstanceTypeInfo,
) -> Result<Option<Image>> {
    let runs = info
        .processor_info()
        .map_or(&[][..], |it| it.supported_architectures());
    let settings = machines.settings;
    let wanted = (settings.image.clone())
        .unwrap_or_else(|| image::usual(runs.contains(&ArchitectureType::Arm64)));
    let (MachineImage::Exact(name) | MachineImage::Newest(name)) = &wanted;
    let is_alien = |its: &str| runs.iter().all(|it| it.as_str() != its);
    let (field, message, remedy) =
        match Image::resolve(aws, design.live, machines.name, &wanted).await? {
            None => (
                "image",
                format!(
                    "{} has no image {name} that machines can be made from",
                    aws.region
                ),
                "check it, and that the image is shared with this account".to_owned(),
            ),
            Some(image) if image.architecture.as_deref().is_some_and(is_alien) => (
                "image",
                format!("{} does not run on {}", image.id, settings.machine_type),
                "choose an image and a type of one architecture".to_owned(),
            ),
            Some(image) if image.size_gib > settings.boot_disk.size_gib => (
                "bootDisk.size",
                format!("{} does not fit on the boot disk", image.id),
                format!("give the disk {} GiB or more", image.size_gib),
            ),
            Some(image) => return Ok(Some(image)),
        };
    machines.refuse(design, field, message, &remedy);
    Ok(None)
}
