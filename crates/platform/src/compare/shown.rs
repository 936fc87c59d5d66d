//! A difference as a plan shows it.

use clusterwright_engine::{Action, Change, FieldChange};
use serde_json::{Value, json};

use super::Difference;
use crate::object::{DEFINITION, Object, items, text};
use crate::values::{HIDDEN, Values};

/// How many fields of one object a plan lists.
const SHOWN: usize = 40;

impl Difference {
    /// As a plan shows it, with no secret.
    pub(crate) fn to_change(&self, object: &Object, step: &str, values: &Values) -> Change {
        let is_secret = object.name.is("Secret");
        let mut fields = Vec::from_iter(self.fields.iter().take(SHOWN).cloned());
        if self.action == Action::Create {
            let images = Vec::from_iter(images(&object.manifest));
            fields.push(FieldChange::new("step", (), step));
            fields.extend((!images.is_empty()).then(|| FieldChange::new("images", (), images)));
            fields.push(FieldChange::new("manifest", (), presentable(object)));
        }
        for field in &mut fields {
            let is_made_up = |it: &String| {
                field
                    .field
                    .ends_with(it.rsplit('/').next().unwrap_or_default())
            };
            let is_hidden = is_secret && field.field.starts_with("data")
                || object.volatile.iter().any(is_made_up);
            if !is_hidden {
                narrow(field, values);
            }
            // What a secret is changing from is no longer known to be one.
            let hides = is_hidden || !field.before.is_null() && values.is_revealed_in(&field.after);
            for (value, mask) in [
                (&mut field.before, HIDDEN),
                (&mut field.after, "(new secret)"),
            ] {
                if hides && !value.is_null() {
                    *value = json!(mask);
                }
                values.redact_all(value);
            }
        }
        let mut change = Change::new(self.action, object.name.key(), fields);
        change.notes.extend(self.note.map(str::to_owned));
        if self.fields.len() > SHOWN {
            change
                .notes
                .push(format!("{} more fields differ", self.fields.len() - SHOWN));
        }
        if let Some(hook) = &object.hook {
            let when = if hook.is_before { "before" } else { "after" };
            change.notes.push(format!(
                "a hook of {}, which comes {when} its other objects",
                object.origin
            ));
        }
        change
    }
}

/// The manifest without a Secret's values, or a definition's many pages of schema.
fn presentable(object: &Object) -> Value {
    let mut manifest = object.manifest.clone();
    for pointer in &object.volatile {
        manifest
            .pointer_mut(pointer)
            .into_iter()
            .for_each(|it| *it = json!(HIDDEN));
    }
    match manifest.pointer_mut(if object.name.is(DEFINITION) {
        "/spec/versions"
    } else {
        "/data"
    }) {
        Some(Value::Object(data)) if object.name.is("Secret") => {
            data.values_mut().for_each(|it| *it = json!(HIDDEN))
        }
        Some(data) if object.name.is("Secret") => *data = json!(HIDDEN),
        Some(Value::Array(versions)) if object.name.is(DEFINITION) => {
            versions
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|it| drop(it.remove("schema")));
        }
        _ => {}
    }
    manifest
}

fn images(manifest: &Value) -> impl Iterator<Item = &str> {
    let containers = &manifest["spec"]["template"]["spec"]["containers"];
    items(containers).iter().map(|it| text(&it["image"]))
}

/// Of a file or a list of arguments, keeps only the stretch that differs.
fn narrow(field: &mut FieldChange, values: &Values) {
    let lines = |text: &str| Vec::from_iter(text.split('\n').map(Value::from));
    // A part of a secret could not be told for one.
    let is_divisible = |text: &str| lines(&values.redact(text)).len() == lines(text).len();
    let (before, after, unit) = match (&field.before, &field.after) {
        (Value::Array(before), Value::Array(after)) => (before.clone(), after.clone(), "item"),
        (Value::String(before), Value::String(after))
            if is_divisible(before) && is_divisible(after) =>
        {
            (lines(before), lines(after), "line")
        }
        _ => return,
    };
    let start = before
        .iter()
        .zip(&after)
        .take_while(|(old, new)| old == new)
        .count();
    let ends = before[start..]
        .iter()
        .rev()
        .zip(after[start..].iter().rev());
    let end = ends.take_while(|(old, new)| old == new).count();
    if start + end > 0 {
        let stretch = |all: &[Value]| match &all[start..all.len() - end] {
            [] => Value::Null,
            [one] => one.clone(),
            several => json!(several),
        };
        *field = FieldChange::new(
            format!("{} at {unit} {}", field.field, start + 1),
            stretch(&before),
            stretch(&after),
        );
    }
}
