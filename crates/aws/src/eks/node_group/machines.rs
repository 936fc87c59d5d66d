//! The Auto Scaling group behind a managed node group, and its instances.

use aws_sdk_autoscaling::types::AutoScalingGroup;
use clusterwright_engine::Result;
use clusterwright_rollout::Policy;
use clusterwright_spec::Tags;

use super::Member;
use crate::autoscaling::{Instance, Writes, describe_group, edit_tags};
use crate::{Aws, ec2};

/// The size that Auto Scaling aims for, which EKS reports only after a delay, and the instances.
pub(super) async fn read(aws: &Aws, group: &Member) -> Result<(u32, Vec<Instance>)> {
    read_after(aws, group, &Writes::default()).await
}

pub(super) async fn read_after(
    aws: &Aws,
    group: &Member,
    writes: &Writes,
) -> Result<(u32, Vec<Instance>)> {
    match &group.scaling_group {
        Some(name) => Ok(size_and_instances(writes.describe(aws, name).await?)),
        None => Ok((0, Vec::new())),
    }
}

/// Whether the group has machines. It fails if a drain would miss some.
pub(super) async fn need_draining(aws: &Aws, group: &Member, policy: &Policy) -> Result<bool> {
    let Some(name) = &group.scaling_group else {
        return Ok(false);
    };
    let Some(group) = describe_group(aws, name).await? else {
        return Ok(false);
    };
    if !policy.force {
        Instance::ensure_none_aside(&group)?;
    }
    Ok(!Instance::all_of(&group).is_empty())
}

fn size_and_instances(group: Option<AutoScalingGroup>) -> (u32, Vec<Instance>) {
    let size = group
        .as_ref()
        .and_then(|it| it.desired_capacity)
        .unwrap_or_default();
    (
        size.unsigned_abs(),
        group.iter().flat_map(Instance::all_of).collect(),
    )
}

/// Brings the machines of a managed group's Auto Scaling group in line with new tags, without
/// replacing them. That group's tags override the template's on machines that start later.
pub(crate) async fn retag_machines(
    aws: &Aws,
    scaling_group: &str,
    written: &Tags,
    removed: &[String],
) -> Result<()> {
    edit_tags(aws, scaling_group, written, removed).await?;
    let (_, instances) = size_and_instances(describe_group(aws, scaling_group).await?);
    let ids = Vec::from_iter(
        instances
            .into_iter()
            .filter(Instance::is_staying)
            .map(|it| it.id),
    );
    ec2::tags::edit(aws, &ids, written, removed).await
}
