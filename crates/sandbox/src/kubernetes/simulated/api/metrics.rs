//! The API server's metrics, as Prometheus text.

use crate::kubernetes::policy;
use crate::kubernetes::simulated::cluster::Cluster;
use crate::kubernetes::simulated::status::Refusal;
use crate::provider::KubernetesUser;

const DEPRECATED: &str = "apiserver_requested_deprecated_apis";

pub(super) fn read(cluster: &Cluster, user: &KubernetesUser) -> Result<String, Refusal> {
    // Only a role that may do anything covers paths that are no resource.
    if !policy::allows(&user.groups, false, false) {
        let message = format!(
            "forbidden: User {:?} cannot get path \"/metrics\"",
            user.name
        );
        return Err(Refusal::forbidden(message));
    }
    let mut lines = Vec::new();
    if !cluster.deprecated_apis.is_empty() {
        lines.push(format!(
            "# HELP {DEPRECATED} [STABLE] Gauge of deprecated APIs that have been requested."
        ));
        lines.push(format!("# TYPE {DEPRECATED} gauge"));
    }
    for (api_version, resource, removed) in &cluster.deprecated_apis {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        lines.push(format!(
            "{DEPRECATED}{{group={group:?},removed_release={removed:?},resource={resource:?},\
             subresource=\"\",version={version:?}}} 1"
        ));
    }
    lines.push("# TYPE kubernetes_build_info gauge".into());
    lines.push(format!(
        "kubernetes_build_info{{git_version={:?}}} 1",
        cluster.store.version
    ));
    Ok(lines.join("\n") + "\n")
}
