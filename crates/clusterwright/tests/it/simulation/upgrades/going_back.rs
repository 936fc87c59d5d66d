//! To an earlier version.

use std::time::Duration;

use super::{at, mixed};
use crate::simulation::world::{World, fails_saying, file, pass, says, until};
use crate::simulation::yaml::with;

#[tokio::test(start_paused = true)]
async fn one_minor_version_is_taken_back_with_the_nodes_first() {
    let file = |version| {
        with(
            &mixed(version),
            "{fargateProfiles: null, metadata: {rollbackConfig: {timeoutMinutes: 180}}}",
        )
    };
    let world = World::with(&file("1.33")).await;
    world.deploy("web", 6, 1).await;
    world.move_to(&file("1.34")).await;
    world.sim.cloud.record_exchanges();
    world.move_to(&file("1.33")).await;
    world.assert_unharmed();
    let exchanges = world.sim.cloud.exchanges_as_json_lines();
    let rollback = exchanges
        .lines()
        .find(|it| it.contains("UpdateClusterVersion"))
        .unwrap();
    says(rollback, &["timeoutMinutes", "180"]);
    assert!(!rollback.contains("force"), "{rollback}");
}

#[tokio::test(start_paused = true)]
async fn any_other_way_back_is_refused_at_its_line() {
    let world = World::with(&at(&file(), "1.32")).await;
    let refuses = async |version, words| {
        let run = world.run();
        fails_saying(
            run.apply(&at(&file(), version)).await,
            &[words, "cluster.json:"],
        );
        assert_eq!(run.process.writes(), 0);
    };
    refuses("1.31", "did not come to 1.32 by an upgrade").await;
    world.move_to(&at(&file(), "1.34")).await;
    refuses("1.32", "by one minor version only").await;
    pass(Duration::from_hours(7 * 24)).await;
    refuses("1.33", "only within 7 days").await;
}

#[tokio::test(start_paused = true)]
async fn a_version_that_the_upgrade_policy_rules_out_is_refused_before_any_node_goes() {
    let world = World::with(&at(&file(), "1.31")).await;
    let standard = with(&file(), "upgradePolicy: {supportType: STANDARD}");
    world.move_to(&at(&standard, "1.32")).await;
    fails_saying(
        world.run().apply(&at(&standard, "1.31")).await,
        &["extended support"],
    );
    assert_eq!(world.kubelets(), ["1.32"]);
}

#[tokio::test(start_paused = true)]
async fn an_upgrade_can_turn_round_while_eks_is_still_moving_a_group() {
    let world = World::with(&at(&file(), "1.33")).await;
    let first = world.waiving(&[]);
    tokio::select! {
        _ = first.apply(&at(&file(), "1.34")) => panic!("it never moved the group"),
        () = until(|| world.calls_of("UpdateNodegroupVersion") == 1) => first.process.crash(),
    }
    world.move_to(&at(&file(), "1.33")).await;
}
