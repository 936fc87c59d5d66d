//! Converts free-form parts of a document, such as IAM policies, to JSON.

use serde_json::{Number, Value as Json};

use super::{Node, Value};

impl Node {
    pub fn to_json(&self) -> Json {
        match self.value() {
            _ if self.is_null() => Json::Null,
            Value::Scalar { text, plain: true } => typed(text),
            Value::Scalar { text, .. } => text.as_str().into(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => entries
                .iter()
                .map(|entry| (entry.name(), entry.value.to_json()))
                .collect(),
        }
    }
}

/// A scalar becomes a number only if JSON would write that number the same way, which keeps the
/// zeros of `012345678901` and `1.30`.
fn typed(text: &str) -> Json {
    match text {
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => match text.parse::<Number>() {
            Ok(number) if number.to_string() == text => number.into(),
            _ => text.into(),
        },
    }
}
