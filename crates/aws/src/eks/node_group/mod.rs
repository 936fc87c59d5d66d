//! Managed node groups.
//!
//! EKS cannot change some of a group's settings, so one group of the file can be two groups in
//! EKS for a while: a `member` and its `successor`.

mod fleet;
mod live;
mod machines;
mod member;
mod pause;
mod readiness;
mod reconfigure;
mod release;
mod repair;
mod scaling_group;
mod settings;
mod spec;
mod successor;

pub(crate) use live::NodeGroup;
pub(crate) use machines::retag_machines;
pub(crate) use member::Member;
pub(crate) use release::{CUSTOM_IMAGE, Release};
pub(crate) use scaling_group::Adjustments;
pub(crate) use settings::taint_map;
pub(crate) use spec::NodeGroupSpec;
pub(crate) use successor::first_name;

/// The label in which EKS names a node's group.
pub(crate) const GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
