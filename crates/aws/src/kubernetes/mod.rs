//! The kinds that live inside the cluster. They go with it, so `destroy` does not look for them.

mod identity_mapping;
mod object;

use clusterwright_engine::{Error, Fault, Resource, Result, Unknown};
use clusterwright_k8s::{Kubernetes, ObjectKind, ObjectName};
use clusterwright_nodes::NodeCloud;
pub(crate) use identity_mapping::{Admission, IdentityMapping, IdentityMappingSpec};
pub(crate) use object::{LABEL, Object, ObjectSpec, ROLE_ANNOTATION};

use crate::Aws;
use crate::eks::Cluster;

pub(crate) const KINDS: [&str; 2] = [IdentityMapping::KIND, Object::KIND];
pub(crate) const SYSTEM_NAMESPACE: &str = "kube-system";
const CNI_NAME: &str = "aws-node";

/// Whether this is only Kubernetes being out of reach, which need not hold up changes to the cloud.
pub fn is_out_of_reach(unknown: &Unknown) -> bool {
    unknown.error.fault == Fault::Unreachable && KINDS.contains(&&*unknown.kind)
}

pub(crate) fn cni_pods() -> ObjectName {
    ObjectKind::DaemonSet.within(SYSTEM_NAMESPACE, CNI_NAME)
}

/// Lets a role that has just been made, or given a policy, reach all of AWS before the CNI restarts
/// with it. IAM has nothing to poll for that.
pub(crate) async fn let_cni_role_spread() {
    tokio::time::sleep(std::time::Duration::from_secs(15)).await;
}

pub(crate) fn cni_account() -> ObjectName {
    ObjectKind::ServiceAccount.within(SYSTEM_NAMESPACE, CNI_NAME)
}

/// A client, unless there is no API yet and so nothing in it.
async fn client_if_serving(aws: &Aws) -> Result<Option<Kubernetes>> {
    match Cluster::describe(aws).await? {
        Some(cluster) if cluster.has_served() => aws.kubernetes().await.map(Some),
        _ => Ok(None),
    }
}

/// A new endpoint, and a new access entry, take a moment to work.
fn give_time(error: Error) -> Error {
    match error.fault {
        Fault::Unreachable => Error {
            fault: Fault::NotVisible,
            ..error
        },
        _ => error,
    }
}
