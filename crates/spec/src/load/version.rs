//! Restates the version in a cluster's document.

use super::first_cluster;
use super::input::Input;
use crate::kind::Kind;
use crate::{KubernetesVersion, Release, Source};

pub(super) const IN_CLUSTER_CONFIG: &str = "metadata.version";
pub(super) const IN_CLUSTER: &str = "spec.version";

/// The same text but for the cluster's version. A document that states none, or a patch of that
/// very version, stays as it is.
pub fn with_version(sources: &[Source], version: KubernetesVersion) -> Vec<Source> {
    let restate = |source: &Source| {
        let (span, _) = Input::parse(std::slice::from_ref(source)).read(|documents| {
            let config = first_cluster(documents)?;
            let field = match config.kind {
                Kind::Cluster => IN_CLUSTER,
                _ => IN_CLUSTER_CONFIG,
            };
            let node = config.origin.root.at(field)?;
            let stated = node
                .text()?
                .trim_start_matches(['v', 'V'])
                .parse::<Release>();
            (stated.map(|it| it.version) != Ok(version)).then_some(node.span.start..node.end)
        });
        let mut source = source.clone();
        if let Some(span) = span {
            source.text.replace_range(span, &format!("\"{version}\""));
        }
        source
    };
    sources.iter().map(restate).collect()
}
