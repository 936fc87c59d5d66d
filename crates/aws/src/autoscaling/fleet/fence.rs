//! Keeping Auto Scaling from terminating machines of its own choosing while a rollout runs.

use clusterwright_engine::{Error, Fault, Result};
use clusterwright_rollout::MachineState;

use super::GroupFleet;
use crate::autoscaling::journal::{JOURNAL_TAG, Journal};
use crate::autoscaling::{Instance, REBALANCING, ScalingGroup, attachments, tags};
use crate::ec2;

/// On the instances that were protected from scale-in before the rollout, and so stay protected.
const PROTECTED_TAG: &str = "clusterwright.io/was-protected";

impl GroupFleet<'_> {
    pub(super) async fn raise_fence(&self) -> Result<()> {
        let aws = self.aws;
        let mut group = self.fresh().await?;
        let mut journal = match &group.journal {
            Some(_) => self.balance_books(&group).await?,
            None => Journal {
                max: group.max,
                ..Journal::default()
            },
        };
        if !journal.protects && !group.protects_new_instances {
            journal.protects = true;
            let protected = Vec::from_iter(
                group
                    .staying()
                    .filter(|it| it.is_protected)
                    .map(|it| it.id.clone()),
            );
            ec2::tags::edit(
                aws,
                &protected,
                &[(PROTECTED_TAG.to_owned(), "true".to_owned())].into(),
                &[],
            )
            .await?;
        }
        let original = self.change.as_ref().and_then(|it| it.original_version);
        journal.previous_version = journal
            .previous_version
            .or(group.launch.version_number())
            .or(original);
        if !group.suspended.contains(REBALANCING) {
            journal.suspended = vec![REBALANCING.to_owned()];
        }
        if group.journal.as_ref() != Some(&journal) {
            self.note(&journal).await?;
        }
        attachments::suspend(aws, &self.name, journal.suspended.clone()).await?;
        if !group.protects_new_instances {
            let update = group
                .update_request(aws)
                .new_instances_protected_from_scale_in(true);
            group.writes.update(update).await?;
            self.refresh(&mut group).await?;
        }
        self.protect_all(&group, &journal).await?;
        match &self.change {
            Some(change) => {
                self.switch_to(&group, &change.for_group(Some(&group)))
                    .await
            }
            None => Ok(()),
        }
    }

    /// Repeated as the rollout goes on, for the instances that were starting when it began.
    pub(super) async fn protect_all(&self, group: &ScalingGroup, journal: &Journal) -> Result<()> {
        let exposed = group
            .staying()
            .filter(|it| journal.protects && !it.is_protected);
        group.protect(self.aws, exposed, true).await
    }

    pub(super) async fn lower_fence(&self) -> Result<()> {
        let aws = self.aws;
        let mut group = self.fresh().await?;
        if group.journal.is_none() {
            return Ok(());
        }
        let mut journal = self.balance_books(&group).await?;
        let kept = match group.would_shed(group.size) {
            true => group.surge.min(group.capacity() - group.size),
            false => 0,
        };
        if kept < group.surge {
            self.set_surge(&group, kept).await?;
        }
        if group.would_shed(group.size + kept) || self.has_doomed_machines(&group) {
            // Only the fence keeps Auto Scaling from terminating them undrained.
            return self
                .note(&Journal {
                    surge: kept,
                    ..journal
                })
                .await;
        }
        attachments::resume(aws, &self.name, std::mem::take(&mut journal.suspended)).await?;
        if journal.protects {
            let update = group
                .update_request(aws)
                .new_instances_protected_from_scale_in(false);
            group.writes.update(update).await?;
            self.refresh(&mut group).await?;
            let mut before = Instance::in_ec2(aws, &[&self.name], &["pending", "running"]).await?;
            before.retain(|_, it| ec2::tags::read(it.tags()).contains_key(PROTECTED_TAG));
            let ours = || {
                group
                    .staying()
                    .filter(|it| it.is_protected && !before.contains_key(&it.id))
            };
            group.protect(aws, ours(), false).await?;
            if let Some(late) = ours().find(|it| it.state == MachineState::Starting) {
                let message = format!(
                    "{} keeps its scale-in protection until it is in service",
                    late.id
                );
                return Err(Error::new(Fault::NotVisible, message));
            }
            journal.protects = false;
            if !before.is_empty() {
                self.note(&journal).await?;
                let ids = Vec::from_iter(before.into_keys());
                ec2::tags::edit(aws, &ids, &Default::default(), &[PROTECTED_TAG.to_owned()])
                    .await?;
            }
        }
        journal.surge = kept;
        *self.noted.lock().await = None;
        tags::mark(
            aws,
            &self.name,
            JOURNAL_TAG,
            (kept > 0).then(|| journal.to_string()),
        )
        .await
    }

    /// Whether a replacement has stopped halfway, and Auto Scaling would carry it on by itself.
    fn has_doomed_machines(&self, group: &ScalingGroup) -> bool {
        let Some(change) = self.change else {
            return false;
        };
        let (wanted, launch) = (change.for_group(Some(group)), &group.launch);
        let would_rebalance = group.is_uneven() && !group.suspended.contains(REBALANCING);
        (&wanted.version, &wanted.subnets) == (&launch.version, &launch.subnets)
            && group.staying().any(|it| {
                change.target.is_doomed(it) || would_rebalance && change.target.is_outdated(it)
            })
    }
}
