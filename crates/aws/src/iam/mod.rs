//! Roles and their policies.

mod policy;
mod role;

pub(crate) use policy::Policy;
pub(crate) use role::{Role, RoleSpec};
