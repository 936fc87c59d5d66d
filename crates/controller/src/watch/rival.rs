//! Recognising instance-manager, which would undo every change.

use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;

const NAME: &str = "instance-manager";

/// By its usual labels or, wherever that has been copied to, by its image.
pub(super) fn is_rival(deployment: &Deployment) -> bool {
    let spec = deployment.spec.as_ref();
    let running = deployment.status.as_ref().and_then(|it| it.replicas);
    let is_labelled = ["app", "app.kubernetes.io/name"]
        .iter()
        .any(|key| deployment.labels().get(*key).is_some_and(|it| it == NAME));
    let containers = spec
        .and_then(|it| it.template.spec.as_ref())
        .into_iter()
        .flat_map(|it| &it.containers);
    let has_image = containers
        .filter_map(|it| {
            it.image
                .as_deref()?
                .rsplit('/')
                .next()?
                .split([':', '@'])
                .next()
        })
        .any(|it| it == NAME);
    (is_labelled || has_image) && (spec.and_then(|it| it.replicas) != Some(0) || running > Some(0))
}
