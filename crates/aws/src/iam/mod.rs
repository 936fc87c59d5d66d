//! Roles, their policies, instance profiles, and the cluster's OIDC provider.

mod instance_profile;
mod oidc_provider;
mod policy;
mod role;

use aws_sdk_iam::types::Tag;
use clusterwright_spec::Tags;
pub(crate) use instance_profile::{InstanceProfile, InstanceProfileSpec, RoleIdentity};
pub(crate) use oidc_provider::{OidcProvider, OidcProviderSpec};
pub(crate) use policy::Policy;
pub(crate) use role::{Role, RoleSpec};

/// The name in the ARN of a role or a profile. A name gives itself.
pub(crate) fn name_in(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}

pub(crate) fn read_tags(tags: &[Tag]) -> Tags {
    tags.iter()
        .map(|it| (it.key.clone(), it.value.clone()))
        .collect()
}

pub(crate) fn sdk_tags(tags: Tags) -> Option<Vec<Tag>> {
    let tag = |(key, value)| Tag::builder().key(key).value(value).build().ok();
    tags.into_iter().map(tag).collect()
}
