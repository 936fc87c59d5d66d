//! One object of a platform, and its name.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use clusterwright_engine::Key;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// On the objects that a platform has created. Only those are ever deleted.
pub(crate) const OWNER_LABEL: &str = "clusterwright.io/platform";
/// Holds the digest of the manifest that was last applied.
pub(crate) const DIGEST_ANNOTATION: &str = "clusterwright.io/manifest";
/// How many seconds a Job stays after its end, so that its outcome is seen.
const SHORTEST_STAY: u64 = 60;

pub(crate) const DEFINITION: &str = "CustomResourceDefinition";

/// Tells an object from all others, under any version of its API. It is stored as
/// `GROUP/KIND/NAMESPACE/NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Name {
    pub(crate) group: String,
    pub(crate) kind: String,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Object {
    pub(crate) name: Name,
    pub(crate) manifest: Value,
    /// The file and line, or the chart, that it comes from.
    pub(crate) origin: String,
    /// JSON pointers to the values that its chart makes up anew each time.
    pub(crate) volatile: Vec<String>,
    pub(crate) hook: Option<Hook>,
}

/// An object that a chart wants made when its release changes, and not kept in line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Hook {
    pub(crate) is_before: bool,
    pub(crate) weight: i64,
    pub(crate) goes_on_success: bool,
}

/// When an object is written within its step. Those of one wave go together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wave {
    Foundations,
    /// By weight, and those that run after those that do not.
    HooksBefore(i64, bool),
    /// A token's Secret is deleted if its account is missing.
    Accounts,
    /// What a new pod reads only once.
    Settings,
    Rest,
    HooksAfter(i64, bool),
}

impl Name {
    pub(crate) fn of(manifest: &Value) -> Self {
        Self {
            group: group_of(text(&manifest["apiVersion"])).to_owned(),
            kind: text(&manifest["kind"]).to_owned(),
            namespace: manifest["metadata"]["namespace"]
                .as_str()
                .map(str::to_owned),
            name: text(&manifest["metadata"]["name"]).to_owned(),
        }
    }

    /// Its kind, if Kubernetes itself has that. Anyone's own kind may have the same name.
    pub(crate) fn built_in_kind(&self) -> Option<&str> {
        let is_built_in = !self.group.contains('.') || self.group.ends_with(".k8s.io");
        is_built_in.then_some(&self.kind)
    }

    pub(crate) fn is(&self, kind: &str) -> bool {
        self.built_in_kind() == Some(kind)
    }

    pub(crate) fn is_foundation(&self) -> bool {
        self.is("Namespace") || self.is(DEFINITION)
    }

    pub(crate) fn key(&self) -> Key {
        Key::new(crate::OBJECT, self.to_string())
    }
}

/// Such as `deployment/shop/web` or `widget.example.com/one`.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind.to_lowercase())?;
        if self.built_in_kind().is_none() {
            write!(f, ".{}", self.group)?;
        }
        self.namespace
            .iter()
            .try_for_each(|it| write!(f, "/{it}"))?;
        write!(f, "/{}", self.name)
    }
}

impl From<Name> for String {
    fn from(it: Name) -> Self {
        [it.group, it.kind, it.namespace.unwrap_or_default(), it.name].join("/")
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let [group, kind, namespace, name] = Vec::from_iter(text.splitn(4, '/'))[..] else {
            return Err(format!("{text} names no object"));
        };
        Ok(Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
            namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
            name: name.to_owned(),
        })
    }
}

impl Object {
    pub(crate) fn new(manifest: Value, origin: String) -> Self {
        Self {
            name: Name::of(&manifest),
            manifest,
            origin,
            volatile: Vec::new(),
            hook: None,
        }
    }

    pub(crate) fn api_version(&self) -> &str {
        text(&self.manifest["apiVersion"])
    }

    pub(crate) fn wave(&self) -> Wave {
        let runs = self.name.is("Job") || self.name.is("Pod");
        match (&self.hook, self.name.built_in_kind()) {
            _ if self.name.is_foundation() => Wave::Foundations,
            (Some(hook), _) if hook.is_before => Wave::HooksBefore(hook.weight, runs),
            (Some(hook), _) => Wave::HooksAfter(hook.weight, runs),
            (None, Some("ServiceAccount")) => Wave::Accounts,
            (None, Some("ConfigMap" | "Secret")) => Wave::Settings,
            (None, _) => Wave::Rest,
        }
    }

    /// The same for every rendering of the same files and values.
    pub(crate) fn digest(&self) -> String {
        let mut steady = self.manifest.clone();
        for pointer in &self.volatile {
            steady.pointer_mut(pointer).map(Value::take);
        }
        steady.sort_all_objects();
        crate::digest(steady.to_string())
    }

    /// What is sent. An object that was there before the platform does not become the platform's.
    pub(crate) fn marked(&self, live: Option<&Value>, platform: &str) -> Value {
        let mut manifest = self.manifest.clone();
        manifest["metadata"]["annotations"][DIGEST_ANNOTATION] = json!(self.digest());
        if live.is_none_or(is_ours) {
            manifest["metadata"]["labels"][OWNER_LABEL] = json!(platform);
        }
        manifest
    }
}

pub(crate) fn is_ours(live: &Value) -> bool {
    live["metadata"]["labels"][OWNER_LABEL].is_string()
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// What leads to a key in a JSON pointer.
pub(crate) fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Takes out what the server writes, and puts the rest in the form that it keeps.
pub(crate) fn normalise(manifest: &mut Value) {
    let name = Name::of(manifest);
    if name.is(DEFINITION) {
        // In a schema, a null can be a value.
        drop_nulls(&mut manifest["metadata"]);
    } else {
        drop_nulls(manifest);
    }
    let Some(fields) = manifest.as_object_mut() else {
        return;
    };
    fields.remove("status");
    if fields.contains_key("aggregationRule") && name.is("ClusterRole") {
        fields.remove("rules");
    }
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        for written in [
            "creationTimestamp",
            "generation",
            "managedFields",
            "resourceVersion",
            "selfLink",
            "uid",
        ] {
            metadata.remove(written);
        }
    }
    if name.is("Job")
        && let Some(time) = fields
            .get_mut("spec")
            .and_then(|it| it.get_mut("ttlSecondsAfterFinished"))
        && time.as_u64().is_some_and(|it| it < SHORTEST_STAY)
    {
        *time = json!(SHORTEST_STAY);
    }
    // The server does not keep `stringData`, so it could tell neither drift nor a removed key.
    if name.is("Secret")
        && let Some(Value::Object(plain)) = fields.remove("stringData")
    {
        let data = fields.entry("data").or_insert(json!({}));
        for (key, value) in plain {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            data.as_object_mut()
                .map(|it| it.insert(key, json!(BASE64.encode(value))));
        }
    }
}

/// An empty `caBundle` is a place for a certificate injector to fill.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, it| !it.is_null() && (key != "caBundle" || it != ""));
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
