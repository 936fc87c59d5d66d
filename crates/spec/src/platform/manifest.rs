//! YAML that is meant for Kubernetes or Helm, read as their tools read it.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Number, Value as Json};

use super::reference::{self, Resolver, fill_text};
use crate::diagnostic::quote;
use crate::load::Origin;
use crate::yaml::{self, Node, Value};
use crate::{Diagnostic, Source};

/// One document: an object, a list of them, or a chart's values.
#[derive(Debug, Clone)]
pub struct Manifest(Origin);

/// Where a value is, as far as that decides its type.
#[derive(Clone, Copy)]
struct Place<'a> {
    parent: &'a str,
    /// Whether Kubernetes takes only text here, so that `1.30` and `yes` are what they say.
    is_text: bool,
    /// The kind of the object around it.
    kind: &'a str,
}

impl Manifest {
    /// The documents of a file, or of a program's output.
    pub fn parse(source: Source) -> Result<Vec<Self>, Box<Diagnostic>> {
        let roots = yaml::parse_manifests(&source)?;
        let source = Arc::new(source);
        let manifest = |root| {
            Self(Origin {
                source: Arc::clone(&source),
                root,
            })
        };
        Ok(roots.into_iter().map(manifest).collect())
    }

    pub(super) fn part_of(origin: &Origin, node: &Node) -> Self {
        Self(Origin {
            source: Arc::clone(&origin.source),
            root: node.clone(),
        })
    }

    /// The items of a `List`, or else itself.
    pub fn unlisted(self) -> Vec<Self> {
        let is_list = kind_of(&self.0.root).ends_with("List");
        match self.0.root.at("items").filter(|_| is_list) {
            Some(items) => (items.items().iter())
                .map(|it| Self::part_of(&self.0, it))
                .collect(),
            None => vec![self],
        }
    }

    /// Where it starts, as `file:line`.
    pub fn location(&self) -> String {
        format!("{}:{}", self.0.source.name, self.0.root.span.line)
    }

    /// An error about a field of it. The line is not quoted, since it may hold a secret.
    pub fn error_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::at(&self.0.source, self.0.root.locate(field), message, remedy).without_excerpt()
    }

    /// Its meaning. A reference's value is text within the one key or scalar that holds it, whatever
    /// characters it has. Without a resolver, the text is a program's, and is taken as it comes.
    pub fn to_json(&self, resolver: Option<&dyn Resolver>) -> Result<Json, Box<Diagnostic>> {
        let top = Place {
            parent: "",
            is_text: false,
            kind: kind_of(&self.0.root),
        };
        self.convert(&self.0.root, top, resolver)
    }

    fn convert(
        &self,
        node: &Node,
        place: Place<'_>,
        resolver: Option<&dyn Resolver>,
    ) -> Result<Json, Box<Diagnostic>> {
        Ok(match node.value() {
            _ if node.is_null() => Json::Null,
            Value::Scalar { text, plain } => {
                let filled = self.fill(node, text, resolver)?;
                let is_typed = *plain && (filled == *text || reference::is_own_value(text));
                match is_typed && !place.is_text {
                    true => typed(&filled).unwrap_or(Json::String(filled)),
                    false => Json::String(filled),
                }
            }
            Value::List(items) => {
                let items = items.iter().map(|it| self.convert(it, place, resolver));
                Json::Array(items.collect::<Result<_, _>>()?)
            }
            Value::Map(entries) => {
                let (mut map, mut seen) = (Map::new(), HashSet::new());
                for entry in entries {
                    let key = self.fill(&entry.key, entry.name(), resolver)?;
                    if !seen.insert(key.clone()) && resolver.is_some() {
                        let message = format!("{} is given twice", quote(entry.name()));
                        return Err(self.error(&entry.key, message, "remove one, or join the two"));
                    }
                    let inner = place.inside(entry.name(), &entry.value);
                    map.insert(key, self.convert(&entry.value, inner, resolver)?);
                }
                Json::Object(map)
            }
        })
    }

    fn fill(
        &self,
        node: &Node,
        text: &str,
        resolver: Option<&dyn Resolver>,
    ) -> Result<String, Box<Diagnostic>> {
        let Some(resolver) = resolver else {
            return Ok(text.to_owned());
        };
        fill_text(text, resolver).map_err(|it| self.error(node, it.message, it.remedy))
    }

    fn error(&self, node: &Node, message: String, remedy: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::at(&self.0.source, node.span, message, remedy)
            .without_excerpt()
            .into()
    }
}

impl<'a> Place<'a> {
    fn inside(self, key: &'a str, value: &Node) -> Self {
        let holds_text = match (self.kind, self.parent, key) {
            // Values have no schema, and a definition's keys are the names of fields.
            ("" | "CustomResourceDefinition", ..) => false,
            ("ConfigMap" | "Secret", "", "data" | "stringData") => true,
            (_, "metadata", "name" | "namespace" | "labels" | "annotations") => true,
            (_, "selector", "matchLabels") | (_, "spec", "nodeSelector") => true,
            ("Service", "spec", "selector") | (_, "env", "value") => true,
            (_, "containers" | "initContainers", "args" | "command") => true,
            _ => false,
        };
        let is_scalar = matches!(value.value(), Value::Scalar { .. });
        Self {
            parent: key,
            is_text: holds_text || self.is_text && is_scalar,
            ..self
        }
    }
}

fn kind_of(root: &Node) -> &str {
    let kind = root.at("apiVersion").and(root.at("kind"));
    kind.and_then(Node::text).unwrap_or_default()
}

/// What a plain scalar is in YAML 1.1, unless that is text.
fn typed(text: &str) -> Option<Json> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            return Some(true.into());
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            return Some(false.into());
        }
        _ if !text.starts_with(|it: char| it.is_ascii_digit() || "+-.".contains(it)) => {
            return None;
        }
        _ => {}
    }
    let digits = text.replace('_', "");
    let whole = match digits.split_at_checked(2) {
        Some(("0x", rest)) => i64::from_str_radix(rest, 16),
        Some(("0o", rest)) => i64::from_str_radix(rest, 8),
        _ if digits.starts_with('0') => i64::from_str_radix(&digits, 8),
        _ => digits.parse(),
    };
    match whole {
        Ok(whole) => Some(whole.into()),
        // No number is written so, but an account's id is.
        Err(_) if digits.bytes().all(|it| it.is_ascii_digit()) => None,
        Err(_) => Number::from_f64(digits.parse().ok()?).map(Json::Number),
    }
}
