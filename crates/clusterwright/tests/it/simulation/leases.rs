//! One writer at a time.

use std::sync::Arc;
use std::time::Duration;

use clusterwright_engine::{LocalHost, Outcome};
use serde_json::json;
use tokio::time::Instant;

use super::world::{World, fails_saying, file, group, pass};

#[tokio::test(start_paused = true)]
async fn of_two_applies_one_runs_and_the_other_names_it() {
    for head_start in [
        Duration::ZERO,
        Duration::from_millis(120),
        Duration::from_mins(5),
    ] {
        let (world, file) = (World::empty(), file());
        let (first, second) = (world.run(), world.run());
        let results = tokio::join!(first.apply(&file), async {
            pass(head_start).await;
            second.apply(&file).await
        });
        let refused = match results {
            (Ok(_), refused) | (refused, Ok(_)) => refused,
            both => panic!("{both:?}"),
        };
        fails_saying(
            refused,
            &[
                "holds the cluster's lease",
                "user/sandbox",
                "on simulated",
                "unlock",
            ],
        );
        assert_eq!(world.all("vpc").len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn runs_on_different_groups_go_side_by_side() {
    let mut file = file();
    file["managedNodeGroups"] = json!([group("a"), group("b")]);
    let world = World::with(&file).await;
    let [a, b] = ["a", "b"].map(|name| {
        let mut run = world.run();
        run.only = vec![format!("node-group/{name}").parse().unwrap()];
        run
    });
    for index in 0..2 {
        file["managedNodeGroups"][index]["labels"] = json!({"new": "yes"});
    }
    let (a, b) = tokio::join!(a.apply(&file), b.apply(&file));
    assert_eq!(a.unwrap().revision + b.unwrap().revision, 2 + 3);
    assert_eq!(world.plan(&file).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_dead_holder_is_replaced_at_once_here_and_after_its_term_elsewhere() {
    let world = World::with(&file()).await;
    let mut edited = file();
    for (owner, is_here) in [("one", true), ("two", false)] {
        edited["vpc"] = json!({"clusterEndpoints": {"privateAccess": is_here}});
        edited["metadata"]["annotations"] = json!({"owner": owner});
        let doomed = world.run();
        tokio::select! {
            _ = doomed.apply(&edited) => panic!("finished too soon"),
            () = pass(Duration::from_secs(100)) => doomed.process.crash(),
        }
        let mut next = world.run();
        let started = Instant::now();
        if !is_here {
            next.settings.host = Arc::new(LocalHost);
            fails_saying(next.apply(&edited).await, &["holds the cluster's lease"]);
            pass(Duration::from_mins(2)).await;
        }
        next.apply(&edited).await.unwrap();
        assert!(
            !is_here || started.elapsed() < Duration::from_secs(90),
            "waited only for EKS"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_loses_its_lease_stops_writing() {
    for is_broken in [true, false] {
        let (world, file) = (World::empty(), file());
        let run = world.run();
        let (result, ()) = tokio::join!(run.apply(&file), async {
            pass(Duration::from_mins(3)).await;
            if is_broken {
                let session = world.run().session("demo").await.unwrap();
                session
                    .unlock(&session.leases().await.unwrap())
                    .await
                    .unwrap();
            } else {
                world.sim.cloud.deny("s3:PutObject");
            }
        });
        fails_saying(result, &["the lease"]);
        pass(Duration::from_mins(20)).await;
        assert_eq!(world.all("nodegroup"), []);
    }
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_stops_at_once_and_frees_the_lease() {
    let (world, file) = (World::empty(), file());
    let run = world.run();
    let started = Instant::now();
    let (result, ()) = tokio::join!(run.apply(&file), async {
        pass(Duration::from_mins(3)).await;
        run.settings.interrupt.cancel();
    });
    assert!(started.elapsed() < Duration::from_secs(181));
    fails_saying(
        result,
        &[
            "interrupted",
            "cluster/demo: EKS is building",
            "same command",
        ],
    );
    let session = world.run().session("demo").await.unwrap();
    assert!(session.leases().await.unwrap().is_empty());
    world.apply(&file).await;
    let outcomes = Vec::from_iter(session.history().await.unwrap().iter().map(|it| it.outcome));
    assert_eq!(outcomes, [Outcome::Interrupted, Outcome::Succeeded]);
}
