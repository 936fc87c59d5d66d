//! What references stand for, and keeping the secret ones out of sight.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use clusterwright_spec::Resolver;
use serde_json::Value;

pub(crate) const HIDDEN: &str = "(secret)";
/// A Secret also holds the likes of `admin` and `5432`, which would blot out too much.
const SHORTEST_SECRET: usize = 8;

/// What a cluster tells its platform.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// By names such as `cluster.region`. One that is yet to come about has no value.
    pub values: BTreeMap<String, Option<String>>,
    /// Whether the cloud itself adds nodes for pods that find none.
    pub adds_nodes: bool,
}

#[derive(Default)]
pub(crate) struct Values {
    known: BTreeMap<String, Option<String>>,
    secrets: BTreeSet<String>,
    has_given_pending: AtomicBool,
}

impl Values {
    pub(crate) fn set(&mut self, name: String, value: Option<String>) {
        if name.starts_with("secrets.") {
            value.iter().for_each(|it| self.conceal(it));
        }
        self.known.insert(name, value);
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.known.get(name)?.as_deref()
    }

    /// Whether a stand-in has been given for a value since this was last asked.
    pub(crate) fn take_pending(&self) -> bool {
        self.has_given_pending.swap(false, Ordering::Relaxed)
    }

    /// Also in the forms that charts give it: by `b64enc`, `quote`, `toJson` and `urlquery`.
    pub(crate) fn conceal(&mut self, secret: &str) {
        if secret.is_empty() {
            return;
        }
        let quoted = Value::from(secret).to_string();
        let quoted = quoted[1..quoted.len() - 1].to_owned();
        let json = (quoted.replace('&', "\\u0026").replace('<', "\\u003c")).replace('>', "\\u003e");
        let query = secret.bytes().map(|byte| match byte {
            b' ' => "+".to_owned(),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => {
                char::from(byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        });
        self.secrets.extend([
            secret.to_owned(),
            BASE64.encode(secret),
            quoted,
            json,
            query.collect(),
        ]);
    }

    /// Conceals the values of a Secret, wherever else they turn up.
    pub(crate) fn conceal_data(&mut self, secret: &Value) {
        for encoded in secret["data"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.values())
        {
            let plain = decode(encoded).filter(|it| it.len() >= SHORTEST_SECRET);
            plain.iter().for_each(|it| self.conceal(it));
        }
    }

    pub(crate) fn reveals(&self, text: &str) -> bool {
        self.secrets.iter().any(|it| text.contains(it))
    }

    pub(crate) fn is_revealed_in(&self, value: &Value) -> bool {
        let mut redacted = value.clone();
        self.redact_all(&mut redacted);
        redacted != *value
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut found = Vec::from_iter(self.secrets.iter().filter(|it| text.contains(*it)));
        // One may be a part of another.
        found.sort_by_key(|it| std::cmp::Reverse(it.len()));
        found.iter().fold(text.to_owned(), |text, secret| {
            text.replace(*secret, HIDDEN)
        })
    }

    pub(crate) fn redact_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|it| self.redact_all(it)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.redact_all(it)),
            _ => {}
        }
    }
}

impl Resolver for Values {
    fn value(&self, name: &str) -> Option<String> {
        Some(self.known.get(name)?.clone().unwrap_or_else(|| {
            self.has_given_pending.store(true, Ordering::Relaxed);
            format!("(new {name})")
        }))
    }

    fn names(&self) -> Vec<&str> {
        self.known.keys().map(String::as_str).collect()
    }
}

/// One value of a Secret.
pub(crate) fn decode(encoded: &Value) -> Option<String> {
    let bytes = BASE64.decode(encoded.as_str()?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
