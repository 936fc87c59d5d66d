//! A planned change, as users and programs see it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Key;
use crate::model::is_pending;

/// What happens to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// It is made.
    Create,
    /// It is changed in place.
    Update,
    /// Another takes its place.
    Replace,
    /// It is deleted.
    Delete,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        })
    }
}

/// A change to one resource.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// What happens.
    pub action: Action,
    /// The resource's kind.
    pub kind: String,
    /// Its name within the cluster.
    pub name: String,
    /// The cloud's name for it, unless it is yet to be created.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Whether it deletes a resource or takes nodes away.
    pub destructive: bool,
    /// The fields that differ.
    pub fields: Vec<FieldChange>,
    /// Reasons and consequences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A change to one field, or to one entry of a map or set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    /// The field, such as `tags`.
    pub field: String,
    /// The map key or set member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// The live value, or null.
    pub before: Value,
    /// The wanted value, or null.
    pub after: Value,
}

impl FieldChange {
    /// A change of a whole field.
    pub fn new(field: impl Into<String>, before: impl Serialize, after: impl Serialize) -> Self {
        Self {
            field: field.into(),
            entry: None,
            before: serde_json::json!(before),
            after: serde_json::json!(after),
        }
    }

    /// Whether the wanted value names something that is yet to be created.
    pub fn is_pending(&self) -> bool {
        is_pending(&self.after)
    }

    fn same_place(&self, other: &Self) -> bool {
        self.field == other.field && self.entry == other.entry
    }
}

impl Change {
    /// A change that no graph gives rise to.
    pub fn new(action: Action, key: Key, fields: Vec<FieldChange>) -> Self {
        Self {
            action,
            kind: key.kind,
            name: key.name,
            id: None,
            destructive: action == Action::Delete,
            fields,
            notes: Vec::new(),
        }
    }

    /// The resource's key.
    pub fn key(&self) -> Key {
        Key {
            kind: self.kind.clone(),
            name: self.name.clone(),
        }
    }

    /// Whether it changes this field.
    pub fn touches(&self, field: &str) -> bool {
        self.fields.iter().any(|change| change.field == field)
    }

    /// Whether someone who approved this change has thereby approved `actual`: the same change, or
    /// what remains of it after an interrupted run.
    pub fn covers(&self, actual: &Self) -> bool {
        let finishes_creation = matches!(self.action, Action::Create | Action::Replace)
            && matches!(actual.action, Action::Create | Action::Update)
            && !actual.destructive;
        let is_same = self.action == actual.action
            && self.id == actual.id
            && self.destructive >= actual.destructive;
        let is_approved = |field: &FieldChange| {
            let mut approved = self.fields.iter().filter(|it| it.same_place(field));
            match approved.next() {
                Some(approved) if approved.is_pending() => true,
                // Going from 5 nodes to 3 is no approval for going from 50.
                Some(approved) => {
                    approved.after == field.after
                        && !(actual.destructive && field.before.as_u64() > approved.before.as_u64())
                }
                None => field.field == STATUS || finishes_creation && field.after.is_null(),
            }
        };
        (self.kind == actual.kind && self.name == actual.name)
            && (is_same || finishes_creation)
            && actual.fields.iter().all(is_approved)
    }

    /// Whether this change takes back some of what `earlier` did.
    pub fn undoes(&self, earlier: &Self) -> bool {
        if self.kind != earlier.kind || self.name != earlier.name {
            return false;
        }
        match (earlier.action, self.action) {
            (Action::Create, Action::Delete) | (Action::Delete, Action::Create) => true,
            (Action::Update, Action::Update) => self.fields.iter().any(|now| {
                earlier.fields.iter().any(|then| {
                    now.same_place(then) && now.after == then.before && now.field != STATUS
                })
            }),
            _ => false,
        }
    }
}

/// The field of a change that only waits for the cloud.
pub(super) const STATUS: &str = "status";

/// The edits that an update is to make.
#[derive(Debug)]
pub struct Edits(pub(crate) Vec<FieldChange>);

impl Edits {
    /// Whether the field, or any entry of it, differs.
    pub fn has(&self, field: &str) -> bool {
        self.of(field).next().is_some()
    }

    /// The wanted value of a field that differs.
    pub fn wanted<V: serde::de::DeserializeOwned>(&self, field: &str) -> Option<V> {
        V::deserialize(&self.of(field).next()?.after).ok()
    }

    /// The wanted value of a field that differed, unless the resource has come to have it since.
    pub fn unmet<V>(&self, field: &str, live: &V) -> Option<V>
    where
        V: serde::de::DeserializeOwned + PartialEq,
    {
        self.wanted(field).filter(|wanted| wanted != live)
    }

    /// The entries to add or overwrite. Values that are not text are given as JSON.
    pub fn written(&self, field: &str) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        (self.of(field))
            .filter(|edit| !edit.after.is_null())
            .filter_map(|edit| Some((edit.entry.clone()?, text(&edit.after))))
            .collect()
    }

    /// The entries to remove.
    pub fn removed(&self, field: &str) -> Vec<String> {
        (self.of(field))
            .filter(|edit| edit.after.is_null())
            .filter_map(|edit| edit.entry.clone())
            .collect()
    }

    fn of(&self, field: &str) -> impl Iterator<Item = &FieldChange> {
        self.0.iter().filter(move |edit| edit.field == field)
    }
}
