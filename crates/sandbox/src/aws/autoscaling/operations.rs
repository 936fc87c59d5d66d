//! The calls that read and steer existing groups.

use serde_json::{Value, json};

use super::capacity::{resize, retire, wake};
use super::{AutoScaling, Group, Sizes, Tag};
use crate::aws::paging::Paging;
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::{self, TagRules};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "DescribeAutoScalingGroups",
        "AutoScalingGroupNames Filters IncludeInstances MaxRecords NextToken",
        describe_groups,
    ),
    Operation::new(
        "DescribeScalingActivities",
        "AutoScalingGroupName MaxRecords NextToken",
        describe_activities,
    ),
    Operation::new(
        "TerminateInstanceInAutoScalingGroup",
        "InstanceId ShouldDecrementDesiredCapacity",
        terminate_instance,
    ),
    Operation::new(
        "SetDesiredCapacity",
        "AutoScalingGroupName DesiredCapacity HonorCooldown",
        update_sizes,
    ),
    Operation::new(
        "UpdateAutoScalingGroup",
        "AutoScalingGroupName MinSize MaxSize DesiredCapacity",
        update_sizes,
    ),
    Operation::new(
        "SuspendProcesses",
        "AutoScalingGroupName ScalingProcesses",
        suspend,
    ),
    Operation::new(
        "ResumeProcesses",
        "AutoScalingGroupName ScalingProcesses",
        resume,
    ),
    Operation::new(
        "SetInstanceProtection",
        "AutoScalingGroupName InstanceIds ProtectedFromScaleIn",
        set_protection,
    ),
    Operation::new("CreateOrUpdateTags", "Tags", put_tags),
    Operation::new("DeleteTags", "Tags", delete_tags),
];

const PROCESSES: [&str; 9] = [
    "Launch",
    "Terminate",
    "AddToLoadBalancer",
    "AlarmNotification",
    "AZRebalance",
    "HealthCheck",
    "InstanceRefresh",
    "ReplaceUnhealthy",
    "ScheduledActions",
];

const PAGING: Paging = Paging {
    token: "NextToken",
    size: "MaxRecords",
    sizes: 1..=100,
    default_size: 50,
    bad_token: "InvalidNextToken",
};

const TAGS: TagRules = TagRules {
    any_character: true,
    too_many: "LimitExceeded",
    invalid: "ValidationError",
};

impl AutoScaling {
    fn find(&mut self, name: &str) -> Result<&mut Group, Fault> {
        let missing = || {
            Fault::invalid(format!(
                "AutoScalingGroup name not found - AutoScalingGroup '{name}' not found"
            ))
        };
        self.groups.get_mut(name).ok_or_else(missing)
    }

    fn named_in(&mut self, params: Params) -> Result<&mut Group, Fault> {
        self.find(params.required("AutoScalingGroupName")?)
    }
}

fn describe_groups(scope: &mut Scope, params: Params) -> Reply {
    let names = params.texts("AutoScalingGroupNames");
    let mut filters = Vec::new();
    for filter in params.list("Filters") {
        let name = filter.required("Name")?;
        if !(name.starts_with("tag:") || name == "tag-key" || name == "tag-value") {
            return Err(Fault::invalid(format!(
                "Filter type {name} is not correct. Allowed Filter types are: tag-key tag-value \
                 tag:<key>"
            )));
        }
        filters.push((name, filter.texts("Values")));
    }
    let passes = |group: &Group, name: &str, values: &[String]| {
        group.tags.iter().any(|(key, tag)| match name {
            "tag-key" => values.contains(key),
            "tag-value" => values.contains(&tag.value),
            _ => name.strip_prefix("tag:") == Some(key) && values.contains(&tag.value),
        })
    };
    let with_instances = params.parsed("IncludeInstances")?.unwrap_or(true);
    // Filters apply after paging, so a page can be empty and not the last.
    let page = PAGING.page(
        params,
        scope
            .autoscaling
            .groups
            .iter()
            .filter(|(name, _)| names.is_empty() || names.contains(name)),
    )?;
    let groups = page.items.into_iter().filter(|group| {
        filters
            .iter()
            .all(|(name, values)| passes(group, name, values))
    });
    let groups = groups.map(|group| {
        let mut description = group.describe(scope);
        if !with_instances {
            description["Instances"] = Value::Null;
        }
        description
    });
    Ok(json!({"AutoScalingGroups": groups.collect::<Value>(), "NextToken": page.next}))
}

fn describe_activities(scope: &mut Scope, params: Params) -> Reply {
    let group = scope.autoscaling.named_in(params)?;
    let numbered = group.history.activities.iter().enumerate();
    let newest_first =
        numbered.map(|(number, activity)| (format!("{:020}", usize::MAX - number), activity));
    let page = Paging {
        default_size: 100,
        ..PAGING
    }
    .page(params, newest_first)?;
    let activities = page
        .items
        .iter()
        .map(|activity| activity.describe(&group.name, scope.now));
    Ok(json!({"Activities": activities.collect::<Value>(), "NextToken": page.next}))
}

fn terminate_instance(scope: &mut Scope, params: Params) -> Reply {
    let (id, decrement) = (
        params.required("InstanceId")?,
        params.required_parsed("ShouldDecrementDesiredCapacity")?,
    );
    let mut groups = scope.autoscaling.groups.values_mut();
    let group = groups.find(|group| group.members.iter().any(|member| member.instance == id));
    let group = group.ok_or_else(|| {
        Fault::invalid(format!(
            "Instance Id not found - No managed instance found for instance ID: {id}"
        ))
    })?;
    if !group.staying().any(|member| member.instance == id) {
        return Err(Fault::new(
            "ScalingActivityInProgress",
            format!("Activity to terminate instance {id} is in progress."),
        ));
    }
    if decrement {
        if group.sizes.desired == group.sizes.min {
            return Err(Fault::invalid(format!(
                "Currently, desiredSize equals minSize ({}). Terminating instance without \
                 replacement will violate group's min size constraint. Either set \
                 shouldDecrementDesiredCapacity flag to false or lower group's min size.",
                group.sizes.min
            )));
        }
        group.sizes.desired -= 1;
    }
    let name = group.name.clone();
    retire(scope, &name, id);
    let activity = scope.autoscaling.find(&name)?.history.activities.last();
    Ok(json!({"Activity": activity.map(|activity| activity.describe(&name, scope.now))}))
}

/// Without a desired capacity, the current one moves into the new bounds.
fn update_sizes(scope: &mut Scope, params: Params) -> Reply {
    let group = scope.autoscaling.named_in(params)?;
    let min = params.parsed("MinSize")?.unwrap_or(group.sizes.min);
    let max = params.parsed("MaxSize")?.unwrap_or(group.sizes.max);
    if min > max {
        return Err(Fault::invalid(format!(
            "Max bound, {max}, must be greater than or equal to min bound, {min}"
        )));
    }
    let desired = params
        .parsed("DesiredCapacity")?
        .unwrap_or(group.sizes.desired.clamp(min, max));
    if !(min..=max).contains(&desired) {
        return Err(Fault::invalid(format!(
            "Desired capacity:{desired} must be between the specified min size:{min} and max \
             size:{max}"
        )));
    }
    if group.history.deleting {
        return Err(Fault::invalid(format!(
            "AutoScalingGroup {} is pending delete.",
            group.name
        )));
    }
    let name = group.name.clone();
    resize(scope, &name, Sizes { min, desired, max });
    Ok(Value::Null)
}

/// An omitted list means every process.
fn read_processes(params: Params) -> Result<Vec<&'static str>, Fault> {
    let names = params.texts("ScalingProcesses");
    if let Some(unknown) = names
        .iter()
        .find(|name| !PROCESSES.contains(&name.as_str()))
    {
        return Err(Fault::invalid(format!(
            "Invalid scaling process: {unknown}"
        )));
    }
    Ok(PROCESSES
        .into_iter()
        .filter(|process| names.is_empty() || names.iter().any(|name| name == process))
        .collect())
}

fn suspend(scope: &mut Scope, params: Params) -> Reply {
    scope
        .autoscaling
        .named_in(params)?
        .history
        .suspended
        .extend(read_processes(params)?);
    Ok(Value::Null)
}

fn resume(scope: &mut Scope, params: Params) -> Reply {
    let resumed = read_processes(params)?;
    scope
        .autoscaling
        .named_in(params)?
        .history
        .suspended
        .retain(|process| !resumed.contains(process));
    wake(scope, params.required("AutoScalingGroupName")?);
    Ok(Value::Null)
}

fn set_protection(scope: &mut Scope, params: Params) -> Reply {
    let (ids, protected) = (
        params.texts("InstanceIds"),
        params.required_parsed("ProtectedFromScaleIn")?,
    );
    let group = scope.autoscaling.named_in(params)?;
    if !(1..=50).contains(&ids.len()) {
        return Err(Fault::invalid(
            "The number of instance ids must be between 1 and 50.",
        ));
    }
    if let Some(stranger) = ids
        .iter()
        .find(|id| !group.staying().any(|member| member.instance == **id))
    {
        return Err(Fault::invalid(format!(
            "The instance {stranger} is not part of Auto Scaling group {}.",
            group.name
        )));
    }
    group
        .members
        .iter_mut()
        .filter(|member| ids.contains(&member.instance))
        .for_each(|member| member.protected = protected);
    wake(scope, params.required("AutoScalingGroupName")?);
    Ok(json!({}))
}

/// The group and key that one of a request's tags names.
fn read_tag<'a, 'b>(
    service: &'a mut AutoScaling,
    tag: Params<'b>,
) -> Result<(&'a mut Group, &'b str), Fault> {
    tag.one_of("ResourceType", &["auto-scaling-group"])?
        .ok_or_else(|| Fault::invalid("Incomplete tags information: ResourceType"))?;
    Ok((
        service.find(tag.required("ResourceId")?)?,
        tag.required("Key")?,
    ))
}

fn put_tags(scope: &mut Scope, params: Params) -> Reply {
    for tag in params.list("Tags") {
        let (group, key) = read_tag(scope.autoscaling, tag)?;
        let value = tag.owned("Value").unwrap_or_default();
        TAGS.merge(&group.plain_tags(), tags::from_pairs([(key, &value)]))?;
        group.tags.insert(
            key.to_owned(),
            Tag {
                value,
                propagate_at_launch: tag.required_parsed("PropagateAtLaunch")?,
            },
        );
    }
    Ok(Value::Null)
}

fn delete_tags(scope: &mut Scope, params: Params) -> Reply {
    for tag in params.list("Tags") {
        let (group, key) = read_tag(scope.autoscaling, tag)?;
        group.tags.remove(key);
    }
    Ok(Value::Null)
}
