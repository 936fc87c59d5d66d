//! The ConfigMap `instance-manager`, whose defaults apply within its boundaries.

mod fields;
mod merge;
mod selector;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use clusterwright_spec::{Scalars, Source, parse_value};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use self::merge::{Winner, merge};
use self::selector::Selector;

pub(crate) const CONFIG_MAP: &str = "instance-manager";
const KEYS: [&str; 3] = ["defaults", "boundaries", "conditionals"];

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Defaults {
    values: Value,
    conditionals: Vec<(Selector, Value)>,
    /// Each with its path, in the order in which they apply.
    boundaries: Vec<(Boundary, Vec<String>)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Boundary {
    /// The document's value counts, and otherwise the default.
    Replace,
    /// The two are combined.
    Merge(Winner),
    /// Only the default counts.
    Restricted,
}

pub(crate) fn hash(data: &BTreeMap<String, String>) -> String {
    hex::encode(Md5::digest(json!(data).to_string()))
}

impl Defaults {
    pub(crate) fn read(data: &BTreeMap<String, String>) -> Result<Self, String> {
        if let Some(key) = data.keys().find(|it| !KEYS.contains(&it.as_str())) {
            return Err(format!(
                "it has the key `{key}`, and may have only {}",
                KEYS.join(", ")
            ));
        }
        let defaults = Self::parse(data)?;
        defaults.ensure_fields_exist().map(|()| defaults)
    }

    /// The paths of the boundaries that a message speaks of.
    pub(crate) fn paths_in(&self, message: &str) -> Vec<String> {
        let paths = self
            .boundaries
            .iter()
            .map(|(_, path)| format!("`{}", path.join(".")));
        paths
            .filter(|it| message.contains(it))
            .map(|it| it + "`")
            .collect()
    }

    fn parse(data: &BTreeMap<String, String>) -> Result<Self, String> {
        let values = section(data, "defaults")?;
        if !values.is_null() && !values.is_object() {
            return Err("`defaults` must be a map that starts with `spec`".to_owned());
        }
        let conditionals = section(data, "conditionals")?;
        let conditionals = list(&conditionals, "conditionals")?.iter().map(|item| {
            let [selector, values] =
                fields(item, "conditionals", ["annotationSelector", "defaults"])?;
            let selector = if selector.is_null() {
                Some("")
            } else {
                selector.as_str()
            };
            Ok((
                selector
                    .ok_or("`annotationSelector` must be text")?
                    .parse()?,
                values.clone(),
            ))
        });
        Ok(Self {
            conditionals: conditionals.collect::<Result<_, String>>()?,
            boundaries: boundaries(&section(data, "boundaries")?)?,
            values,
        })
    }

    pub(crate) fn apply(&self, document: &mut Value) {
        let annotations = document["metadata"]["annotations"].clone();
        let conditionals = self
            .conditionals
            .iter()
            .filter(|(it, _)| it.matches(&annotations));
        let layers = Vec::from_iter(
            [&self.values]
                .into_iter()
                .chain(conditionals.map(|(_, it)| it)),
        );
        for (boundary, path) in &self.boundaries {
            let field = path.last().map_or("", String::as_str);
            let default =
                layers
                    .iter()
                    .filter_map(|it| at(it, path))
                    .cloned()
                    .reduce(|lower, upper| match boundary {
                        Boundary::Merge(_) if upper.is_array() || upper.is_object() => {
                            merge(field, upper, lower, Winner::Default)
                        }
                        _ => upper,
                    });
            let own = at(document, path).filter(|it| !is_blank(it)).cloned();
            let value = match (boundary, default, own) {
                (Boundary::Restricted, default, _) => default,
                (Boundary::Merge(winner), Some(default), Some(own)) => {
                    Some(merge(field, default, own, *winner))
                }
                (_, None, _) => continue,
                (_, default, own) => own.or(default),
            };
            set(document, path, value);
        }
    }
}

fn section(data: &BTreeMap<String, String>, key: &str) -> Result<Value, String> {
    let source = Source {
        name: key.to_owned(),
        text: data.get(key).cloned().unwrap_or_default(),
    };
    parse_value(&source, Scalars::Text).map_err(|problems| {
        let lines = problems.iter().map(|it| {
            format!(
                "`{key}`, line {}: {}; {}",
                it.line.unwrap_or(1),
                it.message,
                it.remedy
            )
        });
        Vec::from_iter(lines).join(". ")
    })
}

fn boundaries(section: &Value) -> Result<Vec<(Boundary, Vec<String>)>, String> {
    let [shared, restricted] = fields(section, "boundaries", ["shared", "restricted"])?;
    let [replace, merged, overridden] =
        fields(shared, "shared", ["replace", "merge", "mergeOverride"])?;
    let lists = [
        (Boundary::Replace, replace, "replace"),
        (Boundary::Merge(Winner::Default), merged, "merge"),
        (
            Boundary::Merge(Winner::Document),
            overridden,
            "mergeOverride",
        ),
        (Boundary::Restricted, restricted, "restricted"),
    ];
    let mut all = Vec::new();
    for (boundary, paths, name) in lists {
        for path in list(paths, name)? {
            let parts = path
                .as_str()
                .unwrap_or_default()
                .split('.')
                .filter(|it| !it.is_empty());
            let parts = Vec::from_iter(parts.map(str::to_owned));
            match Vec::from_iter(parts.iter().map(String::as_str))[..] {
                ["spec", ..] | ["metadata", "annotations" | "labels", ..] if parts.len() <= 8 => {
                    all.push((boundary, parts))
                }
                _ => {
                    return Err(format!(
                        "`{name}` has {path}, which is not a path like spec.eks.configuration.image"
                    ));
                }
            }
        }
    }
    Ok(all)
}

/// The named fields of a map, in any letter case. A mistyped one must not lift a boundary.
fn fields<'a, const N: usize>(
    map: &'a Value,
    whose: &str,
    names: [&str; N],
) -> Result<[&'a Value; N], String> {
    let mut found = [&Value::Null; N];
    if !map.is_null() && !map.is_object() {
        return Err(format!("`{whose}` must have the keys {}", names.join(", ")));
    }
    for (key, value) in map.as_object().into_iter().flatten() {
        match names.iter().position(|it| it.eq_ignore_ascii_case(key)) {
            Some(index) if found[index].is_null() => found[index] = value,
            Some(index) => return Err(format!("`{whose}` has `{}` twice", names[index])),
            None => {
                return Err(format!(
                    "`{whose}` has the key `{key}`, and knows only {}",
                    names.join(", ")
                ));
            }
        }
    }
    Ok(found)
}

fn list<'a>(value: &'a Value, name: &str) -> Result<&'a [Value], String> {
    match value {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(format!("`{name}` must be a list")),
    }
}

/// instance-manager cannot tell these from a field that is left out.
fn is_blank(value: &Value) -> bool {
    [json!(""), json!([]), json!({})].contains(value)
}

fn at<'a>(root: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter()
        .try_fold(root, |value, key| value.get(key))
        .filter(|it| !it.is_null())
}

fn set(root: &mut Value, path: &[String], value: Option<Value>) {
    let (Some(map), [key, rest @ ..]) = (root.as_object_mut(), path) else {
        return;
    };
    match (rest, value) {
        ([], Some(value)) => drop(map.insert(key.clone(), value)),
        ([], None) => drop(map.remove(key)),
        (_, None) => map
            .get_mut(key)
            .into_iter()
            .for_each(|inner| set(inner, rest, None)),
        (_, value) => set(map.entry(key).or_insert(json!({})), rest, value),
    }
}
