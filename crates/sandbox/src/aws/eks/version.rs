//! The Kubernetes versions on offer.

use serde_json::json;

use super::list;
pub(super) use crate::aws::catalog::{VERSIONS, Version};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[Operation::rest(
    "DescribeClusterVersions",
    "GET /cluster-versions",
    "clusterType clusterVersions defaultOnly includeAll versionStatus maxResults nextToken",
    describe,
)];

pub(super) const DEFAULT: &str = "1.33";

pub(super) fn named(name: &str) -> Result<&'static Version, Fault> {
    let version = VERSIONS.iter().find(|version| version.name == name);
    version.ok_or_else(|| Fault::invalid(format!("unsupported Kubernetes version {name}")))
}

/// How many minor versions a kubelet may trail its API server by.
pub(super) const MAX_SKEW: u32 = 3;

/// The minor number of a version such as `1.34` or `v1.34.1-eks-113cf36`.
pub(super) fn minor(version: &str) -> u32 {
    let number = version.split('.').nth(1).and_then(|it| it.parse().ok());
    number.unwrap_or_default()
}

fn describe(_: &mut Scope, params: Params) -> Reply {
    params.one_of("clusterType", &["eks"])?;
    let wanted_status = params.one_of(
        "versionStatus",
        &["STANDARD_SUPPORT", "EXTENDED_SUPPORT", "UNSUPPORTED"],
    )?;
    let (names, default_only) = (params.texts("clusterVersions"), params.flag("defaultOnly")?);
    let versions = VERSIONS
        .iter()
        .enumerate()
        .filter_map(|(position, version)| {
            let status = if version.extended_support {
                "EXTENDED_SUPPORT"
            } else {
                "STANDARD_SUPPORT"
            };
            let wanted = (names.is_empty() || names.iter().any(|name| name == version.name))
                && (!default_only || version.name == DEFAULT)
                && wanted_status.is_none_or(|wanted| wanted == status);
            let description = json!({
                "clusterVersion": version.name,
                "clusterType": "eks",
                "defaultPlatformVersion": "eks.1",
                "defaultVersion": version.name == DEFAULT,
                "versionStatus": status,
                "kubernetesPatchVersion": version.patch,
            });
            wanted.then(|| (position.to_string(), description))
        });
    list(params, "clusterVersions", versions)
}
