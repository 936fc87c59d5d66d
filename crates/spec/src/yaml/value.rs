//! One document as JSON, for text that is no file of ours.

use serde_json::{Map, Value as Json};

use super::{Node, Value, parse};
use crate::{Diagnostic, Diagnostics, Source};

/// What becomes of a value without quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scalars {
    /// It may be a number or a boolean.
    Typed,
    /// It stays as it was written, for the field that reads it to give it a type.
    Text,
}

/// Reads a YAML document under the same limits as a file. Text with none is null.
pub fn parse_value(source: &Source, scalars: Scalars) -> Result<Json, Diagnostics> {
    match &parse(source)?[..] {
        [] => Ok(Json::Null),
        [root] => {
            let text = as_text(source, root)?;
            Ok(if scalars == Scalars::Text {
                text
            } else {
                root.to_json()
            })
        }
        [_, second, ..] => {
            Err(Diagnostic::at(source, second.span, "this is a second document", "keep one").into())
        }
    }
}

fn as_text(source: &Source, node: &Node) -> Result<Json, Diagnostics> {
    match node.value() {
        Value::Scalar { .. } => Ok(node.text().into()),
        Value::List(items) => items.iter().map(|it| as_text(source, it)).collect(),
        Value::Map(entries) => {
            let (mut map, mut seen) = (Map::new(), std::collections::HashSet::new());
            for entry in entries {
                if !seen.insert((entry.name(), entry.layer)) {
                    let message = format!("`{}` is given twice", entry.name());
                    return Err(
                        Diagnostic::at(source, entry.key.span, message, "remove one").into(),
                    );
                }
                if !map.contains_key(entry.name()) {
                    map.insert(entry.name().to_owned(), as_text(source, &entry.value)?);
                }
            }
            Ok(map.into())
        }
    }
}
