//! Pods that crash, lack an image, fit nowhere or finish, and what their workloads say of it.

use super::*;
use crate::kubernetes::scripted::{crashing, job};

fn log(bed: &Bed, app: &str, query: &str) -> (u16, String) {
    let pod = bed.pods(app).remove(0);
    bed.read(&format!(
        "/api/v1/namespaces/default/pods/{}/log?{query}",
        pod.name()
    ))
}

#[tokio::test(start_paused = true)]
async fn a_crashing_pod_restarts_and_keeps_its_log() {
    let bed = Bed::new().await;
    bed.kubernetes.create(
        "demo",
        workload("Deployment", "web", 1, crashing("one\ntwo")),
    );
    wait(15).await;
    let pod = bed.pods("web").remove(0);
    let container = &pod["status"]["containerStatuses"][0];
    assert!(!pod.is_ready());
    assert_eq!(container["restartCount"], 2);
    assert_eq!(container["state"]["waiting"]["reason"], "CrashLoopBackOff");
    assert_eq!(container["lastState"]["terminated"]["exitCode"], 1);
    assert_eq!(
        log(&bed, "web", "previous=true&tailLines=1"),
        (200, "two\n".into())
    );
    assert_eq!(log(&bed, "web", "container=other").0, 400);
    wait(600).await;
    let status = bed
        .get("/apis/apps/v1/namespaces/default/deployments/web")
        .1["status"]
        .take();
    assert_eq!(status["unavailableReplicas"], 1);
    assert_eq!(
        status["conditions"][1]["reason"],
        "ProgressDeadlineExceeded"
    );
}

#[tokio::test(start_paused = true)]
async fn a_pod_says_why_it_is_pending() {
    let bed = Bed::new().await;
    let with = |container: Value| json!({"spec": {"containers": [container]}});
    let (lost, large) = (
        with(json!({"name": "a", "image": "registry.invalid/a:1"})),
        with(json!({"name": "a", "resources": {"requests": {"cpu": "64"}}})),
    );
    bed.kubernetes
        .create("demo", workload("Deployment", "lost", 1, lost));
    bed.kubernetes
        .create("demo", workload("Deployment", "large", 1, large));
    for reason in ["ErrImagePull", "ImagePullBackOff", "ImagePullBackOff"] {
        wait(4).await;
        let status = &bed.pods("lost")[0]["status"];
        assert_eq!(status["phase"], "Pending");
        assert_eq!(
            status["containerStatuses"][0]["state"]["waiting"]["reason"],
            reason
        );
    }
    assert_eq!(log(&bed, "lost", "").0, 400);
    assert_eq!(
        bed.pods("large")[0]["status"]["conditions"][0]["message"],
        "0/2 nodes are available: 2 Insufficient cpu."
    );
}

#[tokio::test(start_paused = true)]
async fn jobs_end_as_their_pod_does() {
    let bed = Bed::new().await;
    let mut good = job("good", json!({}));
    good["spec"]["ttlSecondsAfterFinished"] = json!(60);
    bed.run([good, job("bad", crashing("no"))]).await;
    let ends = bed
        .all("jobs")
        .into_iter()
        .map(|it| it["status"]["conditions"][0]["type"].clone());
    assert_eq!(Vec::from_iter(ends), ["Failed", "Complete"]);
    assert_eq!(log(&bed, "bad", ""), (200, "no\n".into()));
    let jobs = "/apis/batch/v1/namespaces/default/jobs";
    assert_eq!(
        bed.call(
            "PATCH",
            &format!("{jobs}/bad"),
            json!({"spec": {"template": crashing("other")}})
        )
        .0,
        422
    );
    wait(60).await;
    assert_eq!(
        (bed.names(jobs), bed.pods("good").len()),
        (vec!["bad".into()], 0)
    );
}

#[tokio::test(start_paused = true)]
async fn a_stateful_set_rolls_to_its_new_template() {
    let bed = Bed::new().await;
    bed.run([workload("StatefulSet", "db", 2, json!({}))]).await;
    let state = || {
        let status = &bed.all("statefulsets")[0]["status"];
        let is_level = status["currentRevision"] == status["updateRevision"];
        json!([
            status["observedGeneration"],
            status["updatedReplicas"],
            status["readyReplicas"],
            is_level
        ])
    };
    assert_eq!(state(), json!([1, 2, 2, true]));
    let restart = json!({"spec": {"template": {"metadata": {"annotations": {"at": "now"}}}}});
    bed.kubernetes.patch("demo", "statefulsets", "db", restart);
    assert_eq!(state(), json!([2, 0, 1, false]));
    wait(30).await;
    assert_eq!(state(), json!([2, 2, 2, true]));
}
