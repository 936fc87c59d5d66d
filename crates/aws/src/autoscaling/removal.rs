//! Deleting a self-managed group, after a drain unless the whole cluster goes.

use clusterwright_engine::{Pace, Result, Step};
use clusterwright_rollout::Goal;

use super::fleet::GroupFleet;
use super::{Instance, ScalingGroup, attachments, describe_group};
use crate::account::Explain;
use crate::{Aws, nodes};

pub(super) async fn delete(step: &Step<Aws>, name: &str) -> Result<()> {
    let aws = step.cloud();
    let pace = Pace::polling();
    while let Some(group) = describe_group(aws, name).await? {
        if !aws.destroying && !aws.campaign.policy().force {
            Instance::ensure_none_aside(&group)?;
        }
        let mut group = ScalingGroup::read(aws, &group)?;
        if !group.is_deleting {
            if !aws.destroying && !group.instances.is_empty() {
                group.empty(step).await?;
            }
            let delete = aws
                .autoscaling
                .delete_auto_scaling_group()
                .force_delete(true);
            delete
                .auto_scaling_group_name(name)
                .send()
                .await
                .unless_gone()?;
        }
        step.progress("Auto Scaling is deleting it");
        pace.pause().await;
    }
    Ok(())
}

impl ScalingGroup {
    /// Drains every node, and has Auto Scaling terminate them, so that lifecycle hooks are heard.
    async fn empty(&mut self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let fleet = GroupFleet::new(step, self.clone(), None);
        nodes::drain_unless_waived(step, &fleet, aws.campaign.policy(), Goal::Empty).await?;
        self.refresh(aws).await?;
        self.protect(aws, self.staying().filter(|it| it.is_protected), false)
            .await?;
        let blocking = self.suspended.get("Terminate").cloned();
        attachments::resume(aws, &self.name, Vec::from_iter(blocking)).await?;
        let to_nothing = self
            .update_request(aws)
            .min_size(0)
            .max_size(0)
            .desired_capacity(0)
            .new_instances_protected_from_scale_in(false);
        self.writes.update(to_nothing).await?;
        self.await_emptiness(step).await
    }

    /// Waits for the last machine of a group whose size is 0, which protection would keep.
    pub(super) async fn await_emptiness(&mut self, step: &Step<Aws>) -> Result<()> {
        let (aws, pace) = (step.cloud(), Pace::polling());
        loop {
            self.refresh(aws).await?;
            if self.instances.is_empty() {
                return Ok(());
            }
            self.protect(aws, self.staying().filter(|it| it.is_protected), false)
                .await?;
            step.progress(format!(
                "Auto Scaling is terminating {}",
                nodes::count(self.instances.len())
            ));
            pace.pause().await;
        }
    }
}
