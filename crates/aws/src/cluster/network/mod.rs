//! The network that a cluster runs in, be it new or someone else's.

mod control_plane;
pub(super) mod endpoints;
mod existing;
mod lockout;
mod new;
mod own_subnets;
mod own_zones;
mod remote;
mod survey;

use std::collections::BTreeSet;

use clusterwright_engine::{Catalogue, Handle, Id, Inputs};
use clusterwright_spec::Network;
pub(super) use lockout::Lockout;
pub(super) use own_zones::in_order_of_ranges;
pub(super) use survey::NetworkSurvey;

use super::draft::Draft;
use crate::Aws;
use crate::ec2::{
    Address, EgressGateway, HttpsGroup, HttpsGroupSpec, InternetGateway, NatGateway,
    NodeSecurityGroup, RouteTable, Subnet, TransitAttachment, Vpc, VpcEndpoint, VpnAttachment,
};
use crate::eks::Cluster;
use crate::link::Link;

/// Adds the kinds that any cluster's network may have.
pub(super) fn usual_kinds(catalogue: Catalogue<Aws>) -> Catalogue<Aws> {
    catalogue
        .with::<Vpc>()
        .with::<Subnet>()
        .with::<InternetGateway>()
        .with::<Address>()
        .with::<NatGateway>()
        .with::<RouteTable>()
        .with::<NodeSecurityGroup>()
}

/// Adds the kinds that are read only for clusters that use them.
pub(super) fn optional_kinds(catalogue: Catalogue<Aws>) -> Catalogue<Aws> {
    catalogue
        .with::<EgressGateway>()
        .with::<HttpsGroup>()
        .with::<VpcEndpoint>()
        .with::<TransitAttachment>()
        .with::<VpnAttachment>()
}

pub(super) struct Layout {
    pub(super) vpc: Link<Vpc>,
    pub(super) places: Vec<Place>,
    control_plane: Vec<Place>,
    control_plane_groups: Vec<Link<HttpsGroup>>,
    /// The services that nodes need and that the VPC will have no endpoint for.
    lacking_endpoints: Vec<&'static str>,
}

/// A subnet that nodes could go in.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) subnet: Link<Subnet>,
    /// The subnet's id, once it exists.
    pub(super) id: Option<Id<Subnet>>,
    /// What the file calls it.
    pub(super) name: String,
    pub(super) name_tag: Option<String>,
    pub(super) zone: String,
    /// Known once it exists.
    pub(super) free_addresses: Option<u32>,
    pub(super) tier: Tier,
    pub(super) public_addresses: bool,
    /// What gives it a way to the internet, if that is ours to make.
    route: Option<Handle<RouteTable>>,
    /// The VPC endpoints that are ours to make.
    endpoints: Vec<Handle<VpcEndpoint>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tier {
    Public,
    Private,
    /// In a local zone, which only the groups that name it use.
    LocalPublic,
    LocalPrivate,
    /// In the VPC but not in `vpc.subnets`. A node group may still name it by id.
    Unlisted,
}

impl Tier {
    pub(super) fn is_local(self) -> bool {
        matches!(self, Self::LocalPublic | Self::LocalPrivate)
    }

    fn is_private(self) -> bool {
        matches!(self, Self::Private | Self::LocalPrivate)
    }
}

impl Place {
    /// Has a step wait until machines here could reach AWS.
    pub(super) fn await_way_out(&self, inputs: &Inputs<Aws>) {
        self.route.iter().for_each(|route| inputs.after(route));
        self.endpoints.iter().for_each(|it| inputs.after(it));
    }

    /// Whether this is its id or its `Name` tag.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.name_tag.as_deref() == Some(name) || self.has_id(name)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.id.as_ref().is_some_and(|it| it.as_str() == id)
    }
}

impl Layout {
    fn new(vpc: Link<Vpc>, places: Vec<Place>) -> Self {
        Self {
            vpc,
            places,
            control_plane: Vec::new(),
            control_plane_groups: Vec::new(),
            lacking_endpoints: Vec::new(),
        }
    }

    /// That of a running cluster, of which only the subnets are known.
    pub(super) fn around(cluster: &Cluster, vpc: &Id<Vpc>, subnets: &[Subnet]) -> Self {
        let place = |it: &Subnet| {
            let is_private = cluster.subnets.contains(&it.id) && !it.public_addresses;
            existing::place(
                it,
                it.id.as_str(),
                if is_private {
                    Tier::Private
                } else {
                    Tier::Unlisted
                },
            )
        };
        Self::new(
            Link::Existing(vpc.clone()),
            subnets.iter().map(place).collect(),
        )
    }

    /// The security groups of the control plane's interfaces, beside the one that EKS makes.
    pub(super) fn control_plane_groups(&self) -> Vec<Link<HttpsGroup>> {
        self.control_plane_groups.clone()
    }

    pub(super) fn control_plane_subnets(&self) -> Vec<Link<Subnet>> {
        self.control_plane
            .iter()
            .map(|it| it.subnet.clone())
            .collect()
    }

    fn of_tier(&self, tier: Tier) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(move |it| it.tier == tier)
    }
}

impl Draft<'_> {
    /// Returns `None` after reporting why the network is unusable.
    pub(super) fn add_network(&mut self) -> Option<Layout> {
        let mut layout = match &self.file.network {
            Network::New(network) => self.add_new_network(network),
            Network::Existing(network) => self.find_existing_network(network),
        }?;
        self.add_endpoints(&mut layout);
        layout.control_plane = self.place_control_plane(&layout);
        layout.control_plane_groups = self.add_control_plane_groups(&layout);
        self.check_ways_out_without_groups(&layout);
        Some(layout)
    }

    /// Adds a security group that admits HTTPS from the ranges.
    fn add_https_group(
        &mut self,
        name: &str,
        vpc: &Link<Vpc>,
        sources: BTreeSet<String>,
    ) -> Handle<HttpsGroup> {
        let (vpc, tags) = (vpc.clone(), self.tags_named(name));
        // The cluster's name is not first, since EC2 refuses a name that starts like an id.
        let group_name = format!("https-{}", self.aws.unique_name(name, 200));
        self.graph.add(name, move |inputs| HttpsGroupSpec {
            name: group_name.clone(),
            vpc: vpc.id(inputs),
            sources: sources.clone(),
            tags: tags.clone(),
        })
    }
}
