//! Server-side apply, and whose fields it may take.

use std::fmt::Display;

use clusterwright_engine::{Error, Result};
use kube::api::{Api, DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use crate::error::explain;

/// The name under which Kubernetes records the fields that we write.
pub const FIELD_MANAGER: &str = "clusterwright";
/// The one under which a pause scales autoscalers.
pub(crate) const PAUSE_MANAGER: &str = "clusterwright-pause";

/// The managers of commands that change an object with no file behind them.
const BY_HAND: [&str; 10] = [
    PAUSE_MANAGER,
    "kubectl-annotate",
    "kubectl-create",
    "kubectl-edit",
    "kubectl-label",
    "kubectl-patch",
    "kubectl-replace",
    "kubectl-rollout",
    "kubectl-scale",
    "kubectl-set",
];

/// Whether a field manager's edits are drift, which an apply takes back. `kubectl scale` has no
/// name of its own, and is told by the subresource.
pub fn is_by_hand(manager: &str, is_through_scale: bool) -> bool {
    BY_HAND.contains(&manager) || manager == "kubectl" && is_through_scale
}

/// A field that was changed by hand is taken back. One that another tool writes is an error.
pub(crate) async fn apply(
    api: &Api<DynamicObject>,
    subject: &(impl Display + Sync),
    object: &Value,
) -> Result<Value> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let (patch, params) = (Patch::Apply(object), PatchParams::apply(FIELD_MANAGER));
    let applied = match api.patch(name, &params, &patch).await {
        Err(kube::Error::Api(status))
            if status.code == 409 && rivals(&status.message).next().is_some() =>
        {
            if let Some((rival, _)) = rivals(&status.message).find(|it| !is_by_hand(it.0, it.1)) {
                let message = format!(
                    "{rival} writes the same fields of {subject}. {}",
                    status.message
                );
                return Err(Error::invalid(message).remedy(format!(
                    "Stop {rival} from setting them and remove them from the object, or give the file the same values."
                )));
            }
            api.patch(name, &params.force(), &patch).await
        }
        applied => applied,
    };
    applied
        .map(|it| json!(it))
        .map_err(|error| explain(&format!("write {subject}"), error))
}

/// The field managers that the message of a conflict names, and whether each only scaled.
fn rivals(message: &str) -> impl Iterator<Item = (&str, bool)> {
    let named = message.split(" with \"").skip(1);
    named
        .filter_map(|it| it.split_once('"'))
        .map(|(name, rest)| (name, rest.starts_with(" with subresource \"scale\"")))
}
