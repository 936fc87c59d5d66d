//! Asking the project about the zones, machine types and images that a file names or leaves open.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Id, Result};
use clusterwright_kubeadm::{Design, Machines, choose_zones};
use clusterwright_spec::MachineImage;
use futures::future::try_join_all;
use google_cloud_compute_v1::model::{MachineType, machine_type};
use serde_json::json;

use super::{kept, site};
use crate::Gce;
use crate::machines::{Architecture, Image, Make};
use crate::network::{Network, Subnet};
use crate::pool::Group;
use crate::project::{Absence, BucketPolicy, call, leaf, request, text};

/// The series on Arm, for types that do not state their architecture.
const ARM_SERIES: [&str; 4] = ["a4x", "c4a", "n4a", "t2a"];

pub(super) struct Survey {
    pub(super) zones: Vec<String>,
    /// Absent if the cluster gets a network of its own.
    pub(super) existing: Option<(Id<Network>, Id<Subnet>)>,
    /// By pool, with the control plane as one.
    pub(super) placements: BTreeMap<String, Placement>,
}

pub(super) struct Placement {
    pub(super) zones: Vec<String>,
    pub(super) make: Make,
}

/// By name and zone, the machine types that exist.
type Offers = BTreeMap<(String, String), MachineType>;

impl Survey {
    /// Gives nothing if a finding is an error.
    pub(super) async fn take(gce: &Gce, design: &mut Design<'_, Gce>) -> Result<Option<Self>> {
        let cluster = &design.spec.cluster;
        let bucket = design.grants().bucket;
        if bucket != gce.default_bucket() {
            gce.ensure_conditions_work_in(&bucket).await?;
            if BucketPolicy::read(gce, &bucket).await?.admits_viewers() {
                design.findings.push(design.spec.warning_at(
                    "spec.provider.gce.project",
                    format!("every Viewer of the project can read gs://{bucket}, and so administer the cluster"),
                    "remove the bucket's binding of projectViewer to roles/storage.legacyObjectReader",
                ));
            }
        }
        let existing = site::existing(gce, design).await?;
        let Some(of_region) = zones_of_region(gce, design).await? else {
            return Ok(None);
        };
        let all = Machines::all_of(cluster);
        let types = BTreeSet::from_iter(all.iter().map(|it| it.settings.machine_type.as_str()));
        let mut zones = match &cluster.zones[..] {
            [] => kept::zones(gce, design),
            stated => stated.to_vec(),
        };
        let offers = offers(
            gce,
            &types,
            if zones.is_empty() { &of_region } else { &zones },
        )
        .await?;
        if zones.is_empty() {
            let offered = |zone: &String| offers.keys().filter(|(_, it)| it == zone).count();
            zones = choose_zones(of_region, |zone| types.len() - offered(zone));
        }
        design.pins.insert(kept::ZONES_PIN.to_owned(), json!(zones));

        let mut placements = BTreeMap::new();
        for machines in &all {
            if let Some((zones, machine_type)) = zones_for(machines, design, &zones, &offers)
                && let Some(make) = make_of(machines, gce, design, machine_type).await?
            {
                placements.insert(machines.name.to_owned(), Placement { zones, make });
            }
        }
        Ok((placements.len() == all.len()).then_some(Self {
            zones,
            existing,
            placements,
        }))
    }
}

async fn zones_of_region(gce: &Gce, design: &mut Design<'_, Gce>) -> Result<Option<Vec<String>>> {
    let (spec, region) = (design.spec, &gce.region);
    let found = call!(request!(gce, regions.get).set_region(region)).await;
    let Some(found) = found.unless_gone()? else {
        design.findings.push(spec.error_at(
            "spec.provider.gce.region",
            format!("{} has no region {region}", gce.project),
            "choose one from `gcloud compute regions list`",
        ));
        return Ok(None);
    };
    let mut zones = Vec::from_iter(found.zones.iter().map(|it| leaf(it).to_owned()));
    zones.sort();
    let stated = spec.cluster.zones.iter().enumerate();
    let unknown = Vec::from_iter(stated.filter(|(_, it)| !zones.contains(it)));
    design.findings.extend(unknown.iter().map(|(index, zone)| {
        spec.error_at(
            &format!("spec.provider.gce.zones[{index}]"),
            format!("{region} has no zone {zone}"),
            format!("choose from {}", zones.join(", ")),
        )
    }));
    // Those with longer names are set aside for accelerators.
    zones.retain(|it| it.len() == region.len() + 2);
    Ok(unknown.is_empty().then_some(zones))
}

/// Each is asked for by name, since no listing has the custom ones.
async fn offers(gce: &Gce, types: &BTreeSet<&str>, zones: &[String]) -> Result<Offers> {
    let mut reads = Vec::new();
    for (name, zone) in types
        .iter()
        .flat_map(|it| zones.iter().map(move |zone| (*it, zone)))
    {
        reads.push(async move {
            let get = request!(gce, machine_types.get).set_zone(zone);
            let offer = call!(get.set_machine_type(name)).await.unless_gone()?;
            Result::<_>::Ok(offer.map(|it| ((name.to_owned(), zone.clone()), it)))
        });
    }
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

/// Where the file leaves the zones open, new machines go to those that have their type.
fn zones_for<'a>(
    machines: &Machines<'_>,
    design: &mut Design<'_, Gce>,
    zones: &[String],
    offers: &'a Offers,
) -> Option<(Vec<String>, &'a MachineType)> {
    let name = &machines.settings.machine_type;
    let offer = |zone: &String| offers.get(&(name.clone(), zone.clone()));
    let mut zones = zones.to_vec();
    if design.spec.cluster.zones.is_empty() {
        match design.live.get::<Group>(machines.name) {
            Some(group) => zones = group.zones().into_iter().collect(),
            None if zones.iter().any(|it| offer(it).is_some()) => {
                zones.retain(|it| offer(it).is_some())
            }
            None => {}
        }
    }
    let lacking = Vec::from_iter(zones.iter().filter(|it| offer(it).is_none()).cloned());
    if let Some(machine_type) = zones.first().and_then(offer).filter(|_| lacking.is_empty()) {
        return Some((zones, machine_type));
    }
    let message = format!("there is no machine type {name} in {}", lacking.join(", "));
    let remedy = format!(
        "choose one from `gcloud compute machine-types list --zones {}`",
        zones.join(",")
    );
    machines.refuse(design, "machineType", message, &remedy);
    None
}

async fn make_of(
    machines: &Machines<'_>,
    gce: &Gce,
    design: &mut Design<'_, Gce>,
    machine_type: &MachineType,
) -> Result<Option<Make>> {
    let (settings, architecture) = (machines.settings, architecture_of(machine_type));
    let wanted = (settings.image.clone()).unwrap_or_else(|| architecture.usual_image());
    let in_use =
        kept::image(gce, design.live, machines.name).filter(|_| !gce.context.wishes.update_images);
    let (MachineImage::Exact(link) | MachineImage::Newest(link)) = &wanted;
    let (field, message, remedy) = match Image::resolve(gce, &wanted, in_use).await? {
        None
        | Some(Image {
            is_usable: false, ..
        }) => (
            "image",
            format!("there is no image {link} that machines can be made from"),
            "choose one from `gcloud compute images list`".to_owned(),
        ),
        Some(image) if image.architecture.is_some_and(|it| it != architecture) => (
            "image",
            format!(
                "{} does not run on {}",
                leaf(&image.link),
                settings.machine_type
            ),
            format!("choose an image for {}", architecture.name()),
        ),
        Some(image) if image.size_gib > settings.boot_disk.size_gib.into() => (
            "bootDisk.size",
            format!("{} does not fit on the boot disk", leaf(&image.link)),
            format!("give the disk {} GiB or more", image.size_gib),
        ),
        Some(image) => {
            return Ok(Some(Make {
                settings: settings.clone(),
                image,
                has_accelerators: !machine_type.accelerators.is_empty(),
            }));
        }
    };
    machines.refuse(design, field, message, &remedy);
    Ok(None)
}

fn architecture_of(machine_type: &MachineType) -> Architecture {
    let series = text(&machine_type.name)
        .split('-')
        .next()
        .unwrap_or_default();
    match machine_type.architecture {
        Some(machine_type::Architecture::Arm64) => Architecture::Arm,
        None if ARM_SERIES.contains(&series) => Architecture::Arm,
        _ => Architecture::X86,
    }
}
