//! Moves a control plane up one minor version, or back down soon after.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::json;

use super::cluster::Cluster;
use super::update::{self, Ticket};
use super::version::{self, MAX_SKEW, Version, minor};
use super::{Issue, Status, insight, invalid_request, machine};
use crate::aws::durations::{CLUSTER_UPGRADE, ROLLBACK_WINDOW};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[Operation::rest(
    "UpdateClusterVersion",
    "POST /clusters/{name}/updates",
    "name version force rollbackConfig.timeoutMinutes clientRequestToken",
    update_version,
)];

const ADDRESSES_NEEDED: u32 = 5;

#[derive(Default)]
pub(super) struct Upgrades {
    /// What Kubernetes says that it serves. `None` if the cloud is used without one.
    pub(super) serving: Option<String>,
    /// The version and name of each upgrade insight that a test has made fail.
    pub(super) failing: BTreeSet<(String, String)>,
    /// The update that waits only for the control plane to serve its version.
    restarting: Option<(Ticket, &'static Version)>,
    /// The version that the last upgrade left and when it ended, unless it was rolled back.
    last: Option<(&'static Version, SystemTime)>,
}

impl Cluster {
    pub(super) fn version_to_serve(&self) -> &'static Version {
        let restarting = self.upgrades.restarting.as_ref();
        restarting.map_or(self.version, |(_, version)| version)
    }

    /// The version that it can be rolled back to, if any.
    pub(super) fn rollback_version(&self, now: SystemTime) -> Option<&'static Version> {
        let (version, ended) = self.upgrades.last?;
        (now <= ended + ROLLBACK_WINDOW).then_some(version)
    }
}

fn update_version(scope: &mut Scope, params: Params) -> Reply {
    let cluster = scope.eks.cluster(params)?;
    let target = version::named(params.required("version")?)?;
    // It limits only the rollback of Auto Mode's nodes, of which there are none here.
    params
        .child("rollbackConfig")
        .within("timeoutMinutes", 120..=10080)?;
    cluster.require_idle("VersionUpdate")?;
    let (from, to) = (cluster.version.name, target.name);
    let kind = if minor(to) == minor(from) + 1 {
        check_groups(scope, cluster, target)?;
        "VersionUpdate"
    } else if minor(to) + 1 == minor(from) {
        check_rollback(scope, cluster, target)?;
        "VersionRollback"
    } else {
        return Err(Fault::invalid(format!(
            "Unsupported Kubernetes minor version update from {from} to {to}"
        )));
    };
    check_addresses(scope, cluster)?;
    if !params.flag("force")? {
        insight::check(scope, cluster, target)?;
    }
    let changes = vec![("Version", json!(to)), ("PlatformVersion", json!("eks.1"))];
    let (ticket, reply) = update::begin_on_cluster(scope, params, kind, changes)?;
    scope.after(CLUSTER_UPGRADE, move |scope| {
        if let Some(cluster) = scope.eks.clusters.get_mut(&ticket.cluster) {
            cluster.upgrades.restarting = Some((ticket, target));
        }
    });
    Ok(reply)
}

fn check_groups(scope: &Scope, cluster: &Cluster, target: &Version) -> Result<(), Fault> {
    let behind = scope.eks.groups_of(&cluster.id).filter(|group| {
        if !group.image.is_custom() {
            return group.image.version != cluster.version;
        }
        let kubelets = machine::nodes_of(scope, group).map(|node| node.kubelet_minor());
        let mut minors = kubelets.chain([minor(group.image.version.name)]);
        minors.any(|it| it + MAX_SKEW < minor(target.name))
    });
    let names = Vec::from_iter(behind.map(|group| group.name.as_str()));
    if names.is_empty() {
        return Ok(());
    }
    Err(Fault::invalid(format!(
        "Nodegroups {} must be updated to match cluster version {} before updating cluster version",
        names.join(", "),
        cluster.version.name
    )))
}

fn check_rollback(scope: &Scope, cluster: &Cluster, target: &Version) -> Result<(), Fault> {
    if cluster.rollback_version(scope.now).is_none() {
        return Err(Fault::invalid(format!(
            "The cluster cannot be rolled back to {}: it was not upgraded in place to {} within \
             the last 7 days.",
            target.name, cluster.version.name
        )));
    }
    cluster.config.check_support(target)
}

fn check_addresses(scope: &Scope, cluster: &Cluster) -> Result<(), Fault> {
    let mut free = 0;
    for id in &cluster.config.subnets {
        if !scope.ec2.subnets.contains_key(id) {
            return Err(invalid_request(format!(
                "The subnet ID '{id}' does not exist"
            )));
        }
        free += scope.ec2.free_addresses(id);
    }
    if free < ADDRESSES_NEEDED {
        return Err(invalid_request(format!(
            "The cluster's subnets have {free} free IP addresses, and the update needs {ADDRESSES_NEEDED}."
        )));
    }
    Ok(())
}

pub(in crate::aws) fn set_serving_version(scope: &mut Scope, id: &str, version: &str) {
    if let Some(cluster) = scope.eks.clusters.get_mut(id) {
        cluster.upgrades.serving = Some(version.to_owned());
    }
    super::settle(scope);
}

pub(super) fn finish_those_that_serve(scope: &mut Scope) {
    let (clusters, now) = (scope.eks.clusters.values_mut(), scope.now);
    for (ticket, outcome) in Vec::from_iter(clusters.filter_map(|it| conclude(it, now))) {
        ticket.finish(scope.eks, outcome);
    }
}

fn conclude(cluster: &mut Cluster, now: SystemTime) -> Option<(Ticket, Result<(), Issue>)> {
    let (upgrades, target) = (&cluster.upgrades, cluster.upgrades.restarting.as_ref()?.1);
    let outcome = match &cluster.control_plane {
        Some(Err(why)) => Err(Issue {
            code: "Unknown",
            message: why.clone(),
        }),
        _ if upgrades.serving.as_ref().is_none_or(|it| it == target.name) => Ok(()),
        _ => return None,
    };
    if outcome.is_ok() {
        let left = std::mem::replace(&mut cluster.version, target);
        cluster.upgrades.last = (minor(left.name) < minor(target.name)).then_some((left, now));
    }
    cluster.status = Status::Active;
    Some((cluster.upgrades.restarting.take()?.0, outcome))
}
