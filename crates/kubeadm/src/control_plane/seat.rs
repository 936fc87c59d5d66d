//! A seat is an etcd member's place in the cloud: a disk and an address that outlive its machine.
//!
//! A new machine on the same seat is the same member to the others. So any number of machines can be
//! lost and made again with no change to etcd's membership, which would need a quorum.

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;

use async_trait::async_trait;
use clusterwright_bootstrap::kubeadm as boot;
use clusterwright_engine::{Result, Step};
use serde::{Deserialize, Serialize};

/// Tells a seat from the cluster's others. A new seat's is the highest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SeatNumber(pub u32);

impl fmt::Display for SeatNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "control-plane-{}", self.0)
    }
}

/// What a seat and its machine are like, by the name that a plan gives each thing, such as
/// `machineType` or `image`. A seat that differs from the file in any is replaced.
pub type Traits = BTreeMap<String, String>;

/// A seat of which any part exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seat {
    /// Which it is.
    pub number: SeatNumber,
    /// Its zone.
    pub zone: String,
    /// Its private address. The disk is marked with it too, so it is known while either exists.
    pub address: Option<Ipv4Addr>,
    /// The id of etcd's disk.
    pub disk: Option<String>,
    /// Its machine, unless that has been deleted.
    pub machine: Option<SeatMachine>,
    /// As read from the cloud. Those of a part that is missing are left out.
    pub traits: Traits,
    /// The ids of the resources that its parts use.
    pub uses: Vec<String>,
}

impl Seat {
    /// One of which no part exists yet.
    pub(super) fn unmade(number: SeatNumber, zone: String) -> Self {
        Self {
            number,
            zone,
            address: None,
            disk: None,
            machine: None,
            traits: BTreeMap::new(),
            uses: Vec::new(),
        }
    }
}

/// The machine on a seat.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeatMachine {
    /// The id that its metadata gives, which no other machine ever has.
    pub instance: String,
    /// The last part of its provider id, and its Node's name.
    pub name: String,
    /// What the cloud says of it.
    pub state: MachineState,
    /// What [`Seating::launch`] was told to mark it with.
    pub marks: BTreeMap<String, String>,
    /// Whether it is a backend of both of the API's balancers, and is not being withdrawn.
    pub is_served: bool,
}

/// What the cloud says of a seat's machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MachineState {
    /// It is starting or running, but [`Seating::launch`] has more to do, such as attach the disk.
    Unfinished,
    /// It is starting or running.
    Running,
    /// It is stopped, stopping or being deleted.
    Down,
}

/// A cloud's seats. Each write waits for its effect, which shows in the next [`Self::seats`], and
/// can be repeated after a crash at any point.
#[async_trait]
pub trait Seating: Sized + Send + Sync + 'static {
    /// What a seat is made with: the ids of its network, identity and balancers, and its settings.
    type Launch: Send + Sync + 'static;

    /// The cluster's seats.
    async fn seats(&self) -> Result<Vec<Seat>>;

    /// The traits that a seat would have if it were made now in this zone.
    fn traits(launch: &Self::Launch, zone: &str) -> Traits;

    /// Makes whatever the seat lacks, in this order: its address, which is [`Seat::address`] if that
    /// is known; its disk, marked with the address; and a machine that has both, runs `boot`'s
    /// script and bears `marks`. Deleting the machine must delete neither. It is no backend yet.
    async fn launch(
        step: &Step<Self>,
        seat: &Seat,
        launch: &Self::Launch,
        boot: &boot::Machine,
        marks: &BTreeMap<String, String>,
    ) -> Result<()>;

    /// Makes the machine a backend of both balancers. Returns whether both find it healthy yet.
    async fn serve(step: &Step<Self>, seat: &Seat, launch: &Self::Launch) -> Result<bool>;

    /// Undoes [`Self::serve`], and waits until no new connection is sent to the machine.
    async fn withdraw(step: &Step<Self>, seat: &Seat, launch: &Self::Launch) -> Result<()>;

    /// Deletes the machine, if there is one, and frees the disk and the address for another.
    async fn vacate(step: &Step<Self>, seat: &Seat) -> Result<()>;

    /// Deletes the disk, and then the address, of a seat that has been vacated.
    async fn release(step: &Step<Self>, seat: &Seat) -> Result<()>;
}
