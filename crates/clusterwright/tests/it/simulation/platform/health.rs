//! A step is done when it works.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Folder, core, definition, job, widget, with_platform};
use crate::manifests::workload;
use crate::simulation::world::{World, fails_saying, file, pass, says, until};
use crate::simulation::yaml::with;

const CRASHING: &str =
    "spec: {template: {metadata: {annotations: {sandbox.clusterwright.io/crash: no database}}}}";

#[tokio::test(start_paused = true)]
async fn a_pod_in_trouble_fails_its_step_soon_and_a_fix_lets_the_run_go_on() {
    let container = |fields: &str| {
        format!("spec: {{template: {{spec: {{containers: [{{name: web, {fields}}}]}}}}}}")
    };
    let troubles = [
        (
            CRASHING.to_owned(),
            ["is in a crash loop", "| no database"],
            60,
        ),
        (
            container("image: nowhere.invalid/web"),
            ["cannot pull the image", "nowhere.invalid/web"],
            60,
        ),
        (
            container("image: web, resources: {requests: {cpu: 64}}"),
            ["fits no node", "cpu"],
            90,
        ),
    ];
    for kind in ["Deployment", "StatefulSet"] {
        for (trouble, [reason, detail], seconds) in &troubles {
            let (world, folder) = (World::with(&file()).await, Folder::new());
            let files = |web: Value| {
                let steps = [
                    folder.step("apps", &[web]),
                    folder.step("later", &[core("ConfigMap", "later", "{}")]),
                ];
                with_platform(&file(), json!({"steps": steps}))
            };
            let (web, started) = (workload(kind, "web", 2), Instant::now());
            fails_saying(
                world.run().apply(&files(with(&web, trouble))).await,
                &["platform/apps", "pod default/web-", reason, detail],
            );
            assert!(
                started.elapsed() < Duration::from_secs(*seconds),
                "{:?}",
                started.elapsed()
            );
            assert_eq!(world.object("configmaps", "default/later"), None);
            let status = world.run().status().await.unwrap();
            says(
                status.platform,
                &["DEGRADED", "PENDING", "pod default/web-"],
            );

            world.install(&files(web)).await;
            assert_eq!(world.stages().await, ["ready"; 3]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_edit_fails_although_the_old_pods_still_serve_and_so_does_a_rerun() {
    let (web, folder) = (workload("Deployment", "web", 2), Folder::new());
    let world = World::with(&folder.apps(std::slice::from_ref(&web))).await;
    let files = folder.apps(&[with(&web, CRASHING)]);
    for _ in 0..2 {
        fails_saying(world.run().apply(&files).await, &["crash loop"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_job_shows_its_log_and_runs_again() {
    let (world, folder) = (World::with(&file()).await, Folder::new());
    let fleeting = with(&job("migrate", "app"), "spec: {ttlSecondsAfterFinished: 0}");
    let files = folder.apps(&[with(&fleeting, CRASHING)]);
    fails_saying(
        world.run().apply(&files).await,
        &["job/default/migrate has failed", "| no database"],
    );
    assert_eq!(
        world.plan(&files).await,
        ["replace object/job/default/migrate"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_step_that_never_works_ends_at_its_timeout_unless_it_is_not_waited_for() {
    let (world, folder) = (World::with(&file()).await, Folder::new());
    let unready = "spec: {template: {metadata: {annotations: {sandbox.clusterwright.io/never-ready: 'true'}}}}";
    let web = with(&workload("Deployment", "web", 2), unready);
    let mut files = folder.apps(std::slice::from_ref(&web));
    files[1]["spec"]["steps"][0]["timeout"] = json!("3m");
    fails_saying(
        world.run().apply(&files).await,
        &["after 180 seconds", "has 0 of 2 pods ready"],
    );
    world
        .install(&folder.apps(&[with(
            &web,
            "metadata: {annotations: {clusterwright.io/wait: 'false'}}",
        )]))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_custom_object_is_judged_by_the_status_that_its_controller_gives_it() {
    let (world, folder) = (World::with(&file()).await, Folder::new());
    let controller = async {
        until(|| world.object("widgets.example.com", "default/one").is_some()).await;
        pass(Duration::from_secs(3)).await;
        let stalled = json!({"type": "Stalled", "status": "True", "message": "no such size"});
        world.sim.kubernetes.patch(
            "demo",
            "widgets",
            "one",
            json!({"status": {"conditions": [stalled]}}),
        );
    };
    let run = world.run();
    let (failure, ()) = tokio::join!(
        run.apply(&folder.apps(&[definition(), widget()])),
        controller
    );
    fails_saying(
        failure,
        &["widget.example.com/default/one has failed: no such size"],
    );
}
