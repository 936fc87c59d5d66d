//! Two replicas, of which one may write.

use std::time::Duration;

use serde_json::json;

use super::replica::Replica;
use super::{larger, merged, pool, sized};
use crate::simulation::world::{REGION, World, pass, until};

const NODES: usize = 8;
/// The default quarter.
const SURGE: usize = 2;

/// The leader and the other, when the first old nodes are being drained.
async fn in_mid_roll() -> (World, Replica, Replica) {
    let world = World::for_controller().await;
    let leader = world.replica();
    world
        .add_ready([merged(pool("team/web", json!({})), sized(NODES as u32))])
        .await;
    let other = world.replica();
    world.deploy_in("web", 16, 2).await;
    world.edit("team/web", larger());
    until(|| world.cordoned() > 0).await;
    assert!(leader.leads() && !other.leads());
    assert_eq!(other.process.writes(), 0);
    (world, leader, other)
}

async fn assert_it_ends_well(world: &World) {
    world.change("team/web", json!({})).await;
    assert_eq!(world.types_in("web"), ["m5.xlarge"; NODES]);
    let peak = world.sim.cloud.peak_instances("demo-team-web", REGION);
    assert!(peak <= Some(NODES + SURGE), "{peak:?}");
    let group = world.scaling_group_of("team/web").detail;
    assert_eq!(
        ["MinSize", "DesiredCapacity", "MaxSize"].map(|it| &group[it]),
        [8, 8, 12]
    );
    world.assert_unharmed();
    world.assert_tidy();
}

#[tokio::test(start_paused = true)]
async fn the_other_replica_finishes_the_roll_of_a_leader_that_is_killed() {
    let (world, leader, other) = in_mid_roll().await;
    leader.process.crash();
    pass(Duration::from_secs(12)).await;
    assert!(!other.leads());
    pass(Duration::from_secs(8)).await;
    assert!(other.leads());
    assert_it_ends_well(&world).await;
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_is_stopped_hands_over_at_once() {
    let (world, leader, other) = in_mid_roll().await;
    let asked = tokio::time::Instant::now();
    leader.stop().await;
    assert!(asked.elapsed() < Duration::from_secs(75));
    pass(Duration::from_secs(3)).await;
    assert!(other.leads());
    assert_it_ends_well(&world).await;
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_cannot_renew_has_stopped_writing_before_the_other_leads() {
    let (world, leader, other) = in_mid_roll().await;
    leader.cut_off(true);
    until(|| !leader.leads()).await;
    let writes = leader.process.writes();
    assert!(!other.leads());
    until(|| other.leads()).await;
    leader.cut_off(false);
    assert_it_ends_well(&world).await;
    assert_eq!(leader.process.writes(), writes);

    other.stop().await;
    until(|| leader.leads()).await;
}
