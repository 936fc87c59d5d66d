//! The cloud controller's work on Services of type `LoadBalancer`.

use serde_json::{Value, json};

use super::object::Object;
use crate::provider::{BalancedService, Provider};

const FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";
const TYPE_ANNOTATION: &str = "service.beta.kubernetes.io/aws-load-balancer-type";

/// What a Service needs next.
pub(super) enum Step {
    /// Nothing.
    Done,
    /// This merge patch, which the status subresource accepts, and then another look.
    Patch(Value),
    /// Another look later, since the cloud has not finished or has refused.
    Retry,
}

/// Brings the cloud one step closer to what `service` asks for.
pub(super) fn reconcile(provider: &dyn Provider, cluster: &str, service: &Value) -> Step {
    let mut finalizers = service["metadata"]["finalizers"].items().to_vec();
    let held = finalizers.contains(&json!(FINALIZER));
    let patch = |mut patch: Value| {
        patch["metadata"]["resourceVersion"] = service["metadata"]["resourceVersion"].clone();
        Step::Patch(patch)
    };
    match (is_ours(service) && !service.is_deleting(), held) {
        (false, false) => Step::Done,
        // The finalizer comes first, so that no balancer ever exists without one.
        (true, false) => {
            finalizers.push(json!(FINALIZER));
            patch(json!({"metadata": {"finalizers": finalizers}}))
        }
        (true, true) if !service["status"]["loadBalancer"]["ingress"].is_null() => Step::Done,
        (true, true) => match provider.ensure_load_balancer(cluster, &describe(service)) {
            Ok(name) => {
                patch(json!({"status": {"loadBalancer": {"ingress": [{"hostname": name}]}}}))
            }
            Err(_) => Step::Retry,
        },
        (false, true) if provider.delete_load_balancer(cluster, &describe(service)) => {
            finalizers.retain(|finalizer| finalizer != FINALIZER);
            patch(json!({
                "metadata": {"finalizers": finalizers},
                "status": {"loadBalancer": {"ingress": null}},
            }))
        }
        (false, true) => Step::Retry,
    }
}

/// A class, or one of these types, leaves the Service to a controller that users install.
fn is_ours(service: &Value) -> bool {
    service["spec"]["type"] == "LoadBalancer"
        && service["spec"]["loadBalancerClass"].is_null()
        && !matches!(balancer_type(service), "external" | "nlb-ip")
}

fn balancer_type(service: &Value) -> &str {
    service["metadata"]["annotations"][TYPE_ANNOTATION].text()
}

fn describe(service: &Value) -> BalancedService {
    let ports = service["spec"]["ports"].items().iter();
    BalancedService {
        uid: service.uid().to_owned(),
        name: service.full_name(),
        network: balancer_type(service) == "nlb",
        ports: ports
            .filter_map(|port| port["port"].as_u64()?.try_into().ok())
            .collect(),
    }
}
