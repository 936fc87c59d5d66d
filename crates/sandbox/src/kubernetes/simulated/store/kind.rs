//! The kinds of object that a simulated cluster holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

const NAMESPACED: bool = true;
const GLOBAL: bool = false;

/// Declares each kind, spelled as Kubernetes spells it, with its API version, plural and scope.
macro_rules! kinds {
    ($($kind:ident $api_version:literal $plural:literal $scope:ident,)*) => {
        /// Controllers that have work at the same moment run in this order.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind {
            $($kind,)*
            Custom(&'static Custom),
        }

        enum Position {
            $($kind,)*
        }

        impl Kind {
            pub const BUILT_IN: &[Self] = &[$(Self::$kind,)*];

            fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($kind) => Some(Self::$kind),)*
                    _ => None,
                }
            }

            pub fn from_plural(plural: &str) -> Option<Self> {
                match plural {
                    $($plural => Some(Self::$kind),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($kind),)*
                    Self::Custom(custom) => &custom.name,
                }
            }

            pub fn plural(self) -> &'static str {
                match self {
                    $(Self::$kind => $plural,)*
                    Self::Custom(custom) => &custom.plural,
                }
            }

            /// The one in which its objects are stored.
            pub fn api_version(self) -> &'static str {
                match self {
                    $(Self::$kind => $api_version,)*
                    Self::Custom(custom) => &custom.api_version,
                }
            }

            pub fn is_namespaced(self) -> bool {
                match self {
                    $(Self::$kind => $scope,)*
                    Self::Custom(custom) => custom.is_namespaced,
                }
            }

            fn position(self) -> Option<usize> {
                match self {
                    $(Self::$kind => Some(Position::$kind as usize),)*
                    Self::Custom(_) => None,
                }
            }
        }
    };
}

kinds! {
    Namespace "v1" "namespaces" GLOBAL,
    Node "v1" "nodes" GLOBAL,
    CSINode "storage.k8s.io/v1" "csinodes" GLOBAL,
    ConfigMap "v1" "configmaps" NAMESPACED,
    Service "v1" "services" NAMESPACED,
    Ingress "networking.k8s.io/v1" "ingresses" NAMESPACED,
    StorageClass "storage.k8s.io/v1" "storageclasses" GLOBAL,
    PersistentVolume "v1" "persistentvolumes" GLOBAL,
    PersistentVolumeClaim "v1" "persistentvolumeclaims" NAMESPACED,
    Pod "v1" "pods" NAMESPACED,
    VolumeAttachment "storage.k8s.io/v1" "volumeattachments" GLOBAL,
    DaemonSet "apps/v1" "daemonsets" NAMESPACED,
    Deployment "apps/v1" "deployments" NAMESPACED,
    ReplicaSet "apps/v1" "replicasets" NAMESPACED,
    StatefulSet "apps/v1" "statefulsets" NAMESPACED,
    Job "batch/v1" "jobs" NAMESPACED,
    CronJob "batch/v1" "cronjobs" NAMESPACED,
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets" NAMESPACED,
    ServiceAccount "v1" "serviceaccounts" NAMESPACED,
    Role "rbac.authorization.k8s.io/v1" "roles" NAMESPACED,
    RoleBinding "rbac.authorization.k8s.io/v1" "rolebindings" NAMESPACED,
    ClusterRole "rbac.authorization.k8s.io/v1" "clusterroles" GLOBAL,
    ClusterRoleBinding "rbac.authorization.k8s.io/v1" "clusterrolebindings" GLOBAL,
    CustomResourceDefinition "apiextensions.k8s.io/v1" "customresourcedefinitions" GLOBAL,
    Secret "v1" "secrets" NAMESPACED,
    Endpoints "v1" "endpoints" NAMESPACED,
    Event "v1" "events" NAMESPACED,
    LimitRange "v1" "limitranges" NAMESPACED,
    ResourceQuota "v1" "resourcequotas" NAMESPACED,
    EndpointSlice "discovery.k8s.io/v1" "endpointslices" NAMESPACED,
    IngressClass "networking.k8s.io/v1" "ingressclasses" GLOBAL,
    NetworkPolicy "networking.k8s.io/v1" "networkpolicies" NAMESPACED,
    CSIDriver "storage.k8s.io/v1" "csidrivers" GLOBAL,
    HorizontalPodAutoscaler "autoscaling/v2" "horizontalpodautoscalers" NAMESPACED,
    Lease "coordination.k8s.io/v1" "leases" NAMESPACED,
    PriorityClass "scheduling.k8s.io/v1" "priorityclasses" GLOBAL,
    RuntimeClass "node.k8s.io/v1" "runtimeclasses" GLOBAL,
    APIService "apiregistration.k8s.io/v1" "apiservices" GLOBAL,
    FlowSchema "flowcontrol.apiserver.k8s.io/v1" "flowschemas" GLOBAL,
    PriorityLevelConfiguration "flowcontrol.apiserver.k8s.io/v1" "prioritylevelconfigurations" GLOBAL,
    MutatingWebhookConfiguration "admissionregistration.k8s.io/v1" "mutatingwebhookconfigurations" GLOBAL,
    ValidatingWebhookConfiguration "admissionregistration.k8s.io/v1" "validatingwebhookconfigurations" GLOBAL,
    ValidatingAdmissionPolicy "admissionregistration.k8s.io/v1" "validatingadmissionpolicies" GLOBAL,
    ValidatingAdmissionPolicyBinding "admissionregistration.k8s.io/v1" "validatingadmissionpolicybindings" GLOBAL,
    NodePool "karpenter.sh/v1" "nodepools" GLOBAL,
    NodeClaim "karpenter.sh/v1" "nodeclaims" GLOBAL,
}

/// A kind that a CustomResourceDefinition brings.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Custom {
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl From<Custom> for Kind {
    /// Each different one is kept for the life of the process, so that a kind stays `Copy`.
    fn from(custom: Custom) -> Self {
        static KNOWN: Mutex<BTreeSet<&'static Custom>> = Mutex::new(BTreeSet::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = known.get(&custom).copied();
        let kept = kept.unwrap_or_else(|| Box::leak(Box::new(custom)));
        known.insert(kept);
        Self::Custom(kept)
    }
}

impl Kind {
    /// The built-in kind that an object or a reference names.
    pub fn of(object: &Value) -> Option<Self> {
        Self::named(object["kind"].as_str()?)
    }

    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').unwrap_or_default().0
    }

    /// Whether a cluster has the kind only once Karpenter is installed.
    pub fn is_karpenters(self) -> bool {
        matches!(self, Self::NodePool | Self::NodeClaim)
    }

    /// Converts JSON text to another served version, which changes nothing but its name.
    pub fn convert(self, text: String, api_version: &str) -> String {
        if api_version == self.api_version() {
            return text;
        }
        let field = |value: &str| format!(r#""apiVersion":"{value}""#);
        text.replace(&field(self.api_version()), &field(api_version))
    }

    /// The status that a new object gets, whatever its creator sent.
    pub fn first_status(self) -> Option<Value> {
        match self {
            Self::Namespace => Some(json!({"phase": "Active"})),
            Self::Pod | Self::PersistentVolumeClaim => Some(json!({"phase": "Pending"})),
            Self::PersistentVolume => Some(json!({"phase": "Available"})),
            Self::VolumeAttachment => Some(json!({"attached": false})),
            Self::Service | Self::Ingress | Self::PodDisruptionBudget => Some(json!({})),
            Self::DaemonSet | Self::Deployment | Self::ReplicaSet => Some(json!({})),
            Self::StatefulSet | Self::Job | Self::CronJob => Some(json!({})),
            Self::CustomResourceDefinition => Some(json!({})),
            _ => None,
        }
    }
}

/// A value for each kind. Those of built-in kinds are found without a search.
#[derive(Clone)]
pub struct ByKind<T> {
    built_in: Vec<T>,
    custom: BTreeMap<Kind, T>,
    blank: T,
}

impl<T: Clone + Default> Default for ByKind<T> {
    fn default() -> Self {
        Self::filled_with(T::default())
    }
}

impl<T: Clone> ByKind<T> {
    pub fn filled_with(blank: T) -> Self {
        Self {
            built_in: vec![blank.clone(); Kind::BUILT_IN.len()],
            custom: BTreeMap::new(),
            blank,
        }
    }

    pub fn get(&self, kind: Kind) -> &T {
        match kind.position() {
            Some(position) => &self.built_in[position],
            None => self.custom.get(&kind).unwrap_or(&self.blank),
        }
    }

    pub fn get_mut(&mut self, kind: Kind) -> &mut T {
        match kind.position() {
            Some(position) => &mut self.built_in[position],
            None => self
                .custom
                .entry(kind)
                .or_insert_with(|| self.blank.clone()),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.built_in.iter().chain(self.custom.values())
    }
}
