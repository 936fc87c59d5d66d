//! The subnets and security groups of the control plane's interfaces.

use std::collections::BTreeSet;

use clusterwright_engine::Id;
use clusterwright_spec::{ControlPlaneSubnets, Network};

use super::{Layout, Place, Tier, existing, remote};
use crate::cluster::draft::Draft;
use crate::ec2::{HttpsGroup, Subnet};
use crate::eks::Cluster;
use crate::link::Link;

/// How many free addresses EKS wants in each of a new cluster's subnets.
const FREE_ADDRESSES: i32 = 6;
const SUBNET_IDS: &str = "vpc.controlPlaneSubnetIDs";
const NOT_YET_MADE: &str = "Create the cluster without this and add it then, or name an existing VPC's subnets in `vpc.subnets`.";

impl<'a> Draft<'a> {
    pub(super) fn place_control_plane(&mut self, layout: &Layout) -> Vec<Place> {
        // Auto Mode's nodes go in the control plane's subnets, so eksctl keeps those private.
        let hides_nodes = self.file.has_auto_mode() && matches!(self.file.network, Network::New(_));
        let (field, places) = match &self.file.connectivity.control_plane_subnets {
            ControlPlaneSubnets::Ids(ids) => (SUBNET_IDS, self.find_named_subnets(ids, layout)),
            ControlPlaneSubnets::All if !hides_nodes => {
                let listed = layout
                    .places
                    .iter()
                    .filter(|it| matches!(it.tier, Tier::Public | Tier::Private));
                ("vpc.subnets", Some(listed.cloned().collect()))
            }
            _ => (
                "vpc.controlPlaneOnPrivateSubnets",
                Some(layout.of_tier(Tier::Private).cloned().collect()),
            ),
        };
        let Some(places) = places else {
            return Vec::new();
        };
        let zones = BTreeSet::from_iter(places.iter().map(|it| &*it.zone));
        if zones.len() < 2 {
            self.error(
                field,
                "EKS needs subnets in at least two zones",
                "Add a subnet in another zone.",
            );
        } else if let Some(original) = self.control_plane_zones().filter(|it| *it != zones) {
            let list = |zones: BTreeSet<&str>| Vec::from_iter(zones).join(", ");
            let message = format!(
                "EKS keeps the control plane in {}, and these subnets are in {}",
                list(original),
                list(zones)
            );
            let remedy = format!(
                "Give it a subnet in each of its zones and no other. `{SUBNET_IDS}` can name some of the subnets."
            );
            self.error(field, message, remedy);
        }
        places
    }

    fn find_named_subnets(&mut self, ids: &[String], layout: &Layout) -> Option<Vec<Place>> {
        if self.survey.network.vpc.is_none() {
            self.error(
                SUBNET_IDS,
                "names subnets, although the cluster's VPC is yet to be made",
                NOT_YET_MADE,
            );
            return None;
        }
        let mut places = Vec::new();
        for (index, id) in ids.iter().enumerate() {
            let field = format!("{SUBNET_IDS}[{index}]");
            let Some(subnet) = self.known_subnet(id) else {
                self.error(
                    &field,
                    format!("the cluster's VPC has no subnet {id}"),
                    "Check the id.",
                );
                continue;
            };
            self.check_room_for_control_plane(subnet, &field);
            let place = layout.places.iter().find(|it| it.has_id(id)).cloned();
            let is_ours = self.live.all::<Subnet>().any(|(_, it)| it.id == subnet.id);
            if place.as_ref().is_none_or(|it| it.tier == Tier::Unlisted) {
                self.check_ipv6(subnet, &field);
            }
            match place {
                Some(place) if place.tier.is_local() => {
                    let message = format!(
                        "{id} is in the local zone {}, where EKS runs no control plane",
                        place.zone
                    );
                    self.error(
                        &field,
                        message,
                        "Use a subnet in one of the cluster's own zones.",
                    );
                }
                Some(place) => places.push(place),
                None if is_ours => self.error(
                    &field,
                    format!("this file would delete {id}"),
                    "Use a subnet that stays.",
                ),
                None => places.push(existing::place(subnet, id, Tier::Unlisted)),
            }
        }
        (places.len() == ids.len()).then_some(places)
    }

    /// A subnet of the cluster's VPC, as far as those have been read.
    fn known_subnet(&self, id: &str) -> Option<&'a Subnet> {
        let survey = &self.survey.network;
        (self.live.all::<Subnet>().map(|(_, it)| it))
            .chain(&survey.own_vpc_subnets)
            .chain(survey.existing_vpc.iter().flat_map(|it| &it.subnets))
            .find(|it| it.id.as_str() == id)
    }

    /// Those of the live cluster's subnets, unless one of these has been deleted.
    fn control_plane_zones(&self) -> Option<BTreeSet<&'a str>> {
        let subnets = self.live.get::<Cluster>(&self.file.name)?.subnets.iter();
        subnets
            .map(|id| Some(&*self.known_subnet(id.as_str())?.zone))
            .collect()
    }

    /// Zones are surveyed only for a new cluster, which is when these limits apply.
    pub(super) fn check_room_for_control_plane(&mut self, subnet: &Subnet, field: &str) {
        let mut zones = self.survey.network.zones.iter();
        let Some(zone) = zones.find(|zone| zone.name == subnet.zone) else {
            return;
        };
        if !zone.runs_eks() {
            let message = format!("EKS cannot use the zone {} ({})", zone.name, zone.id);
            self.error(field, message, "Use a subnet in another zone.");
        }
        if subnet.free_addresses < FREE_ADDRESSES {
            let message = format!("{} has {} free addresses", subnet.id, subnet.free_addresses);
            self.error(
                field,
                message,
                format!("EKS needs {FREE_ADDRESSES}. Use another subnet."),
            );
        }
    }

    /// The supplied groups, or else one of the cluster's own if there are ranges to admit.
    pub(super) fn add_control_plane_groups(&mut self, layout: &Layout) -> Vec<Link<HttpsGroup>> {
        let (connectivity, survey) = (&self.file.connectivity, &self.survey.network);
        let supplied = &connectivity.control_plane_security_groups;
        // The model does not say which field a single group came from.
        let field = if supplied.len() == 1 {
            "vpc.securityGroup"
        } else {
            "vpc.controlPlaneSecurityGroupIDs"
        };
        match supplied
            .iter()
            .find(|id| !survey.security_groups.contains(*id))
        {
            Some(_) if survey.vpc.is_none() => {
                self.error(
                    field,
                    "names a security group, although the cluster's VPC is yet to be made",
                    NOT_YET_MADE,
                );
            }
            Some(id) => self.error(
                field,
                format!("the cluster's VPC has no security group {id}"),
                "Check the id.",
            ),
            None => {}
        }
        if !supplied.is_empty() {
            if remote::ranges(self.file).next().is_some() {
                let message =
                    "adds no rule to a security group that you supply for the control plane";
                self.warn(
                    "remoteNetworkConfig",
                    message,
                    "Admit the remote ranges to port 443 yourself.",
                );
            }
            return supplied
                .iter()
                .map(|id| Link::Existing(Id::new(id)))
                .collect();
        }
        let sources: BTreeSet<_> = (connectivity.extra_cidrs.iter().map(ToString::to_string))
            .chain(
                connectivity
                    .extra_ipv6_cidrs
                    .iter()
                    .map(ToString::to_string),
            )
            .chain(remote::ranges(self.file))
            .collect();
        let own = (!sources.is_empty())
            .then(|| self.add_https_group("control-plane", &layout.vpc, sources));
        own.into_iter().map(Link::Ours).collect()
    }
}
