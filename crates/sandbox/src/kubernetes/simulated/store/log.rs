//! The recent writes, from which watches and the later pages of lists are served.

use std::collections::VecDeque;

use super::kind::ByKind;
use super::{Kind, Stored};
use crate::kubernetes::simulated::status::Refusal;

/// How many changes are kept for each kind.
const CAPACITY: usize = 1000;

/// One write.
#[derive(Clone)]
pub struct Change {
    pub before: Option<Stored>,
    /// For an object that is gone, its last state.
    pub after: Stored,
    pub gone: bool,
}

#[derive(Clone, Default)]
pub struct Log {
    changes: ByKind<VecDeque<Change>>,
    /// The revision of the last change that was dropped.
    forgotten: ByKind<u32>,
}

impl Log {
    /// One that has forgotten everything before `revision`.
    pub(super) fn starting_at(revision: u32) -> Self {
        Self {
            changes: ByKind::default(),
            forgotten: ByKind::filled_with(revision),
        }
    }

    pub(super) fn push(&mut self, change: Change) {
        let kind = change.after.kind;
        let changes = self.changes.get_mut(kind);
        changes.push_back(change);
        if changes.len() > CAPACITY
            && let Some(dropped) = changes.pop_front()
        {
            *self.forgotten.get_mut(kind) = dropped.after.revision;
        }
    }

    /// The changes after `revision`, oldest first.
    pub(in crate::kubernetes::simulated) fn since(
        &self,
        kind: Kind,
        revision: u32,
    ) -> Result<impl DoubleEndedIterator<Item = &Change>, Refusal> {
        if revision < *self.forgotten.get(kind) {
            return Err(Refusal::expired(revision));
        }
        let changes = self.changes.get(kind);
        Ok(changes.range(changes.partition_point(|it| it.after.revision <= revision)..))
    }
}
