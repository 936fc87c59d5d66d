//! The VPC that a live cluster runs in.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::SecurityGroup;
use clusterwright_engine::{Id, Resource, Result};

use super::Estate;
use crate::account::required;
use crate::cluster::keys::{self, LOCAL};
use crate::cluster::network::in_order_of_ranges;
use crate::ec2::{
    Address, EgressGateway, InternetGateway, NatGateway, RouteTable, Subnet, Vpc, filter, tags,
};
use crate::{Aws, leftovers};

/// A VPC, with what is in it.
pub(in crate::cluster) struct Surroundings {
    pub(in crate::cluster) vpc: Vpc,
    pub(in crate::cluster) subnets: Vec<Subnet>,
    pub(in crate::cluster) internet: Option<InternetGateway>,
    pub(in crate::cluster) egress: Option<EgressGateway>,
    pub(in crate::cluster) security_groups: Vec<SecurityGroup>,
    tables: Vec<RouteTable>,
    gateways: Vec<NatGateway>,
    addresses: Vec<Address>,
}

/// The parts of a VPC that is the cluster's own, by the names in their keys.
#[derive(Default)]
pub(in crate::cluster) struct OwnNetwork<'a> {
    pub(in crate::cluster) subnets: BTreeMap<String, &'a Subnet>,
    pub(in crate::cluster) tables: BTreeMap<String, &'a RouteTable>,
    pub(in crate::cluster) gateways: BTreeMap<String, (&'a NatGateway, &'a Address)>,
}

impl Surroundings {
    pub(super) async fn survey(aws: &Aws, id: &Id<Vpc>) -> Result<Self> {
        let in_vpc = || filter("vpc-id", [id]);
        let (mut vpcs, subnets, tables, gateways, mut internet, security_groups) = futures::try_join!(
            Box::pin(Vpc::matching(aws, in_vpc())),
            Box::pin(Subnet::matching(aws, in_vpc())),
            Box::pin(RouteTable::matching(aws, in_vpc())),
            Box::pin(NatGateway::matching(aws, in_vpc())),
            Box::pin(InternetGateway::matching(
                aws,
                filter("attachment.vpc-id", [id])
            )),
            Box::pin(leftovers::SecurityGroup::matching(aws, id.as_str())),
        )?;
        let vpc = required(vpcs.pop(), "the cluster's VPC")?;
        let allocations = Vec::from_iter(gateways.iter().filter_map(|it| it.address.as_ref()));
        let addresses = match allocations.is_empty() {
            true => Vec::new(),
            false => Address::matching(aws, filter("allocation-id", allocations)).await?,
        };
        let egress = if vpc.ipv6_names.is_empty() {
            None
        } else {
            EgressGateway::of_vpc(aws, id).await?
        };
        Ok(Self {
            vpc,
            subnets,
            internet: internet.pop(),
            egress,
            security_groups,
            tables,
            gateways,
            addresses,
        })
    }

    pub(in crate::cluster) fn subnet(&self, id: &Id<Subnet>) -> Option<&Subnet> {
        self.subnets.iter().find(|it| it.id == *id)
    }

    pub(in crate::cluster) fn security_group(&self, id: &str) -> Option<&SecurityGroup> {
        self.security_groups
            .iter()
            .find(|it| it.group_id() == Some(id))
    }

    pub(in crate::cluster) fn is_public(&self, subnet: &Subnet) -> bool {
        let table = self
            .table_of(subnet)
            .or_else(|| self.tables.iter().find(|it| it.is_main));
        table
            .and_then(RouteTable::default_route)
            .is_some_and(|it| it.starts_with("igw-"))
    }

    fn table_of(&self, subnet: &Subnet) -> Option<&RouteTable> {
        self.tables
            .iter()
            .find(|it| it.is_associated_with(&subnet.id))
    }
}

impl OwnNetwork<'_> {
    /// The region's own zones that have subnets, in the order of their ranges, or else its local zones.
    pub(in crate::cluster) fn zones(&self, local: bool) -> Vec<String> {
        let subnets = self
            .subnets
            .iter()
            .filter(|(name, _)| name.starts_with(LOCAL) == local);
        in_order_of_ranges(&Vec::from_iter(subnets.map(|(_, it)| *it)))
    }
}

impl Estate {
    /// Such as `us-west-2-lax-1a`.
    pub(in crate::cluster) fn is_local_zone(&self, zone: &str) -> bool {
        zone.strip_prefix(&self.aws.region)
            .is_some_and(|it| it.starts_with('-'))
    }

    pub(in crate::cluster) fn is_own_security_group(&self, group: &SecurityGroup) -> bool {
        // EKS copies the cluster's tags to the group that it makes.
        group.group_id() != self.cluster.own_security_group.as_deref()
            && self.is_made_for_it(group.group_name(), &tags::read(group.tags()))
    }

    /// The VPC as one of the cluster's own, or why it is not one.
    pub(in crate::cluster) fn own_network(&self) -> Result<OwnNetwork<'_>, String> {
        let (network, mut own) = (&self.network, OwnNetwork::default());
        if !self.is_made_for_it(None, &network.vpc.tags) {
            return Err(format!(
                "{} was not made for this cluster alone",
                network.vpc.id()
            ));
        }
        let mut claimed = BTreeSet::new();
        for subnet in network
            .subnets
            .iter()
            .filter(|it| self.is_made_for_it(None, &it.tags))
        {
            let (is_public, is_local) =
                (network.is_public(subnet), self.is_local_zone(&subnet.zone));
            let prefix = if is_local { LOCAL } else { "" };
            let marked = self.aws.marks::<Subnet>(&subnet.tags).map(|(name, _)| name);
            let name = marked
                .unwrap_or_else(|| format!("{prefix}{}", keys::subnet(!is_public, &subnet.zone)));
            if let Some(twin) = own.subnets.insert(name.clone(), subnet) {
                return Err(format!(
                    "{} and {} would both be the subnet {name}",
                    twin.id, subnet.id
                ));
            }
            let table = network
                .table_of(subnet)
                .filter(|it| !it.is_main && claimed.insert(it.id()));
            let name = if is_public && !is_local {
                "public".to_owned()
            } else {
                name
            };
            own.tables.extend(table.map(|it| (name, it)));
        }
        for gateway in &network.gateways {
            let is_routed_to = own
                .tables
                .values()
                .any(|it| it.default_route() == Some(gateway.id().as_str()));
            let Some(subnet) = network.subnet(&gateway.subnet).filter(|_| is_routed_to) else {
                continue;
            };
            let address = network
                .addresses
                .iter()
                .find(|it| gateway.address.as_ref() == Some(it.id()));
            // Others may have that address on their allow lists.
            let address = address.filter(|it| self.is_made_for_it(None, &it.tags));
            let address = address
                .ok_or_else(|| format!("the address of {} is someone else's", gateway.id()))?;
            own.gateways.insert(subnet.zone.clone(), (gateway, address));
        }
        if own.zones(false).len() < 2 {
            return Err("its subnets were not made for it".to_owned());
        }
        Ok(own)
    }
}
