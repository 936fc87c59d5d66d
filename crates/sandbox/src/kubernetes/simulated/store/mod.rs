//! A cluster's objects, and the rules for writing them that hold for every caller.

mod admission;
mod contents;
mod kind;
mod log;
mod managers;
mod record;
mod resources;
mod served;
mod timers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::admission::{FARGATE_KUBELET, FARGATE_SCHEDULER};
pub use self::contents::Contents;
use self::kind::ByKind;
pub use self::kind::{Custom, Kind};
pub use self::log::{Change, Log};
pub use self::record::{Record, Stored};
pub use self::resources::Resources;
use self::served::Definition;
pub use self::timers::{Task, Timers, Wait};
use super::status::Refusal;
use crate::kubernetes::object::{Object, timestamp};
use crate::provider::FargateProfile;

/// The start of 2026, which is when every simulation begins.
const EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// The finalizer that keeps a deleted CustomResourceDefinition until its objects have gone.
pub const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// Objects by their full names.
pub type Shelf = BTreeMap<Arc<str>, Stored>;

/// What else an object can be found by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Node(Kind, String),
    Owner(String),
}

#[derive(Clone)]
pub(super) struct Store {
    cluster: String,
    objects: ByKind<Shelf>,
    linked: BTreeMap<Link, Shelf>,
    /// By the name that a CustomResourceDefinition of the kind has.
    pub(super) definitions: BTreeMap<String, Definition>,
    pub(super) log: Log,
    /// The changes that the controllers have yet to hear of.
    pub(super) news: Vec<Change>,
    pub(super) timers: Timers,
    /// The active ones, which new pods are matched against.
    pub(super) fargate_profiles: Vec<FargateProfile>,
    /// The API server's version, such as `v1.34.0`.
    pub(super) version: String,
    /// Grows with every write.
    pub(super) revision: u32,
    /// The time since the simulation began.
    pub(super) clock: Duration,
}

impl Store {
    pub(super) fn new(cluster: String, clock: Duration) -> Self {
        Self {
            cluster,
            objects: Default::default(),
            linked: BTreeMap::new(),
            definitions: BTreeMap::new(),
            version: String::new(),
            log: Log::default(),
            news: Vec::new(),
            timers: Timers::default(),
            fargate_profiles: Vec::new(),
            // To a client, version 0 means "any".
            revision: 1,
            clock,
        }
    }

    pub(super) fn time(&self) -> Timestamp {
        EPOCH + self.clock
    }

    pub(super) fn now(&self) -> String {
        timestamp(self.time())
    }

    /// Whether `time` has passed since this was first asked. If not, `object` is looked at then.
    pub(super) fn has_waited(&mut self, object: &Record, wait: Wait, time: Duration) -> bool {
        self.timers.has_waited(self.clock, object, wait, time)
    }

    pub(super) fn shelf(&self, kind: Kind) -> &Shelf {
        self.objects.get(kind)
    }

    pub(super) fn everything(&self) -> impl Iterator<Item = &Stored> {
        self.objects.values().flat_map(Shelf::values)
    }

    pub(super) fn list(&self, kind: Kind) -> impl Iterator<Item = &Stored> {
        self.shelf(kind).values()
    }

    /// The pods or attachments on a node. Pods that have none yet are on the node with no name.
    pub(super) fn on_node(
        &self,
        kind: Kind,
        node: &str,
    ) -> impl Iterator<Item = &Stored> + use<'_> {
        let shelf = self.linked.get(&Link::Node(kind, node.to_owned()));
        shelf.into_iter().flat_map(Shelf::values)
    }

    /// The objects that `owner` controls.
    pub(super) fn owned_by(&self, owner: &Record) -> Vec<Stored> {
        let shelf = self.linked.get(&Link::Owner(owner.uid().to_owned()));
        shelf.into_iter().flat_map(Shelf::values).cloned().collect()
    }

    /// The object that controls `object`.
    pub(super) fn owner_of(&self, object: &Record) -> Option<&Stored> {
        let (kind, key) = object.owner.as_ref()?;
        let owner = self.find(*kind, key);
        owner.filter(|owner| owner.uid() == object.owner_uid)
    }

    pub(super) fn find(&self, kind: Kind, full_name: &str) -> Option<&Stored> {
        self.shelf(kind).get(full_name)
    }

    /// An object of a kind that has no namespaces.
    pub(super) fn named(&self, kind: Kind, name: &str) -> Option<&Stored> {
        self.find(kind, &["/", name].concat())
    }

    pub(super) fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Stored, Refusal> {
        let object = self.find(kind, &format!("{namespace}/{name}")).cloned();
        object.ok_or_else(|| Refusal::not_found(format!("{} {name:?} not found", kind.plural())))
    }

    pub(super) fn create(&mut self, kind: Kind, mut object: Value) -> Result<Stored, Refusal> {
        check_shape(&object)?;
        let digest = Sha256::digest(format!("{}/{}", self.cluster, self.revision));
        let [a, b, c, d, e] = [0..4, 4..6, 6..8, 8..10, 10..16].map(|at| hex::encode(&digest[at]));
        if object.name().is_empty() {
            let prefix = object["metadata"]["generateName"].as_str();
            let prefix = prefix.ok_or_else(|| Refusal::invalid("metadata.name: Required value"))?;
            object["metadata"]["name"] = json!(format!("{prefix}{a}"));
        }
        if kind.is_namespaced() && object.namespace().is_empty() {
            object["metadata"]["namespace"] = json!("default");
        }
        if self.get(kind, object.namespace(), object.name()).is_ok() {
            let message = format!("{} {:?} already exists", kind.plural(), object.name());
            return Err(Refusal::new(StatusCode::CONFLICT, "AlreadyExists", message));
        }
        object["apiVersion"] = json!(kind.api_version());
        object["kind"] = json!(kind.name());
        object["metadata"]["uid"] = json!(format!("{a}-{b}-{c}-{d}-{e}"));
        object["metadata"]["creationTimestamp"] = json!(self.now());
        object["metadata"]["generation"] = json!(1);
        if let Some(status) = kind.first_status() {
            object["status"] = status;
        }
        admission::amend(self, kind, &mut object);
        admission::encode_secret(kind, &mut object);
        omit_empty(&mut object);
        Ok(self.write(kind, None, object))
    }

    /// Replaces `old`, the stored object, with `new`.
    pub(super) fn update(&mut self, old: &Stored, mut new: Value) -> Stored {
        admission::encode_secret(old.kind, &mut new);
        omit_empty(&mut new);
        if new["spec"] != old["spec"] {
            let generation = old["metadata"]["generation"].as_u64().unwrap_or_default();
            new["metadata"]["generation"] = json!(generation + 1);
        } else if new == old.json {
            return old.clone();
        }
        self.write(old.kind, Some(old), new)
    }

    /// Applies a controller's merge patch to the stored `object`.
    pub(super) fn merge(&mut self, object: &Stored, patch: &Value) -> Stored {
        let mut patched = object.json.clone();
        json_patch::merge(&mut patched, patch);
        self.update(object, patched)
    }

    pub(super) fn set_status(&mut self, object: &Stored, status: Value) {
        if object["status"] != status {
            let mut new = object.json.clone();
            new["status"] = status;
            self.write(object.kind, Some(object), new);
        }
    }

    /// Marks the stored `object` as deleted. A pod on a node stays until its kubelet has stopped it,
    /// unless `grace` is zero.
    pub(super) fn delete(&mut self, object: &Stored, grace: Option<u64>) -> Stored {
        let grace = if object.kind == Kind::Pod && !object.node.is_empty() && !object.finished {
            let own = object["spec"]["terminationGracePeriodSeconds"].as_u64();
            grace.or(own).unwrap_or(30)
        } else {
            0
        };
        let earlier = object["metadata"]["deletionGracePeriodSeconds"].as_u64();
        if earlier.is_some_and(|earlier| earlier <= grace) {
            return object.clone();
        }
        let deadline = self.time().checked_add(Duration::from_secs(grace));
        let mut marks = json!({"metadata": {
            "deletionTimestamp": timestamp(deadline.unwrap_or(Timestamp::MAX)),
            "deletionGracePeriodSeconds": grace,
        }});
        if object.kind == Kind::Namespace {
            marks["status"] = json!({"phase": "Terminating"});
        }
        if object.kind == Kind::CustomResourceDefinition {
            let others = object["metadata"]["finalizers"].items();
            marks["metadata"]["finalizers"] = [others, &[json!(CLEANUP)]].concat().into();
        }
        self.merge(object, &marks)
    }

    /// Stores `object`, or drops it if it is deleted and nothing holds it back.
    fn write(&mut self, kind: Kind, before: Option<&Stored>, mut object: Value) -> Stored {
        self.revision += 1;
        object["metadata"]["resourceVersion"] = json!(self.revision.to_string());
        let gone = object["metadata"]["deletionGracePeriodSeconds"] == 0
            && object["metadata"]["finalizers"].is_null()
            && object["spec"]["finalizers"].is_null();
        let after = Arc::new(Record::new(kind, self.revision, object));
        for link in before.into_iter().flat_map(|before| links(before)) {
            self.linked.entry(link).or_default().remove(&after.key);
        }
        if gone {
            self.objects.get_mut(kind).remove(&after.key);
            self.timers.forget(&after);
        } else {
            self.objects
                .get_mut(kind)
                .insert(after.key.clone(), after.clone());
            for link in links(&after) {
                let shelf = self.linked.entry(link).or_default();
                shelf.insert(after.key.clone(), after.clone());
            }
        }
        let change = Change {
            before: before.cloned(),
            after: after.clone(),
            gone,
        };
        self.log.push(change.clone());
        self.news.push(change);
        after
    }
}

fn links(object: &Record) -> impl Iterator<Item = Link> {
    let node = matches!(object.kind, Kind::Pod | Kind::VolumeAttachment)
        .then(|| Link::Node(object.kind, object.node.clone()));
    let owner = (!object.owner_uid.is_empty()).then(|| Link::Owner(object.owner_uid.clone()));
    node.into_iter().chain(owner)
}

/// Drops the empty values that the API server never sends, and that a JSON patch cannot rely on.
fn omit_empty(object: &mut Value) {
    for part in ["metadata", "spec"] {
        let Some(Value::Object(fields)) = object.get_mut(part) else {
            continue;
        };
        fields.retain(|name, value| match value {
            Value::Null => false,
            Value::Bool(false) => name != "unschedulable",
            Value::Array(items) => !items.is_empty(),
            Value::Object(map) => part == "spec" || !map.is_empty(),
            _ => true,
        });
    }
}

/// Refuses JSON that cannot be a Kubernetes object.
pub(super) fn check_shape(object: &Value) -> Result<(), Refusal> {
    if object["metadata"].is_object() {
        Ok(())
    } else {
        Err(Refusal::bad_request("the object has no metadata"))
    }
}

/// Checks the `uid` and `resourceVersion` that a caller expects `object` to have.
pub(super) fn check_preconditions(object: &Value, expected: &Value) -> Result<(), Refusal> {
    for field in ["uid", "resourceVersion"] {
        let (expected, actual) = (expected[field].text(), object["metadata"][field].text());
        if !expected.is_empty() && expected != actual {
            return Err(Refusal::conflict(format!(
                "Operation cannot be fulfilled on {:?}: its {field} is {actual}, not {expected}",
                object.name()
            )));
        }
    }
    Ok(())
}
