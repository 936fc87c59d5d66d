//! Who owns a part of an object, by its `managedFields`.

use clusterwright_k8s::{FIELD_MANAGER, is_by_hand};
use serde_json::{Map, Value};

use crate::object::{items, text};

/// The managers that own something at or under one place.
pub(super) struct Owners<'a>(Vec<Owner<'a>>);

#[derive(Clone, Copy)]
struct Owner<'a> {
    entry: &'a Value,
    /// What it owns here. Empty if it owns the value whole.
    parts: &'a Map<String, Value>,
}

impl Owner<'_> {
    fn is_us(&self) -> bool {
        self.entry["manager"] == FIELD_MANAGER && self.entry["operation"] == "Apply"
    }
}

impl<'a> Owners<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        let owner = |entry: &'a Value| {
            let parts = entry["fieldsV1"].as_object().filter(|it| !it.is_empty())?;
            Some(Owner { entry, parts })
        };
        Self(
            items(&object["metadata"]["managedFields"])
                .iter()
                .filter_map(owner)
                .collect(),
        )
    }

    pub(super) fn of_field(&self, name: &str) -> Self {
        let part = format!("f:{name}");
        self.descend(|parts| parts.get(&part))
    }

    pub(super) fn of_item(&self, live: &Value) -> Self {
        let is_its = |part: &str| {
            key_in(part).is_some_and(|key| key.iter().all(|(field, it)| live[field] == *it))
        };
        self.descend(|parts| {
            parts
                .iter()
                .find(|(part, _)| is_its(part))
                .map(|(_, inner)| inner)
        })
    }

    fn descend(&self, find: impl Fn(&'a Map<String, Value>) -> Option<&'a Value>) -> Self {
        let inner = |owner: &Owner<'a>| match owner.parts.is_empty() {
            true => Some(*owner),
            false => Some(Owner {
                parts: find(owner.parts)?.as_object()?,
                ..*owner
            }),
        };
        Self(self.0.iter().filter_map(inner).collect())
    }

    pub(super) fn include_us(&self) -> bool {
        self.0.iter().any(Owner::is_us)
    }

    /// A tool that an apply would be refused for.
    pub(super) fn rival(&self) -> Option<&'a str> {
        let managers = self.0.iter().map(|it| {
            (
                text(&it.entry["manager"]),
                it.entry["subresource"] == "scale",
            )
        });
        let mut rivals =
            managers.filter(|(name, scales)| *name != FIELD_MANAGER && !is_by_hand(name, *scales));
        rivals.next().map(|(name, _)| name)
    }

    pub(super) fn our_fields(&self) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        let ours = self.0.iter().filter(|it| it.is_us());
        ours.flat_map(|it| it.parts.keys())
            .filter_map(|it| it.strip_prefix("f:"))
    }

    /// Whether this is a list whose items are told apart by some of their fields.
    pub(super) fn is_keyed(&self) -> bool {
        self.key_fields().is_some()
    }

    /// Whether this is a list of values that anyone may add to.
    pub(super) fn is_set(&self) -> bool {
        self.parts().any(|it| it.starts_with("v:"))
    }

    /// The only key field that has a default is a port's protocol.
    pub(super) fn is_same_item(&self, wanted: &Value, live: &Value) -> bool {
        let agrees = |field: &String| match &wanted[field] {
            Value::Null => live[field].is_null() || live[field] == "TCP",
            value => *value == live[field],
        };
        self.key_fields().is_some_and(|it| it.keys().all(agrees))
    }

    pub(super) fn label_of(&self, item: &Value) -> String {
        let fields = self.key_fields().unwrap_or_default();
        let values = fields.keys().map(|it| &item[it]).filter(|it| !it.is_null());
        Vec::from_iter(values.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)))
            .join(",")
    }

    fn key_fields(&self) -> Option<Map<String, Value>> {
        self.parts().find_map(key_in)
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flat_map(|it| it.parts.keys())
            .map(String::as_str)
    }
}

fn key_in(part: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(part.strip_prefix("k:")?).ok()
}
