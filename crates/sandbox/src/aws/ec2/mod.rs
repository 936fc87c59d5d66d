//! EC2 and VPC. Each file holds one kind of resource; `kind` has what they share.

mod address;
mod address_association;
mod cabling;
mod egress_gateway;
mod endpoint;
mod endpoint_api;
mod endpoint_service;
mod filter;
pub(super) mod image;
pub(super) mod image_copy;
pub(super) mod instance;
mod instance_api;
mod instance_attribute;
pub(super) mod interface;
mod interface_api;
mod internet_gateway;
pub(super) mod ipv6_pool;
mod key_pair;
mod kind;
pub(super) mod launch;
pub(super) mod launch_needs;
pub(super) mod launch_template;
mod launch_template_api;
mod nat_gateway;
mod needs;
mod offering;
mod placement_group;
mod presence;
mod range;
mod reach;
pub(super) mod reservation;
mod route;
mod route_table;
mod routing;
mod run;
pub(super) mod security_group;
pub(super) mod security_rule;
mod security_rule_api;
pub(super) mod site;
mod snapshot;
mod state;
pub(super) mod subnet;
mod subnet_ipv6;
mod tagging;
pub(super) mod template_data;
mod transit_attachment;
mod transit_gateway;
mod volume;
mod volume_attachment;
mod volume_modification;
mod vpc;
mod vpc_range;
mod vpn_gateway;
mod zone;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::inventory::Item;
use super::service::{Reply, Service};
use super::tags::Tags;
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};
use kind::{Entry, Kind};

pub(super) static SERVICE: Service = Service {
    name: "ec2",
    signing_name: "ec2",
    version: Some("2016-11-15"),
    protocol: Protocol::Ec2("http://ec2.amazonaws.com/doc/2016-11-15/"),
    invalid: "InvalidParameterValue",
    needs: needs::of,
    operations: &[
        vpc::OPERATIONS,
        subnet::OPERATIONS,
        internet_gateway::OPERATIONS,
        address::OPERATIONS,
        nat_gateway::OPERATIONS,
        route_table::OPERATIONS,
        route::OPERATIONS,
        security_group::OPERATIONS,
        security_rule_api::OPERATIONS,
        interface_api::OPERATIONS,
        launch_template_api::OPERATIONS,
        instance_api::OPERATIONS,
        image::OPERATIONS,
        key_pair::OPERATIONS,
        placement_group::OPERATIONS,
        volume::OPERATIONS,
        tagging::OPERATIONS,
        offering::OPERATIONS,
        run::OPERATIONS,
        snapshot::OPERATIONS,
        reservation::OPERATIONS,
        image_copy::OPERATIONS,
        zone::OPERATIONS,
        vpc_range::OPERATIONS,
        subnet_ipv6::OPERATIONS,
        ipv6_pool::OPERATIONS,
        egress_gateway::OPERATIONS,
        endpoint_api::OPERATIONS,
        endpoint_service::OPERATIONS,
        transit_gateway::OPERATIONS,
        transit_attachment::OPERATIONS,
        vpn_gateway::OPERATIONS,
        address_association::OPERATIONS,
        instance_attribute::OPERATIONS,
        volume_attachment::OPERATIONS,
        volume_modification::OPERATIONS,
    ],
};

static KINDS: &[&Kind] = &[
    &vpc::KIND,
    &subnet::KIND,
    &internet_gateway::KIND,
    &egress_gateway::KIND,
    &address::KIND,
    &nat_gateway::KIND,
    &route_table::KIND,
    &security_group::KIND,
    &security_rule::KIND,
    &interface::KIND,
    &endpoint::KIND,
    &transit_gateway::KIND,
    &transit_attachment::KIND,
    &vpn_gateway::KIND,
    &ipv6_pool::KIND,
    &launch_template::KIND,
    &instance::KIND,
    &volume::KIND,
    &image::KIND,
    &key_pair::KIND,
    &placement_group::KIND,
    &snapshot::KIND,
    &reservation::KIND,
];

/// One region's resources, by id.
#[derive(Default)]
pub(super) struct Ec2 {
    /// An entry for every resource in the other maps.
    ledger: BTreeMap<String, Entry>,
    pub(super) vpcs: BTreeMap<String, vpc::Vpc>,
    pub(super) subnets: BTreeMap<String, subnet::Subnet>,
    /// The VPC that each is attached to.
    internet_gateways: BTreeMap<String, Option<String>>,
    addresses: BTreeMap<String, address::Address>,
    nat_gateways: BTreeMap<String, nat_gateway::NatGateway>,
    route_tables: BTreeMap<String, route_table::RouteTable>,
    pub(super) security_groups: BTreeMap<String, security_group::SecurityGroup>,
    pub(super) security_rules: BTreeMap<String, security_rule::Rule>,
    pub(super) interfaces: BTreeMap<String, interface::Interface>,
    pub(super) launch_templates: BTreeMap<String, launch_template::LaunchTemplate>,
    pub(super) instances: BTreeMap<String, instance::Instance>,
    images: BTreeMap<String, image::OwnImage>,
    key_pairs: BTreeMap<String, key_pair::KeyPair>,
    placement_groups: BTreeMap<String, placement_group::PlacementGroup>,
    volumes: BTreeMap<String, volume::Volume>,
    snapshots: BTreeMap<String, snapshot::Snapshot>,
    reservations: BTreeMap<String, reservation::Reservation>,
    /// The VPC of each.
    egress_gateways: BTreeMap<String, String>,
    ipv6_pools: BTreeMap<String, ipnet::Ipv6Net>,
    endpoints: BTreeMap<String, endpoint::Endpoint>,
    transit_gateways: BTreeMap<String, transit_gateway::TransitGateway>,
    transit_attachments: BTreeMap<String, transit_attachment::Attachment>,
    vpn_gateways: BTreeMap<String, vpn_gateway::VpnGateway>,
    /// The groups of Local Zones that a call has opted in to.
    opted_in: BTreeSet<String>,
}

impl Ec2 {
    /// The tags of a resource that exists.
    pub(super) fn tags(&self, id: &str) -> &Tags {
        &self.ledger[id].tags
    }

    /// Whether a resource is alive and can be deleted apart from any other.
    fn stands_alone(&self, id: &str) -> bool {
        !(self.security_rules.contains_key(id)
            || self.reservations.get(id).is_some_and(|each| each.cancelled)
            || self.state(id) == state::State::Deleted
            || self
                .route_tables
                .get(id)
                .is_some_and(|table| table.is_main())
            || self
                .security_groups
                .get(id)
                .is_some_and(|group| group.is_default())
            || self
                .nat_gateways
                .get(id)
                .is_some_and(|gateway| gateway.is_dead())
            || self
                .instances
                .get(id)
                .is_some_and(|instance| instance.state == instance::State::Terminated))
    }
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let entries = scope
        .ec2
        .ledger
        .iter()
        .filter(|(id, _)| scope.ec2.stands_alone(id));
    entries
        .map(|(id, entry)| {
            let mut detail = entry.kind.describe(scope, id);
            if let Some(template) = scope.ec2.launch_templates.get(id) {
                detail["versions"] = template.all_versions();
            }
            if scope.ec2.vpcs.contains_key(id) {
                vpc::add_belongings(scope, id, &mut detail);
            }
            for time in [
                "creationTime",
                "creationTimestamp",
                "createDate",
                "startTime",
            ] {
                detail[time] = Value::Null;
            }
            Item::new(entry.kind.name, id, &entry.tags, detail)
        })
        .collect()
}

/// Brings the reply of a create call up to date, for a caller that repeats its client token.
pub(super) fn refreshed(scope: &Scope, mut reply: Value) -> Reply {
    let refresh = |description: &mut Value, kind: &Kind| {
        let id = description[kind.id_field].as_str();
        if let Some(id) = id.filter(|id| scope.ec2.ledger.contains_key(*id)) {
            *description = kind.describe(scope, id);
        }
    };
    let kinds: [(&str, &Kind); 5] = [
        ("/vpcEndpoint", &endpoint::KIND),
        ("/natGateway", &nat_gateway::KIND),
        ("/routeTable", &route_table::KIND),
        ("/networkInterface", &interface::KIND),
        ("", &volume::KIND),
    ];
    for (member, kind) in kinds {
        if let Some(description) = reply.pointer_mut(member) {
            refresh(description, kind);
        }
    }
    let instances = reply.get_mut("instancesSet").and_then(Value::as_array_mut);
    for description in instances.into_iter().flatten() {
        let id = description[instance::KIND.id_field]
            .as_str()
            .unwrap_or_default();
        if scope.ec2.state_of(id) == instance::State::Terminated {
            return Err(Fault::new(
                "IdempotentInstanceTerminated",
                "The client token you have provided is associated with a terminated instance.",
            ));
        }
        refresh(description, &instance::KIND);
    }
    Ok(reply)
}

/// The name of the one attribute that a Modify call sets, beside the resource's id.
fn only_attribute<'a>(params: Params<'a>, kind: &Kind) -> Result<&'a str, Fault> {
    let names = params.0.as_object().into_iter().flat_map(|all| all.keys());
    let names: Vec<_> = names.filter(|name| *name != kind.id_parameter).collect();
    match names[..] {
        [name] => Ok(name),
        _ => Err(conflict(&format!(
            "Exactly one {} attribute can be modified at a time.",
            kind.name
        ))),
    }
}

fn conflict(message: &str) -> Fault {
    Fault::new("InvalidParameterCombination", message)
}

fn dependency_violation(kind: &str, id: &str) -> Fault {
    Fault::new(
        "DependencyViolation",
        format!("The {kind} '{id}' has dependencies and cannot be deleted."),
    )
}

/// A resource that the ledger has vouched for.
fn known<'a, T>(resources: &'a mut BTreeMap<String, T>, id: &str) -> &'a mut T {
    resources
        .get_mut(id)
        .expect("every entry in the ledger has its resource")
}
