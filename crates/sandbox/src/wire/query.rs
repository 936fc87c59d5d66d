//! Requests of the `query` and `ec2` protocols: a form whose keys are paths, like `Filter.1.Name`.

use serde_json::{Map, Value};

use super::Fault;

/// Deeper than any parameter of the modelled services.
const MAX_DEPTH: usize = 16;

/// One top-level field of a form.
pub(crate) fn field(form: &[u8], name: &str) -> Option<String> {
    form_urlencoded::parse(form)
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

/// The form as a tree, without `Action` and `Version`.
pub(crate) fn parse(form: &[u8]) -> Result<Value, Fault> {
    let mut tree = Value::Object(Map::new());
    for (key, value) in form_urlencoded::parse(form) {
        if key == "Action" || key == "Version" {
            continue;
        }
        let malformed = || {
            Fault::new(
                "MalformedQueryString",
                format!("The parameter {key} is malformed."),
            )
        };
        let mut node = &mut tree;
        for (depth, segment) in key
            .split('.')
            .filter(|segment| *segment != "member")
            .enumerate()
        {
            if depth == MAX_DEPTH || node.is_string() {
                return Err(malformed());
            }
            node = &mut node[segment];
        }
        if !node.is_null() {
            return Err(malformed());
        }
        *node = value.into();
    }
    numbered_members_to_lists(&mut tree);
    Ok(tree)
}

fn numbered_members_to_lists(node: &mut Value) {
    let Value::Object(members) = node else { return };
    members.values_mut().for_each(numbered_members_to_lists);
    if !members.is_empty() && members.keys().all(|key| key.parse::<usize>().is_ok()) {
        let mut items: Vec<_> = std::mem::take(members).into_iter().collect();
        items.sort_by_key(|(position, _)| position.parse::<usize>().ok());
        *node = items.into_iter().map(|(_, item)| item).collect();
    }
}
