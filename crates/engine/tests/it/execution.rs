//! Properties of planning and execution, on seeded random graphs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use clusterwright_engine::{Graph, Handle};
use tokio::time::Instant;

use crate::toy::{Cloud, Thing, ThingSpec, apply, plan};

const SEEDS: u64 = 40;

struct Sample {
    graph: Graph<Cloud>,
    /// The longest chain of durations.
    critical_path: Duration,
    /// The things that neither fail nor need one that does.
    sound: BTreeSet<String>,
}

/// Some of twenty things, each referring to some of those before it.
fn sample(random: &mut fastrand::Rng, failure_rate: f32) -> Sample {
    let mut graph = Graph::default();
    let mut added: Vec<(Handle<Thing>, Duration, bool)> = Vec::new();
    for number in 0..20 {
        if random.f32() < 0.3 {
            continue;
        }
        let needs = Vec::from_iter(added.iter().filter(|_| random.f32() < 0.2).cloned());
        let (takes, fails) = (
            Duration::from_secs(random.u64(1..10)),
            random.f32() < failure_rate,
        );
        let ends = needs
            .iter()
            .map(|(_, ends, _)| *ends)
            .max()
            .unwrap_or_default()
            + takes;
        let is_sound = !fails && needs.iter().all(|(.., is_sound)| *is_sound);
        let handle = graph.add(number.to_string(), move |inputs| ThingSpec {
            inputs: needs.iter().map(|(handle, ..)| inputs.id(handle)).collect(),
            takes,
            fails,
        });
        added.push((handle, ends, is_sound));
    }
    Sample {
        graph,
        critical_path: added
            .iter()
            .map(|(_, ends, _)| *ends)
            .max()
            .unwrap_or_default(),
        sound: added
            .iter()
            .filter(|it| it.2)
            .map(|it| it.0.key().name.clone())
            .collect(),
    }
}

fn names(cloud: &Cloud) -> BTreeSet<String> {
    cloud.things.lock().unwrap().keys().cloned().collect()
}

#[tokio::test(start_paused = true)]
async fn a_run_takes_exactly_its_critical_path() {
    for seed in 0..SEEDS {
        let sample = sample(&mut fastrand::Rng::with_seed(seed), 0.0);
        let started = Instant::now();
        assert!(apply(&Arc::default(), &sample.graph).await.is_success());
        assert_eq!(started.elapsed(), sample.critical_path, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn any_graph_is_reached_from_any_other_in_a_safe_order() {
    for seed in 0..SEEDS {
        let (mut random, cloud) = (fastrand::Rng::with_seed(seed), Arc::default());
        for _ in 0..3 {
            let sample = sample(&mut random, 0.0);
            assert!(apply(&cloud, &sample.graph).await.is_success());
            assert!(plan(&cloud, &sample.graph).await.is_empty(), "seed {seed}");
            assert_eq!(names(&cloud), sample.sound, "seed {seed}");
        }
        assert!(apply(&cloud, &Graph::default()).await.is_success());
        assert!(names(&cloud).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_stops_its_dependants_and_all_deletion_but_nothing_else() {
    let mut failures = 0;
    for seed in 0..SEEDS {
        let (mut random, cloud) = (fastrand::Rng::with_seed(seed), Arc::default());
        let first = sample(&mut random, 0.15);
        apply(&cloud, &first.graph).await;
        assert_eq!(names(&cloud), first.sound, "seed {seed}");
        if !apply(&cloud, &sample(&mut random, 0.15).graph)
            .await
            .is_success()
        {
            assert!(names(&cloud).is_superset(&first.sound), "seed {seed}");
            failures += 1;
        }
    }
    assert!(failures > SEEDS / 2);
}
