//! Combining a default with a document's own value.

use std::collections::HashMap;

use serde_json::Value;

/// Whose entry counts where both have one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Winner {
    Default,
    Document,
}

/// Combines one level deep. Of two single values the document's counts, as in instance-manager.
pub(super) fn merge(field: &str, default: Value, own: Value, winner: Winner) -> Value {
    match (default, own) {
        (Value::Object(default), Value::Object(own)) => match winner {
            Winner::Default => own.into_iter().chain(default).collect(),
            Winner::Document => default.into_iter().chain(own).collect(),
        },
        (Value::Array(mut items), Value::Array(own)) => {
            let places: HashMap<_, _> = items
                .iter()
                .map(|it| identity(field, it))
                .zip(0..)
                .collect();
            for item in own {
                match places.get(&identity(field, &item)) {
                    Some(&place) if winner == Winner::Document => items[place] = item,
                    Some(_) => {}
                    None => items.push(item),
                }
            }
            items.into()
        }
        (_, own) => own,
    }
}

/// What makes two items of a list the same one.
fn identity(field: &str, item: &Value) -> String {
    let name = match field {
        "tags" => item["key"].as_str(),
        "volumes" | "lifecycleHooks" | "userData" => item["name"].as_str(),
        _ => None,
    };
    name.map_or_else(|| item.to_string(), str::to_lowercase)
}
