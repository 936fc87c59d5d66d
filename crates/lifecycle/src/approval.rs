//! Holding a run to what its user has agreed to.

use clusterwright_engine::{Change, Document, Error, Fault, Key, Record, Result, Scope};
use clusterwright_platform::{Approved, is_of_platform};

use crate::edit::is_of_an_edit;
use crate::plan::ensure_known_in_cloud;
use crate::provider::Provider;
use crate::steward::Steward;
use crate::{Failure, Input, PlanDocument, Review, SavedPlan};

/// What the user has agreed to.
#[derive(Debug, Clone, Copy)]
pub enum Approval<'a> {
    /// The reviewed plan, and any further change that takes nothing away.
    Reviewed,
    /// What this plan holds and nothing else.
    Saved(&'a SavedPlan),
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn review_saved(
        &self,
        input: &Input,
        saved: &SavedPlan,
    ) -> Result<Review, Failure> {
        if saved.plan.account != self.provider.place().account {
            let (theirs, ours) = (&saved.plan.account, self.provider.place().account);
            return Err(outdated(format!(
                "it is for account {theirs}, and these credentials are for {ours}"
            )));
        }
        let review = self.plan(input, &keys_of(&saved.plan.scope)).await?;
        if saved.digest() != Document::digest(&review.input(input).documents) {
            return Err(outdated("it was made from other files"));
        }
        ensure_known_in_cloud(&review.plan.unknown)?;
        let record = review.home.record.clone()?;
        ensure_current(saved, review.plan.cluster_id.as_deref(), record.as_ref())?;
        if saved.plan.platform_digest != review.plan.platform_digest {
            return Err(outdated(
                "the platform's manifests or charts have changed since",
            ));
        }
        let (of_platform, others): (Vec<_>, Vec<_>) = review
            .plan
            .changes
            .iter()
            .cloned()
            .partition(is_of_platform);
        ensure_approved(&others, &review.plan, Approval::Saved(saved))?;
        Approved {
            changes: &saved.plan.changes,
            is_exhaustive: true,
        }
        .ensure_covers_plan(&of_platform)?;
        Ok(review)
    }
}

pub(crate) fn keys_of(scope: &Scope) -> Vec<Key> {
    match scope {
        Scope::Cluster => Vec::new(),
        Scope::Keys(keys) => keys.iter().cloned().collect(),
    }
}

/// A whole run can fit in the time that a prompt waits. Its changes were never shown, and this run
/// would take them back.
pub(crate) fn ensure_unrevised(reviewed: &PlanDocument, record: &Record) -> Result<()> {
    let mut newer = record
        .revisions
        .iter()
        .filter(|it| it.number > reviewed.revision);
    let is_edit = is_of_an_edit(&reviewed.scope);
    // An edit can simply be made again, on what that run has left.
    let fault = if is_edit {
        Fault::Locked
    } else {
        Fault::Invalid
    };
    match newer
        .next_back()
        .filter(|_| is_edit || reviewed.scope == Scope::Cluster)
    {
        None => Ok(()),
        Some(revision) => Err(Error::new(
            fault,
            format!(
                "{} applied revision {} after this plan was made",
                revision.who, revision.number
            ),
        )
        .remedy("Nothing was changed. Run the command again to see what is left to do.")),
    }
}

/// Revisions of the same files are allowed, so that a rerun finishes an interrupted apply.
pub(crate) fn ensure_current(
    saved: &SavedPlan,
    cluster_id: Option<&str>,
    record: Option<&Record>,
) -> Result<(), Failure> {
    if saved.plan.cluster_id.is_some() && saved.plan.cluster_id.as_deref() != cluster_id {
        return Err(outdated("it is for an earlier cluster of this name"));
    }
    let revisions = record.map_or(&[][..], |record| &record.revisions);
    if revisions.last().map_or(0, |it| it.number) < saved.plan.revision {
        return Err(outdated("the cluster's record has been replaced since"));
    }
    let digest = saved.digest();
    match revisions
        .iter()
        .find(|it| it.number > saved.plan.revision && it.digest != digest)
    {
        None => Ok(()),
        Some(newer) => Err(outdated(format!(
            "{} has applied revision {} since",
            newer.who, newer.number
        ))),
    }
}

pub(crate) fn ensure_approved(
    changes: &[Change],
    reviewed: &PlanDocument,
    approval: Approval<'_>,
) -> Result<(), Failure> {
    let (approved, covers_all) = match approval {
        Approval::Reviewed => (&reviewed.changes, false),
        Approval::Saved(saved) => (&saved.plan.changes, true),
    };
    let approved: std::collections::BTreeMap<_, _> =
        approved.iter().map(|it| (it.key(), it)).collect();
    let is_approved = |change: &Change| {
        approved
            .get(&change.key())
            .is_some_and(|it| it.covers(change))
    };
    let mut beyond = changes
        .iter()
        .filter(|it| (covers_all || it.destructive) && !is_approved(it));
    let Some(Change {
        action, kind, name, ..
    }) = beyond.next()
    else {
        return Ok(());
    };
    Err(Error::invalid(format!("the cluster has changed, and the approved plan does not cover the {action} of {kind}/{name}"))
        .remedy("Nothing was changed. Plan again, and review the result.")
        .into())
}

fn outdated(reason: impl std::fmt::Display) -> Failure {
    let error = Error::invalid(format!("the saved plan cannot be applied: {reason}"));
    error
        .remedy("Nothing was changed. Plan again, and review the result.")
        .into()
}
