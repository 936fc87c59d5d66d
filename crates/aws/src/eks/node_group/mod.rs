//! Managed node groups.

mod live;
mod machines;
mod readiness;
mod retire;
mod settings;
mod spec;

pub(crate) use live::NodeGroup;
pub(crate) use machines::retag_machines;
pub(crate) use readiness::ready_nodes;
pub(crate) use spec::NodeGroupSpec;

/// The label in which EKS names a node's group.
const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
