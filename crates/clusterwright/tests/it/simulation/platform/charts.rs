//! Helm's charts.

use clusterwright_testbed::is_installed;
use serde_json::{Value, json};

use super::{Folder, core, job, with_platform};
use crate::manifests::workload;
use crate::simulation::world::{World, fails_saying, file, lines, says};
use crate::simulation::yaml::with;

/// The usual cluster with a release of a chart that has these templates.
fn release(folder: &Folder, templates: &[String], values: Value) -> Value {
    let chart = folder.write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    );
    folder.write("chart/templates/all.yaml", &templates.join("\n---\n"));
    let lower = folder.write("lower.yaml", "{colour: red, size: small}");
    let chart =
        json!({"name": "web", "chart": chart.parent(), "valuesFiles": [lower], "values": values});
    with_platform(
        &file(),
        json!({"steps": [{"name": "apps", "namespace": "shop", "charts": [chart]}]}),
    )
}

#[tokio::test(start_paused = true)]
async fn values_reach_a_chart_as_text_and_what_it_makes_up_is_kept() {
    if !is_installed("helm") {
        return;
    }
    let folder = Folder::new();
    let templates = [
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {{ toJson .Values }} }"
            .to_owned(),
        core(
            "Secret",
            "web",
            "stringData: {key: '{{ randAlphaNum 16 }}', colour: '{{ .Values.colour }}'}",
        )
        .to_string(),
    ];
    let odd = "a,b=c: \"{{ x }}\" $(y)\n";
    let files = |colour| {
        release(
            &folder,
            &templates,
            json!({"colour": colour, "odd": odd, "cluster": "${cluster.name}"}),
        )
    };
    let world = World::with(&files("blue")).await;
    assert_eq!(
        world.object("configmaps", "shop/web").unwrap()["data"],
        json!({"colour": "blue", "size": "small", "odd": odd, "cluster": "demo"})
    );
    let key = || world.object("secrets", "shop/web").unwrap()["data"]["key"].clone();
    let first = key();
    assert_eq!(
        world.install(&files("green")).await,
        [
            "update object/secret/shop/web data.colour",
            "update object/configmap/shop/web data.colour"
        ]
    );
    assert_eq!(key(), first);
    assert_eq!(world.stages().await, ["ready"; 3]);
}

#[tokio::test(start_paused = true)]
async fn hooks_run_around_a_release_and_only_when_it_changes() {
    if !is_installed("helm") {
        return;
    }
    let folder = Folder::new();
    let hook = |name, events| {
        with(
            &job(name, "app"),
            &format!("metadata: {{annotations: {{helm.sh/hook: '{events}'}}}}"),
        )
        .to_string()
    };
    let mut web = workload("Deployment", "web", 1);
    web["metadata"] = json!({"name": "web", "labels": {"colour": "{{ .Values.colour }}"}});
    let templates = [
        hook("after", "post-install"),
        web.to_string(),
        hook("before", "pre-install,pre-upgrade"),
        hook("never", "pre-delete"),
    ];
    let files = |colour| release(&folder, &templates, json!({"colour": colour}));
    let world = World::with(&file()).await;
    assert_eq!(
        world.install(&files("blue")).await,
        [
            "create object/job/shop/before",
            "create object/deployment/shop/web",
            "create object/job/shop/after"
        ]
    );
    let time = |plural, name, field: &str| {
        world
            .object(plural, name)
            .unwrap()
            .pointer(field)
            .unwrap()
            .to_string()
    };
    let made = time("deployments", "shop/web", "/metadata/creationTimestamp");
    assert!(time("jobs", "shop/before", "/status/completionTime") <= made);
    assert!(made <= time("jobs", "shop/after", "/metadata/creationTimestamp"));
    says(
        world.install(&files("green")).await,
        &[
            r#"["replace object/job/shop/before","update object/deployment/shop/web metadata.labels.colour"]"#,
        ],
    );
}

#[tokio::test(start_paused = true)]
async fn a_chart_that_refuses_its_values_stops_the_run_before_anything_is_made() {
    if !is_installed("helm") {
        return;
    }
    let (world, folder) = (World::empty(), Folder::new());
    let files = release(
        &folder,
        &[r#"{{ required "give a host" .Values.host }}"#.to_owned()],
        json!({}),
    );
    fails_saying(
        world.run().apply(&files).await,
        &["give a host", "cluster.json:"],
    );
    assert_eq!(world.cloud_writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn what_a_chart_makes_up_stays_alike_in_all_its_places() {
    if !is_installed("helm") {
        return;
    }
    let folder = Folder::new();
    let mut web = with(
        &workload("Deployment", "web", 1),
        "spec: {template: {metadata: {annotations: {checksum: '{{ randAlpha 9 }}'}}}}",
    );
    web["metadata"] = json!({"name": "web"});
    let templates = [
        format!(
            "{{{{ $ca := randAlpha 20 }}}}\n{}",
            core(
                "ConfigMap",
                "bundle",
                "data: {ca: '{{ $ca | b64enc }}', since: '{{ now | unixEpoch }}'}"
            )
        ),
        core("Secret", "authority", "data: {ca: '{{ $ca | b64enc }}'}").to_string(),
        web.to_string(),
    ];
    let files = |colour| release(&folder, &templates, json!({"colour": colour}));
    let world = World::with(&files("blue")).await;
    for (plural, name) in [("configmaps", "shop/bundle"), ("secrets", "shop/authority")] {
        world.sim.kubernetes.delete("demo", plural, name);
        world.install(&files("blue")).await;
        let ca = |plural, name| world.object(plural, name).unwrap()["data"]["ca"].clone();
        assert_eq!(
            ca("configmaps", "shop/bundle"),
            ca("secrets", "shop/authority")
        );
    }
    let edited = world.run().plan(&files("green")).await.unwrap();
    assert_eq!(
        lines(&edited),
        ["update object/deployment/shop/web spec.template.metadata.annotations.checksum"]
    );
    says(
        edited.warnings,
        &["secret/shop/authority", "keeps its live value"],
    );
    world.install(&files("green")).await;
}
