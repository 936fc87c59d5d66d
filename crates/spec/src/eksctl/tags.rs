//! `tags`, of the cluster or of a node group.

use std::collections::HashMap;

use crate::Tags;
use crate::diagnostic::quote;
use crate::reader::Field;
use crate::rules::aws;

/// AWS allows 50 on a resource, and the rest are kept for Clusterwright's own.
const MAX_TAGS: usize = 42;

/// Reads tags that will share their resources with the `inherited` ones.
pub(super) fn read(field: &Field<'_>, inherited: &Tags) -> Tags {
    let mut tags = Tags::new();
    let mut spellings: HashMap<_, _> = inherited
        .keys()
        .map(|key| (key.to_lowercase(), key.clone()))
        .collect();
    for (key_field, value) in field.entries() {
        let key = key_field.checked_or_empty(aws::tag_key);
        let (Some(key), Some(value)) = (key, value.checked_or_empty(aws::tag_value)) else {
            continue;
        };
        match spellings.insert(key.to_lowercase(), key.clone()) {
            Some(other) if other != key => key_field.error(
                format!("differs only in letter case from the tag {}", quote(&other)),
                "use one spelling; IAM refuses a role that has both",
            ),
            _ => {}
        }
        tags.insert(key, value);
    }
    if spellings.len() > MAX_TAGS {
        field.error(
            format!("would put {} tags on one resource", spellings.len()),
            format!("keep to {MAX_TAGS} for the cluster and a group together; AWS allows 50, and Clusterwright adds its own"),
        );
        tags.clear();
    }
    tags
}
