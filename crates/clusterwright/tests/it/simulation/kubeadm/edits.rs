//! Edits of pools, and drift.

use std::time::Duration;

use serde_json::{Value, json};

use super::farm::{Cloud, Farm, TRUSTED, edited, ids, script, survivors, with_pool};
use crate::simulation::world::{fails_saying, input, lines, pass, says};

on_both_clouds!(
    machine_edits_replace_the_workers_under_their_workloads,
    sizes_change_with_a_drain_and_an_autoscaler_owns_them_otherwise,
    labels_and_taints_change_in_place,
    images_are_kept_until_newer_ones_are_asked_for,
    pools_are_added_and_removed,
    a_pool_that_cannot_join_stops_at_the_canary,
    rotate_replaces_what_is_named,
    what_cannot_change_is_refused_at_its_line,
    the_node_of_a_machine_that_has_gone_is_deleted,
    a_port_opened_by_hand_is_closed,
    deleted_balancers_are_made_again,
);

async fn at_work(cloud: Cloud) -> Farm {
    let farm = Farm::with(cloud, &cloud.file()).await;
    farm.world.deploy("web", 3, 1).await;
    farm
}

async fn machine_edits_replace_the_workers_under_their_workloads(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let (brain, mut file) = (ids(&farm.control_plane()), cloud.file());
    let templates = farm.resources().get("instance-template").copied();
    for edit in [
        json!({"machineType": cloud.bigger()}),
        json!({"image": cloud.other_image()}),
        json!({"scripts": {"after": "echo edited"}}),
        json!({"bootDisk": {"size": 99}, "spot": true}),
    ] {
        let before = farm.workers();
        file = with_pool(&file, edit.clone());
        says(
            farm.run().plan(&file).await.unwrap().changes,
            &["replaces 2 nodes for"],
        );
        farm.apply(&file).await;
        assert_eq!(survivors(&before, &farm.workers()), 0, "{edit}");
        farm.assert_whole(1, 2);
    }
    let is_new = |it: &_| script(it).contains("echo edited");
    assert!(
        farm.workers()
            .iter()
            .all(|it| is_new(it) && it.machine_type == cloud.bigger())
    );
    assert_eq!(ids(&farm.control_plane()), brain);
    assert_eq!(
        farm.resources().get("instance-template").copied(),
        templates
    );
    farm.world.assert_unharmed();
}

async fn sizes_change_with_a_drain_and_an_autoscaler_owns_them_otherwise(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let before = farm.workers();
    let larger = with_pool(&cloud.file(), json!({"size": 4}));
    farm.apply(&larger).await;
    assert_eq!(survivors(&before, &farm.workers()), 2);
    farm.assert_whole(1, 4);
    farm.resize(5).await;
    farm.assert_settled(&larger).await;
    farm.apply(&with_pool(&larger, json!({"size": null, "maxSize": 3})))
        .await;
    farm.assert_whole(1, 3);
    farm.apply(&with_pool(&larger, json!({"size": 1}))).await;
    farm.assert_whole(1, 1);
    farm.world.assert_unharmed();
}

async fn labels_and_taints_change_in_place(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let before = farm.workers();
    let marked = |text: &str| {
        farm.world
            .nodes()
            .iter()
            .filter(|it| it.to_string().contains(text))
            .count()
    };
    let taints = json!([{"key": "busy", "effect": "PreferNoSchedule"}]);
    farm.apply(&with_pool(
        &cloud.file(),
        json!({"labels": {"tier": "front"}, "taints": taints}),
    ))
    .await;
    farm.resize(3).await;
    assert_eq!(
        (marked(r#""tier":"front""#), marked(r#""key":"busy""#)),
        (3, 3)
    );
    farm.apply(&cloud.file()).await;
    assert_eq!(
        (marked(r#""tier":"front""#), marked(r#""key":"busy""#)),
        (0, 0)
    );
    assert_eq!(survivors(&before, &farm.workers()), 2);
}

async fn images_are_kept_until_newer_ones_are_asked_for(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let before = farm.compute().site().instances;
    let behind = async || Vec::from_iter(farm.status().await.newer_images.into_keys());
    assert_eq!(behind().await, [""; 0]);
    farm.world.sim.cloud.publish_images();
    farm.world.sim.gce.publish_newer_images();
    farm.assert_settled(&cloud.file()).await;
    assert_eq!(behind().await, ["control-plane", "workers"]);

    let mut run = farm.run();
    run.settings.wishes.update_images = true;
    run.apply(&cloud.file()).await.unwrap();
    pass(Duration::from_mins(2)).await;
    assert_eq!(survivors(&before, &farm.compute().site().instances), 0);
    assert_eq!(behind().await, [""; 0]);
    farm.assert_settled(&cloud.file()).await;
    farm.assert_whole(1, 2);
    farm.world.assert_unharmed();
}

async fn pools_are_added_and_removed(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let mut resources = farm.resources();
    farm.apply(&with_pool(&cloud.file(), json!({"name": "heirs"})))
        .await;
    farm.assert_whole(1, 2);
    farm.world.assert_unharmed();
    resources.insert("object", farm.resources()["object"]);
    assert_eq!(farm.resources(), resources);
}

async fn a_pool_that_cannot_join_stops_at_the_canary(cloud: Cloud) {
    let farm = at_work(cloud).await;
    let before = ids(&farm.workers());
    let broken = with_pool(
        &cloud.file(),
        json!({"scripts": {"before": "exit 1 # sandbox: fail"}}),
    );
    farm.run().apply(&broken).await.unwrap_err();
    farm.apply(&cloud.file()).await;
    assert_eq!(ids(&farm.workers()), before);
    farm.assert_whole(1, 2);
    farm.world.assert_unharmed();
}

async fn rotate_replaces_what_is_named(cloud: Cloud) {
    let farm = at_work(cloud).await;
    for (group, kept) in [("workers", (1, 0)), ("control-plane", (0, 2))] {
        let (before, run, input) = (
            farm.compute().site().instances,
            farm.run(),
            input(&cloud.file()),
        );
        let mut session = farm.session(&run).await.unwrap();
        let only = session.rotate(&input, &[group.to_owned()]);
        let review = session.plan(&input, &only).await.unwrap();
        session
            .apply(&input, &review, clusterwright_lifecycle::Approval::Reviewed)
            .await
            .unwrap();
        pass(Duration::from_mins(2)).await;
        assert_eq!(
            (
                survivors(&before, &farm.control_plane()),
                survivors(&before, &farm.workers())
            ),
            kept
        );
        farm.assert_settled(&cloud.file()).await;
        farm.assert_whole(1, 2);
    }
}

async fn what_cannot_change_is_refused_at_its_line(cloud: Cloud) {
    let farm = Farm::with(cloud, &cloud.file()).await;
    let refused: [(Value, &str); 5] = [
        (json!({"network": {"podCIDR": "172.16.0.0/16"}}), "podCIDR"),
        (
            json!({"network": {"serviceCIDR": "172.20.0.0/16"}}),
            "serviceCIDR",
        ),
        (json!({"network": {"cidr": "10.1.0.0/16"}}), "cannot change"),
        (json!({"access": {"apiPort": 8443}}), "apiPort"),
        (json!({"version": "1.33"}), "cannot take it back"),
    ];
    for (edit, reason) in refused {
        let run = farm.run();
        fails_saying(
            run.apply(&edited(&cloud.file(), edit)).await,
            &[reason, "cluster.json:"],
        );
        assert_eq!(run.process.writes(), 0);
    }
}

async fn the_node_of_a_machine_that_has_gone_is_deleted(cloud: Cloud) {
    let farm = Farm::with(cloud, &cloud.file()).await;
    farm.resize(1).await;
    says(
        farm.status().await.health.unwrap().warnings,
        &["The machines of these Nodes are gone"],
    );
    assert_eq!(
        lines(&farm.run().apply(&cloud.file()).await.unwrap()),
        [""; 0]
    );
    farm.assert_whole(1, 1);
}

async fn a_port_opened_by_hand_is_closed(cloud: Cloud) {
    let farm = Farm::with(cloud, &cloud.file()).await;
    let openings = farm.openings();
    farm.open_api_to_all(TRUSTED).await;
    assert_ne!(farm.openings(), openings);
    assert_eq!(farm.status().await.drift.unwrap().len(), 1);
    farm.apply(&cloud.file()).await;
    assert_eq!(farm.openings(), openings);
}

async fn deleted_balancers_are_made_again(cloud: Cloud) {
    for is_public in [true, false] {
        let farm = at_work(cloud).await;
        farm.delete_balancer(is_public).await;
        farm.apply(&cloud.file()).await;
        pass(Duration::from_mins(5)).await;
        farm.assert_whole(1, 2);
        assert_eq!(farm.world.hosts_of("web").len(), 3);
    }
}
