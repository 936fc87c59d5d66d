//! From sources to what they mean.

mod any;
mod identity;
mod input;
mod spec;
mod split;
mod ssh_keys;
mod version;

use std::collections::HashMap;

pub use self::any::AnySpec;
pub use self::identity::{
    ClusterIdentity, Hosting, check_cluster_name, check_gce_region, check_kubeadm_name,
    check_project, check_region, identify, identify_any,
};
use self::input::{Document, Input};
pub(crate) use self::spec::Origin;
pub use self::spec::Spec;
pub use self::split::{NamedDocument, documents, named_cluster};
pub use self::version::with_version;
use crate::group::ClusterFacts;
use crate::instance_group::Capacity;
use crate::kind::{self, Kind};
use crate::reader::{Reader, Secrets};
use crate::rollout::{self, Unknown};
use crate::{
    Diagnostics, EksCluster, KubeadmCluster, Platform, Source, eksctl, instance_group, kubeadm,
    platform,
};

const ADD_THE_CLUSTER: &str = "add the file that has the cluster's `ClusterConfig` or `Cluster`, with another `-f`; an `InstanceGroup`, a `Platform` or a `Rollout` describes only a part";

/// Reads the one cluster that `sources` describe. The error holds every problem, warnings included.
pub fn load_any(sources: &[Source]) -> Result<AnySpec, Diagnostics> {
    load_cluster(sources, Unknown::IsAnError)
}

/// Like [`load_any`], for input that may lack some of the cluster's groups. A `Rollout` that names
/// one of those gets only a warning.
pub fn load_any_partial(sources: &[Source]) -> Result<AnySpec, Diagnostics> {
    load_cluster(sources, Unknown::MayBeElsewhere)
}

/// Like [`load_any`], for an EKS cluster only.
pub fn load(sources: &[Source]) -> Result<Spec, Diagnostics> {
    load_any(sources)?.into_eks()
}

/// Like [`load_any_partial`], for an EKS cluster only.
pub fn load_partial(sources: &[Source]) -> Result<Spec, Diagnostics> {
    load_any_partial(sources)?.into_eks()
}

/// Reads one `InstanceGroup` as the controller does: as all that there is to a running cluster.
pub fn load_instance_group(
    source: Source,
    cluster: &str,
    region: &str,
    version: &str,
) -> Result<Spec, Diagnostics> {
    let config = serde_json::json!({
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": cluster, "region": region, "version": version},
    });
    let sources = [
        Source {
            name: "<cluster>".to_owned(),
            text: config.to_string(),
        },
        source,
    ];
    match read_cluster(&sources, |it| assemble_eks(it, Unknown::IsAnError, true))? {
        (_, problems) if problems.has_errors() => Err(problems),
        (spec, warnings) => Ok(Spec { warnings, ..spec }),
    }
}

/// Like [`load_any_partial`], for input that may lack the cluster too. It finds every problem
/// that can be found without one.
pub fn check_fragment(sources: &[Source]) -> Diagnostics {
    let input = Input::parse(sources);
    let (is_empty, mut problems) = input.read(|documents| {
        assemble(documents, Unknown::MayBeElsewhere);
        documents.is_empty()
    });
    if is_empty {
        input.report_no_cluster(&mut problems, kind::HEADER_REMEDY);
    }
    input.sorted(problems)
}

/// The platform of input that has no cluster, and so can only be checked.
pub fn load_lone_platform(sources: &[Source]) -> Result<Option<Platform>, Diagnostics> {
    let input = Input::parse(sources);
    let (platform, problems) = input.read(|documents| {
        let is_alone = documents.iter().all(|it| it.kind == Kind::Platform);
        is_alone.then(|| read_platform(documents)).flatten()
    });
    let problems = input.sorted(problems);
    match platform {
        Some(_) if problems.has_errors() => Err(problems),
        platform => Ok(platform),
    }
}

fn load_cluster(sources: &[Source], unknown: Unknown) -> Result<AnySpec, Diagnostics> {
    match read_cluster(sources, |documents| assemble(documents, unknown))? {
        (_, problems) if problems.has_errors() => Err(problems),
        (spec, warnings) => Ok(spec.with_warnings(warnings)),
    }
}

/// `read` gives `None` for documents without a cluster, and then an error says so.
fn read_cluster<T>(
    sources: &[Source],
    read: impl FnOnce(&[Document<'_>]) -> Option<T>,
) -> Result<(T, Diagnostics), Diagnostics> {
    let input = Input::parse(sources);
    let ((found, has_parts), mut problems) =
        input.read(|documents| (read(documents), !documents.is_empty()));
    let Some(found) = found else {
        let remedy = if has_parts {
            ADD_THE_CLUSTER
        } else {
            kind::HEADER_REMEDY
        };
        input.report_no_cluster(&mut problems, remedy);
        return Err(input.sorted(problems));
    };
    Ok((found, input.sorted(problems)))
}

/// Reads every document, each kind after the kinds that it refers to.
fn assemble(documents: &[Document<'_>], unknown: Unknown) -> Option<AnySpec> {
    match first_cluster(documents) {
        Some(config) if config.kind == Kind::Cluster => Some(AnySpec::Kubeadm(assemble_kubeadm(
            config, documents, unknown,
        ))),
        _ => assemble_eks(documents, unknown, false).map(AnySpec::Eks),
    }
}

fn assemble_kubeadm(
    config: &Document<'_>,
    documents: &[Document<'_>],
    unknown: Unknown,
) -> Spec<KubeadmCluster> {
    for group in readers(documents, Kind::InstanceGroup) {
        group.root().get("kind").error(
            "is `InstanceGroup`, which only an EKS cluster can have",
            "describe the machines under the `Cluster`'s `spec.pools`, and leave this document out",
        );
    }
    Spec {
        cluster: kubeadm::read(config.reader, &readers(documents, Kind::Rollout), unknown),
        platform: read_platform(documents),
        warnings: Diagnostics::default(),
        config: config.origin.clone(),
        secrets: config.reader.secrets(),
        instance_groups: HashMap::new(),
    }
}

fn assemble_eks(
    documents: &[Document<'_>],
    unknown: Unknown,
    is_for_controller: bool,
) -> Option<Spec> {
    let group_readers = readers(documents, Kind::InstanceGroup);
    let config = of_kind(documents, Kind::ClusterConfig).next();
    let (mut cluster, facts) = config
        .map(|config| eksctl::read(config.reader, !group_readers.is_empty()))
        .unzip();
    let facts = facts.unwrap_or_else(|| ClusterFacts {
        name: split::first_named_cluster(documents),
        ..ClusterFacts::default()
    });

    let facts = ClusterFacts {
        is_for_controller,
        ..facts
    };
    let (mut unattached, mut profiles) = (Vec::new(), Vec::new());
    let groups = cluster
        .as_mut()
        .map_or(&mut unattached, |cluster| &mut cluster.node_groups);
    let mut instance_groups = HashMap::new();
    let read = instance_group::read_all(&group_readers, &facts);
    for (group, document) in read
        .into_iter()
        .zip(of_kind(documents, Kind::InstanceGroup))
    {
        let field = match group {
            Capacity::Nodes(group) => &groups.push_mut(*group).field,
            Capacity::Fargate(profile) => &profiles.push_mut(profile).field,
        };
        instance_groups.insert(field.clone(), document.origin.clone());
    }
    let unknown = config.map_or(Unknown::MayBeElsewhere, |_| unknown);
    let general = rollout::apply(&readers(documents, Kind::Rollout), groups, unknown);

    if let Some(cluster) = &mut cluster {
        cluster.fargate.profiles.extend(profiles);
    }
    Some(Spec {
        platform: read_platform(documents),
        cluster: EksCluster {
            rollout: general.settings,
            max_nodes_in_replacement: general.max_nodes_in_replacement,
            ..cluster?
        },
        warnings: Diagnostics::default(),
        config: config?.origin.clone(),
        secrets: Secrets::default(),
        instance_groups,
    })
}

fn read_platform(documents: &[Document<'_>]) -> Option<Platform> {
    let mut platforms = of_kind(documents, Kind::Platform);
    let first = platforms.next()?;
    for other in platforms {
        let kind = other.reader.root().get("kind");
        let place = first.reader.root().get("kind").place_seen_from(&kind);
        kind.error(
            format!("starts a second `Platform`; the first is {place}"),
            "a cluster has one; put all the steps in it, in their order",
        );
    }
    Some(platform::read(first.reader, first.origin))
}

fn first_cluster<'d, 'a>(documents: &'d [Document<'a>]) -> Option<&'d Document<'a>> {
    documents.iter().find(|document| document.kind.is_cluster())
}

fn readers<'a>(documents: &[Document<'a>], kind: Kind) -> Vec<&'a Reader<'a>> {
    of_kind(documents, kind)
        .map(|document| document.reader)
        .collect()
}

fn of_kind<'d, 'a>(
    documents: &'d [Document<'a>],
    kind: Kind,
) -> impl Iterator<Item = &'d Document<'a>> {
    documents
        .iter()
        .filter(move |document| document.kind == kind)
}
