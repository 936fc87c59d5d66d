//! The sandbox's AWS: one account, every region, behind one endpoint.

pub mod durations;
mod quota;

use std::collections::BTreeMap;
use std::time::SystemTime;

use bytes::Bytes;
use http::{Request, Response, StatusCode};

use crate::provider::{
    BalancedService, ControlPlane, HostedCluster, KubernetesUser, Machine, Provider,
};
pub use quota::Quota;

/// The account's id.
pub const ACCOUNT: &str = "111122223333";
/// The access key of the IAM user `sandbox`.
pub const ACCESS_KEY_ID: &str = "SANDBOXDUMMYACCESSKEY";
/// The secret that goes with [`ACCESS_KEY_ID`].
pub const SECRET_ACCESS_KEY: &str = "sandbox-dummy-secret";

/// What makes one cloud differ from another.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Divides every one of the [`durations`].
    pub speed: f64,
    /// Seeds the generator of ids.
    pub seed: u64,
    /// The cloud's time when it is made.
    pub epoch: SystemTime,
}

/// A request that the cloud answered.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Call {
    /// The service, in lower case.
    pub service: &'static str,
    /// The operation, such as `CreateVpc`.
    pub operation: String,
    /// Whether the operation writes.
    pub mutating: bool,
    /// The reply's HTTP status.
    pub status: u16,
}

/// A live resource.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Item {
    /// Its kind.
    pub kind: &'static str,
    /// Its id or name.
    pub id: String,
    /// Its region, unless it is global.
    pub region: Option<String>,
    /// Its tags.
    pub tags: BTreeMap<String, String>,
    /// Its configuration.
    pub detail: serde_json::Value,
}

/// Whether a request asks for a write. No operation is known yet.
pub fn is_mutating(_request: &Request<Bytes>) -> bool {
    false
}

/// An AWS account that offers no service yet.
#[derive(Clone)]
pub struct AwsCloud {}

impl AwsCloud {
    /// Makes an empty account.
    pub fn new(_settings: Settings) -> Self {
        Self {}
    }
    /// Answers one request.
    pub fn handle(&self, _request: Request<Bytes>) -> Response<Bytes> {
        let mut response = Response::new(Bytes::from_static(b"unknown operation"));
        *response.status_mut() = StatusCode::BAD_REQUEST;
        response
    }
    /// The calls so far.
    pub fn calls(&self) -> Vec<Call> {
        Vec::new()
    }
    /// The number of calls so far.
    pub fn call_count(&self) -> usize {
        0
    }
    /// Every live resource.
    pub fn inventory(&self) -> Vec<Item> {
        Vec::new()
    }
    /// Denies an IAM action.
    pub fn deny(&self, _action: &str) {}
    /// Denies every write.
    pub fn deny_writes(&self) {}
    /// Lifts all denials.
    pub fn allow_all(&self) {}
    /// Changes a quota.
    pub fn set_quota(&self, _quota: Quota, _limit: usize) {}
    /// Leaves a detached interface as the VPC CNI does. Returns its id, if the cluster exists.
    pub fn leave_cni_interface(&self, _cluster_name: &str, _region: &str) -> Option<String> {
        None
    }
    /// Starts keeping every request and reply.
    pub fn record_exchanges(&self) {}
    /// The recorded exchanges, one JSON object a line.
    pub fn exchanges_as_json_lines(&self) -> String {
        String::new()
    }
}

impl Provider for AwsCloud {
    fn clusters(&self) -> Vec<HostedCluster> {
        Vec::new()
    }
    fn control_plane_started(&self, _: &str, _: Result<ControlPlane, String>) {}
    fn machines(&self, _: &str) -> Vec<Machine> {
        Vec::new()
    }
    fn authenticate(&self, _: &str, _: &str) -> Option<KubernetesUser> {
        None
    }
    fn ensure_load_balancer(&self, cluster: &str, _: &BalancedService) -> Result<String, String> {
        Err(format!("there is no cluster {cluster}"))
    }
    fn delete_load_balancer(&self, _: &str, _: &BalancedService) -> bool {
        true
    }
}
