//! Elastic Load Balancing. The classic API and version 2 share one model of a balancer.

mod attribute;
mod balancer;
mod classic;
mod classic_instance;
mod controller;
mod health;
mod health_check;
mod listener;
mod needs;
mod placement;
mod roster;
pub(super) mod site;
mod tagging;
mod target;
mod target_group;
mod v2;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::inventory::Item;
use super::paging::Paging;
use super::service::{Reply, Service};
use super::tags::{TagRules, is_name};
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};
use balancer::{Balancer, Flavour};
pub(super) use controller::{delete_for_service, ensure_for_service, set_members};
pub(super) use roster::Destination;
use target_group::TargetGroup;

pub(super) static CLASSIC_SERVICE: Service = Service {
    name: "elb",
    signing_name: "elasticloadbalancing",
    version: Some("2012-06-01"),
    protocol: Protocol::Query("http://elasticloadbalancing.amazonaws.com/doc/2012-06-01/"),
    invalid: "ValidationError",
    needs: needs::of,
    operations: &[classic::OPERATIONS, classic_instance::OPERATIONS],
};

pub(super) static V2_SERVICE: Service = Service {
    name: "elbv2",
    signing_name: "elasticloadbalancing",
    version: Some("2015-12-01"),
    protocol: Protocol::Query("http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/"),
    invalid: "ValidationError",
    needs: needs::of,
    operations: &[
        v2::OPERATIONS,
        placement::OPERATIONS,
        listener::OPERATIONS,
        target_group::OPERATIONS,
        target::OPERATIONS,
        attribute::OPERATIONS,
        tagging::OPERATIONS,
    ],
};

const TAGS: TagRules = TagRules {
    any_character: false,
    too_many: "TooManyTags",
    invalid: "ValidationError",
};

/// Keyed by ARN.
#[derive(Default)]
pub(super) struct Elb {
    balancers: BTreeMap<String, Balancer>,
    target_groups: BTreeMap<String, TargetGroup>,
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let balancers = scope.elb.balancers.values().map(|balancer| {
        let detail = match balancer.spec.flavour {
            Flavour::Classic => classic::describe(scope, balancer),
            _ => {
                let mut detail = v2::describe(scope, balancer);
                detail["Attributes"] = attribute::of_balancer(balancer);
                detail["Listeners"] = listener::describe_all_of(balancer)
                    .map(|(_, each)| each)
                    .collect();
                detail
            }
        };
        Item::new("load-balancer", &balancer.spec.name, &balancer.tags, detail)
    });
    let groups = scope.elb.target_groups.iter();
    let groups = groups.map(|(arn, group)| {
        let mut detail = target_group::describe(scope.elb, arn);
        detail["Attributes"] = attribute::of_group(group);
        detail["Targets"] = json!(group.roster.listed(scope));
        Item::new("target-group", &group.spec.name, &group.tags, detail)
    });
    balancers.chain(groups).collect()
}

fn misconfigured(message: &str) -> Fault {
    Fault::new("InvalidConfigurationRequest", message)
}

fn read_port(params: Params, parameter: &str) -> Result<Option<u16>, Fault> {
    Ok(params.within(parameter, 1..=65535)?.map(|port| port as u16))
}

fn read_name(params: Params, parameter: &str) -> Result<String, Fault> {
    let name = params.required(parameter)?;
    if !is_name(name, 32, "-") || name != name.trim_matches('-') {
        return Err(Fault::invalid(format!(
            "The name '{name}' must have at most 32 letters, digits and hyphens, with no hyphen \
             at either end"
        )));
    }
    Ok(name.to_owned())
}

/// The resources whose tags a call reads or writes.
fn read_batch(params: Params, parameter: &str) -> Result<Vec<String>, Fault> {
    params.batch(parameter, 20)
}

/// One page of a listing, as the member `name`.
fn list<K: AsRef<str>>(
    params: Params,
    name: &str,
    entries: impl IntoIterator<Item = (K, Value)>,
) -> Reply {
    let paging = Paging {
        token: "Marker",
        size: "PageSize",
        sizes: 1..=400,
        default_size: 400,
        bad_token: "ValidationError",
    };
    let page = paging.page(params, entries)?;
    Ok(json!({name: page.items, "NextMarker": page.next}))
}
