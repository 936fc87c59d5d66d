//! The order in which a pool's group is changed.
//!
//! Its policy is repaired first, so that a new template costs no node. The rollout follows, and
//! then whatever is left of the template, the sizes, and the nodes' labels.

use std::time::Duration;

use async_trait::async_trait;
use clusterwright_engine::{Edits, Error, Pace, Result, Step};
use clusterwright_k8s::Node;
use clusterwright_nodes::{self as nodes, NodeCloud, Registration, Size, Staffing};
use clusterwright_rollout::{Goal, Shrink, Slot};
use clusterwright_spec::Sizes;

use super::edits::Draft;
use super::failures::Bookmark;
use super::fleet::GroupFleet;
use super::spec::OUTDATED;
use super::{Group, GroupSpec, Templates};
use crate::Gce;

/// How many launches may fail before a wait for nodes gives up.
const FAILED_LAUNCHES: u32 = 3;

impl GroupSpec {
    pub(super) async fn carry_out(
        &self,
        step: &Step<Gce>,
        group: &mut Group,
        edits: &Edits,
    ) -> Result<()> {
        let (gce, template) = (step.cloud(), &self.target.template.name);
        let size: Option<u32> = edits.wanted("desiredCapacity");
        let shrink = size.filter(|size| *size < group.size()).map(|to| Shrink {
            to,
            at_most: group.size() - to,
        });
        let (replaces, relabels) = (edits.has(OUTDATED), Registration::is_edited(edits));
        if replaces || relabels && group.machines().next().is_some() {
            // So that an API out of reach stops the change before its first write.
            gce.nodes().await?;
        }
        (group.edit(gce, |_, it| {
            it.journal.min = it.journal.min.min(self.sizes.min)
        }))
        .await?;

        let mut is_drained = true;
        if replaces || shrink.is_some() || group.journal.is_open() {
            is_drained = self.roll(step, group, shrink).await?;
        }
        let started = group.bookmark(gce).await?;
        group.switch_to(gce, template).await?;
        self.resize(gce, group, size, is_drained).await?;
        if relabels {
            let machines = group
                .machines()
                .map(|it| (it.name.as_str(), it.template.as_ref() == Some(template)));
            Registration::apply(step, machines.collect(), edits).await?;
            let mark = Some(self.registration.mark());
            group
                .edit(gce, |_, it| it.journal.registration = mark)
                .await?;
        }
        // Other pools may be about to drain into the new nodes.
        if group.journal.is_starting {
            let mut joining = Joining {
                group,
                started,
                timeout: self.policy.join_timeout,
            };
            nodes::await_ready(gce, &mut joining, &|text| step.progress(text)).await?;
            group
                .edit(gce, |_, it| it.journal.is_starting = false)
                .await?;
        }
        Templates::tidy(gce, group).await
    }

    /// Returns false if `--force` has let a shrink go without its drain.
    async fn roll(&self, step: &Step<Gce>, group: &Group, shrink: Option<Shrink>) -> Result<bool> {
        let fleet = GroupFleet::new(step.cloud(), group, Some(&self.target));
        let goal = Goal::Converge { shrink };
        if !group.journal.is_open() && self.target.outdated(group).is_empty() {
            return nodes::drain_unless_waived(step, &fleet, &self.policy, goal).await;
        }
        nodes::roll(step, &fleet, &self.policy, goal)
            .await
            .map(|()| true)
    }

    /// An autoscaler owns the size, so it is lowered only where that costs no machine.
    async fn resize(
        &self,
        gce: &Gce,
        group: &mut Group,
        size: Option<u32>,
        is_drained: bool,
    ) -> Result<()> {
        let Sizes { min, max, .. } = self.sizes;
        let excess = size.map_or(0, |size| group.size().saturating_sub(size));
        group
            .give_up_empty_places(gce, excess, Slot::Remove)
            .await?;
        let resize = |group: &Group, draft: &mut Draft| {
            let is_harmless =
                |size| size > group.size() || group.staying().count() <= size as usize;
            let size =
                (size.filter(|size| is_harmless(*size) || !is_drained)).unwrap_or(group.size());
            draft.target = size + draft.journal.surge;
            draft.journal.is_starting |= size > group.size();
            (draft.journal.min, draft.journal.max) = (min, max);
        };
        group.edit(gce, resize).await?;
        if group.size() > max {
            return Err(nodes::grown_past_max());
        }
        Ok(())
    }
}

impl Group {
    /// For a pause, and its end. With no size it is emptied. Its bounds are only noted, and stay.
    pub(crate) async fn resize(&self, step: &Step<Gce>, size: Option<Size>) -> Result<()> {
        let (gce, mut group) = (step.cloud(), self.clone());
        let started = group.bookmark(gce).await?;
        group
            .edit(gce, |_, it| it.target = size.map_or(0, |it| it.desired))
            .await?;
        if size.is_some() {
            let timeout = gce.campaign().policy().join_timeout;
            let mut joining = Joining {
                group: &mut group,
                started,
                timeout,
            };
            return nodes::await_ready(gce, &mut joining, &|text| step.progress(text))
                .await
                .map(drop);
        }
        let pace = Pace::polling();
        while !group.members.is_empty() {
            step.progress(format!(
                "Compute Engine is deleting {}",
                nodes::count(group.members.len())
            ));
            pace.pause().await;
            group.refresh(gce).await?;
        }
        Ok(())
    }
}

/// A group whose new machines are awaited.
struct Joining<'a> {
    group: &'a mut Group,
    started: Bookmark,
    timeout: Duration,
}

#[async_trait]
impl Staffing<Gce> for Joining<'_> {
    fn count(&self, nodes: &[Node]) -> (u32, u32) {
        (self.group.ready(nodes), self.group.size())
    }

    async fn look_again(&mut self, gce: &Gce, waited: Duration) -> Result<()> {
        let (group, is_late) = (&mut *self.group, waited >= self.timeout);
        group.refresh(gce).await?;
        let since = if is_late {
            Bookmark::default()
        } else {
            self.started
        };
        let failure = group.failures_since(gce, since).await?;
        if let Some(failure) = failure.filter(|it| is_late || it.attempts >= FAILED_LAUNCHES) {
            let message = format!(
                "Compute Engine cannot make its machines: {}",
                failure.reason
            );
            return Err(Error::invalid(message).remedy(
                "Remove the cause or choose another machine type, and run the command again.",
            ));
        }
        if !is_late {
            return Ok(());
        }
        let nodes = gce.nodes().await?;
        let is_ready = |name: &str| nodes.iter().any(|it| it.machine == name && it.ready);
        let late = group
            .staying()
            .map(|it| it.name.as_str())
            .filter(|it| !is_ready(it));
        let message = format!(
            "{} of {} nodes are Ready after {} minutes; missing are {}",
            group.ready(&nodes),
            group.size(),
            waited.as_secs() / 60,
            Vec::from_iter(late.take(3)).join(", ")
        );
        Err(Error::invalid(message).remedy(
            "`gcloud compute instances get-serial-port-output NAME` shows how one started. \
             Remove the cause, and apply again.",
        ))
    }
}
