//! The Auto Scaling group behind a managed node group, and its instances.

use aws_sdk_autoscaling::types::Tag;
use clusterwright_engine::Result;
use clusterwright_spec::Tags;

use super::NodeGroup;
use crate::account::{Explain, every_item};
use crate::{Aws, ec2};

/// An instance that is running or starting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Instance {
    pub(super) id: String,
    pub(super) zone: String,
}

/// The size that Auto Scaling aims for, which EKS reports only after a delay, and the instances.
pub(super) async fn read(aws: &Aws, group: &NodeGroup) -> Result<(u32, Vec<Instance>)> {
    let Some(name) = &group.scaling_group else {
        return Ok((0, Vec::new()));
    };
    let describe = aws
        .autoscaling
        .describe_auto_scaling_groups()
        .auto_scaling_group_names(name);
    let groups: Vec<_> = every_item!(describe).await.explain()?;
    let instances = groups
        .iter()
        .flat_map(|it| it.instances())
        .filter_map(|instance| {
            let state = instance.lifecycle_state()?.as_str();
            (state == "InService" || state.starts_with("Pending")).then_some(Instance {
                id: instance.instance_id.clone()?,
                zone: instance.availability_zone.clone()?,
            })
        });
    let size = groups
        .first()
        .and_then(|it| it.desired_capacity)
        .unwrap_or_default();
    Ok((size.unsigned_abs(), instances.collect()))
}

/// Terminates one instance by name, and lowers the group's size so that it is not replaced.
pub(super) async fn terminate(aws: &Aws, instance: &Instance) -> Result<()> {
    let terminate = aws
        .autoscaling_without_resending()
        .terminate_instance_in_auto_scaling_group();
    let terminate = terminate
        .instance_id(&instance.id)
        .should_decrement_desired_capacity(true);
    terminate.send().await.explain().map(drop)
}

/// Brings a group's machines in line with new tags, without replacing them. The Auto Scaling
/// group's tags override the template's on machines that start later.
pub(crate) async fn retag_machines(
    aws: &Aws,
    group: &str,
    written: &Tags,
    removed: &[String],
) -> Result<()> {
    let Some(group) = NodeGroup::describe(aws, group).await? else {
        return Ok(());
    };
    let Some(name) = &group.scaling_group else {
        return Ok(());
    };
    let tag = |key: &String| {
        Tag::builder()
            .resource_type("auto-scaling-group")
            .resource_id(name)
            .key(key)
    };
    if !removed.is_empty() {
        let tags = removed.iter().map(|key| tag(key).build()).collect();
        aws.autoscaling
            .delete_tags()
            .set_tags(Some(tags))
            .send()
            .await
            .explain()?;
    }
    if !written.is_empty() {
        let tags = written
            .iter()
            .map(|(key, value)| tag(key).value(value).propagate_at_launch(true).build());
        let update = aws.autoscaling.create_or_update_tags();
        update
            .set_tags(Some(tags.collect()))
            .send()
            .await
            .explain()?;
    }
    let (_, instances) = read(aws, &group).await?;
    let ids = Vec::from_iter(instances.into_iter().map(|instance| instance.id));
    ec2::tags::edit(aws, &ids, written, removed).await
}
