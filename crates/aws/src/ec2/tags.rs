//! Tags, which all of EC2's kinds handle alike.

use aws_sdk_ec2::types::{Filter, ResourceType, Tag, TagSpecification};
use clusterwright_engine::{Edits, Resource, Result, Step};
use clusterwright_spec::Tags;

use crate::Aws;
use crate::account::{CLUSTER_TAG, Explain, owned, some};

/// Matches the cluster's resources.
pub(crate) fn of_cluster(aws: &Aws) -> Filter {
    super::filter(&format!("tag:{CLUSTER_TAG}"), [&aws.cluster])
}

/// Matches the `R`s that the caller manages, or those of the one group that it looks at.
pub(crate) fn selecting<R: Resource>(aws: &Aws) -> Option<Vec<Filter>> {
    some(
        aws.selecting::<R>()
            .map(|(name, value)| super::filter(&name, [value])),
    )
}

pub(crate) fn read(tags: &[Tag]) -> Tags {
    (tags.iter())
        .filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default())))
        .collect()
}

pub(super) fn to_sdk(tags: Tags) -> Option<Vec<Tag>> {
    let tag = |(key, value)| Tag::builder().key(key).value(value).build();
    Some(tags.into_iter().map(tag).collect())
}

/// Tags a resource in the call that creates it, so that it is never without its marks.
pub(crate) fn at_creation(step: &Step<Aws>, kind: ResourceType, wanted: &Tags) -> TagSpecification {
    let tags = to_sdk(owned(step, wanted));
    TagSpecification::builder()
        .resource_type(kind)
        .set_tags(tags)
        .build()
}

/// Makes the edits to the `tags` field.
pub(super) async fn update(aws: &Aws, id: impl Into<String>, edits: &Edits) -> Result<()> {
    edit(
        aws,
        &[id.into()],
        &edits.written("tags"),
        &edits.removed("tags"),
    )
    .await
}

/// Like [`update`], for a resource that is compared again before its postponed edits.
pub(super) async fn update_noting(
    aws: &Aws,
    id: impl Into<String>,
    edits: &Edits,
    live: &mut Tags,
) -> Result<()> {
    update(aws, id, edits).await?;
    let removed = edits.removed("tags");
    live.retain(|key, _| !removed.contains(key));
    live.extend(edits.written("tags"));
    Ok(())
}

pub(crate) async fn edit(
    aws: &Aws,
    ids: &[String],
    written: &Tags,
    removed: &[String],
) -> Result<()> {
    for ids in ids.chunks(1000) {
        // An empty list would delete every tag.
        if !removed.is_empty() {
            let keys = removed.iter().map(|key| Tag::builder().key(key).build());
            let delete = aws.ec2.delete_tags().set_resources(Some(ids.to_vec()));
            delete
                .set_tags(Some(keys.collect()))
                .send()
                .await
                .explain()?;
        }
        if !written.is_empty() {
            let create = aws.ec2.create_tags().set_resources(Some(ids.to_vec()));
            create
                .set_tags(to_sdk(written.clone()))
                .send()
                .await
                .explain()?;
        }
    }
    Ok(())
}
