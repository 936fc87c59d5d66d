//! Route tables, and where they lead a subnet's traffic.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::kind::{Kind, Maker};
use super::nat_gateway::{self, State};
use super::{Ec2, dependency_violation, internet_gateway, known, subnet, vpc};
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::aws::{ACCOUNT, Quota};
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "CreateRouteTable",
        "VpcId ClientToken TagSpecification",
        create,
    ),
    Operation::new("DeleteRouteTable", "RouteTableId", delete),
    Operation::new(
        "DescribeRouteTables",
        "RouteTableId Filter MaxResults NextToken",
        |scope, params| KIND.describe_all(scope, params),
    ),
    Operation::new(
        "CreateRoute",
        "RouteTableId DestinationCidrBlock GatewayId NatGatewayId",
        create_route,
    ),
    Operation::new(
        "ReplaceRoute",
        "RouteTableId DestinationCidrBlock GatewayId NatGatewayId",
        replace_route,
    ),
    Operation::new(
        "DeleteRoute",
        "RouteTableId DestinationCidrBlock",
        delete_route,
    ),
    Operation::new("AssociateRouteTable", "RouteTableId SubnetId", associate),
    Operation::new("DisassociateRouteTable", "AssociationId", disassociate),
    Operation::new(
        "ReplaceRouteTableAssociation",
        "AssociationId RouteTableId",
        replace_association,
    ),
];

pub(super) static KIND: Kind = Kind {
    name: "route-table",
    prefix: "rtb",
    id_parameter: "RouteTableId",
    id_field: "routeTableId",
    list: "routeTableSet",
    not_found: "InvalidRouteTableID.NotFound",
    max_page: 100,
    filters: &[
        ("route-table-id", "routeTableId"),
        ("vpc-id", "vpcId"),
        ("owner-id", "ownerId"),
        ("association.main", "associationSet.main"),
        ("association.subnet-id", "associationSet.subnetId"),
        (
            "association.route-table-association-id",
            "associationSet.routeTableAssociationId",
        ),
        (
            "route.destination-cidr-block",
            "routeSet.destinationCidrBlock",
        ),
        ("route.state", "routeSet.state"),
        ("route.gateway-id", "routeSet.gatewayId"),
        ("route.nat-gateway-id", "routeSet.natGatewayId"),
    ],
    render,
};

pub(super) struct RouteTable {
    pub(super) vpc: String,
    /// Each association's subnet. The association that makes this the main table has none.
    pub(super) associations: BTreeMap<String, Option<String>>,
    /// Every route but the local one.
    routes: BTreeMap<Ipv4Net, Target>,
}

enum Target {
    InternetGateway(String),
    NatGateway(String),
}

impl RouteTable {
    pub(super) fn is_main(&self) -> bool {
        self.associations.values().any(Option::is_none)
    }
}

impl Ec2 {
    pub(super) fn main_route_table(&self, vpc: &str) -> Option<&str> {
        self.route_tables
            .iter()
            .find(|(_, table)| table.vpc == vpc && table.is_main())
            .map(|(id, _)| id.as_str())
    }

    /// The table and association that name a subnet.
    fn association_of(&self, subnet: &str) -> Option<(&str, &str)> {
        self.route_tables.iter().find_map(|(id, table)| {
            let (association, _) = table
                .associations
                .iter()
                .find(|(_, other)| other.as_deref() == Some(subnet))?;
            Some((id.as_str(), association.as_str()))
        })
    }

    fn default_route(&self, subnet: &str) -> Option<&Target> {
        let table = match self.association_of(subnet) {
            Some((table, _)) => table,
            None => self.main_route_table(&self.subnets.get(subnet)?.vpc)?,
        };
        self.route_tables[table].routes.get(&Ipv4Net::default())
    }

    /// Whether a subnet's default route leads to an attached internet gateway.
    pub(in crate::aws) fn is_public(&self, subnet: &str) -> bool {
        matches!(self.default_route(subnet), Some(Target::InternetGateway(id)) if self.is_attached(id, &self.subnets[subnet].vpc))
    }

    /// The address that the internet sees an interface's traffic come from, if it gets there.
    pub(in crate::aws) fn egress_address(&self, interface: &str) -> Option<Ipv4Addr> {
        let interface = self.interfaces.get(interface)?;
        match self.default_route(&interface.subnet)? {
            Target::InternetGateway(_) => interface
                .public_ip
                .filter(|_| self.is_public(&interface.subnet)),
            Target::NatGateway(id) => {
                let gateway = self.nat_gateways.get(id)?;
                (gateway.state == State::Available && self.is_public(&gateway.subnet))
                    .then_some(gateway.public_ip)
            }
        }
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    let (ec2, table) = (&*scope.ec2, &scope.ec2.route_tables[id]);
    let local = json!({"destinationCidrBlock": ec2.vpcs[&table.vpc].cidr, "gatewayId": "local", "origin": "CreateRouteTable", "state": "active"});
    let routes = table.routes.iter().map(|(destination, target)| {
        let (field, target, active) = match target {
            Target::InternetGateway(id) => ("gatewayId", id, ec2.is_attached(id, &table.vpc)),
            Target::NatGateway(id) => ("natGatewayId", id, ec2.nat_gateways.get(id).is_some_and(|gateway| !gateway.is_dead())),
        };
        let state = if active { "active" } else { "blackhole" };
        json!({"destinationCidrBlock": destination, field: target, "origin": "CreateRoute", "state": state})
    });
    let associations = table.associations.iter().map(|(association, subnet)| {
        json!({
            "routeTableAssociationId": association,
            "routeTableId": id,
            "subnetId": subnet,
            "main": subnet.is_none(),
            "associationState": {"state": "associated"},
        })
    });
    json!({
        "vpcId": table.vpc,
        "ownerId": ACCOUNT,
        "routeSet": std::iter::once(local).chain(routes).collect::<Value>(),
        "associationSet": associations.collect::<Value>(),
    })
}

fn add(scope: &mut Scope, vpc: &str, tags: Tags) -> String {
    let id = KIND.register(scope, tags, Maker::Caller);
    let table = RouteTable {
        vpc: vpc.to_owned(),
        associations: BTreeMap::new(),
        routes: BTreeMap::new(),
    };
    scope.ec2.route_tables.insert(id.clone(), table);
    id
}

fn add_association(scope: &mut Scope, table: &str, subnet: Option<String>) -> String {
    let id = scope.ids.ec2("rtbassoc");
    known(&mut scope.ec2.route_tables, table)
        .associations
        .insert(id.clone(), subnet);
    id
}

pub(super) fn add_main(scope: &mut Scope, vpc: &str) {
    let id = add(scope, vpc, Tags::new());
    add_association(scope, &id, None);
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let (vpc, tags) = (vpc::KIND.read_id(scope, params)?, KIND.read_tags(params)?);
    let siblings = scope
        .ec2
        .route_tables
        .values()
        .filter(|table| table.vpc == vpc);
    if scope
        .quotas
        .is_full(Quota::RouteTablesPerVpc, siblings.count())
    {
        return Err(Fault::new(
            "RouteTableLimitExceeded",
            "The maximum number of route tables has been reached.",
        ));
    }
    let id = add(scope, vpc, tags);
    Ok(json!({"routeTable": KIND.describe(scope, &id), "clientToken": params.text("ClientToken")}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let id = KIND.read_id(scope, params)?;
    if !scope.ec2.route_tables[id].associations.is_empty() {
        return Err(dependency_violation("routeTable", id));
    }
    scope.ec2.route_tables.remove(id);
    scope.ec2.ledger.remove(id);
    Ok(Value::Null)
}

fn different_networks(table: &str, other: &str) -> Fault {
    Fault::invalid(format!(
        "route table {table} and {other} belong to different networks"
    ))
}

/// The table and destination of a route other than the local one.
fn read_route<'a>(scope: &Scope, params: Params<'a>) -> Result<(&'a str, Ipv4Net), Fault> {
    let table = KIND.read_id(scope, params)?;
    let destination = params
        .required_parsed::<Ipv4Net>("DestinationCidrBlock")?
        .trunc();
    if scope.ec2.vpcs[&scope.ec2.route_tables[table].vpc]
        .cidr
        .contains(&destination)
    {
        let message = format!(
            "The destination CIDR block {destination} is equal to or more specific than one of this VPC's CIDR blocks."
        );
        return Err(Fault::invalid(message));
    }
    Ok((table, destination))
}

fn read_target(scope: &Scope, params: Params, table: &str) -> Result<Target, Fault> {
    let vpc = &scope.ec2.route_tables[table].vpc;
    match (params.text("GatewayId"), params.text("NatGatewayId")) {
        (Some(id), None) => {
            internet_gateway::KIND
                .require(scope, id)
                .map_err(|fault| Fault::new("InvalidGatewayID.NotFound", fault.message))?;
            if !scope.ec2.is_attached(id, vpc) {
                return Err(different_networks(table, id));
            }
            Ok(Target::InternetGateway(id.to_owned()))
        }
        (None, Some(id)) => {
            if nat_gateway::KIND.require(scope, id).is_err() || scope.ec2.nat_gateways[id].is_dead()
            {
                return Err(Fault::new(
                    "InvalidNatGatewayID.NotFound",
                    nat_gateway::KIND.missing(id).message,
                ));
            }
            if scope.ec2.nat_gateways[id].vpc != *vpc {
                return Err(different_networks(table, id));
            }
            Ok(Target::NatGateway(id.to_owned()))
        }
        _ => Err(Fault::new(
            "InvalidParameterCombination",
            "The request must contain exactly one target",
        )),
    }
}

fn create_route(scope: &mut Scope, params: Params) -> Reply {
    let (table, destination) = read_route(scope, params)?;
    let target = read_target(scope, params, table)?;
    let routes = &mut known(&mut scope.ec2.route_tables, table).routes;
    if routes.contains_key(&destination) {
        return Err(Fault::new(
            "RouteAlreadyExists",
            format!("The route identified by {destination} already exists."),
        ));
    }
    routes.insert(destination, target);
    Ok(Value::Null)
}

fn replace_route(scope: &mut Scope, params: Params) -> Reply {
    let (table, destination) = read_route(scope, params)?;
    let target = read_target(scope, params, table)?;
    let route = known(&mut scope.ec2.route_tables, table)
        .routes
        .get_mut(&destination);
    *route.ok_or_else(|| {
        Fault::invalid(format!("There is no route defined for '{destination}' in the route table. Use CreateRoute instead."))
    })? = target;
    Ok(Value::Null)
}

fn delete_route(scope: &mut Scope, params: Params) -> Reply {
    let (table, destination) = read_route(scope, params)?;
    known(&mut scope.ec2.route_tables, table)
        .routes
        .remove(&destination)
        .ok_or_else(|| {
            Fault::new(
                "InvalidRoute.NotFound",
                format!(
                    "no route with destination-cidr-block {destination} in route table {table}"
                ),
            )
        })?;
    Ok(Value::Null)
}

fn associate(scope: &mut Scope, params: Params) -> Reply {
    let (table, subnet) = (
        KIND.read_id(scope, params)?,
        subnet::KIND.read_id(scope, params)?,
    );
    if scope.ec2.route_tables[table].vpc != scope.ec2.subnets[subnet].vpc {
        return Err(different_networks(table, subnet));
    }
    let id = match scope.ec2.association_of(subnet) {
        Some((current, association)) if current == table => association.to_owned(),
        Some(_) => {
            let message = format!(
                "the specified association for route table {table} conflicts with an existing association"
            );
            return Err(Fault::new("Resource.AlreadyAssociated", message));
        }
        None => add_association(scope, table, Some(subnet.to_owned())),
    };
    Ok(json!({"associationId": id, "associationState": {"state": "associated"}}))
}

/// The association that the request names, and its table.
fn read_association<'a, 'b>(
    ec2: &'a mut Ec2,
    params: Params<'b>,
) -> Result<(&'b str, &'a mut RouteTable), Fault> {
    let id = params.required("AssociationId")?;
    let table = ec2
        .route_tables
        .values_mut()
        .find(|table| table.associations.contains_key(id));
    let missing = || {
        Fault::new(
            "InvalidAssociationID.NotFound",
            format!("The association ID '{id}' does not exist"),
        )
    };
    Ok((id, table.ok_or_else(missing)?))
}

fn disassociate(scope: &mut Scope, params: Params) -> Reply {
    let (id, table) = read_association(scope.ec2, params)?;
    if table.associations[id].is_none() {
        return Err(Fault::invalid(format!(
            "cannot disassociate the main route table association {id}"
        )));
    }
    table.associations.remove(id);
    Ok(Value::Null)
}

fn replace_association(scope: &mut Scope, params: Params) -> Reply {
    let new_table = KIND.read_id(scope, params)?;
    let vpc = scope.ec2.route_tables[new_table].vpc.clone();
    let (id, old_table) = read_association(scope.ec2, params)?;
    if old_table.vpc != vpc {
        return Err(different_networks(new_table, id));
    }
    let subnet = old_table.associations.remove(id).flatten();
    Ok(
        json!({"newAssociationId": add_association(scope, new_table, subnet), "associationState": {"state": "associated"}}),
    )
}
