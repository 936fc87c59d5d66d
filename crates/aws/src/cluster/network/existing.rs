//! Someone else's VPC, which is checked against the file.

use std::collections::BTreeSet;

use clusterwright_engine::Id;
use clusterwright_spec::{ControlPlaneSubnets, ExistingNetwork, IpFamily, SubnetChoice};

use super::survey::ExistingVpc;
use super::{Layout, Place, Tier};
use crate::cluster::draft::Draft;
use crate::cluster::teardown::VPC_PIN;
use crate::ec2::Subnet;
use crate::eks::Cluster;
use crate::link::Link;

impl Draft<'_> {
    pub(super) fn find_existing_network(&mut self, network: &ExistingNetwork) -> Option<Layout> {
        let vpc = self.check_vpc(network)?;
        self.pins.insert(VPC_PIN.to_owned(), vpc.id.clone().into());
        let mut places = Vec::new();
        for (tier, section, choices) in [
            (Tier::Public, "public", &network.public),
            (Tier::Private, "private", &network.private),
        ] {
            for choice in choices {
                let field = format!("vpc.subnets.{section}.{}", choice.name);
                let subnet = self.find_subnet(vpc, choice, tier, &field);
                places.extend(subnet.map(|subnet| place(subnet, &choice.name, tier)));
            }
        }
        if places.len() < network.public.len() + network.private.len() {
            return None;
        }
        let listed: BTreeSet<_> = places.iter().filter_map(|place| place.id.clone()).collect();
        let unlisted = vpc
            .subnets
            .iter()
            .filter(|subnet| !listed.contains(&subnet.id));
        places.extend(unlisted.map(|subnet| place(subnet, subnet.id.as_str(), Tier::Unlisted)));
        Some(Layout::new(Link::Existing(Id::new(&vpc.id)), places))
    }

    fn find_subnet<'a>(
        &mut self,
        vpc: &'a ExistingVpc,
        choice: &SubnetChoice,
        tier: Tier,
        field: &str,
    ) -> Option<&'a Subnet> {
        let subnet = match choose(vpc, choice) {
            Ok(subnet) => subnet,
            Err((message, remedy)) => {
                self.error(field, message, remedy);
                return None;
            }
        };
        let connectivity = &self.file.connectivity;
        let holds_control_plane = match connectivity.control_plane_subnets {
            ControlPlaneSubnets::All => true,
            ControlPlaneSubnets::Private => tier == Tier::Private,
            ControlPlaneSubnets::Ids(_) => false,
        };
        if holds_control_plane {
            self.check_room_for_control_plane(subnet, field);
        }
        self.check_ipv6(subnet, field);
        Some(subnet)
    }

    /// An IPv6 cluster's machines need an address of that kind from their subnet.
    pub(super) fn check_ipv6(&mut self, subnet: &Subnet, field: &str) {
        if self.file.connectivity.ip_family != Some(IpFamily::V6) {
            return;
        }
        if subnet.ipv6_cidr.is_none() {
            let message = format!(
                "{} has no IPv6 range, which an IPv6 cluster needs",
                subnet.id
            );
            self.error(
                field,
                message,
                "Give it one. Clusterwright does not change this VPC's subnets.",
            );
        } else if !subnet.assigns_ipv6 {
            let message = format!(
                "{} gives machines no IPv6 address, so nodes there cannot join",
                subnet.id
            );
            self.warn(
                field,
                message,
                "Turn on AssignIpv6AddressOnCreation for it.",
            );
        }
    }
}

impl<'a> Draft<'a> {
    fn check_vpc(&mut self, network: &ExistingNetwork) -> Option<&'a ExistingVpc> {
        let whereabouts = format!("{} of account {}", self.file.region, self.aws.account());
        let Some(vpc) = &self.survey.network.existing_vpc else {
            let (field, message) = match &network.vpc_id {
                Some(id) => ("vpc.id", format!("there is no VPC {id} in {whereabouts}")),
                None => (
                    "vpc.subnets",
                    format!("none of these subnets is in {whereabouts}"),
                ),
            };
            self.error(
                field,
                message,
                "Check the ids, the region and the credentials.",
            );
            return None;
        };
        if let Some(cidr) = network
            .cidr
            .filter(|cidr| !vpc.cidrs.contains(&cidr.to_string()))
        {
            let message = format!("{} does not have the range {cidr}", vpc.id);
            self.error("vpc.cidr", message, "Correct the range, or leave it out.");
        }
        if !vpc.has_dns && self.live.get::<Cluster>(&self.file.name).is_none() {
            let message = format!(
                "{} lacks DNS support or DNS hostnames, so nodes may not join",
                vpc.id
            );
            self.warn(
                "vpc.id",
                message,
                "Turn both on. Clusterwright does not change this VPC.",
            );
        }
        Some(vpc)
    }
}

/// Finds the one subnet that fits, or gives a message and a remedy.
fn choose<'a>(
    vpc: &'a ExistingVpc,
    choice: &SubnetChoice,
) -> Result<&'a Subnet, (String, &'static str)> {
    let fits = |subnet: &&Subnet| {
        choice.zone.as_ref().is_none_or(|zone| *zone == subnet.zone)
            && choice
                .cidr
                .is_none_or(|cidr| cidr.to_string() == subnet.cidr)
    };
    if let Some(id) = &choice.id {
        let named = vpc.subnets.iter().find(|subnet| subnet.id.as_str() == id);
        let subnet =
            named.ok_or_else(|| (format!("{} has no subnet {id}", vpc.id), "Check the id."))?;
        return Some(subnet).filter(fits).ok_or_else(|| {
            let message = format!(
                "{id} is in {} and has the range {}",
                subnet.zone, subnet.cidr
            );
            (
                message,
                "Make the entry's key, `az` and `cidr` agree with that.",
            )
        });
    }
    match Vec::from_iter(vpc.subnets.iter().filter(fits))[..] {
        [subnet] => Ok(subnet),
        ref others => {
            let message = format!("{} subnets of {} fit this entry", others.len(), vpc.id);
            Err((message, "Give the subnet's `id`."))
        }
    }
}

pub(super) fn place(subnet: &Subnet, name: &str, tier: Tier) -> Place {
    Place {
        subnet: Link::Existing(subnet.id.clone()),
        id: Some(subnet.id.clone()),
        name: name.to_owned(),
        name_tag: subnet.tags.get("Name").cloned(),
        zone: subnet.zone.clone(),
        free_addresses: Some(subnet.free_addresses.unsigned_abs()),
        tier,
        public_addresses: subnet.public_addresses,
        route: None,
        endpoints: Vec::new(),
    }
}
