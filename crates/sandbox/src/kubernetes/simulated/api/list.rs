//! Lists, whose pages all show the moment at which the first was read.

use std::borrow::Cow;

use http::StatusCode;
use serde_json::json;

use super::Query;
use super::selection::Selection;
use crate::kubernetes::simulated::status::{Answer, Refusal};
use crate::kubernetes::simulated::store::Store;

pub(super) fn page(store: &Store, selection: &Selection, query: &Query) -> Answer {
    let kind = selection.kind;
    let (revision, last) = match query.text("continue") {
        "" => (store.revision, ""),
        token => token
            .split_once(':')
            .and_then(|(revision, last)| Some((revision.parse().ok()?, last)))
            .ok_or_else(|| Refusal::bad_request("continue key is not valid"))?,
    };
    let mut shelf = Cow::Borrowed(store.shelf(kind));
    for change in store.log.since(kind, revision)?.rev() {
        match &change.before {
            Some(before) => shelf.to_mut().insert(before.key.clone(), before.clone()),
            None => shelf.to_mut().remove(&change.after.key),
        };
    }
    let mut matching = shelf
        .values()
        .filter(|object| *object.key > *last && selection.includes(object));
    let limit = query.number("limit")?.map_or(usize::MAX, |it| it as usize);
    let items: Vec<_> = matching.by_ref().take(limit).collect();
    let mut metadata = json!({"resourceVersion": revision.to_string()});
    if let (Some(last), Some(_)) = (items.last(), matching.next()) {
        metadata["continue"] = json!(format!("{revision}:{}", last.key));
    }
    let items: Vec<_> = items.iter().map(|item| item.to_string()).collect();
    let list = format!(
        r#"{{"apiVersion":"{}","kind":"{}List","metadata":{metadata},"items":[{}]}}"#,
        kind.api_version(),
        kind.name(),
        items.join(",")
    );
    Ok((StatusCode::OK, list))
}
