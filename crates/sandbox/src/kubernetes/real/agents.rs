//! Drives the parts that a real cluster's cloud and machines would run.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch::Receiver;
use tokio::time::Instant;

use super::client::{Client, MERGE};
use super::nodes::Nodes;
use super::{TICK, log};
use crate::error::Result;
use crate::kubernetes::addons;
use crate::kubernetes::balancer::{self, Step};
use crate::provider::{HostedCluster, Provider};

const HEARTBEAT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Agents {
    provider: Arc<dyn Provider>,
    client: Client,
    hosted: Receiver<HostedCluster>,
    nodes: Nodes,
    addons: Vec<String>,
}

/// The kinds that have changed since they were last listed.
#[derive(Default)]
struct Changed {
    pods: AtomicBool,
    services: AtomicBool,
}

impl Agents {
    pub(super) fn new(
        provider: Arc<dyn Provider>,
        client: Client,
        hosted: Receiver<HostedCluster>,
    ) -> Self {
        Self {
            nodes: Nodes::new(client.clone()),
            provider,
            client,
            hosted,
            addons: Vec::new(),
        }
    }

    /// Keeps nodes, pods, addons and load balancers up to date. New nodes get `kubelet_version`.
    pub(super) async fn run(&mut self, kubelet_version: &str) -> Infallible {
        let (client, changed) = (self.client.clone(), Changed::default());
        tokio::select! {
            never = client.watch("pods", &changed.pods) => never,
            never = client.watch("services", &changed.services) => never,
            never = self.work(kubelet_version, &changed) => never,
        }
    }

    async fn work(&mut self, kubelet_version: &str, changed: &Changed) -> Infallible {
        let mut next_heartbeat = Instant::now();
        loop {
            let hosted = self.hosted.borrow().clone();
            let machines = self.provider.machines(&hosted.id);
            let mut outcomes = vec![self.follow_addons(&hosted.addons).await];
            if !self.nodes.are(&machines) {
                outcomes.push(self.nodes.follow(machines, kubelet_version).await);
                changed.pods.store(true, Ordering::Relaxed);
            }
            if Instant::now() >= next_heartbeat {
                next_heartbeat = Instant::now() + HEARTBEAT;
                outcomes.push(self.nodes.renew_leases().await);
            }
            if changed.pods.swap(false, Ordering::Relaxed) {
                let outcome = self.nodes.run_pods().await;
                changed.pods.fetch_or(outcome.is_err(), Ordering::Relaxed);
                outcomes.push(outcome);
            }
            if changed.services.swap(false, Ordering::Relaxed) {
                let settled = self.balance_services(&hosted.id).await;
                changed
                    .services
                    .fetch_or(!matches!(settled, Ok(true)), Ordering::Relaxed);
                outcomes.push(settled.map(drop));
            }
            let mut pause = TICK;
            for error in outcomes.into_iter().filter_map(Result::err) {
                log(&hosted.name, error);
                pause = RETRY;
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn follow_addons(&mut self, wanted: &[String]) -> Result<()> {
        let (added, removed) = addons::changes(&self.addons, wanted);
        for object in removed {
            self.client.delete(&object).await?;
        }
        for object in added {
            self.client.create(&object).await?;
        }
        self.addons = wanted.to_vec();
        Ok(())
    }

    /// Says whether the cloud has done all that was asked of it.
    async fn balance_services(&self, cluster: &str) -> Result<bool> {
        let mut settled = Ok(true);
        for service in self.client.list("Service").await? {
            match balancer::reconcile(&*self.provider, cluster, &service) {
                Step::Done => {}
                Step::Patch(patch) => {
                    let patched = self.client.patch(&service, "/status", MERGE, &patch).await;
                    settled = patched.and(settled);
                }
                Step::Retry => settled = settled.and(Ok(false)),
            }
        }
        settled
    }
}
