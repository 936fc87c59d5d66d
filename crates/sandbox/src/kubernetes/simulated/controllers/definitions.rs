//! CustomResourceDefinitions: each makes a kind served, and goes only after that kind's objects.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::{CLEANUP, Custom, Kind, Store, Stored, Wait};

const ESTABLISH: Duration = Duration::from_secs(1);

pub(super) fn reconcile(store: &mut Store, definition: &Stored) {
    if definition.deleting {
        return clean_up(store, definition);
    }
    if !store.has_waited(definition, Wait::Notice, ESTABLISH) {
        return;
    }
    let (spec, stored) = (&definition["spec"], versions(definition, "storage"));
    let api_version = |version: &str| format!("{}/{version}", spec["group"].text());
    let mut served = versions(definition, "served");
    // The first is the preferred one.
    served.sort_by_key(|version| !stored.contains(version));
    let custom = Custom {
        api_version: api_version(stored.first().unwrap_or(&"v1")),
        name: spec["names"]["kind"].text().to_owned(),
        plural: spec["names"]["plural"].text().to_owned(),
        is_namespaced: spec["scope"] == "Namespaced",
    };
    // Objects stay where they are when the storage version moves on.
    let current = store.definitions.get(definition.name());
    let current =
        current.filter(|it| !it.api_versions.is_empty() || store.list(it.kind).next().is_some());
    let karpenters = Kind::from_plural(&custom.plural)
        .filter(|it| it.is_karpenters() && spec["group"] == it.group());
    let kind = current.map(|it| it.kind).or(karpenters);
    store.define(
        kind.unwrap_or_else(|| custom.into()),
        served.into_iter().map(api_version).collect(),
    );
    let status = json!({
        "acceptedNames": spec["names"],
        "storedVersions": stored,
        "conditions": [
            {"type": "NamesAccepted", "status": "True", "reason": "NoConflicts"},
            {"type": "Established", "status": "True", "reason": "InitialNamesAccepted"},
        ],
    });
    store.set_status(definition, status);
}

/// The definition of a kind, if it has one.
pub(super) fn of(store: &Store, kind: Kind) -> Option<&Stored> {
    if !matches!(kind, Kind::Custom(_)) && !kind.is_karpenters() {
        return None;
    }
    let name = format!("{}.{}", kind.plural(), kind.group());
    store.named(Kind::CustomResourceDefinition, &name)
}

/// Checks a new definition, or that a new object's definition is not on its way out.
pub(in crate::kubernetes::simulated) fn admit(
    store: &Store,
    kind: Kind,
    object: &Value,
) -> Result<(), Refusal> {
    if of(store, kind).is_some_and(|it| it.deleting) {
        let message = "create not allowed while custom resource definition is terminating";
        return Err(Refusal::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "MethodNotAllowed",
            message,
        ));
    }
    if kind != Kind::CustomResourceDefinition {
        return Ok(());
    }
    let (spec, name) = (&object["spec"], object.name());
    let fault =
        if name.split_once('.') != Some((spec["names"]["plural"].text(), spec["group"].text())) {
            r#"metadata.name: Invalid value: must be spec.names.plural+"."+spec.group"#
        } else if spec["names"]["kind"].text().is_empty() {
            "spec.names.kind: Required value"
        } else if !["Cluster", "Namespaced"].contains(&spec["scope"].text()) {
            "spec.scope: Required value"
        } else if versions(object, "storage").len() != 1 {
            "spec.versions: Invalid value: must have exactly one version marked as storage version"
        } else {
            return Ok(());
        };
    Err(Refusal::invalid(format!(
        "CustomResourceDefinition.apiextensions.k8s.io {name:?} is invalid: {fault}"
    )))
}

fn versions<'a>(definition: &'a Value, flag: &str) -> Vec<&'a str> {
    let versions = definition["spec"]["versions"].items().iter();
    versions
        .filter(|it| it[flag] == true)
        .map(|it| it["name"].text())
        .collect()
}

fn clean_up(store: &mut Store, definition: &Stored) {
    if let Some(kind) = store.definitions.get(definition.name()).map(|it| it.kind) {
        for object in Vec::from_iter(store.list(kind).cloned()) {
            store.delete(&object, None);
        }
        if store.list(kind).next().is_some() {
            return;
        }
        store.define(kind, Vec::new());
    }
    let mut finalizers = definition["metadata"]["finalizers"].items().to_vec();
    finalizers.retain(|it| it != CLEANUP);
    store.merge(definition, &json!({"metadata": {"finalizers": finalizers}}));
}
