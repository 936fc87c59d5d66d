//! Drives the parts that a real cluster's cloud and machines would run.

mod fargate;
mod mirror;
mod nodes;
mod pass;
mod pods;
mod storage;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch::Receiver;
use tokio::time::Instant;

use self::fargate::Fargate;
use self::mirror::{Mirror, View};
use self::nodes::Nodes;
use self::pass::Pass;
use super::client::Client;
use super::{TICK, log};
use crate::error::Result;
use crate::kubernetes::addons::{self, Addons};
use crate::kubernetes::aws_auth::{self, AwsAuth};
use crate::kubernetes::balancer::{self, Members, Step};
use crate::kubernetes::cni::{self, Cni};
use crate::provider::{HostedCluster, Provider};

const HEARTBEAT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Agents {
    provider: Arc<dyn Provider>,
    client: Client,
    hosted: Receiver<HostedCluster>,
    nodes: Nodes,
    addons: Addons,
    fargate: Fargate,
    members: Members,
    aws_auth: AwsAuth,
    cni: Cni,
    pods_started: u32,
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
            addons: Addons::default(),
            fargate: Fargate::default(),
            members: Members::default(),
            aws_auth: AwsAuth::default(),
            cni: Cni::default(),
            pods_started: 0,
        }
    }

    /// Keeps the cluster and its cloud in step. `version` is the API server's.
    pub(super) async fn run(&mut self, version: &str) -> Infallible {
        version.clone_into(&mut self.fargate.version);
        let (client, mirror) = (self.client.clone(), Mirror::default());
        tokio::select! {
            never = mirror.follow(&client) => never,
            never = self.work(&mirror) => never,
        }
    }

    async fn work(&mut self, mirror: &Mirror) -> Infallible {
        let (mut pass, mut next_heartbeat) = (Pass::default(), Instant::now());
        loop {
            let hosted = self.hosted.borrow().clone();
            let mut machines = self.provider.machines(&hosted.id);
            machines.extend(self.fargate.machines());
            let mut errors = Vec::from_iter(self.follow_addons(&hosted).await.err());
            if !self.nodes.are(&machines) {
                errors.extend(self.nodes.follow(machines).await.err());
                pass.unfinished = true;
            }
            if Instant::now() >= next_heartbeat {
                next_heartbeat = Instant::now() + HEARTBEAT;
                errors.extend(self.nodes.renew_leases().await.err());
            }
            self.decide(&hosted, &mut mirror.view(), &mut pass);
            errors.extend(pass.send(&self.client).await);
            for error in &errors {
                log(&hosted.name, error);
            }
            tokio::time::sleep(if errors.is_empty() { TICK } else { RETRY }).await;
        }
    }

    fn decide(&mut self, hosted: &HostedCluster, view: &mut View, pass: &mut Pass) {
        let (provider, cluster) = (&*self.provider, &*hosted.id);
        view.changed |= self.fargate.follow(provider.fargate_profiles(cluster));
        let has_news = view.changed || pass.is_due() || self.aws_auth.is_behind(provider, cluster);
        if !(has_news && view.is_complete()) {
            return;
        }
        view.changed = false;
        pass.restart();
        self.fargate.reconcile(view, pass);
        pods::reconcile(view, &self.nodes, &mut self.pods_started, pass);
        storage::reconcile(view, pass);
        for node in self.nodes.evicting() {
            provider.report_drain(cluster, node, pods::evict_from(node, view, pass));
        }
        provider.set_fargate_versions(
            cluster,
            &crate::kubernetes::fargate::versions(view.all("Node")),
        );
        let has_cloud_controller = hosted.self_managed.is_none();
        for service in view.all("Service").filter(|_| has_cloud_controller) {
            match balancer::reconcile(provider, cluster, service) {
                Step::Done => self
                    .members
                    .update(provider, cluster, service, view.all("Node")),
                Step::Patch(patch) => pass.patch(service, "/status", patch),
                Step::Retry => pass.unfinished = true,
            }
        }
        let account = view.find("ServiceAccount", cni::FULL_NAME);
        self.cni.report(provider, cluster, account, view.all("Pod"));
        let name = format!("{}/{}", aws_auth::NAMESPACE, aws_auth::NAME);
        let stored = view.find("ConfigMap", &name);
        match (self.aws_auth.reconcile(provider, cluster, stored), stored) {
            (Some(edited), Some(stored)) => pass.patch(stored, "", json!({"data": edited["data"]})),
            (Some(new), None) => pass.create(new),
            (None, _) => {}
        }
    }

    async fn follow_addons(&mut self, hosted: &HostedCluster) -> Result<()> {
        let (client, wanted) = (&self.client, Addons::of(&*self.provider, hosted));
        for step in self.addons.steps_to(&wanted) {
            match step {
                addons::Step::Delete(object) => client.delete(&object).await?,
                addons::Step::Apply(manifest) => {
                    let live = client.find(&manifest.object).await?;
                    let manifest = manifest.over(live.as_ref());
                    client.apply(addons::MANAGER, &manifest).await?
                }
            };
        }
        self.addons = wanted;
        Ok(())
    }
}
