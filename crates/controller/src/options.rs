//! What the controller's operator decides.

use std::time::Duration;

use clusterwright_engine::Clock;
use clusterwright_spec::RolloutSettings;

/// The controller's settings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Where the leader's Lease and the groups' records are.
    pub namespace: String,
    /// Where the ConfigMap `instance-manager` is, if there is one.
    pub config_namespace: String,
    /// What the Lease calls this replica. A random ending is added.
    pub name: String,
    /// The node that this replica runs on, which is replaced last.
    pub node: Option<String>,
    /// How often every group is compared with the cloud.
    pub drift_interval: Duration,
    /// How many groups may be losing nodes at once. As many again may be changing in other ways.
    pub max_workers: usize,
    /// How many nodes may be draining at once, over all groups.
    pub max_nodes_in_replacement: Option<u32>,
    /// How nodes are replaced, where a group's annotations do not say.
    pub rollout: RolloutSettings,
    /// How long one attempt at a group may take.
    pub timeout: Duration,
    /// Whether nodes are given the label `kubernetes.io/role`.
    pub relabels_nodes: bool,
    /// Tells the time.
    pub clock: Clock,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespace: "default".to_owned(),
            config_namespace: "instance-manager".to_owned(),
            name: "clusterwright".to_owned(),
            node: None,
            drift_interval: Duration::from_mins(5),
            max_workers: 32,
            max_nodes_in_replacement: None,
            rollout: RolloutSettings::default(),
            timeout: Duration::from_hours(1),
            relabels_nodes: true,
            clock: Clock::SYSTEM,
        }
    }
}
