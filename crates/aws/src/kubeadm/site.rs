//! Where the machines are: the file's subnets, or a VPC with a public and a private subnet in each
//! zone and one NAT gateway.

use std::collections::BTreeMap;

use clusterwright_engine::{Handle, Id, Inputs, Resource};
use clusterwright_kubeadm::Design;
use ipnet::Ipv4Net;

use super::existing::Existing;
use super::{MACHINES, named};
use crate::Aws;
use crate::ec2::{
    AddressSpec, Gateway, InternetGatewaySpec, NatGateway, NatGatewaySpec, RouteTable,
    RouteTableSpec, Routes, Subnet, SubnetSpec, Vpc, VpcSpec, subnet_ranges,
};
use crate::link::Link;

/// The subnets of one sort by zone, with their route table if that is ours.
#[derive(Clone)]
struct Tier {
    subnets: BTreeMap<String, Link<Subnet>>,
    routes: Option<Handle<RouteTable>>,
}

#[derive(Clone)]
pub(super) struct Site {
    vpc: Link<Vpc>,
    private: Tier,
    public: Tier,
}

impl Site {
    pub(super) fn existing(existing: Existing) -> Self {
        let tier = |subnets: BTreeMap<String, Id<Subnet>>| Tier {
            subnets: (subnets
                .into_iter()
                .map(|(zone, id)| (zone, Link::Existing(id))))
            .collect(),
            routes: None,
        };
        Self {
            vpc: Link::Existing(existing.vpc),
            private: tier(existing.private),
            public: tier(existing.public),
        }
    }

    /// Gives nothing if the range has no room for the subnets.
    pub(super) fn add(aws: &Aws, design: &mut Design<'_, Aws>, zones: &[String]) -> Option<Self> {
        let mut ranges = allot(design, zones)?;
        let (cidr, authority) = (design.spec.cluster.ranges.machines, design.authority());
        let (live, graph) = (design.live, &mut design.graph);
        let (tags, first) = (named(aws, "vpc"), authority.clone());
        let vpc = graph.add(MACHINES, move |inputs| {
            inputs.after(&first);
            VpcSpec {
                cidr: cidr.to_string(),
                ipv6: None,
                tags: tags.clone(),
            }
        });
        let [public, private] = [true, false].map(|is_public| {
            BTreeMap::from_iter(zones.iter().map(|zone| {
                let name = subnet_name(is_public, zone);
                let (vpc, it, tags) = (vpc.clone(), zone.clone(), named(aws, &name));
                let cidr = ranges.remove(&name).expect("each has been given a range");
                let subnet = graph.add(name, move |inputs| SubnetSpec {
                    vpc: inputs.id(&vpc),
                    zone: it.clone(),
                    cidr: cidr.to_string(),
                    public_addresses: false,
                    ipv6: None,
                    hostname_type: None,
                    tags: tags.clone(),
                });
                (zone.clone(), subnet)
            }))
        });

        let (it, tags) = (vpc.clone(), named(aws, "internet-gateway"));
        let internet = graph.add(MACHINES, move |inputs| InternetGatewaySpec {
            vpc: inputs.id(&it),
            tags: tags.clone(),
        });
        // A gateway stays in its zone when the zones are reordered.
        let is_its_home = |zone: &&String| {
            let subnet = live.get::<Subnet>(&subnet_name(true, zone));
            let gateway = live.get::<NatGateway>(MACHINES);
            subnet
                .zip(gateway)
                .is_some_and(|(subnet, it)| it.uses().contains(&subnet.id.as_str()))
        };
        let home = public[zones.iter().find(is_its_home).unwrap_or(&zones[0])].clone();
        let public = Tier::add(aws, design, "public", &vpc, public, move |inputs| {
            Gateway::Internet(inputs.id(&internet))
        });

        let tags = named(aws, "nat");
        let address = design.graph.add(MACHINES, move |inputs| {
            inputs.after(&authority);
            AddressSpec { tags: tags.clone() }
        });
        let (routes, tags) = (public.routes.clone(), named(aws, "nat"));
        let nat = design.graph.add(MACHINES, move |inputs| {
            // A gateway fails unless the VPC already has its way to the internet.
            routes.iter().for_each(|it| inputs.after(it));
            NatGatewaySpec {
                subnet: inputs.id(&home),
                address: inputs.id(&address),
                tags: tags.clone(),
            }
        });
        let private = Tier::add(aws, design, "private", &vpc, private, move |inputs| {
            Gateway::Nat(inputs.id(&nat))
        });
        Some(Self {
            vpc: Link::Ours(vpc),
            private,
            public,
        })
    }

    pub(super) fn vpc(&self, inputs: &Inputs<Aws>) -> Id<Vpc> {
        self.vpc.id(inputs)
    }

    /// By zone, for those of `zones` that have one.
    pub(super) fn subnets(
        &self,
        inputs: &Inputs<Aws>,
        is_public: bool,
        zones: &[String],
    ) -> BTreeMap<String, Id<Subnet>> {
        let subnets = self.tier(is_public).subnets.iter();
        let subnets = subnets.filter(|(zone, _)| zones.contains(zone));
        subnets
            .map(|(zone, it)| (zone.clone(), it.id(inputs)))
            .collect()
    }

    /// Waits until those subnets have their way out.
    pub(super) fn await_routes(&self, inputs: &Inputs<Aws>, is_public: bool) {
        self.tier(is_public)
            .routes
            .iter()
            .for_each(|it| inputs.after(it));
    }

    fn tier(&self, is_public: bool) -> &Tier {
        if is_public {
            &self.public
        } else {
            &self.private
        }
    }
}

impl Tier {
    fn add(
        aws: &Aws,
        design: &mut Design<'_, Aws>,
        name: &str,
        vpc: &Handle<Vpc>,
        subnets: BTreeMap<String, Handle<Subnet>>,
        way_out: impl Fn(&Inputs<Aws>) -> Gateway + Send + Sync + 'static,
    ) -> Self {
        let (vpc, members, tags) = (vpc.clone(), subnets.clone(), named(aws, name));
        let routes = design.graph.add(name, move |inputs| RouteTableSpec {
            vpc: inputs.id(&vpc),
            default_route: way_out(inputs),
            routes: Routes::new(),
            subnets: members.values().map(|it| inputs.id(it)).collect(),
            tags: tags.clone(),
        });
        Self {
            subnets: (subnets.into_iter().map(|(zone, it)| (zone, Link::Ours(it)))).collect(),
            routes: Some(routes),
        }
    }
}

fn subnet_name(is_public: bool, zone: &str) -> String {
    format!("{}-{zone}", if is_public { "public" } else { "private" })
}

/// The range of each subnet, by its name. One that exists keeps its own.
fn allot(design: &mut Design<'_, Aws>, zones: &[String]) -> Option<BTreeMap<String, Ipv4Net>> {
    let whole = design.spec.cluster.ranges.machines;
    let live = design.live.all::<Subnet>();
    let mut ranges = BTreeMap::from_iter(
        live.filter_map(|(name, it)| Some((name.to_owned(), it.cidr.parse().ok()?))),
    );
    let names = [true, false]
        .into_iter()
        .flat_map(|it| zones.iter().map(move |zone| subnet_name(it, zone)));
    let usual = names.zip(subnet_ranges::blocks(whole, zones.len(), false));
    let (new, usual): (Vec<_>, Vec<_>) =
        usual.filter(|(name, _)| !ranges.contains_key(name)).unzip();
    let allotted = subnet_ranges::allot(whole, &usual, &Vec::from_iter(ranges.values().copied()));
    ranges.extend(new.into_iter().zip(allotted.into_iter().flatten()));
    let has_both = |zone: &String| {
        [true, false]
            .iter()
            .all(|it| ranges.contains_key(&subnet_name(*it, zone)))
    };
    if !zones.iter().all(has_both) {
        let message = format!(
            "{whole} has no room for two subnets in each of {} zones",
            zones.len()
        );
        design.findings.push(design.spec.error_at(
            "spec.provider.ec2.zones",
            message,
            "name fewer zones",
        ));
        return None;
    }
    Some(ranges)
}
