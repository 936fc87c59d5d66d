//! Following one kind, and keeping only what matters of each object.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::future::ready;

use futures::{Stream, StreamExt};
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;

/// The server must end a watch before the client takes its silence for a broken connection.
const WATCH_SECONDS: u32 = 45;
/// Whole objects are held a page at a time.
const PAGE: u32 = 100;

pub(crate) enum Update<T> {
    All(BTreeMap<String, T>),
    One(String, Option<T>),
}

pub(crate) struct Mirror<T> {
    pub(crate) items: BTreeMap<String, T>,
    pub(super) is_listed: bool,
}

/// `keep` gives `None` for an object that is of no interest. The stream never ends.
pub(super) fn feed<K, T>(
    api: Api<K>,
    config: Config,
    keep: impl Fn(K) -> Option<T>,
) -> impl Stream<Item = Update<T>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let (path, mut listing) = (api.resource_url().to_owned(), BTreeMap::new());
    let events = watcher(api, config.timeout(WATCH_SECONDS).page_size(PAGE)).default_backoff();
    events.filter_map(move |event| {
        ready(match event {
            Ok(Event::Apply(object)) => Some(Update::One(key(&object), keep(object))),
            Ok(Event::Delete(object)) => Some(Update::One(key(&object), None)),
            Ok(Event::InitDone) => Some(Update::All(std::mem::take(&mut listing))),
            Ok(Event::Init) => {
                listing.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                let key = key(&object);
                listing.extend(keep(object).map(|it| (key, it)));
                None
            }
            Err(error) => {
                tracing::warn!(path, %error, "a watch has failed, and is begun again");
                None
            }
        })
    })
}

fn key(object: &impl ResourceExt) -> String {
    let namespace = object.namespace().filter(|it| !it.is_empty());
    namespace.map(|it| it + "/").unwrap_or_default() + &object.name_any()
}

impl<T> Default for Mirror<T> {
    fn default() -> Self {
        Self {
            items: BTreeMap::new(),
            is_listed: false,
        }
    }
}

impl<T: PartialEq> Mirror<T> {
    /// Returns whether anything has changed.
    pub(super) fn take_in(&mut self, update: Update<T>) -> bool {
        match update {
            Update::All(items) => {
                self.is_listed = true;
                std::mem::replace(&mut self.items, items) != self.items
            }
            Update::One(key, item) if self.items.get(&key) == item.as_ref() => false,
            Update::One(key, item) => {
                self.items.remove(&key);
                self.items.extend(item.map(|it| (key, it)));
                true
            }
        }
    }
}
