//! One replica of the controller, in a simulated process.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clusterwright_aws::{Access, Aws};
use clusterwright_controller::{Controller, Options, Telemetry};
use clusterwright_engine::Result;
use clusterwright_k8s::{Endpoint, Kubernetes, Route, Tokens};
use clusterwright_testbed::{Process, repository};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::simulation::world::{REGION, World};

pub struct Replica {
    /// Its count of writes leaves out the Lease, whose renewals would outnumber all others.
    pub process: Process,
    telemetry: Telemetry,
    shutdown: CancellationToken,
    is_cut_off: Arc<AtomicBool>,
    task: JoinHandle<Option<Result<()>>>,
}

impl World {
    pub(super) fn replica(&self) -> Replica {
        self.replica_with(|_| {})
    }

    /// With `CLUSTERWRIGHT_TRACE` set, it prints its log.
    pub(super) fn replica_with(&self, edit: impl FnOnce(&mut Options)) -> Replica {
        if std::env::var_os("CLUSTERWRIGHT_TRACE").is_some() {
            static LOG: std::sync::Once = std::sync::Once::new();
            LOG.call_once(clusterwright_controller::log_as_json);
        }
        let mut options = Options::default();
        options.clock = self.sim.clock;
        edit(&mut options);
        let (process, telemetry) = (self.sim.process(), Telemetry::default());
        let (shutdown, is_cut_off) = (CancellationToken::new(), Arc::default());
        let route = route(&process, &self.sim.process(), Arc::clone(&is_cut_off));
        let access =
            Access::new(process.sdk_config(REGION), route.clone()).counted_by(telemetry.tally());
        let endpoint = Endpoint {
            url: self.get("cluster/demo").detail["endpoint"]
                .as_str()
                .unwrap()
                .to_owned(),
            certificate_authority: String::new(),
        };
        let (figures, signal) = (telemetry.clone(), shutdown.clone());
        let work = Box::pin(async move {
            let controller = Controller {
                kubernetes: Kubernetes::new(&endpoint, tokens(access.clone()), &route).await?,
                aws: Aws::connect(access, "demo").await?,
                telemetry: figures,
                options,
            };
            controller.run(signal).await
        });
        let runner = process.clone();
        Replica {
            task: tokio::spawn(async move { runner.run(work).await }),
            process,
            telemetry,
            shutdown,
            is_cut_off,
        }
    }
}

fn tokens(access: Access) -> Tokens {
    Arc::new(move || {
        let access = access.clone();
        Box::pin(async move { Ok(access.token("demo").await?.value) })
    })
}

fn route(process: &Process, for_lease: &Process, is_cut_off: Arc<AtomicBool>) -> Route {
    let (Route::Custom(usual), Route::Custom(lease)) = (process.route(), for_lease.route()) else {
        panic!("the routes should stay in the process");
    };
    Route::Custom(Arc::new(move |request| {
        match request.uri().path().contains("/leases") {
            true if is_cut_off.load(Ordering::Relaxed) => Box::pin(std::future::pending()),
            true => lease(request),
            false => usual(request),
        }
    }))
}

impl Replica {
    pub fn metrics(&self) -> String {
        self.telemetry.metrics()
    }

    pub fn leads(&self) -> bool {
        self.metrics().contains("\nclusterwright_leader 1\n")
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// While this is set, its requests for the Lease are lost. All others still arrive.
    pub fn cut_off(&self, is_cut_off: bool) {
        self.is_cut_off.store(is_cut_off, Ordering::Relaxed);
    }

    /// As SIGTERM would.
    pub async fn stop(mut self) {
        self.shutdown.cancel();
        (&mut self.task).await.unwrap().unwrap().unwrap();
    }

    /// Waits for it to end by itself, and returns why it did.
    pub async fn refusal(mut self) -> String {
        let ended = tokio::time::timeout(std::time::Duration::from_mins(5), &mut self.task).await;
        let error = ended.expect("it runs on").unwrap().unwrap().unwrap_err();
        format!("{error} {}", error.remedy.as_deref().unwrap_or_default())
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.task.abort();
        if !std::thread::panicking() {
            assert_policy_allows(&self.metrics());
        }
    }
}

/// So every test checks the chart's IAM policy against the calls that it has caused.
fn assert_policy_allows(metrics: &str) {
    let policy =
        std::fs::read_to_string(repository().join("charts/clusterwright/iam-policy.json")).unwrap();
    for series in metrics
        .lines()
        .filter(|it| it.starts_with("clusterwright_aws_requests"))
    {
        let [_, service, _, operation, ..] = Vec::from_iter(series.split('"'))[..] else {
            panic!("{series}")
        };
        let service = service.trim_end_matches("v2");
        let general = if operation.starts_with("Describe") {
            "Describe*"
        } else {
            operation
        };
        let is_named = |action| policy.contains(&format!("\"{service}:{action}\""));
        assert!(
            service == "sts" || is_named(operation) || is_named(general),
            "the policy lacks {service}:{operation}"
        );
    }
}
