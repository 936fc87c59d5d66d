//! Every kind of call that a cluster's life takes, against its cloud's own description of the API.

use clusterwright_testbed::check_exchanges;
use serde_json::json;

use super::farm::{Cloud, Farm, TRUSTED, edited, with_pool};

on_both_clouds!(every_call_and_reply_fits_the_clouds_own_model);

async fn every_call_and_reply_fits_the_clouds_own_model(cloud: Cloud) {
    let farm = Farm::empty(cloud);
    let sim = &farm.world.sim;
    sim.cloud.record_exchanges();
    sim.gce.record_exchanges();
    let mut run = farm.run();
    run.settings.wishes.temporary_access = "192.0.2.1/32".parse().ok();
    run.apply(&cloud.file()).await.unwrap();

    farm.open_api_to_all(TRUSTED).await;
    let disks = json!([{"size": 20, "mountPath": "/data"}]);
    let file = edited(
        &cloud.file(),
        json!({"controlPlane": {"publicAddresses": true}}),
    );
    farm.apply(&with_pool(
        &file,
        json!({"spot": true, "size": 1, "disks": disks}),
    ))
    .await;
    farm.status().await;
    farm.run().pause(&file).await.unwrap();
    farm.run().resume(&file).await.unwrap();
    farm.destroy_all().await;
    match cloud {
        Cloud::Ec2 => check_exchanges(
            "check_wire.py",
            "botocore",
            &sim.cloud.exchanges_as_json_lines(),
        ),
        Cloud::Gce => check_exchanges(
            "check_gce_wire.py",
            "googleapiclient",
            &sim.gce.exchanges_as_json_lines(),
        ),
    }
}
