//! A group's size, which an autoscaler owns, and its bounds, which the file does.

use clusterwright_engine::{Asked, Change, Diff, Error};
use clusterwright_spec::Sizes;

use serde::{Deserialize, Serialize};

use crate::count;

/// A group's sizes at one moment. The record of a pause stores them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// The fewest nodes.
    pub min: u32,
    /// How many it should have.
    pub desired: u32,
    /// The most.
    pub max: u32,
}

/// Something that a paused cluster is still charged for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// What it is, in the plural.
    pub what: &'static str,
    /// How many there are, where that is known.
    pub count: Option<usize>,
}

impl Cost {
    /// Nothing, if there are none.
    pub fn of(what: &'static str, count: usize) -> Option<Self> {
        (count > 0).then_some(Self {
            what,
            count: Some(count),
        })
    }
}

/// The size is written only when the file's value changes, or when the new bounds exclude it.
/// `live` is the group's minimum, size and maximum. Returns the size that it is to have.
pub fn diff_sizes<R>(diff: &mut Diff<'_, R>, sizes: Sizes, live: Option<(u32, u32, u32)>) -> u32 {
    let Sizes { min, max, desired } = sizes;
    let asked = diff.ask("desiredCapacity", desired);
    let (live_min, live_size, live_max) = live.unwrap_or_default();
    let size = match (live, desired, asked) {
        (None, ..) | (_, Some(_), Asked::Anew) => desired.unwrap_or(min),
        // Taking an edit back restores the nodes that it removed, and removes none.
        (_, Some(desired), Asked::Again) => live_size.clamp(desired, max),
        _ => live_size.clamp(min, max),
    };
    diff.field("desiredCapacity", size, |_| live_size);
    diff.field("minSize", min, |_| live_min);
    diff.field("maxSize", max, |_| live_max);
    if live_size > size {
        diff.disrupts(format!(
            "drains and removes {}",
            count((live_size - size) as usize)
        ));
    }
    size
}

/// Lowering the maximum now would terminate nodes undrained.
pub fn grown_past_max() -> Error {
    Error::invalid("it has grown past `maxSize` since the plan was made")
        .remedy("Run the command again to have the extra nodes drained.")
}

/// Whether the change lowers a group's size.
pub fn shrinks(change: &Change) -> bool {
    let mut sizes = change
        .fields
        .iter()
        .filter(|it| it.field == "desiredCapacity");
    sizes.any(|it| it.after.as_u64() < it.before.as_u64())
}
