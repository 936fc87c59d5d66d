//! A managed group's machines, for a rollout that only takes nodes away. Left to itself, EKS ignores
//! disruption budgets when it shrinks a group.

use std::collections::BTreeSet;

use async_trait::async_trait;
use clusterwright_engine::{Error, Result, Step};
use clusterwright_rollout::{Fleet, FleetState, MachineId, Slot};
use tokio::sync::Mutex;

use super::reconfigure::{scaling, send, update_of};
use super::{Member, machines};
use crate::Aws;
use crate::account::Explain;
use crate::autoscaling::{Instance, Writes};
use crate::nodes::Balancers;

/// On a group while some of its nodes may be cordoned, so that a plan sees an interrupted drain
/// without asking Kubernetes.
const DRAINING_TAG: &str = "clusterwright.io/draining";

pub(super) fn has_unfinished_drain(group: &Member) -> bool {
    group.tags.contains_key(DRAINING_TAG)
}

pub(super) struct MemberFleet<'a> {
    step: &'a Step<Aws>,
    group: Mutex<Member>,
    /// The size that it is shrinking to.
    floor: u32,
    writes: Writes,
    balancers: Balancers<'a>,
}

impl<'a> MemberFleet<'a> {
    pub(super) fn new(step: &'a Step<Aws>, group: Member, floor: u32) -> Self {
        let none = BTreeSet::new();
        Self {
            step,
            group: Mutex::new(group),
            floor,
            writes: Writes::default(),
            balancers: Balancers::new(step.cloud(), &none, &none),
        }
    }
}

#[async_trait]
impl Fleet for MemberFleet<'_> {
    async fn read(&self) -> Result<FleetState> {
        let (aws, group) = (self.step.cloud(), self.group.lock().await);
        let (size, mut instances) = machines::read_after(aws, &group, &self.writes).await?;
        if let Some(name) = &group.scaling_group {
            Instance::mark_dead(aws, name, &mut instances).await?;
        }
        Ok(FleetState {
            size,
            surge: 0,
            machines: instances.iter().map(|it| it.to_machine(false)).collect(),
            fenced: has_unfinished_drain(&group),
            launch_failure: None,
        })
    }

    async fn fence(&self) -> Result<()> {
        let mut group = self.group.lock().await;
        let tag = self
            .step
            .cloud()
            .eks
            .tag_resource()
            .resource_arn(&group.arn);
        tag.tags(DRAINING_TAG, "true").send().await.explain()?;
        group
            .tags
            .insert(DRAINING_TAG.to_owned(), "true".to_owned());
        Ok(())
    }

    async fn grow(&self, _: u32) -> Result<()> {
        Err(Error::invalid("only EKS adds nodes to a managed group"))
    }

    async fn terminate(&self, machines: &[MachineId], slot: Slot) -> Result<()> {
        let (aws, mut group) = (self.step.cloud(), self.group.lock().await);
        if slot == Slot::Remove && group.min > self.floor {
            group.settle(aws).await?;
            let sizes = (group.min > self.floor).then(|| scaling(self.floor, group.max, None));
            let lower = update_of(aws, &group).set_scaling_config(sizes);
            send(self.step, &mut group, lower).await?;
        }
        for machine in machines {
            self.writes
                .terminate(aws, &machine.0, slot == Slot::Remove)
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
        Err(Error::invalid(
            "only EKS changes what a managed group launches",
        ))
    }

    async fn unfence(&self) -> Result<()> {
        let mut group = self.group.lock().await;
        let untag = self
            .step
            .cloud()
            .eks
            .untag_resource()
            .resource_arn(&group.arn);
        untag.tag_keys(DRAINING_TAG).send().await.explain()?;
        group.tags.remove(DRAINING_TAG);
        Ok(())
    }
}
