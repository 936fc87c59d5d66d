//! Changes of version, and the snapshots that lead back.

use std::time::Duration;

use clusterwright_lifecycle::{Approval, Failure};
use serde_json::{Value, json};

use super::farm::{Cloud, Farm, edited, setting};
use crate::manifests::workload;
use crate::simulation::world::{Run, fails_saying, pass, says};

on_both_clouds!(
    the_control_plane_has_each_minor_version_and_the_workers_only_the_last,
    a_snapshot_takes_the_cluster_back_to_its_version_and_its_objects,
    an_hourly_snapshot_brings_back_a_cluster_whose_disks_are_lost,
    a_version_that_does_not_start_leaves_the_old_machines_serving,
);

pub fn at(cloud: Cloud, version: &str, count: usize) -> Value {
    cloud.file_with(json!({"version": version, "controlPlane": {"count": count}}))
}

impl Farm {
    pub async fn restore(&self, run: &Run, snapshot: &str) -> Result<(), Failure> {
        let mut session = self.session(run).await?;
        let input = session.recorded_input().await?;
        session.restore(&input, snapshot)?;
        let review = session.plan(&input, &[]).await?;
        session
            .apply(&input, &review, Approval::Reviewed)
            .await
            .map(drop)
    }

    #[track_caller]
    pub fn assert_at(&self, version: &str) {
        assert_eq!(self.world.kubelets(), [version]);
        let proxy = self
            .world
            .object("daemonsets", "kube-system/kube-proxy")
            .unwrap();
        says(&proxy["spec"]["template"], &[&format!(":v{version}")]);
    }
}

async fn the_control_plane_has_each_minor_version_and_the_workers_only_the_last(cloud: Cloud) {
    for count in [1, 3] {
        let farm = Farm::with(cloud, &at(cloud, "1.32", count)).await;
        farm.world.deploy("web", 3, 1).await;
        let (raised, run) = (at(cloud, "1.34", count), farm.run());
        let steps = run.plan(&raised).await.unwrap().changes.remove(0).notes;
        assert_eq!(steps.len(), 3, "{steps:#?}");
        run.apply(&raised).await.unwrap_or_else(|it| panic!("{it}"));
        farm.assert_settled(&raised).await;
        pass(Duration::from_mins(5)).await;
        farm.assert_whole(count, 2);
        farm.assert_at("1.34");
        farm.world.assert_unharmed();
        assert_eq!(
            farm.world.sim.kubeadm.longest_without_quorum("demo"),
            Duration::ZERO
        );
        let snapshots = farm.session(&run).await.unwrap().snapshots().await.unwrap();
        says(snapshots, &["upgrade-from-1.32", "upgrade-from-1.33"]);
    }
}

async fn a_snapshot_takes_the_cluster_back_to_its_version_and_its_objects(cloud: Cloud) {
    for count in [1, 3] {
        let (old, new) = (at(cloud, "1.33", count), at(cloud, "1.34", count));
        let farm = Farm::with(cloud, &old).await;
        farm.world.deploy("web", 3, 1).await;
        let objects = farm.world.lasting_objects();
        farm.apply(&new).await;
        farm.world.start([workload("Deployment", "later", 1)]).await;
        fails_saying(
            farm.run().apply(&old).await,
            &["cannot take it back", "restore"],
        );
        fails_saying(
            farm.restore(&farm.run(), "none").await,
            &["no snapshot none", "upgrade-from-1.33"],
        );

        farm.restore(&farm.run(), "upgrade-from-1.33")
            .await
            .unwrap_or_else(|it| panic!("{it}"));
        pass(Duration::from_mins(5)).await;
        farm.assert_whole(count, 2);
        farm.assert_at("1.33");
        assert_eq!(
            (
                farm.world.lasting_objects(),
                farm.world.hosts_of("web").len()
            ),
            (objects, 3)
        );
        assert_eq!(farm.apply(&old).await, [""; 0]);
        farm.apply(&new).await;
        assert!(
            farm.control_plane()
                .iter()
                .all(|it| setting(it, "RESTORE_FROM").is_empty())
        );
    }
}

async fn an_hourly_snapshot_brings_back_a_cluster_whose_disks_are_lost(cloud: Cloud) {
    for (count, lost) in [(1, 1), (3, 2)] {
        let file = at(cloud, "1.34", count);
        let farm = Farm::with(cloud, &file).await;
        farm.world.deploy("web", 3, 1).await;
        let objects = farm.world.lasting_objects();
        pass(Duration::from_mins(65)).await;
        for machine in &farm.control_plane()[..lost] {
            farm.delete_machine_and_disk(machine).await;
        }
        let snapshots = farm
            .session(&farm.run())
            .await
            .unwrap()
            .snapshots()
            .await
            .unwrap();
        assert!(snapshots[0].taken > snapshots[1].taken, "{snapshots:?}");
        farm.restore(&farm.run(), &snapshots[0].name)
            .await
            .unwrap_or_else(|it| panic!("{it}"));
        pass(Duration::from_mins(5)).await;
        farm.assert_whole(count, 2);
        assert_eq!(farm.world.lasting_objects(), objects);
        farm.assert_settled(&file).await;
    }
}

async fn a_version_that_does_not_start_leaves_the_old_machines_serving(cloud: Cloud) {
    let (old, new) = (at(cloud, "1.33", 1), at(cloud, "1.34", 1));
    let farm = Farm::with(cloud, &old).await;
    let doomed = edited(
        &new,
        json!({"controlPlane": {"machineType": cloud.bigger()}}),
    );
    match cloud {
        Cloud::Ec2 => farm.world.sim.cloud.exhaust_capacity(cloud.bigger(), None),
        Cloud::Gce => farm
            .world
            .sim
            .gce
            .exhaust_machine_type(cloud.bigger(), None),
    }
    assert!(farm.run().apply(&doomed).await.is_err());
    farm.assert_whole(1, 2);
    says(
        farm.status().await.upgrade,
        &["the control plane and its addons to 1.34"],
    );

    // It can be called off, and begun again.
    farm.apply(&old).await;
    assert!(farm.status().await.upgrade.is_none());
    farm.assert_at("1.33");
    farm.apply(&new).await;
    farm.assert_at("1.34");
}
