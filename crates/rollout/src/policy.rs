//! What a rollout is to achieve, and what it may do on the way.

use std::time::Duration;

/// A share of a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Amount {
    /// This many, counted in weights where machines have them.
    Nodes(u32),
    /// This percentage of the group's size.
    Percent(u32),
}

impl Amount {
    fn hundredths_of(self, size: u32) -> u64 {
        match self {
            Self::Nodes(nodes) => u64::from(nodes) * 100,
            Self::Percent(percent) => u64::from(percent) * u64::from(size),
        }
    }
}

/// What a drain may lose. Anything else parks the node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Allowances {
    /// Pods that no controller would bring back.
    pub bare_pods: bool,
    /// The contents of emptyDir volumes.
    pub empty_dirs: bool,
    /// The contents of local and hostPath PersistentVolumes. Implies `empty_dirs`.
    pub local_volumes: bool,
    /// Pods and nodes that are annotated not to be disturbed.
    pub do_not_evict: bool,
}

/// The bounds of a rollout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Policy {
    /// How far the group may grow. Rounds up.
    pub max_surge: Amount,
    /// How far its usable nodes may fall short. Rounds down, and is 1 if both would be 0.
    pub max_unavailable: Amount,
    /// How long a new machine has to become a usable node.
    pub join_timeout: Duration,
    /// How long to wait once only parked nodes remain. `None` waits until the deadline.
    pub drain_timeout: Option<Duration>,
    /// What a drain may lose.
    pub allowances: Allowances,
    /// Allows every loss, and deletes the pods that a budget has blocked.
    pub force: bool,
    /// The name of a node that goes after all others, such as the one that the rollout runs on.
    pub last_node: Option<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_surge: Amount::Percent(25),
            max_unavailable: Amount::Nodes(0),
            join_timeout: Duration::from_mins(15),
            drain_timeout: None,
            allowances: Allowances::default(),
            force: false,
            last_node: None,
        }
    }
}

impl Policy {
    /// The surge and the unavailability that a group of this size is allowed.
    pub fn bounds(&self, size: u32) -> (u32, u32) {
        let within_group = |amount: u64| amount.min(size.max(1).into()) as u32;
        let surge = within_group(self.max_surge.hundredths_of(size).div_ceil(100));
        let unavailable = within_group(self.max_unavailable.hundredths_of(size) / 100);
        (surge, unavailable.max((surge == 0).into()))
    }
}

/// Where a rollout ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Every machine is current, the group's size of them are usable, and there is no surge. With
    /// nothing outdated and no surge, it only shrinks or cleans up after an earlier run.
    Converge {
        /// Brings the size down first.
        shrink: Option<Shrink>,
    },
    /// Every node is drained, newcomers included, and none is terminated. Success leaves the fence
    /// and the cordons in place, for the caller to delete the group.
    Empty,
}

/// A fall in a group's size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shrink {
    /// The new size.
    pub to: u32,
    /// The most that may go. More would mean that an autoscaler has grown the group meanwhile.
    pub at_most: u32,
}

#[cfg(test)]
mod tests {
    use super::Amount::{Nodes, Percent};
    use super::*;

    #[test]
    fn surge_rounds_up_and_unavailability_down_but_not_both_to_nothing() {
        let bounds = |max_surge, max_unavailable, size| {
            let policy = Policy {
                max_surge,
                max_unavailable,
                ..Policy::default()
            };
            policy.bounds(size)
        };
        assert_eq!(bounds(Percent(25), Percent(25), 10), (3, 2));
        assert_eq!(bounds(Percent(0), Percent(5), 10), (0, 1));
        assert_eq!(bounds(Nodes(u32::MAX), Percent(u32::MAX), 10), (10, 10));
    }
}
