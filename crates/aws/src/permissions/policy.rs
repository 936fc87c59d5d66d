//! Building a policy document.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::actions::Actions;

#[derive(Clone, Default)]
pub(super) struct Document(Vec<Value>);

impl Document {
    /// Adds a statement, unless it would allow nothing. `condition` may be null.
    pub(super) fn allow<'a>(
        &mut self,
        name: &str,
        actions: impl IntoIterator<Item = &'a (&'a str, &'a str)>,
        resources: impl IntoIterator<Item = impl Into<String>>,
        condition: Value,
    ) {
        let spelled = |(service, names): &'a (&str, &str)| {
            names
                .split_whitespace()
                .map(move |it| format!("{service}:{it}"))
        };
        let mut actions = BTreeSet::from_iter(actions.into_iter().flat_map(spelled));
        let resources = BTreeSet::<String>::from_iter(resources.into_iter().map(Into::into));
        if actions.is_empty() || resources.is_empty() {
            return;
        }
        // Statements of the same reach become one, since a managed policy has little room.
        let is_alike =
            |it: &mut Value| it["Resource"] == json!(resources) && it["Condition"] == condition;
        for earlier in self.0.extract_if(.., is_alike) {
            actions.extend(
                earlier["Action"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .map(str::to_owned),
            );
        }
        let mut statement =
            json!({"Sid": name, "Effect": "Allow", "Action": actions, "Resource": resources});
        if !condition.is_null() {
            statement["Condition"] = condition;
        }
        self.0.push(statement);
    }

    pub(super) fn finish(self) -> Value {
        json!({"Version": "2012-10-17", "Statement": self.0})
    }
}

/// The actions of the features that are on.
pub(super) fn chosen<const N: usize>(
    features: [(Actions, bool); N],
) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    features
        .into_iter()
        .filter(|(_, is_on)| *is_on)
        .flat_map(|(actions, _)| actions)
}

/// Text that a policy matches as it is, and not as a wildcard or a variable.
pub(super) fn literal(text: &str) -> String {
    let escaped = |it: char| {
        if "*?$".contains(it) {
            format!("${{{it}}}")
        } else {
            it.to_string()
        }
    };
    text.chars().map(escaped).collect()
}
