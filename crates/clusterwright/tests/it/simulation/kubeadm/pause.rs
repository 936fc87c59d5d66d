//! Pausing a self-managed cluster, and resuming it.

use std::time::Duration;

use serde_json::json;

use super::farm::{Cloud, Farm};
use crate::manifests::workload;
use crate::simulation::platform::{Folder, with_platform};
use crate::simulation::world::{fails_saying, lines, pass, says};

on_both_clouds!(
    a_resume_brings_back_the_same_sizes_and_objects,
    a_paused_cluster_can_be_destroyed
);

async fn a_resume_brings_back_the_same_sizes_and_objects(cloud: Cloud) {
    for count in [1, 3] {
        let folder = Folder::new();
        let steps = json!({"steps": [folder.step("apps", &[workload("Deployment", "web", 3)])]});
        let files = with_platform(
            &cloud.file_with(json!({"controlPlane": {"count": count}})),
            steps,
        );
        let farm = Farm::with(cloud, &files).await;
        farm.resize(3).await;
        let objects = farm.world.lasting_objects();

        let paused = farm
            .run()
            .pause(&files)
            .await
            .unwrap_or_else(|it| panic!("{it}"));
        says(
            paused.costs,
            &[&format!(r#""count":{count},"what":"disks of etcd""#)],
        );
        pass(Duration::from_hours(72)).await;
        assert_eq!(farm.compute().site().instances.len(), 0);
        says(
            farm.status().await.stages,
            &[r#""name":"kubernetes","state":"paused""#],
        );
        let idle = farm.run();
        fails_saying(idle.apply(&files).await, &["the cluster is paused"]);
        assert_eq!(lines(&idle.pause(&files).await.unwrap().plan), [""; 0]);
        assert_eq!(idle.process.writes(), 0);

        farm.run()
            .resume(&files)
            .await
            .unwrap_or_else(|it| panic!("{it}"));
        farm.assert_whole(count, 3);
        assert_eq!(
            (
                farm.world.lasting_objects(),
                farm.world.hosts_of("web").len()
            ),
            (objects, 3)
        );
        farm.assert_settled(&files).await;
    }
}

async fn a_paused_cluster_can_be_destroyed(cloud: Cloud) {
    let farm = Farm::with(cloud, &cloud.file()).await;
    farm.run().pause(&cloud.file()).await.unwrap();
    farm.destroy_all().await;
}
