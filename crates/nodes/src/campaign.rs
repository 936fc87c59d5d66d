//! What the node groups of one run share.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use clusterwright_engine::{Error, Result};
use clusterwright_k8s::{Followed, Kubernetes, Node};
use clusterwright_rollout::{ClusterBudget, Policy};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

/// How long one listing of the nodes serves every group that asks.
const LISTING_LIFE: Duration = Duration::from_millis(900);

/// One run's connection to Kubernetes, and its limits on replacing nodes.
pub struct Campaign {
    policy: Policy,
    pub(crate) common: Arc<Common>,
}

/// What runs that overlap in time can share too.
pub(crate) struct Common {
    pub(crate) budget: ClusterBudget,
    pub(crate) followed: OnceCell<Followed>,
    client: OnceCell<Kubernetes>,
    nodes: Mutex<Option<(Instant, Arc<[Node]>)>>,
}

impl Campaign {
    /// `max_nodes` may be in replacement at once, over all groups.
    pub fn new(policy: Policy, max_nodes: Option<u32>) -> Self {
        let common = Common {
            budget: ClusterBudget::new(max_nodes),
            followed: OnceCell::new(),
            client: OnceCell::new(),
            nodes: Mutex::default(),
        };
        Self {
            policy,
            common: Arc::new(common),
        }
    }

    /// One that reaches Kubernetes through this client.
    pub fn through(client: Kubernetes, max_nodes: Option<u32>) -> Self {
        let campaign = Self::new(Policy::default(), max_nodes);
        _ = campaign.common.client.set(client);
        campaign
    }

    /// Another run's, which shares this one's limits and watches.
    #[must_use]
    pub fn joined_with(&self, policy: Policy) -> Self {
        Self {
            policy,
            common: Arc::clone(&self.common),
        }
    }

    /// The policy for groups that have left the file.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }
}

impl Default for Campaign {
    fn default() -> Self {
        Self::new(Policy::default(), None)
    }
}

/// A cloud, as the node groups of one cluster see it.
#[async_trait]
pub trait NodeCloud: Send + Sync + 'static {
    /// What the groups of this run share.
    fn campaign(&self) -> &Campaign;

    /// Makes a client for the cluster's API. [`Self::kubernetes`] keeps it.
    async fn connect_to_kubernetes(&self) -> Result<Kubernetes>;

    /// How long the API may fail in this way before it counts as out of reach.
    async fn patience(&self, error: &Error) -> Result<Duration>;

    /// Deletes the Nodes whose machines have gone, where no cloud controller does.
    async fn forget_departed_nodes(&self) -> Result<()>;

    /// A client for the cluster's Kubernetes API, acting as the caller.
    async fn kubernetes(&self) -> Result<Kubernetes> {
        let client = &self.campaign().common.client;
        let client = client.get_or_try_init(|| self.connect_to_kubernetes());
        client.await.cloned()
    }

    /// Every node of the cluster, as of a moment ago.
    async fn nodes(&self) -> Result<Arc<[Node]>> {
        let mut listing = self.campaign().common.nodes.lock().await;
        if let Some((_, nodes)) = listing
            .as_ref()
            .filter(|(at, _)| at.elapsed() < LISTING_LIFE)
        {
            return Ok(Arc::clone(nodes));
        }
        let nodes = Arc::from(self.kubernetes().await?.nodes("").await?);
        *listing = Some((Instant::now(), Arc::clone(&nodes)));
        Ok(nodes)
    }
}
