//! A self-managed group's machines, as a rollout sees and changes them.

mod fence;

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{Result, Step};
use clusterwright_rollout::{Fleet, FleetState, MachineId, MachineState, Slot};
use tokio::sync::{Mutex, MutexGuard, OnceCell};

use super::activity::Bookmark;
use super::journal::{JOURNAL_TAG, Journal, RELEASE_BATCH};
use super::launch::Launch;
use super::{Instance, Launching, ScalingGroup, tags, warm_pool};
use crate::Aws;
use crate::ec2::Content;
use crate::nodes::Balancers;

pub(super) struct GroupFleet<'a> {
    step: &'a Step<Aws>,
    aws: &'a Aws,
    name: String,
    /// Absent if no machine is to be replaced.
    change: Option<&'a Launching>,
    /// What the group launched when this run began.
    launched: Launch,
    /// Whether an earlier run may have changed that.
    is_rerun: bool,
    group: Mutex<ScalingGroup>,
    /// The journal as this run last wrote it, since a group's tags can be read back late.
    noted: Mutex<Option<Journal>>,
    started: OnceCell<Bookmark>,
    balancers: Balancers<'a>,
}

impl<'a> GroupFleet<'a> {
    pub(super) fn new(
        step: &'a Step<Aws>,
        group: ScalingGroup,
        change: Option<&'a Launching>,
    ) -> Self {
        let aws = step.cloud();
        Self {
            step,
            aws,
            name: group.name.clone(),
            change,
            launched: group.launch.clone(),
            is_rerun: group.journal.is_some(),
            balancers: Balancers::new(aws, &group.target_groups, &group.classic_balancers),
            group: Mutex::new(group),
            noted: Mutex::default(),
            started: OnceCell::new(),
        }
    }

    async fn fresh(&self) -> Result<MutexGuard<'_, ScalingGroup>> {
        let mut group = self.group.lock().await;
        self.refresh(&mut group).await?;
        Ok(group)
    }

    async fn refresh(&self, group: &mut ScalingGroup) -> Result<()> {
        let noted = self.noted.lock().await.clone();
        group.refresh_knowing(self.aws, noted).await
    }

    async fn note(&self, journal: &Journal) -> Result<()> {
        let mut noted = self.noted.lock().await;
        *noted = None;
        tags::mark(self.aws, &self.name, JOURNAL_TAG, Some(journal.to_string())).await?;
        *noted = Some(journal.clone());
        Ok(())
    }

    /// Makes the journal and the maximum say exactly what the surge is, which every write builds on.
    async fn balance_books(&self, group: &ScalingGroup) -> Result<Journal> {
        let noted = group.journal.clone();
        let journal = Journal {
            max: group.max,
            surge: group.surge,
            releasing: Vec::new(),
            ..noted.clone().unwrap_or_default()
        };
        if noted.as_ref() != Some(&journal) {
            self.note(&journal).await?;
        }
        if group.raised_max != group.max + group.surge {
            self.set_max(group, group.max + group.surge).await?;
        }
        Ok(journal)
    }

    /// Auto Scaling would lower the desired capacity to fit, but protection keeps the instances.
    async fn set_max(&self, group: &ScalingGroup, max: u32) -> Result<()> {
        let update = group.update_request(self.aws).max_size(max.cast_signed());
        group.writes.update(update).await
    }

    async fn set_surge(&self, group: &ScalingGroup, surge: u32) -> Result<()> {
        let update = (group.update_request(self.aws))
            .desired_capacity((group.size + surge).cast_signed())
            .max_size((group.max + surge).cast_signed());
        group.writes.update(update).await
    }

    async fn switch_to(&self, group: &ScalingGroup, launch: &Launch) -> Result<()> {
        let launch = launch.beside(&group.instances);
        if launch != group.launch {
            let update = group.update_request(self.aws);
            group.writes.update_launch(update, &launch).await?;
        }
        if group.warm_pool.is_some() {
            warm_pool::purge(self.step, &self.name, &launch).await?;
        }
        Ok(())
    }

    fn is_outdated(&self, instance: &Instance) -> bool {
        self.change
            .as_ref()
            .is_some_and(|it| it.target.is_outdated(instance))
    }

    async fn release(&self, machines: &[MachineId]) -> Result<()> {
        let group = self.fresh().await?;
        let mut journal = match &group.journal {
            Some(noted) if noted.max == group.max => Journal {
                surge: group.surge,
                ..noted.clone()
            },
            _ => self.balance_books(&group).await?,
        };
        let leaving = group
            .staying()
            .filter(|it| machines.iter().any(|id| id.0 == it.id));
        journal.releasing = leaving.map(|it| (it.id.clone(), it.weight)).collect();
        let weight: u32 = journal.releasing.iter().map(|(_, weight)| weight).sum();
        // An autoscaler has used up the surge meanwhile. The rollout decides again.
        if weight == 0 || weight > journal.surge {
            return Ok(());
        }
        self.note(&journal).await?;
        for (id, _) in &journal.releasing {
            group.writes.terminate(self.aws, id, true).await?;
        }
        self.set_max(&group, group.max + journal.surge - weight)
            .await
    }
}

#[async_trait]
impl Fleet for GroupFleet<'_> {
    async fn read(&self) -> Result<FleetState> {
        let (aws, name) = (self.aws, &self.name);
        let started = self
            .started
            .get_or_try_init(|| Bookmark::now(aws, name))
            .await?;
        let group = self.fresh().await?;
        let mut instances = group.instances.clone();
        let running = group
            .staying()
            .filter(|it| it.state == MachineState::Running);
        let is_short = running.map(|it| it.weight).sum::<u32>() < group.size + group.surge;
        let ((), launch_failure) =
            futures::try_join!(Instance::mark_dead(aws, name, &mut instances), async {
                if is_short {
                    started.failures_since(aws, name).await
                } else {
                    Ok(None)
                }
            })?;
        Ok(FleetState {
            size: group.size,
            surge: group.surge,
            machines: instances
                .iter()
                .map(|it| it.to_machine(self.is_outdated(it)))
                .collect(),
            fenced: group.journal.is_some(),
            launch_failure,
        })
    }

    async fn fence(&self) -> Result<()> {
        self.raise_fence().await
    }

    async fn grow(&self, by: u32) -> Result<()> {
        let mut group = self.fresh().await?;
        let mut journal = self.balance_books(&group).await?;
        self.protect_all(&group, &journal).await?;
        journal.surge += by;
        self.note(&journal).await?;
        // As late as can be, since the call takes an absolute figure and an autoscaler writes it too.
        self.refresh(&mut group).await?;
        let surge = journal.surge.max(group.surge);
        self.set_surge(&group, surge).await
    }

    async fn terminate(&self, machines: &[MachineId], slot: Slot) -> Result<()> {
        if slot == Slot::Release {
            for machines in machines.chunks(RELEASE_BATCH) {
                self.release(machines).await?;
            }
            return Ok(());
        }
        let group = self.fresh().await?;
        self.balance_books(&group).await?;
        for instance in group
            .staying()
            .filter(|it| machines.iter().any(|id| id.0 == it.id))
        {
            group
                .writes
                .terminate(self.aws, &instance.id, slot == Slot::Remove)
                .await?;
        }
        Ok(())
    }

    async fn leave_balancers(&self, machines: &[MachineId]) -> Result<()> {
        self.balancers.deregister(machines).await
    }

    async fn rejoin_balancers(&self, machines: &[MachineId]) -> Result<()> {
        self.balancers.register(machines).await
    }

    async fn in_balancers(&self, machines: &[MachineId]) -> Result<BTreeSet<MachineId>> {
        self.balancers.holding(machines).await
    }

    async fn restore_template(&self) -> Result<()> {
        let group = self.fresh().await?;
        let Some(change) = self.change else {
            return Ok(());
        };
        let previous = group.journal.as_ref().and_then(|it| it.previous_version);
        let is_known = !self.is_rerun && self.launched.template.is_some();
        let launch = match previous.filter(|_| !is_known) {
            None => self.launched.clone(),
            Some(number) => {
                // A version that instance-manager made cannot be read, and asks for no spot instance.
                let unknown = Content::default();
                let previous = (number, change.versions.get(&number).unwrap_or(&unknown));
                let old = Vec::from_iter(group.staying().filter(|it| self.is_outdated(it)));
                let template = change.launch.template.clone();
                Launch {
                    template,
                    ..self.launched.clone()
                }
                .before(previous, &old)
            }
        };
        self.switch_to(&group, &launch).await
    }

    async fn unfence(&self) -> Result<()> {
        self.lower_fence().await
    }
}
