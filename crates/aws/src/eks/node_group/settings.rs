//! A node group's taints and update limit, in our form and in EKS's.

use std::collections::BTreeMap;

use aws_sdk_eks::types::{self, NodegroupUpdateConfig};
use clusterwright_spec::{MaxUnavailable, Taint, TaintEffect};
use serde::{Serialize, Serializer};

const EFFECTS: [(TaintEffect, &str, types::TaintEffect); 3] = [
    (
        TaintEffect::NoSchedule,
        "NoSchedule",
        types::TaintEffect::NoSchedule,
    ),
    (
        TaintEffect::PreferNoSchedule,
        "PreferNoSchedule",
        types::TaintEffect::PreferNoSchedule,
    ),
    (
        TaintEffect::NoExecute,
        "NoExecute",
        types::TaintEffect::NoExecute,
    ),
];

/// Taints as a map from `key:Effect`, which is what identifies one to Kubernetes, to the value.
pub(crate) fn taint_map(taints: &[Taint]) -> BTreeMap<String, String> {
    let entry = |taint: &Taint| {
        let (_, effect, _) = EFFECTS.into_iter().find(|(it, ..)| *it == taint.effect)?;
        Some((format!("{}:{effect}", taint.key), taint.value.clone()))
    };
    taints.iter().filter_map(entry).collect()
}

pub(super) fn read_taints(taints: &[types::Taint]) -> BTreeMap<String, String> {
    let entry = |taint: &types::Taint| {
        let (_, effect, _) = EFFECTS
            .into_iter()
            .find(|(.., it)| Some(it) == taint.effect())?;
        Some((
            format!("{}:{effect}", taint.key()?),
            taint.value.clone().unwrap_or_default(),
        ))
    };
    taints.iter().filter_map(entry).collect()
}

pub(super) fn taint_key(entry: &str) -> &str {
    entry.split_once(':').map_or(entry, |(key, _)| key)
}

/// EKS takes no empty lists.
pub(super) fn sdk_taints(taints: &BTreeMap<String, String>) -> Option<Vec<types::Taint>> {
    let taint = |(entry, value): (&String, &String)| {
        let (key, effect) = entry.split_once(':')?;
        let (.., effect) = EFFECTS.into_iter().find(|(_, it, _)| *it == effect)?;
        let value = (!value.is_empty()).then(|| value.clone());
        Some(
            types::Taint::builder()
                .key(key)
                .set_value(value)
                .effect(effect)
                .build(),
        )
    };
    (!taints.is_empty()).then(|| taints.iter().filter_map(taint).collect())
}

/// How many nodes EKS may take away at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Unavailability(pub(super) MaxUnavailable);

impl Unavailability {
    pub(super) fn or_default(stated: Option<MaxUnavailable>) -> Self {
        Self(stated.unwrap_or(MaxUnavailable::Nodes(1)))
    }

    pub(super) fn read(config: Option<&NodegroupUpdateConfig>) -> Self {
        Self::or_default(config.and_then(|config| {
            let percent = config.max_unavailable_percentage.map(i32::unsigned_abs);
            let nodes = config.max_unavailable.map(i32::unsigned_abs);
            percent
                .map(MaxUnavailable::Percent)
                .or(nodes.map(MaxUnavailable::Nodes))
        }))
    }

    pub(super) fn to_sdk(self) -> NodegroupUpdateConfig {
        let config = NodegroupUpdateConfig::builder();
        match self.0 {
            MaxUnavailable::Nodes(nodes) => config.max_unavailable(nodes.cast_signed()),
            MaxUnavailable::Percent(percent) => {
                config.max_unavailable_percentage(percent.cast_signed())
            }
        }
        .build()
    }
}

impl Serialize for Unavailability {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            MaxUnavailable::Nodes(nodes) => serializer.serialize_u32(nodes),
            MaxUnavailable::Percent(percent) => serializer.collect_str(&format_args!("{percent}%")),
        }
    }
}
