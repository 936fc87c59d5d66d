//! The part of a cluster that a plan or a lease covers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Key;

/// The part of a cluster that a plan may change and a lease covers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    /// All of it.
    Cluster,
    /// These resources alone.
    Keys(BTreeSet<Key>),
}

impl Scope {
    /// Whether the resource is inside.
    pub fn contains(&self, key: &Key) -> bool {
        match self {
            Self::Cluster => true,
            Self::Keys(keys) => keys.contains(key),
        }
    }

    /// Whether runs with these scopes could write to the same resource.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Keys(ours), Self::Keys(theirs)) => !ours.is_disjoint(theirs),
            _ => true,
        }
    }
}
