//! Making the cluster match the files.

use clusterwright_engine::{
    Change, Error, Executor, Outcome, Record, Records, Report, Result, RevisionDetail,
};
use clusterwright_nodes::ROTATIONS_PIN;
use clusterwright_platform::{Approved, is_of_platform};
use clusterwright_spec::AnySpec;

use crate::approval::{ensure_approved, ensure_current, ensure_unrevised, keys_of};
use crate::pause::ensure_awake;
use crate::pins::{Commanded, Edits, Pin, Upgrading};
use crate::plan::{Draft, ensure_known};
use crate::provider::{Blueprint, Provider};
use crate::steward::Steward;
use crate::upgrade::{Journey, Trip};
use crate::{Approval, Failure, Input, PlanDocument, Review};

/// A run that has begun to write.
struct Begun<P: Provider> {
    draft: Draft<P>,
    journey: Option<Journey>,
    revision: u64,
    /// All that it sets out to do.
    changes: Vec<Change>,
    /// Its changes, and those of the runs before it that did not finish.
    outstanding: Vec<Change>,
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn apply(
        &self,
        input: &Input,
        review: &Review,
        approval: Approval<'_>,
    ) -> Result<PlanDocument, Failure> {
        review.ensure_actionable()?;
        review.ensure_unblocked()?;
        let (input, mut applied) = (review.input(input), review.plan.clone());
        if review.is_settled {
            P::finish(self.provider.cloud(), &[], &self.settings.events).await?;
            applied.outputs = self.outputs(Some(&input.spec)).await;
            return Ok(applied);
        }
        let (lease, record) = self.take_lease(&review.home.records, &review.plan).await?;
        applied.cluster_id = Some(record.cluster_id.clone());
        let mut executor = self.executor(&lease);
        let begin = Box::pin(self.begin(input, review, approval, &executor, &record));
        let mut begun = match executor
            .supervise(begin)
            .await
            .map_err(Failure::from)
            .flatten()
        {
            Ok(begun) => begun,
            Err(failure) => return self.release(lease, Err(failure), |_| {}).await,
        };

        if let Err(failure) = self.close_stale_access(&lease, &begun.draft.plan).await {
            return self.release(lease, Err(failure), |_| {}).await;
        }
        let mut report = None;
        let result = Box::pin(self.converge(
            input,
            review,
            approval,
            &mut begun,
            &mut executor,
            &mut report,
        ))
        .await;
        if result.is_ok() {
            applied.outputs = self.outputs(Some(&input.spec)).await;
        }
        let (graph, no_report) = (begun.draft.blueprint.graph(), Report::default());
        let closed = self
            .close_access(&lease, graph, report.as_ref().unwrap_or(&no_report))
            .await;
        let result = Failure::both(result, closed);
        let has_succeeded = result.is_ok();
        let settle = |record: &mut Record| {
            report
                .iter()
                .for_each(|it| record.settle_claims(&begun.draft.plan, it));
            if has_succeeded {
                record.pins.remove(ROTATIONS_PIN);
            }
            if has_succeeded && self.files_take_over(input, &review.plan.scope) {
                Commanded::clear(record);
                Edits::clear(record);
            }
        };
        self.release(lease, result, settle).await?;
        applied.revision = begun.revision;
        applied.changes = begun.changes;
        Ok(applied)
    }

    /// The version, then the graph, and last the platform. `report` is the graph's, if the run gets so far.
    async fn converge(
        &self,
        input: &Input,
        review: &Review,
        approval: Approval<'_>,
        begun: &mut Begun<P>,
        executor: &mut Executor<'_, P::Cloud>,
        report: &mut Option<Report>,
    ) -> Result<(), Failure> {
        let (spec, records) = (&input.spec, &review.home.records);
        let trip = Trip {
            spec,
            records,
            approved: &begun.changes,
        };
        executor.cloud = begun.draft.blueprint.cloud().clone().into();
        if let Some(journey) = &begun.journey {
            begun.draft = Box::pin(self.travel(journey, trip, executor)).await?;
            executor
                .lease
                .update(|record| record.add_claims(&begun.draft.plan))
                .await?;
            executor.cloud = begun.draft.blueprint.cloud().clone().into();
        }
        let report = report.insert(executor.run(&begun.draft.plan).await);
        self.finish(spec, executor, report, &begun.outstanding)
            .await?;
        ensure_nothing_left_out(begun)?;
        if let Some(journey) = &begun.journey {
            Box::pin(self.arrive(journey, trip, executor)).await?;
        }
        if let Some(task) = review
            .platform
            .as_ref()
            .filter(|it| !it.is_settled || !begun.changes.is_empty())
        {
            let approved = Approved {
                changes: &review.plan.changes,
                is_exhaustive: matches!(approval, Approval::Saved(_)),
            };
            Box::pin(self.install_platform(task, (spec, records), approved, executor)).await?;
        }
        Ok(())
    }

    async fn begin(
        &self,
        input: &Input,
        review: &Review,
        approval: Approval<'_>,
        executor: &Executor<'_, P::Cloud>,
        record: &Record,
    ) -> Result<Begun<P>, Failure> {
        let inventory = self.observe_after(record).await;
        self.ensure_not_foreign(&inventory)?;
        self.ensure_owned_by(&record.cluster_id, &inventory)?;
        ensure_awake(Some(record))?;
        let only = keys_of(&review.plan.scope);
        let course = self
            .course(&input.spec, only.is_empty(), &inventory, Some(record))
            .await?;
        let draft = self
            .at(course.waypoint)
            .draft(&input.spec, &only, &inventory, Some(record))
            .await?;
        ensure_known(draft.plan.unknown())?;
        let mut changes = Vec::from_iter(
            course
                .journey
                .iter()
                .map(Journey::to_change)
                .chain(draft.plan.changes().cloned()),
        );
        match approval {
            Approval::Saved(saved) => {
                ensure_current(saved, Some(&record.cluster_id), Some(record))?
            }
            Approval::Reviewed => ensure_unrevised(&review.plan, record)?,
        }
        ensure_approved(&changes, &review.plan, approval)?;

        changes.extend(
            review
                .plan
                .changes
                .iter()
                .filter(|it| is_of_platform(it))
                .cloned(),
        );
        let mut outstanding = unfinished_changes(&review.home.records, record).await?;
        outstanding.retain(|change| review.plan.scope.contains(&change.key()));
        outstanding.extend(changes.clone());
        let detail = RevisionDetail {
            documents: input.documents.clone(),
            changes: changes.clone(),
        };
        let claim = |record: &mut Record| {
            record.add_claims(&draft.plan);
            record.pins.clone_from(draft.blueprint.pins());
            let wishes = &self.settings.wishes;
            wishes
                .upgrade_to
                .iter()
                .for_each(|it| Commanded(*it).write(record));
            Edits::note(record, input);
            // A restore takes the place of an upgrade that has gone wrong.
            wishes.restore.iter().for_each(|_| Upgrading::clear(record));
            course.journey.iter().for_each(|it| it.begin(record));
            review.platform.iter().for_each(|it| it.begin(record));
        };
        let revision = executor.lease.begin_revision(&detail, claim).await?;
        Ok(Begun {
            draft,
            journey: course.journey,
            revision,
            changes,
            outstanding,
        })
    }

    pub(crate) async fn finish(
        &self,
        spec: &AnySpec,
        executor: &Executor<'_, P::Cloud>,
        report: &Report,
        changes: &[Change],
    ) -> Result<(), Failure> {
        Failure::check(report, |key| {
            Some(spec.location(&P::field_behind(spec, key, None)?))
        })?;
        Ok(executor
            .supervise(P::finish(&executor.cloud, changes, &self.settings.events))
            .await??)
    }
}

/// What could not be read may only be assumed to be in order if nobody has asked to change it.
fn ensure_nothing_left_out<P: Provider>(begun: &Begun<P>) -> Result<(), Failure> {
    let is_owed = |kind: &str| begun.outstanding.iter().any(|it| it.kind == kind);
    let mut left_out = begun.draft.plan.left_out();
    let Some((unknown, _)) = left_out.find(|(it, is_edited)| *is_edited || is_owed(&it.kind))
    else {
        return Ok(());
    };
    let message = format!(
        "the changes in AWS are made, but not those inside the cluster, because {}",
        unknown.error
    );
    Err(Error {
        message,
        ..unknown.error.clone()
    }
    .into())
}

/// The changes of the latest runs, back to the last one that succeeded.
pub(crate) async fn unfinished_changes(records: &Records, record: &Record) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for revision in record
        .revisions
        .iter()
        .rev()
        .take_while(|it| it.outcome != Outcome::Succeeded)
    {
        changes.extend(
            records
                .detail(revision)
                .await?
                .into_iter()
                .flat_map(|it| it.changes),
        );
    }
    Ok(changes)
}
