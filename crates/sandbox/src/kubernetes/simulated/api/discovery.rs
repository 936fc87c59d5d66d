//! The documents that say which groups, versions and kinds are served.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::kubernetes::simulated::store::Store;

const VERBS: [&str; 7] = [
    "create", "delete", "get", "list", "patch", "update", "watch",
];

/// The document at `path`, if there is one.
pub(super) fn document(store: &Store, path: &str) -> Option<Value> {
    match Vec::from_iter(path.trim_matches('/').split('/'))[..] {
        ["api"] => Some(
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
        ),
        ["api", version] => resources(store, version),
        ["apis"] => {
            Some(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups(store)}))
        }
        ["apis", name] => {
            let mut group = groups(store).into_iter().find(|it| it["name"] == name)?;
            json_patch::merge(&mut group, &json!({"kind": "APIGroup", "apiVersion": "v1"}));
            Some(group)
        }
        ["apis", group, version] => resources(store, &format!("{group}/{version}")),
        _ => None,
    }
}

fn groups(store: &Store) -> Vec<Value> {
    let mut groups = IndexMap::<_, IndexSet<_>>::new();
    for (group, version) in store.served().filter_map(|(_, it)| it.split_once('/')) {
        groups.entry(group).or_default().insert(version);
    }
    let describe = |(name, versions): (&str, IndexSet<&str>)| {
        let entry = |it| json!({"groupVersion": format!("{name}/{it}"), "version": it});
        let versions = Vec::from_iter(versions.into_iter().map(entry));
        json!({"name": name, "preferredVersion": versions[0], "versions": versions})
    };
    groups.into_iter().map(describe).collect()
}

fn resources(store: &Store, api_version: &str) -> Option<Value> {
    let mut resources = Vec::new();
    for (kind, _) in store.served().filter(|(_, it)| *it == api_version) {
        let entry = |name: &str, singular: &str, verbs: &[&str]| {
            json!({
                "name": name,
                "singularName": singular,
                "kind": kind.name(),
                "namespaced": kind.is_namespaced(),
                "verbs": verbs,
            })
        };
        resources.push(entry(kind.plural(), &kind.name().to_lowercase(), &VERBS));
        // A subresource has its parent's kind, which a client must not trip over.
        if kind.first_status().is_some() {
            resources.push(entry(
                &format!("{}/status", kind.plural()),
                "",
                &["get", "patch", "update"],
            ));
        }
    }
    (!resources.is_empty()).then(|| {
        json!({
            "kind": "APIResourceList",
            "apiVersion": "v1",
            "groupVersion": api_version,
            "resources": resources,
        })
    })
}
