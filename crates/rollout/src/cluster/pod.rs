//! What matters about a pod.

use std::fmt;
use std::time::Duration;

use super::{Labels, Node, Resources, Selector, Taint};

/// A pod.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pod {
    /// Its UID. Names will not do, since a StatefulSet reuses them.
    pub uid: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its node, once it is scheduled.
    pub node: Option<String>,
    /// Its labels.
    pub labels: Labels,
    /// At least its [relevant](super::is_relevant_annotation) annotations.
    pub annotations: Labels,
    /// Its controller.
    pub owner: Option<Owner>,
    /// How far it has come.
    pub phase: PodPhase,
    /// Whether its `Ready` condition is true.
    pub ready: bool,
    /// Whether it is being deleted.
    pub deleting: bool,
    /// How long it is given to stop.
    pub grace: Duration,
    /// Its claims and disk-backed emptyDir volumes.
    pub mounts: Vec<Mount>,
    /// What it requests.
    pub requests: Resources,
    /// Its tolerations.
    pub tolerations: Vec<Toleration>,
    /// Its node selector and required affinity: unless this is empty, a node must match one.
    pub placement: Vec<Selector>,
    /// Whether it cannot be scheduled unless that keeps its workload even over the zones.
    pub spreads_over_zones: bool,
}

/// How far a pod has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PodPhase {
    /// Its containers have not started, so no budget protects it.
    #[default]
    Pending,
    /// Its containers have started.
    Running,
    /// It has succeeded or failed.
    Finished,
}

/// A pod's controller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Owner {
    /// The kubelet, which runs the pod from a file.
    Kubelet,
    /// A DaemonSet, as `namespace/name`.
    DaemonSet(String),
    /// A StatefulSet, as `StatefulSet namespace/name`. It replaces a pod once that has gone.
    StatefulSet(String),
    /// Any other, as `Kind namespace/name`.
    Other(String),
}

/// A volume that may tie a pod to its node or zone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    /// Its name within the pod.
    pub name: String,
    /// Its claim, as `namespace/name`. An emptyDir has none.
    pub claim: Option<String>,
}

/// A pod's toleration.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Toleration {
    /// The key, or empty for any.
    pub key: String,
    /// The value, or `None` for any.
    pub value: Option<String>,
    /// The effect, or empty for any.
    pub effect: String,
}

impl Pod {
    /// Whether a drain must see it go. The others have finished, or belong to their node.
    pub(crate) fn must_move(&self) -> bool {
        self.phase != PodPhase::Finished
            && !matches!(self.owner, Some(Owner::Kubelet | Owner::DaemonSet(_)))
    }

    /// The controller that would start it again on another node.
    pub fn workload(&self) -> Option<&str> {
        match &self.owner {
            Some(Owner::StatefulSet(name) | Owner::Other(name)) => Some(name),
            _ => None,
        }
    }

    /// Such a pod's successor may land on the same node, so chasing it would never end.
    pub(crate) fn tolerates_cordon(&self) -> bool {
        self.tolerates("node.kubernetes.io/unschedulable", "", "NoSchedule")
    }

    /// Whether the node's labels and taints admit it, once the marks of rollouts are off.
    pub(crate) fn may_run_on(&self, node: &Node) -> bool {
        let admits = |taint: &Taint| {
            taint.effect == "PreferNoSchedule"
                || taint.is_steering()
                || self.tolerates(&taint.key, &taint.value, &taint.effect)
        };
        let mut terms = self.placement.iter();
        node.taints.iter().all(admits)
            && (self.placement.is_empty() || terms.any(|term| term.matches(&node.labels)))
    }

    fn tolerates(&self, key: &str, value: &str, effect: &str) -> bool {
        self.tolerations.iter().any(|it| {
            (it.key.is_empty() || it.key == key)
                && it.value.as_ref().is_none_or(|it| it == value)
                && (it.effect.is_empty() || it.effect == effect)
        })
    }
}

impl fmt::Display for Pod {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_matching_toleration_defeats_a_cordon() {
        let tolerating = |key: &str, effect: &str| {
            let (key, effect) = (key.to_owned(), effect.to_owned());
            let tolerations = vec![Toleration {
                key,
                value: None,
                effect,
            }];
            Pod {
                tolerations,
                ..Pod::default()
            }
            .tolerates_cordon()
        };
        assert!(tolerating("", ""));
        assert!(tolerating("node.kubernetes.io/unschedulable", ""));
        assert!(!tolerating("", "NoExecute"));
        assert!(!tolerating("dedicated", ""));
    }
}
