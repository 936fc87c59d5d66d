//! What seeds have found, each in its shortest form. A seed itself tells another story as soon as
//! the tables change.

use std::collections::BTreeSet;
use std::time::Duration;

use clusterwright_lifecycle::Approval;
use clusterwright_sandbox::Trouble;
use clusterwright_testbed::{Harm, Simulation, Spell};
use serde_json::json;

use crate::simulation::kubeadm::{Cloud, Farm, with_pool};
use crate::simulation::nodes::{edited, managed, workers};
use crate::simulation::world::{World, fails_saying, file, input, pass, says, until};
use crate::simulation::yaml::with;

fn spell(harm: Harm, after_writes: usize, seconds: u64) -> Spell {
    Spell {
        harm,
        after_writes,
        lasts: Duration::from_secs(seconds),
        percent: 100,
    }
}

#[tokio::test(start_paused = true)]
async fn ten_minutes_of_throttling_fail_no_plan() {
    for file in [file(), Cloud::Gce.file()] {
        let run = World::empty().run();
        run.process
            .endure(spell(Harm::Refused(Trouble::Throttling), 0, 600));
        assert_eq!(run.plan(&file).await.unwrap().unknown.len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_machine_that_is_stopped_after_the_review_is_not_deleted() {
    let file = Cloud::Ec2.file();
    let farm = Farm::with(Cloud::Ec2, &file).await;
    let (run, input) = (
        farm.run(),
        input(&Cloud::Ec2.file_with(json!({"access": {"trustedCIDRs": ["203.0.113.0/25"]}}))),
    );
    let session = run.session_for(&input).await.unwrap();
    let review = session.plan(&input, &[]).await.unwrap();
    farm.stop_machine(&farm.control_plane()[0]).await;
    let applied = session.apply(&input, &review, Approval::Reviewed).await;
    fails_saying(
        applied,
        &["does not cover the update of control-plane/demo"],
    );
    assert_eq!(farm.world.instances().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_rerun_keeps_none_of_the_nodes_that_eks_added_for_its_update() {
    let file = managed(&file(), json!({"maxSize": 3}));
    let edited = managed(&file, json!({"volumeSize": 40}));
    for next in [
        edited.clone(),
        managed(&edited, json!({"instanceType": "m5.xlarge"})),
    ] {
        let world = World::with(&file).await;
        let first = world.run();
        tokio::select! {
            _ = first.apply(&edited) => panic!("finished too soon"),
            () = until(|| world.instances().len() > 2) => first.process.crash(),
        }
        world.apply(&next).await;
        assert_eq!(world.instances().len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn stale_reads_add_no_machine_to_a_replacement() {
    for cloud in [Cloud::Ec2, Cloud::Gce] {
        let file = with_pool(&cloud.file(), json!({"size": 1, "maxSize": 3}));
        let sim = Simulation::at_speed(20.0);
        let farm = Farm::in_world(World { sim }, cloud);
        farm.apply(&file).await;
        farm.world.deploy("web", 3, 1).await;
        for round in 0..8 {
            let (run, mut seen) = (farm.run(), BTreeSet::new());
            let edited = with_pool(&file, json!({"env": {"ROUND": round}}));
            fastrand::seed(round);
            run.process.endure(Spell {
                percent: 70,
                ..spell(Harm::StaleRead, 1, 3600)
            });
            let watch = until(|| {
                seen.extend(farm.workers().into_iter().map(|it| it.id));
                false
            });
            tokio::select! {
                biased;
                applied = run.apply(&edited) => drop(applied.unwrap()),
                () = watch => {}
            }
            pass(Duration::from_mins(1)).await;
            let counts = (seen.len(), farm.workers().len());
            assert_eq!(counts, (2, 1), "on {cloud:?} in round {round}");
            farm.world.assert_unharmed();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nodes_that_go_with_the_oidc_provider_work_until_they_are_drained() {
    let mut both = with(&file(), "iam: {withOIDC: true}");
    both["nodeGroups"] = workers(1)["nodeGroups"].take();
    let world = World::with(&both).await;
    world.deploy("web", 3, 1).await;
    let plan = world.run().apply(&file()).await.unwrap();
    says(plan, &["AmazonEKS_CNI_Policy to", "until they go"]);
    world.assert_unharmed();
    assert_eq!(world.plan(&file()).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_renewed_although_most_calls_are_throttled() {
    for cloud in [Cloud::Ec2, Cloud::Gce] {
        let run = Farm::empty(cloud).run();
        fastrand::seed(1);
        run.process.endure(Spell {
            percent: 85,
            ..spell(Harm::Refused(Trouble::Throttling), 0, 7200)
        });
        run.apply(&cloud.file()).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_entry_that_a_managed_group_leaves_serves_its_namesake_and_goes_with_it() {
    let world = World::with(&file()).await;
    let entries = world.all("access-entry");
    world
        .apply(&edited(&workers(1), json!({"name": "general"})))
        .await;
    assert_eq!(
        (world.nodes().len(), world.all("access-entry")),
        (1, entries)
    );
    world.apply(&workers(1)).await;
    assert!(
        !json!(world.all("access-entry"))
            .to_string()
            .contains("general")
    );
}
