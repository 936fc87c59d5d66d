//! Managed node groups.

mod live;
mod machines;
mod retire;
mod settings;
mod spec;

pub(crate) use live::NodeGroup;
pub(crate) use machines::retag_machines;
pub(crate) use spec::NodeGroupSpec;

/// The label in which EKS names a node's group.
pub(crate) const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
