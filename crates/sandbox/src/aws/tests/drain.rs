//! A managed group's update under real disruption budgets, with Kubernetes in memory.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::Client;
use crate::SimulatedKubernetes;
use crate::kubernetes::scripted::{budget, workload};

/// Updates the group `g`, and returns how that ended and how many minutes it took.
async fn update(aws: &Client, kubernetes: &SimulatedKubernetes, force: bool) -> (Value, u64) {
    aws.cloud.publish_images();
    let update = aws.post(
        "/clusters/c/node-groups/g/update-version",
        json!({"force": force}),
    );
    let route = format!(
        "GET /clusters/c/updates/{}?nodegroupName=g",
        update.text("/update/id")
    );
    for turn in 0..1000 {
        kubernetes.sync();
        let update = aws.eks(&route).at("/update");
        if update["status"] != "InProgress" {
            advance(Duration::from_mins(2)).await;
            return (
                json!([update["status"], update["errors"][0]["errorCode"]]),
                turn / 6,
            );
        }
        advance(Duration::from_secs(10)).await;
    }
    panic!("the update should end");
}

#[tokio::test(start_paused = true)]
async fn budgets_hold_unless_the_update_is_forced() {
    let aws = Client::new();
    let cluster = aws.cluster(json!({})).await;
    let kubernetes = SimulatedKubernetes::new(Arc::new(aws.cloud.clone()));
    kubernetes.sync();
    cluster.add_group("g", json!({})).await;
    kubernetes.create("c", workload("Deployment", "web", 4, json!({})));
    kubernetes.create("c", budget("web", json!({"maxUnavailable": 1})));
    assert_eq!(
        update(&aws, &kubernetes, false).await.0,
        json!(["Successful", null])
    );

    let strict = json!({"spec": {"maxUnavailable": 0}});
    kubernetes.patch("c", "poddisruptionbudgets", "web", strict);
    let before = cluster.instances();
    let (outcome, minutes) = update(&aws, &kubernetes, false).await;
    assert_eq!(outcome, json!(["Failed", "PodEvictionFailure"]));
    assert!((15..20).contains(&minutes), "{minutes}");
    assert_eq!(cluster.instances(), before);
    assert!(
        kubernetes
            .objects("c", "nodes")
            .iter()
            .all(|it| it["spec"]["unschedulable"].is_null())
    );
    assert_eq!(kubernetes.pods_lost("c"), [""; 0]);
    assert_eq!(kubernetes.monitor("c").broken_budgets, []);

    assert_eq!(
        update(&aws, &kubernetes, true).await.0,
        json!(["Successful", null])
    );
    assert_eq!(kubernetes.pods_lost("c").len(), 4);
}
