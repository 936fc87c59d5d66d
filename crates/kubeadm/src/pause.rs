//! What a pause needs of a self-managed cluster.

use clusterwright_engine::{Error, Inventory, Key, Result, Step};
use clusterwright_nodes::{Cost, Size};

use crate::{Cloud, ControlPlane, SelfManaged, forget_departed_nodes};

impl<C: Cloud> SelfManaged<C> {
    /// Each pool with its sizes, or with why it could not be brought back to them.
    pub fn sizes(live: &Inventory<C>) -> Vec<(Key, Result<Size>)> {
        let sizes = C::pools(live).into_iter().map(|pool| {
            let size = Size {
                min: pool.min,
                desired: pool.size,
                max: pool.max,
            };
            let unfinished = || Error::invalid("a change of it is unfinished");
            (
                Key::new(C::POOL_KIND, pool.name),
                (pool.status == "ACTIVE")
                    .then_some(size)
                    .ok_or_else(unfinished),
            )
        });
        sizes.collect()
    }

    /// How many machines the control plane has.
    pub fn control_plane_machines(live: &Inventory<C>) -> usize {
        let seats = live.all::<ControlPlane<C>>().flat_map(|(_, it)| it.seats());
        seats.filter(|it| it.machine.is_some()).count()
    }

    /// Deletes the control plane's machines, and keeps etcd's disks. The next apply of it makes new ones.
    pub async fn stop_control_plane(step: &Step<C>) -> Result<()> {
        // Its pods then wait for a node from the moment that the API is back. Resuming sees to it otherwise.
        _ = forget_departed_nodes(step.cloud()).await;
        ControlPlane::stop(step).await
    }

    /// What is charged for even with no machine.
    pub fn costs(live: &Inventory<C>) -> Vec<Cost> {
        let seats = live.all::<ControlPlane<C>>().flat_map(|(_, it)| it.seats());
        let disks = Cost::of(
            "disks of etcd",
            seats.filter(|it| it.disk.is_some()).count(),
        );
        let count = |kind| live.keys().filter(|it| it.kind == kind).count();
        let others = C::CHARGED
            .iter()
            .filter_map(|&(kind, what)| Cost::of(what, count(kind)));
        disks.into_iter().chain(others).collect()
    }
}
