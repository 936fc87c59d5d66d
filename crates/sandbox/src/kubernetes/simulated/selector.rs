//! Label and field selectors.

use serde_json::{Value, json};

use super::status::Refusal;
use crate::kubernetes::object::Object;

/// Whether `labels` satisfy a `LabelSelector`. An empty one matches everything, a null one nothing.
pub(super) fn matches(selector: &Value, labels: &Value) -> bool {
    let holds = |expression: &Value| {
        let value = &labels[expression["key"].text()];
        match expression["operator"].text() {
            "In" => expression["values"].items().contains(value),
            "NotIn" => !expression["values"].items().contains(value),
            "Exists" => !value.is_null(),
            "DoesNotExist" => value.is_null(),
            _ => false,
        }
    };
    selector.is_object()
        && has_labels(&selector["matchLabels"], labels)
        && selector["matchExpressions"].items().iter().all(holds)
}

pub(super) fn has_labels(wanted: &Value, labels: &Value) -> bool {
    let mut wanted = wanted.as_object().into_iter().flatten();
    wanted.all(|(key, value)| labels[key] == *value)
}

/// Turns a query's `a=b,c notin (d,e),!f` into a `LabelSelector`.
pub(super) fn parse(text: &str) -> Result<Value, Refusal> {
    let mut in_set = false;
    let terms = text.split(|character| {
        in_set = (in_set || character == '(') && character != ')';
        character == ',' && !in_set
    });
    let terms = terms.map(str::trim).filter(|term| !term.is_empty());
    let expressions: Option<Vec<_>> = terms.map(expression).collect();
    expressions
        .map(|expressions| json!({"matchExpressions": expressions}))
        .ok_or_else(|| Refusal::bad_request(format!("unable to parse selector {text:?}")))
}

fn expression(term: &str) -> Option<Value> {
    const COMPARISONS: [(&str, &str); 5] = [
        ("!=", "NotIn"),
        ("==", "In"),
        ("=", "In"),
        (" notin ", "NotIn"),
        (" in ", "In"),
    ];
    let comparison = COMPARISONS.iter().find_map(|(sign, operator)| {
        let (key, values) = term.split_once(sign)?;
        let values = values.trim_matches([' ', '(', ')']).split(',');
        Some((key.trim(), *operator, values.map(str::trim).collect()))
    });
    let (key, operator, values) = comparison.unwrap_or_else(|| match term.strip_prefix('!') {
        Some(key) => (key, "DoesNotExist", Vec::new()),
        None => (term, "Exists", Vec::new()),
    });
    let allowed = |it: char| it.is_ascii_alphanumeric() || "-_./".contains(it);
    (!key.is_empty() && key.chars().all(allowed))
        .then(|| json!({"key": key, "operator": operator, "values": values}))
}
