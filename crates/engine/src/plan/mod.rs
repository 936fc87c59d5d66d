//! Deciding what to change. Nothing here reads or writes anything.

mod change;
mod claims;
mod diff;
mod order;
mod planner;
mod scope;

pub use change::{Action, Change, Edits, FieldChange};
pub use claims::Claims;
pub(crate) use diff::Difference;
pub use diff::{Asked, Diff};
pub(crate) use planner::{Job, Work};
pub use planner::{Plan, Refusal, Unknown};
pub use scope::Scope;
