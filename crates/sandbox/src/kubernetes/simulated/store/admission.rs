//! What the API server and EKS's webhooks add to a new object.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Kind, Store};
use crate::kubernetes::fargate;
use crate::kubernetes::object::Object;

/// The `schedulerName` of a pod that matched a Fargate profile when it was created.
pub const FARGATE_SCHEDULER: &str = "fargate-scheduler";
/// The annotation in which such a pod keeps the control plane's version of that time.
pub const FARGATE_KUBELET: &str = "sandbox.clusterwright.io/fargate-kubelet";

pub(super) fn amend(store: &Store, kind: Kind, object: &mut Value) {
    let additions = match kind {
        Kind::Namespace => json!({
            "metadata": {"labels": {"kubernetes.io/metadata.name": object.name()}},
            "spec": {"finalizers": ["kubernetes"]},
        }),
        Kind::Pod => match fargate::profile_for(&store.fargate_profiles, object) {
            Some(profile) => json!({
                "metadata": {
                    "labels": {fargate::PROFILE: profile.name},
                    "annotations": {FARGATE_KUBELET: store.version},
                },
                "spec": {"schedulerName": FARGATE_SCHEDULER},
            }),
            None => return,
        },
        _ => return,
    };
    json_patch::merge(object, &additions);
}

/// A Secret's `stringData` is only a way to write its `data`.
pub(super) fn encode_secret(kind: Kind, object: &mut Value) {
    let (Kind::Secret, Value::Object(fields)) = (kind, &mut *object) else {
        return;
    };
    fields.entry("type").or_insert(json!("Opaque"));
    if let Some(Value::Object(texts)) = fields.remove("stringData") {
        for (key, text) in texts {
            let data = json!({"data": {key: BASE64_STANDARD.encode(text.text())}});
            json_patch::merge(object, &data);
        }
    }
}
