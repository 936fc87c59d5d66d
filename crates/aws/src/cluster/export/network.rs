//! The VPC, and how the cluster uses it.

use std::collections::BTreeSet;

use clusterwright_engine::{Id, Resource};
use serde_json::{Map, Value, json};

use super::{Exporter, merged, on, unless};
use crate::cluster::estate::OwnNetwork;
use crate::cluster::keys;
use crate::cluster::network::endpoints::{POD_IDENTITY, REQUIRED};
use crate::ec2::{
    HttpsGroup, Rule, SharedNodeRule, Subnet, TransitAttachment, VpcEndpoint, VpnAttachment,
};
use crate::eks::Settings;
use crate::iam::Role;

const USUAL_RANGE: &str = "192.168.0.0/16";
/// EKS takes whichever the VPC does not overlap.
const USUAL_SERVICE_RANGES: [&str; 2] = ["10.100.0.0/16", "172.20.0.0/16"];

impl<'a> Exporter<'a> {
    pub(super) fn network(&self) -> Value {
        let cluster = &self.estate.cluster;
        let own = self.estate.own_network().ok();
        let is_private = self.is_fully_private();
        let access = (!is_private).then(|| {
            let ranges = Vec::from_iter(cluster.access.public_cidrs.iter().map(ToString::to_string));
            let is_usual = cluster.access.public && !cluster.access.private;
            json!({
                "clusterEndpoints": (!is_usual).then(|| json!({"publicAccess": cluster.access.public, "privateAccess": cluster.access.private})),
                "publicAccessCIDRs": unless(ranges, ["0.0.0.0/0"]).filter(|_| cluster.access.public),
            })
        });
        let service_range = cluster
            .service_cidr
            .as_deref()
            .filter(|it| !self.is_ipv6() && !USUAL_SERVICE_RANGES.contains(it));
        let mut vpc = merged(json!(access), self.control_plane_firewall());
        vpc["controlPlaneEgressMode"] = json!(unless(
            &cluster.settings.egress_mode,
            &Settings::default().egress_mode
        ));
        let common = json!({
            "vpc": vpc,
            "kubernetesNetworkConfig": {"ipFamily": self.is_ipv6().then_some("IPv6"), "serviceIPv4CIDR": service_range},
            "privateCluster": is_private.then(|| self.private_cluster()),
            "remoteNetworkConfig": (!cluster.settings.remote_node_networks.is_empty()).then(|| self.remote_networks()),
        });
        merged(
            common,
            own.map_or_else(|| self.existing_vpc(), |it| self.own_vpc(&it)),
        )
    }

    pub(super) fn is_ipv6(&self) -> bool {
        self.estate.cluster.ip_family == "ipv6"
    }

    /// The public or the private subnets that the file lists or implies, outside local zones.
    pub(super) fn tier(&self, is_public: bool) -> impl Iterator<Item = &'a Subnet> + use<'a> {
        let (estate, network) = (self.estate, &self.estate.network);
        let listed = match estate.own_network() {
            Ok(own) => Vec::from_iter(own.subnets.into_values()),
            Err(_) => Vec::from_iter(
                estate
                    .cluster
                    .subnets
                    .iter()
                    .filter_map(|it| network.subnet(it)),
            ),
        };
        listed
            .into_iter()
            .filter(move |it| network.is_public(it) == is_public && !estate.is_local_zone(&it.zone))
    }

    pub(super) fn is_fully_private(&self) -> bool {
        let has_no_way_out = self.estate.own_network().is_ok() && self.tier(true).next().is_none();
        has_no_way_out || self.live.all::<VpcEndpoint>().next().is_some()
    }

    fn own_vpc(&self, own: &OwnNetwork<'_>) -> Value {
        let (cluster, vpc, zones) = (
            &self.estate.cluster,
            &self.estate.network.vpc,
            own.zones(false),
        );
        let nat = match own.gateways.len() {
            0 => Some("Disable"),
            1 => None,
            _ => Some("HighlyAvailable"),
        };
        let ids = |is_public| self.tier(is_public).map(|it| it.id.clone());
        let (private, all): (BTreeSet<_>, BTreeSet<_>) =
            (ids(false).collect(), ids(false).chain(ids(true)).collect());
        let usual = if cluster.settings.auto_mode {
            &private
        } else {
            &all
        };
        let plane = (cluster.subnets != *usual).then(|| match cluster.subnets == private {
            true => json!({"controlPlaneOnPrivateSubnets": true}),
            false => json!({"controlPlaneSubnetIDs": cluster.subnets}),
        });
        let names_by_id = own
            .subnets
            .values()
            .all(|it| it.hostname_type == "resource-name");
        let section = json!({
            "cidr": unless(&*vpc.cidr, USUAL_RANGE),
            "nat": {"gateway": nat.filter(|_| !self.is_ipv6() && !self.is_fully_private())},
            "autoAllocateIPv6": on(!self.is_ipv6() && own.subnets.values().any(|it| it.ipv6_cidr.is_some())),
            "hostnameType": names_by_id.then_some("resource-name"),
        });
        json!({"availabilityZones": zones, "localZones": own.zones(true), "vpc": merged(section, json!(plane))})
    }

    fn existing_vpc(&self) -> Value {
        let section = |is_public| {
            let mut entries = Map::new();
            for subnet in self.tier(is_public) {
                let name = if entries.contains_key(&subnet.zone) {
                    subnet.id.as_str()
                } else {
                    &subnet.zone
                };
                entries.insert(name.to_owned(), json!({"id": subnet.id}));
            }
            entries
        };
        json!({"vpc": {"id": self.estate.network.vpc.id(), "subnets": {"public": section(true), "private": section(false)}}})
    }

    /// The groups that eksctl made stay without being named.
    fn control_plane_firewall(&self) -> Value {
        let (estate, settings) = (self.estate, &self.estate.cluster.settings);
        let is_supplied = |id: &&String| {
            estate
                .network
                .security_group(id)
                .is_some_and(|it| !estate.is_own_security_group(it))
        };
        let supplied = settings
            .security_groups
            .iter()
            .any(|it| is_supplied(&it))
            .then_some(&settings.security_groups);
        let own = self
            .live
            .get::<HttpsGroup>("control-plane")
            .and_then(|it| estate.network.security_group(it.id().as_str()));
        let rules = own
            .map(Rule::all_of)
            .unwrap_or_default()
            .into_iter()
            .filter(|(_, is_ours)| *is_ours);
        let is_remote = |it: &String| {
            settings.remote_node_networks.contains(it) || settings.remote_pod_networks.contains(it)
        };
        let (ipv6, ipv4): (Vec<_>, Vec<_>) = rules
            .map(|(it, _)| it.source)
            .filter(|it| !is_remote(it))
            .partition(|it| it.contains(':'));
        json!({
            "controlPlaneSecurityGroupIDs": supplied,
            "extraCIDRs": ipv4,
            "extraIPv6CIDRs": ipv6,
            "sharedNodeSecurityGroup": self.shared_node_group(),
        })
    }

    /// The one that we have joined to the cluster's own.
    pub(super) fn shared_node_group(&self) -> Option<&str> {
        self.live
            .all::<SharedNodeRule>()
            .find_map(|(name, _)| Some(name.split_once('@')?.1))
    }

    fn private_cluster(&self) -> Value {
        let logs = !self.estate.cluster.settings.log_types.is_empty();
        let is_implied =
            |it: &&str| REQUIRED.contains(it) || *it == POD_IDENTITY || logs && *it == "logs";
        let services = self
            .live
            .all::<VpcEndpoint>()
            .map(|(name, _)| name)
            .filter(|it| !is_implied(it));
        json!({"enabled": true, "additionalEndpointServices": Some(Vec::from_iter(services)).filter(|it| !it.is_empty())})
    }

    fn remote_networks(&self) -> Value {
        let (estate, settings) = (self.estate, &self.estate.cluster.settings);
        let networks = |ranges: &BTreeSet<String>| {
            Vec::from_iter((!ranges.is_empty()).then(|| json!({"cidrs": ranges})))
        };
        let transit = self.live.all::<TransitAttachment>().map(|(name, _)| name);
        let gateway = transit
            .chain(self.live.all::<VpnAttachment>().map(|(name, _)| name))
            .next();
        let is_ours = |arn: &str| {
            estate
                .role(arn)
                .and_then(|it| estate.aws.marks::<Role>(&it.tags))
                .is_some_and(|(name, _)| name == keys::HYBRID_ROLE)
        };
        let hybrid = estate
            .entries
            .iter()
            .map(|it| &it.resource)
            .find(|it| it.kind == "HYBRID_LINUX");
        json!({
            "remoteNodeNetworks": networks(&settings.remote_node_networks),
            "remotePodNetworks": networks(&settings.remote_pod_networks),
            "vpcGatewayID": gateway,
            "iam": {"roleARN": hybrid.map(|it| &it.principal).filter(|it| !is_ours(it))},
        })
    }

    /// The fields that put a group in these subnets.
    pub(super) fn placement(&self, ids: &BTreeSet<Id<Subnet>>) -> Value {
        let (estate, network) = (self.estate, &self.estate.network);
        let subnets = Vec::from_iter(ids.iter().filter_map(|it| network.subnet(it)));
        let is_private = subnets.iter().all(|it| !network.is_public(it));
        let zones = BTreeSet::from_iter(subnets.iter().map(|it| &it.zone));
        let tier = Vec::from_iter(self.tier(!is_private));
        let in_zones = BTreeSet::from_iter(
            tier.iter()
                .filter(|it| zones.contains(&it.zone))
                .map(|it| it.id.clone()),
        );
        let is_local =
            estate.own_network().is_ok() && zones.iter().all(|it| estate.is_local_zone(it));
        let choice = match () {
            () if is_local => json!({"localZones": zones}),
            () if in_zones != *ids => json!({"subnets": ids}),
            () if tier.len() > ids.len() => json!({"availabilityZones": zones}),
            () => Value::Null,
        };
        merged(json!({"privateNetworking": on(is_private)}), choice)
    }
}
