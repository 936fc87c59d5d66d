//! Taking over an EKS cluster that another tool made, and handing it back.

use clusterwright_aws::{Adoption, Aws, Estate, Marked, Mention, Stack, is_out_of_reach};
use clusterwright_engine::{
    Change, Error, Executor, Inventory, Record, Result, RevisionDetail, Scope,
};
use serde::Serialize;

use crate::approval::{ensure_approved, ensure_unrevised};
use crate::pause::ensure_awake;
use crate::plan::{ensure_known_in_cloud, refused};
use crate::provider::{Provider, eks};
use crate::steward::{Home, Steward};
use crate::{Approval, Failure, Input, PlanDocument, Problem, Review};

/// What an adoption comes to, besides the tags that its plan holds.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Prospect {
    /// What the files name, and stays someone else's.
    pub used: Vec<Mention>,
    /// What the cluster has and the files do not name.
    pub left_alone: Vec<Mention>,
    /// The changes of the first plan afterwards.
    pub next_plan: Vec<Change>,
    /// The CloudFormation stacks that describe some of the cluster, in the order to retire them.
    pub stacks: Vec<Stack>,
}

impl Steward<Aws> {
    /// The cluster as it is, and what is ours of it.
    pub(crate) async fn survey(&self) -> Result<(Estate, Inventory<Aws>), Failure> {
        let (estate, live) = futures::join!(Box::pin(self.provider.estate()), self.observe());
        self.provider.ensure_right_sort(&live)?;
        let estate = estate?.ok_or_else(|| self.no_cluster())?;
        if live.errors().next().is_some() {
            return Err(Failure::merged(live.errors().cloned().map(Problem::from)));
        }
        Ok((estate, live))
    }

    /// Fails if the files could not be applied afterwards.
    pub(crate) async fn suppose(
        &self,
        input: &Input,
        (estate, live): &(Estate, Inventory<Aws>),
        record: Option<&Record>,
    ) -> Result<Adoption, Failure> {
        let adoption = Box::pin(estate.adoption(eks(&input.spec)?, live, record)).await?;
        match adoption.plan.refusals() {
            [] => Ok(adoption),
            refusals => Err(refused::<Aws>(refusals, Some(&input.spec))),
        }
    }

    pub(crate) async fn plan_adoption(&self, input: &Input) -> Result<(Review, Prospect), Failure> {
        let surveyed = self.survey().await?;
        let home = self.home(&surveyed.1).await?;
        let record = home.record.clone()?;
        ensure_awake(record.as_ref())?;
        let input = self
            .complete_with_record(input, &home.records, record.as_ref())
            .await?
            .input;
        let adoption = self.suppose(&input, &surveyed, record.as_ref()).await?;
        let mut plan = self.document(&home, Scope::Cluster);
        (plan.changes, plan.unknown) = (adoption.changes(), adoption.plan.unknown().to_vec());
        ensure_known_in_cloud(&plan.unknown)?;
        let stacks = surveyed.0.stacks(&adoption).await.unwrap_or_else(|error| {
            plan.warnings.push(format!("CloudFormation's stacks were not listed, because {error}. Deleting one would delete its resources."));
            Vec::new()
        });
        let prospect = Prospect {
            next_plan: adoption.next(),
            used: adoption.used,
            left_alone: adoption.left,
            stacks,
        };
        let losses = prospect.next_plan.iter().filter(|it| it.destructive);
        plan.warnings.extend(losses.map(|it| {
            format!("The next apply would take nodes away or delete something, for {}. If the file is out of date, `clusterwright export` writes a current one.", it.key())
        }));
        let review = Review {
            is_settled: plan.changes.is_empty() && record.is_some_and(|it| it.leases.is_empty()),
            warnings: adoption.blueprint.warnings,
            completed: Some(input),
            ..Review::of(plan, home)
        };
        Ok((review, prospect))
    }

    pub(crate) async fn adopt(
        &self,
        input: &Input,
        review: &Review,
    ) -> Result<PlanDocument, Failure> {
        review.ensure_actionable()?;
        let mut plan = review.plan.clone();
        if review.is_settled {
            return Ok(plan);
        }
        let (lease, record) = self.take_lease(&review.home.records, &plan).await?;
        let executor = self.executor(&lease);
        let tagging = Box::pin(self.tag(review.input(input), review, &executor, &record));
        let result = executor
            .supervise(tagging)
            .await
            .map_err(Failure::from)
            .flatten();
        plan.revision = self.release(lease, result, |_| {}).await?;
        plan.cluster_id = Some(record.cluster_id);
        Ok(plan)
    }

    /// Returns the revision.
    async fn tag(
        &self,
        input: &Input,
        review: &Review,
        executor: &Executor<'_, Aws>,
        record: &Record,
    ) -> Result<u64, Failure> {
        ensure_unrevised(&review.plan, record)?;
        let surveyed = self.survey().await?;
        self.ensure_owned_by(&record.cluster_id, &surveyed.1)?;
        let mut adoption = self.suppose(input, &surveyed, Some(record)).await?;
        adoption.plan.set_aside(is_out_of_reach);
        // Whatever becomes ours can be deleted by a later plan, so each needs approval as a deletion does.
        let marked = |it: &Change| Change {
            destructive: true,
            ..it.clone()
        };
        let reviewed = PlanDocument {
            changes: review.plan.changes.iter().map(marked).collect(),
            ..review.plan.clone()
        };
        let changes = adoption.changes();
        ensure_approved(
            &Vec::from_iter(changes.iter().map(marked)),
            &reviewed,
            Approval::Reviewed,
        )?;
        let note = |record: &mut Record| {
            record.add_claims(&adoption.plan);
            record.pins.clone_from(&adoption.blueprint.pins);
        };
        let detail = RevisionDetail {
            documents: input.documents.clone(),
            changes,
        };
        let revision = executor.lease.begin_revision(&detail, note).await?;
        adoption.carry_out(executor).await?;
        Ok(revision)
    }

    async fn marked(&self) -> Result<(Marked, Home), Failure> {
        let mut live = self.observe().await;
        self.provider.ensure_right_sort(&live)?;
        let home = self.home(&live).await?;
        // An adoption that did not finish has tagged roles, and not yet the cluster.
        if let Some(record) = home
            .record
            .clone()?
            .filter(|_| !self.provider.has_adopted(&live))
        {
            Provider::observe_adopted(&self.provider, &mut live, record.pins).await;
        }
        Ok((Box::pin(self.provider.marked(live)).await?, home))
    }

    pub(crate) async fn plan_release(&self) -> Result<Review, Failure> {
        let (marked, home) = self.marked().await?;
        let record = home.record.clone()?;
        ensure_awake(record.as_ref())?;
        let mut plan = self.document(&home, Scope::Cluster);
        plan.changes = marked.changes();
        Ok(Review {
            is_settled: plan.changes.is_empty() && record.is_none(),
            ..Review::of(plan, home)
        })
    }

    pub(crate) async fn hand_back(&self, review: &Review) -> Result<(), Failure> {
        review.ensure_actionable()?;
        if review.is_settled {
            return Ok(());
        }
        let (lease, record) = self.take_lease(&review.home.records, &review.plan).await?;
        let executor = self.executor(&lease);
        let untagging = Box::pin(async {
            if review.plan.cluster_id.as_ref() != Some(&record.cluster_id) {
                return Err(Error::invalid(
                    "another cluster has taken this name since the plan was made",
                )
                .into());
            }
            Ok(self.marked().await?.0.release(&executor).await?)
        });
        match executor
            .supervise(untagging)
            .await
            .map_err(Failure::from)
            .flatten()
        {
            Ok(()) => Ok(lease.erase_record().await?),
            failed => self.release(lease, failed, |_| {}).await,
        }
    }
}
