//! Whether a role's policies allow one action on one resource.

use std::borrow::Cow;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::condition::has_variable;
use super::{Iam, Role};
use crate::aws::need::Need;
use crate::wildcard;
use crate::wire::Params;

/// What a caller tries to do.
#[derive(Clone, Copy)]
pub(in crate::aws) struct Attempt<'a> {
    /// The need's action, or its alternative.
    pub(in crate::aws) action: &'a str,
    pub(in crate::aws) need: &'a Need,
    /// The condition key `aws:RequestedRegion`.
    pub(in crate::aws) region: &'a str,
    /// Less of the policy language is simulated for a machine.
    pub(in crate::aws) is_machine: bool,
}

/// Why an attempt fails.
#[derive(Clone, Copy)]
pub(in crate::aws) enum Obstacle {
    NotAllowed,
    Denied,
    OutsideBoundary,
    DeniedByBoundary,
}

/// What AWS's own policies allow. For a machine, that is as far as S3 goes.
fn aws_managed(name: &str, is_machine: bool) -> Option<Value> {
    let actions: &[_] = match name {
        "AdministratorAccess" => &["*"],
        "PowerUserAccess" if !is_machine => {
            let in_iam = ["iam:CreateServiceLinkedRole", "iam:ListRoles"];
            return Some(json!({"Statement": [
                {"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"},
                {"Effect": "Allow", "Action": in_iam, "Resource": "*"},
            ]}));
        }
        "ReadOnlyAccess" if !is_machine => &["*:Describe*", "*:Get*", "*:List*"],
        "PowerUserAccess" | "AmazonS3FullAccess" => &["s3:*"],
        "ReadOnlyAccess" | "AmazonS3ReadOnlyAccess" => &["s3:Get*", "s3:List*"],
        _ => return None,
    };
    Some(json!({"Statement": {"Effect": "Allow", "Action": actions, "Resource": "*"}}))
}

/// A policy has no backslash escapes, and writes a literal wildcard as a variable.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let escapes = [
        ("\\", r"\\"),
        ("${*}", r"\*"),
        ("${?}", r"\?"),
        ("${$}", "$"),
    ];
    let pattern = escapes
        .iter()
        .fold(pattern.to_owned(), |all, (from, to)| all.replace(from, to));
    wildcard::matches(&pattern, text)
}

/// A condition's values as text, since a policy may write `true` or a number without quotes.
fn condition_values(tests: &Value, key: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    match &tests[key] {
        Value::Array(values) => values.iter().map(text).collect(),
        value => vec![text(value)],
    }
}

impl Attempt<'_> {
    /// A condition or variable that is not simulated counts against the caller.
    fn falls_under(&self, statement: Params, is_denial: bool) -> bool {
        let covers = |field: &str, test: &dyn Fn(&String) -> bool| match statement.has(field) {
            true => statement.texts(field).iter().any(test),
            false => !statement.texts(&format!("Not{field}")).iter().any(test),
        };
        let is_resource = |pattern: &String| match has_variable(pattern) && !self.is_machine {
            true => is_denial == statement.has("Resource"),
            false => fits(pattern, &self.need.resource.arn),
        };
        let mut conditions = statement.0["Condition"].as_object().into_iter().flatten();
        covers("Action", &|each| {
            fits(&each.to_lowercase(), &self.action.to_lowercase())
        }) && covers("Resource", &is_resource)
            && conditions.all(|(operator, tests)| {
                let mut keys = tests.as_object().into_iter().flat_map(|tests| tests.keys());
                keys.all(|key| {
                    self.meets(operator, key, &condition_values(tests, key))
                        .unwrap_or(is_denial)
                })
            })
    }

    fn has_effect(&self, effect: &str, documents: &[Cow<Value>]) -> bool {
        let statements = documents
            .iter()
            .flat_map(|each| Params(each).list("Statement"));
        let mut statements = statements.filter(|each| each.text("Effect") == Some(effect));
        statements.any(|each| self.falls_under(each, effect == "Deny"))
    }
}

impl Role {
    /// Whether it has a policy or a boundary, even one that other services cannot see yet.
    pub(in crate::aws) fn has_policies(&self) -> bool {
        !self.inline.is_empty() || !self.attached.is_empty() || self.boundary.is_some()
    }
}

impl Iam {
    fn managed_document(&self, arn: &str, is_machine: bool) -> Option<Cow<'_, Value>> {
        match arn.split_once(":aws:policy/") {
            Some((_, name)) => aws_managed(name, is_machine).map(Cow::Owned),
            None => {
                let policy = self.policies.values().find(|policy| policy.arn == arn)?;
                Some(Cow::Borrowed(&policy.document.0))
            }
        }
    }

    /// Its inline and attached policies must allow it, and so must its boundary.
    pub(in crate::aws) fn evaluate(
        &self,
        role: &Role,
        attempt: Attempt,
        now: SystemTime,
    ) -> Result<(), Obstacle> {
        let document = |arn: &String| self.managed_document(arn, attempt.is_machine);
        let attached = role.attached.iter().filter(|(_, since)| **since <= now);
        let attached = attached.filter_map(|(arn, _)| document(arn));
        let inline = role.inline.values().map(|each| Cow::Borrowed(&each.0));
        let own: Vec<_> = inline.chain(attached).collect();
        let boundary = role.boundary.as_ref().and_then(document);
        if attempt.has_effect("Deny", &own) {
            Err(Obstacle::Denied)
        } else if attempt.has_effect("Deny", boundary.as_slice()) {
            Err(Obstacle::DeniedByBoundary)
        } else if !attempt.need.is_granted && !attempt.has_effect("Allow", &own) {
            Err(Obstacle::NotAllowed)
        } else if role.boundary.is_some() && !attempt.has_effect("Allow", boundary.as_slice()) {
            Err(Obstacle::OutsideBoundary)
        } else {
            Ok(())
        }
    }
}
