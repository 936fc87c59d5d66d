//! Which pods a drain must move. Pure.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

/// What a drain does about a pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// It has finished, or belongs to the node.
    Leave,
    /// It is on its way out.
    Await,
    /// Its controller will start another elsewhere.
    Evict,
    /// Nothing would bring it back.
    Irreplaceable,
}

pub(super) fn treatment(pod: &Pod) -> Treatment {
    let phase = pod.status.as_ref().and_then(|it| it.phase.as_deref());
    let mut owners = pod.owner_references().iter();
    let controller = owners.find(|owner| owner.controller == Some(true));
    if matches!(phase, Some("Succeeded" | "Failed"))
        || pod
            .annotations()
            .contains_key("kubernetes.io/config.mirror")
        || controller.is_some_and(|owner| owner.kind == "DaemonSet")
    {
        Treatment::Leave
    } else if pod.metadata.deletion_timestamp.is_some() {
        Treatment::Await
    } else if controller.is_some() {
        Treatment::Evict
    } else {
        Treatment::Irreplaceable
    }
}

/// Such a pod's successor may land on the same node, so chasing it would never end.
pub(super) fn tolerates_cordon(pod: &Pod) -> bool {
    let mut tolerations = pod
        .spec
        .iter()
        .flat_map(|it| it.tolerations.iter().flatten());
    tolerations.any(|toleration| {
        let key = toleration.key.as_deref().unwrap_or_default();
        let effect = toleration.effect.as_deref().unwrap_or_default();
        matches!(key, "" | "node.kubernetes.io/unschedulable")
            && matches!(effect, "" | "NoSchedule")
    })
}

pub(super) fn full_name(pod: &Pod) -> String {
    format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(value: Value) -> Pod {
        serde_json::from_value(value).unwrap()
    }

    fn owned_by(kind: &str) -> Value {
        json!([{"apiVersion": "apps/v1", "kind": kind, "name": "x", "uid": "1", "controller": true}])
    }

    #[test]
    fn pods_are_treated_by_owner_and_state() {
        let cases = [
            (
                json!({"metadata": {"ownerReferences": owned_by("ReplicaSet")}}),
                Treatment::Evict,
            ),
            (
                json!({"metadata": {"ownerReferences": owned_by("DaemonSet")}}),
                Treatment::Leave,
            ),
            (json!({"metadata": {}}), Treatment::Irreplaceable),
            (
                json!({"metadata": {}, "status": {"phase": "Succeeded"}}),
                Treatment::Leave,
            ),
            (
                json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
                Treatment::Await,
            ),
            (
                json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "a"}}}),
                Treatment::Leave,
            ),
        ];
        for (value, expected) in cases {
            assert_eq!(treatment(&pod(value.clone())), expected, "{value}");
        }
    }

    #[test]
    fn only_a_matching_toleration_defeats_a_cordon() {
        let tolerating = |toleration| {
            let spec = json!({"containers": [], "tolerations": [toleration]});
            tolerates_cordon(&pod(json!({"metadata": {}, "spec": spec})))
        };
        assert!(tolerating(json!({"operator": "Exists"})));
        assert!(tolerating(
            json!({"key": "node.kubernetes.io/unschedulable"})
        ));
        assert!(!tolerating(
            json!({"operator": "Exists", "effect": "NoExecute"})
        ));
        assert!(!tolerating(json!({"key": "dedicated"})));
    }
}
