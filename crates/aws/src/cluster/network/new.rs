//! A VPC of the cluster's own, laid out as eksctl lays it out.

use std::collections::BTreeMap;

use clusterwright_engine::{Handle, Inputs, Resource};
use clusterwright_spec::{IpFamily, NatMode, NewNetwork};

use super::own_subnets::OwnSubnet;
use super::remote::RemoteRoutes;
use super::{Layout, Place, Tier};
use crate::Aws;
use crate::cluster::draft::Draft;
use crate::cluster::keys;
use crate::cluster::teardown::VPC_PIN;
use crate::ec2::{
    AddressSpec, EgressGateway, EgressGatewaySpec, Gateway, InternetGateway, InternetGatewaySpec,
    NatGateway, NatGatewaySpec, RouteTable, RouteTableSpec, Routes, Subnet, Vpc, VpcSpec,
};
use crate::eks::Cluster;
use crate::link::Link;

const EVERYWHERE_IN_IPV6: &str = "::/0";

/// What all of the VPC's route tables are made from.
struct Routing<'a> {
    network: &'a NewNetwork,
    vpc: Handle<Vpc>,
    subnets: Vec<OwnSubnet>,
    remote: RemoteRoutes,
}

impl Routing<'_> {
    fn of_tier(&self, tier: Tier) -> impl Iterator<Item = &OwnSubnet> {
        self.subnets.iter().filter(move |it| it.tier == tier)
    }
}

/// The route table of each subnet, by the subnet's name.
type Tables = BTreeMap<String, Handle<RouteTable>>;

impl Draft<'_> {
    pub(super) fn add_new_network(&mut self, network: &NewNetwork) -> Option<Layout> {
        let zones = self.pin_zones(network)?;
        self.pins.remove(VPC_PIN);
        if !self.check_local_zones(network) || !self.check_ipv6_stays(network) {
            return None;
        }
        let (cidr, ipv6, tags) = (
            network.cidr.to_string(),
            network.ipv6.clone(),
            self.network_tags("vpc"),
        );
        let vpc = self.graph.add(keys::MAIN, move |_| VpcSpec {
            cidr: cidr.clone(),
            ipv6: ipv6.clone(),
            tags: tags.clone(),
        });
        let subnets = self.add_subnets(network, &zones, &vpc)?;
        let routing = Routing {
            remote: self.add_remote_gateway(&vpc, &subnets),
            network,
            vpc,
            subnets,
        };
        let mut tables = self.route_public_subnets(&routing);
        let gateways = self.add_nat_gateways(&routing, &tables);
        tables.extend(self.route_private_subnets(&routing, &gateways));

        let in_zone = |zone| routing.subnets.iter().filter(move |it| it.zone == zone);
        let subnets =
            (zones.iter().chain(&network.local_zones)).flat_map(|it| in_zone(it.as_str()));
        let places = subnets.map(|it| self.place(it, &tables)).collect();
        Some(Layout::new(Link::Ours(routing.vpc), places))
    }

    /// A file that leaves `ipFamily` open would take the pods' addresses away.
    fn check_ipv6_stays(&mut self, network: &NewNetwork) -> bool {
        let cluster = self.live.get::<Cluster>(&self.file.name);
        let is_ipv6 = cluster
            .and_then(|it| it.service_cidr.as_ref())
            .is_some_and(|it| it.contains(':'));
        let stays = !is_ipv6
            || network.ipv6.is_some() && self.file.connectivity.ip_family == Some(IpFamily::V6);
        if !stays {
            let remedy = "Restore `ipFamily: IPv6`. Another family needs a new cluster.";
            self.error(
                "kubernetesNetworkConfig.ipFamily",
                "the cluster's family is IPv6, and cannot change",
                remedy,
            );
        }
        stays
    }

    /// Those in the region's own zones share a table. One in a local zone has its own, which goes
    /// when it does.
    fn route_public_subnets(&mut self, routing: &Routing<'_>) -> Tables {
        let shared = Vec::from_iter(routing.of_tier(Tier::Public));
        if shared.is_empty() {
            return Tables::new();
        }
        let (vpc, tags) = (routing.vpc.clone(), self.network_tags("internet-gateway"));
        let internet: Handle<InternetGateway> =
            self.graph
                .add(keys::MAIN, move |inputs| InternetGatewaySpec {
                    vpc: inputs.id(&vpc),
                    tags: tags.clone(),
                });
        let local = routing
            .of_tier(Tier::LocalPublic)
            .map(|it| (&*it.handle.key().name, vec![it]));
        let mut tables = Tables::new();
        for (name, subnets) in std::iter::once(("public", shared)).chain(local) {
            let has_ipv6 = routing.network.ipv6.is_some() && !subnets[0].tier.is_local();
            let internet = internet.clone();
            let ways_out = move |inputs: &Inputs<Aws>| {
                let id = inputs.id(&internet);
                let for_ipv6 = has_ipv6.then(|| id.to_string());
                (Gateway::Internet(id), for_ipv6)
            };
            tables.extend(self.add_route_table(name, routing, &subnets, ways_out));
        }
        tables
    }

    /// By zone, in the zones' order.
    fn add_nat_gateways(
        &mut self,
        routing: &Routing<'_>,
        tables: &Tables,
    ) -> Vec<(String, Handle<NatGateway>)> {
        let count = match routing.network.nat {
            NatMode::Disable => 0,
            NatMode::Single => 1,
            NatMode::HighlyAvailable => usize::MAX,
        };
        let add = |subnet: &OwnSubnet| {
            let (zone, subnet) = (&subnet.zone, subnet.handle.clone());
            let tags = self.network_tags(&format!("nat-{zone}"));
            let address_tags = tags.clone();
            let address = self.graph.add(zone, move |_| AddressSpec {
                tags: address_tags.clone(),
            });
            let route = tables[&subnet.key().name].clone();
            let gateway = self.graph.add(zone, move |inputs| {
                // A gateway fails unless the VPC already has its way to the internet.
                inputs.after(&route);
                NatGatewaySpec {
                    subnet: inputs.id(&subnet),
                    address: inputs.id(&address),
                    tags: tags.clone(),
                }
            });
            (zone.clone(), gateway)
        };
        routing.of_tier(Tier::Public).take(count).map(add).collect()
    }

    fn route_private_subnets(
        &mut self,
        routing: &Routing<'_>,
        gateways: &[(String, Handle<NatGateway>)],
    ) -> Tables {
        let connectivity = &self.file.connectivity;
        let is_private_cluster = connectivity.private_cluster.is_some();
        let needs_egress = connectivity.ip_family == Some(IpFamily::V6) && !is_private_cluster;
        let (vpc, tags) = (
            routing.vpc.clone(),
            self.network_tags("egress-only-gateway"),
        );
        let egress: Option<Handle<EgressGateway>> = needs_egress.then(|| {
            self.graph.add(keys::MAIN, move |inputs| EgressGatewaySpec {
                vpc: inputs.id(&vpc),
                tags: tags.clone(),
            })
        });
        let retired = Vec::from_iter(self.live.all::<NatGateway>().map(|(_, it)| it.id().clone()));
        let mut tables = Tables::new();
        for subnet in routing.subnets.iter().filter(|it| it.tier.is_private()) {
            let nearest = gateways.iter().find(|(zone, _)| *zone == subnet.zone);
            let nat = nearest.or(gateways.first()).map(|(_, it)| it.clone());
            let (egress, retired) = (egress.clone(), retired.clone());
            let ways_out = move |inputs: &Inputs<Aws>| {
                let gateway = match &nat {
                    Some(nat) => Gateway::Nat(inputs.id(nat)),
                    None => Gateway::NoneOf(retired.clone()),
                };
                (gateway, egress.as_ref().map(|it| inputs.id(it).to_string()))
            };
            tables.extend(self.add_route_table(
                &subnet.handle.key().name,
                routing,
                &[subnet],
                ways_out,
            ));
        }
        tables
    }

    /// `ways_out` gives the target of the default route, and that of the one for IPv6.
    fn add_route_table(
        &mut self,
        name: &str,
        routing: &Routing<'_>,
        subnets: &[&OwnSubnet],
        ways_out: impl Fn(&Inputs<Aws>) -> (Gateway, Option<String>) + Send + Sync + 'static,
    ) -> Tables {
        let (vpc, remote, tags) = (
            routing.vpc.clone(),
            routing.remote.clone(),
            self.network_tags(name),
        );
        let handles = Vec::from_iter(subnets.iter().map(|it| it.handle.clone()));
        let table = self.graph.add(name, move |inputs| {
            let (default_route, for_ipv6) = ways_out(inputs);
            let mut routes: Routes = remote.routes(inputs);
            routes.extend(for_ipv6.map(|target| (EVERYWHERE_IN_IPV6.to_owned(), target)));
            RouteTableSpec {
                vpc: inputs.id(&vpc),
                default_route,
                routes,
                subnets: handles.iter().map(|subnet| inputs.id(subnet)).collect(),
                tags: tags.clone(),
            }
        });
        subnets
            .iter()
            .map(|it| (it.handle.key().name.clone(), table.clone()))
            .collect()
    }

    fn place(&self, subnet: &OwnSubnet, tables: &Tables) -> Place {
        let name = &subnet.handle.key().name;
        let live = self.live.get::<Subnet>(name);
        Place {
            subnet: Link::Ours(subnet.handle.clone()),
            id: live.map(|it| it.id.clone()),
            name_tag: (self.network_tags(name).remove("Name"))
                .or_else(|| live?.tags.get("Name").cloned()),
            free_addresses: live.map(|it| it.free_addresses.unsigned_abs()),
            name: subnet.zone.clone(),
            zone: subnet.zone.clone(),
            tier: subnet.tier,
            public_addresses: !subnet.tier.is_private(),
            route: tables.get(name).cloned(),
            endpoints: Vec::new(),
        }
    }
}
