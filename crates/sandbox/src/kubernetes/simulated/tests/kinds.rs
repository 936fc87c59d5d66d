//! Discovery, custom kinds, Secrets and metrics.

use super::*;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";

#[tokio::test(start_paused = true)]
async fn a_definition_serves_its_kind_until_its_objects_have_gone() {
    let bed = Bed::new().await;
    let versions = [("v1beta1", false), ("v1", true)]
        .map(|(name, storage)| json!({"name": name, "served": true, "storage": storage}));
    let mut definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": versions,
        },
    });
    assert_eq!(bed.apply(DEFINITIONS, &definition).0, 422);
    definition["metadata"]["name"] = json!("widgets.example.com");
    assert_eq!(bed.apply(DEFINITIONS, &definition).0, 201);
    let metadata = json!({"name": "w", "finalizers": ["example.com/hold"]});
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
    assert_eq!(bed.apply(WIDGETS, &widget).0, 404);
    assert_eq!(bed.get("/apis/example.com/v1").0, 404);
    wait(2).await;
    let status = &bed.all("customresourcedefinitions")[0]["status"];
    assert_eq!(status["conditions"][1]["type"], "Established");
    let found = &bed.get("/apis/example.com/v1").1["resources"][0];
    assert_eq!(
        json!([found["name"], found["kind"], found["namespaced"]]),
        json!(["widgets", "Widget", true])
    );
    let groups = bed.get("/apis").1;
    assert_eq!(
        groups["groups"].items().last().unwrap()["preferredVersion"]["groupVersion"],
        "example.com/v1"
    );
    assert_eq!(bed.apply(WIDGETS, &widget).0, 201);
    let older = bed.get("/apis/example.com/v1beta1/widgets").1;
    assert_eq!(older["items"][0]["apiVersion"], "example.com/v1beta1");

    bed.call(
        "DELETE",
        &format!("{DEFINITIONS}/widgets.example.com"),
        Value::Null,
    );
    assert!(bed.all("widgets")[0].is_deleting());
    assert_eq!(
        bed.call("POST", WIDGETS, json!({"metadata": {"name": "late"}}))
            .0,
        405
    );
    bed.kubernetes.patch(
        "demo",
        "widgets",
        "w",
        json!({"metadata": {"finalizers": null}}),
    );
    assert_eq!((bed.get(WIDGETS).0, bed.names(DEFINITIONS).len()), (404, 0));
}

#[tokio::test(start_paused = true)]
async fn every_discovered_kind_can_be_applied() {
    let bed = Bed::new().await;
    let groups = bed.get("/apis").1;
    let groups = groups["groups"].items().iter();
    let roots = groups.map(|it| format!("/apis/{}", it["preferredVersion"]["groupVersion"].text()));
    for root in roots.chain(["/api/v1".into()]) {
        let list = bed.get(&root).1;
        for resource in list["resources"].items() {
            let plural = resource["name"].text();
            if plural.contains('/') || plural == "customresourcedefinitions" {
                continue;
            }
            let place = if resource["namespaced"] == true {
                "namespaces/default/"
            } else {
                ""
            };
            let object = json!({
                "apiVersion": list["groupVersion"],
                "kind": resource["kind"],
                "metadata": {"name": "x"},
            });
            assert_eq!(
                bed.apply(&format!("{root}/{place}{plural}"), &object).0,
                201,
                "{plural}"
            );
        }
    }
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x"}, "stringData": {"a": "b"}});
    let stored = bed.apply("/api/v1/namespaces/default/secrets", &secret).1;
    assert_eq!(
        json!([stored["data"], stored["stringData"]]),
        json!([{"a": "Yg=="}, null])
    );
}

#[tokio::test(start_paused = true)]
async fn metrics_name_the_deprecated_apis() {
    let bed = Bed::new().await;
    assert!(!bed.read("/metrics").1.contains("deprecated"));
    bed.kubernetes
        .request_deprecated_api("demo", "batch/v1beta1", "cronjobs", "1.35");
    let labels = r#"group="batch",removed_release="1.35",resource="cronjobs",subresource="",version="v1beta1""#;
    let line = format!("\napiserver_requested_deprecated_apis{{{labels}}} 1\n");
    assert!(bed.read("/metrics").1.contains(&line));
    assert_eq!(
        bed.call_as("View", "GET", "/metrics", Value::Null)
            .unwrap()
            .0,
        403
    );
}
