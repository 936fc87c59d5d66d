//! The drain of a node that a version update replaces. Kubernetes does the evicting.

use std::time::SystemTime;

use crate::aws::durations::{POD_EVICTION_TIMEOUT, SHORTEST_POD_EVICTION_TIMEOUT};
use crate::aws::world::Scope;
use crate::provider::Drain;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Cordoned,
    /// The time limit runs from Kubernetes' first word, since one in memory acts only when asked.
    Evicting {
        until: Option<SystemTime>,
    },
    Empty,
    /// Pods were left when the time was up.
    Overdue,
}

impl Progress {
    pub(super) fn order(self) -> Drain {
        match self {
            Self::Evicting { .. } => Drain::Evicting,
            _ => Drain::Cordoned,
        }
    }
}

pub(super) fn cordon(scope: &mut Scope, instance: &str) {
    if let Some(node) = scope.eks.nodes.get_mut(instance) {
        node.drain.get_or_insert(Progress::Cordoned);
    }
}

pub(super) fn evict(scope: &mut Scope, instance: &str) {
    if let Some(node) = scope.eks.nodes.get_mut(instance) {
        let cluster = scope.eks.clusters.get(&node.cluster);
        // With no Kubernetes there are no pods.
        node.drain = Some(match cluster.and_then(|it| it.upgrades.serving.as_ref()) {
            Some(_) => Progress::Evicting { until: None },
            None => Progress::Empty,
        });
    }
}

/// An instance that is no node has no pods.
pub(super) fn progress(scope: &Scope, instance: &str) -> Progress {
    let node = scope.eks.nodes.get(instance);
    node.and_then(|it| it.drain).unwrap_or(Progress::Empty)
}

/// Puts all of a group's nodes back into service.
pub(super) fn call_off(scope: &mut Scope, group: &str) {
    for node in scope.eks.nodes.values_mut() {
        node.drain.take_if(|_| node.group.as_deref() == Some(group));
    }
}

pub(in crate::aws) fn report_drain(scope: &mut Scope, cluster: &str, name: &str, is_empty: bool) {
    let limit = scope.timeline.due(POD_EVICTION_TIMEOUT);
    let limit = limit.max(scope.now + SHORTEST_POD_EVICTION_TIMEOUT);
    for (id, node) in &mut scope.eks.nodes {
        if let Some(Progress::Evicting { until }) = node.drain
            && node.cluster == cluster
            && scope
                .ec2
                .instances
                .get(id)
                .is_some_and(|it| it.private_dns_name == name)
        {
            node.drain = Some(match until.unwrap_or(limit) {
                _ if is_empty => Progress::Empty,
                until if until <= scope.now => Progress::Overdue,
                until => Progress::Evicting { until: Some(until) },
            });
        }
    }
}
