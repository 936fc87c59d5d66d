//! Machines of different versions.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_cluster_has_the_version_of_its_oldest_api_server() {
    let bed = Bed::founded(1).await;
    let state = || {
        let proxy = bed.kubernetes.objects("demo", "daemonsets").remove(0);
        let image = proxy["spec"]["template"]["spec"]["containers"][0]["image"].text();
        [
            bed.provider.clusters().remove(0).version,
            image.split_once(':').unwrap().1.to_owned(),
        ]
    };
    for (number, version) in [(2, "1.35.1"), (3, "1.36"), (4, "1.33")] {
        bed.launch(at_version(
            bed.control_plane(&format!("c{number}"), number),
            version,
        ));
    }
    for (number, version) in [(1, "1.35.1"), (2, "1.30")] {
        bed.launch(at_version(
            bed.worker(&format!("w{number}"), number),
            version,
        ));
    }
    bed.wait(5 * MINUTE).await;
    bed.assert_ready("c2");
    bed.assert_held_up("c3", "control plane version >= 1.35.0");
    bed.assert_held_up("c4", "greater than kubeadm version");
    bed.assert_held_up("w1", "higher than the control plane version");
    bed.assert_held_up("w2", "lower than kubeadm can support");
    assert_eq!(state(), ["1.34", "v1.34.3"]);

    bed.terminate("c3");
    bed.register("c2");
    assert_eq!(bed.order("c1", "retire").await, "done");
    assert_eq!(bed.order("c2", "publish").await, "done");
    bed.wait(2 * MINUTE).await;
    assert_eq!(state(), ["1.35", "v1.35.1"]);
    assert_eq!(
        bed.node("w1").unwrap()["status"]["nodeInfo"]["kubeletVersion"],
        "v1.35.1"
    );
}
