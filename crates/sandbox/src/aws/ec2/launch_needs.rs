//! The permissions that a launch needs, whether the caller makes it or another service tries it.

use super::needs::{snapshots, tags_for, to_create, unborn, with_id, with_name};
use super::template_data::TemplateData;
use super::{launch_template, run};
use crate::aws::iam::needs::pass_profile;
use crate::aws::need::{Need, Resource};
use crate::aws::world::Scope;
use crate::wire::Params;

/// What a launch uses. Of the types that it always has, one that is not named stands for any.
fn used(scope: &Scope, data: &TemplateData, subnets: &[String]) -> Vec<Resource> {
    let params = data.params();
    let of_interfaces = |name: &'static str| {
        params
            .list("NetworkInterface")
            .flat_map(move |each| each.texts(name))
    };
    let subnets = subnets.iter().cloned().chain(of_interfaces("SubnetId"));
    let required = [
        ("image", params.texts("ImageId")),
        ("subnet", subnets.collect()),
        ("security-group", data.security_groups()),
    ];
    let mut all = snapshots(scope, params);
    for (kind, ids) in required {
        if ids.is_empty() {
            all.push(unborn(scope, kind));
        }
        all.extend(ids.iter().map(|id| with_id(scope, id)));
    }
    all.extend(of_interfaces("NetworkInterfaceId").map(|id| with_id(scope, &id)));
    let ids = [data.targeted_reservation(), data.placement("GroupId")];
    all.extend(ids.into_iter().flatten().map(|id| with_id(scope, id)));
    for (kind, name) in [
        ("key-pair", params.text("KeyName")),
        ("placement-group", data.placement("GroupName")),
    ] {
        all.extend(name.map(|name| with_name(scope, kind, name)));
    }
    all
}

fn of_data(
    scope: &Scope,
    data: &TemplateData,
    template: Option<&str>,
    subnets: &[String],
) -> Vec<Need> {
    let params = data.params();
    let mut interfaces = params.list("NetworkInterface");
    let makes_interface =
        !params.has("NetworkInterface") || interfaces.any(|each| !each.has("NetworkInterfaceId"));
    let made = [
        ("instance", true),
        ("volume", true),
        ("network-interface", makes_interface),
        ("spot-instances-request", data.asks_for_spot()),
    ];
    let made = made.into_iter().filter(|(_, is_made)| *is_made);
    let mut needs: Vec<_> = made
        .flat_map(|(kind, _)| {
            to_create("RunInstances", unborn(scope, kind), &tags_for(params, kind))
        })
        .collect();
    let template = template.map(|id| with_id(scope, id));
    let used = used(scope, data, subnets).into_iter().chain(template);
    needs.extend(used.map(|resource| Need::new("ec2:RunInstances", resource)));
    let profile = params.child("IamInstanceProfile");
    let profile = profile.text("Arn").or(profile.text("Name"));
    needs.extend(profile.and_then(|profile| pass_profile(scope, profile)));
    needs
}

/// For a template's id, name and version. One that does not exist is for the handler to refuse.
pub(in crate::aws) fn of_template(
    scope: &Scope,
    [id, name, version]: [Option<&str>; 3],
    subnets: &[String],
) -> Vec<Need> {
    let Ok(id) = launch_template::find(scope, id, name) else {
        return Vec::new();
    };
    let template = &scope.ec2.launch_templates[&id];
    let number = template.resolve(version.unwrap_or("$Default")).ok();
    let data = number.and_then(|number| template.data(number));
    data.map_or_else(Vec::new, |data| of_data(scope, data, Some(&id), subnets))
}

pub(super) fn of_request(scope: &Scope, params: Params) -> Vec<Need> {
    let Ok((data, tags)) = run::read_data(scope, params) else {
        return vec![Need::new("ec2:RunInstances", unborn(scope, "instance"))];
    };
    let template = tags.get("aws:ec2launchtemplate:id").map(String::as_str);
    of_data(scope, &data, template, &params.texts("SubnetId"))
}
