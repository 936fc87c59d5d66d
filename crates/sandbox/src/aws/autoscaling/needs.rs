//! The permissions that Auto Scaling's calls need.

use crate::aws::ec2::launch_needs;
use crate::aws::iam::needs::{pass_profile, role_at};
use crate::aws::need::{Need, Resource, requested_tags};
use crate::aws::world::Scope;
use crate::wire::Params;

const SERVICE: &str = "autoscaling.amazonaws.com";
const LINKED_ROLE: &str = "AWSServiceRoleForAutoScaling";

/// What CreateLaunchConfiguration needs of EC2.
const CONFIGURATION_READS: [&str; 7] = [
    "ec2:DescribeImages",
    "ec2:DescribeInstances",
    "ec2:DescribeInstanceAttribute",
    "ec2:DescribeKeyPairs",
    "ec2:DescribeSecurityGroups",
    "ec2:DescribeSpotInstanceRequests",
    "ec2:DescribeVpcClassicLink",
];

fn group(scope: &Scope, name: &str) -> Resource {
    match scope.autoscaling.groups.get(name) {
        Some(group) => Resource::new(&group.history.arn, Some(&group.plain_tags())),
        None => {
            let resource = format!("autoScalingGroup:*:autoScalingGroupName/{name}");
            Resource::new(scope.arn("autoscaling", &resource), None)
        }
    }
}

fn configuration(scope: &Scope, name: &str) -> Resource {
    let found = scope.autoscaling.configurations.get(name);
    let description = found.map(|each| each.describe()).unwrap_or_default();
    let resource = format!("launchConfiguration:*:launchConfigurationName/{name}");
    let otherwise = scope.arn("autoscaling", &resource);
    let arn = description["LaunchConfigurationARN"].as_str();
    Resource::new(arn.unwrap_or(&otherwise), None)
}

fn subject(scope: &Scope, params: Params) -> Resource {
    if let Some(name) = params.text("AutoScalingGroupName") {
        return group(scope, name);
    }
    if let Some(name) = params.text("LaunchConfigurationName") {
        return configuration(scope, name);
    }
    let instance = params.text("InstanceId").unwrap_or_default();
    let mut groups = scope.autoscaling.groups.values();
    let holder = groups.find(|group| group.members.iter().any(|it| it.instance == instance));
    group(scope, holder.map_or("*", |group| &group.name))
}

/// Auto Scaling tries a launch as the caller, whenever a request names a template.
fn of_template(scope: &Scope, params: Params) -> Vec<Need> {
    let wanted = match params.has("LaunchTemplate") {
        true => params.child("LaunchTemplate"),
        false => params
            .child("MixedInstancesPolicy")
            .child("LaunchTemplate")
            .child("LaunchTemplateSpecification"),
    };
    let names = ["LaunchTemplateId", "LaunchTemplateName", "Version"].map(|it| wanted.text(it));
    let Some(template) = names[0].or(names[1]) else {
        return Vec::new();
    };
    let subnets = match (
        params.text("VPCZoneIdentifier"),
        scope.autoscaling.named_in(params),
    ) {
        (Some(ids), _) => ids.split(',').map(|id| id.trim().to_owned()).collect(),
        (None, Ok(group)) => group.subnets.clone(),
        (None, Err(_)) => Vec::new(),
    };
    let opening = format!("You are not authorized to use launch template: {template}.");
    let needs = launch_needs::of_template(scope, names, &subnets).into_iter();
    needs
        .map(|need| need.worded("AccessDenied", &opening))
        .collect()
}

pub(super) fn of(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let name = format!("autoscaling:{action}");
    if action.starts_with("Describe") {
        return vec![Need::anywhere(name)];
    }
    let tags = requested_tags(params, "Tags");
    let need = |resource| Need::new(&name, resource).tagging(&tags);
    if action.ends_with("Tags") {
        let owners = params
            .list("Tags")
            .map(|tag| tag.text("ResourceId").unwrap_or("*"));
        return owners.map(|owner| need(group(scope, owner))).collect();
    }
    let mut needs = vec![need(subject(scope, params))];
    needs.extend(of_template(scope, params));
    let hooks = params
        .list("LifecycleHookSpecificationList")
        .chain([params]);
    let own_role = params.text("ServiceLinkedRoleARN");
    let own_role = own_role.filter(|arn| !arn.ends_with(LINKED_ROLE));
    let roles = hooks
        .filter_map(|hook| hook.text("RoleARN"))
        .chain(own_role);
    let roles = roles.filter(|arn| !arn.is_empty());
    needs.extend(roles.map(|arn| Need::pass_role(role_at(scope, arn), SERVICE)));
    match action {
        "CreateAutoScalingGroup" => {
            // A new group counts as having its tags already.
            needs[0].resource.tags = tags.clone();
            if own_role.is_none() {
                needs.push(Need::linked_role(scope, SERVICE, LINKED_ROLE));
            }
        }
        "CreateLaunchConfiguration" => {
            needs.extend(CONFIGURATION_READS.map(Need::anywhere));
            let profile = params.text("IamInstanceProfile");
            needs.extend(profile.and_then(|profile| pass_profile(scope, profile)));
        }
        _ => {}
    }
    needs
}
