//! EKS's evictions from the nodes that it is replacing.

use std::time::Duration;

use crate::kubernetes::drain;
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::api::eviction;
use crate::kubernetes::simulated::store::{Kind, Store, Stored};

const RETRY: Duration = Duration::from_secs(5);

/// Evicts what the budgets allow, and comes back for the rest.
pub(super) fn evict(store: &mut Store, node: &Stored) {
    let pods = store.on_node(Kind::Pod, node.name());
    let pods = pods.filter(|pod| drain::must_leave(pod) && !pod.deleting);
    for pod in Vec::from_iter(pods.cloned()) {
        if eviction::admit(store, &pod).is_ok() {
            store.delete(&pod, None);
        } else {
            // On a fixed beat, so that looks between two tries add no more of them.
            let beats = store.clock.as_secs() / RETRY.as_secs() + 1;
            store
                .timers
                .wake(Duration::from_secs(beats * RETRY.as_secs()), node);
        }
    }
}

pub(in crate::kubernetes::simulated) fn is_empty(store: &Store, node: &str) -> bool {
    !store
        .on_node(Kind::Pod, node)
        .any(|pod| drain::must_leave(pod))
}
