//! An Auto Scaling group's tags, each of which its new instances either get or do not.

use aws_sdk_autoscaling::types::{Tag, TagDescription};
use clusterwright_engine::Result;
use clusterwright_spec::Tags;

use crate::Aws;
use crate::account::{Explain, some};

/// Of a group's 50 tags, five mark it as ours and three hold progress.
pub(crate) const USER_TAG_LIMIT: usize = 42;

/// How many tags one call takes. AWS does not document it, but eksctl keeps to it.
const BATCH: usize = 25;

/// Says how a plan shows a tag that should reach instances and does not.
pub(crate) const NOT_PROPAGATED: &str = " (not on new instances)";

/// The autoscaler's tags and ours are about the group. All others go on its instances too.
pub(super) fn propagates(key: &str) -> bool {
    !["k8s.io/cluster-autoscaler/", "clusterwright.io/"]
        .iter()
        .any(|it| key.starts_with(it))
}

pub(crate) fn read(tags: &[TagDescription]) -> Tags {
    let entry = |tag: &TagDescription| {
        let (key, mut value) = (tag.key.clone()?, tag.value.clone().unwrap_or_default());
        if propagates(&key) && tag.propagate_at_launch != Some(true) {
            value += NOT_PROPAGATED;
        }
        Some((key, value))
    };
    tags.iter().filter_map(entry).collect()
}

pub(super) fn to_sdk(group: &str, tags: &Tags) -> Option<Vec<Tag>> {
    some(tags.iter().map(|(key, value)| {
        tag(group, key)
            .value(value)
            .propagate_at_launch(propagates(key))
            .build()
    }))
}

fn tag(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder()
        .resource_type("auto-scaling-group")
        .resource_id(group)
        .key(key)
}

pub(crate) async fn edit_tags(
    aws: &Aws,
    group: &str,
    written: &Tags,
    removed: &[String],
) -> Result<()> {
    for keys in removed.chunks(BATCH) {
        let tags = some(keys.iter().map(|key| tag(group, key).build()));
        aws.autoscaling
            .delete_tags()
            .set_tags(tags)
            .send()
            .await
            .explain()?;
    }
    for tags in to_sdk(group, written).unwrap_or_default().chunks(BATCH) {
        let update = aws.autoscaling.create_or_update_tags();
        update
            .set_tags(Some(tags.to_vec()))
            .send()
            .await
            .explain()?;
    }
    Ok(())
}

/// Writes or removes one of the tags that hold progress.
pub(super) async fn mark(aws: &Aws, group: &str, key: &str, value: Option<String>) -> Result<()> {
    match value {
        Some(value) => edit_tags(aws, group, &[(key.to_owned(), value)].into(), &[]).await,
        None => edit_tags(aws, group, &Tags::new(), &[key.to_owned()]).await,
    }
}
