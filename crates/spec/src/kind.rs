//! Tells which format a document is in.

use crate::diagnostic::quote;
use crate::reader::{Field, nearest};
use crate::rules::Invalid;

/// A format that can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    ClusterConfig,
    InstanceGroup,
    Cluster,
    Platform,
    Rollout,
}

impl Kind {
    /// Whether a document of this kind is a cluster, and not a part of one.
    pub fn is_cluster(self) -> bool {
        matches!(self, Self::ClusterConfig | Self::Cluster)
    }

    /// The document's `kind`.
    pub fn name(self) -> &'static str {
        let format = FORMATS.iter().find(|format| format.kind == self);
        format.map_or("", |format| format.name)
    }
}

struct Format {
    name: &'static str,
    api_version: &'static str,
    kind: Kind,
}

const OURS: &str = "clusterwright.io/v1alpha1";

#[rustfmt::skip]
const FORMATS: [Format; 5] = [
    Format { name: "ClusterConfig", api_version: "eksctl.io/v1alpha5", kind: Kind::ClusterConfig },
    Format { name: "InstanceGroup", api_version: "instancemgr.keikoproj.io/v1alpha1", kind: Kind::InstanceGroup },
    Format { name: "Cluster", api_version: OURS, kind: Kind::Cluster },
    Format { name: "Platform", api_version: OURS, kind: Kind::Platform },
    Format { name: "Rollout", api_version: OURS, kind: Kind::Rollout },
];

pub(crate) const HEADER_REMEDY: &str = "start a cluster's document with `apiVersion: eksctl.io/v1alpha5` and `kind: ClusterConfig` for EKS, or `apiVersion: clusterwright.io/v1alpha1` and `kind: Cluster` for kubeadm";

/// The format of a document. One with a mistake in its header still has a format if the rest
/// gives it away, so that its other problems are found in the same run.
pub(crate) fn of(root: &Field<'_>) -> Option<Kind> {
    if !root.is_map() {
        root.error("is not a map of fields", HEADER_REMEDY);
        return None;
    }
    let (version, name) = (root.get("apiVersion").text(), root.get("kind").text());
    let format = recognise(root, version, name);
    let remedy = match format {
        Some(Format {
            name,
            api_version,
            kind,
        }) if *kind != Kind::ClusterConfig => {
            format!("start the document with `apiVersion: {api_version}` and `kind: {name}`")
        }
        _ => HEADER_REMEDY.to_owned(),
    };
    let api_version = root.require("apiVersion", &remedy);
    let kind = root.require("kind", &remedy);

    let Some(format) = format else {
        if name.is_some() {
            let origin = version.map_or(String::new(), |v| format!(" from {}", quote(v)));
            kind.reject(Invalid::new(
                format!("is a kind{origin} that Clusterwright does not read"),
                format!("leave this document out, or {HEADER_REMEDY}"),
            ));
        }
        return None;
    };
    api_version.choice(&[(format.api_version, ())]);
    kind.choice(&[(format.name, ())]);
    Some(format.kind)
}

fn recognise(
    root: &Field<'_>,
    version: Option<&str>,
    name: Option<&str>,
) -> Option<&'static Format> {
    let group = |version: &str| version.split('/').next().map(str::to_lowercase);
    let in_group = || {
        let formats = FORMATS.iter();
        formats.filter(|format| version.is_some_and(|v| group(v) == group(format.api_version)))
    };
    let meant = name.and_then(|name| nearest(name, in_group().map(|format| format.name)));
    if let Some(format) = in_group().find(|f| Some(f.name) == meant || in_group().count() == 1) {
        return Some(format);
    }
    if let (None, Some(name)) = (version, name) {
        return FORMATS
            .iter()
            .find(|format| format.name.eq_ignore_ascii_case(name));
    }
    if name.is_none() && root.get("spec").get("provider").is_set() {
        return FORMATS.iter().find(|f| f.kind == Kind::Cluster);
    }
    // Other tools have kinds named `Cluster`, so only eksctl's name is telling by itself.
    let eksctl = &FORMATS[0];
    let is_eksctl = match name {
        Some(name) => name.eq_ignore_ascii_case(eksctl.name),
        None => root.get("metadata").get("region").is_set(),
    };
    is_eksctl.then_some(eksctl)
}
