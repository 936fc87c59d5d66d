//! CloudWatch Logs, as far as log groups. They hold no events.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::inventory::Item;
use super::need::{Need, Resource};
use super::paging::Paging;
use super::service::{Operation, Reply, Service};
use super::tags::{TagRules, Tags, is_name};
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) static SERVICE: Service = Service {
    name: "logs",
    signing_name: "logs",
    version: None,
    protocol: Protocol::Json("Logs_20140328"),
    invalid: INVALID,
    needs,
    operations: &[&[
        Operation::new("CreateLogGroup", "logGroupName tags", create),
        Operation::new(
            "DescribeLogGroups",
            "logGroupNamePrefix logGroupIdentifiers limit nextToken",
            describe_all,
        ),
        Operation::new("DeleteLogGroup", "logGroupName", delete),
        Operation::new(
            "PutRetentionPolicy",
            "logGroupName retentionInDays",
            put_retention,
        ),
        Operation::new("DeleteRetentionPolicy", "logGroupName", delete_retention),
        Operation::new("TagResource", "resourceArn tags", tag),
        Operation::new("UntagResource", "resourceArn tagKeys", untag),
        Operation::new("ListTagsForResource", "resourceArn", list_tags),
    ]],
};

const INVALID: &str = "InvalidParameterException";
const TAGS: TagRules = TagRules {
    any_character: false,
    too_many: "TooManyTagsException",
    invalid: INVALID,
};
const PAGING: Paging = Paging {
    token: "nextToken",
    size: "limit",
    sizes: 1..=50,
    default_size: 50,
    bad_token: INVALID,
};
const RETENTION_DAYS: [u32; 22] = [
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];

/// One region's log groups, by name.
#[derive(Default)]
pub(super) struct Logs(BTreeMap<String, LogGroup>);

struct LogGroup {
    retention_days: Option<u32>,
    tags: Tags,
    created: SystemTime,
}

impl Logs {
    /// Makes a group as another service does when it writes: with no tags, and kept for ever.
    pub(super) fn ensure(&mut self, name: String, now: SystemTime) {
        self.0.entry(name).or_insert(LogGroup {
            retention_days: None,
            tags: Tags::new(),
            created: now,
        });
    }

    fn named(&mut self, name: &str) -> Result<&mut LogGroup, Fault> {
        self.0.get_mut(name).ok_or_else(|| {
            Fault::new(
                "ResourceNotFoundException",
                "The specified log group does not exist.",
            )
        })
    }
}

fn arn(scope: &Scope, name: &str) -> String {
    scope.arn("logs", &format!("log-group:{name}"))
}

/// The tagging calls are checked against a group's bare ARN, and the others against a longer one.
fn needs(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let group = |name: &str, end: &str| {
        let tags = scope.logs.0.get(name).map(|group| &group.tags);
        Resource::new(arn(scope, name) + end, tags)
    };
    let (name, tags) = (
        params.text("logGroupName"),
        params.map("tags").unwrap_or_default(),
    );
    let resource = match (name, params.text("resourceArn")) {
        (Some(name), _) => group(name, ":log-stream:"),
        (None, Some(given)) => match given.strip_prefix(&arn(scope, "")) {
            Some(name) => group(name, ""),
            None => Resource::new(given, None),
        },
        (None, None) => Resource::any(),
    };
    let own = Need::new(format!("logs:{action}"), resource).tagging(&tags);
    let mut needs = vec![own.untagging(&params.texts("tagKeys"))];
    if let Some(name) = name.filter(|_| !tags.is_empty()) {
        needs.push(Need {
            alternative: Some("logs:TagLogGroup"),
            ..Need::new("logs:TagResource", group(name, "")).tagging(&tags)
        });
    }
    needs
}

fn describe(scope: &Scope, name: &str, group: &LogGroup) -> Value {
    let created = jiff::Timestamp::try_from(group.created).unwrap_or_default();
    json!({
        "logGroupName": name,
        "creationTime": created.as_millisecond(),
        "retentionInDays": group.retention_days,
        "arn": format!("{}:*", arn(scope, name)),
        "logGroupArn": arn(scope, name),
        "logGroupClass": "STANDARD",
        "metricFilterCount": 0,
        "storedBytes": 0,
    })
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let groups = scope.logs.0.iter();
    groups
        .map(|(name, group)| {
            Item::new("log-group", name, &group.tags, describe(scope, name, group))
        })
        .collect()
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("logGroupName")?;
    if !is_name(name, 512, "._-/#") || name.starts_with("aws/") {
        return Err(Fault::invalid(format!(
            "The log group name {name} is invalid."
        )));
    }
    let tags = TAGS.merge(&Tags::new(), params.map("tags")?)?;
    if scope.logs.0.contains_key(name) {
        return Err(Fault::new(
            "ResourceAlreadyExistsException",
            "The specified log group already exists",
        ));
    }
    scope.logs.ensure(name.to_owned(), scope.now);
    scope.logs.named(name)?.tags = tags;
    Ok(Value::Null)
}

fn describe_all(scope: &mut Scope, params: Params) -> Reply {
    let (prefix, names) = (
        params.text("logGroupNamePrefix"),
        params.texts("logGroupIdentifiers"),
    );
    if prefix.is_some() && !names.is_empty() {
        return Err(Fault::invalid(
            "logGroupIdentifiers cannot be used with another filter.",
        ));
    }
    let wanted = scope.logs.0.iter().filter(|(name, _)| {
        name.starts_with(prefix.unwrap_or_default()) && (names.is_empty() || names.contains(name))
    });
    let page = PAGING.page(
        params,
        wanted.map(|(name, group)| (name, describe(scope, name, group))),
    )?;
    Ok(json!({"logGroups": page.items, "nextToken": page.next}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("logGroupName")?;
    scope.logs.named(name)?;
    scope.logs.0.remove(name);
    Ok(Value::Null)
}

fn put_retention(scope: &mut Scope, params: Params) -> Reply {
    let days = params.required_parsed("retentionInDays")?;
    if !RETENTION_DAYS.contains(&days) {
        return Err(Fault::invalid(format!(
            "Invalid retention value. Valid values are: {RETENTION_DAYS:?}"
        )));
    }
    scope
        .logs
        .named(params.required("logGroupName")?)?
        .retention_days = Some(days);
    Ok(Value::Null)
}

fn delete_retention(scope: &mut Scope, params: Params) -> Reply {
    scope
        .logs
        .named(params.required("logGroupName")?)?
        .retention_days = None;
    Ok(Value::Null)
}

/// The tagging calls take a group's `logGroupArn`, and refuse its `arn`, which ends in `:*`.
fn tags_of<'a>(scope: &'a mut Scope, params: Params) -> Result<&'a mut Tags, Fault> {
    let name = params
        .required("resourceArn")?
        .strip_prefix(&arn(scope, ""));
    let name = name.filter(|name| !name.ends_with('*'));
    let name = name.ok_or_else(|| Fault::new("ValidationException", "Invalid resourceArn"))?;
    Ok(&mut scope.logs.named(name)?.tags)
}

fn tag(scope: &mut Scope, params: Params) -> Reply {
    let (tags, added) = (tags_of(scope, params)?, params.map("tags")?);
    if added.is_empty() {
        return Err(Fault::invalid("At least one tag must be given."));
    }
    *tags = TAGS.merge(tags, added)?;
    Ok(Value::Null)
}

fn untag(scope: &mut Scope, params: Params) -> Reply {
    let removed = params.texts("tagKeys");
    tags_of(scope, params)?.retain(|key, _| !removed.contains(key));
    Ok(Value::Null)
}

fn list_tags(scope: &mut Scope, params: Params) -> Reply {
    Ok(json!({"tags": tags_of(scope, params)?}))
}
