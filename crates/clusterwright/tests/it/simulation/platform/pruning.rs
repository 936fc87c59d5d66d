//! Objects that leave the files.

use clusterwright_nodes::Precious;
use serde_json::json;

use super::{Folder, core, definition, widget, with_platform};
use crate::manifests::workload;
use crate::simulation::world::{World, file, lines, says};

#[tokio::test(start_paused = true)]
async fn what_may_hold_data_goes_only_on_request() {
    let folder = Folder::new();
    let kept = core("ConfigMap", "kept", "{}");
    let claim = core(
        "PersistentVolumeClaim",
        "data",
        "{metadata: {annotations: {clusterwright.io/wait: 'false'}}, spec: {resources: {requests: {storage: 1Gi}}}}",
    );
    let all = [
        kept.clone(),
        workload("Deployment", "web", 1),
        claim,
        core("Namespace", "spare", "{}"),
        definition(),
        widget(),
    ];
    let world = World::with(&folder.apps(&all)).await;

    let files = folder.apps(&[kept]);
    says(
        world.run().plan(&files).await.unwrap().warnings,
        &[
            "--allow-prune claims",
            "--allow-prune namespaces",
            "--allow-prune crds",
        ],
    );
    assert_eq!(
        world.install(&files).await,
        [
            "delete object/widget.example.com/default/one",
            "delete object/deployment/default/web"
        ]
    );
    for (sort, deleted) in [
        (Precious::Claims, "persistentvolumeclaim/default/data"),
        (Precious::Namespaces, "namespace/spare"),
        (
            Precious::Crds,
            "customresourcedefinition/widgets.example.com",
        ),
    ] {
        let mut run = world.run();
        run.settings.wishes.allow_prune = [sort].into();
        assert_eq!(
            lines(&run.apply(&files).await.unwrap()),
            [format!("delete object/{deleted}")]
        );
    }
    assert_eq!(world.run().plan(&files).await.unwrap().warnings, [""; 0]);
    assert_eq!(world.object("persistentvolumeclaims", "default/data"), None);
}

#[tokio::test(start_paused = true)]
async fn a_namespace_that_the_platform_still_uses_is_never_pruned() {
    let folder = Folder::new();
    let settings = core("ConfigMap", "settings", "metadata: {namespace: shop}");
    let world =
        World::with(&folder.apps(&[core("Namespace", "shop", "{}"), settings.clone()])).await;
    let mut run = world.run();
    run.settings.wishes.allow_prune = [Precious::Namespaces].into();
    let applied = run.apply(&folder.apps(&[settings])).await.unwrap();
    assert_eq!(lines(&applied), [""; 0]);
    says(applied.warnings, &["would delete configmap/shop/settings"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_was_there_before_only_loses_the_platforms_fields() {
    let (world, folder) = (World::with(&file()).await, Folder::new());
    world
        .sim
        .kubernetes
        .create("demo", core("ConfigMap", "shared", "data: {theirs: a}"));
    let own = core("ConfigMap", "own", "{}");
    world
        .install(&folder.apps(&[own.clone(), core("ConfigMap", "shared", "data: {ours: b}")]))
        .await;
    assert_eq!(
        world.install(&folder.apps(&[own])).await,
        ["update object/configmap/default/shared"]
    );
    assert_eq!(
        world.object("configmaps", "default/shared").unwrap()["data"],
        json!({"theirs": "a"})
    );
}

#[tokio::test(start_paused = true)]
async fn an_object_that_moves_to_another_step_stays_the_same_object() {
    let folder = Folder::new();
    let [one, two, moving] = ["one", "two", "moving"].map(|it| core("ConfigMap", it, "{}"));
    let files = |steps: [(&str, &[&serde_json::Value]); 2]| {
        let steps = steps.map(|(name, objects)| {
            folder.step(name, &Vec::from_iter(objects.iter().copied().cloned()))
        });
        with_platform(&file(), json!({"steps": steps}))
    };
    let world = World::with(&files([("a", &[&one, &moving]), ("b", &[&two])])).await;
    let before = world.object("configmaps", "default/moving").unwrap();
    for steps in [
        [("a", &[&one][..]), ("b", &[&two, &moving])],
        [("renamed", &[&moving, &one]), ("b", &[&two])],
    ] {
        assert_eq!(world.install(&files(steps)).await, [""; 0]);
        assert_eq!(
            world.object("configmaps", "default/moving").as_ref(),
            Some(&before)
        );
    }
}
