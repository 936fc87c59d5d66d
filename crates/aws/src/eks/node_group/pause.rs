//! Emptying a managed group for a pause, and filling it again.

use clusterwright_engine::{Error, Pace, Result, Step};
use clusterwright_nodes::Size;

use super::reconfigure::{scaling, send, update_of};
use super::{Member, NodeGroup, machines};
use crate::autoscaling::ensure_scalable;
use crate::{Aws, nodes};

impl NodeGroup {
    /// The size is Auto Scaling's, since EKS learns of an autoscaler's changes only after a delay.
    pub(crate) async fn size_to_keep(&self, aws: &Aws) -> Result<Size> {
        let group = self.current();
        ensure_scalable(&group.adjustments.suspended)?;
        if self.members.len() > 1 || group.is_busy() || group.is_beyond_repair() {
            return Err(Error::invalid("a change of it is unfinished"));
        }
        let (aim, _) = machines::read(aws, group).await?;
        Ok(Size {
            min: group.min,
            desired: aim.clamp(group.min, group.max),
            max: group.max,
        })
    }

    /// With no size it is emptied, which EKS does without waiting for budgets. Its maximum cannot be 0.
    pub(crate) async fn resize(&self, step: &Step<Aws>, size: Option<Size>) -> Result<()> {
        let (aws, mut group): (_, Member) = (step.cloud(), self.current().clone());
        group.settle(aws).await?;
        let Size { min, desired, max } = size.unwrap_or(Size {
            min: 0,
            desired: 0,
            max: group.max,
        });
        let (aim, _) = machines::read(aws, &group).await?;
        if (group.min, group.desired, aim, group.max) != (min, desired, desired, max) {
            let update = update_of(aws, &group).scaling_config(scaling(min, max, Some(desired)));
            send(step, &mut group, update).await?;
        }
        if size.is_some() {
            return nodes::await_ready(aws, &mut group, &|text| step.progress(text))
                .await
                .map(drop);
        }
        let pace = Pace::polling();
        while let left @ 1.. = machines::read(aws, &group).await?.1.len() {
            step.progress(format!("EKS is terminating {}", nodes::count(left)));
            pace.pause().await;
        }
        Ok(())
    }
}
