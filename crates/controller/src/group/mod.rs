//! One group's task: when to look at it, and how long to rest in between.

mod attempt;
mod progress;
mod report;
mod strategy;
mod template;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use clusterwright_aws::{GroupStanding, Outline, Sighting};
use clusterwright_k8s::Kubernetes;
use clusterwright_lifecycle::Keeper;
use clusterwright_spec::Severity;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use self::report::Reporter;
pub(crate) use self::turns::Turns;
use crate::status::{Setback, State};
use crate::watch::Nodes;
use crate::wish::Wish;
use crate::{Options, Telemetry};

/// The first pause after a failure. Each is twice the last, up to the drift interval.
const FIRST_PAUSE: Duration = Duration::from_secs(10);

/// What all groups share.
pub(crate) struct Commons {
    pub(crate) keeper: Keeper,
    pub(crate) kubernetes: Kubernetes,
    pub(crate) options: Options,
    pub(crate) telemetry: Telemetry,
    pub(crate) turns: Turns,
    pub(crate) nodes: watch::Sender<Arc<Nodes>>,
    pub(crate) checks: watch::Sender<Option<Arc<DriftCheck>>>,
    /// Has every task put things back, and end.
    pub(crate) stop: CancellationToken,
}

/// One reading of all groups.
pub(crate) struct DriftCheck {
    pub(crate) began: Instant,
    /// Absent if it failed, or the next has begun.
    pub(crate) sighting: Option<Sighting>,
}

/// What a look at the group has ended in.
enum Finding {
    /// The cloud is as it should be.
    Settled(Box<Settled>),
    /// Only an edit can help.
    Hopeless(Setback),
    Failed(Setback),
    /// It was cut short for another wish.
    Overturned,
    /// All that was the group's has gone.
    Deleted,
}

struct Settled {
    standing: GroupStanding,
    warnings: String,
}

enum Cue {
    Look,
    Compare(Arc<DriftCheck>),
    /// More of its nodes are Ready, which the cloud need not be asked about.
    Recount,
    End,
}

struct Tender {
    commons: Arc<Commons>,
    wishes: watch::Receiver<Wish>,
    checks: watch::Receiver<Option<Arc<DriftCheck>>>,
    nodes: watch::Receiver<Arc<Nodes>>,
    reporter: Reporter,
    /// The latest finding, unless this leader has yet to make one.
    finding: Option<Finding>,
    /// When the group was last read by itself. A check that began earlier is out of date.
    looked: Option<Instant>,
    /// How much of its size was then Ready.
    ready: u32,
    pause: Duration,
    /// When to look again, whatever else happens.
    due: Option<Instant>,
}

/// Keeps a group as it is wished to be, until its resource has gone or the leader stops.
pub(crate) async fn tend(commons: Arc<Commons>, wishes: watch::Receiver<Wish>) {
    let resource = wishes.borrow().resource.clone();
    // A new leader reads the groups that were in order all at once, and the others first.
    let was_in_order = !resource.is_deleted
        && resource
            .status
            .observed_generation
            .is_none_or(|it| it == resource.generation)
        && resource.status.current_state == Some(State::Ready)
        && commons.checks.borrow().is_none();
    let mut tender = Tender {
        reporter: Reporter::new(Arc::clone(&commons), &resource),
        checks: commons.checks.subscribe(),
        nodes: commons.nodes.subscribe(),
        finding: None,
        looked: None,
        ready: 0,
        pause: FIRST_PAUSE,
        due: (!was_in_order).then(Instant::now),
        commons,
        wishes,
    };
    drop(resource);
    loop {
        let finding = match tender.rest().await {
            Cue::End => return,
            Cue::Look => Box::pin(tender.look()).await,
            Cue::Recount => tender.finding.take().unwrap_or(Finding::Overturned),
            Cue::Compare(check) => match Box::pin(tender.compare(&check)).await {
                Some(finding) => finding,
                None => {
                    drop(check);
                    Box::pin(tender.look()).await
                }
            },
        };
        Box::pin(tender.conclude(finding)).await;
    }
}

impl From<Outline> for Finding {
    fn from(outline: Outline) -> Self {
        let warnings = Setback::list(&outline.warnings, Severity::Warning);
        Self::Settled(Box::new(Settled {
            standing: outline.standing,
            warnings,
        }))
    }
}

impl Tender {
    async fn rest(&mut self) -> Cue {
        loop {
            let heeds_checks = !matches!(self.finding, Some(Finding::Failed(_) | Finding::Deleted));
            tokio::select! {
                biased;
                () = self.commons.stop.cancelled() => return Cue::End,
                changed = self.wishes.changed() => {
                    self.pause = FIRST_PAUSE;
                    return changed.map_or(Cue::End, |()| Cue::Look);
                }
                () = sleep_until(self.due.unwrap_or_else(Instant::now)), if self.due.is_some() => return Cue::Look,
                Ok(()) = self.checks.changed(), if heeds_checks => {
                    let check = self.checks.borrow_and_update().clone();
                    match check.filter(|it| Some(it.began) >= self.looked) {
                        Some(check) if check.sighting.is_some() => return Cue::Compare(check),
                        Some(_) if self.finding.is_none() => return Cue::Look,
                        _ => {}
                    }
                }
                Ok(()) = self.nodes.changed() => {
                    let Some(Finding::Settled(settled)) = &self.finding else { continue };
                    let ready = self.nodes.borrow_and_update().ready(&settled.standing);
                    if ready > self.ready {
                        return Cue::Recount;
                    } else if ready < self.ready {
                        // An autoscaler may have lowered the size, which only the cloud can tell.
                        self.due.get_or_insert(Instant::now() + FIRST_PAUSE);
                    }
                }
            }
        }
    }

    /// `None` if the group is not as it should be, or that cannot be told.
    async fn compare(&mut self, check: &DriftCheck) -> Option<Finding> {
        let _turn = self.commons.turns.to_read().await;
        let wish = self.wishes.borrow_and_update().clone();
        let document = wish.document();
        self.reporter.resume_from(&wish.resource);
        self.reporter.begin(&wish, document.as_ref().ok());
        let document = match document {
            Ok(document) => document,
            Err(setback) => return Some(Finding::Hopeless(setback)),
        };
        match self
            .commons
            .keeper
            .compare(check.sighting.as_ref()?, &document)
            .await
        {
            Ok(outline) => {
                let is_in_order =
                    |it: &Outline| it.strategy.is_none() || it.standing.outdated.is_empty();
                outline
                    .filter(|it| is_in_order(it) && Reporter::has_finalizer(&wish.resource))
                    .map(Finding::from)
            }
            Err(failure @ clusterwright_lifecycle::Failure::File(_)) => {
                Some(Finding::Hopeless(wish.explained(failure.into())))
            }
            Err(_) => None,
        }
    }

    /// Reports a finding, and works out when to look again.
    async fn conclude(&mut self, finding: Finding) {
        let (reported, is_final) = match &finding {
            Finding::Settled(settled) => {
                let Settled { standing, warnings } = &**settled;
                self.ready = self.nodes.borrow_and_update().ready(standing);
                (
                    self.reporter.settled(standing, self.ready, warnings).await,
                    self.ready >= standing.size,
                )
            }
            Finding::Hopeless(setback) => (self.reporter.failed(setback).await, true),
            Finding::Failed(setback) => (self.reporter.failed(setback).await, false),
            Finding::Deleted => (self.reporter.deleted().await, true),
            Finding::Overturned => {
                (self.finding, self.due) = (None, Some(Instant::now()));
                return;
            }
        };
        if let Err(error) = &reported {
            tracing::warn!(instancegroup = self.reporter.key(), %error, "cannot report on a group");
        }
        self.finding = Some(finding);
        if is_final && reported.is_ok() {
            (self.due, self.pause) = (None, FIRST_PAUSE);
        } else if self.due.is_none() {
            self.due = Some(Instant::now() + self.pause);
            self.pause = (self.pause * 2).min(self.commons.options.drift_interval.max(FIRST_PAUSE));
        }
    }
}
