//! What a change of a self-managed group would do to its running nodes.
//!
//! Some settings have Auto Scaling terminate machines by itself, with no drain. Each of those is
//! either brought in by a rollout, refused, or at least put up for approval.

use std::collections::BTreeSet;

use clusterwright_engine::Diff;

use super::attachments::SUSPENDED;
use super::{ScalingGroup, ScalingGroupSpec};
use crate::ec2::launch_template::printable;
use crate::nodes;

impl ScalingGroupSpec {
    /// `size` is the one that the group is to have.
    pub(super) fn diff_consequences(
        &self,
        diff: &mut Diff<'_, ScalingGroup>,
        group: &ScalingGroup,
        size: u32,
    ) {
        let reasons = group.staying().map(|it| self.launching.target.reasons(it));
        let outdated = Vec::from_iter(reasons.filter(|it| !it.is_empty()));
        let why =
            BTreeSet::from_iter(outdated.iter().flatten().map(|it| match it.ends_with(']') {
                // Each setting of each device would be too much for a line.
                true => "volumes",
                false => it,
            }));
        let is_rolled = !why.is_empty() && !self.settings.replacement_locked;
        if is_rolled {
            self.diff_replacement(diff, group, outdated.len(), why);
        } else if !why.is_empty() {
            self.diff_lock(diff, group, outdated.len(), why);
        }
        if group.capacity() > 0 {
            self.diff_lifetime(diff, group);
            if !is_rolled {
                self.diff_mix(diff, group, size);
            }
        }
        self.diff_kept_user_data(diff, group);
    }

    fn diff_replacement(
        &self,
        diff: &mut Diff<'_, ScalingGroup>,
        group: &ScalingGroup,
        outdated: usize,
        why: BTreeSet<&str>,
    ) {
        diff.field("outdatedNodes", 0, |_| outdated);
        diff.disrupts(format!(
            "replaces {} for {}: a canary first, then {}",
            nodes::count(outdated),
            Vec::from_iter(why).join(", "),
            nodes::describe_window(&self.policy, group.size)
        ));
        for process in ["Launch", "Terminate"] {
            let stays = self.suspended.contains(process)
                || group.suspended.contains(process) && !diff.removes(SUSPENDED, process);
            if stays {
                diff.refuse(
                    format!("cannot have its nodes replaced while {process} is suspended"),
                    "Resume the process, or undo the edit that outdates the nodes.",
                );
            }
        }
    }

    fn diff_lock(
        &self,
        diff: &mut Diff<'_, ScalingGroup>,
        group: &ScalingGroup,
        outdated: usize,
        why: BTreeSet<&str>,
    ) {
        // The old profile would be deleted from under the nodes.
        let is_fatal = why.contains("instanceProfile")
            || self.launching.launch.spot_share() != group.launch.spot_share()
                && group
                    .staying()
                    .any(|it| self.launching.target.is_unknown(it))
            || group
                .staying()
                .any(|it| self.launching.target.is_doomed(it));
        let kept = format!(
            "{} that differ in {}",
            nodes::count(outdated),
            Vec::from_iter(why).join(", ")
        );
        if is_fatal {
            let remedy =
                "Remove the annotation, or undo the edit of the role, subnets or spot share.";
            diff.refuse(format!("cannot keep {kept}, as lock-upgrades asks"), remedy);
        } else {
            diff.note(format!("lock-upgrades keeps {kept}"));
        }
    }

    fn diff_lifetime(&self, diff: &mut Diff<'_, ScalingGroup>, group: &ScalingGroup) {
        let is_shorter = |wanted| group.max_instance_lifetime.is_none_or(|live| wanted < live);
        if self.settings.max_instance_lifetime.is_some_and(is_shorter) {
            diff.disrupts(
                "Auto Scaling replaces nodes of that age without draining them, perhaps at once",
            );
        }
    }

    fn diff_mix(&self, diff: &mut Diff<'_, ScalingGroup>, group: &ScalingGroup, size: u32) {
        let wanted = &self.launching.launch;
        if wanted.spot_share() != group.launch.spot_share() {
            diff.disrupts(
                "Auto Scaling may replace nodes without draining them, to restore the spot share",
            );
        }
        let mut reweighed = group.clone();
        for instance in &mut reweighed.instances {
            instance.weight = wanted.weight_of(&instance.instance_type);
        }
        let capacity = reweighed.capacity();
        if capacity > group.capacity() && reweighed.would_shed(size) {
            diff.refuse(
                format!(
                    "would lose nodes undrained, as they count for {capacity} with the new weights"
                ),
                format!("Give it a size of {capacity} too. Lowering that later drains the nodes."),
            );
        }
    }

    fn diff_kept_user_data(&self, diff: &mut Diff<'_, ScalingGroup>, group: &ScalingGroup) {
        let version = group
            .launch
            .version_number()
            .filter(|_| group.launch_configuration.is_none());
        if let Some(lines) = self.launching.lost_lines.get(&version) {
            diff.disrupts("replaces the user data that was kept from a launch configuration");
            for line in lines {
                diff.note(format!("user data loses: {}", printable(line)));
            }
        }
    }
}
