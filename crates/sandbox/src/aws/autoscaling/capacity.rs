//! Launching and terminating instances until a group has its desired capacity.

use std::cmp::Reverse;

use super::activity::Activity;
use super::group::{Group, Member, Sizes};
use crate::aws::catalog::Zone;
use crate::aws::durations::{INSTANCE_START, INSTANCE_TERMINATE, SCALING_REACTION, SCALING_RETRY};
use crate::aws::ec2::instance::{self, Launch};
use crate::aws::tags;
use crate::aws::world::Scope;
use crate::wire::Fault;

const DIFFERENCE: &str = "A difference between desired and actual capacity";

/// Adds a group and launches its instances.
pub(in crate::aws) fn add(scope: &mut Scope, mut group: Group) {
    let resource = format!(
        "autoScalingGroup:{}:autoScalingGroupName/{}",
        scope.ids.uuid(),
        group.name
    );
    group.history.arn = scope.arn("autoscaling", &resource);
    group.history.created = Some(scope.now);
    converge(scope, &mut group);
    scope.autoscaling.groups.insert(group.name.clone(), group);
}

/// Works on a group together with the rest of the cloud.
fn with_group(scope: &mut Scope, name: &str, act: impl FnOnce(&mut Scope, &mut Group)) {
    if let Some((name, mut group)) = scope.autoscaling.groups.remove_entry(name) {
        act(scope, &mut group);
        if !(group.history.deleting && group.members.is_empty()) {
            scope.autoscaling.groups.insert(name, group);
        }
    }
}

/// Has the group look at its capacity shortly.
pub(super) fn wake(scope: &mut Scope, name: &str) {
    let name = name.to_owned();
    scope.after(SCALING_REACTION, move |scope| {
        with_group(scope, &name, converge)
    });
}

pub(in crate::aws) fn resize(scope: &mut Scope, name: &str, sizes: Sizes) {
    if let Some(group) = scope
        .autoscaling
        .groups
        .get_mut(name)
        .filter(|group| !group.history.deleting)
    {
        group.sizes = sizes;
        wake(scope, name);
    }
}

/// Terminates a member. It is replaced unless the desired capacity is lowered too.
pub(in crate::aws) fn retire(scope: &mut Scope, name: &str, instance: &str) {
    with_group(scope, name, |scope, group| {
        terminate(scope, group, instance, "A user request")
    });
    wake(scope, name);
}

/// Terminates every member, protected or not. The group goes with the last of them.
pub(in crate::aws) fn delete(scope: &mut Scope, name: &str) {
    with_group(scope, name, |scope, group| {
        group.history.deleting = true;
        group.sizes = Sizes::default();
        for instance in group
            .staying()
            .map(|member| member.instance.clone())
            .collect::<Vec<_>>()
        {
            terminate(
                scope,
                group,
                &instance,
                "A user request to delete the group",
            );
        }
    });
}

pub(in crate::aws) fn instance_terminated(scope: &mut Scope, instance: &str) {
    let mut groups = scope.autoscaling.groups.values();
    let Some(group) = groups.find(|group| {
        group
            .members
            .iter()
            .any(|member| member.instance == instance)
    }) else {
        return;
    };
    let name = group.name.clone();
    with_group(scope, &name, |_, group| {
        group.members.retain(|member| member.instance != instance)
    });
    wake(scope, &name);
}

fn converge(scope: &mut Scope, group: &mut Group) {
    group.launch_failure = None;
    while group.staying().count() < group.sizes.desired
        && !group.history.suspended.contains("Launch")
    {
        if let Err(fault) = launch(scope, group) {
            return record_failure(scope, group, fault);
        }
    }
    while group.staying().count() > group.sizes.desired
        && !group.history.suspended.contains("Terminate")
    {
        let Some(victim) = choose_victim(scope, group) else {
            return;
        };
        terminate(scope, group, &victim, DIFFERENCE);
    }
}

fn population(scope: &Scope, group: &Group, zone: &Zone) -> usize {
    group
        .staying()
        .filter(|member| scope.ec2.instances[&member.instance].zone == *zone)
        .count()
}

/// From the fullest zone, the member with the oldest template, then the oldest member.
fn choose_victim(scope: &Scope, group: &Group) -> Option<String> {
    let unprotected = group.staying().filter(|member| !member.protected);
    let victim = unprotected.min_by_key(|member| {
        (
            Reverse(population(
                scope,
                group,
                &scope.ec2.instances[&member.instance].zone,
            )),
            member.template_version,
        )
    });
    victim.map(|member| member.instance.clone())
}

/// Launches into the emptiest zone that has room and offers one of the group's types.
fn launch(scope: &mut Scope, group: &mut Group) -> Result<(), Fault> {
    let template = scope
        .ec2
        .launch_templates
        .get(&group.template)
        .and_then(|template| template.data(group.template_version));
    let data = template
        .ok_or_else(|| Fault::invalid("The specified launch template does not exist."))?
        .clone();
    let placements = group.subnets.iter().filter_map(|id| {
        let zone = &scope.ec2.subnets.get(id)?.zone;
        let instance_type = *group.instance_types.iter().find(|each| zone.offers(each))?;
        Some((
            (
                scope.ec2.check_room(id).is_err(),
                population(scope, group, zone),
            ),
            id.clone(),
            instance_type,
        ))
    });
    let (_, subnet, instance_type) =
        placements.min_by_key(|(rank, ..)| *rank).ok_or_else(|| {
            Fault::invalid(
                "Your requested instance type is not supported in your requested Availability \
                 Zone.",
            )
        })?;
    let mut tags = tags::from_pairs([
        ("aws:autoscaling:groupName", &group.name),
        ("aws:ec2launchtemplate:id", &group.template),
        (
            "aws:ec2launchtemplate:version",
            &group.template_version.to_string(),
        ),
    ]);
    tags.extend(group.hidden_tags.clone());
    let propagated = group.tags.iter().filter(|(_, tag)| tag.propagate_at_launch);
    tags.extend(propagated.map(|(key, tag)| (key.clone(), tag.value.clone())));
    let instance = instance::launch(
        scope,
        Launch {
            subnet,
            instance_type,
            data,
            spot: group.spot,
            tags,
        },
    )?;
    let description = format!("Launching a new EC2 instance: {instance}");
    group.history.activities.push(Activity::new(
        scope,
        description,
        DIFFERENCE,
        Ok(INSTANCE_START),
    ));
    group.members.push(Member {
        instance,
        template_version: group.template_version,
        leaving: false,
        protected: false,
    });
    Ok(())
}

fn record_failure(scope: &mut Scope, group: &mut Group, fault: Fault) {
    let message = format!("{} Launching EC2 instance failed.", fault.message);
    let description = format!("Launching a new EC2 instance.  Status Reason: {message}");
    group.history.activities.push(Activity::new(
        scope,
        description,
        DIFFERENCE,
        Err(message.clone()),
    ));
    group.launch_failure = Some(message);
    if !std::mem::replace(&mut group.history.retry_scheduled, true) {
        let name = group.name.clone();
        scope.after(SCALING_RETRY, move |scope| {
            with_group(scope, &name, |scope, group| {
                group.history.retry_scheduled = false;
                converge(scope, group);
            });
        });
    }
}

fn terminate(scope: &mut Scope, group: &mut Group, instance: &str, cause: &'static str) {
    group
        .members
        .iter_mut()
        .filter(|member| member.instance == instance)
        .for_each(|member| member.leaving = true);
    instance::terminate(scope, instance);
    let description = format!("Terminating EC2 instance: {instance}");
    group.history.activities.push(Activity::new(
        scope,
        description,
        cause,
        Ok(INSTANCE_TERMINATE),
    ));
}
