//! A self-managed cluster as a whole.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use clusterwright_engine::{
    Catalogue, Graph, Inventory, Key, Record, Resource, Result, Scope, Store,
};
use clusterwright_k8s::Endpoint;
use clusterwright_nodes::{Campaign, Obstacle, Wishes, policy_for};
use clusterwright_rollout::MachineId;
use clusterwright_spec::{Diagnostics, KubeadmCluster, Spec};
use serde_json::Value;

use crate::authority::{Certificate, Keys};
use crate::vault::{Vault, location};
use crate::{
    Authority, CONTROL_PLANE, Cloud, Context, ControlPlane, Credential, Design, kubernetes,
};

/// Of the certificates that kubectl is given. They cannot be revoked, so it is short.
const USER_CREDENTIAL: Duration = Duration::from_hours(1);

/// A self-managed cluster, which may not exist yet.
#[derive(Clone)]
pub struct SelfManaged<C> {
    pub(crate) cloud: C,
    /// The store that the user has named.
    store: Option<String>,
}

/// What a file asks of a cloud.
pub struct Blueprint<C> {
    /// The resources that should exist.
    pub graph: Graph<C>,
    /// The choices made for the file, to be given back next time.
    pub pins: BTreeMap<String, Value>,
    /// What the account shows to be doubtful in the file.
    pub warnings: Diagnostics,
    /// The clients to carry the graph out with, which know the file's rollout settings.
    pub cloud: C,
    /// By pool, the machines that are to be replaced.
    pub outdated: BTreeMap<String, Vec<MachineId>>,
}

/// The key of a self-managed cluster's control plane.
pub fn control_plane_key(cluster: &str) -> Key {
    Key {
        kind: CONTROL_PLANE.to_owned(),
        name: cluster.to_owned(),
    }
}

impl<C: Cloud> SelfManaged<C> {
    /// Nothing is read yet. `store` is where a new cluster's record is to go.
    pub fn new(cloud: &C, context: Context, store: Option<String>) -> Result<Self> {
        if let Some(store) = &store {
            location(store, C::VENDOR)?;
        }
        let cloud = cloud.in_context(context);
        Ok(Self { cloud, store })
    }

    /// The clients.
    pub fn cloud(&self) -> &C {
        &self.cloud
    }

    /// The same cluster, for a command that asks something else.
    #[must_use]
    pub fn with_wishes(&self, wishes: Wishes) -> Self {
        self.with(|context| context.wishes = wishes)
    }

    /// The same cluster, for destroying it.
    #[must_use]
    pub fn for_teardown(&self) -> Self {
        self.with(|context| context.is_destroying = true)
    }

    fn with(&self, edit: impl FnOnce(&mut Context)) -> Self {
        let mut context = self.cloud.context().clone();
        edit(&mut context);
        Self {
            cloud: self.cloud.in_context(context),
            store: self.store.clone(),
        }
    }

    /// Reads the cloud's resources, and then what is in the bucket that they name.
    pub async fn observe(&self) -> Inventory<C> {
        let cloud = &self.cloud;
        let mut inventory = cloud.observe().await;
        cloud.context().store.get_or_init(|| {
            let named = inventory.owners().first().map(|it| it.store.clone());
            named
                .or(self.store.clone())
                .unwrap_or_else(|| cloud.default_store())
        });
        let ours = Catalogue::default()
            .with::<Authority<C>>()
            .with::<ControlPlane<C>>();
        inventory.extend(ours.observe(cloud).await);
        inventory
    }

    /// Works out the graph for a file.
    pub async fn blueprint(
        &self,
        spec: &Spec<KubeadmCluster>,
        live: &Inventory<C>,
        record: Option<&Record>,
    ) -> Result<Blueprint<C>, Obstacle> {
        let pins = record.map(|it| it.pins.clone()).unwrap_or_default();
        let vault = Vault::of(&self.cloud).await?;
        self.ensure_snapshot_exists().await?;
        let mut design = Design::new(&self.cloud, vault, spec, live, pins);
        self.cloud.draw(&mut design).await?;
        let warnings = Diagnostics::from_iter(design.findings);
        if warnings.has_errors() {
            return Err(Obstacle::File(warnings));
        }
        let cluster = &spec.cluster;
        let for_run = self.with(|context| {
            let policy = policy_for(&cluster.rollout, &context.wishes, context.budgets);
            context.campaign = Arc::new(Campaign::new(policy, cluster.max_nodes_in_replacement));
        });
        Ok(Blueprint {
            graph: design.graph,
            pins: design.pins,
            warnings,
            cloud: for_run.cloud,
            outdated: design.outdated,
        })
    }

    /// The path in the file that gives rise to a resource, or to one of its fields.
    pub fn field_behind(
        cluster: &KubeadmCluster,
        key: &Key,
        field: Option<&str>,
    ) -> Option<String> {
        let path = match (key.kind.as_str(), field) {
            (CONTROL_PLANE, Some("version")) => "spec.version",
            (CONTROL_PLANE, Some("apiPort")) => "spec.access.apiPort",
            (CONTROL_PLANE, Some("podCIDR")) => "spec.network.podCIDR",
            (CONTROL_PLANE, Some("serviceCIDR")) => "spec.network.serviceCIDR",
            (CONTROL_PLANE, _) => "spec.controlPlane",
            _ => return C::field_behind(cluster, key, field),
        };
        Some(path.to_owned())
    }

    /// What `destroy` deletes before it looks again. The keys go last.
    pub fn next_to_destroy(live: &Inventory<C>) -> Scope {
        let others = live.keys().filter(|it| it.kind != Authority::<C>::KIND);
        let others = std::collections::BTreeSet::from_iter(others.cloned());
        if others.is_empty() {
            Scope::Cluster
        } else {
            Scope::Keys(others)
        }
    }

    /// Where the API serves, once it has a balancer and an authority.
    pub async fn endpoint(&self) -> Result<Option<Endpoint>> {
        let Some(address) = self.cloud.public_endpoint().await? else {
            return Ok(None);
        };
        let authority = Certificate::read(self.vault().await?).await?;
        Ok(authority.map(|it| kubernetes::endpoint(address, &it)))
    }

    /// The URL of the store that holds the keys.
    pub async fn store(&self) -> Result<String> {
        self.vault().await?;
        Ok(self
            .cloud
            .context()
            .store
            .get()
            .cloned()
            .unwrap_or_default())
    }

    /// Opens a store for the cluster's record.
    pub async fn open_store(&self, url: &str) -> Result<Arc<dyn Store>> {
        Ok(self.cloud.open_store(location(url, C::VENDOR)?).await?.0)
    }

    /// Whether the named store, or else the default one, has keys for it. The cloud is not asked.
    pub async fn has_keys(self) -> Result<bool> {
        let store = self.store.unwrap_or_else(|| self.cloud.default_store());
        self.cloud.context().store.get_or_init(|| store);
        Keys::exist(Vault::of(&self.cloud).await?).await
    }

    /// Makes the caller an administrator for an hour. It takes the permission to read the keys.
    pub async fn credential(&self) -> Result<Credential> {
        let keys = Keys::read(self.vault().await?).await?;
        keys.issue(
            self.cloud.caller(),
            self.cloud.context().clock.now(),
            USER_CREDENTIAL,
        )
    }

    /// Takes the user's word for the store, which saves kubectl a look at the whole cluster.
    pub(crate) async fn vault(&self) -> Result<&Vault> {
        let known = &self.cloud.context().store;
        match &self.store {
            _ if known.get().is_some() => {}
            Some(store) => drop(known.set(store.clone())),
            None => drop(self.observe().await),
        }
        Vault::of(&self.cloud).await
    }
}
