//! How a live object differs from its manifest. Pure.
//!
//! A dry run would need the permission to write. But the server notes who owns each field, and takes
//! a field from its owner when anyone else changes it. So if the manifest is the one last applied, a
//! field that is still ours is in order, however the server has chosen to spell it.

mod owners;
mod shown;
#[cfg(test)]
mod tests;

use clusterwright_engine::{Action, FieldChange};
use clusterwright_k8s::parse_quantity;
use serde_json::{Value, json};

use self::owners::Owners;
use crate::object::{DIGEST_ANNOTATION, OWNER_LABEL, Object, items, pointer_step};

/// What it takes to bring an object in line.
pub(crate) struct Difference {
    pub(crate) action: Action,
    fields: Vec<FieldChange>,
    note: Option<&'static str>,
    /// A field that another tool writes, and that tool.
    pub(crate) rival: Option<(String, String)>,
    /// JSON pointers to the fields that are left to other tools.
    yielded: Vec<String>,
}

struct Comparison<'a> {
    object: &'a Object,
    yields_to: &'a [String],
    /// The JSON pointer to the part of the manifest that is being compared.
    pointer: String,
    yielded: Vec<String>,
    is_last_applied: bool,
    fields: Vec<FieldChange>,
    rival: Option<(String, String)>,
}

/// `has_run` says that it is a Job which has finished as this manifest describes it.
pub(crate) fn compare(
    object: &Object,
    live: Option<&Value>,
    has_run: bool,
    yields_to: &[String],
) -> Option<Difference> {
    let difference = |action, note| {
        Some(Difference {
            action,
            fields: Vec::new(),
            note,
            rival: None,
            yielded: Vec::new(),
        })
    };
    let runs_once = object.name.is("Job") || object.name.is("Pod");
    let live = match live {
        None if has_run => return None,
        None => return difference(Action::Create, None),
        Some(_) if object.hook.is_some() && runs_once => return difference(Action::Replace, None),
        Some(live) if !live["metadata"]["deletionTimestamp"].is_null() => {
            return difference(
                Action::Create,
                Some("it is being deleted, and is made again once it has gone"),
            );
        }
        Some(live) => live,
    };
    let mut comparison = Comparison {
        object,
        yields_to,
        pointer: String::new(),
        yielded: Vec::new(),
        is_last_applied: live["metadata"]["annotations"][DIGEST_ANNOTATION] == object.digest(),
        fields: Vec::new(),
        rival: None,
    };
    comparison.walk("", &object.manifest, live, &Owners::of(live));
    let Comparison {
        is_last_applied,
        fields,
        rival,
        yielded,
        ..
    } = comparison;
    let has_failed = runs_once && crate::health::has_failed(live);
    let (action, note) = match (is_last_applied, fields.is_empty()) {
        _ if has_failed && crate::object::is_ours(live) => {
            (Action::Replace, Some("it has failed, and runs again"))
        }
        (true, true) => return None,
        (false, _) if runs_once && crate::object::is_ours(live) => (
            Action::Replace,
            Some("it cannot be edited, so it runs again"),
        ),
        (false, true) => (
            Action::Update,
            Some("no value changes, and it is marked as applied from this manifest"),
        ),
        _ => (Action::Update, None),
    };
    Some(Difference {
        action,
        fields,
        note,
        rival,
        yielded,
    })
}

impl Comparison<'_> {
    fn within(&mut self, step: &str, compare: impl FnOnce(&mut Self)) {
        let length = self.pointer.len();
        self.pointer += &pointer_step(step);
        compare(self);
        self.pointer.truncate(length);
    }

    /// The digest does not cover what a chart makes up.
    fn is_as_applied(&self, owners: &Owners<'_>) -> bool {
        let is_here = |it: &String| {
            it.strip_prefix(&self.pointer)
                .is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        self.is_last_applied && owners.include_us() && !self.object.volatile.iter().any(is_here)
    }

    fn walk(&mut self, path: &str, wanted: &Value, live: &Value, owners: &Owners<'_>) {
        match wanted {
            Value::Object(fields) if live.is_object() || live.is_null() && !fields.is_empty() => {
                for (key, value) in fields {
                    self.within(key, |it| {
                        it.walk(&join(path, key), value, &live[key], &owners.of_field(key))
                    });
                }
                for key in owners.our_fields().filter(|it| !fields.contains_key(*it)) {
                    self.drop_field(&join(path, key), key, &live[key], &owners.of_field(key));
                }
            }
            Value::Array(wanted) if owners.is_keyed() => {
                self.walk_items(path, wanted, items(live), owners)
            }
            Value::Array(wanted)
                if owners.is_set() && wanted.iter().all(|it| items(live).contains(it)) => {}
            Value::String(amount)
                if self.pointer.contains("/resources/")
                    && parse_quantity(amount)
                        .is_some_and(|it| Some(it) == live.as_str().and_then(parse_quantity)) => {}
            _ if is_within(wanted, live) || self.is_as_applied(owners) => {}
            _ if owners
                .rival()
                .is_some_and(|rival| self.yields_to.iter().any(|it| it == rival)) =>
            {
                self.yielded.push(self.pointer.clone())
            }
            _ => {
                let rival = owners
                    .rival()
                    .filter(|_| !live.is_null() && !owners.is_set());
                self.rival = self
                    .rival
                    .take()
                    .or(rival.map(|it| (path.to_owned(), it.to_owned())));
                self.fields.push(FieldChange::new(path, live, wanted));
            }
        }
    }

    /// A list such as `containers`, whose items are told apart by some of their fields.
    fn walk_items(&mut self, path: &str, wanted: &[Value], live: &[Value], owners: &Owners<'_>) {
        let name = |item: &Value| format!("{path}[{}]", owners.label_of(item));
        for (index, item) in wanted.iter().enumerate() {
            match live.iter().find(|it| owners.is_same_item(item, it)) {
                Some(found) => self.within(&index.to_string(), |it| {
                    it.walk(&name(item), item, found, &owners.of_item(found))
                }),
                None => self.fields.push(FieldChange::new(name(item), (), item)),
            }
        }
        let left = live
            .iter()
            .filter(|found| !wanted.iter().any(|it| owners.is_same_item(it, found)));
        for item in left.filter(|it| !self.is_last_applied && owners.of_item(it).include_us()) {
            self.fields.push(FieldChange::new(name(item), item, ()));
        }
    }

    /// A field that we last applied, and that the manifest no longer has.
    fn drop_field(&mut self, path: &str, key: &str, live: &Value, owners: &Owners<'_>) {
        if self.is_last_applied || live.is_null() || [DIGEST_ANNOTATION, OWNER_LABEL].contains(&key)
        {
            return;
        }
        match live {
            Value::Object(_) if owners.our_fields().next().is_some() => {
                self.walk(path, &json!({}), live, owners)
            }
            _ => self.fields.push(FieldChange::new(path, live, ())),
        }
    }
}

impl Difference {
    pub(crate) fn leave_out_yielded(&self, manifest: &mut Value) {
        for (parent, step) in self.yielded.iter().filter_map(|it| it.rsplit_once('/')) {
            if let Some(Value::Object(fields)) = manifest.pointer_mut(parent) {
                fields.retain(|key, _| pointer_step(key)[1..] != *step);
            }
        }
    }
}

fn join(path: &str, key: &str) -> String {
    match (path, key.contains(['.', '/'])) {
        ("", _) => key.to_owned(),
        (_, true) => format!("{path}[{key}]"),
        (_, false) => format!("{path}.{key}"),
    }
}

/// Whether the live value is the wanted one with defaults filled in, and empty values left out.
fn is_within(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        _ if wanted == live => true,
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().all(|(key, it)| is_within(it, &live[key]))
        }
        (Value::Array(wanted), Value::Array(live)) => {
            wanted.len() == live.len()
                && wanted
                    .iter()
                    .zip(live)
                    .all(|(wanted, live)| is_within(wanted, live))
        }
        (_, Value::Null) => [json!(false), json!(0), json!(""), json!([])].contains(wanted),
        (Value::Number(wanted), Value::Number(live)) => wanted.as_f64() == live.as_f64(),
        (Value::Number(wanted), Value::String(live)) => wanted.as_f64() == parse_quantity(live),
        _ => false,
    }
}
