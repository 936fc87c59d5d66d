//! EKS.

mod access_entry;
mod access_policy;
mod addon;
mod addon_catalog;
mod addon_health;
mod addon_identity;
mod addon_settings;
mod admission;
mod admission_cni;
mod admission_network;
mod auto_mode;
mod automatic_entry;
mod aws_auth;
mod capability;
mod capability_config;
mod cluster;
mod cluster_config;
mod cluster_lifecycle;
mod cluster_network;
mod cluster_update;
mod components;
mod drain;
mod encryption;
mod fargate;
mod identity_provider;
mod image;
mod in_cluster;
mod insight;
mod inventory;
mod machine;
mod needs;
mod node_group;
mod node_group_lifecycle;
mod node_group_roll;
mod node_group_settings;
mod node_group_template;
mod node_group_update;
mod passed_role;
mod pod_identity;
mod remote_network;
mod tagging;
mod token;
mod update;
mod upgrade;
mod version;

use std::collections::BTreeMap;

use http::StatusCode;
use serde_json::{Value, json};

use super::paging::Paging;
use super::service::{Reply, Service};
use super::tags::is_name;
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};
pub(super) use admission_cni::set_cni_roles;
pub(super) use aws_auth::{managed_node_roles, set_role_mappings};
use cluster::Cluster;
pub(super) use cluster_lifecycle::{control_plane_started, hosted_clusters, leave_cni_interface};
pub(super) use drain::report_drain;
pub(super) use insight::failing_insights;
pub(super) use inventory::inventory;
pub(super) use machine::{machines, node_problem};
use node_group::NodeGroup;
pub(super) use token::authenticate;
pub(super) use upgrade::set_serving_version;

pub(super) static SERVICE: Service = Service {
    name: "eks",
    signing_name: "eks",
    version: None,
    protocol: Protocol::RestJson,
    invalid: "InvalidParameterException",
    needs: needs::of,
    operations: &[
        cluster::OPERATIONS,
        cluster_update::OPERATIONS,
        encryption::OPERATIONS,
        identity_provider::OPERATIONS,
        insight::OPERATIONS,
        update::OPERATIONS,
        upgrade::OPERATIONS,
        version::OPERATIONS,
        node_group::OPERATIONS,
        node_group_update::OPERATIONS,
        fargate::OPERATIONS,
        addon::OPERATIONS,
        addon_catalog::OPERATIONS,
        access_entry::OPERATIONS,
        access_policy::OPERATIONS,
        pod_identity::OPERATIONS,
        capability::OPERATIONS,
        tagging::OPERATIONS,
    ],
};

/// Keyed by ids that are never reused, so that an event cannot reach a namesake's successor.
#[derive(Default)]
pub(super) struct Eks {
    pub(super) clusters: BTreeMap<String, Cluster>,
    groups: BTreeMap<String, NodeGroup>,
    /// By instance.
    nodes: BTreeMap<String, machine::Membership>,
}

impl Eks {
    /// The cluster in the request's path.
    fn cluster(&self, params: Params) -> Result<&Cluster, Fault> {
        let name = params.required("name")?;
        self.clusters
            .values()
            .find(|cluster| cluster.name == name)
            .ok_or_else(|| no_cluster(name))
    }

    fn cluster_mut(&mut self, params: Params) -> Result<&mut Cluster, Fault> {
        let name = params.required("name")?;
        self.clusters
            .values_mut()
            .find(|cluster| cluster.name == name)
            .ok_or_else(|| no_cluster(name))
    }

    fn groups_of<'a>(&'a self, cluster: &'a str) -> impl Iterator<Item = &'a NodeGroup> {
        self.groups
            .values()
            .filter(move |group| group.cluster == cluster)
    }

    /// The node group in the request's path or query.
    fn group(&self, params: Params) -> Result<&NodeGroup, Fault> {
        let (cluster, name) = (self.cluster(params)?, params.required("nodegroupName")?);
        let group = self.groups_of(&cluster.id).find(|group| group.name == name);
        group.ok_or_else(|| not_found(format!("No node group found for name: {name}.")))
    }
}

/// The states of clusters and their parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    Creating,
    Active,
    Updating,
    Deleting,
    Degraded,
    /// Only for clusters.
    Failed,
    CreateFailed,
}

/// A health issue, or the error of an update.
#[derive(Clone, serde::Serialize)]
struct Issue {
    code: &'static str,
    message: String,
}

/// Moves on whatever was waiting for a condition. It runs after every write and every event.
pub(super) fn settle(scope: &mut Scope) {
    cluster_lifecycle::finish_creations(scope);
    upgrade::finish_those_that_serve(scope);
    cluster_lifecycle::write_logs(scope);
    machine::join_those_that_can(scope);
    node_group_lifecycle::finish_creations(scope);
    addon_health::check(scope);
}

fn not_found(message: String) -> Fault {
    Fault::new("ResourceNotFoundException", message).with_status(StatusCode::NOT_FOUND)
}

fn no_cluster(name: &str) -> Fault {
    not_found(format!("No cluster found for name: {name}."))
}

fn in_use(message: impl Into<String>) -> Fault {
    Fault::new("ResourceInUseException", message).with_status(StatusCode::CONFLICT)
}

fn invalid_request(message: impl Into<String>) -> Fault {
    Fault::new("InvalidRequestException", message)
}

fn limit_exceeded(what: &str) -> Fault {
    Fault::new(
        "ResourceLimitExceededException",
        format!("The maximum number of {what} has been reached."),
    )
}

fn read_name<'a>(params: Params<'a>, parameter: &str, max: usize) -> Result<&'a str, Fault> {
    let name = params.required(parameter)?;
    if !is_name(name, max, "-_") || name.starts_with(['-', '_']) {
        return Err(Fault::invalid(format!(
            "The {parameter} must have at most {max} characters and match \
             ^[0-9A-Za-z][A-Za-z0-9\\-_]*$"
        )));
    }
    Ok(name)
}

/// Whether Kubernetes would take this as the name of a namespace.
fn is_dns_label(name: &str) -> bool {
    is_name(name, 63, "-") && name.trim_matches('-') == name.to_ascii_lowercase()
}

/// One page of a listing, as the member `name`.
fn list<K: AsRef<str>>(
    params: Params,
    name: &str,
    entries: impl IntoIterator<Item = (K, Value)>,
) -> Reply {
    let paging = Paging {
        token: "nextToken",
        size: "maxResults",
        sizes: 1..=100,
        default_size: 100,
        bad_token: "InvalidParameterException",
    };
    let page = paging.page(params, entries)?;
    Ok(json!({name: page.items, "nextToken": page.next}))
}

fn list_names<'a>(params: Params, name: &str, names: impl Iterator<Item = &'a String>) -> Reply {
    list(params, name, names.map(|each| (each, json!(each))))
}
