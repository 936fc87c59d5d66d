//! One look at the mirror: the writes that it calls for, and what is still being waited for.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::error::{Error, Result};
use crate::kubernetes::object::Object;
use crate::kubernetes::real::client::Client;

const WRITES_AT_ONCE: usize = 8;

/// The mirror may lag, so each write is safe to repeat.
enum Write {
    Create(Value),
    /// The object, a subresource and a merge patch.
    Patch(Value, &'static str, Value),
    Delete(Value),
    Evict(Value),
    /// A pod and its node.
    Bind(Value, String),
}

/// By an object's UID and what it waits for.
type Deadlines = BTreeMap<(String, String), Instant>;

#[derive(Default)]
pub(super) struct Pass {
    writes: Vec<Write>,
    earlier: Deadlines,
    deadlines: Deadlines,
    /// Whether another pass is needed even if nothing changes.
    pub(super) unfinished: bool,
}

impl Pass {
    /// Starts the next pass, which continues only the waits that it asks about again.
    pub(super) fn restart(&mut self) {
        self.earlier = std::mem::take(&mut self.deadlines);
        self.unfinished = false;
    }

    pub(super) fn is_due(&self) -> bool {
        let now = Instant::now();
        self.unfinished || self.deadlines.values().any(|deadline| *deadline <= now)
    }

    /// Whether `time` has passed since this was first asked about `object`.
    pub(super) fn has_waited(&mut self, object: &Value, what: &str, time: Duration) -> bool {
        let (key, now) = ((object.uid().to_owned(), what.to_owned()), Instant::now());
        let deadline = self.earlier.get(&key).copied().unwrap_or(now + time);
        self.deadlines.insert(key, deadline);
        deadline <= now
    }

    pub(super) fn create(&mut self, object: Value) {
        self.writes.push(Write::Create(object));
    }

    /// Patches `object`, unless it has changed since the mirror showed it.
    pub(super) fn patch(&mut self, object: &Value, subresource: &'static str, mut patch: Value) {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        self.writes
            .push(Write::Patch(object.clone(), subresource, patch));
    }

    pub(super) fn report(&mut self, object: &Value, status: Value) {
        self.patch(object, "/status", json!({"status": status}));
    }

    pub(super) fn delete(&mut self, object: &Value) {
        self.writes.push(Write::Delete(object.clone()));
    }

    pub(super) fn evict(&mut self, pod: &Value) {
        self.writes.push(Write::Evict(pod.clone()));
    }

    pub(super) fn bind(&mut self, pod: &Value, node: &str) {
        self.writes.push(Write::Bind(pod.clone(), node.to_owned()));
    }

    /// Makes the writes. One that fails never holds up the others.
    pub(super) async fn send(&mut self, client: &Client) -> Vec<Error> {
        let writes = stream::iter(std::mem::take(&mut self.writes));
        let outcomes = writes.map(|write| write.send(client));
        let outcomes: Vec<_> = outcomes.buffer_unordered(WRITES_AT_ONCE).collect().await;
        let errors = Vec::from_iter(outcomes.into_iter().filter_map(Result::err));
        self.unfinished |= !errors.is_empty();
        errors
    }
}

impl Write {
    async fn send(self, client: &Client) -> Result<Value> {
        match self {
            Self::Create(object) => client.create(&object).await,
            Self::Patch(object, subresource, patch) => {
                client.offer(&object, subresource, &patch).await
            }
            Self::Delete(object) => client.delete(&object).await,
            Self::Evict(pod) => client.evict(&pod).await,
            Self::Bind(pod, node) => client.bind(&pod, &node).await,
        }
    }
}
