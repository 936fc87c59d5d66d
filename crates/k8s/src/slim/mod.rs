//! Reducing API objects to what a rollout needs, so that a large cluster fits in little memory.

mod pod;
mod quantity;
mod selector;

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_rollout::{
    Attachment, Budget, ClusterState, Labels, LocalService, MachineId, Node, Pod, Requirement,
    Taint, Volume, is_relevant_annotation,
};
use k8s_openapi::api::core::v1;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::storage::v1::{CSINode, VolumeAttachment};
use kube::ResourceExt;

pub(crate) use self::pod::pod;
pub use self::quantity::parse as parse_quantity;
pub(crate) use self::selector::placement;
use crate::client::Listable;

/// A kind that has a place in a [`ClusterState`].
pub(crate) trait Kept: Listable {
    type Slim: PartialEq + Send;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Self::Slim>;

    /// `None` if it has no bearing on a rollout.
    fn slim(self) -> Option<Self::Slim>;

    /// Whether what is kept is later than what has just been read, as after a write of our own.
    fn is_later(_kept: &Self::Slim, _read: &Self::Slim) -> bool {
        false
    }
}

/// An object's name, after its namespace if it has one.
pub(crate) fn key(object: &impl ResourceExt) -> String {
    match object.namespace().filter(|it| !it.is_empty()) {
        Some(namespace) => format!("{namespace}/{}", object.name_any()),
        None => object.name_any(),
    }
}

fn relevant(annotations: Option<Labels>) -> Labels {
    annotations
        .into_iter()
        .flatten()
        .filter(|(key, _)| is_relevant_annotation(key))
        .collect()
}

pub(crate) fn node(node: v1::Node) -> Node {
    let (metadata, spec, status) = (
        node.metadata,
        node.spec.unwrap_or_default(),
        node.status.unwrap_or_default(),
    );
    let provider_id = spec.provider_id.unwrap_or_default();
    let taint = |it: v1::Taint| Taint {
        key: it.key,
        value: it.value.unwrap_or_default(),
        effect: it.effect,
        added: it.time_added.map(|time| time.0.to_string()),
    };
    Node {
        name: metadata.name.unwrap_or_default(),
        version: metadata.resource_version.unwrap_or_default(),
        machine: MachineId(
            provider_id
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
        ),
        labels: metadata.labels.unwrap_or_default(),
        annotations: relevant(metadata.annotations),
        taints: spec.taints.into_iter().flatten().map(taint).collect(),
        ready: (status.conditions.iter().flatten())
            .any(|it| it.type_ == "Ready" && it.status == "True"),
        cordoned: spec.unschedulable == Some(true),
        allocatable: quantity::resources(status.allocatable.as_ref()),
    }
}

impl Kept for v1::Node {
    type Slim = Node;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Node> {
        &mut state.nodes
    }

    fn slim(self) -> Option<Node> {
        Some(node(self))
    }

    fn is_later(kept: &Node, read: &Node) -> bool {
        let number = |node: &Node| node.version.parse::<u128>().ok();
        number(kept)
            .zip(number(read))
            .is_some_and(|(kept, read)| kept > read)
    }
}

impl Kept for v1::Pod {
    type Slim = Pod;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Pod> {
        &mut state.pods
    }

    fn slim(self) -> Option<Pod> {
        Some(pod(self))
    }
}

impl Kept for PodDisruptionBudget {
    type Slim = Budget;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Budget> {
        &mut state.budgets
    }

    fn slim(self) -> Option<Budget> {
        let status = self.status.unwrap_or_default();
        let count = |number: Option<i32>| number.unwrap_or(0).max(0) as u32;
        // The API server grants nothing until the status has caught up with an edit.
        let is_current = status.observed_generation >= self.metadata.generation;
        Some(Budget {
            selector: selector::of_labels(self.spec?.selector?),
            namespace: self.metadata.namespace?,
            name: self.metadata.name?,
            version: self.metadata.resource_version.unwrap_or_default(),
            allowed: if is_current {
                count(status.disruptions_allowed.into())
            } else {
                0
            },
            expected: count(status.expected_pods.into()),
            required: count(status.desired_healthy.into()),
        })
    }
}

impl Kept for v1::Service {
    type Slim = LocalService;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, LocalService> {
        &mut state.local_services
    }

    fn slim(self) -> Option<LocalService> {
        let spec = self
            .spec
            .filter(|it| it.external_traffic_policy.as_deref() == Some("Local"))?;
        let selector = spec.selector.filter(|it| !it.is_empty())?.into();
        Some(LocalService {
            namespace: self.metadata.namespace?,
            selector,
        })
    }
}

impl Kept for v1::PersistentVolumeClaim {
    type Slim = String;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, String> {
        &mut state.claims
    }

    fn slim(self) -> Option<String> {
        self.spec?.volume_name
    }
}

impl Kept for v1::PersistentVolume {
    type Slim = Volume;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Volume> {
        &mut state.volumes
    }

    fn slim(self) -> Option<Volume> {
        let spec = self.spec?;
        let affinity = spec.node_affinity.and_then(|it| it.required);
        let mut zones = BTreeSet::new();
        // CSI drivers have topology keys of their own, such as topology.ebs.csi.aws.com/zone.
        for (key, requirement) in affinity
            .iter()
            .flat_map(selector::of_nodes)
            .flat_map(|term| term.0)
        {
            match requirement {
                Requirement::In(values) if key.ends_with("/zone") => zones.extend(values),
                _ => {}
            }
        }
        Some(Volume {
            zone: zones.pop_first().filter(|_| zones.is_empty()),
            is_local: spec.local.is_some() || spec.host_path.is_some(),
        })
    }
}

impl Kept for VolumeAttachment {
    type Slim = Attachment;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, Attachment> {
        &mut state.attachments
    }

    fn slim(self) -> Option<Attachment> {
        Some(Attachment {
            node: self.spec.node_name,
            volume: self.spec.source.persistent_volume_name?,
        })
    }
}

impl Kept for CSINode {
    type Slim = BTreeSet<String>;

    fn place(state: &mut ClusterState) -> &mut BTreeMap<String, BTreeSet<String>> {
        &mut state.drivers
    }

    fn slim(self) -> Option<BTreeSet<String>> {
        Some(
            self.spec
                .drivers
                .into_iter()
                .map(|driver| driver.name)
                .collect(),
        )
    }
}
