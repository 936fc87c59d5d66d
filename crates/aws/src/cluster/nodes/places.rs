//! The subnets for a group's machines.

use std::collections::BTreeSet;

use clusterwright_engine::Id;
use clusterwright_spec as spec;

use crate::cluster::draft::Draft;
use crate::cluster::network::{Layout, Place, Tier};
use crate::ec2::Subnet;

/// The part of the group at fault, a message and a remedy.
type Mistake = (&'static str, String, String);

impl Draft<'_> {
    /// `now` holds the subnets of the live group, which it keeps while the file leaves them open.
    pub(super) fn places(
        &mut self,
        group: &spec::NodeGroup,
        layout: &Layout,
        now: Option<&BTreeSet<Id<Subnet>>>,
    ) -> Option<Vec<Place>> {
        let mut places = match candidates(group, layout) {
            Ok(places) => places,
            Err((part, message, remedy)) => {
                self.error(&format!("{}.{part}", group.field), message, remedy);
                return None;
            }
        };
        let is_left_open =
            group.zones.is_empty() && group.subnets.is_empty() && group.local_zones.is_empty();
        let is_used = |place: &Place| {
            place
                .id
                .as_ref()
                .zip(now)
                .is_some_and(|(id, now)| now.contains(id))
        };
        if is_left_open
            && now.is_some_and(|now| places.iter().filter(|it| is_used(it)).count() == now.len())
        {
            places.retain(is_used);
        }

        // Offerings are surveyed only for the types of groups that are new or get other types.
        let (offerings, is_retyped) = (
            &self.survey.offerings,
            self.survey.retyped.contains(&group.name),
        );
        let has_a_type = |place: &Place| {
            !is_retyped
                || group
                    .instance_types
                    .iter()
                    .any(|it| offerings[it].contains(&place.zone))
        };
        if is_left_open && places.iter().any(has_a_type) {
            places.retain(has_a_type);
        }
        if let Some(place) = places.iter().find(|place| !has_a_type(place)) {
            let message = format!(
                "{} does not offer {}",
                place.zone,
                group.instance_types.join(" or ")
            );
            self.error(
                &format!("{}.instanceType", group.field),
                message,
                "Choose another type or zone.",
            );
        }
        if let Some(place) = places
            .iter()
            .find(|it| it.tier.is_local() && group.self_managed.is_none())
        {
            let message = format!("EKS runs no managed group in the local zone {}", place.zone);
            self.error(
                &format!("{}.subnets", group.field),
                message,
                "Move the group to `nodeGroups`.",
            );
        }
        let is_cut_off =
            |it: &&Place| it.tier == Tier::Public && !it.public_addresses && !is_used(it);
        if let Some(place) = places.iter().find(is_cut_off) {
            let message = format!(
                "the public subnet {} gives machines no public address",
                place.name
            );
            let remedy = "Turn on MapPublicIpOnLaunch for it, or use private subnets.";
            self.error(
                &format!("{}.privateNetworking", group.field),
                message,
                remedy,
            );
        }
        self.check_way_out(&group.field, layout, &places, is_used);
        Some(places)
    }
}

/// instance-manager names a subnet by its id or its `Name` tag.
fn tagged(names: &[String], layout: &Layout) -> Result<Vec<Place>, Mistake> {
    if let Some(name) = names
        .iter()
        .find(|name| !layout.places.iter().any(|it| it.answers_to(name)))
    {
        let known =
            BTreeSet::from_iter(layout.places.iter().filter_map(|it| it.name_tag.as_deref()));
        let examples = String::from_iter(known.iter().take(4).map(|it| format!(", {it}")));
        let remedy = format!(
            "Give a subnet's id or its Name tag{}.",
            examples.replacen(',', ", such as", 1)
        );
        return Err((
            "subnets",
            format!("the cluster's VPC has no subnet {name}"),
            remedy,
        ));
    }
    let places = layout
        .places
        .iter()
        .filter(|it| names.iter().any(|name| it.answers_to(name)));
    Ok(places.cloned().collect())
}

/// The subnets that the file allows the group, or the field at fault, a message and a remedy.
fn candidates(group: &spec::NodeGroup, layout: &Layout) -> Result<Vec<Place>, Mistake> {
    let (tier, local_tier, word) = if group.private_networking {
        (Tier::Private, Tier::LocalPrivate, "private")
    } else {
        (Tier::Public, Tier::LocalPublic, "public")
    };
    let of_tier = || layout.places.iter().filter(move |place| place.tier == tier);
    let zones = || Vec::from_iter(BTreeSet::from_iter(of_tier().map(|it| &*it.zone))).join(", ");
    if group.is_instance_group() {
        return tagged(&group.subnets, layout);
    }
    if !group.local_zones.is_empty() {
        let find = |zone: &String| {
            let mut places = layout.places.iter();
            let place = places.find(|it| it.tier == local_tier && it.zone == *zone);
            place.cloned().ok_or_else(|| {
                let remedy = "Add it to the cluster's `localZones`.".to_owned();
                (
                    "localZones",
                    format!("the cluster has no subnet in {zone}"),
                    remedy,
                )
            })
        };
        return group.local_zones.iter().map(find).collect();
    }
    if !group.subnets.is_empty() {
        let find = |name: &String| {
            let by_id = layout.places.iter().find(|it| it.has_id(name));
            by_id
                .or_else(|| of_tier().find(|it| it.name == *name))
                .cloned()
                .ok_or_else(|| {
                    let remedy = "Give a subnet's id, or its key in `vpc.subnets`.".to_owned();
                    (
                        "subnets",
                        format!("the cluster's VPC has no {word} subnet {name}"),
                        remedy,
                    )
                })
        };
        return group.subnets.iter().map(find).collect();
    }
    if of_tier().next().is_none() {
        let remedy = "Add some to `vpc.subnets`, or change `privateNetworking`.".to_owned();
        return Err((
            "privateNetworking",
            format!("the cluster has no {word} subnets"),
            remedy,
        ));
    }
    if let Some(zone) = group
        .zones
        .iter()
        .find(|zone| of_tier().all(|it| it.zone != **zone))
    {
        let message = format!("the cluster has no {word} subnet in {zone}");
        return Err((
            "availabilityZones",
            message,
            format!("Choose from {}.", zones()),
        ));
    }
    Ok(of_tier()
        .filter(|it| group.zones.is_empty() || group.zones.contains(&it.zone))
        .cloned()
        .collect())
}
