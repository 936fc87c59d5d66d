//! Restarting the pods of a DaemonSet.

use clusterwright_engine::{Pace, Result};
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::error::unless_gone;
use crate::{Kubernetes, ObjectName};

const RESTART_ANNOTATION: &str = "clusterwright.io/restart";

impl Kubernetes {
    /// Has a DaemonSet replace its pods, and waits for that. The same `occasion` restarts it only once.
    pub async fn restart(&self, daemon_set: &ObjectName, occasion: &str) -> Result<()> {
        let patch = json!({"spec": {"template": {"metadata": {"annotations": {RESTART_ANNOTATION: occasion}}}}});
        let params = PatchParams {
            field_manager: Some(crate::FIELD_MANAGER.to_owned()),
            ..PatchParams::default()
        };
        let patched = (self.api_for(daemon_set))
            .patch(&daemon_set.name, &params, &Patch::Merge(patch))
            .await;
        unless_gone(&format!("restart {daemon_set}"), patched)?;
        self.await_restart(daemon_set).await
    }

    /// Waits until a DaemonSet has no pod of an earlier template.
    pub async fn await_restart(&self, daemon_set: &ObjectName) -> Result<()> {
        let pace = Pace::polling();
        while self
            .object(daemon_set)
            .await?
            .as_ref()
            .is_some_and(is_restarting)
        {
            pace.pause().await;
        }
        Ok(())
    }
}

/// Whether a DaemonSet may still have pods of an earlier template. With `OnDelete` it never
/// replaces them, so there is nothing to wait for.
pub fn is_restarting(daemon_set: &Value) -> bool {
    let status = |field: &str| daemon_set["status"][field].as_u64().unwrap_or_default();
    daemon_set["spec"]["updateStrategy"]["type"] != "OnDelete"
        && (Some(status("observedGeneration")) < daemon_set["metadata"]["generation"].as_u64()
            || status("updatedNumberScheduled") < status("currentNumberScheduled"))
}
