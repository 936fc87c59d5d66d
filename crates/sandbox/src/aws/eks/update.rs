//! The records of updates to a cluster and its parts.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Eks, Issue, Status, list_names, not_found};
use crate::aws::durations::CLUSTER_STATUS_LAG;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::rest(
        "DescribeUpdate",
        "GET /clusters/{name}/updates/{updateId}",
        "name updateId nodegroupName addonName capabilityName",
        describe,
    ),
    Operation::rest(
        "ListUpdates",
        "GET /clusters/{name}/updates",
        "name nodegroupName addonName capabilityName maxResults nextToken",
        list,
    ),
];

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Subject {
    Cluster,
    /// By id.
    NodeGroup(String),
    /// By name.
    Addon(String),
    /// By name.
    Capability(String),
}

pub(super) struct Update {
    pub(super) subject: Subject,
    /// `None` while it is in progress.
    pub(super) outcome: Option<Result<(), Issue>>,
    kind: &'static str,
    changes: Changes,
    created: SystemTime,
}

/// The type and value of each of an update's parameters.
pub(super) type Changes = Vec<(&'static str, Value)>;

/// Names an update that is in progress.
#[derive(Clone)]
pub(super) struct Ticket {
    pub(super) cluster: String,
    id: String,
}

impl Update {
    fn describe(&self, id: &str) -> Value {
        let (status, error) = match &self.outcome {
            None => ("InProgress", None),
            Some(Ok(())) => ("Successful", None),
            Some(Err(issue)) => (
                "Failed",
                Some(json!({"errorCode": issue.code, "errorMessage": issue.message})),
            ),
        };
        let params = self
            .changes
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(kind, value)| {
                json!({
                    "type": kind,
                    "value": value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                })
            });
        json!({
            "id": id,
            "status": status,
            "type": self.kind,
            "params": params.collect::<Value>(),
            "createdAt": Protocol::epoch_time(self.created),
            "errors": error.as_slice(),
        })
    }
}

/// Records an update of the request's cluster or of a part of it. Returns the reply too.
pub(super) fn begin(
    scope: &mut Scope,
    params: Params,
    subject: Subject,
    kind: &'static str,
    changes: Changes,
) -> Result<(Ticket, Value), Fault> {
    let (id, cluster) = (scope.ids.uuid(), scope.eks.cluster_mut(params)?);
    let update = Update {
        subject,
        outcome: None,
        kind,
        changes,
        created: scope.now,
    };
    let reply = json!({"update": update.describe(&id)});
    cluster.updates.insert(id.clone(), update);
    Ok((
        Ticket {
            cluster: cluster.id.clone(),
            id,
        },
        reply,
    ))
}

/// Like [`begin`] for the cluster itself, whose status then follows.
pub(super) fn begin_on_cluster(
    scope: &mut Scope,
    params: Params,
    kind: &'static str,
    changes: Changes,
) -> Result<(Ticket, Value), Fault> {
    let (ticket, reply) = begin(scope, params, Subject::Cluster, kind, changes)?;
    let lagging = ticket.cluster.clone();
    scope.after(CLUSTER_STATUS_LAG, move |scope| {
        if let Some(cluster) = scope.eks.clusters.get_mut(&lagging) {
            cluster.status = Status::Updating;
        }
    });
    Ok((ticket, reply))
}

/// Runs an update of the request's cluster itself. `apply` gets the cluster's id when it ends.
pub(super) fn of_cluster(
    scope: &mut Scope,
    params: Params,
    kind: &'static str,
    changes: Changes,
    duration: Duration,
    apply: impl FnOnce(&mut Scope, &str) + Send + 'static,
) -> Reply {
    let (ticket, reply) = begin_on_cluster(scope, params, kind, changes)?;
    scope.after(duration, move |scope| {
        ticket.finish(scope.eks, Ok(()));
        if let Some(cluster) = scope.eks.clusters.get_mut(&ticket.cluster) {
            cluster.status = Status::Active;
            apply(scope, &ticket.cluster);
        }
    });
    Ok(reply)
}

impl Ticket {
    pub(super) fn finish(&self, eks: &mut Eks, outcome: Result<(), Issue>) {
        if let Some(update) = eks
            .clusters
            .get_mut(&self.cluster)
            .and_then(|cluster| cluster.updates.get_mut(&self.id))
        {
            update.outcome = Some(outcome);
        }
    }
}

fn read_subject(eks: &Eks, params: Params) -> Result<Subject, Fault> {
    if params.has("nodegroupName") {
        return Ok(Subject::NodeGroup(eks.group(params)?.id.clone()));
    }
    if let Some(name) = params.owned("capabilityName") {
        return Ok(Subject::Capability(name));
    }
    Ok(params
        .owned("addonName")
        .map_or(Subject::Cluster, Subject::Addon))
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    let (id, subject) = (
        params.required("updateId")?,
        read_subject(scope.eks, params)?,
    );
    let update = scope
        .eks
        .cluster(params)?
        .updates
        .get(id)
        .filter(|update| update.subject == subject);
    let update = update.ok_or_else(|| not_found(format!("No update found for ID: {id}")))?;
    Ok(json!({"update": update.describe(id)}))
}

fn list(scope: &mut Scope, params: Params) -> Reply {
    let subject = read_subject(scope.eks, params)?;
    let updates = scope
        .eks
        .cluster(params)?
        .updates
        .iter()
        .filter(|(_, update)| update.subject == subject);
    list_names(params, "updateIds", updates.map(|(id, _)| id))
}
