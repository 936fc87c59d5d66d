//! Placement groups.

use serde_json::{Value, json};

use super::instance::State;
use super::kind::{Kind, Maker};
use super::launch::Launch;
use crate::aws::catalog::{Feature, Zone};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "CreatePlacementGroup",
        "GroupName Strategy TagSpecification",
        create,
    ),
    Operation::new(
        "DescribePlacementGroups",
        "GroupName GroupId Filter",
        describe,
    ),
    Operation::new("DeletePlacementGroup", "GroupName", delete),
];

pub(super) static KIND: Kind = Kind {
    name: "placement-group",
    prefix: "pg",
    id_parameter: "GroupId",
    id_field: "groupId",
    list: "placementGroupSet",
    not_found: "InvalidPlacementGroup.Unknown",
    max_page: usize::MAX,
    filters: &[
        ("group-name", "groupName"),
        ("state", "state"),
        ("strategy", "strategy"),
    ],
    render,
};

/// The most instances of a spread group in one zone.
const MAX_SPREAD: usize = 7;

pub(super) struct PlacementGroup {
    pub(super) name: String,
    strategy: &'static str,
}

/// The id of a group.
pub(super) fn named(scope: &Scope, name: &str) -> Result<String, Fault> {
    let found = scope
        .ec2
        .placement_groups
        .iter()
        .find(|(_, group)| group.name == name);
    found.map(|(id, _)| id.clone()).ok_or_else(|| {
        Fault::new(
            KIND.not_found,
            format!("The placement group '{name}' is unknown."),
        )
    })
}

/// Checks that the strategy of a launch's group, if it has one, allows one more instance.
pub(super) fn check(scope: &Scope, launch: &Launch, zone: &Zone) -> Result<(), Fault> {
    let Some(name) = launch.data.placement("GroupName") else {
        return Ok(());
    };
    let members = scope
        .ec2
        .instances
        .values()
        .filter(|each| each.state.is_up() && each.data.placement("GroupName") == Some(name));
    let (here, elsewhere): (Vec<_>, Vec<_>) = members.partition(|each| each.zone == *zone);
    match scope.ec2.placement_groups[&named(scope, name)?].strategy {
        "cluster" if launch.instance_type.has(Feature::Burstable) => Err(Fault::new(
            "InvalidParameterCombination",
            format!(
                "Cluster placement groups are not supported by the '{}' instance type.",
                launch.instance_type.name
            ),
        )),
        "cluster" if !elsewhere.is_empty() => Err(Fault::invalid(format!(
            "The placement group '{name}' is in another Availability Zone."
        ))),
        "spread" if here.len() >= MAX_SPREAD => Err(Fault::new(
            "InsufficientInstanceCapacity",
            format!(
                "The placement group '{name}' has reached its limit in {}.",
                zone.name
            ),
        )),
        _ => Ok(()),
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    let group = &scope.ec2.placement_groups[id];
    json!({
        "groupName": group.name,
        "groupArn": scope.arn("ec2", &format!("placement-group/{}", group.name)),
        "strategy": group.strategy,
        "state": "available",
    })
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("GroupName")?.to_owned();
    let strategy = params.required_one_of("Strategy", &["cluster", "spread", "partition"])?;
    if named(scope, &name).is_ok() {
        let message = format!("The placement group '{name}' already exists.");
        return Err(Fault::new("InvalidPlacementGroup.Duplicate", message));
    }
    let id = KIND.register(scope, KIND.read_tags(params)?, Maker::Caller);
    scope
        .ec2
        .placement_groups
        .insert(id.clone(), PlacementGroup { name, strategy });
    Ok(json!({"placementGroup": KIND.describe(scope, &id)}))
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    let mut ids = params.texts("GroupId");
    for name in params.texts("GroupName") {
        ids.push(named(scope, &name)?);
    }
    KIND.describe_among(scope, params, &ids)
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("GroupName")?;
    let id = named(scope, name)?;
    if scope.ec2.instances.values().any(|instance| {
        instance.state != State::Terminated && instance.data.placement("GroupName") == Some(name)
    }) {
        let message = format!("The placement group '{name}' is in use and may not be deleted.");
        return Err(Fault::new("InvalidPlacementGroup.InUse", message));
    }
    scope.ec2.placement_groups.remove(&id);
    scope.ec2.ledger.remove(&id);
    Ok(Value::Null)
}
