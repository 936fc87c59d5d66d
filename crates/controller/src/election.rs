//! Choosing the one replica that may write, by a Lease.
//!
//! No two clocks are compared. A replica takes the Lease once it has itself seen no renewal for a
//! whole term, and the holder stops well before that, counting from when it last sent one.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use clusterwright_engine::Clock;
use clusterwright_k8s::{Kubernetes, explain, has_code};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, PostParams};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::{Options, Telemetry};

const NAME: &str = "clusterwright";
const TERM: Duration = Duration::from_secs(15);
/// How long after a renewal the holder may still begin a call.
const SAFE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_secs(2);
const CALL_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Election {
    leases: Api<Lease>,
    identity: String,
    clock: Clock,
    telemetry: Telemetry,
}

/// A spell as the leader.
pub(crate) struct Term {
    election: Election,
    fence: Fence,
    renewals: JoinSet<()>,
}

/// The moment from which the leader must begin nothing.
#[derive(Clone)]
pub(crate) struct Fence(Arc<Mutex<Instant>>);

/// Another's renewal, and when this replica first saw it.
type Seen = Option<(LeaseSpec, Instant)>;

impl Election {
    pub(crate) fn new(kubernetes: &Kubernetes, options: &Options, telemetry: Telemetry) -> Self {
        Self {
            leases: Api::namespaced(kubernetes.client().clone(), &options.namespace),
            identity: format!("{}_{:08x}", options.name, fastrand::u32(..)),
            clock: options.clock,
            telemetry,
        }
    }

    pub(crate) async fn win(&self) -> Term {
        let mut seen = None;
        loop {
            let sent = Instant::now();
            if self.attempt(&mut seen).await == Some(true) {
                let fence = Fence(Arc::new(Mutex::new(sent + SAFE)));
                let mut renewals = JoinSet::new();
                renewals.spawn(self.clone().keep_renewing(fence.clone()));
                return Term {
                    election: self.clone(),
                    fence,
                    renewals,
                };
            }
            sleep(PAUSE).await;
        }
    }

    async fn keep_renewing(self, fence: Fence) {
        loop {
            sleep(PAUSE).await;
            let sent = Instant::now();
            let outcome = self.attempt(&mut None).await;
            // A late renewal does not bring back what has been stopped.
            if fence.is_up() || outcome == Some(false) {
                return fence.move_to(sent);
            } else if outcome == Some(true) {
                fence.move_to(sent + SAFE);
            }
        }
    }

    /// Whether this replica now holds the Lease, unless that cannot be told.
    async fn attempt(&self, seen: &mut Seen) -> Option<bool> {
        let outcome = timeout(CALL_LIMIT, self.take_or_renew(seen)).await;
        self.telemetry.note_election(matches!(outcome, Ok(Ok(_))));
        match outcome {
            Ok(Ok(holds)) => return Some(holds),
            Ok(Err(error)) if has_code(&error, 409) => {}
            Ok(Err(error)) => tracing::warn!("{}", explain("use the lease", error)),
            Err(_) => tracing::warn!("the API server did not answer about the lease"),
        }
        None
    }

    async fn take_or_renew(&self, seen: &mut Seen) -> kube::Result<bool> {
        let found = self.leases.get_opt(NAME).await?;
        let mut lease = found.clone().unwrap_or_default();
        let spec = lease.spec.get_or_insert_default();
        let now = Some(MicroTime(self.clock.now()));
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            // Deleting the Lease does not stop its holder.
            let is_held = spec
                .holder_identity
                .as_ref()
                .is_some_and(|it| !it.is_empty());
            if is_held && seen.as_ref().is_none_or(|(earlier, _)| earlier != spec) {
                *seen = Some((spec.clone(), Instant::now()));
            }
            if (is_held || found.is_none())
                && seen
                    .as_ref()
                    .is_some_and(|(_, since)| since.elapsed() < TERM)
            {
                return Ok(false);
            }
            spec.holder_identity = Some(self.identity.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |it| it + 1));
            spec.acquire_time.clone_from(&now);
        }
        (spec.renew_time, spec.lease_duration_seconds) = (now, Some(TERM.as_secs() as i32));
        lease.metadata.name = Some(NAME.to_owned());
        match found {
            Some(_) => {
                self.leases
                    .replace(NAME, &PostParams::default(), &lease)
                    .await?
            }
            None => self.leases.create(&PostParams::default(), &lease).await?,
        };
        Ok(true)
    }
}

impl Term {
    pub(crate) fn fence(&self) -> Fence {
        self.fence.clone()
    }

    /// Does the work, and drops it as soon as the Lease is in doubt.
    pub(crate) async fn hold<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let lapse = async {
            while !self.fence.is_up() {
                sleep_until(self.fence.moment().min(Instant::now() + PAUSE)).await;
            }
        };
        tokio::select! {
            outcome = self.fence.guard(work) => outcome,
            () = lapse => None,
        }
    }

    /// Lets another replica lead at once.
    pub(crate) async fn resign(mut self) {
        self.renewals.shutdown().await;
        let Election {
            leases, identity, ..
        } = &self.election;
        let release = async {
            let mut lease = leases.get(NAME).await?;
            if lease
                .spec
                .get_or_insert_default()
                .holder_identity
                .take_if(|it| it == identity)
                .is_some()
            {
                leases.replace(NAME, &PostParams::default(), &lease).await?;
            }
            kube::Result::<()>::Ok(())
        };
        if !matches!(timeout(CALL_LIMIT, release).await, Ok(Ok(()))) {
            tracing::warn!("the lease was not freed, and will lapse by itself");
        }
    }
}

impl Fence {
    /// Checks before every poll, so that a process which wakes from a long pause writes nothing.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        std::future::poll_fn(|context| match self.is_up() {
            true => Poll::Ready(None),
            false => work.as_mut().poll(context).map(Some),
        })
        .await
    }

    fn is_up(&self) -> bool {
        Instant::now() >= self.moment()
    }

    fn moment(&self) -> Instant {
        *self.0.lock().expect("unpoisoned")
    }

    fn move_to(&self, moment: Instant) {
        *self.0.lock().expect("unpoisoned") = moment;
    }
}
