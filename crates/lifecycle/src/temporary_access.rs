//! Closing what `--temporary-access` opened, however the run went.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use clusterwright_engine::{Action, Events, Graph, Key, Lease, Pace, Plan, Report, Scope};
use clusterwright_kubeadm::TEMPORARY_ACCESS;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Failure;
use crate::plan::ensure_known;
use crate::provider::Provider;
use crate::steward::Steward;

/// It has a limit of its own, since the run's may be what ended the run.
const TIME_TO_CLOSE: Duration = Duration::from_mins(5);
/// How long a listing may miss a rule that has just been made.
const LISTING_DELAY: Duration = Duration::from_secs(20);

impl<P: Provider> Steward<P> {
    /// A plan's deletions come last, and only if all else succeeds. What a crashed run left open
    /// cannot wait for that.
    pub(crate) async fn close_stale_access(
        &self,
        lease: &Lease,
        plan: &Plan<P::Cloud>,
    ) -> Result<(), Failure> {
        let stale = plan
            .changes()
            .filter(|it| it.kind == TEMPORARY_ACCESS && it.action == Action::Delete);
        let stale = stale.map(|it| it.key()).collect();
        self.close(lease, stale, &[], Events::new(|_| {})).await
    }

    /// Closes the access that the graph has, whether this run opened it or an earlier one.
    pub(crate) async fn close_access(
        &self,
        lease: &Lease,
        graph: &Graph<P::Cloud>,
        report: &Report,
    ) -> Result<(), Failure> {
        let open = BTreeSet::from_iter(
            graph
                .keys()
                .filter(|it| it.kind == TEMPORARY_ACCESS)
                .cloned(),
        );
        let attempted = report
            .done
            .iter()
            .chain(report.unfinished.iter().map(|(key, _)| key));
        let new = Vec::from_iter(attempted.filter(|it| open.contains(it)));
        let closed = self
            .close(lease, open.clone(), &new, self.settings.events.clone())
            .await;
        closed.map_err(|failure| {
            failure.leading_to(format!(
                "{} is still open. The next apply closes it.",
                Vec::from_iter(open.iter().map(Key::to_string)).join(", ")
            ))
        })
    }

    async fn close(
        &self,
        lease: &Lease,
        keys: BTreeSet<Key>,
        new: &[&Key],
        events: Events,
    ) -> Result<(), Failure> {
        if keys.is_empty() {
            return Ok(());
        }
        let mut executor = self.executor(lease);
        (executor.interrupt, executor.events) = (CancellationToken::new(), events);
        executor.deadline = Instant::now() + TIME_TO_CLOSE;
        let look = async {
            let pace = Pace::retrying();
            loop {
                let live = self.observe().await;
                if new.iter().all(|it| live.contains(it)) || pace.waited() >= LISTING_DELAY {
                    return live;
                }
                pace.pause().await;
            }
        };
        let live = executor.supervise(look).await?;
        let mut plan = Plan::new(
            &Graph::default(),
            &live,
            &BTreeMap::new(),
            Scope::Keys(keys),
        );
        plan.set_aside(|it| it.kind != TEMPORARY_ACCESS);
        ensure_known(plan.unknown())?;
        Failure::check(&executor.run(&plan).await, |_| None)
    }
}
