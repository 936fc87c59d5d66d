//! What the controller tells its operator: metrics, health and logs.

mod server;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use clusterwright_aws::{Request, Tally};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::Instant;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::status::{Reason, State, Status};

/// The states that instance-manager has a gauge for.
const GAUGED: [State; 5] = [
    State::ReconcileModifying,
    State::InitUpgrade,
    State::Deleting,
    State::Ready,
    State::Error,
];
/// instance-manager's reasons for a failure of the ConfigMap, of the spec and of anything else.
const FAILURES: [&str; 3] = ["UnmarshalDefaults", "ResourceValidation", "HandleReconcile"];
/// How long the election may go without a turn before the process counts as stuck.
const STUCK: Duration = Duration::from_mins(2);

type Labels = Vec<(&'static str, String)>;

/// One replica's metrics and health.
#[derive(Clone, Default)]
pub struct Telemetry(Arc<Figures>);

#[derive(Default)]
struct Figures {
    successes: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    throttles: Family<Labels, Counter>,
    states: Family<Labels, Gauge>,
    requests: Family<Labels, Counter>,
    outdated: Family<Labels, Gauge>,
    drift_checks: Family<Labels, Counter>,
    is_leading: Gauge,
    /// When the election last had a turn, and whether the API server answered.
    election: Mutex<Option<(Instant, bool)>>,
}

/// Sends the controller's log to standard error, one JSON object to a line.
pub fn log_as_json() {
    let json = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(std::io::stderr);
    // The libraries' own lines repeat errors that are reported anyway.
    let ours = Targets::new().with_target("clusterwright", Level::INFO);
    tracing_subscriber::registry()
        .with(json.with_filter(ours))
        .init();
}

fn of_group(group: &str, more: impl IntoIterator<Item = (&'static str, String)>) -> Labels {
    [("instancegroup", group.to_owned())]
        .into_iter()
        .chain(more)
        .collect()
}

fn of_state(group: &str, state: State) -> Labels {
    of_group(group, [("status", format!("{state:?}"))])
}

impl Telemetry {
    /// Counts the requests to AWS.
    pub fn tally(&self) -> Tally {
        let figures = Arc::clone(&self.0);
        Arc::new(move |request: Request<'_>| {
            let service = request.service.replace(' ', "").to_lowercase();
            let labels = vec![
                ("service", service),
                ("operation", request.operation.to_owned()),
            ];
            figures.requests.get_or_create(&labels).inc();
            if request.is_throttled {
                figures.throttles.get_or_create(&labels).inc();
            }
        })
    }

    /// The metrics, in the text form of OpenMetrics.
    pub fn metrics(&self) -> String {
        let (figures, mut registry) = (&self.0, Registry::default());
        let theirs = registry.sub_registry_with_prefix("instance_manager");
        theirs.register(
            "reconcile_success",
            "Looks at a group that found its cloud resources in order",
            figures.successes.clone(),
        );
        theirs.register(
            "reconcile_fail",
            "Looks at a group that ended in an error",
            figures.failures.clone(),
        );
        theirs.register(
            "aws_api_throttle",
            "Requests that AWS throttled",
            figures.throttles.clone(),
        );
        theirs.register(
            "instance_group_status",
            "Whether a group is in a state",
            figures.states.clone(),
        );
        let ours = registry.sub_registry_with_prefix("clusterwright");
        ours.register("aws_requests", "Requests to AWS", figures.requests.clone());
        ours.register(
            "outdated_nodes",
            "A group's nodes that are not of its current spec",
            figures.outdated.clone(),
        );
        ours.register(
            "drift_checks",
            "Readings of all groups",
            figures.drift_checks.clone(),
        );
        ours.register(
            "leader",
            "Whether this replica leads",
            figures.is_leading.clone(),
        );
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }

    /// False only if a restart could help.
    fn is_alive(&self) -> bool {
        self.election()
            .is_none_or(|(when, _)| when.elapsed() < STUCK)
    }

    /// Whether it leads, or could take over.
    fn is_ready(&self) -> bool {
        self.election()
            .is_some_and(|(_, was_answered)| was_answered)
            && self.is_alive()
    }

    fn election(&self) -> Option<(Instant, bool)> {
        *self.0.election.lock().expect("unpoisoned")
    }

    pub(crate) fn note_election(&self, was_answered: bool) {
        *self.0.election.lock().expect("unpoisoned") = Some((Instant::now(), was_answered));
    }

    pub(crate) fn set_leading(&self, is_leading: bool) {
        self.0.is_leading.set(is_leading.into());
        // The next leader has the say on the groups.
        self.0.states.clear();
        self.0.outdated.clear();
    }

    pub(crate) fn note_drift_check(&self, has_succeeded: bool) {
        let result = if has_succeeded { "success" } else { "failure" };
        self.0
            .drift_checks
            .get_or_create(&vec![("result", result.to_owned())])
            .inc();
    }

    pub(crate) fn note_success(&self, group: &str) {
        self.0.successes.get_or_create(&of_group(group, [])).inc();
    }

    pub(crate) fn note_failure(&self, group: &str, reason: Reason) {
        let reason = match reason {
            Reason::InvalidConfigMap => FAILURES[0],
            Reason::InvalidSpec => FAILURES[1],
            _ => FAILURES[2],
        };
        self.0
            .failures
            .get_or_create(&of_group(group, [("reason", reason.to_owned())]))
            .inc();
    }

    pub(crate) fn note_status(&self, group: &str, status: &Status) {
        for state in GAUGED {
            self.0
                .states
                .get_or_create(&of_state(group, state))
                .set((status.current_state == Some(state)).into());
        }
        let outdated = status.rollout.map_or(0, |it| it.outdated);
        self.0
            .outdated
            .get_or_create(&of_group(group, []))
            .set(outdated as i64);
    }

    pub(crate) fn forget(&self, group: &str) {
        let figures = &self.0;
        figures.successes.remove(&of_group(group, []));
        figures.outdated.remove(&of_group(group, []));
        for reason in FAILURES {
            figures
                .failures
                .remove(&of_group(group, [("reason", reason.to_owned())]));
        }
        for state in GAUGED {
            figures.states.remove(&of_state(group, state));
        }
    }
}
