//! The Kubernetes versions on offer.

use serde_json::json;

use super::list;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[Operation::rest(
    "DescribeClusterVersions",
    "GET /cluster-versions",
    "clusterType clusterVersions defaultOnly includeAll versionStatus maxResults nextToken",
    describe,
)];

#[derive(PartialEq, Eq)]
pub(super) struct Version {
    pub(super) name: &'static str,
    pub(super) patch: &'static str,
    /// The CoreDNS release that goes with it.
    pub(super) coredns: &'static str,
    pub(super) has_amazon_linux_2: bool,
    pub(super) extended_support: bool,
}

/// Newest first.
pub(super) static VERSIONS: [Version; 4] = [
    Version {
        name: "1.34",
        patch: "1.34.1",
        coredns: "1.12.3",
        has_amazon_linux_2: false,
        extended_support: false,
    },
    Version {
        name: "1.33",
        patch: "1.33.5",
        coredns: "1.12.1",
        has_amazon_linux_2: false,
        extended_support: false,
    },
    Version {
        name: "1.32",
        patch: "1.32.9",
        coredns: "1.11.4",
        has_amazon_linux_2: true,
        extended_support: false,
    },
    Version {
        name: "1.31",
        patch: "1.31.13",
        coredns: "1.11.3",
        has_amazon_linux_2: true,
        extended_support: true,
    },
];

pub(super) const DEFAULT: &str = "1.33";

pub(super) fn named(name: &str) -> Result<&'static Version, Fault> {
    let version = VERSIONS.iter().find(|version| version.name == name);
    version.ok_or_else(|| Fault::invalid(format!("unsupported Kubernetes version {name}")))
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
