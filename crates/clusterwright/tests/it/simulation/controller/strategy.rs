//! The `crd` strategy, with the test in the part of the other controller.

use std::time::Duration;

use serde_json::{Value, json};

use super::{configured, larger, merged, pool};
use crate::manifests::rolling_upgrade_definition;
use crate::simulation::world::{World, pass, says, until};

const UPGRADES: &str = "rollingupgrades.upgrademgr.keikoproj.io";

pub fn delegating(settings: Value) -> Value {
    let template = "apiVersion: upgrademgr.keikoproj.io/v1alpha1\nkind: RollingUpgrade\nmetadata: {name: roll, namespace: team}\n\
                    spec:\n  asgName: {{ .InstanceGroup.Status.ActiveScalingGroupName }}";
    let crd = json!({
        "crdName": "rollingupgrades", "statusJSONPath": ".status.currentStatus", "spec": template,
        "statusSuccessString": "completed", "statusFailureString": "error",
    });
    merged(
        pool("team/web", json!({})),
        json!({"spec": {"strategy": {"type": "crd", "crd": merged(crd, settings)}}}),
    )
}

impl World {
    /// A group of the strategy, whose nodes have just become outdated.
    pub(super) async fn delegating(settings: Value) -> (Self, super::replica::Replica) {
        let world = Self::for_controller().await;
        world.add(rolling_upgrade_definition());
        let replica = world.replica();
        world.add_ready([delegating(settings)]).await;
        assert_eq!(world.upgrades().len(), 0);
        world.edit("team/web", larger());
        (world, replica)
    }

    fn upgrades(&self) -> Vec<Value> {
        self.sim.kubernetes.objects("demo", UPGRADES)
    }

    /// Waits for an object that has not ended.
    async fn next_upgrade(&self) -> Value {
        let open = || {
            self.upgrades()
                .into_iter()
                .find(|it| it["status"].is_null())
        };
        until(|| open().is_some()).await;
        open().unwrap()
    }

    pub(super) async fn end_upgrade(&self, outcome: &str) {
        let name = self.next_upgrade().await["metadata"]["name"].take();
        let (key, status) = (
            format!("team/{}", name.as_str().unwrap()),
            json!({"status": {"currentStatus": outcome}}),
        );
        self.sim.kubernetes.patch("demo", UPGRADES, &key, status);
    }

    pub(super) async fn complete_upgrade(&self) {
        self.next_upgrade().await;
        for instance in self.machines_of("team/web") {
            let terminate = self
                .autoscaling()
                .terminate_instance_in_auto_scaling_group()
                .instance_id(instance);
            terminate
                .should_decrement_desired_capacity(false)
                .send()
                .await
                .unwrap();
        }
        pass(Duration::from_mins(5)).await;
        self.end_upgrade("completed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_other_controller_replaces_the_nodes_and_a_new_leader_submits_nothing_twice() {
    let (world, first) = World::delegating(json!({})).await;
    let (before, object) = (world.machines_of("team/web"), world.next_upgrade().await);
    assert_eq!(object["spec"]["asgName"], "demo-team-web");
    first.process.crash();
    let _second = world.replica();
    pass(Duration::from_mins(20)).await;
    let status = world.status("team/web");
    assert_eq!(status["currentState"], "InitUpgrade");
    assert_eq!(status["strategyResourceName"], object["metadata"]["name"]);
    assert_eq!(
        (world.upgrades(), world.machines_of("team/web")),
        (vec![object], before)
    );

    world.complete_upgrade().await;
    world.is_ready("team/web").await;
    assert_eq!(world.types_in("web"), ["m5.xlarge"; 2]);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_fails_or_leaves_old_nodes_is_submitted_again_as_often_as_allowed() {
    let (world, _replica) = World::delegating(json!({"maxRetries": 2})).await;
    for outcome in ["error", "completed", "error"] {
        world.end_upgrade(outcome).await;
    }
    says(
        world.reaches("team/web", "UpgradeFailed").await,
        &["after 2 retries"],
    );
    let failed = world.upgrades();
    pass(Duration::from_mins(30)).await;
    assert_eq!(world.upgrades(), failed);

    world.edit(
        "team/web",
        configured(json!({"instanceType": "m5.2xlarge"})),
    );
    world.complete_upgrade().await;
    world.is_ready("team/web").await;
    assert_eq!(world.types_in("web"), ["m5.2xlarge"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_is_not_defined_is_named() {
    let (world, _replica) = World::delegating(json!({"crdName": "rollups"})).await;
    says(
        world.reaches("team/web", "UpgradeFailed").await,
        &["rollups", "crdName"],
    );
}
