//! EC2 Auto Scaling. So far only managed node groups make its groups.

mod activity;
mod capacity;
mod group;
mod operations;

use std::collections::BTreeMap;

use super::inventory::Item;
use super::service::Service;
use super::world::Scope;
use crate::wire::Protocol;
pub(super) use capacity::{add, delete, instance_terminated, resize, retire};
pub(super) use group::{Group, Sizes, Tag};

pub(super) static SERVICE: Service = Service {
    name: "autoscaling",
    signing_name: "autoscaling",
    version: Some("2011-01-01"),
    protocol: Protocol::Query("http://autoscaling.amazonaws.com/doc/2011-01-01/"),
    invalid: "ValidationError",
    operations: &[operations::OPERATIONS],
};

#[derive(Default)]
pub(super) struct AutoScaling {
    pub(super) groups: BTreeMap<String, Group>,
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let groups = scope.autoscaling.groups.values();
    groups
        .map(|group| {
            Item::new(
                "auto-scaling-group",
                &group.name,
                &group.plain_tags(),
                group.describe(scope),
            )
        })
        .collect()
}
