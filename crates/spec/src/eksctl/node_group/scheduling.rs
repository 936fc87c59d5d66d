//! Labels and taints, by which pods find a group's nodes or avoid them.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::quote;
use crate::reader::Field;
use crate::rules::{ensure, kubernetes};
use crate::{Taint, TaintEffect};

const MAX_TAINTS: usize = 50;
const EFFECTS: [(&str, TaintEffect); 3] = [
    ("NoSchedule", TaintEffect::NoSchedule),
    ("PreferNoSchedule", TaintEffect::PreferNoSchedule),
    ("NoExecute", TaintEffect::NoExecute),
];

pub(super) fn labels(group: &Field<'_>, cluster: &str, name: &str) -> BTreeMap<String, String> {
    let field = group.get("labels");
    let entries = field.entries();
    let mut labels: BTreeMap<_, _> = entries
        .iter()
        .filter_map(|(key, value)| {
            let key = key.checked_or_empty(kubernetes::node_label_key);
            key.zip(value.checked_or_empty(kubernetes::node_label_value))
        })
        .collect();

    for (key, value) in [
        ("alpha.eksctl.io/cluster-name", cluster),
        ("alpha.eksctl.io/nodegroup-name", name),
    ] {
        if kubernetes::value(value).is_err() {
            group.get("name").warn(
                format!("gets no `{key}` label, because {} cannot be a label's value", quote(value)),
                "to have the label, use a name of at most 63 characters that ends in a letter or digit",
            );
        } else if let Some(written) = labels.insert(key.to_owned(), value.to_owned())
            && written != value
            && !value.is_empty()
        {
            field
                .get(key)
                .warn(format!("is always set to `{value}`"), "remove it");
        }
    }
    labels
}

pub(super) fn taints(field: &Field<'_>) -> Vec<Taint> {
    let written: Vec<_> = if field.is_map() {
        let entries = field.entries().into_iter();
        entries
            .map(|(key, value)| (short_form(&key, &value), key))
            .collect()
    } else {
        let items = field.items().into_iter();
        items.map(|item| (long_form(&item), item)).collect()
    };
    if written.len() > MAX_TAINTS {
        field.error(
            format!("has {} taints", written.len()),
            format!("EKS allows {MAX_TAINTS} on a group"),
        );
    }
    let mut seen = BTreeSet::new();
    let mut taints = Vec::new();
    for (taint, place) in written {
        let Some(taint) = taint else { continue };
        if !seen.insert((taint.key.clone(), taint.effect)) {
            place.error(
                "has the same key and effect as an earlier taint",
                "remove one",
            );
        }
        taints.push(taint);
    }
    taints.sort();
    taints
}

/// `{key: dedicated, value: batch, effect: NoSchedule}`
fn long_form(item: &Field<'_>) -> Option<Taint> {
    let key = item
        .require("key", "give the taint a `key`")
        .checked(kubernetes::key);
    let value = item.get("value").checked_or_empty(kubernetes::value);
    let effect = item.require("effect", "add a line like `effect: NoSchedule`");
    let effect = effect.choice(&EFFECTS)?;
    Some(Taint {
        key: key?,
        value: value?,
        effect,
    })
}

/// `dedicated: batch:NoSchedule`, or `dedicated: NoSchedule` for a taint with no value.
fn short_form(key: &Field<'_>, field: &Field<'_>) -> Option<Taint> {
    let key = key.checked_or_empty(kubernetes::key);
    let text = field.checked_or_empty(|text| {
        let (value, effect) = split(text);
        ensure(
            text.contains(':')
                || EFFECTS
                    .iter()
                    .any(|(name, _)| name.eq_ignore_ascii_case(effect)),
            "has no effect after its value",
            "write it like `value:NoSchedule`",
        )?;
        kubernetes::value(value)
    })?;
    let (value, effect) = split(&text);
    let effect = field.choose(effect, &EFFECTS)?;
    Some(Taint {
        key: key?,
        value: value.to_owned(),
        effect,
    })
}

fn split(value_and_effect: &str) -> (&str, &str) {
    value_and_effect
        .rsplit_once(':')
        .unwrap_or(("", value_and_effect))
}
