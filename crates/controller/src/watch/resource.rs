//! An `InstanceGroup` as the API server has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use clusterwright_spec::InstanceGroupName;
use kube::api::DynamicObject;
use serde_json::Value;

use crate::status::Status;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resource {
    pub(crate) name: InstanceGroupName,
    pub(crate) uid: String,
    pub(crate) generation: i64,
    pub(crate) is_deleted: bool,
    pub(crate) finalizers: Vec<String>,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) annotations: BTreeMap<String, String>,
    /// As text, which takes a tenth of the memory.
    pub(crate) spec: Arc<str>,
    pub(crate) status: Status,
}

impl Resource {
    pub(super) fn read(mut object: DynamicObject) -> Option<Self> {
        let metadata = object.metadata;
        let mut annotations = metadata.annotations.unwrap_or_default();
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        let status = object.data.get_mut("status").map(Value::take);
        Some(Self {
            name: InstanceGroupName {
                namespace: metadata.namespace?,
                name: metadata.name?,
            },
            uid: metadata.uid?,
            generation: metadata.generation.unwrap_or_default(),
            is_deleted: metadata.deletion_timestamp.is_some(),
            finalizers: metadata.finalizers.unwrap_or_default(),
            labels: metadata.labels.unwrap_or_default(),
            annotations,
            spec: object.data["spec"].to_string().into(),
            status: status
                .and_then(|it| serde_json::from_value(it).ok())
                .unwrap_or_default(),
        })
    }
}
