//! A JSON Schema for editors, made from the lists of fields that documents are audited against.

use serde_json::{Map, Value, json};

use crate::reader::{Form, Schema, Shape};
use crate::rules::region;
use crate::{eksctl, instance_group, kubeadm, platform, rollout};

/// The kinds of the lists that `kubectl get` prints.
const LISTS: [&str; 2] = ["List", "InstanceGroupList"];

/// A JSON Schema (draft 7) of every kind of document that is read, chosen by its `kind`.
///
/// It describes files in their clean form, so an editor marks some that [`load`](crate::load)
/// reads all the same, such as one with a key in the wrong letter case.
pub fn json_schema() -> Value {
    let formats = formats();
    let when = |kinds: &[&str], then: Value| json!({"if": {"type": "object", "required": ["kind"], "properties": {"kind": {"enum": kinds}}}, "then": then});
    let mut cases = Vec::from(
        formats.map(|(kind, _)| when(&[kind], json!({"$ref": format!("#/definitions/{kind}")}))),
    );
    cases.push(when(
        &LISTS,
        json!({"properties": {"items": {"items": {"$ref": "#"}}}}),
    ));
    let definitions = formats.map(|(kind, schema)| (kind.to_owned(), field(&schema.root)));
    let kinds = [&formats.map(|(kind, _)| kind)[..], &LISTS].concat();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Clusterwright",
        "description": "A document that describes a cluster, or a part of one.",
        "type": ["object", "null"],
        "required": ["kind"],
        "properties": {"kind": {"description": "The kind of document.", "enum": kinds}},
        "allOf": cases,
        "definitions": Map::from_iter(definitions),
    })
}

pub(crate) fn formats() -> [(&'static str, &'static Schema); 5] {
    [
        ("ClusterConfig", &*eksctl::SCHEMA),
        ("InstanceGroup", &*instance_group::SCHEMA),
        ("Cluster", &*kubeadm::SCHEMA),
        ("Platform", &*platform::SCHEMA),
        ("Rollout", &*rollout::SCHEMA),
    ]
}

fn field(shape: &Shape) -> Value {
    let mut schema = value(&shape.form);
    if !shape.description.is_empty() {
        schema["description"] = json!(shape.description);
    }
    // A key with nothing after it is the same as an absent one.
    for keyword in ["type", "enum"] {
        if let Some(Value::Array(allowed)) = schema.get_mut(keyword).filter(|_| !shape.is_required)
        {
            allowed.push(if keyword == "type" {
                json!("null")
            } else {
                Value::Null
            });
        }
    }
    schema
}

fn value(form: &Form) -> Value {
    // Text is read as written, so it may look like a number or a boolean.
    let text = json!({"type": ["string", "number", "boolean"]});
    let map_value = json!({"type": ["string", "number", "boolean", "null"]});
    match form {
        Form::Section(fields) => {
            let properties = fields
                .iter()
                .map(|shape| (shape.name.clone(), field(shape)));
            let required = fields
                .iter()
                .filter(|shape| shape.is_required)
                .map(|shape| &shape.name);
            json!({
                "type": ["object"],
                "properties": Map::from_iter(properties),
                "required": Vec::from_iter(required),
                "additionalProperties": false,
            })
        }
        Form::SectionOrList(section) => {
            let mut schema = value(section);
            schema["type"] = json!(["object", "array"]);
            schema["items"] = text;
            schema
        }
        Form::Named(inner) => json!({"type": ["object"], "additionalProperties": field(inner)}),
        Form::List {
            item,
            or_map: false,
        } => json!({"type": ["array"], "items": value(item)}),
        Form::List { item, or_map: true } => {
            json!({"type": ["array", "object"], "items": value(item), "additionalProperties": map_value})
        }
        Form::Choice(words) => json!({"enum": words}),
        Form::Region => json!({"enum": Vec::from_iter(region::all())}),
        Form::Text => text,
        Form::Texts => json!({"type": ["string", "array"], "items": text}),
        Form::Flag => json!({"type": ["boolean"]}),
        Form::Number => json!({"type": ["integer"]}),
        Form::Numeral => json!({"type": ["number", "string"], "pattern": "^[0-9.]*$"}),
        Form::Amount => json!({"type": ["integer", "string"], "pattern": "^[0-9]+ *%?$"}),
        Form::Map => json!({"type": ["object"], "additionalProperties": map_value}),
        Form::Object => json!({"type": ["object"]}),
        Form::Any => json!({}),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn leaves(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
        let holders = [schema, &schema["items"], &schema["additionalProperties"]];
        let Some(section) = holders
            .into_iter()
            .find(|holder| holder["properties"].is_object())
        else {
            found.insert(path.trim_start_matches('.').to_owned());
            return;
        };
        assert_eq!(section["additionalProperties"], false, "{path}");
        assert!(schema["description"].is_string(), "{path}");
        for (name, inner) in section["properties"].as_object().unwrap() {
            leaves(inner, &format!("{path}.{name}"), found);
        }
    }

    #[test]
    fn its_fields_are_those_that_the_audit_knows() {
        let schema = json_schema();
        for (kind, audited) in [
            ("ClusterConfig", &eksctl::SCHEMA),
            ("InstanceGroup", &instance_group::SCHEMA),
            ("Cluster", &kubeadm::SCHEMA),
            ("Rollout", &rollout::SCHEMA),
        ] {
            let mut found = BTreeSet::new();
            leaves(&schema["definitions"][kind], "", &mut found);
            assert_eq!(
                found,
                audited.leaves().into_iter().map(|leaf| leaf.path).collect()
            );
        }
    }

    #[test]
    fn only_an_optional_field_may_be_null() {
        let schema = json_schema();
        let taint =
            "/definitions/ClusterConfig/properties/nodeGroups/items/properties/taints/items";
        let taint = schema.pointer(taint).unwrap();
        assert_eq!(taint["required"], json!(["key", "effect"]));
        assert_eq!(
            taint["properties"]["effect"]["enum"],
            json!(["NoSchedule", "PreferNoSchedule", "NoExecute"])
        );
        assert_eq!(
            taint["properties"]["value"]["type"],
            json!(["string", "number", "boolean", "null"])
        );
    }
}
