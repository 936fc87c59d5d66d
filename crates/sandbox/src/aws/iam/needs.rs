//! The permissions that IAM's calls need, and IAM's entities as other services' calls name them.

use super::{InstanceProfile, Policy, Role, User};
use crate::aws::need::{Need, Resource, requested_tags};
use crate::aws::world::Scope;
use crate::wire::Params;

/// The parameters that name an entity, with its type. The first that a call has is its resource.
const NAMES: [(&str, &str); 4] = [
    ("InstanceProfileName", "instance-profile"),
    ("RoleName", "role"),
    ("UserName", "user"),
    ("PolicyName", "policy"),
];

/// One that does not exist has no path to go by, so it counts as being at `/`.
fn entity(scope: &Scope, kind: &str, name: &str) -> Resource {
    let (iam, key) = (&*scope.iam, &name.to_ascii_lowercase());
    let item = match kind {
        "instance-profile" => iam.instance_profiles.get(key).map(InstanceProfile::item),
        "role" => iam.roles.get(key).map(Role::item),
        "user" => iam.users.get(key).map(User::item),
        _ => iam.policies.get(key).map(Policy::item),
    };
    let arn = item.as_ref().and_then(|item| item.detail["Arn"].as_str());
    let pathless = scope.global_arn("iam", &format!("{kind}/{name}"));
    Resource {
        label: Some(format!("{} {name}", kind.replace('-', " "))),
        ..Resource::new(
            arn.unwrap_or(&pathless),
            item.as_ref().map(|item| &item.tags),
        )
    }
}

fn last_part(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

fn entity_at(scope: &Scope, kind: &str, arn: &str) -> Resource {
    let found = entity(scope, kind, last_part(arn));
    Resource::new(arn, (found.arn == arn).then_some(&found.tags))
}

/// A role as `GetRole` and its like look it up, given its name or ARN.
pub(in crate::aws) fn role_named(scope: &Scope, name: &str) -> Resource {
    entity(scope, "role", last_part(name))
}

/// A role by the ARN that a request has.
pub(in crate::aws) fn role_at(scope: &Scope, arn: &str) -> Resource {
    entity_at(scope, "role", arn)
}

/// What it takes to launch with the instance profile that has this name or ARN.
pub(in crate::aws) fn pass_profile(scope: &Scope, profile: &str) -> Option<Need> {
    let key = last_part(profile).to_ascii_lowercase();
    let role = scope.iam.instance_profiles.get(&key)?.role.as_ref()?;
    Some(pass_to_ec2(scope, role))
}

fn pass_to_ec2(scope: &Scope, role: &str) -> Need {
    Need::pass_role(role_named(scope, role), "ec2.amazonaws.com")
}

fn named(params: Params<'_>) -> Option<(&'static str, &str)> {
    NAMES
        .into_iter()
        .find_map(|(parameter, kind)| Some((kind, params.text(parameter)?)))
}

fn existing(scope: &Scope, params: Params) -> Resource {
    if let Some((kind, name)) = named(params) {
        entity(scope, kind, name)
    } else if let Some(arn) = params.text("OpenIDConnectProviderArn") {
        let item = scope.iam.oidc_providers.get(arn).map(|each| each.item());
        Resource::new(arn, item.as_ref().map(|item| &item.tags))
    } else if let Some(arn) = params.text("PolicyArn") {
        entity_at(scope, "policy", arn)
    } else {
        Resource::any()
    }
}

fn new_arn(scope: &Scope, params: Params) -> String {
    let resource = match named(params) {
        Some((kind, name)) => format!("{kind}{}{name}", params.text("Path").unwrap_or("/")),
        None => {
            let url = params.text("Url").unwrap_or_default();
            format!("oidc-provider/{}", url.trim_start_matches("https://"))
        }
    };
    scope.global_arn("iam", &resource)
}

pub(super) fn of(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let (tags, created) = (
        requested_tags(params, "Tags"),
        action.strip_prefix("Create"),
    );
    let resource = match created {
        Some(_) => Resource::new(new_arn(scope, params), Some(&tags)),
        None => existing(scope, params),
    };
    let need = |action: &str| Need::new(format!("iam:{action}"), resource.clone()).tagging(&tags);
    let policy = params.text("PolicyArn").filter(|_| params.has("RoleName"));
    let mut needs = vec![
        need(action)
            .untagging(&params.texts("TagKeys"))
            .with("iam:PolicyARN", policy),
    ];
    if let Some(kind) = created.filter(|_| !tags.is_empty()) {
        needs.push(need(&format!("Tag{kind}")));
    }
    if action == "AddRoleToInstanceProfile" {
        needs.extend(params.text("RoleName").map(|role| pass_to_ec2(scope, role)));
    }
    needs
}
