//! A `ClusterConfig` as plain data, for the commands that write one.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use super::SCHEMA;
use crate::reader::{Form, Shape};
use crate::{Diagnostics, Scalars, Source, parse_value};

/// What says which item of a list this is, and so comes first.
const NAMING: [&str; 4] = ["apiVersion", "kind", "metadata", "name"];

/// The data of a document, with anchors resolved and each field under its proper spelling.
pub fn read_config(source: &Source) -> Result<Value, Diagnostics> {
    let written = parse_value(source, Scalars::Text)?;
    Ok(respelled(
        parse_value(source, Scalars::Typed)?,
        &written,
        &SCHEMA.root.form,
    ))
}

/// YAML with the fields in the order of the reference. Nulls, and sections with nothing else, are left out.
pub fn write_config(config: &Value) -> String {
    let config = pruned(config.clone(), &SCHEMA.root.form).unwrap_or_default();
    let options =
        serde_saphyr::ser_options! { compact_list_indent: false, folded_wrap_chars: usize::MAX };
    serde_saphyr::to_string_with_options(&Ordered(&config, &SCHEMA.root.form), options)
        .expect("JSON's values are YAML's too")
}

fn item_of(form: &Form) -> &Form {
    match form {
        Form::List { item, .. } => item,
        _ => &Form::Any,
    }
}

/// The field that a key stands for, and its place among its section's.
fn field_of<'a>(form: &'a Form, key: &str) -> Option<(usize, &'a Shape)> {
    match form {
        Form::Named(inner) => Some((0, inner)),
        Form::Section(fields) => {
            (fields.iter().enumerate()).find(|(_, it)| it.name.eq_ignore_ascii_case(key))
        }
        _ => None,
    }
}

/// `written` is the same value with each scalar as its text, which is what a label such as `True` must keep.
fn respelled(value: Value, written: &Value, form: &Form) -> Value {
    match (value, form) {
        (Value::Null, _) => Value::Null,
        (_, Form::Text | Form::Texts | Form::Map)
        | (Value::Object(_), Form::List { .. })
        | (Value::Array(_), Form::SectionOrList(_)) => written.clone(),
        (value, Form::SectionOrList(section)) => respelled(value, written, section),
        (Value::Array(items), _) => {
            let item = |(place, it): (usize, _)| respelled(it, &written[place], item_of(form));
            items.into_iter().enumerate().map(item).collect()
        }
        (Value::Object(entries), _) => {
            let entry = |(key, value): (String, Value)| {
                let Some((_, field)) = field_of(form, &key) else {
                    return (key, value);
                };
                let value = respelled(value, &written[&key], &field.form);
                (
                    if let Form::Section(_) = form {
                        field.name.clone()
                    } else {
                        key
                    },
                    value,
                )
            };
            Value::Object(entries.into_iter().map(entry).collect())
        }
        (Value::String(word), Form::Flag) => match &*word.to_lowercase() {
            "true" | "yes" | "on" | "y" => true.into(),
            "false" | "no" | "off" | "n" => false.into(),
            _ => word.into(),
        },
        (Value::String(digits), Form::Number) => {
            digits.parse::<i64>().map_or(digits.into(), Value::from)
        }
        (value, _) => value,
    }
}

/// An empty list of words stays, since it can mean "none" where its absence means "the usual".
fn pruned(value: Value, form: &Form) -> Option<Value> {
    let is_section = |form: &Form| matches!(form, Form::Section(_) | Form::Named(_));
    match value {
        Value::Null => None,
        Value::Array(items) if is_section(item_of(form)) => {
            let items = items
                .into_iter()
                .map(|it| pruned(it, item_of(form)).unwrap_or(Map::new().into()));
            Some(Vec::from_iter(items))
                .filter(|it| !it.is_empty())
                .map(Value::from)
        }
        Value::Array(items) if items.is_empty() && !matches!(item_of(form), Form::Choice(_)) => {
            None
        }
        Value::Object(entries) if is_section(form) => {
            let entry = |(key, value): (String, Value)| {
                let form = field_of(form, &key).map_or(&Form::Any, |(_, it)| &it.form);
                Some((key, pruned(value, form)?))
            };
            let entries = Map::from_iter(entries.into_iter().filter_map(entry));
            (!entries.is_empty()).then(|| entries.into())
        }
        Value::Object(entries) if entries.is_empty() && matches!(form, Form::Map) => None,
        value => Some(value),
    }
}

struct Ordered<'a>(&'a Value, &'a Form);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, form) = *self;
        match value {
            Value::Array(items) => {
                serializer.collect_seq(items.iter().map(|it| Self(it, item_of(form))))
            }
            Value::Object(entries) => {
                let mut entries = Vec::from_iter(
                    entries
                        .iter()
                        .map(|(key, it)| (key, it, field_of(form, key))),
                );
                entries.sort_by_key(|(_, _, field)| {
                    field.map(|(place, it)| (!NAMING.contains(&&*it.name), place))
                });
                let mut map = serializer.serialize_map(Some(entries.len()))?;
                for (key, value, field) in entries {
                    map.serialize_entry(
                        key,
                        &Self(value, field.map_or(&Form::Any, |(_, it)| &it.form)),
                    )?;
                }
                map.end()
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
