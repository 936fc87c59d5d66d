//! A document's name, and the annotations that instance-manager takes as settings.

use crate::reader::{Field, nearest};
use crate::rules::kubernetes;
use crate::{CustomNetworking, InstanceGroupName};

const DEFAULT_NAMESPACE: &str = "default";
const PREFIX: &str = "instancemgr.keikoproj.io/";

/// What an API server adds to an object, none of which describes the group.
#[rustfmt::skip]
pub(super) const BOOKKEEPING: [&str; 11] = [
    "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers",
    "generateName", "generation", "managedFields", "ownerReferences", "resourceVersion", "selfLink",
    "uid",
];

const ANNOTATIONS: [&str; 9] = [
    "os-family",
    "default-labels",
    "cluster-autoscaler-enabled",
    "irsa-enabled",
    "lock-upgrades",
    "custom-networking-enabled",
    "custom-networking-host-pods",
    "custom-networking-prefix-assignment-enabled",
    // It counts only on a Namespace, which it keeps from the ConfigMap's defaults.
    "config-excluded",
];

/// `NAMESPACE.NAME` as written, valid or not.
pub(crate) fn full_name(root: &Field<'_>) -> String {
    let metadata = root.get("metadata");
    let part = |name| metadata.get(name).peek().filter(|text| !text.is_empty());
    format!(
        "{}.{}",
        part("namespace").unwrap_or(DEFAULT_NAMESPACE),
        part("name").unwrap_or_default()
    )
}

pub(super) fn read(root: &Field<'_>) -> InstanceGroupName {
    let metadata = root.get("metadata");
    root.get("status");
    for name in BOOKKEEPING {
        metadata.get(name);
    }
    metadata.get("labels").notes();
    let name = metadata.require("name", "add `name: NAME` under `metadata`");
    let namespace = metadata.get("namespace").checked(kubernetes::namespace);
    InstanceGroupName {
        namespace: namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned()),
        name: name.checked(kubernetes::object_name).unwrap_or_default(),
    }
}

pub(super) struct Annotations<'a> {
    pub os_family: Field<'a>,
    pub default_labels: Field<'a>,
    pub autoscaler: Field<'a>,
    pub irsa: bool,
    pub locked: bool,
    pub custom_networking: Option<CustomNetworking>,
}

impl<'a> Annotations<'a> {
    pub fn read(root: &Field<'a>) -> Self {
        let all = root.get("metadata").get("annotations");
        all.notes();
        all.entries().iter().for_each(|(key, _)| check_known(key));
        let [
            os_family,
            default_labels,
            autoscaler,
            irsa,
            locked,
            custom,
            host_pods,
            prefixes,
            _,
        ] = ANNOTATIONS.map(|name| all.get(&format!("{PREFIX}{name}")));

        let networking = CustomNetworking {
            // The CNI and kube-proxy.
            host_pods: host_pods.number(0..=110).unwrap_or(2),
            prefixes: prefixes.flag().unwrap_or(false),
        };
        let is_custom = custom.flag() == Some(true);
        for (field, asks) in [
            (&host_pods, host_pods.is_set()),
            (&prefixes, networking.prefixes),
        ] {
            if asks && !is_custom {
                field.warn(
                    "has no effect without custom networking",
                    format!("remove it, or add `{PREFIX}custom-networking-enabled: \"true\"`"),
                );
            }
        }
        Self {
            os_family,
            default_labels,
            autoscaler,
            irsa: irsa.flag().unwrap_or(false),
            locked: locked.flag().unwrap_or(false),
            custom_networking: is_custom.then_some(networking),
        }
    }

    /// For a provisioner that has none of these settings.
    pub fn warn_of_each(root: &Field<'a>) {
        let all = root.get("metadata").get("annotations");
        for field in ANNOTATIONS.map(|name| all.get(&format!("{PREFIX}{name}"))) {
            if field.is_set() {
                field.warn("has an effect only with the `eks` provisioner", "remove it");
            }
        }
    }
}

/// A mistyped `lock-upgrades` must not pass for another tool's note.
fn check_known(key: &Field<'_>) {
    let written = key.peek().unwrap_or_default().to_lowercase();
    let Some(name) = written.strip_prefix(PREFIX) else {
        return;
    };
    if !ANNOTATIONS.contains(&name) {
        let remedy = match nearest(name, ANNOTATIONS) {
            Some(meant) => format!("did you mean `{PREFIX}{meant}`?"),
            None => format!("remove it; the names are {}", ANNOTATIONS.join(", ")),
        };
        key.error("is not an annotation of instance-manager", remedy);
    }
}
