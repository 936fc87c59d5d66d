//! What a change of version needs of a self-managed cluster, and the snapshots that lead back.

use std::collections::BTreeSet;

use clusterwright_engine::{Error, Inventory, Key, Result};
use clusterwright_k8s::Node;
use clusterwright_nodes::{Cohort, Concern, Finding, Pacing, Standing};
use clusterwright_spec::KubeadmCluster;
use jiff::Timestamp;
use serde::Serialize;

use crate::control_plane::{Age, SNAPSHOTS};
use crate::{Cloud, ControlPlane, SelfManaged, control_plane_key};

/// A snapshot of etcd.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// What `restore` takes.
    pub name: String,
    /// When it was stored.
    pub taken: Option<Timestamp>,
}

impl<C: Cloud> SelfManaged<C> {
    /// Nothing, until the cluster has been initialised.
    pub fn standing(&self, live: &Inventory<C>) -> Option<Standing> {
        let state = &live.get::<ControlPlane<C>>(self.cloud.cluster())?.state;
        let charter = state
            .charter
            .as_ref()
            .filter(|_| state.age == Some(Age::Founded))?;
        Some(Standing {
            version: charter.minor()?,
            is_busy: charter.moving.is_some()
                || charter.restoring.is_some()
                || charter.leaving.is_some(),
            is_half_way: state.is_half_way(),
            is_hosted: false,
        })
    }

    /// The pools, and the control plane's own nodes.
    pub fn cohorts(
        &self,
        file: &KubeadmCluster,
        live: &Inventory<C>,
        nodes: &[Node],
    ) -> Vec<Cohort> {
        let mut cohorts = Vec::new();
        for pool in C::pools(live) {
            let pacing = if file.pools.iter().any(|it| it.name == pool.name) {
                Pacing::Lazy
            } else {
                Pacing::Last
            };
            let machines = BTreeSet::from_iter(pool.machines.iter().map(|it| &it.0));
            let theirs = nodes.iter().filter(|it| machines.contains(&it.machine));
            let cohort = Cohort::of(Key::new(C::POOL_KIND, &pool.name), pacing, theirs);
            cohorts.push(Cohort {
                is_settled: pool.status == "ACTIVE",
                ..cohort
            });
        }
        let seats = live.all::<ControlPlane<C>>().flat_map(|(_, it)| it.seats());
        let machines = BTreeSet::from_iter(seats.filter_map(|it| Some(&it.machine.as_ref()?.name)));
        let own = nodes.iter().filter(|it| machines.contains(&it.machine));
        cohorts.push(Cohort::of(
            control_plane_key(self.cloud.cluster()),
            Pacing::ControlPlane,
            own,
        ));
        cohorts
    }

    /// What the file shows to be in the way. Whether a repository has a version shows only to a
    /// machine, which then fails to start before any old one has gone.
    pub fn findings(file: &KubeadmCluster) -> Vec<Finding> {
        let repository = file.kubeadm.package_repository.as_ref();
        let fixed = repository
            .filter(|it| !it.url.contains("{version}"))
            .map(|it| {
                let message = format!(
                    "{} is the one repository for every version's packages",
                    it.url
                );
                Concern::ImageUnavailable.warning(
                    message,
                    "If it has only one version's, write `{version}` in its URL.",
                )
            });
        Vec::from_iter(fixed)
    }

    /// etcd's snapshots, the newest first.
    pub async fn snapshots(&self) -> Result<Vec<Snapshot>> {
        let objects = self.vault().await?.list_dated(SNAPSHOTS).await?;
        let snapshot = |(object, taken): (String, _)| {
            let name = object
                .rsplit('/')
                .next()?
                .strip_suffix(".db.gz")?
                .to_owned();
            Some(Snapshot { name, taken })
        };
        let mut snapshots = Vec::from_iter(objects.into_iter().filter_map(snapshot));
        snapshots.sort_by_key(|it| std::cmp::Reverse(it.taken));
        Ok(snapshots)
    }

    pub(crate) async fn ensure_snapshot_exists(&self) -> Result<()> {
        let Some(asked) = &self.cloud.context().wishes.restore else {
            return Ok(());
        };
        match Vec::from_iter(self.snapshots().await?.into_iter().map(|it| it.name)) {
            names if names.contains(asked) => Ok(()),
            names if names.is_empty() => Err(Error::invalid("the cluster has no snapshot")),
            names => Err(
                Error::invalid(format!("the cluster has no snapshot {asked}"))
                    .remedy(format!("Give --snapshot one of {}.", names.join(", "))),
            ),
        }
    }
}
