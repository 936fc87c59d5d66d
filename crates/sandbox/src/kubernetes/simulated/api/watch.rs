//! Watches. Each ends with its first events, and the client starts another from there.

use std::time::Duration;

use serde_json::{Value, json};

use super::Query;
use super::selection::Selection;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::{Change, Store};

/// The shortest time that an API server keeps a watch whose client names none.
const DEFAULT_TIMEOUT: u32 = 1800;

pub struct Watch {
    selection: Selection,
    /// The last revision that has been looked at. With none, the watch starts with all objects.
    seen: Option<u32>,
    bookmarks: bool,
    /// When it ends, on the store's clock.
    pub deadline: Duration,
}

impl Watch {
    pub(super) fn new(store: &Store, selection: Selection, query: &Query) -> Result<Self, Refusal> {
        if query.flag("sendInitialEvents") {
            return Err(Refusal::invalid("sendInitialEvents is not simulated"));
        }
        let timeout = query.number("timeoutSeconds")?.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Self {
            selection,
            seen: query.number("resourceVersion")?,
            bookmarks: query.flag("allowWatchBookmarks"),
            deadline: store.clock + Duration::from_secs(timeout.into()),
        })
    }

    /// The events since the last call, one to a line.
    pub(in crate::kubernetes::simulated) fn events(&mut self, store: &Store) -> String {
        let events = self.stored_events(store);
        self.selection
            .kind
            .convert(events, &self.selection.api_version)
    }

    fn stored_events(&mut self, store: &Store) -> String {
        let kind = self.selection.kind;
        let Some(seen) = self.seen.replace(store.revision) else {
            let mut objects = Vec::from_iter(store.list(kind));
            objects.retain(|object| self.selection.includes(object));
            objects.sort_by_key(|object| object.revision);
            return objects.iter().map(|it| line("ADDED", it)).collect();
        };
        match store.log.since(kind, seen) {
            Ok(changes) => changes.filter_map(|change| self.event(change)).collect(),
            // The API server sends this as an event, under status 200.
            Err(expired) => line("ERROR", &expired.into_status()),
        }
    }

    /// The body of a watch that ends with no events.
    pub fn farewell(&self) -> String {
        let Some(seen) = self.seen.filter(|_| self.bookmarks) else {
            return String::new();
        };
        let bookmark = json!({
            "apiVersion": self.selection.api_version,
            "kind": self.selection.kind.name(),
            "metadata": {"resourceVersion": seen.to_string()},
        });
        line("BOOKMARK", &bookmark)
    }

    /// An object that enters or leaves the selection looks added or deleted.
    fn event(&self, change: &Change) -> Option<String> {
        let before = change.before.as_ref();
        let before = before.filter(|before| self.selection.includes(before));
        let stays = !change.gone && self.selection.includes(&change.after);
        match (before, stays) {
            (None, false) => None,
            (None, true) => Some(line("ADDED", &change.after)),
            (Some(_), true) => Some(line("MODIFIED", &change.after)),
            (Some(_), false) if change.gone => Some(line("DELETED", &change.after)),
            (Some(before), false) => {
                let mut last = before.json.clone();
                last["metadata"]["resourceVersion"] = json!(change.after.revision.to_string());
                Some(line("DELETED", &last))
            }
        }
    }
}

fn line(kind: &str, object: &Value) -> String {
    format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n")
}
