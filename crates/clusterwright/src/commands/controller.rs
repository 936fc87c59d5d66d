use std::process::ExitCode;
use std::time::Duration;

use clusterwright_aws::Aws;
use clusterwright_controller::{Controller, Options, Telemetry, log_as_json};
use clusterwright_engine::{Error, Host, LocalHost};
use clusterwright_k8s::Kubernetes;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::arguments::{self, Cloud};
use crate::connection::Named;

/// Everything that it says is a line of its log, a failure too.
pub(super) async fn run(arguments: &arguments::Controller) -> ExitCode {
    log_as_json();
    let shutdown = on_signal();
    let outcome = match shutdown.run_until_cancelled(connect(arguments)).await {
        Some(Ok(controller)) => controller.run(shutdown).await,
        Some(Err(error)) => Err(error),
        None => Ok(()),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    tracing::error!(remedy = error.remedy, "{error}");
    ExitCode::FAILURE
}

async fn connect(arguments: &arguments::Controller) -> Result<Controller, Error> {
    let telemetry = Telemetry::default();
    telemetry.serve(arguments.metrics_addr).await?;
    let (kubernetes, authorities) = Kubernetes::of_surroundings().await?;
    let cloud = Cloud {
        sandbox: arguments.sandbox,
        profile: arguments.profile.clone(),
        account: None,
        store: None,
        kube_endpoint: None,
    };
    let cluster = Named {
        name: arguments.name.clone().unwrap_or_default(),
        region: arguments.region.clone(),
        hosting: None,
    };
    let access = cloud.access(&cluster).await?.counted_by(telemetry.tally());
    let aws = Box::pin(Aws::connect(access, &cluster.name)).await?;
    if let Some(expected) = arguments.account.as_ref().filter(|it| *it != aws.account()) {
        let message = format!(
            "the credentials are for account {}, not {expected}",
            aws.account()
        );
        return Err(Error::invalid(message).remedy("Switch credentials, or correct --account."));
    }
    let aws = aws.cluster_with(&authorities).await?;
    let options = options(arguments, kubernetes.client().default_namespace());
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(
        version,
        cluster = aws.cluster(),
        region = aws.region(),
        caller = aws.caller(),
        namespace = options.namespace,
        "starting"
    );
    Ok(Controller {
        aws,
        kubernetes,
        options,
        telemetry,
    })
}

fn options(arguments: &arguments::Controller, own_namespace: &str) -> Options {
    // Far enough off to mean never, and near enough not to overflow.
    let bounded = |time: Duration| time.min(Duration::from_hours(24 * 365));
    let mut options = Options::default();
    options.namespace = arguments
        .namespace
        .as_deref()
        .unwrap_or(own_namespace)
        .to_owned();
    options
        .config_namespace
        .clone_from(&arguments.config_namespace);
    options.name = LocalHost.name();
    options.node = arguments.node_name.clone().filter(|it| !it.is_empty());
    options.drift_interval = bounded(arguments.drift_interval).max(Duration::from_secs(1));
    options.max_workers = arguments.max_workers.into();
    options.max_nodes_in_replacement = arguments.max_nodes_in_replacement;
    options.rollout.max_surge = arguments.max_surge;
    options.rollout.allow_loss.extend(&arguments.allow_loss);
    options.rollout.join_timeout = arguments.join_timeout.map(bounded);
    options.timeout = bounded(arguments.timeout);
    options.relabels_nodes = arguments.node_relabel;
    options
}

/// The first signal has it tidy up and hand over, and a second ends the process.
fn on_signal() -> CancellationToken {
    let shutdown = CancellationToken::new();
    for mut signals in [SignalKind::interrupt(), SignalKind::terminate()]
        .into_iter()
        .flat_map(signal)
    {
        let shutdown = shutdown.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                if shutdown.is_cancelled() {
                    std::process::exit(1);
                }
                shutdown.cancel();
            }
        });
    }
    shutdown
}
