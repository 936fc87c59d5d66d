//! What a cloud provides for a self-managed cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use clusterwright_bootstrap::kubeadm as boot;
use clusterwright_engine::{Clock, Inventory, Key, Result, Step, Store};
use clusterwright_k8s::{Budgets, Node, Route};
use clusterwright_nodes::{Campaign, NodeCloud, Obstacle, Size, Wishes};
use clusterwright_rollout::MachineId;
use clusterwright_spec::KubeadmCluster;
use tokio::sync::OnceCell;

use crate::vault::Vault;
use crate::{Design, Seating};

/// The kind that admits [`Wishes::temporary_access`]. Each is named after its range, and nothing
/// may use its id, since it is deleted when the run ends.
pub const TEMPORARY_ACCESS: &str = "temporary-access";

/// One self-managed cluster's view of a cloud.
///
/// Its [`NodeCloud`] is made of [`Context::campaign`] and this crate's functions of the same names.
#[async_trait]
pub trait Cloud: NodeCloud + Seating + Clone {
    /// Which cloud it is.
    const VENDOR: boot::Cloud;

    /// The kind of a pool's own resource, whose name is the pool's.
    const POOL_KIND: &'static str;

    /// The kinds that cost money by the hour, each with its name in the plural.
    const CHARGED: &'static [(&'static str, &'static str)];

    /// The account's or the project's id.
    fn account(&self) -> &str;

    /// The identity that makes the calls.
    fn caller(&self) -> &str;

    /// The cluster's region.
    fn region(&self) -> &str;

    /// The cluster's name.
    fn cluster(&self) -> &str;

    /// What [`Self::in_context`] was last given.
    fn context(&self) -> &Context;

    /// The same clients, for other work.
    #[must_use]
    fn in_context(&self, context: Context) -> Self;

    /// The URL of the bucket that holds the account's records for the region by default.
    fn default_store(&self) -> String;

    /// Opens a bucket's name followed by any folders. Also gives the bucket's region.
    async fn open_store(&self, location: &str) -> Result<(Arc<dyn Store>, String)>;

    /// Lists the cloud's own kinds. While [`Context::is_destroying`], that includes whatever else
    /// must go with the cluster or stands in the way.
    async fn observe(&self) -> Inventory<Self>;

    /// Adds the cloud's own resources to the graph, and [`Design::add_control_plane`] among them.
    async fn draw(&self, design: &mut Design<'_, Self>) -> Result<(), Obstacle>;

    /// The host and port of the API's public balancer, if there is one.
    async fn public_endpoint(&self) -> Result<Option<(String, u16)>>;

    /// The live pools.
    fn pools(live: &Inventory<Self>) -> Vec<PoolState>;

    /// Why a pool that is short of machines cannot launch them, if the cloud says.
    async fn launch_failure(&self, pool: &str, live: &Inventory<Self>) -> Result<Option<String>>;

    /// Gives the step's pool these sizes, or with none empties it undrained, and waits for that.
    async fn resize(step: &Step<Self>, live: &Inventory<Self>, size: Option<Size>) -> Result<()>;

    /// The keys of a pool and of what is made for it alone.
    fn pool_keys(pool: &str) -> Vec<Key>;

    /// The path in the file that gives rise to one of the cloud's own resources, or to its field.
    fn field_behind(cluster: &KubeadmCluster, key: &Key, field: Option<&str>) -> Option<String>;

    /// The [`Node::machine`] of each of these nodes whose machine exists, running or not. One that is
    /// being deleted does not.
    async fn machines_of(&self, nodes: &[Node]) -> Result<BTreeSet<String>>;

    /// The pools, and the control plane, for which a newer image has been published, with its id.
    async fn newer_images(
        &self,
        cluster: &KubeadmCluster,
        live: &Inventory<Self>,
    ) -> Result<BTreeMap<String, String>>;

    /// The disks that Kubernetes made for claims. They hold data, so they are never deleted.
    async fn data_volumes(&self) -> Result<Vec<String>>;
}

/// What the steps of one run are told beyond the graph.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// What the command asks.
    pub wishes: Wishes,
    /// How drains treat disruption budgets.
    pub budgets: Budgets,
    /// Tells the time.
    pub clock: Clock,
    /// The way to the Kubernetes API.
    pub route: Route,
    /// Whether the whole cluster is going, so that no workload is worth waiting for.
    pub is_destroying: bool,
    /// What the pools share.
    pub campaign: Arc<Campaign>,
    /// The record's URL, once it is known.
    pub(crate) store: Arc<OnceLock<String>>,
    pub(crate) vault: Arc<OnceCell<Vault>>,
}

impl Context {
    /// The record's URL. It is known from the end of the first [`Cloud::observe`] at the latest.
    pub fn store(&self) -> Option<&str> {
        self.store.get().map(String::as_str)
    }
}

impl Default for Context {
    fn default() -> Self {
        Self {
            wishes: Wishes::default(),
            budgets: Budgets::Respect,
            clock: Clock::SYSTEM,
            route: Route::default(),
            is_destroying: false,
            campaign: Arc::default(),
            store: Arc::default(),
            vault: Arc::default(),
        }
    }
}

/// A pool as its cloud has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PoolState {
    /// Its name in the file.
    pub name: String,
    /// Its name in the cloud.
    pub cloud_name: String,
    /// `ACTIVE` unless something is under way.
    pub status: String,
    /// The machine type that it launches, and any others that it still has.
    pub machine_types: Vec<String>,
    /// The image that it launches.
    pub image: Option<String>,
    /// How many machines it should have.
    pub size: u32,
    /// The fewest.
    pub min: u32,
    /// The most.
    pub max: u32,
    /// Its machines that are not leaving.
    pub machines: Vec<MachineId>,
}
