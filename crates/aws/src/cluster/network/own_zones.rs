//! The zones of a VPC of the cluster's own.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_spec::NewNetwork;
use ipnet::Ipv4Net;
use serde_json::json;

use crate::cluster::draft::Draft;
use crate::cluster::keys::LOCAL;
use crate::cluster::zones;
use crate::ec2::Subnet;
use crate::eks::Cluster;

const ZONES_PIN: &str = "zones";

impl Draft<'_> {
    /// The zones in the order that decides their ranges. Once there are subnets, the order stands.
    pub(super) fn pin_zones(&mut self, network: &NewNetwork) -> Option<Vec<String>> {
        let zones = self.zones(network)?;
        self.pins.insert(ZONES_PIN.to_owned(), json!(zones));
        Some(zones)
    }

    fn zones(&mut self, network: &NewNetwork) -> Option<Vec<String>> {
        let is_built = self.live.get::<Cluster>(&self.file.name).is_some();
        let subnets = self
            .live
            .all::<Subnet>()
            .filter(|(name, _)| !name.starts_with(LOCAL));
        let subnets = Vec::from_iter(subnets.map(|(_, subnet)| subnet));
        let pinned = self
            .pins
            .get(ZONES_PIN)
            .and_then(|pin| serde_json::from_value(pin.clone()).ok());
        let settled: Vec<String> = match pinned {
            Some(pinned) if is_built || !subnets.is_empty() => pinned,
            _ if is_built => in_order_of_ranges(&subnets),
            _ => Vec::new(),
        };
        let stated = &network.zones;
        let is_same = BTreeSet::from_iter(stated) == BTreeSet::from_iter(&settled);
        if !settled.is_empty() {
            if !stated.is_empty() && !is_same {
                let message = format!("the cluster's zones are fixed: {}", settled.join(", "));
                let remedy = "Restore the list or leave it out. Other zones need a new cluster.";
                self.error("availabilityZones", message, remedy);
                return None;
            }
            return Some(settled);
        }
        if is_built {
            let remedy = "Restore `vpc.subnets`. Another VPC needs a new cluster.";
            self.error(
                "vpc",
                "the cluster runs in a VPC that is not its own",
                remedy,
            );
            return None;
        }
        self.zones_for_new_cluster(stated)
    }

    fn zones_for_new_cluster(&mut self, stated: &[String]) -> Option<Vec<String>> {
        let survey = self.survey;
        let usable = Vec::from_iter(
            survey
                .network
                .zones
                .iter()
                .filter(|it| it.runs_eks())
                .map(|it| &*it.name),
        );
        let remedy = format!("Choose from {}.", usable.join(", "));
        let mut is_sound = true;
        for (index, zone) in stated.iter().enumerate() {
            if !usable.contains(&zone.as_str()) {
                let message = format!("EKS cannot use the zone {zone} in this account");
                self.error(&format!("availabilityZones[{index}]"), message, &remedy);
                is_sound = false;
            }
        }
        if !stated.is_empty() {
            return is_sound.then(|| stated.to_vec());
        }
        let named = self
            .file
            .node_groups
            .iter()
            .flat_map(|group| &group.zones)
            .collect();
        Some(zones::choose(
            &self.file.region,
            &survey.network.zones,
            &survey.offerings,
            &named,
        ))
    }

    /// Whether the account can have subnets in each of the local zones.
    pub(super) fn check_local_zones(&mut self, network: &NewNetwork) -> bool {
        let mut is_sound = true;
        for (index, name) in network.local_zones.iter().enumerate() {
            let (message, remedy) = match self.survey.network.local_zones.get(name) {
                Some(zone) if zone.is_opted_in => continue,
                Some(zone) => (
                    format!("the account has not opted in to the local zone {name}"),
                    format!(
                        "Run `aws ec2 modify-availability-zone-group --region {} --group-name {} --opt-in-status opted-in`.",
                        self.file.region, zone.group
                    ),
                ),
                None => (
                    format!("{} has no local zone {name}", self.file.region),
                    "List them with `aws ec2 describe-availability-zones --all-availability-zones`.".to_owned(),
                ),
            };
            self.error(&format!("localZones[{index}]"), message, remedy);
            is_sound = false;
        }
        if network.ipv6.is_some() && !network.local_zones.is_empty() {
            let message = "gives no IPv6 range to the subnets in local zones";
            let remedy = "They would need one from their own network border group. Add that yourself if you need it.";
            self.warn("vpc.autoAllocateIPv6", message, remedy);
        }
        is_sound
    }
}

/// Recovers the order from the subnets, whose ranges follow it.
pub(in crate::cluster) fn in_order_of_ranges(subnets: &[&Subnet]) -> Vec<String> {
    let mut lowest: BTreeMap<&String, Ipv4Net> = BTreeMap::new();
    for subnet in subnets {
        if let Ok(cidr) = subnet.cidr.parse::<Ipv4Net>() {
            lowest
                .entry(&subnet.zone)
                .and_modify(|it| *it = cidr.min(*it))
                .or_insert(cidr);
        }
    }
    let mut zones = Vec::from_iter(lowest.keys().map(|&zone| zone.clone()));
    zones.sort_by_key(|zone| lowest[zone]);
    zones
}
