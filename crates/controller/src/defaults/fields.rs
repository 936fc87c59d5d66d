//! Checking that the ConfigMap speaks of fields that exist. A mistyped one would lift a boundary.

use serde_json::{Value, json};

use super::{Defaults, KEYS};

impl Defaults {
    pub(super) fn ensure_fields_exist(&self) -> Result<(), String> {
        let spec = clusterwright_spec::structural_schema();
        let schema =
            json!({"properties": {"apiVersion": {}, "kind": {}, "metadata": {}, "spec": spec}});
        let [defaults, boundaries, conditionals] = KEYS;
        let nested = |path: &[String]| {
            path.iter()
                .rfold(Value::Null, |inner, key| json!({key: inner}))
        };
        let mut parts = vec![(defaults, self.values.clone())];
        parts.extend(
            self.boundaries
                .iter()
                .map(|(_, path)| (boundaries, nested(path))),
        );
        parts.extend(
            self.conditionals
                .iter()
                .map(|(_, it)| (conditionals, it.clone())),
        );
        match parts
            .iter()
            .find_map(|(key, it)| Some((key, unknown_field(it, &schema)?)))
        {
            Some((key, path)) => Err(format!(
                "`{key}` names `{path}`, which is no field of an InstanceGroup"
            )),
            None => Ok(()),
        }
    }
}

/// The path of the first. What is inside lists is left to the groups' own checks.
fn unknown_field(value: &Value, schema: &Value) -> Option<String> {
    let known = schema["properties"].as_object()?;
    value
        .as_object()?
        .iter()
        .find_map(|(key, inner)| match known.get(key) {
            Some(schema) => unknown_field(inner, schema).map(|rest| format!("{key}.{rest}")),
            None => Some(key.clone()),
        })
}
