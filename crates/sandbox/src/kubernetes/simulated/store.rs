//! A cluster's objects, and the rules for writing them that hold for every caller.

use std::collections::BTreeMap;
use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::status::Refusal;
use crate::kubernetes::object::{Object, timestamp};

/// The start of 2026, which is when every simulation begins.
const EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// The kinds that are simulated, spelled as Kubernetes spells them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Node,
    Pod,
    Service,
    Ingress,
    Deployment,
    DaemonSet,
    PodDisruptionBudget,
}

impl Kind {
    pub(super) const ALL: [Self; 7] = [
        Self::Node,
        Self::Pod,
        Self::Service,
        Self::Ingress,
        Self::Deployment,
        Self::DaemonSet,
        Self::PodDisruptionBudget,
    ];

    pub(super) fn of(object: &Value) -> Option<Self> {
        let mut kinds = Self::ALL.into_iter();
        kinds.find(|kind| object["kind"] == format!("{kind:?}"))
    }

    pub(super) fn plural(self) -> &'static str {
        match self {
            Self::Node => "nodes",
            Self::Pod => "pods",
            Self::Service => "services",
            Self::Ingress => "ingresses",
            Self::Deployment => "deployments",
            Self::DaemonSet => "daemonsets",
            Self::PodDisruptionBudget => "poddisruptionbudgets",
        }
    }

    pub(super) fn api_version(self) -> &'static str {
        match self {
            Self::Node | Self::Pod | Self::Service => "v1",
            Self::Ingress => "networking.k8s.io/v1",
            Self::Deployment | Self::DaemonSet => "apps/v1",
            Self::PodDisruptionBudget => "policy/v1",
        }
    }
}

#[derive(Clone)]
pub(super) struct Store {
    cluster: String,
    /// By kind, then by full name.
    objects: [BTreeMap<String, Value>; Kind::ALL.len()],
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
            revision: 0,
            clock,
        }
    }

    pub(super) fn now(&self) -> String {
        timestamp(EPOCH + self.clock)
    }

    pub(super) fn list(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects[kind as usize].values()
    }

    /// A copy of the objects, to go through while writing.
    pub(super) fn snapshot(&self, kind: Kind) -> Vec<Value> {
        self.list(kind).cloned().collect()
    }

    pub(super) fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<&Value, Refusal> {
        let object = self.objects[kind as usize].get(&format!("{namespace}/{name}"));
        object.ok_or_else(|| Refusal::not_found(format!("{} {name:?} not found", kind.plural())))
    }

    pub(super) fn create(&mut self, kind: Kind, mut object: Value) -> Result<Value, Refusal> {
        check_shape(&object)?;
        let digest = Sha256::digest(format!("{}/{}", self.cluster, self.revision));
        let [a, b, c, d, e] = [0..4, 4..6, 6..8, 8..10, 10..16].map(|at| hex::encode(&digest[at]));
        if object.name().is_empty() {
            let prefix = object["metadata"]["generateName"].as_str();
            let prefix = prefix.ok_or_else(|| Refusal::invalid("metadata.name: Required value"))?;
            object["metadata"]["name"] = json!(format!("{prefix}{a}"));
        }
        if kind != Kind::Node && object.namespace().is_empty() {
            object["metadata"]["namespace"] = json!("default");
        }
        if self.get(kind, object.namespace(), object.name()).is_ok() {
            let message = format!("{} {:?} already exists", kind.plural(), object.name());
            return Err(Refusal::new(StatusCode::CONFLICT, "AlreadyExists", message));
        }
        object["apiVersion"] = json!(kind.api_version());
        object["kind"] = json!(format!("{kind:?}"));
        object["metadata"]["uid"] = json!(format!("{a}-{b}-{c}-{d}-{e}"));
        object["metadata"]["creationTimestamp"] = json!(self.now());
        object["metadata"]["generation"] = json!(1);
        match kind {
            Kind::Node => {}
            Kind::Pod => object["status"] = json!({"phase": "Pending"}),
            _ => object["status"] = json!({}),
        }
        Ok(self.write(kind, object))
    }

    /// Replaces `old`, the stored object, with `new`.
    pub(super) fn update(&mut self, kind: Kind, old: &Value, mut new: Value) -> Value {
        if new["spec"] != old["spec"] {
            let generation = old["metadata"]["generation"].as_u64().unwrap_or_default();
            new["metadata"]["generation"] = json!(generation + 1);
        }
        if new == *old {
            new
        } else {
            self.write(kind, new)
        }
    }

    /// Applies a controller's merge patch to the stored `object`.
    pub(super) fn merge(&mut self, kind: Kind, object: &Value, patch: &Value) -> Value {
        let mut patched = object.clone();
        json_patch::merge(&mut patched, patch);
        self.update(kind, object, patched)
    }

    /// Marks the stored `object` as deleted. A pod on a node stays until its kubelet has stopped it,
    /// unless `grace` is zero.
    pub(super) fn delete(&mut self, kind: Kind, object: &Value, grace: Option<u64>) -> Value {
        let finished = matches!(object["status"]["phase"].text(), "Succeeded" | "Failed");
        let grace = if object["spec"]["nodeName"].is_string() && !finished {
            let own = object["spec"]["terminationGracePeriodSeconds"].as_u64();
            grace.or(own).unwrap_or(30)
        } else {
            0
        };
        if object.is_deleting() && grace > 0 {
            return object.clone();
        }
        let deadline = (EPOCH + self.clock).checked_add(Duration::from_secs(grace));
        let marks = json!({"metadata": {
            "deletionTimestamp": timestamp(deadline.unwrap_or(Timestamp::MAX)),
            "deletionGracePeriodSeconds": grace,
        }});
        self.merge(kind, object, &marks)
    }

    /// Stores `object`, or drops it if it is deleted and nothing holds it back.
    fn write(&mut self, kind: Kind, mut object: Value) -> Value {
        self.revision += 1;
        object["metadata"]["resourceVersion"] = json!(self.revision.to_string());
        let objects = &mut self.objects[kind as usize];
        if object["metadata"]["deletionGracePeriodSeconds"] == 0
            && object["metadata"]["finalizers"].items().is_empty()
        {
            objects.remove(&object.full_name());
        } else {
            objects.insert(object.full_name(), object.clone());
        }
        object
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
