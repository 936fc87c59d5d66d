//! Resource graph, planner, executor, cluster record and lease. Knows no cloud.
//!
//! A provider describes each kind of resource with [`Resource`] and [`Desired`]. A run then has
//! three parts:
//!
//! 1. [`Catalogue::observe`] lists what exists, as an [`Inventory`].
//! 2. [`Plan::new`] compares it with a [`Graph`] of what should exist. This is a pure function.
//! 3. [`Executor::run`] carries the plan out under a [`Lease`].

mod clock;
mod error;
mod execute;
mod model;
mod own_writes;
mod plan;
mod record;

pub use clock::{Clock, Pace};
pub use error::{Error, Fault, Result};
pub use execute::{Event, Events, Executor, Failure, Report, Step, Stop};
pub use model::{
    Catalogue, Desired, Found, Graph, Handle, Id, Inputs, Inventory, Key, Owner, Ownership,
    Removal, Resource,
};
pub use own_writes::{OwnWrites, READ_LAG};
pub use plan::{
    Action, Asked, Change, Claims, Diff, Edits, FieldChange, Plan, Refusal, Scope, Unknown,
};
pub use record::{
    Document, FileStore, Holder, Host, Lease, LocalHost, Outcome, Record, Records, Revision,
    RevisionDetail, Store, Version,
};
