//! The order in which a self-managed group is changed.
//!
//! What costs no node comes first. The rollout follows, within the old bounds. The new bounds come
//! after it, since Auto Scaling would terminate undrained nodes to fit them.

use clusterwright_engine::{Edits, Pace, Result, Step};
use clusterwright_nodes::NodeCloud;
use clusterwright_rollout::{Goal, Shrink};
use clusterwright_spec::Sizes;

use super::activity::Bookmark;
use super::attachments::{self, REBALANCING, SUSPENDED};
use super::fleet::GroupFleet;
use super::joining::Joining;
use super::launch::Launch;
use super::live::STARTING_TAG;
use super::warm_pool::{self, Pool};
use super::{Registration, ScalingGroup, ScalingGroupSpec, edit_tags, hooks, registration, tags};
use crate::account::Explain;
use crate::{Aws, ec2, nodes};

impl ScalingGroupSpec {
    pub(super) async fn carry_out(
        &self,
        step: &Step<Aws>,
        group: &mut ScalingGroup,
        edits: &Edits,
    ) -> Result<()> {
        let aws = step.cloud();
        let size: Option<u32> = edits.wanted("desiredCapacity");
        let shrink = size.filter(|size| *size < group.size).map(|to| Shrink {
            to,
            at_most: group.size - to,
        });
        let replaces = edits.has("outdatedNodes");
        if replaces || Registration::is_edited(edits) && group.staying().next().is_some() {
            // So that an API out of reach stops the change before its first write.
            aws.nodes().await?;
        }
        let grows = size > Some(group.size) || group.tags.contains_key(STARTING_TAG);
        self.change_in_place(step, group, edits).await?;

        let launch = self.launching.for_group(Some(group));
        let mut is_drained = true;
        if replaces || shrink.is_some() || group.journal.is_some() {
            is_drained = self.roll(step, group, shrink).await?;
        }
        group.refresh(aws).await?;
        await_old_types(step, group, &launch).await?;
        let started = Bookmark::now(aws, &group.name).await?;
        let has_switched = launch != group.launch;
        self.set_launch_and_sizes(aws, group, &launch, size, is_drained)
            .await?;
        if group.warm_pool.is_some() && (has_switched || Registration::is_edited(edits)) {
            warm_pool::purge(step, &group.name, &launch).await?;
        }
        if let Some(pool) = self
            .settings
            .warm_pool
            .as_ref()
            .filter(|_| edits.has("warmPool"))
        {
            Pool::of(pool).put(step, &group.name).await?;
        }
        if Registration::is_edited(edits) {
            registration::update(&self.registration, step, group, edits).await?;
        }
        attachments::suspend(aws, &group.name, attachments::added(edits, SUSPENDED)).await?;

        // Other groups may be about to drain into the new nodes.
        if grows && !self.suspended.contains("Launch") {
            let mut joining = Joining {
                group,
                started,
                timeout: self.policy.join_timeout,
            };
            nodes::await_ready(aws, &mut joining, &|text| step.progress(text)).await?;
        }
        if group.tags.contains_key(STARTING_TAG) {
            tags::mark(aws, &group.name, STARTING_TAG, None).await?;
        }
        Ok(())
    }

    async fn change_in_place(
        &self,
        step: &Step<Aws>,
        group: &ScalingGroup,
        edits: &Edits,
    ) -> Result<()> {
        let (aws, name, settings) = (step.cloud(), &group.name, &self.settings);
        // Instances first, because the group's own tags are what tells a rerun that this is done.
        let (written, removed) = (edits.written("tags"), edits.removed("tags"));
        let (mut on_instances, mut off_instances) = (written.clone(), removed.clone());
        on_instances.retain(|key, _| tags::propagates(key));
        off_instances.retain(|key| tags::propagates(key));
        let instances = Vec::from_iter(group.staying().map(|it| it.id.clone()));
        ec2::tags::edit(aws, &instances, &on_instances, &off_instances).await?;
        edit_tags(aws, name, &written, &removed).await?;

        attachments::resume(aws, name, edits.removed(SUSPENDED)).await?;
        // Before any new zone. The other processes stay on until the nodes are as they should be.
        let mut early = attachments::added(edits, SUSPENDED);
        early.retain(|it| it == REBALANCING);
        attachments::suspend(aws, name, early).await?;
        attachments::update_metrics(aws, name, edits).await?;
        attachments::update_balancers(aws, name, edits).await?;
        hooks::update(
            aws,
            name,
            &group.hooks,
            &hooks::wanted(&settings.hooks),
            edits,
        )
        .await?;
        if edits.has("warmPool") && settings.warm_pool.is_none() {
            warm_pool::delete(step, name).await?;
        }
        if edits.has("capacityRebalance")
            || edits.has("maxInstanceLifetime")
            || self.sizes.min < group.min
        {
            let lifetime = settings.max_instance_lifetime.unwrap_or(0).cast_signed();
            (group.update_request(aws))
                .set_capacity_rebalance(
                    edits
                        .has("capacityRebalance")
                        .then_some(settings.capacity_rebalance),
                )
                .set_max_instance_lifetime(edits.has("maxInstanceLifetime").then_some(lifetime))
                .min_size(self.sizes.min.min(group.min).cast_signed())
                .send()
                .await
                .explain()?;
        }
        Ok(())
    }

    /// Returns false if `--force` has let a shrink go without its drain.
    async fn roll(
        &self,
        step: &Step<Aws>,
        group: &mut ScalingGroup,
        shrink: Option<Shrink>,
    ) -> Result<bool> {
        group.refresh(step.cloud()).await?;
        let change = (!self.settings.replacement_locked).then_some(&self.launching);
        let is_plain_shrink = group.journal.is_none()
            && change.as_ref().is_none_or(|it| {
                !group
                    .staying()
                    .any(|machine| it.target.is_outdated(machine))
            });
        let (fleet, goal) = (
            GroupFleet::new(step, group.clone(), change),
            Goal::Converge { shrink },
        );
        if is_plain_shrink {
            nodes::drain_unless_waived(step, &fleet, &self.policy, goal).await
        } else {
            nodes::roll(step, &fleet, &self.policy, goal)
                .await
                .map(|()| true)
        }
    }

    /// An autoscaler owns the size, so it is written from a fresh read, and only where that costs
    /// no machine.
    async fn set_launch_and_sizes(
        &self,
        aws: &Aws,
        group: &mut ScalingGroup,
        launch: &Launch,
        size: Option<u32>,
        is_drained: bool,
    ) -> Result<()> {
        let Sizes { min, max, .. } = self.sizes;
        let is_harmless = |size| size > group.size || !group.would_shed(size);
        let size = size.filter(|size| *size != group.size && (is_harmless(*size) || !is_drained));
        if size.unwrap_or(group.size) > max {
            return Err(nodes::grown_past_max());
        }
        let launch = launch.beside(&Vec::from_iter(group.staying().cloned()));
        if size.is_none() && (min, max) == (group.min, group.max) && launch == group.launch {
            return Ok(());
        }
        let update = (group.update_request(aws))
            .min_size(min.cast_signed())
            .max_size(max.cast_signed())
            .set_desired_capacity(size.map(u32::cast_signed));
        match launch == group.launch {
            true => group.writes.update(update).await?,
            false => group.writes.update_launch(update, &launch).await?,
        }
        group.refresh(aws).await
    }
}

/// A weighted mix can drop a type only once its last instance has gone.
async fn await_old_types(
    step: &Step<Aws>,
    group: &mut ScalingGroup,
    launch: &Launch,
) -> Result<()> {
    let pace = Pace::polling();
    while launch.beside(&group.instances)
        != launch.beside(&Vec::from_iter(group.staying().cloned()))
    {
        step.progress("Auto Scaling is terminating the last machines of the old types");
        pace.pause().await;
        group.refresh(step.cloud()).await?;
    }
    Ok(())
}
