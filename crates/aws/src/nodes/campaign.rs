//! What the node groups of one run share on AWS, and their way to Kubernetes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use clusterwright_engine::{Error, Fault, Result};
use clusterwright_k8s::Kubernetes;
use clusterwright_kubeadm as kubeadm;
use clusterwright_nodes::NodeCloud;
use clusterwright_rollout::Policy;
use tokio::sync::Mutex;

use crate::Aws;
use crate::eks::Cluster;

/// How long a public endpoint may fail before it counts as out of reach. A new one can flap.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Campaign {
    pub(crate) shared: Arc<clusterwright_nodes::Campaign>,
    /// The roles that self-managed nodes have, by name, each with the name in its access's key
    /// and whether the nodes run Windows.
    pub(super) node_roles: BTreeMap<String, (String, bool)>,
    /// Held through each change of which EKS allows a cluster only one at a time.
    pub(crate) turn: Arc<Mutex<()>>,
}

impl Campaign {
    pub(crate) fn new(
        policy: Policy,
        max_nodes: Option<u32>,
        node_roles: BTreeMap<String, (String, bool)>,
    ) -> Self {
        Self {
            shared: Arc::new(clusterwright_nodes::Campaign::new(policy, max_nodes)),
            node_roles,
            turn: Arc::default(),
        }
    }

    /// That of a self-managed cluster, which has nothing of EKS's to share.
    pub(crate) fn around(shared: Arc<clusterwright_nodes::Campaign>) -> Self {
        Self {
            shared,
            ..Self::default()
        }
    }

    /// Another run's, which shares this one's limits, watches and turns.
    pub(crate) fn joined_with(
        &self,
        policy: Policy,
        node_roles: BTreeMap<String, (String, bool)>,
    ) -> Self {
        Self {
            shared: Arc::new(self.shared.joined_with(policy)),
            node_roles,
            turn: Arc::clone(&self.turn),
        }
    }

    pub(crate) fn policy(&self) -> &Policy {
        self.shared.policy()
    }
}

impl Aws {
    pub(crate) fn for_campaign(&self, campaign: Campaign) -> Self {
        let mut aws = self.clone();
        aws.campaign = Arc::new(campaign);
        aws
    }
}

#[async_trait]
impl NodeCloud for Aws {
    fn campaign(&self) -> &clusterwright_nodes::Campaign {
        &self.campaign.shared
    }

    async fn connect_to_kubernetes(&self) -> Result<Kubernetes> {
        match self.runs_kubeadm {
            true => kubeadm::connect_to_kubernetes(self).await,
            false => self.connect_to_eks().await,
        }
    }

    /// An endpoint that admits only some addresses is simply closed to the others.
    async fn patience(&self, error: &Error) -> Result<Duration> {
        if self.runs_kubeadm {
            return Ok(kubeadm::patience());
        }
        let access = Cluster::describe(self).await?.map(|cluster| cluster.access);
        let is_open = access
            .is_some_and(|it| it.public && it.public_cidrs.iter().any(|it| it.prefix_len() == 0));
        let may_pass = is_open || error.fault != Fault::Unreachable;
        Ok(if may_pass {
            ENDPOINT_PATIENCE
        } else {
            Duration::ZERO
        })
    }

    async fn forget_departed_nodes(&self) -> Result<()> {
        match self.runs_kubeadm {
            true => kubeadm::forget_departed_nodes(self).await,
            // EKS runs a cloud controller.
            false => Ok(()),
        }
    }
}
