//! Installing, editing and mending.

use clusterwright_lifecycle::{Approval, SavedPlan};
use clusterwright_testbed::is_installed;
use serde_json::{Value, json};

use super::{Folder, core, definition, job, widget, with_platform};
use crate::manifests::workload;
use crate::simulation::world::{World, fails_saying, file, input, lines, says};
use crate::simulation::yaml::with;

fn web() -> Value {
    workload("Deployment", "web", 2)
}

#[tokio::test(start_paused = true)]
async fn one_apply_takes_an_empty_account_to_a_working_platform() {
    let (world, folder) = (World::empty(), Folder::new());
    let facts = core(
        "ConfigMap",
        "facts",
        "data: {where: '${cluster.name} in ${cluster.region}', api: '${cluster.endpoint}', role: '${roles.nodes-general}',
                account: '${cluster.account}', script: 'echo ${HOME} $${cluster.name}'}",
    );
    let balancer = core(
        "Service",
        "web",
        "spec: {type: LoadBalancer, selector: {app: web}, ports: [port: 80]}",
    );
    let link = core(
        "ConfigMap",
        "link",
        "data: {url: 'http://${outputs.address}'}",
    );
    let files = with_platform(
        &file(),
        json!({
            // The custom object stands before its definition.
            "steps": [folder.step("base", &[widget(), definition(), facts]), folder.step("apps", &[web(), balancer]), folder.step("links", &[link])],
            "outputs": [{"name": "address", "object": {"kind": "Service", "name": "web"}}],
        }),
    );
    says(
        world.plan(&files).await,
        &[
            "create object/widget.example.com/default/one",
            "create object/configmap/default/link",
        ],
    );
    assert_eq!(world.cloud_writes(), 0);

    let applied = world.run().apply(&files).await.unwrap();
    let role = world
        .iam()
        .get_role()
        .role_name(world.get("iam-role/nodes-general").id);
    assert_eq!(
        world.object("deployments", "default/web").unwrap()["status"]["readyReplicas"],
        2
    );
    let address = applied.outputs[0].value.clone().unwrap();
    assert!(address.contains(".elb."), "{address}");
    assert_eq!(
        world.object("configmaps", "default/link").unwrap()["data"]["url"],
        format!("http://{address}")
    );
    assert_eq!(
        world.object("configmaps", "default/facts").unwrap()["data"],
        json!({
            "where": "demo in us-west-2", "api": world.cluster()["endpoint"], "account": applied.account,
            "role": role.send().await.unwrap().role.unwrap().arn,
            "script": "echo ${HOME} ${cluster.name}",
        })
    );
    assert_eq!(world.install(&files).await, [""; 0]);
    assert_eq!(world.stages().await, ["ready"; 3]);
    world.destroy_all().await;
}

#[tokio::test(start_paused = true)]
async fn what_is_deleted_or_edited_by_hand_shows_as_drift_and_is_restored() {
    let folder = Folder::new();
    let files = folder.apps(&[web(), core("ConfigMap", "settings", "data: {colour: blue}")]);
    let world = World::with(&files).await;
    let kubernetes = &world.sim.kubernetes;
    kubernetes.patch(
        "demo",
        "configmaps",
        "settings",
        json!({"data": {"colour": "red", "theirs": "stays"}}),
    );
    assert_eq!(world.stages().await, ["ready", "ready", "drifted"]);
    kubernetes.delete("demo", "deployments", "web");
    assert_eq!(world.stages().await, ["ready", "ready", "degraded"]);
    assert_eq!(
        world.install(&files).await,
        [
            "update object/configmap/default/settings data.colour",
            "create object/deployment/default/web"
        ]
    );
    assert_eq!(
        world.object("configmaps", "default/settings").unwrap()["data"],
        json!({"colour": "blue", "theirs": "stays"})
    );
    assert_eq!(world.stages().await, ["ready"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_once_for_each_version_of_it_even_if_it_removes_itself() {
    let folder = Folder::new();
    let migration = |image| {
        with(
            &job("migrate", image),
            "spec: {ttlSecondsAfterFinished: 30}",
        )
    };
    let world = World::with(&folder.apps(&[migration("app:1")])).await;
    assert_eq!(world.object("jobs", "default/migrate"), None);
    assert_eq!(
        world.install(&folder.apps(&[migration("app:1")])).await,
        [""; 0]
    );
    assert_eq!(
        world
            .install(&folder.apps(&[job("migrate", "app:2")]))
            .await,
        ["create object/job/default/migrate"]
    );
    assert_eq!(
        world
            .install(&folder.apps(&[job("migrate", "app:3")]))
            .await,
        ["replace object/job/default/migrate"]
    );
    assert_eq!(world.stages().await, ["ready"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_forgotten_platform_is_left_alone_until_it_is_pruned() {
    let folder = Folder::new();
    let world = World::with(&folder.apps(&[web()])).await;
    drop(folder);
    assert_eq!(world.apply(&file()).await, [""; 0]);
    assert_eq!(world.stages().await, ["ready"; 3]);

    let mut run = world.run();
    run.settings.prune = true;
    assert_eq!(
        lines(&run.apply(&file()).await.unwrap()),
        ["delete object/deployment/default/web"]
    );
    assert_eq!(
        world.object("configmaps", "kube-system/clusterwright-platform"),
        None
    );
    assert_eq!(world.stages().await, ["ready", "ready", "absent"]);
}

#[tokio::test(start_paused = true)]
async fn only_one_step_can_be_applied() {
    let folder = Folder::new();
    let files = |colour: &str| {
        let step = |name| {
            folder.step(
                name,
                &[core(
                    "ConfigMap",
                    name,
                    &format!("data: {{colour: {colour}}}"),
                )],
            )
        };
        with_platform(&file(), json!({"steps": [step("first"), step("second")]}))
    };
    let world = World::with(&files("blue")).await;
    let mut run = world.run();
    run.only = vec!["platform/second".parse().unwrap()];
    assert_eq!(
        lines(&run.apply(&files("red")).await.unwrap()),
        ["update object/configmap/default/second data.colour"]
    );
    says(world.run().status().await.unwrap().stages, &["ready"]);
    assert_eq!(
        world.install(&files("red")).await,
        ["update object/configmap/default/first data.colour"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_saved_plan_holds_only_for_the_manifests_that_it_was_made_from() {
    let (world, folder) = (World::empty(), Folder::new());
    let (given, run) = (input(&folder.apps(&[web()])), world.run());
    let session = run.session("demo").await.unwrap();
    let saved = SavedPlan::new(session.plan(&given, &[]).await.unwrap().plan, &given);

    folder.apps(&[workload("Deployment", "web", 3)]);
    fails_saying(
        session.review_saved(&given, &saved).await,
        &["manifests or charts have changed"],
    );
    folder.apps(&[web()]);
    let review = session.review_saved(&given, &saved).await.unwrap();
    session
        .apply(&given, &review, Approval::Saved(&saved))
        .await
        .unwrap();
    assert_eq!(world.hosts_of("web").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn mistakes_in_manifests_are_found_before_anything_is_made() {
    let (world, folder) = (World::empty(), Folder::new());
    let settings = |fields| core("ConfigMap", "settings", fields);
    for (objects, words) in [
        (
            vec![settings("data: {a: '${cluster.nmae}'}")],
            ["apps.yaml:", "cluster.name"],
        ),
        (
            vec![settings("data: {a: '${secrets.none}'}")],
            ["apps.yaml:", "there are no secrets"],
        ),
        (
            vec![settings("metadata: {name: null}")],
            ["apps.yaml:", "no `metadata.name`"],
        ),
        (
            vec![settings("metadata: {name: ../secrets/a}")],
            ["apps.yaml:", "no such name"],
        ),
        (
            vec![settings("data: {a: b}"), settings("data: {a: c}")],
            ["configmap/default/settings", "is given twice"],
        ),
    ] {
        fails_saying(world.run().apply(&folder.apps(&objects)).await, &words);
    }
    let missing = with_platform(
        &file(),
        json!({"steps": [{"name": "apps", "manifests": "nowhere"}]}),
    );
    fails_saying(
        world.run().apply(&missing).await,
        &["cannot read nowhere", "cluster.json:"],
    );
    assert_eq!(world.cloud_writes(), 0);

    world.apply(&file()).await;
    let misspelt = folder.apps(&[workload("deployment", "web", 1)]);
    fails_saying(
        world.run().plan(&misspelt).await,
        &["no kind deployment in apps/v1", "apps.yaml:1"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_folder_is_read_with_its_kustomizations_and_nothing_else() {
    if !is_installed("kubectl") {
        return;
    }
    let folder = Folder::new();
    let map = |name| core("ConfigMap", name, "data: {cluster: '${cluster.name}'}").to_string();
    let notes = folder.write("all/README.md", "not: [yaml");
    folder.write("all/.hidden/a.yaml", &map("hidden"));
    folder.write(
        "all/deep/er/b.YML",
        &format!("\u{feff}---\r\n{}\r\n---\r\n", map("plain")),
    );
    folder.write("all/overlay/base.yaml", &map("base"));
    folder.write(
        "all/overlay/kustomization.yaml",
        "namePrefix: my-\nresources: [base.yaml]",
    );
    let step = json!({"name": "apps", "namespace": "shop", "manifests": notes.parent()});
    let world = World::with(&file()).await;
    assert_eq!(
        world
            .install(&with_platform(&file(), json!({"steps": [step]})))
            .await,
        [
            "create object/configmap/shop/plain",
            "create object/configmap/shop/my-base"
        ]
    );
    assert_eq!(
        world.object("configmaps", "shop/my-base").unwrap()["data"]["cluster"],
        "demo"
    );
}

#[tokio::test(start_paused = true)]
async fn a_field_that_another_tool_writes_is_refused_until_the_step_yields_to_it() {
    let folder = Folder::new();
    let files = |colour| {
        folder.apps(&[core(
            "ConfigMap",
            "settings",
            &format!("data: {{a/policy: Ignore, colour: {colour}}}"),
        )])
    };
    let world = World::with(&files("blue")).await;
    world.sim.kubernetes.patch_as(
        "istiod",
        "demo",
        "configmaps",
        "settings",
        json!({"data": {"a/policy": "Fail"}}),
    );
    fails_saying(
        world.run().plan(&files("blue")).await,
        &["istiod writes data[a/policy]", "`yieldTo`"],
    );

    let mut yielding = files("red");
    yielding[1]["spec"]["steps"][0]["yieldTo"] = json!(["istiod"]);
    assert_eq!(
        world.install(&yielding).await,
        ["update object/configmap/default/settings data.colour"]
    );
    assert_eq!(
        world.object("configmaps", "default/settings").unwrap()["data"],
        json!({"a/policy": "Fail", "colour": "red"})
    );
    assert_eq!(world.stages().await, ["ready"; 3]);
}
