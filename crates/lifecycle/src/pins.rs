//! What the use cases keep among the record's pins. Every later release must be able to read it.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_aws::Ties;
use clusterwright_engine::{Document, Error, Key, Record, Result};
use clusterwright_nodes::Size;
use clusterwright_spec::KubernetesVersion;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Input;

pub(crate) trait Pin: Serialize + DeserializeOwned {
    const NAME: &'static str;

    fn read(record: Option<&Record>) -> Result<Option<Self>> {
        let stored = record.and_then(|it| it.pins.get(Self::NAME));
        stored.map(Self::deserialize).transpose().map_err(|error| {
            Error::invalid(format!(
                "the record's `{}` cannot be read: {error}",
                Self::NAME
            ))
            .remedy("Use the release of Clusterwright that wrote it, or a later one.")
        })
    }

    fn write(&self, record: &mut Record) {
        record.pins.insert(Self::NAME.to_owned(), json!(self));
    }

    fn clear(record: &mut Record) {
        record.pins.remove(Self::NAME);
    }
}

/// A change of version that has begun and not ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Upgrading {
    /// The control plane's version before it.
    pub from: KubernetesVersion,
    /// The version that it leads to.
    pub to: KubernetesVersion,
    /// The step that it has come to.
    pub step: String,
}

/// A pause, from its first write until a resume has brought everything back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paused {
    /// How far it has come.
    pub phase: Phase,
    /// Who began it.
    pub who: String,
    /// When.
    pub since: Timestamp,
    /// The replicas that each autoscaler had, by `namespace/name`. None is ever overwritten.
    pub autoscalers: BTreeMap<String, u32>,
    /// The sizes that each group had. None is ever overwritten.
    pub groups: BTreeMap<Key, Size>,
}

/// How far a pause has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// The autoscalers are being stopped.
    Quieting,
    /// The sizes are saved, and the machines are going.
    Pausing,
    /// They have gone.
    Paused,
    /// They are coming back.
    Resuming,
}

/// The version that a command, and no file, has asked for. A file that still states an earlier one
/// is out of date, and no request to go back.
#[derive(Serialize, Deserialize)]
pub(crate) struct Commanded(pub(crate) KubernetesVersion);

/// The digests of the files that commands have edited since a file was last applied in full.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Edits(pub(crate) BTreeSet<String>);

impl Edits {
    pub(crate) fn note(record: &mut Record, input: &Input) {
        if input.is_edit {
            let mut edits = Self::read(Some(record)).ok().flatten().unwrap_or_default();
            edits.0.insert(Document::digest(&input.documents));
            edits.write(record);
        }
    }
}

/// That the cluster may have a platform.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Installed {
    /// The digest of the files that were last applied in full.
    pub(crate) files: Option<String>,
    /// The run that last stored manifests, and their digest.
    pub(crate) archive: Option<(String, String)>,
}

impl Pin for Ties {
    const NAME: &'static str = "ties";
}

impl Pin for Upgrading {
    const NAME: &'static str = "upgrade";
}

impl Pin for Paused {
    const NAME: &'static str = "pause";
}

impl Pin for Commanded {
    const NAME: &'static str = "commandedVersion";
}

impl Pin for Installed {
    const NAME: &'static str = "platform";
}

impl Pin for Edits {
    const NAME: &'static str = "edits";
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens_whole<P: Pin>(name: &str, stored: serde_json::Value) {
        assert_eq!(
            (P::NAME, json!(P::deserialize(&stored).unwrap())),
            (name, stored)
        );
    }

    /// Records hold these, so they are never edited.
    #[test]
    fn the_first_forms_open_whole() {
        opens_whole::<Upgrading>(
            "upgrade",
            json!({"from": "1.30", "to": "1.34", "step": "the addons to 1.31"}),
        );
        opens_whole::<Commanded>("commandedVersion", json!("1.34"));
        opens_whole::<Edits>("edits", json!(["ab", "cd"]));
        opens_whole::<Installed>("platform", json!({"files": "ab", "archive": ["run", "cd"]}));
        for phase in ["quieting", "pausing", "paused", "resuming"] {
            opens_whole::<Paused>(
                "pause",
                json!({
                    "phase": phase, "who": "someone", "since": "2026-01-02T03:04:05Z", "autoscalers": {"kube-system/karpenter": 2},
                    "groups": {"node-group/general": {"min": 1, "desired": 2, "max": 4}},
                }),
            );
        }
    }
}
