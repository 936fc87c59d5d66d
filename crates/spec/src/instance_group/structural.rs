//! The schema of `spec` for the CustomResourceDefinition.

use serde_json::{Map, Value, json};

use super::SCHEMA;
use crate::reader::{Form, Shape};

/// The OpenAPI schema of an `InstanceGroup`'s `spec`. It gives only types, since the ConfigMap may
/// supply any field, and the controller explains a wrong value better than the API server would.
pub fn structural_schema() -> Value {
    let mut sections = SCHEMA.root.form.fields().iter();
    field(
        sections
            .find(|it| it.name == "spec")
            .expect("the format has a spec"),
    )
}

fn field(shape: &Shape) -> Value {
    let mut schema = match shape.name.as_str() {
        // Existing objects may have any keys here, and pruning would hide them from the reader.
        "tags" => json!({"type": "array", "items": value(&Form::Map)}),
        // It can be negative, which no `number` is.
        "maxRetries" => value(&Form::Number),
        _ => value(&shape.form),
    };
    schema["description"] = json!(shape.description);
    schema
}

fn value(form: &Form) -> Value {
    match form {
        Form::Section(fields) => {
            let properties = fields.iter().map(|it| (it.name.clone(), field(it)));
            json!({"type": "object", "properties": Map::from_iter(properties)})
        }
        Form::List { item, .. } => json!({"type": "array", "items": value(item)}),
        Form::Choice(_) | Form::Text | Form::Numeral | Form::Region => json!({"type": "string"}),
        Form::Flag => json!({"type": "boolean"}),
        Form::Number => json!({"type": "integer", "format": "int64"}),
        Form::Amount => json!({"x-kubernetes-int-or-string": true}),
        Form::Map => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        Form::SectionOrList(_) | Form::Named(_) | Form::Texts | Form::Object | Form::Any => {
            json!({"x-kubernetes-preserve-unknown-fields": true})
        }
    }
}
