//! Pods that crash, lack an image or finish, as real controllers see them.

use serde_json::json;

use super::*;
use crate::kubernetes::scripted::{crashing, job, workload};

#[tokio::test]
async fn pods_crash_lack_images_and_finish() {
    let Some((bed, tools)) = cluster().await else {
        return;
    };
    let kubectl = Kubectl(&bed, tools);
    let items = [
        workload("Deployment", "web", 1, crashing("no")),
        job("bad", crashing("no")),
        job("good", json!({})),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    fs::write(bed.folder.path().join("list.json"), list.to_string()).unwrap();
    kubectl.expect("create -f list.json", "good created").await;
    kubectl
        .expect("run lost --image=registry.invalid/a", "created")
        .await;
    for (objects, path, wanted) in [
        (
            "pods -l app=web",
            "{..restartCount},{..waiting.reason},{..exitCode}",
            "2,CrashLoopBackOff,1",
        ),
        ("pod/lost", "{..waiting.reason}", "ImagePullBackOff"),
        ("job/good", "{.status.conditions[-1].type}", "Complete"),
        ("job/bad", "{.status.conditions[-1].type}", "Failed"),
    ] {
        kubectl.await_value(objects, path, wanted).await;
    }
    bed.stop.cancel();
    bed.host.await.unwrap();
}
