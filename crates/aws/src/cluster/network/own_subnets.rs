//! The subnets of a VPC of the cluster's own, and their ranges.

use clusterwright_engine::{Handle, Inventory};
use clusterwright_spec::{EksCluster, IpFamily, NewNetwork};
use ipnet::Ipv4Net;

use super::Tier;
use crate::Aws;
use crate::cluster::draft::Draft;
use crate::cluster::keys::{self, LOCAL};
use crate::ec2::{Ipv6Share, Subnet, SubnetSpec, Vpc, subnet_ranges};

pub(super) struct OwnSubnet {
    pub(super) handle: Handle<Subnet>,
    pub(super) zone: String,
    pub(super) tier: Tier,
}

/// A place in eksctl's division of the VPC.
struct Slot<'a> {
    name: String,
    zone: &'a str,
    tier: Tier,
    /// Which of the VPC's IPv6 blocks is its own. Local zones have no say in that.
    position: Option<usize>,
    cidr: Ipv4Net,
}

/// The live subnets that the file has no place for, each with the field that says so.
pub(super) fn retired<'a>(
    file: &EksCluster,
    network: &NewNetwork,
    live: &'a Inventory<Aws>,
) -> Vec<(&'a Subnet, &'static str)> {
    let is_private_cluster = file.connectivity.private_cluster.is_some();
    let retired = live.all::<Subnet>().filter_map(|(name, subnet)| {
        if name.starts_with(LOCAL) && !network.local_zones.contains(&subnet.zone) {
            return Some((subnet, "localZones"));
        }
        let is_public = name == keys::subnet(false, &subnet.zone);
        (is_private_cluster && is_public).then_some((subnet, "privateCluster.enabled"))
    });
    retired.collect()
}

impl Draft<'_> {
    /// The public subnets first, each kind in the order of the zones.
    pub(super) fn add_subnets(
        &mut self,
        network: &NewNetwork,
        zones: &[String],
        vpc: &Handle<Vpc>,
    ) -> Option<Vec<OwnSubnet>> {
        self.check_retired_subnets(network);
        let mut slots = self.slots(network, zones);
        self.fit_around_live_subnets(network.cidr, &mut slots)?;
        Some(
            slots
                .iter()
                .map(|slot| self.add_subnet(network, vpc, slot))
                .collect(),
        )
    }

    /// A fully private cluster leaves the public ranges free, as eksctl does.
    fn slots<'a>(&self, network: &'a NewNetwork, zones: &'a [String]) -> Vec<Slot<'a>> {
        let connectivity = &self.file.connectivity;
        let is_ipv6 = connectivity.ip_family == Some(IpFamily::V6);
        let blocks = subnet_ranges::blocks(
            network.cidr,
            zones.len() + network.local_zones.len(),
            is_ipv6,
        );
        let (mut slots, mut blocks, mut positions) = (Vec::new(), blocks.into_iter(), 0..);
        for (tier, zones) in [
            (Tier::Public, zones),
            (Tier::LocalPublic, &network.local_zones),
            (Tier::Private, zones),
            (Tier::LocalPrivate, &network.local_zones),
        ] {
            let prefix = if tier.is_local() { LOCAL } else { "" };
            slots.extend(zones.iter().zip(&mut blocks).map(|(zone, cidr)| Slot {
                name: format!("{prefix}{}", keys::subnet(tier.is_private(), zone)),
                position: if tier.is_local() {
                    None
                } else {
                    positions.next()
                },
                zone,
                tier,
                cidr,
            }));
        }
        slots.retain(|it| it.tier.is_private() || connectivity.private_cluster.is_none());
        slots
    }

    /// A live subnet keeps its range, although other zones would now give it another.
    fn fit_around_live_subnets(&mut self, vpc: Ipv4Net, slots: &mut [Slot<'_>]) -> Option<()> {
        let mut new = Vec::new();
        for slot in slots {
            match self
                .live
                .get::<Subnet>(&slot.name)
                .and_then(|it| it.cidr.parse().ok())
            {
                Some(cidr) => slot.cidr = cidr,
                None => new.push(slot),
            }
        }
        let live = (self.live.all::<Subnet>().map(|(_, it)| it))
            .chain(&self.survey.network.own_vpc_subnets);
        let taken = Vec::from_iter(live.filter_map(|it| it.cidr.parse().ok()));
        let usual = Vec::from_iter(new.iter().map(|it| it.cidr));
        let Some(allotted) = subnet_ranges::allot(vpc, &usual, &taken) else {
            let field = if new.iter().any(|it| it.tier.is_local()) {
                "localZones"
            } else {
                "vpc.cidr"
            };
            let message = format!("{vpc} has no free range for {} more subnets", new.len());
            self.error(
                field,
                message,
                "Subnets cannot move. Delete some of your own, or make a new cluster.",
            );
            return None;
        };
        new.into_iter()
            .zip(allotted)
            .for_each(|(slot, cidr)| slot.cidr = cidr);
        Some(())
    }

    /// Whatever is left in a subnet would lose its routes, and then keep the subnet from going.
    fn check_retired_subnets(&mut self, network: &NewNetwork) {
        for (subnet, field) in retired(self.file, network, self.live) {
            let occupants = self.survey.network.occupants.get(subnet.id.as_str());
            if let Some(occupant) = occupants.and_then(|it| it.first()) {
                let message = format!(
                    "the subnet {} in {} would go, and holds {occupant}",
                    subnet.id, subnet.zone
                );
                self.error(field, message, "Delete or move that first.");
            }
        }
    }

    fn add_subnet(
        &mut self,
        network: &NewNetwork,
        vpc: &Handle<Vpc>,
        slot: &Slot<'_>,
    ) -> OwnSubnet {
        let is_private = slot.tier.is_private();
        let mut tags = self.network_tags(&slot.name);
        let balancers = if is_private { "internal-elb" } else { "elb" };
        tags.insert(format!("kubernetes.io/role/{balancers}"), "1".to_owned());
        let (vpc, zone, cidr) = (vpc.clone(), slot.zone.to_owned(), slot.cidr);
        let (ipv6, hostname_type) = (
            network.ipv6.clone().zip(slot.position),
            network.hostname_type,
        );
        let is_assigned = self.file.connectivity.ip_family == Some(IpFamily::V6);
        let handle = self.graph.add(&slot.name, move |inputs| SubnetSpec {
            vpc: inputs.id(&vpc),
            zone: zone.clone(),
            cidr: cidr.to_string(),
            public_addresses: !is_private,
            ipv6: ipv6.as_ref().map(|(range, position)| Ipv6Share {
                of: inputs
                    .get(&vpc)
                    .map(|it| it.addresses_of(range))
                    .unwrap_or_default(),
                position: *position,
                is_assigned,
            }),
            hostname_type,
            tags: tags.clone(),
        });
        OwnSubnet {
            handle,
            zone: slot.zone.to_owned(),
            tier: slot.tier,
        }
    }
}
