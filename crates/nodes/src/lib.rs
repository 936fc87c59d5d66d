//! What node groups have in common on every cloud: their sizes, their labels, the wait for their
//! nodes, and the rollouts that take nodes away.

mod campaign;
mod health;
mod obstacle;
mod readiness;
mod registration;
mod rolling;
mod sizes;
mod upgrade;
mod wishes;

pub use campaign::{Campaign, NodeCloud};
use clusterwright_engine::Removal;
pub use health::{AddonHealth, GroupHealth, Health};
pub use obstacle::Obstacle;
pub use readiness::{Staffing, await_ready};
pub use registration::Registration;
pub use rolling::{describe_window, drain_unless_waived, policy_for, roll};
pub use sizes::{Cost, Size, diff_sizes, grown_past_max, shrinks};
pub use upgrade::{Cohort, Concern, Finding, Pacing, SKEW_LIMIT, Severity, Standing, Waypoint};
pub use wishes::{Precious, ROTATIONS_PIN, Wishes};

/// A group that grows, of any kind, may be making room for what another displaces.
pub const POOL: &str = "nodes";

/// What a plan says about adding such a taint.
pub const NO_EXECUTE_WARNING: &str =
    "a NoExecute taint evicts the pods that do not tolerate it, whatever their budgets";

/// Such as `1 node` or `3 nodes`.
pub fn count(nodes: usize) -> String {
    format!("{nodes} node{}", if nodes == 1 { "" } else { "s" })
}

/// What a plan says about deleting a group.
pub fn removal(nodes: usize) -> Removal {
    match nodes {
        0 => Removal::Plain,
        _ => Removal::Noted(format!(
            "removes {}, after a drain unless the whole cluster goes",
            count(nodes)
        )),
    }
}
