//! The sets of machines that a file describes, and the zones that suit them.

use clusterwright_spec::{KubeadmCluster, MachineSettings};

use crate::{CONTROL_PLANE, Cloud, Design};

const MOST_ZONES: usize = 3;

/// A pool, or the control plane.
pub struct Machines<'a> {
    /// The pool's name, or [`CONTROL_PLANE`].
    pub name: &'a str,
    /// What each machine is.
    pub settings: &'a MachineSettings,
    field: &'a str,
}

impl<'a> Machines<'a> {
    /// The control plane, and then the pools.
    pub fn all_of(cluster: &'a KubeadmCluster) -> Vec<Self> {
        let control_plane = Self {
            name: CONTROL_PLANE,
            field: "spec.controlPlane",
            settings: &cluster.control_plane.machine,
        };
        let pools = cluster.pools.iter().map(|it| Self {
            name: &it.name,
            field: &it.field,
            settings: &it.machine,
        });
        [control_plane].into_iter().chain(pools).collect()
    }

    /// Makes a finding about one of their fields.
    pub fn refuse<C: Cloud>(
        &self,
        design: &mut Design<'_, C>,
        field: &str,
        message: String,
        remedy: &str,
    ) {
        let field = format!("{}.{field}", self.field);
        design
            .findings
            .push(design.spec.error_at(&field, message, remedy));
    }
}

/// The zones that have every machine type or, if there is none, the most of them. `missing` counts
/// the types that a zone lacks.
pub fn choose_zones(mut zones: Vec<String>, missing: impl Fn(&String) -> usize) -> Vec<String> {
    if zones.iter().any(|it| missing(it) == 0) {
        zones.retain(|it| missing(it) == 0);
    }
    zones.sort_by_key(missing);
    zones.truncate(MOST_ZONES);
    zones
}
