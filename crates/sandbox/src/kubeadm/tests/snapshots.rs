//! A cluster's objects, across restores and long pauses.

use serde_json::json;

use super::*;

fn note(bed: &Bed, name: &str) {
    bed.kubernetes.create(
        "demo",
        json!({"kind": "ConfigMap", "metadata": {"name": name}}),
    );
}

fn notes(bed: &Bed) -> Vec<Value> {
    bed.kubernetes.objects("demo", "configmaps")
}

#[tokio::test(start_paused = true)]
async fn a_restore_brings_back_the_objects_of_its_snapshot() {
    for loses_disks in [false, true] {
        let bed = Bed::founded(2).await;
        bed.launch(at_version(bed.worker("w1", 1), "1.33"));
        note(&bed, "early");
        bed.wait(3 * MINUTE).await;
        assert!(bed.order("c2", "snapshot ../x").await.starts_with("failed"));
        assert_eq!(bed.order("c2", "snapshot before-1.35").await, "done");
        let then = notes(&bed);
        bed.kubernetes.delete("demo", "configmaps", "early");
        note(&bed, "late");
        bed.terminate("c1");
        bed.terminate("c2");
        if loses_disks {
            bed.edit(|site| site.disks.clear());
        }
        bed.launch(restoring(bed.control_plane("c4", 4), "missing"));
        bed.wait(3 * MINUTE).await;
        bed.assert_held_up("c4", "cannot read live/snapshots/missing.db.gz");

        let restorer = || {
            restoring(
                at_version(bed.control_plane("c3", 3), "1.33"),
                "before-1.35",
            )
        };
        bed.launch(restorer());
        bed.register("c3");
        bed.launch(at_version(bed.worker("w2", 2), "1.33"));
        bed.wait(5 * MINUTE).await;
        assert_eq!(notes(&bed), then);
        let readiness = ["c1", "c3", "w1", "w2"].map(|it| bed.node(it).unwrap().is_ready());
        assert_eq!(readiness, [false, true, true, true]);
        assert_eq!(bed.machines.members("demo").len(), 1);
        assert_eq!(bed.provider.clusters()[0].version, "1.33");
        assert_eq!(bed.kubernetes.monitor("demo").nodes("").most, 5);

        // With data on its disk, it does not restore again.
        note(&bed, "later");
        bed.terminate("c3");
        bed.launch(restorer());
        bed.wait(3 * MINUTE).await;
        assert!(bed.is_reachable());
        assert_eq!(notes(&bed).len(), 2);
        if !loses_disks {
            bed.launch(bed.control_plane("c2", 2));
            bed.wait(3 * MINUTE).await;
            bed.assert_held_up("c2", "permanently removed");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn objects_outlast_years_without_machines() {
    let bed = Bed::founded(3).await;
    note(&bed, "kept");
    let then = notes(&bed);
    bed.edit(|site| site.instances.clear());
    bed.wait(800 * DAY).await;
    for number in 1..=3 {
        bed.launch(bed.control_plane(&format!("c{number}"), number));
    }
    bed.launch(bed.worker("w1", 1));
    bed.wait(5 * MINUTE).await;
    bed.assert_ready("w1");
    assert!(bed.is_reachable());
    assert_eq!(
        (notes(&bed), bed.machines.initialisations("demo")),
        (then, 1)
    );
}
