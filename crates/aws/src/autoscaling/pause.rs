//! Emptying a group for a pause, and filling it again.

use std::collections::BTreeSet;

use clusterwright_engine::{Error, Result, Step};
use clusterwright_nodes::Size;

use super::ScalingGroup;
use super::activity::Bookmark;
use super::joining::Joining;
use crate::{Aws, nodes};

pub(crate) fn ensure_scalable(suspended: &BTreeSet<String>) -> Result<()> {
    match ["Launch", "Terminate"]
        .into_iter()
        .find(|it| suspended.contains(*it))
    {
        Some(process) => Err(Error::invalid(format!(
            "its {process} process is suspended"
        ))),
        None => Ok(()),
    }
}

impl ScalingGroup {
    pub(crate) fn size_to_keep(&self) -> Result<Size> {
        ensure_scalable(&self.suspended)?;
        match self.status() {
            "ACTIVE" => Ok(Size {
                min: self.min,
                desired: self.size,
                max: self.max,
            }),
            _ => Err(Error::invalid("a change of it is unfinished")),
        }
    }

    /// With no size it is emptied. A maximum of 0 then keeps scaling policies from filling it.
    pub(crate) async fn resize(&self, step: &Step<Aws>, size: Option<Size>) -> Result<()> {
        let (aws, mut group) = (step.cloud(), self.clone());
        group.refresh(aws).await?;
        let Size { min, desired, max } = size.unwrap_or(Size {
            min: 0,
            desired: 0,
            max: 0,
        });
        let started = Bookmark::now(aws, &group.name).await?;
        if (group.min, group.size, group.max) != (min, desired, max) {
            let update = (group.update_request(aws))
                .min_size(min.cast_signed())
                .max_size(max.cast_signed())
                .desired_capacity(desired.cast_signed());
            group.writes.update(update).await?;
            (group.min, group.size, group.max) = (min, desired, max);
        }
        if size.is_none() {
            return group.await_emptiness(step).await;
        }
        let timeout = aws.campaign.policy().join_timeout;
        let mut joining = Joining {
            group: &mut group,
            started,
            timeout,
        };
        nodes::await_ready(aws, &mut joining, &|text| step.progress(text))
            .await
            .map(drop)
    }
}
