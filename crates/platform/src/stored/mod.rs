//! What is kept about a platform. Every later release must be able to read it.
//!
//! The ledger and the keys are in the cluster, so they need no record, and a restored snapshot of
//! etcd brings them back in step with the objects.

mod archive;
mod keys;
mod ledger;

use clusterwright_k8s::{Collection, Kubernetes, ServedKind};
use serde_json::{Value, json};

pub use self::archive::{Archive, ArchivedStep};
pub(crate) use self::keys::Keys;
pub(crate) use self::ledger::Ledger;

const NAMESPACE: &str = "kube-system";
/// Of the ledger's ConfigMap, and of the keys' Secret.
const NAME: &str = "clusterwright-platform";

fn home_of(kubernetes: &Kubernetes, kind: &str) -> Collection {
    kubernetes.collection(&ServedKind::built_in("v1", kind), Some(NAMESPACE))
}

fn holding(kind: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": NAME, "namespace": NAMESPACE}, "data": data})
}
