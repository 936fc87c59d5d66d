//! Self-managed node groups.
//!
//! `live` is a group as Auto Scaling reports it, `spec` and `consequences` its diff, and `update`
//! the order of its edits. `target` tells which machines are outdated, and `fleet` lets a rollout replace them,
//! keeping its progress in the group's tags through `journal`.

mod activity;
mod attachments;
mod consequences;
mod fleet;
mod hooks;
mod instance;
mod joining;
mod journal;
mod launch;
mod launch_configuration;
mod launching;
mod live;
mod pause;
mod registration;
mod removal;
mod spec;
mod tags;
mod target;
mod update;
mod warm_pool;
mod writes;

pub(crate) use attachments::{REBALANCING, SUSPENDED, resume, suspend};
pub(crate) use clusterwright_nodes::Registration;
pub(crate) use instance::Instance;
pub(crate) use launch::Mix;
pub(crate) use launch_configuration::copy_launch_configuration;
pub(crate) use launching::Launching;
pub(crate) use live::{ScalingGroup, describe_group, describe_tagged};
pub(crate) use pause::ensure_scalable;
pub(crate) use registration::REGISTRATION_TAG;
pub(crate) use spec::ScalingGroupSpec;
pub(crate) use tags::{NOT_PROPAGATED, USER_TAG_LIMIT, edit_tags, read as read_tags};
pub(crate) use target::Target;
pub(crate) use writes::Writes;
