//! KMS, as far as keys that other services can be pointed at. They encrypt nothing.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::ACCOUNT;
use super::inventory::Item;
use super::need::{Need, Resource};
use super::service::{Operation, Reply, Service};
use super::tags::{TagRules, Tags, is_name};
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) static SERVICE: Service = Service {
    name: "kms",
    signing_name: "kms",
    version: None,
    protocol: Protocol::Json("TrentService"),
    invalid: "ValidationException",
    needs,
    operations: &[&[
        Operation::new("CreateKey", "Description KeySpec KeyUsage Tags", create),
        Operation::new("DescribeKey", "KeyId", describe),
        Operation::new("CreateAlias", "AliasName TargetKeyId", create_alias),
        Operation::new("DisableKey", "KeyId", disable),
        Operation::new(
            "ScheduleKeyDeletion",
            "KeyId PendingWindowInDays",
            schedule_deletion,
        ),
    ]],
};

const TAGS: TagRules = TagRules {
    any_character: false,
    too_many: "LimitExceededException",
    invalid: "TagException",
};
const SYMMETRIC: &str = "SYMMETRIC_DEFAULT";
const ENCRYPTION: &str = "ENCRYPT_DECRYPT";

/// One region's keys, by id.
#[derive(Default)]
pub(super) struct Kms(BTreeMap<String, Key>);

pub(super) struct Key {
    pub(super) state: KeyState,
    id: String,
    arn: String,
    /// Each begins with `alias/`.
    aliases: Vec<String>,
    spec: &'static str,
    usage: &'static str,
    description: String,
    tags: Tags,
    created: SystemTime,
    deletion: Option<SystemTime>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub(super) enum KeyState {
    Enabled,
    Disabled,
    PendingDeletion,
}

impl Key {
    pub(super) fn is_symmetric(&self) -> bool {
        self.spec == SYMMETRIC
    }

    fn describe(&self) -> Value {
        json!({
            "AWSAccountId": ACCOUNT,
            "KeyId": self.id,
            "Arn": self.arn,
            "CreationDate": Protocol::epoch_time(self.created),
            "DeletionDate": self.deletion.map(Protocol::epoch_time),
            "Description": self.description,
            "Enabled": self.state == KeyState::Enabled,
            "KeyState": self.state,
            "KeySpec": self.spec,
            "KeyUsage": self.usage,
            "KeyManager": "CUSTOMER",
            "Origin": "AWS_KMS",
            "MultiRegion": false,
        })
    }
}

/// The key of this region that an id, an alias, or the ARN of either names.
pub(super) fn find<'a>(scope: &'a Scope, name: &str) -> Result<&'a Key, Fault> {
    let alias = name.strip_prefix(&scope.arn("kms", "")).unwrap_or(name);
    let is_named = |key: &&Key| {
        key.id == name || key.arn == name || key.aliases.iter().any(|each| each == alias)
    };
    scope
        .kms
        .0
        .values()
        .find(is_named)
        .ok_or_else(|| no_key(name))
}

/// A key as policies see it: by its own ARN, even if the request has an alias.
pub(super) fn resource(scope: &Scope, name: &str) -> Resource {
    match find(scope, name) {
        Ok(key) => Resource::new(&key.arn, Some(&key.tags)),
        Err(_) if name.starts_with("arn:") => Resource::new(name, None),
        Err(_) => Resource::new(scope.arn("kms", &format!("key/{name}")), None),
    }
}

fn needs(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let tags: Tags = params
        .list("Tags")
        .filter_map(|tag| Some((tag.owned("TagKey")?, tag.owned("TagValue")?)))
        .collect();
    let key = params.text("KeyId").or(params.text("TargetKeyId"));
    let key = key.map_or_else(Resource::any, |key| resource(scope, key));
    let alias = params.text("AliasName");
    let alias = alias.map(|alias| Resource::new(scope.arn("kms", alias), None));
    let mut needs: Vec<_> = [key]
        .into_iter()
        .chain(alias)
        .map(|resource| Need::new(format!("kms:{action}"), resource).tagging(&tags))
        .collect();
    if !tags.is_empty() {
        needs.push(Need::new("kms:TagResource", resource(scope, "*")).tagging(&tags));
    }
    needs
}

/// A key that can still be changed. These calls take no alias.
fn find_mut<'a>(kms: &'a mut Kms, name: &str) -> Result<&'a mut Key, Fault> {
    let key = kms
        .0
        .values_mut()
        .find(|key| key.id == name || key.arn == name);
    match key.ok_or_else(|| no_key(name))? {
        key if key.state == KeyState::PendingDeletion => Err(Fault::new(
            "KMSInvalidStateException",
            format!("{} is pending deletion.", key.arn),
        )),
        key => Ok(key),
    }
}

fn no_key(name: &str) -> Fault {
    Fault::new("NotFoundException", format!("Key '{name}' does not exist"))
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let item = |key: &Key| {
        let mut detail = key.describe();
        detail["Aliases"] = json!(key.aliases);
        Item::new("key", &key.id, &key.tags, detail)
    };
    scope.kms.0.values().map(item).collect()
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let spec = params.one_of("KeySpec", &[SYMMETRIC, "RSA_2048", "RSA_3072", "RSA_4096"])?;
    let usage = params.one_of("KeyUsage", &[ENCRYPTION, "SIGN_VERIFY"])?;
    let (spec, usage) = match (spec.unwrap_or(SYMMETRIC), usage) {
        (SYMMETRIC, None | Some(ENCRYPTION)) => (SYMMETRIC, ENCRYPTION),
        (spec, Some(usage)) if spec != SYMMETRIC => (spec, usage),
        (spec, _) => {
            return Err(Fault::invalid(format!(
                "The KeyUsage is missing or not compatible with KeySpec {spec}."
            )));
        }
    };
    let mut tags = Tags::new();
    for tag in params.list("Tags") {
        tags.insert(
            tag.required("TagKey")?.to_owned(),
            tag.owned("TagValue").unwrap_or_default(),
        );
    }
    let (tags, id) = (TAGS.merge(&Tags::new(), tags)?, scope.ids.uuid());
    let key = Key {
        state: KeyState::Enabled,
        id: id.clone(),
        arn: scope.arn("kms", &format!("key/{id}")),
        aliases: Vec::new(),
        spec,
        usage,
        description: params.owned("Description").unwrap_or_default(),
        tags,
        created: scope.now,
        deletion: None,
    };
    let reply = json!({"KeyMetadata": key.describe()});
    scope.kms.0.insert(id, key);
    Ok(reply)
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    Ok(json!({"KeyMetadata": find(scope, params.required("KeyId")?)?.describe()}))
}

fn create_alias(scope: &mut Scope, params: Params) -> Reply {
    let alias = params.required("AliasName")?;
    let name = alias.strip_prefix("alias/");
    if !name.is_some_and(|name| is_name(name, 250, "/_-") && !name.starts_with("aws/")) {
        return Err(Fault::new(
            "InvalidAliasNameException",
            "An alias must begin with alias/, and not with alias/aws/.",
        ));
    }
    if find(scope, alias).is_ok() {
        let message = format!(
            "An alias with the name {} already exists",
            scope.arn("kms", alias)
        );
        return Err(Fault::new("AlreadyExistsException", message));
    }
    let key = find_mut(scope.kms, params.required("TargetKeyId")?)?;
    key.aliases.push(alias.to_owned());
    Ok(Value::Null)
}

fn disable(scope: &mut Scope, params: Params) -> Reply {
    find_mut(scope.kms, params.required("KeyId")?)?.state = KeyState::Disabled;
    Ok(Value::Null)
}

fn schedule_deletion(scope: &mut Scope, params: Params) -> Reply {
    let days = params.within("PendingWindowInDays", 7..=30)?.unwrap_or(30);
    let wait = Duration::from_secs(days as u64 * 24 * 3600);
    let (key, due) = (
        find_mut(scope.kms, params.required("KeyId")?)?,
        scope.timeline.due(wait),
    );
    (key.state, key.deletion) = (KeyState::PendingDeletion, Some(due));
    let reply = json!({
        "KeyId": key.arn,
        "KeyState": key.state,
        "DeletionDate": Protocol::epoch_time(due),
        "PendingWindowInDays": days,
    });
    let id = key.id.clone();
    scope.after(wait, move |scope| {
        scope.kms.0.remove(&id);
    });
    Ok(reply)
}
