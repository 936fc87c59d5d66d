//! EC2 Auto Scaling.
//!
//! Calls change what a group wants, and wake it. `capacity` then launches and terminates to suit,
//! `renewal` replaces what Auto Scaling dislikes, and `lifecycle` moves each member along.

mod activity;
mod balancing;
mod capacity;
mod configuration;
mod group;
mod group_api;
mod hook;
mod launch;
mod lifecycle;
mod member;
mod member_api;
mod mix;
mod needs;
mod renewal;
mod settings;
mod source;
mod switches;
mod tagging;
mod warm_pool;

use std::collections::BTreeMap;

use serde_json::json;

use super::inventory::Item;
use super::paging::Paging;
use super::service::Service;
use super::tags::Tags;
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};
pub(super) use capacity::{add, delete, instance_changed, resize, retire};
pub(super) use group::{Group, Sizes, Tag};
pub(super) use launch::reset_peak;
pub(super) use renewal::interrupt;
pub(super) use source::Source;

pub(super) static SERVICE: Service = Service {
    name: "autoscaling",
    signing_name: "autoscaling",
    version: Some("2011-01-01"),
    protocol: Protocol::Query("http://autoscaling.amazonaws.com/doc/2011-01-01/"),
    invalid: "ValidationError",
    needs: needs::of,
    operations: &[
        group_api::OPERATIONS,
        member_api::OPERATIONS,
        activity::OPERATIONS,
        balancing::OPERATIONS,
        configuration::OPERATIONS,
        hook::OPERATIONS,
        switches::OPERATIONS,
        tagging::OPERATIONS,
        warm_pool::OPERATIONS,
    ],
};

const PAGING: Paging = Paging {
    token: "NextToken",
    size: "MaxRecords",
    sizes: 1..=100,
    default_size: 50,
    bad_token: "InvalidNextToken",
};

/// The tag that names an instance's group.
pub(super) const GROUP_TAG: &str = "aws:autoscaling:groupName";

/// Keyed by name.
#[derive(Default)]
pub(super) struct AutoScaling {
    pub(super) groups: BTreeMap<String, Group>,
    /// The most instances that each group has had up at once. It outlives the group.
    pub(super) peaks: BTreeMap<String, usize>,
    configurations: BTreeMap<String, configuration::Configuration>,
}

impl AutoScaling {
    fn find(&mut self, name: &str) -> Result<&mut Group, Fault> {
        self.groups.get_mut(name).ok_or_else(|| no_group(name))
    }

    fn named_in(&self, params: Params) -> Result<&Group, Fault> {
        let name = params.required("AutoScalingGroupName")?;
        self.groups.get(name).ok_or_else(|| no_group(name))
    }
}

fn no_group(name: &str) -> Fault {
    Fault::invalid(format!(
        "AutoScalingGroup name not found - AutoScalingGroup '{name}' not found"
    ))
}

/// Works on a group together with the rest of the cloud.
fn with_group<T>(
    scope: &mut Scope,
    name: &str,
    act: impl FnOnce(&mut Scope, &mut Group) -> T,
) -> Option<T> {
    let (name, mut group) = scope.autoscaling.groups.remove_entry(name)?;
    let result = act(scope, &mut group);
    let is_due = group.history.deleted.is_some_and(|due| due <= scope.now);
    if !(is_due && group.members.is_empty()) {
        scope.autoscaling.groups.insert(name, group);
    }
    Some(result)
}

/// Changes the request's group, unless it is being deleted, and has it act on the change.
fn change<T>(
    scope: &mut Scope,
    params: Params,
    act: impl FnOnce(&mut Scope, &mut Group) -> Result<T, Fault>,
) -> Result<T, Fault> {
    change_named(scope, params.required("AutoScalingGroupName")?, act)
}

fn change_named<T>(
    scope: &mut Scope,
    name: &str,
    act: impl FnOnce(&mut Scope, &mut Group) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let outcome = with_group(scope, name, |scope, group| {
        if group.is_deleting() {
            return Err(Fault::invalid(format!(
                "AutoScalingGroup {name} is pending delete."
            )));
        }
        let result = act(scope, group)?;
        lifecycle::advance(scope, group);
        capacity::wake(scope, group);
        Ok(result)
    });
    outcome.ok_or_else(|| no_group(name))?
}

/// The names that a Describe call asks for, which must fit in one page.
fn read_names(params: Params, parameter: &str) -> Result<Vec<String>, Fault> {
    let names = params.texts(parameter);
    let limit = params
        .parsed("MaxRecords")?
        .unwrap_or(0)
        .max(PAGING.default_size);
    if names.len() > limit {
        return Err(Fault::invalid(format!(
            "The number of names that may be passed in is limited to {limit}"
        )));
    }
    Ok(names)
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let groups = scope.autoscaling.groups.values().map(|group| {
        let mut detail = group.describe(scope);
        let hooks = group
            .hooks
            .iter()
            .map(|(name, hook)| hook.describe(&group.name, name));
        detail["LifecycleHooks"] = json!(hooks.collect::<Vec<_>>());
        Item::new(
            "auto-scaling-group",
            &group.name,
            &group.plain_tags(),
            detail,
        )
    });
    let configurations = scope.autoscaling.configurations.iter();
    let configurations = configurations
        .map(|(name, each)| Item::new("launch-configuration", name, &Tags::new(), each.describe()));
    groups.chain(configurations).collect()
}
