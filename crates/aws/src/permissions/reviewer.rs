//! What lets someone plan inside an EKS cluster, and change nothing there.

use serde_json::{Value, json};

/// The name of the Kubernetes group, and of its role and binding.
const REVIEWERS: &str = "clusterwright-reviewers";
const RBAC: &str = "rbac.authorization.k8s.io";

/// What a plan compares, and what the preflight of a drain or an upgrade looks at.
const READ: [(&str, &str); 6] = [
    (
        "",
        "nodes persistentvolumeclaims persistentvolumes pods serviceaccounts services",
    ),
    ("apps", "daemonsets deployments statefulsets"),
    ("batch", "cronjobs jobs"),
    ("policy", "poddisruptionbudgets"),
    (RBAC, "clusterrolebindings clusterroles rolebindings roles"),
    ("storage.k8s.io", "csinodes volumeattachments"),
];

/// An item for `accessConfig.accessEntries`.
pub(super) fn access_entry(principal: &str) -> Value {
    json!({"principalARN": principal, "kubernetesGroups": [REVIEWERS]})
}

/// A platform can hold any kind, and its plan reads Secrets too.
pub(super) fn rbac(has_platform: bool) -> Vec<Value> {
    let rule = |(group, resources): (&str, &str)| json!({"apiGroups": [group], "resources": Vec::from_iter(resources.split(' ')), "verbs": ["get", "list"]});
    let mut rules = if has_platform {
        vec![rule(("*", "*"))]
    } else {
        READ.map(rule).into()
    };
    rules.push(json!({"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["amazon-vpc-cni", "aws-auth"], "verbs": ["get"]}));
    rules.push(json!({"nonResourceURLs": ["/metrics"], "verbs": ["get"]}));
    let object = |kind| json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": {"name": REVIEWERS}});
    let (mut role, mut binding) = (object("ClusterRole"), object("ClusterRoleBinding"));
    role["rules"] = json!(rules);
    binding["roleRef"] = json!({"apiGroup": RBAC, "kind": "ClusterRole", "name": REVIEWERS});
    binding["subjects"] = json!([{"apiGroup": RBAC, "kind": "Group", "name": REVIEWERS}]);
    vec![role, binding]
}
