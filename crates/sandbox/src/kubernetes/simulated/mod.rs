//! Kubernetes in memory, for whole lifecycles in virtual time.

mod api;
mod budgets;
mod cluster;
mod patch;
mod scheduler;
mod selector;
mod status;
mod store;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header};
use serde_json::Value;
use tokio::time::Instant;

use self::cluster::Cluster;
use self::status::Refusal;
use self::store::Kind;
use crate::provider::{ControlPlane, Provider};

const DOMAIN: &str = ".sandbox.invalid";

/// No connection is ever made, but clients parse the certificate authority all the same.
const AUTHORITY: &str = include_str!("authority.pem");

/// The request's host is not a running cluster with a public endpoint.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot connect to {host}")]
pub struct Unreachable {
    host: String,
}

/// The API servers and controllers of every cluster that a [`Provider`] hosts, in memory.
///
/// Nothing runs in the background. Each call first catches up with the cloud and with Tokio's
/// clock, so the same calls at the same virtual times always get the same answers.
#[derive(Clone)]
pub struct SimulatedKubernetes {
    provider: Arc<dyn Provider>,
    started: Instant,
    clusters: Arc<Mutex<Clusters>>,
}

#[derive(Default)]
struct Clusters {
    running: BTreeMap<String, Cluster>,
    deleted: Vec<Cluster>,
}

impl Clusters {
    fn named(&mut self, name: &str) -> Option<&mut Cluster> {
        let mut running = self.running.values_mut();
        running.find(|cluster| cluster.hosted.name == name)
    }
}

impl SimulatedKubernetes {
    /// Serves each of the provider's clusters at `https://<id>.sandbox.invalid`.
    pub fn new(provider: Arc<dyn Provider>) -> Self {
        Self {
            provider,
            started: Instant::now(),
            clusters: Arc::default(),
        }
    }

    /// Starts the control planes of new clusters and lets the others move on. Call it before each
    /// call to the cloud: it looks at a cluster's machines at most once a virtual second.
    pub fn sync(&self) {
        drop(self.catch_up(Duration::from_secs(1)));
    }

    /// Answers a request to the cluster that the URI's host names.
    pub fn handle(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Unreachable> {
        let host = request.uri().host().unwrap_or_default();
        let mut clusters = self.catch_up(Duration::ZERO);
        let cluster = host
            .strip_suffix(DOMAIN)
            .and_then(|id| clusters.running.get_mut(id))
            .filter(|cluster| cluster.hosted.public_endpoint)
            .ok_or_else(|| Unreachable { host: host.into() })?;
        let user = request
            .headers()
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
            .and_then(|token| self.provider.authenticate(&cluster.hosted.id, token));
        let answer = user
            .ok_or_else(Refusal::unauthorized)
            .and_then(|user| api::serve(cluster, &user, &request));
        cluster.settle(&*self.provider);
        Ok(status::response(answer))
    }

    /// A cluster's objects of one kind, such as `pods`. A cluster that is gone has none.
    ///
    /// # Panics
    ///
    /// If the kind is not simulated.
    pub fn objects(&self, cluster_name: &str, plural: &str) -> Vec<Value> {
        let kind = Kind::ALL.into_iter().find(|kind| kind.plural() == plural);
        let kind = kind.expect("the kind should be a simulated one");
        let mut clusters = self.catch_up(Duration::ZERO);
        let cluster = clusters.named(cluster_name);
        cluster.map_or_else(Vec::new, |cluster| cluster.store.snapshot(kind))
    }

    /// Creates an object as a user of the cluster would, by default in the namespace `default`.
    ///
    /// # Panics
    ///
    /// If the cluster does not exist or refuses the object.
    pub fn create(&self, cluster_name: &str, object: Value) {
        let mut clusters = self.catch_up(Duration::ZERO);
        let cluster = clusters.named(cluster_name);
        let cluster = cluster.expect("the cluster should exist");
        let kind = Kind::of(&object).expect("the kind should be a simulated one");
        let created = cluster.store.create(kind, object);
        created.expect("the cluster should accept the object");
        cluster.settle(&*self.provider);
    }

    /// The pods, as `namespace/name`, that were still running when their machine vanished, those of
    /// DaemonSets aside. It covers every cluster that has had this name.
    pub fn pods_lost(&self, cluster_name: &str) -> Vec<String> {
        let clusters = self.catch_up(Duration::ZERO);
        let all = clusters.deleted.iter().chain(clusters.running.values());
        all.filter(|cluster| cluster.hosted.name == cluster_name)
            .flat_map(|cluster| cluster.pods_lost.clone())
            .collect()
    }

    /// Updates the clusters whose state is at least `max_age` old or has something due.
    fn catch_up(&self, max_age: Duration) -> MutexGuard<'_, Clusters> {
        let mut guard = self.clusters.lock().expect("no earlier call has panicked");
        let Clusters { running, deleted } = &mut *guard;
        let now = self.started.elapsed();
        let hosted = self.provider.clusters();
        for (_, mut gone) in running.extract_if(.., |id, _| hosted.iter().all(|it| it.id != *id)) {
            gone.remove_nodes(&BTreeMap::new());
            deleted.push(gone);
        }
        for hosted in hosted {
            let cluster = running.entry(hosted.id.clone()).or_insert_with(|| {
                let control_plane = ControlPlane {
                    endpoint: format!("https://{}{DOMAIN}", hosted.id),
                    certificate_authority: AUTHORITY.to_owned(),
                };
                self.provider
                    .control_plane_started(&hosted.id, Ok(control_plane));
                Cluster::new(hosted.clone(), now)
            });
            if cluster.hosted != hosted || cluster.is_behind(now, max_age) {
                cluster.catch_up(&*self.provider, hosted, now);
            }
        }
        guard
    }
}
