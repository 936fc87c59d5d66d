//! Namespaces: each has a default ServiceAccount, and goes only after all that is in it.

use serde_json::json;

use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::store::{Kind, Store, Stored};

/// The namespaces that the API server refuses to delete.
pub const PERMANENT: [&str; 3] = ["default", "kube-public", "kube-system"];

pub(in crate::kubernetes::simulated) fn create_usual(store: &mut Store) {
    for name in PERMANENT.into_iter().chain(["kube-node-lease"]) {
        ensure(store, name);
    }
}

pub(in crate::kubernetes::simulated) fn ensure(store: &mut Store, name: &str) {
    let namespace = json!({"metadata": {"name": name}});
    store.create(Kind::Namespace, namespace).ok();
}

pub(super) fn reconcile(store: &mut Store, namespace: &Stored) {
    if !namespace.deleting {
        let account = json!({"metadata": {"name": "default", "namespace": namespace.name()}});
        return drop(store.create(Kind::ServiceAccount, account));
    }
    let objects = store.everything();
    let contents = objects.filter(|object| object.namespace() == namespace.name());
    let contents = Vec::from_iter(contents.cloned());
    if contents.is_empty() {
        store.merge(namespace, &json!({"spec": {"finalizers": null}}));
    }
    for object in contents {
        store.delete(&object, None);
    }
}
