//! What node groups of both kinds share on AWS: their access to the cluster, and their balancers.

mod access;
pub(crate) mod aws_auth;
mod balancers;
mod campaign;

pub(crate) use access::{
    NodeAccess, NodeAccessSpec, Principal, drop_mapping, has_machines, restore_access,
    restore_mapping, take_over_mapping,
};
pub(crate) use balancers::Balancers;
pub(crate) use campaign::Campaign;
pub(crate) use clusterwright_nodes::{
    NO_EXECUTE_WARNING, POOL, Staffing, Wishes, await_ready, count, describe_window, diff_sizes,
    drain_unless_waived, grown_past_max, policy_for, removal, roll, shrinks,
};
