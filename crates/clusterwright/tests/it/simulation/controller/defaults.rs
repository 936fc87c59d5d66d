//! The ConfigMap's defaults and boundaries, on groups that run.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ONE_CHECK, pool};
use crate::simulation::world::{World, pass, says};

const MAP: &str = "instance-manager/instance-manager";

fn data(instance_type: &str) -> Value {
    json!({"data": {
        "boundaries": "restricted: [spec.eks.configuration.instanceType]\nshared: {merge: [spec.eks.configuration.labels]}",
        "defaults": format!("spec: {{eks: {{configuration: {{instanceType: {instance_type}, labels: {{tier: any}}}}}}}}"),
    }})
}

#[tokio::test(start_paused = true)]
async fn the_config_map_rules_every_namespace_that_is_not_excluded() {
    let world = World::for_controller().await;
    let metadata = json!({"name": "instance-manager", "namespace": "instance-manager"});
    world.add(super::merged(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}),
        data("m5.xlarge"),
    ));
    let excluded = json!({"name": "free", "annotations": {"instancemgr.keikoproj.io/config-excluded": "true"}});
    world.add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": excluded}));
    let _replica = world.replica();
    world
        .add_ready([pool("team/web", json!({})), pool("free/api", json!({}))])
        .await;
    assert_eq!(world.labels_in("web", "tier"), ["any"; 2]);
    assert_eq!(world.types_in("web"), ["m5.xlarge"; 2]);
    let (hash, free) = (
        world.status("team/web")["configMD5"].take(),
        world.machines_of("free/api"),
    );

    let edit = |patch| world.sim.kubernetes.patch("demo", "configmaps", MAP, patch);
    let writes = world.cloud_writes();
    edit(json!({"data": {"defaults": "spec: ["}}));
    says(
        world.reaches("team/web", "InvalidConfigMap").await,
        &[MAP, "defaults"],
    );
    pass(ONE_CHECK).await;
    edit(data("m5.enormous"));
    says(
        world.reaches("team/web", "InvalidSpec").await,
        &["ConfigMap instance-manager has a say in `spec.eks.configuration.instanceType`"],
    );
    assert_eq!(world.cloud_writes(), writes);

    edit(data("m5.2xlarge"));
    world.is_ready("team/web").await;
    pass(Duration::from_mins(3)).await;
    assert_eq!(world.types_in("web"), ["m5.2xlarge"; 2]);
    assert_ne!(world.status("team/web")["configMD5"], hash);
    assert_eq!(world.machines_of("free/api"), free);
    assert_eq!(world.types_in("api"), ["m5.large"; 2]);
}
