//! Insights: the checks that stand in the way of an upgrade or a rollback. They are never stale.

use std::collections::BTreeSet;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::cluster::Cluster;
use super::version::{VERSIONS, Version, minor};
use super::{list, machine};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[Operation::rest(
    "ListInsights",
    "POST /clusters/{name}/insights",
    "name filter.categories filter.kubernetesVersions filter.statuses maxResults nextToken",
    list_insights,
)];

const UPGRADE: &str = "UPGRADE_READINESS";
const ROLLBACK: &str = "ROLLBACK_READINESS";
const CATEGORIES: [&str; 3] = [UPGRADE, ROLLBACK, "MISCONFIGURATION"];
const STATUSES: [&str; 4] = ["PASSING", "WARNING", "ERROR", "UNKNOWN"];

struct Insight<'a> {
    name: &'a str,
    category: &'static str,
    /// The one that the cluster would move to.
    version: &'a str,
    problem: Option<String>,
}

/// The version and name of each upgrade insight that fails in the cluster of this name.
pub(in crate::aws) fn failing_insights<'a>(
    scope: &'a mut Scope,
    cluster_name: &str,
) -> Option<&'a mut BTreeSet<(String, String)>> {
    let cluster = scope
        .eks
        .clusters
        .values_mut()
        .find(|it| it.name == cluster_name)?;
    Some(&mut cluster.upgrades.failing)
}

fn insights<'a>(scope: &Scope, cluster: &'a Cluster) -> Vec<Insight<'a>> {
    let current = minor(cluster.version.name);
    let insight = |name, category, version, problem| Insight {
        name,
        category,
        version,
        problem,
    };
    let next = VERSIONS.iter().filter(|it| minor(it.name) == current + 1);
    let mut all =
        Vec::from_iter(next.map(|it| insight("Cluster health issues", UPGRADE, it.name, None)));
    for (version, name) in &cluster.upgrades.failing {
        if minor(version) > current {
            let problem = format!("The cluster is not ready for Kubernetes {version}.");
            all.push(insight(name, UPGRADE, version, Some(problem)));
        }
    }
    if let Some(earlier) = cluster.rollback_version(scope.now) {
        all.extend([
            insight(
                "Kubelet version skew",
                ROLLBACK,
                earlier.name,
                newer_nodes(scope, cluster, earlier),
            ),
            insight(
                "EKS add-on version compatibility",
                ROLLBACK,
                earlier.name,
                newer_addons(cluster, earlier),
            ),
        ]);
    }
    all
}

fn newer_nodes(scope: &Scope, cluster: &Cluster, target: &Version) -> Option<String> {
    let groups = scope
        .eks
        .groups_of(&cluster.id)
        .filter(|it| !it.image.is_custom());
    let mut minors = machine::nodes(scope, &cluster.id)
        .filter(|node| node.is_running())
        .map(|node| node.kubelet_minor())
        .chain(groups.map(|it| minor(it.image.version.name)))
        .chain(cluster.fargate_versions.iter().map(|it| minor(it)));
    let has_newer = minors.any(|it| it > minor(target.name));
    has_newer.then(|| {
        format!(
            "At least one node or node group is newer than {}.",
            target.name
        )
    })
}

fn newer_addons(cluster: &Cluster, target: &Version) -> Option<String> {
    let unfit = cluster
        .addons
        .values()
        .filter(|it| !it.offer.builds(target).contains(&it.settings.version));
    let names = Vec::from_iter(unfit.map(|it| it.offer.name)).join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "These add-ons are not compatible with {}: {names}.",
            target.name
        )
    })
}

/// Refuses a move to `target` while one of its insights fails.
pub(super) fn check(scope: &Scope, cluster: &Cluster, target: &Version) -> Result<(), Fault> {
    let relevant = insights(scope, cluster)
        .into_iter()
        .filter(|it| it.version == target.name);
    let problems =
        Vec::from_iter(relevant.filter_map(|it| Some(format!("{}: {}", it.name, it.problem?))));
    if problems.is_empty() {
        return Ok(());
    }
    let message = format!(
        "Amazon EKS detected readiness issues. {} Resolve them, or pass the force flag.",
        problems.join(" ")
    );
    Err(Fault::new("InvalidStateException", message))
}

fn list_insights(scope: &mut Scope, params: Params) -> Reply {
    let (cluster, filter) = (scope.eks.cluster(params)?, params.child("filter"));
    for (list, known) in [("categories", &CATEGORIES[..]), ("statuses", &STATUSES)] {
        if let Some(stranger) = filter
            .texts(list)
            .iter()
            .find(|it| !known.contains(&it.as_str()))
        {
            return Err(Fault::invalid(format!(
                "Value ({stranger}) for parameter {list} is invalid."
            )));
        }
    }
    let admits = |list, value: &str| {
        let wanted = filter.texts(list);
        wanted.is_empty() || wanted.iter().any(|it| it == value)
    };
    let entries = insights(scope, cluster).into_iter().filter_map(|insight| {
        let Insight { name, category, version, problem } = insight;
        let status = if problem.is_some() { "ERROR" } else { "PASSING" };
        let digest = Sha256::digest(format!("{} {category} {version} {name}", cluster.id));
        let id = [0..4, 4..6, 6..8, 8..10, 10..16].map(|at| hex::encode(&digest[at])).join("-");
        let summary = json!({
            "id": id,
            "name": name,
            "category": category,
            "kubernetesVersion": version,
            "lastRefreshTime": Protocol::epoch_time(scope.now),
            "description": format!("Checks whether the cluster can move to Kubernetes {version}."),
            "insightStatus": {"status": status, "reason": problem.as_deref().unwrap_or("No issues detected.")},
        });
        let is_wanted = admits("categories", category)
            && admits("kubernetesVersions", version)
            && admits("statuses", status);
        is_wanted.then_some((id, summary))
    });
    list(params, "insights", entries)
}
