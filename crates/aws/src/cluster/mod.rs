//! An EKS cluster as a whole: its graph, its health and its teardown.
//!
//! `observation` lists what exists, and the surveys ask the account what the file leaves open.
//! `blueprint` then builds the graph from the other modules, which are pure but for those surveys.
//! `groups` does the same for the controller, one `InstanceGroup` at a time.
//! `estate` reads a cluster whoever made it, for `export` to write down and `adoption` to take over.

mod access;
mod addon_policies;
mod addons;
mod adoption;
mod blueprint;
mod capabilities;
mod control_plane;
mod device_plugins;
mod draft;
mod estate;
mod export;
mod facts;
mod fargate;
mod groups;
mod health;
mod identity_mappings;
mod images;
mod karpenter;
mod keys;
mod listing;
mod network;
mod nodes;
mod objects;
mod observation;
mod pause;
mod preflight;
mod roles;
mod service_accounts;
mod subject;
mod survey;
mod teardown;
mod upgrade;
mod zones;

pub use adoption::{Adoption, Marked, Mention, Stack};
pub(crate) use adoption::{Register, pathless_roles};
pub use blueprint::Blueprint;
pub use clusterwright_nodes::{AddonHealth, GroupHealth, Health, Obstacle, ROTATIONS_PIN};
pub use estate::Estate;
pub use export::Exported;
pub use groups::{
    GroupDocument, GroupStanding, Groups, Members, Outline, Predecessor, Sighting, Ties,
};
pub use keys::{
    cluster_key, field_behind, group_key, group_keys, is_among, is_instance_group, profile_key,
};
pub use listing::Listing;
#[cfg(test)]
pub(crate) use observation::kinds_outside_eks;
pub use subject::Subject;
pub use teardown::Teardown;
