//! The control plane, and what EKS keeps for it.

mod access_entry;
mod access_policies;
mod addon;
mod capability;
mod cluster;
mod fargate_profile;
mod identity_provider;
mod node_group;
mod pod_identity;
mod updates;

pub(crate) use access_entry::{AccessEntry, AccessEntrySpec};
pub(crate) use addon::{Addon, AddonSpec, CNI, Readiness};
pub(crate) use capability::{Capability, CapabilitySpec};
pub(crate) use cluster::{
    AutoModeSpec, Cluster, ClusterSpec, NO_CREATOR_ACCESS_TAG, Settings, StatedSettings,
    name_of as name_of_mode,
};
pub(crate) use fargate_profile::{FargateProfile, FargateProfileSpec, Selector, profile_name};
pub(crate) use identity_provider::{IdentityProvider, IdentityProviderSpec};
pub(crate) use node_group::{
    Adjustments, CUSTOM_IMAGE, GROUP_LABEL, Member, NodeGroup, NodeGroupSpec, Release, first_name,
    retag_machines, taint_map,
};
pub(crate) use pod_identity::{PodIdentity, PodIdentitySpec};

use std::collections::HashMap;

use clusterwright_engine::{Edits, Error, Pace, Result};
use clusterwright_spec::Tags;

use crate::Aws;
use crate::account::Explain;

fn read_map(map: Option<HashMap<String, String>>) -> Tags {
    map.into_iter().flatten().collect()
}

/// EKS takes no empty maps.
fn sdk_map(map: Tags) -> Option<HashMap<String, String>> {
    (!map.is_empty()).then(|| map.into_iter().collect())
}

/// For what EKS gave up on, with the reasons that it names.
fn failure(status: impl std::fmt::Display, issues: &[String]) -> Error {
    Error::invalid(format!("it is {status}: {}", issues.join("; ")))
        .remedy("Remove the cause, and run the command again.")
}

/// A listing of something that not every region has. A cluster that is gone has none either.
fn unless_unoffered<T>(listing: Result<Option<Vec<T>>>) -> Result<Vec<T>> {
    let signs = [
        "not authorized to use this service",
        "Unable to determine service/operation name",
    ];
    match listing {
        Err(error) if signs.iter().any(|it| error.message.contains(it)) => Ok(Vec::new()),
        listing => Ok(listing?.unwrap_or_default()),
    }
}

/// Reads something until EKS has finished with it. `None` means that it is gone.
async fn settle<T, F>(describe: impl Fn() -> F, is_busy: fn(&T) -> bool) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    let pace = Pace::polling();
    loop {
        match describe().await? {
            Some(it) if is_busy(&it) => pace.pause().await,
            settled => return Ok(settled),
        }
    }
}

/// Makes the edits to the `tags` field.
async fn update_tags(aws: &Aws, arn: &str, edits: &Edits) -> Result<()> {
    retag(aws, arn, edits.written("tags"), edits.removed("tags")).await
}

pub(crate) async fn retag(aws: &Aws, arn: &str, written: Tags, removed: Vec<String>) -> Result<()> {
    if !removed.is_empty() {
        let untag = aws.eks.untag_resource().resource_arn(arn);
        untag.set_tag_keys(Some(removed)).send().await.explain()?;
    }
    if let Some(written) = sdk_map(written) {
        let tag = aws.eks.tag_resource().resource_arn(arn);
        tag.set_tags(Some(written)).send().await.explain()?;
    }
    Ok(())
}
