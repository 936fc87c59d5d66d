//! Places pods by taints, node selectors and pod limits. Resources and affinity are not weighed.

use serde_json::{Value, json};

use super::selector;
use super::store::{Kind, Store};
use crate::kubernetes::object::Object;

pub(super) fn reconcile(store: &mut Store) {
    let unplaced = |pod: &&Value| pod["spec"]["nodeName"].is_null() && !pod.is_deleting();
    let pods: Vec<_> = store.list(Kind::Pod).filter(unplaced).cloned().collect();
    for pod in pods {
        if let Some(node) = best_node(store, &pod) {
            store.merge(Kind::Pod, &pod, &json!({"spec": {"nodeName": node}}));
        }
    }
}

/// The node with the fewest of the pod's siblings, and among those the emptiest.
fn best_node(store: &Store, pod: &Value) -> Option<String> {
    let candidates = store.list(Kind::Node).filter_map(|node| {
        let open = node.is_ready() && node["spec"]["unschedulable"] != true;
        let pods = || {
            store
                .list(Kind::Pod)
                .filter(|it| it["spec"]["nodeName"] == node.name())
        };
        let siblings = pods().filter(|it| it.controller() == pod.controller());
        let room: usize = node["status"]["allocatable"]["pods"].text().parse().ok()?;
        let load = pods().count();
        (open && load < room && admits(node, &pod["spec"]))
            .then(|| (siblings.count(), load, node.name()))
    });
    candidates.min().map(|(_, _, name)| name.to_owned())
}

/// Whether a node's labels and taints suit a pod with this spec.
pub(super) fn admits(node: &Value, spec: &Value) -> bool {
    let tolerated = |taint: &Value| {
        let mut tolerations = spec["tolerations"].items().iter();
        taint["effect"] == "PreferNoSchedule" || tolerations.any(|it| tolerates(it, taint))
    };
    selector::has_labels(&spec["nodeSelector"], &node["metadata"]["labels"])
        && node["spec"]["taints"].items().iter().all(tolerated)
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let covers = |field: &str| ["", taint[field].text()].contains(&toleration[field].text());
    covers("key")
        && covers("effect")
        && (toleration["operator"] == "Exists"
            || toleration["value"].text() == taint["value"].text())
}
