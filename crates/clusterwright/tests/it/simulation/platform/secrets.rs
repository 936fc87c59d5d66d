//! Secrets are made once, and shown only on request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Folder, core, with_platform};
use crate::manifests::workload;
use crate::simulation::world::{World, fails_saying, file, says};
use crate::simulation::yaml::with;

fn files(folder: &Folder, token: &str) -> Value {
    let secret = core(
        "Secret",
        "login",
        &format!("stringData: {{password: '${{secrets.admin}}', token: {token}}}"),
    );
    let careless = core(
        "ConfigMap",
        "careless",
        "data: {url: 'db://admin:${secrets.admin}@db'}",
    );
    with_platform(
        &file(),
        json!({
            "secrets": [{"name": "admin", "length": 20}],
            "steps": [folder.step("apps", &[secret, careless])],
            "outputs": [{"name": "password", "value": "${secrets.admin}"}, {"name": "user", "value": "admin@${cluster.name}"}],
        }),
    )
}

impl World {
    async fn password(&self) -> String {
        let mut run = self.run();
        run.settings.shows_secrets = true;
        let platform = run.status().await.unwrap().platform.unwrap();
        platform.outputs[0].value.clone().unwrap()
    }

    /// All that the record's bucket holds.
    async fn stored(&self) -> String {
        let (s3, mut stored) = (aws_sdk_s3::Client::new(&self.config()), Vec::new());
        for object in self.all("object") {
            let (bucket, key) = object.id.split_once('/').unwrap();
            let reply = s3
                .get_object()
                .bucket(bucket)
                .key(key)
                .send()
                .await
                .unwrap();
            stored.extend(reply.body.collect().await.unwrap().to_vec());
        }
        String::from_utf8(stored).unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn no_plan_event_status_or_record_holds_a_secret() {
    let (world, folder) = (World::empty(), Folder::new());
    let run = world.run();
    let mut seen = vec![json!(
        run.apply(&files(&folder, "first-token")).await.unwrap()
    )];
    let password = world.password().await;
    assert!(password.len() == 20 && password.chars().all(|it| it.is_ascii_alphanumeric()));
    let stored = &world.object("secrets", "default/login").unwrap()["data"]["password"];
    assert_eq!(*stored, BASE64_STANDARD.encode(&password));

    world.sim.kubernetes.patch(
        "demo",
        "configmaps",
        "careless",
        json!({"data": {"url": format!("{password}!")}}),
    );
    seen.push(json!(run.status().await.unwrap()));
    seen.push(json!(
        run.apply(&files(&folder, "second-token")).await.unwrap()
    ));
    says(&seen[2], &["data.token", "(new secret)", "admin@demo"]);
    let session = run.session("demo").await.unwrap();
    let history = session.history().await.unwrap();
    for revision in &history {
        seen.push(json!(session.manifests(revision).await.unwrap().unwrap()));
    }
    let seen = format!("{seen:?} {:?} {}", run.events(), world.stored().await);
    says(&seen, &["clusterwright.io/encrypted:"]);
    for secret in [&*password, "first-token", "second-token"] {
        assert!(
            !seen.contains(secret) && !seen.contains(&BASE64_STANDARD.encode(secret)),
            "{secret} in {seen}"
        );
    }
    assert_eq!(world.password().await, password);

    let mut run = world.run();
    run.settings.shows_secrets = true;
    let first = run
        .session("demo")
        .await
        .unwrap()
        .manifests(&history[0])
        .await
        .unwrap();
    says(first, &[&BASE64_STANDARD.encode("first-token"), &password]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_outlives_its_platform_and_the_record_and_is_never_silently_made_anew() {
    let folder = Folder::new();
    let files = files(&folder, "token");
    let world = World::with(&files).await;
    let password = world.password().await;
    let mut removal = world.run();
    removal.settings.prune = true;
    removal.apply(&file()).await.unwrap();
    world.install(&files).await;
    world.lose_the_record().await;
    world.install(&files).await;
    assert_eq!(world.password().await, password);

    world
        .sim
        .kubernetes
        .delete("demo", "secrets", "kube-system/clusterwright-platform");
    fails_saying(
        world.run().apply(&files).await,
        &["the platform's secrets with it", "Restore it"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_a_log_is_blotted_out() {
    let (world, folder) = (World::with(&file()).await, Folder::new());
    let crashing = "spec: {template: {metadata: {annotations: {sandbox.clusterwright.io/crash: 'bad login ${secrets.admin}'}}}}";
    let mut files = folder.apps(&[with(&workload("Deployment", "web", 1), crashing)]);
    files[1]["spec"]["secrets"] = json!([{"name": "admin"}]);
    fails_saying(world.run().apply(&files).await, &["| bad login (secret)"]);
}
