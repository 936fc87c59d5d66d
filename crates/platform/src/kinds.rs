//! Which kinds the cluster has, or will have once the platform's definitions are in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clusterwright_engine::Result;
use clusterwright_k8s::{Collection, Kubernetes, ServedKind};
use serde_json::Value;
use tokio::sync::{Mutex, OnceCell};

use crate::object::{Name, group_of, items, text};

/// For a plan that is made before there is a server to ask.
const WITHOUT_NAMESPACE: [&str; 21] = [
    "APIService",
    "CSIDriver",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "ServiceCIDR",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttributesClass",
];

type Listing = Arc<OnceCell<Vec<ServedKind>>>;

pub(crate) struct Kinds {
    /// Absent while the cluster has no API.
    kubernetes: Option<Kubernetes>,
    served: Mutex<BTreeMap<String, Listing>>,
    api_versions: Mutex<Option<Vec<String>>>,
    /// Those that the steps so far define.
    defined: Vec<ServedKind>,
}

impl Kinds {
    pub(crate) fn of(kubernetes: Option<&Kubernetes>) -> Self {
        Self {
            kubernetes: kubernetes.cloned(),
            served: Mutex::default(),
            api_versions: Mutex::default(),
            defined: Vec::new(),
        }
    }

    /// Takes note of a CustomResourceDefinition. Returns whether it is news.
    pub(crate) fn learn(&mut self, definition: &Value) -> bool {
        let (spec, known) = (&definition["spec"], self.defined.len());
        for version in items(&spec["versions"])
            .iter()
            .filter(|it| it["served"] != false)
        {
            let kind = ServedKind {
                api_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])),
                kind: text(&spec["names"]["kind"]).to_owned(),
                plural: text(&spec["names"]["plural"]).to_owned(),
                is_namespaced: spec["scope"] == "Namespaced",
            };
            if !self.defined.contains(&kind) {
                self.defined.push(kind);
            }
        }
        self.defined.len() > known
    }

    /// Has the server asked anew, as it may have gained kinds.
    pub(crate) async fn forget(&self) {
        self.served.lock().await.clear();
        *self.api_versions.lock().await = None;
    }

    /// The way to an object under this version of its API, if the server has that.
    pub(crate) async fn collection(
        &self,
        api_version: &str,
        name: &Name,
    ) -> Result<Option<Collection>> {
        let served = self.served(api_version, &name.kind).await?;
        let found = served.zip(self.kubernetes.as_ref());
        Ok(found.map(|(kind, it)| it.collection(&kind, name.namespace.as_deref())))
    }

    /// An object under any version, with the way to it.
    pub(crate) async fn find(&self, name: &Name) -> Result<Option<(Collection, Value)>> {
        for api_version in self.api_versions().await? {
            if group_of(&api_version) == name.group
                && let Some(collection) = self.collection(&api_version, name).await?
            {
                return Ok(collection.get(&name.name).await?.map(|it| (collection, it)));
            }
        }
        Ok(None)
    }

    /// Nothing, for a kind that nothing is known of.
    pub(crate) async fn is_namespaced(
        &self,
        api_version: &str,
        name: &Name,
    ) -> Result<Option<bool>> {
        let served = self.served(api_version, &name.kind).await?;
        let mut defined = self.defined.iter();
        let defined = defined.find(|it| it.api_version == api_version && it.kind == name.kind);
        let built_in = name.built_in_kind().filter(|_| self.kubernetes.is_none());
        let usual = built_in.map(|kind| !WITHOUT_NAMESPACE.contains(&kind));
        Ok(served
            .as_ref()
            .or(defined)
            .map(|it| it.is_namespaced)
            .or(usual))
    }

    /// What a chart is told that the cluster has, without the kinds that these definitions bring.
    /// Those come in later steps, and a second run must render the same as the first.
    pub(crate) async fn capabilities(&self, later: &BTreeSet<&str>) -> Result<BTreeSet<String>> {
        let versions = self.api_versions().await?;
        // An aggregated API whose pods are down is no reason to stop.
        let listings = versions
            .iter()
            .map(|it| async { Ok(self.listing(it).await.unwrap_or_default()) });
        let mut served = crate::together(listings).await?.concat();
        served
            .retain(|it| !later.contains(&*format!("{}.{}", it.plural, group_of(&it.api_version))));
        let names = |it: &ServedKind| {
            [
                it.api_version.clone(),
                format!("{}/{}", it.api_version, it.kind),
            ]
        };
        Ok(served.iter().chain(&self.defined).flat_map(names).collect())
    }

    async fn served(&self, api_version: &str, kind: &str) -> Result<Option<ServedKind>> {
        Ok(self
            .listing(api_version)
            .await?
            .into_iter()
            .find(|it| it.kind == kind))
    }

    async fn listing(&self, api_version: &str) -> Result<Vec<ServedKind>> {
        let Some(kubernetes) = &self.kubernetes else {
            return Ok(Vec::new());
        };
        let cell = Arc::clone(
            self.served
                .lock()
                .await
                .entry(api_version.to_owned())
                .or_default(),
        );
        cell.get_or_try_init(|| kubernetes.kinds_of(api_version))
            .await
            .cloned()
    }

    async fn api_versions(&self) -> Result<Vec<String>> {
        let mut known = self.api_versions.lock().await;
        if let (None, Some(kubernetes)) = (&*known, &self.kubernetes) {
            *known = Some(kubernetes.api_versions().await?);
        }
        Ok(known.clone().unwrap_or_default())
    }
}
