//! `tags`, of the cluster or of a node group.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::quote;
use crate::reader::Field;
use crate::rules::{Invalid, aws};
use crate::{NodeGroup, Tags};

/// AWS allows 50 on a resource, and the rest are kept for Clusterwright's own.
const MAX_TAGS: usize = 42;

/// Checks the text of a key or a value.
type Rule = fn(&str) -> Result<(), Invalid>;

/// Whether every service takes the tag. One of a self-managed group need suit only its machines.
pub fn is_portable_tag(key: &str, value: &str) -> bool {
    aws::portable_tag(key).and(aws::portable_tag(value)).is_ok()
}

/// Reads tags that will share their resources with the `inherited` ones.
pub(crate) fn read(field: &Field<'_>, inherited: &Tags, rule: Rule) -> Tags {
    collect(field, field.entries(), inherited, rule)
}

/// Like [`read`], for a list of maps that together make one.
pub(crate) fn read_maps(field: &Field<'_>, inherited: &Tags, rule: Rule) -> Tags {
    let pairs = field.items().into_iter().flat_map(|item| item.entries());
    collect(field, pairs.collect(), inherited, rule)
}

/// Like [`read`], for a list whose items have a `key` and a `value`.
pub(crate) fn read_list(field: &Field<'_>, inherited: &Tags, rule: Rule) -> Tags {
    let items = field.items().into_iter();
    let pairs = items.map(|item| {
        (
            item.require("key", "write each tag as `{key: NAME, value: TEXT}`"),
            item.get("value"),
        )
    });
    let pairs = pairs.filter(|(key, value)| {
        value.text();
        key.is_set()
    });
    collect(field, pairs.collect(), inherited, rule)
}

fn collect(
    field: &Field<'_>,
    pairs: Vec<(Field<'_>, Field<'_>)>,
    inherited: &Tags,
    rule: Rule,
) -> Tags {
    let mut tags = Tags::new();
    let mut spellings: HashMap<_, _> = inherited
        .keys()
        .map(|key| (key.to_lowercase(), key.clone()))
        .collect();
    for (key_field, value) in pairs {
        let key = key_field.checked_or_empty(|key| aws::tag_key(key).and_then(|()| rule(key)));
        let (Some(key), Some(value)) = (key, value.checked_or_empty(rule)) else {
            continue;
        };
        match spellings.insert(key.to_lowercase(), key.clone()) {
            Some(other) if other != key => key_field.error(
                format!("differs only in letter case from the tag {}", quote(&other)),
                "use one spelling; IAM refuses a role that has both",
            ),
            _ => {}
        }
        // The audit finds a key that a map repeats.
        if tags.insert(key, value).is_some() && !field.is_map() {
            key_field.reject(Invalid::new("is listed twice", "remove one"));
        }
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

/// Checks that a group's tags leave room for those that Cluster Autoscaler reads. `switch` is the
/// field that asks for them.
pub(crate) fn check_autoscaler_room(switch: &Field<'_>, group: &NodeGroup, inherited: &Tags) {
    /// What a tag's key of 128 characters has left after `k8s.io/cluster-autoscaler/node-template/label/`.
    const MAX_ADVERTISED_KEY: usize = 82;
    /// The labels for the operating system and the image, which are known only later.
    const LATER_LABELS: usize = 2;

    let own = group.self_managed.as_ref();
    let is_discoverable = own.is_some_and(|own| own.discoverable);
    let mut added = if is_discoverable { 2 } else { 0 };
    if group.advertised {
        added += group.labels.len() + group.taints.len() + LATER_LABELS;
        let mut keys = group
            .labels
            .keys()
            .chain(group.taints.iter().map(|taint| &taint.key));
        if let Some(key) = keys.find(|key| key.len() > MAX_ADVERTISED_KEY) {
            switch.error(
                format!("needs a tag for {}, which is too long for one", quote(key)),
                format!("keep the keys of labels and taints to {MAX_ADVERTISED_KEY} characters"),
            );
        }
    }
    let stated: HashSet<_> = inherited.keys().chain(group.tags.keys()).collect();
    if added > 0 && stated.len() + added > MAX_TAGS {
        switch.error(
            format!("adds {added} tags for Cluster Autoscaler to the {} that the files give", stated.len()),
            format!("remove tags, labels or taints to keep to {MAX_TAGS}; AWS allows 50, and Clusterwright adds its own"),
        );
    }
}
