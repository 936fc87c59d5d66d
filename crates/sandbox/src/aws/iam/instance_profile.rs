//! Instance profiles, each of which holds at most one role.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::{Iam, TAGS, conflict, list, no_such_entity, read_name, read_path};
use crate::aws::inventory::Item;
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "CreateInstanceProfile",
        "InstanceProfileName Path Tags",
        create,
    ),
    Operation::new("DeleteInstanceProfile", "InstanceProfileName", delete),
    Operation::new(
        "AddRoleToInstanceProfile",
        "InstanceProfileName RoleName",
        add_role,
    ),
    Operation::new(
        "RemoveRoleFromInstanceProfile",
        "InstanceProfileName RoleName",
        remove_role,
    ),
    Operation::new(
        "ListInstanceProfilesForRole",
        "RoleName Marker MaxItems",
        list_for_role,
    ),
];

pub(in crate::aws) struct InstanceProfile {
    /// The role's name.
    pub(in crate::aws) role: Option<String>,
    name: String,
    path: String,
    arn: String,
    id: String,
    tags: Tags,
    created: SystemTime,
}

impl InstanceProfile {
    /// Adds an empty profile to the account.
    pub(in crate::aws) fn add<'a>(scope: &'a mut Scope, path: &str, name: &str) -> &'a mut Self {
        let profile = Self {
            role: None,
            name: name.to_owned(),
            path: path.to_owned(),
            arn: scope.global_arn("iam", &format!("instance-profile{path}{name}")),
            id: scope.ids.iam("AIPA"),
            tags: Tags::new(),
            created: scope.now,
        };
        scope
            .iam
            .instance_profiles
            .entry(name.to_ascii_lowercase())
            .or_insert(profile)
    }

    pub(in crate::aws) fn holds(&self, role_name: &str) -> bool {
        self.role.as_deref() == Some(role_name)
    }

    fn describe(&self, roles: Value) -> Value {
        json!({
            "Path": self.path,
            "InstanceProfileName": self.name,
            "InstanceProfileId": self.id,
            "Arn": self.arn,
            "CreateDate": Protocol::iso_time(self.created),
            "Roles": roles,
        })
    }

    pub(super) fn item(&self) -> Item {
        Item::new(
            "instance-profile",
            &self.name,
            &self.tags,
            self.describe(json!(self.role.as_slice())),
        )
    }
}

fn find<'a>(iam: &'a mut Iam, params: Params) -> Result<&'a mut InstanceProfile, Fault> {
    let name = params.required("InstanceProfileName")?;
    let profile = iam.instance_profiles.get_mut(&name.to_ascii_lowercase());
    profile.ok_or_else(|| no_such_entity(format!("Instance Profile {name} cannot be found.")))
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let (name, path) = (
        read_name(params, "InstanceProfileName", 128)?,
        read_path(params)?,
    );
    let tags = TAGS.read_pairs(params, "Tags")?;
    if find(scope.iam, params).is_ok() {
        return Err(conflict(
            "EntityAlreadyExists",
            format!("Instance Profile {name} already exists."),
        ));
    }
    let profile = InstanceProfile::add(scope, path, name);
    profile.tags = tags;
    Ok(json!({"InstanceProfile": profile.describe(json!([]))}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let profile = find(scope.iam, params)?;
    if profile.role.is_some() {
        return Err(conflict(
            "DeleteConflict",
            "Cannot delete entity, must remove roles from instance profile first.",
        ));
    }
    let key = profile.name.to_ascii_lowercase();
    scope.iam.instance_profiles.remove(&key);
    Ok(Value::Null)
}

fn add_role(scope: &mut Scope, params: Params) -> Reply {
    let role = scope.iam.role(params)?.name.clone();
    let profile = find(scope.iam, params)?;
    if profile.role.is_some() {
        return Err(conflict(
            "LimitExceeded",
            "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1",
        ));
    }
    profile.role = Some(role);
    Ok(Value::Null)
}

fn remove_role(scope: &mut Scope, params: Params) -> Reply {
    let role = scope.iam.role(params)?.name.clone();
    let removed = find(scope.iam, params)?.role.take_if(|held| *held == role);
    removed.ok_or_else(|| {
        no_such_entity(format!("The role {role} is not in the instance profile."))
    })?;
    Ok(Value::Null)
}

fn list_for_role(scope: &mut Scope, params: Params) -> Reply {
    let role = scope.iam.role(params)?;
    let (name, summary) = (role.name.clone(), role.summary());
    let profiles = scope
        .iam
        .instance_profiles
        .iter()
        .filter(|(_, profile)| profile.holds(&name));
    list(
        params,
        "InstanceProfiles",
        profiles.map(|(key, profile)| (key, profile.describe(json!([summary])))),
    )
}
