//! IAM. Its own reads are consistent; other services see a change after a delay.

mod condition;
mod document;
mod evaluation;
mod instance_profile;
pub(super) mod needs;
mod oidc_provider;
mod permission;
mod policy;
mod role;
mod tagging;
mod user;
mod web_identity;

use std::collections::BTreeMap;
use std::time::SystemTime;

use http::StatusCode;
use serde_json::{Value, json};

use super::inventory::Item;
use super::paging::Paging;
use super::service::{Reply, Service};
use super::tags::{TagRules, is_name};
use crate::wire::{Fault, Params, Protocol};
pub(super) use evaluation::{Attempt, Obstacle};
pub(super) use instance_profile::{InstanceProfile, ProfileRef};
use oidc_provider::OidcProvider;
use policy::Policy;
pub(super) use role::Role;
use user::User;
pub(super) use user::propagated_user_id;

pub(super) static SERVICE: Service = Service {
    name: "iam",
    signing_name: "iam",
    version: Some("2010-05-08"),
    protocol: Protocol::Query("https://iam.amazonaws.com/doc/2010-05-08/"),
    invalid: "ValidationError",
    needs: needs::of,
    operations: &[
        role::OPERATIONS,
        policy::OPERATIONS,
        instance_profile::OPERATIONS,
        oidc_provider::OPERATIONS,
        user::OPERATIONS,
    ],
};

const TAGS: TagRules = TagRules {
    any_character: false,
    too_many: "LimitExceeded",
    invalid: "InvalidInput",
};

/// Names are unique whatever their case, so the keys are names in lower case.
#[derive(Default)]
pub(super) struct Iam {
    roles: BTreeMap<String, Role>,
    policies: BTreeMap<String, Policy>,
    pub(super) instance_profiles: BTreeMap<String, InstanceProfile>,
    users: BTreeMap<String, User>,
    /// By ARN.
    oidc_providers: BTreeMap<String, OidcProvider>,
}

impl Iam {
    /// The role with exactly this ARN, if other services can see it yet.
    pub(super) fn propagated_role(&self, arn: &str, now: SystemTime) -> Option<&Role> {
        let role = self
            .roles
            .get(&arn.rsplit('/').next()?.to_ascii_lowercase())?;
        (role.arn == arn && role.propagated <= now).then_some(role)
    }

    fn role(&mut self, params: Params) -> Result<&mut Role, Fault> {
        let name = params.required("RoleName")?;
        let role = self.roles.get_mut(&name.to_ascii_lowercase());
        role.ok_or_else(|| no_such_entity(format!("The role with name {name} cannot be found.")))
    }

    pub(super) fn inventory(&self) -> Vec<Item> {
        let roles = self.roles.values().map(Role::item);
        let policies = self.policies.values().map(Policy::item);
        roles
            .chain(policies)
            .chain(self.instance_profiles.values().map(InstanceProfile::item))
            .chain(self.users.values().map(User::item))
            .chain(self.oidc_providers.values().map(OidcProvider::item))
            .collect()
    }
}

fn no_such_entity(message: String) -> Fault {
    Fault::new("NoSuchEntity", message).with_status(StatusCode::NOT_FOUND)
}

fn conflict(code: &'static str, message: impl Into<String>) -> Fault {
    Fault::new(code, message).with_status(StatusCode::CONFLICT)
}

fn read_name<'a>(params: Params<'a>, parameter: &str, max: usize) -> Result<&'a str, Fault> {
    let name = params.required(parameter)?;
    if !is_name(name, max, "_+=,.@-") {
        return Err(Fault::invalid(format!(
            "Value '{name}' at '{parameter}' failed to satisfy constraint: Member must have \
             length less than or equal to {max} and satisfy regular expression pattern: \
             [\\w+=,.@-]+"
        )));
    }
    Ok(name)
}

fn read_path(params: Params<'_>) -> Result<&str, Fault> {
    let path = params.text("Path").unwrap_or("/");
    let printable = path.bytes().all(|byte| byte.is_ascii_graphic());
    if !(path.starts_with('/') && path.ends_with('/') && printable && path.len() <= 512) {
        return Err(Fault::invalid(
            "The specified value for path is invalid. It must begin and end with / and contain \
             only alphanumeric characters and/or / characters.",
        ));
    }
    Ok(path)
}

/// One page of a listing, as the member `name`.
fn list<K: AsRef<str>>(
    params: Params,
    name: &str,
    entries: impl IntoIterator<Item = (K, Value)>,
) -> Reply {
    let paging = Paging {
        token: "Marker",
        size: "MaxItems",
        sizes: 1..=1000,
        default_size: 100,
        bad_token: "ValidationError",
    };
    let page = paging.page(params, entries)?;
    Ok(json!({name: page.items, "IsTruncated": page.next.is_some(), "Marker": page.next}))
}
