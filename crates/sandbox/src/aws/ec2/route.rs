//! The routes in a route table.

use ipnet::Ipv4Net;
use serde_json::Value;

use super::route_table::{self, Target, different_networks};
use super::{internet_gateway, known, nat_gateway};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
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
];

/// The table and destination of a route other than the local one.
fn read_route<'a>(scope: &Scope, params: Params<'a>) -> Result<(&'a str, Ipv4Net), Fault> {
    let table = route_table::KIND.read_id(scope, params)?;
    let destination = params
        .required_parsed::<Ipv4Net>("DestinationCidrBlock")?
        .trunc();
    if scope.ec2.vpcs[&scope.ec2.route_tables[table].vpc]
        .cidr
        .contains(&destination)
    {
        let message = format!(
            "The destination CIDR block {destination} is equal to or more specific than one of \
             this VPC's CIDR blocks."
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
        Fault::invalid(format!(
            "There is no route defined for '{destination}' in the route table. Use CreateRoute \
             instead."
        ))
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
