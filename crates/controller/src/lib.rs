//! Node groups as Kubernetes resources.
//!
//! The replica that wins the `election` is the `leader`. It `watch`es the cluster, turns each
//! `InstanceGroup` into a `wish`, with the ConfigMap's `defaults`, and gives it a task of its own, in
//! `group`. That task plans and applies through `clusterwright-lifecycle`, and reports a `status`.

mod defaults;
mod definition;
mod election;
mod group;
mod leader;
mod options;
mod records;
mod status;
mod telemetry;
mod watch;
mod wish;

use clusterwright_aws::Aws;
use clusterwright_engine::Result;
use clusterwright_k8s::Kubernetes;
use tokio_util::sync::CancellationToken;

pub use self::definition::definition;
use self::election::Election;
pub use self::options::Options;
pub use self::telemetry::{Telemetry, log_as_json};

/// One replica of the controller.
pub struct Controller {
    /// The account, and the cluster that `kubernetes` leads to.
    pub aws: Aws,
    /// The cluster's API.
    pub kubernetes: Kubernetes,
    /// Its settings.
    pub options: Options,
    /// Its metrics and its health.
    pub telemetry: Telemetry,
}

impl Controller {
    /// Leads or stands by until `shutdown`, after which it tidies up and hands over. Dropping it is
    /// no worse than a crash. It fails only for a reason that it must not run with.
    pub async fn run(&self, shutdown: CancellationToken) -> Result<()> {
        definition::ensure_installed(&self.kubernetes).await?;
        let election = Election::new(&self.kubernetes, &self.options, self.telemetry.clone());
        while let Some(term) = shutdown.run_until_cancelled(election.win()).await {
            tracing::info!("leading");
            self.telemetry.set_leading(true);
            let outcome = term
                .hold(Box::pin(leader::lead(self, term.fence(), &shutdown)))
                .await;
            self.telemetry.set_leading(false);
            let Some(outcome) = outcome else {
                tracing::warn!("the lease could not be renewed in time, so all work has stopped");
                continue;
            };
            term.resign().await;
            return outcome;
        }
        Ok(())
    }
}
