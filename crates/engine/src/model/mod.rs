//! What exists, and what should.

mod erased;
mod graph;
mod inventory;
mod names;
mod resource;

pub(crate) use erased::{AnyDesired, AnyResource, Resources};
pub(crate) use graph::{Edge, Milestone, Node};
pub use graph::{Graph, Handle, Inputs};
pub use inventory::{Catalogue, Inventory};
pub(crate) use names::is_pending;
pub use names::{Id, Key};
pub use resource::{Desired, Found, Owner, Ownership, Removal, Resource};
