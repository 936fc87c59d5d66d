//! Kubernetes in memory, for whole lifecycles in virtual time.

mod api;
mod cluster;
mod controllers;
mod hooks;
mod kubelets;
mod monitor;
mod snapshots;
mod status;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use tokio::time::Instant;

use self::api::{Reply, Watch};
use self::cluster::Cluster;
pub use self::monitor::{Monitor, NodeRange};
use self::status::Refusal;
use crate::provider::{ControlPlane, KubernetesUser, Provider};

/// How long a waiting watch lets a cluster go without a look at the cloud.
const LOOK: Duration = Duration::from_secs(2);

const DOMAIN: &str = ".sandbox.invalid";

/// No connection is ever made, but clients parse the certificate authority all the same.
const AUTHORITY: &str = include_str!("authority.pem");

/// The request's host does not lead to a running cluster that admits the caller.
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

    fn at(&mut self, target: &Target) -> Result<&mut Cluster, Unreachable> {
        let id = target.cluster.as_ref();
        id.and_then(|id| self.running.get_mut(id))
            .filter(|cluster| cluster.hosted.public_endpoint)
            .ok_or_else(|| Unreachable {
                host: target.host.into(),
            })
    }
}

/// A request's host, and the id of the cluster that it leads to for now.
struct Target<'a> {
    host: &'a str,
    cluster: Option<String>,
}

impl SimulatedKubernetes {
    /// Serves each of the provider's clusters at `https://<id>.sandbox.invalid`, or at its public
    /// balancer if it is self-managed. Such a one takes `Authorization: Certificate BASE64-OF-PEM`.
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

    /// Answers a request to the cluster that the URI's host names. A watch waits for its first
    /// events or its timeout, and then ends.
    pub async fn serve(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Unreachable> {
        let answer = match self.begin(&request)? {
            Ok(Reply::Now(code, body)) => Ok((code, body)),
            Ok(Reply::Text(text)) => return Ok(status::text(StatusCode::OK, text)),
            Ok(Reply::Later(watch)) => Ok((StatusCode::OK, self.wait(&request, *watch).await?)),
            Err(refusal) => Err(refusal),
        };
        Ok(status::response(answer))
    }

    /// Like [`Self::serve`], except that a watch does not wait.
    pub fn handle(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Unreachable> {
        let answer = match self.begin(&request)? {
            Ok(Reply::Now(code, body)) => Ok((code, body)),
            Ok(Reply::Text(text)) => return Ok(status::text(StatusCode::OK, text)),
            Ok(Reply::Later(mut watch)) => {
                let target = self.target(&request);
                let events = watch.events(&self.lock().at(&target)?.store);
                Ok((StatusCode::OK, events))
            }
            Err(refusal) => Err(refusal),
        };
        Ok(status::response(answer))
    }

    fn begin(&self, request: &Request<Bytes>) -> Result<Result<Reply, Refusal>, Unreachable> {
        let max_age = if api::is_watch(request) {
            LOOK
        } else {
            Duration::ZERO
        };
        let target = self.target(request);
        let mut clusters = self.catch_up(max_age);
        let cluster = clusters.at(&target)?;
        let reply = self
            .authenticate(&cluster.hosted.id, request)
            .ok_or_else(Refusal::unauthorized)
            .and_then(|user| api::serve(cluster, &user, request));
        cluster.settle(&*self.provider);
        Ok(reply)
    }

    fn target<'a>(&self, request: &'a Request<Bytes>) -> Target<'a> {
        let (host, port) = (
            request.uri().host().unwrap_or_default(),
            request.uri().port_u16(),
        );
        let cluster = match host.strip_suffix(DOMAIN) {
            Some(id) => Some(id.to_owned()),
            None => self.provider.cluster_at(host, port.unwrap_or(443)),
        };
        Target { host, cluster }
    }

    fn authenticate(&self, cluster: &str, request: &Request<Bytes>) -> Option<KubernetesUser> {
        let value = request.headers().get(header::AUTHORIZATION)?;
        match value.to_str().ok()?.split_once(' ')? {
            ("Bearer", token) => self.provider.authenticate(cluster, token),
            ("Certificate", encoded) => {
                let pem = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
                self.provider.authenticate_certificate(cluster, &pem)
            }
            _ => None,
        }
    }

    /// Whichever watch wakes first moves the cluster on for all the others.
    async fn wait(
        &self,
        request: &Request<Bytes>,
        mut watch: Watch,
    ) -> Result<String, Unreachable> {
        let first = self.target(request).cluster;
        loop {
            let now = self.started.elapsed();
            let mut target = self.target(request);
            target.cluster.take_if(|id| Some(&*id) != first.as_ref());
            if self.lock().at(&target)?.is_behind(now, LOOK) {
                drop(self.catch_up(LOOK));
            }
            let (due, changed) = {
                let mut clusters = self.lock();
                let cluster = clusters.at(&target)?;
                let events = watch.events(&cluster.store);
                if !events.is_empty() {
                    return Ok(events);
                }
                if now >= watch.deadline {
                    return Ok(watch.farewell());
                }
                (cluster.due(LOOK), cluster.changed.clone().notified_owned())
            };
            let until = self.started + due.min(watch.deadline);
            tokio::time::timeout_at(until, changed).await.ok();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Clusters> {
        self.clusters.lock().expect("no earlier call has panicked")
    }

    /// Updates the clusters whose state is at least `max_age` old or has something due.
    fn catch_up(&self, max_age: Duration) -> MutexGuard<'_, Clusters> {
        let mut guard = self.lock();
        let Clusters { running, deleted } = &mut *guard;
        let now = self.started.elapsed();
        let hosted = self.provider.clusters();
        for (_, mut gone) in running.extract_if(.., |id, _| hosted.iter().all(|it| it.id != *id)) {
            gone.follow_etcd(&*self.provider);
            gone.lose_machines(&[]);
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
                // One that lost every disk comes back when a snapshot of it is restored.
                let earlier = deleted
                    .extract_if(.., |it| it.hosted.id == hosted.id)
                    .next();
                earlier.unwrap_or_else(|| Cluster::new(hosted.clone(), now))
            });
            if cluster.hosted != hosted || cluster.is_behind(now, max_age) {
                cluster.catch_up(&*self.provider, hosted, now);
            }
            cluster.store.clock = now;
        }
        guard
    }
}
