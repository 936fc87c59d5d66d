//! What self-managed clusters have in common on every cloud.
//!
//! A cloud implements [`Cloud`] for its network, identities, balancers and pools, and [`Seating`]
//! for single machines. This crate adds the rest:
//!
//! - `vault`: the cluster's folder in the record's bucket, through which it talks to its machines.
//! - `authority`: the certificate authorities, and the operator's certificates.
//! - `control_plane`: founding, growing, replacing and recovering the machines that run etcd.
//! - `design`: the graph as it is being built, by this crate and the cloud in turn.
//! - `cluster`: the whole, for the use cases.

mod authority;
mod cloud;
mod cluster;
mod control_plane;
mod design;
mod health;
mod kubernetes;
mod machines;
mod pause;
mod preflight;
mod upgrade;
mod vault;

pub use authority::{Authority, Credential};
pub use cloud::{Cloud, Context, PoolState, TEMPORARY_ACCESS};
pub use cluster::{Blueprint, SelfManaged, control_plane_key};
pub use control_plane::{
    CONTROL_PLANE, ControlPlane, MachineState, Seat, SeatMachine, SeatNumber, Seating, Traits,
    version_in_snapshot,
};
pub use design::{ApiHosts, Design, Recipe};
pub use kubernetes::{connect_to_kubernetes, forget_departed_nodes, patience};
pub use machines::{Machines, choose_zones};
pub use upgrade::Snapshot;
pub use vault::Grants;
