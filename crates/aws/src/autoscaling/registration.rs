//! Keeps the mark of a group's labels and taints in its tags.

use clusterwright_engine::{Diff, Edits, Result, Step};
use clusterwright_nodes::Registration;

use super::{Instance, ScalingGroup, tags};
use crate::Aws;

/// Says which labels and taints the group's nodes have been given.
pub(crate) const REGISTRATION_TAG: &str = "clusterwright.io/registration";

pub(super) fn diff(wanted: &Registration, diff: &mut Diff<'_, ScalingGroup>) {
    let live = diff.live();
    let applied = live.and_then(|it| it.tags.get(REGISTRATION_TAG));
    let has_nodes = live.is_some_and(|it| it.size > 0);
    wanted.diff(diff, applied.map(String::as_str), has_nodes);
}

/// Call it once the group launches the new user data.
pub(super) async fn update(
    wanted: &Registration,
    step: &Step<Aws>,
    group: &ScalingGroup,
    edits: &Edits,
) -> Result<()> {
    let version = group.launch.version_number();
    let is_new = |it: &Instance| it.template.as_ref().map(|(_, it)| *it) == version;
    let machines = group.staying().map(|it| (it.id.as_str(), is_new(it)));
    Registration::apply(step, machines.collect(), edits).await?;
    let mark = Some(wanted.mark());
    tags::mark(step.cloud(), &group.name, REGISTRATION_TAG, mark).await
}
