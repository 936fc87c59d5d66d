//! One attempt to make a group match its wish: look, act, and look again until nothing is left.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use clusterwright_aws::{GroupDocument, Outline};
use clusterwright_engine::{Action, Change};
use clusterwright_lifecycle::GroupReview;
use tokio::time::{Instant, interval};
use tokio_util::sync::CancellationToken;

use super::progress::Progress;
use super::report::Reporter;
use super::turns::{Need, Turn};
use super::{Commons, Finding, Tender, strategy};
use crate::status::{Reason, Setback, State};
use crate::watch::Resource;

/// How many times changes are made before the group is taken to be fought over. A deletion takes
/// two, and listings that lag can add another.
const ROUNDS: usize = 5;
/// A plan that has waited longer for its turn is made again.
const FRESH: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);

struct Attempt<'a> {
    commons: &'a Commons,
    resource: &'a Resource,
    document: &'a GroupDocument,
    reporter: &'a mut Reporter,
    interrupt: &'a CancellationToken,
}

impl Tender {
    pub(super) async fn look(&mut self) -> Finding {
        let wish = self.wishes.borrow_and_update().clone();
        let document = wish.document();
        self.reporter.begin(&wish, document.as_ref().ok());
        self.due = None;
        let document = match document {
            Ok(document) => document,
            Err(setback) => return Finding::Hopeless(setback),
        };
        let (commons, mut wishes) = (Arc::clone(&self.commons), self.wishes.clone());
        let interrupt = commons.stop.child_token();
        let overturn = async {
            _ = wishes
                .wait_for(|newer| !newer.is_like(&wish) && wish.is_overturned_by(newer))
                .await
                .map(drop);
            interrupt.cancel();
            std::future::pending().await
        };
        let attempt = Attempt {
            commons: &commons,
            resource: &wish.resource,
            document: &document,
            reporter: &mut self.reporter,
            interrupt: &interrupt,
        };
        let outcome = tokio::select! {
            outcome = attempt.run() => outcome,
            never = overturn => never,
        };
        self.looked = Some(Instant::now());
        match outcome {
            _ if interrupt.is_cancelled() => Finding::Overturned,
            Ok(_) if document.is_deleted => Finding::Deleted,
            Ok(outline) => outline.into(),
            Err(setback) => Finding::Failed(wish.explained(setback)),
        }
    }
}

impl Attempt<'_> {
    /// Hundreds of these may be waiting for a turn, so what is large in them is boxed.
    async fn run(mut self) -> Result<Outline, Setback> {
        let (commons, mut turn, mut rounds) = (self.commons, None::<Turn>, 0);
        loop {
            let review = self.review().await?;
            let outline = &review.outline;
            let awaits_strategy =
                outline.strategy.is_some() && !outline.standing.outdated.is_empty();
            if !self.document.is_deleted {
                self.reporter.add_finalizer(self.resource).await?;
            }
            if outline.plan.is_empty() && !review.is_settled {
                let (events, interrupt) = (
                    Progress::new(self.reporter.key()).events(),
                    self.interrupt.clone(),
                );
                Box::pin(
                    commons
                        .keeper
                        .apply(self.document, &review, events, interrupt),
                )
                .await?;
            }
            if outline.plan.is_empty() && !awaits_strategy {
                return Ok(review.outline);
            }
            if rounds >= ROUNDS && !outline.plan.is_empty() {
                let message = format!(
                    "something keeps undoing its changes: {}",
                    summary(outline.plan.changes())
                );
                return Err(Setback::new(Reason::ReconcileFailed, message));
            }
            let need = self.need(outline);
            if turn.as_ref().is_none_or(|it| !it.serves(need)) {
                drop(turn.take());
                let mut waiting = pin!(commons.turns.take(need));
                if let Ok(taken) = tokio::time::timeout(FRESH, &mut waiting).await {
                    turn = Some(taken);
                } else {
                    let (state, reason) = stage(self.document, outline, false);
                    let message = match need {
                        Need::LastDisruption => {
                            "it goes after the other groups, as the controller runs on it"
                        }
                        _ => "waiting for other groups, as --max-workers asks",
                    };
                    self.reporter
                        .working(&outline.standing, state, reason, message)
                        .await;
                    drop(review);
                    turn = Some(self.unless_interrupted(waiting).await?);
                    continue;
                }
            }
            match outline
                .strategy
                .as_ref()
                .filter(|_| outline.plan.is_empty())
            {
                Some(it) => {
                    let follow = strategy::follow(
                        commons,
                        it,
                        self.document,
                        &outline.standing,
                        self.reporter,
                    );
                    self.interrupt
                        .run_until_cancelled(Box::pin(follow))
                        .await
                        .ok_or_else(interrupted)??;
                }
                None => {
                    Box::pin(self.apply(&review)).await?;
                    rounds += 1;
                }
            }
        }
    }

    async fn review(&mut self) -> Result<GroupReview, Setback> {
        let reported = self.resource.status.active_scaling_group_name.as_deref();
        let _turn = self
            .unless_interrupted(self.commons.turns.to_read())
            .await?;
        let review = self
            .unless_interrupted(Box::pin(
                self.commons.keeper.review(self.document, reported),
            ))
            .await??;
        if review.was_taken_over {
            self.reporter.taken_over().await;
        }
        Ok(review)
    }

    async fn apply(&mut self, review: &GroupReview) -> Result<(), Setback> {
        let (commons, outline) = (self.commons, &review.outline);
        let ((state, reason), changes) = (
            stage(self.document, outline, true),
            summary(outline.plan.changes()),
        );
        tracing::info!(instancegroup = self.reporter.key(), changes, "applying");
        self.reporter
            .working(&outline.standing, state, reason, &changes)
            .await;
        let progress = Progress::new(self.reporter.key());
        let report = async {
            let mut ticks = interval(PROGRESS_INTERVAL);
            loop {
                ticks.tick().await;
                if let Some(message) = progress.message() {
                    self.reporter
                        .working(&outline.standing, state, reason, &message)
                        .await;
                }
            }
        };
        let applied = tokio::select! {
            applied = Box::pin(commons.keeper.apply(self.document, review, progress.events(), self.interrupt.clone())) => applied,
            never = report => never,
        };
        let mut setback = match applied {
            Ok(()) if self.document.is_deleted => return Ok(()),
            Ok(()) => {
                self.reporter
                    .changed(!outline.standing.exists, &changes)
                    .await;
                return Ok(());
            }
            Err(failure) => Setback::from(failure),
        };
        if (reason, setback.reason) == (Reason::ReplacingNodes, Reason::ReconcileFailed) {
            setback.reason = Reason::UpgradeFailed;
        }
        Err(setback)
    }

    fn need(&self, outline: &Outline) -> Need {
        let takes_nodes = outline.plan.is_empty()
            || outline.standing.size > 0 && outline.plan.changes().any(|it| it.destructive);
        match takes_nodes {
            false => Need::Change,
            true if self.commons.nodes.borrow().is_hosted_by(&outline.standing) => {
                Need::LastDisruption
            }
            true => Need::Disruption,
        }
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Setback> {
        self.interrupt
            .run_until_cancelled(work)
            .await
            .ok_or_else(interrupted)
    }
}

fn interrupted() -> Setback {
    Setback::new(Reason::ReconcileFailed, "interrupted")
}

/// What a plan does to the group, before the work has begun or after.
fn stage(document: &GroupDocument, outline: &Outline, has_begun: bool) -> (State, Reason) {
    let replaces = |it: &Change| {
        let fields = [
            "outdatedNodes",
            "launchTemplateVersion",
            "releaseVersion",
            "version",
            "nameInEks",
        ];
        it.destructive
            && (it.action != Action::Update || fields.iter().any(|field| it.touches(field)))
    };
    let (waiting, working, reason) = if document.is_deleted {
        (State::InitDelete, State::Deleting, Reason::Deleting)
    } else if !outline.standing.exists {
        (
            State::InitCreate,
            State::ReconcileModifying,
            Reason::Creating,
        )
    } else if outline.plan.is_empty() || outline.plan.changes().any(replaces) {
        (
            State::InitUpgrade,
            State::InitUpgrade,
            Reason::ReplacingNodes,
        )
    } else {
        (
            State::InitUpdate,
            State::ReconcileModifying,
            Reason::Updating,
        )
    };
    (if has_begun { working } else { waiting }, reason)
}

/// Names the fields and not their values, some of which come from user data.
fn summary<'a>(changes: impl Iterator<Item = &'a Change>) -> String {
    let line = |change: &Change| {
        let mut fields = Vec::from_iter(change.fields.iter().map(|it| it.field.as_str()));
        fields.dedup();
        match change.action {
            Action::Update => format!("update {} ({})", change.kind, fields.join(", ")),
            action => format!("{action} {}", change.kind),
        }
    };
    Vec::from_iter(changes.map(line)).join(", ")
}
