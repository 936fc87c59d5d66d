//! The machines that run the API and etcd, as one resource.
//!
//! `seat` is what a cloud provides, and `report` what the machines say. `condition` judges each seat
//! from those, `decide` is a pure function from that to the next action, and `driver` carries it out.

mod charter;
mod condition;
mod decide;
mod drain;
mod driver;
mod report;
mod seat;
mod spec;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use async_trait::async_trait;
use clusterwright_engine::{Found, Id, Ownership, Removal, Resource, Result, Step};
use futures::future::try_join_all;
use jiff::Timestamp;

pub(crate) use self::charter::{Age, Charter};
pub use self::driver::version_in_snapshot;
use self::report::Report;
pub use self::seat::{MachineState, Seat, SeatMachine, SeatNumber, Seating, Traits};
pub(crate) use self::spec::{ControlPlaneSpec, ROTATION_MARK};
use crate::Cloud;
use crate::vault::Vault;

/// Its kind, and its name among the pools.
pub const CONTROL_PLANE: &str = "control-plane";

pub(crate) const SNAPSHOTS: &str = "live/snapshots";

/// A cluster's control plane at one moment.
#[derive(Clone)]
pub struct ControlPlane<C> {
    id: Id<Self>,
    pub(crate) state: State,
    cloud: PhantomData<C>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct State {
    /// Oldest first.
    pub(crate) seats: Vec<Seat>,
    /// Those of the seats' present machines.
    reports: BTreeMap<SeatNumber, Report>,
    pub(crate) charter: Option<Charter>,
    pub(crate) age: Option<Age>,
    pub(crate) read_at: Timestamp,
}

impl<C> ControlPlane<C> {
    /// Its seats, oldest first.
    pub fn seats(&self) -> &[Seat] {
        &self.state.seats
    }
}

impl<C: Cloud> ControlPlane<C> {
    /// Deletes every machine, and keeps each seat's disk and address for a later one.
    pub(crate) async fn stop(step: &Step<C>) -> Result<()> {
        let (seats, vault) = (step.cloud().seats().await?, Vault::of(step.cloud()).await?);
        try_join_all(Vec::from_iter(seats.iter().map(|it| C::vacate(step, it)))).await?;
        try_join_all([report::ORDERS, report::REPORTS].map(|it| vault.empty(it)))
            .await
            .map(drop)
    }
}

impl State {
    async fn read<C: Cloud>(cloud: &C) -> Result<Self> {
        let vault = Vault::of(cloud).await?;
        let (mut seats, charter, age) =
            futures::try_join!(cloud.seats(), Charter::read(vault), Age::read(vault))?;
        seats.sort_by_key(|it| it.number);
        let machines = seats
            .iter()
            .filter_map(|it| Some((it.number, it.machine.as_ref()?)));
        let reports = machines.map(|(number, machine)| async move {
            Result::<_>::Ok(
                Report::read(vault, &machine.instance)
                    .await?
                    .map(|it| (number, it)),
            )
        });
        Ok(Self {
            reports: (try_join_all(Vec::from_iter(reports))
                .await?
                .into_iter()
                .flatten())
            .collect(),
            seats,
            charter,
            age,
            read_at: cloud.context().clock.now(),
        })
    }

    fn seat(&self, number: SeatNumber) -> &Seat {
        let mut seats = self.seats.iter();
        seats
            .find(|it| it.number == number)
            .expect("a decision names a seat that it was shown")
    }
}

#[async_trait]
impl<C: Cloud> Resource for ControlPlane<C> {
    type Cloud = C;
    const KIND: &'static str = CONTROL_PLANE;

    async fn list(cloud: &C) -> Result<Vec<Found<Self>>> {
        let state = State::read(cloud).await?;
        let exists = !state.seats.is_empty() || state.charter.is_some() || state.age.is_some();
        let found = Found {
            name: cloud.cluster().to_owned(),
            ownership: Ownership::LeftByCluster,
            resource: Self {
                id: Id::new(format!("{}-{CONTROL_PLANE}-seats", cloud.cluster())),
                state,
                cloud: PhantomData,
            },
        };
        Ok(Vec::from_iter(exists.then_some(found)))
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        self.seats()
            .iter()
            .flat_map(|it| &it.uses)
            .map(String::as_str)
            .collect()
    }

    fn removal(&self) -> Removal {
        Removal::Noted("deletes its machines, and etcd's disks and snapshots".to_owned())
    }

    async fn delete(&self, step: &Step<C>) -> Result<()> {
        let seats = step.cloud().seats().await?;
        let removals = seats.iter().map(|seat| async move {
            C::vacate(step, seat).await?;
            C::release(step, seat).await
        });
        try_join_all(Vec::from_iter(removals)).await?;
        // Only now can no machine write there. The charter shows a rerun that there is more to do.
        let vault = Vault::of(step.cloud()).await?;
        try_join_all([report::ORDERS, report::REPORTS, SNAPSHOTS].map(|it| vault.empty(it)))
            .await?;
        vault.empty("live").await?;
        vault.delete(charter::CHARTER).await
    }
}
