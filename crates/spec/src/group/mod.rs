//! The settings that several formats of node group have, each under names of its own.

pub(crate) mod auto_scaling;
pub(crate) mod disk;
pub(crate) mod scheduling;
pub(crate) mod selectors;
pub(crate) mod sizes;
pub(crate) mod system;
pub(crate) mod tags;

use crate::{Tags, VersionChoice};

/// What a group is checked against. `None` marks what is wrong or not in the input, and checks that
/// depend on it are skipped.
#[derive(Default)]
pub(crate) struct ClusterFacts {
    pub name: Option<String>,
    pub region: Option<String>,
    pub version: Option<VersionChoice>,
    pub tags: Tags,
    /// Whether the reader is the controller, and not the command line.
    pub is_for_controller: bool,
}

/// Who runs a group, which decides whether EKS's limits bind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manager {
    Eks,
    Clusterwright,
}
