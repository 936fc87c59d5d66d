//! One version of a launch template, and the description that says what EC2's own fields cannot.
//!
//! A version never changes, so its description is as reliable as its content, and survives the
//! loss of the record. Released entries keep their names and meanings.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_bootstrap::UserData;
use clusterwright_spec::Tags;
use serde_json::{Value, json};

use super::{Machine, SpotShare};
use crate::account::digest;

/// Tells our versions from those made by hand, which may hold settings that we do not read.
const SIGNATURE: &str = "Made by Clusterwright";

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Content {
    pub(crate) machine: Machine,
    /// Not part of the machine, since a group can have several types.
    pub(crate) instance_type: Option<String>,
    /// Present if the template itself asks for spot instances. An empty text sets no limit.
    pub(crate) spot_price: Option<String>,
    pub(crate) user_data: Option<UserData>,
    /// For instances, and for their volumes and interfaces unless `other_tags` names those.
    pub(crate) tags: Tags,
    /// By resource type.
    pub(crate) other_tags: BTreeMap<String, Tags>,
    pub(crate) provenance: Provenance,
}

/// Where the settings that the file leaves open came from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Provenance {
    /// A digest of the query that found the image. While the query stays, so does the image.
    pub(crate) image_query: Option<String>,
    pub(crate) family: Option<String>,
    pub(crate) root_device: Option<String>,
    /// On the exact copy of a launch configuration, a digest of its name.
    pub(crate) copy_of: Option<String>,
    /// What still comes from a launch configuration.
    pub(crate) kept: BTreeSet<Kept>,
    /// With kept user data, a digest of what the file then said of booting, labels and taints.
    pub(crate) kept_despite: Option<String>,
    /// Whether it is a managed group's although it names an image.
    pub(crate) is_for_eks: bool,
    /// Whether another tool made the version, so that the template's tag describes it.
    pub(crate) is_adopted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kept {
    Disks,
    Profile,
    SpotPrice,
    UserData,
    SecurityGroups,
    KeyPair,
    Tenancy,
    Metadata,
    EbsOptimized,
    Monitoring,
}

impl Kept {
    /// Each with the letter that stands for it in a description, which holds 255 characters.
    pub(crate) const ALL: [(Self, char); 10] = [
        (Self::Disks, 'd'),
        (Self::Profile, 'p'),
        (Self::SpotPrice, 's'),
        (Self::UserData, 'u'),
        (Self::SecurityGroups, 'g'),
        (Self::KeyPair, 'k'),
        (Self::Tenancy, 't'),
        (Self::Metadata, 'i'),
        (Self::EbsOptimized, 'e'),
        (Self::Monitoring, 'm'),
    ];
}

/// Without the zeros that EC2 pads a price with.
pub(crate) fn plain_price(price: &str) -> String {
    match price.contains('.') {
        true => price.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => price.to_owned(),
    }
}

impl Content {
    pub(crate) fn is_self_managed(&self) -> bool {
        self.machine.image.is_some() && !self.provenance.is_for_eks
    }

    pub(super) fn description(&self) -> String {
        let (machine, from) = (&self.machine, &self.provenance);
        let kept = Kept::ALL.iter().filter(|(it, _)| from.kept.contains(it));
        let kept = String::from_iter(kept.map(|(_, letter)| letter));
        let share = |it: SpotShare| format!("{}/{}", it.on_demand_base, it.on_demand_percent);
        let entries = [
            ("boot", machine.boot.clone()),
            (
                "rotation",
                (machine.rotation > 0).then(|| machine.rotation.to_string()),
            ),
            ("spot", machine.spot.map(share)),
            ("query", from.image_query.clone()),
            ("family", from.family.clone()),
            ("root", from.root_device.clone()),
            ("copy", from.copy_of.clone()),
            ("kept", Some(kept).filter(|it| !it.is_empty())),
            ("despite", from.kept_despite.clone()),
            ("for", from.is_for_eks.then(|| "eks".to_owned())),
        ];
        let entries = entries
            .into_iter()
            .filter_map(|(name, value)| Some(format!("; {name}={}", value?)));
        format!("{SIGNATURE}{}", String::from_iter(entries))
    }

    /// Adds what the description says, unless the version is not ours.
    pub(super) fn described_as(mut self, description: &str) -> Option<Self> {
        let mut parts = description.split("; ");
        parts.next().filter(|it| *it == SIGNATURE)?;
        let entries = BTreeMap::from_iter(parts.filter_map(|part| part.split_once('=')));
        let text = |name| entries.get(name).map(|it| (*it).to_owned());
        self.machine.boot = text("boot");
        self.machine.rotation = entries
            .get("rotation")
            .map_or(Ok(0), |it| it.parse())
            .ok()?;
        if let Some((base, percent)) = entries.get("spot").and_then(|it| it.split_once('/')) {
            self.machine.spot = Some(SpotShare {
                on_demand_base: base.parse().ok()?,
                on_demand_percent: percent.parse().ok().filter(|it| *it <= 100)?,
            });
        }
        let letters = text("kept").unwrap_or_default();
        let kept = Kept::ALL
            .into_iter()
            .filter(|(_, it)| letters.contains(*it));
        self.provenance = Provenance {
            image_query: text("query"),
            family: text("family"),
            root_device: text("root"),
            copy_of: text("copy"),
            kept: kept.map(|(it, _)| it).collect(),
            kept_despite: text("despite"),
            is_for_eks: entries.get("for") == Some(&"eks"),
            is_adopted: false,
        };
        Some(self)
    }

    /// Every setting but `tags`, under the name that a plan gives it.
    pub(super) fn fields(&self) -> BTreeMap<String, Value> {
        let user_data = self
            .user_data
            .as_ref()
            .map(|it| digest(it.text().as_bytes()));
        let other_tags = Some(&self.other_tags).filter(|it| !it.is_empty());
        let own = [
            ("instanceType", json!(self.instance_type)),
            ("spotPrice", json!(self.spot_price)),
            ("userData", json!(user_data)),
            ("tagSpecifications", json!(other_tags)),
        ];
        let mut fields = self.machine.fields();
        fields.extend(own.map(|(name, value)| (name.to_owned(), value)));
        fields
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padded_prices_are_the_same() {
        assert_eq!(
            ["0.050000", "10.0", "10", ""].map(plain_price),
            ["0.05", "10", "10", ""]
        );
    }

    #[test]
    fn released_descriptions_keep_their_meaning() {
        let read = |text| Content::default().described_as(text);
        assert_eq!(read("Made by Clusterwright"), Some(Content::default()));
        assert_eq!(read("Made by Clusterwright's admirer"), None);

        let fullest = "Made by Clusterwright; boot=v1-0123456789abcdef; rotation=4000000000; \
                       spot=1000/25; query=0123456789ab; family=WindowsServer2022FullContainer; \
                       root=/dev/sda1; copy=0123456789ab; kept=dpsugktiem; despite=0123456789ab";
        let content = read(fullest).unwrap();
        assert_eq!(content.machine.spot.unwrap().on_demand_percent, 25);
        assert_eq!(content.provenance.kept.len(), Kept::ALL.len());
        assert_eq!(content.description(), fullest);
        assert!(fullest.len() <= 255);
    }
}
