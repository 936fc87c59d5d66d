use super::*;
use crate::object::normalise;
use crate::values::{HIDDEN, Values};

fn object(mut manifest: Value) -> Object {
    normalise(&mut manifest);
    Object::new(manifest, "app.yaml:1".to_owned())
}

fn deployment(container: Value) -> Object {
    object(json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"replicas": 2, "template": {"spec": {"hostNetwork": false, "containers": [container]}}},
    }))
}

fn web() -> Value {
    json!({"name": "web", "image": "web:1", "ports": [{"containerPort": 80}], "resources": {"requests": {"memory": "1024Mi"}}})
}

/// `deployment(web())` as a server keeps it, with a sidecar that someone else has added.
fn live() -> Value {
    let container = json!({
        ".": {}, "f:name": {}, "f:image": {}, "f:resources": {"f:requests": {"f:memory": {}}},
        "f:ports": {r#"k:{"containerPort":80,"protocol":"TCP"}"#: {".": {}, "f:containerPort": {}}},
    });
    let pod = |name: &str, owned: Value| json!({"f:spec": {"f:containers": {format!(r#"k:{{"name":"{name}"}}"#): owned}}});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {
            "name": "web", "namespace": "shop", "annotations": {DIGEST_ANNOTATION: deployment(web()).digest()},
            "managedFields": [
                {"manager": "clusterwright", "operation": "Apply", "fieldsV1": {
                    "f:metadata": {"f:annotations": {format!("f:{DIGEST_ANNOTATION}"): {}}},
                    "f:spec": {"f:replicas": {}, "f:template": pod("web", container)},
                }},
                {"manager": "mesh", "operation": "Update", "fieldsV1": {"f:spec": {"f:template": pod("proxy", json!({}))}}},
            ],
        },
        "spec": {"replicas": 2, "template": {"spec": {"dnsPolicy": "ClusterFirst", "containers": [
            {"name": "proxy", "image": "proxy:1"},
            {"name": "web", "image": "web:1", "ports": [{"containerPort": 80, "protocol": "TCP"}], "resources": {"requests": {"memory": "1Gi"}}},
        ]}}},
    })
}

fn lines(object: &Object, live: &Value, values: &Values) -> Vec<String> {
    let change = compare(object, Some(live), false, &[])
        .unwrap()
        .to_change(object, "apps", values);
    change
        .fields
        .iter()
        .map(|it| format!("{}: {} {}", it.field, it.before, it.after))
        .collect()
}

#[test]
fn defaults_other_spellings_and_others_additions_are_no_difference() {
    assert!(compare(&deployment(web()), Some(&live()), false, &[]).is_none());
}

#[test]
fn an_edit_shows_what_it_changes_adds_and_removes() {
    let edited = deployment(
        json!({"name": "web", "image": "web:2", "ports": [{"containerPort": 53, "protocol": "UDP"}]}),
    );
    let mut found = lines(&edited, &live(), &Values::default());
    found
        .iter_mut()
        .for_each(|it| *it = it.replace("spec.template.spec.containers[web].", ""));
    found.sort();
    assert_eq!(found.len(), 4, "{found:#?}");
    assert_eq!(found[0], r#"image: "web:1" "web:2""#);
    assert!(
        found[1].starts_with("ports[53,UDP]: null {") && found[2].starts_with("ports[80,TCP]: {")
    );
    assert_eq!(found[3], r#"resources.requests.memory: "1Gi" null"#);
}

#[test]
fn a_field_that_changed_hands_is_drift_unless_a_tool_has_it() {
    for (manager, is_rival) in [("kubectl", false), ("kube-controller-manager", true)] {
        let mut live = live();
        live["spec"]["replicas"] = json!(5);
        let managers = live["metadata"]["managedFields"].as_array_mut().unwrap();
        managers[0]["fieldsV1"]["f:spec"]
            .as_object_mut()
            .unwrap()
            .remove("f:replicas");
        managers.push(json!({"manager": manager, "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}}));
        let wanted = deployment(web());
        assert_eq!(
            lines(&wanted, &live, &Values::default()),
            ["spec.replicas: 5 2"]
        );
        assert_eq!(
            compare(&wanted, Some(&live), false, &[])
                .unwrap()
                .rival
                .is_some(),
            is_rival
        );
    }
}

#[test]
fn neither_the_old_nor_the_new_value_of_a_secret_is_shown() {
    let secret = |password| {
        object(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"pin": password}}),
        )
    };
    let found = lines(
        &secret("2222"),
        &secret("1111").manifest,
        &Values::default(),
    );
    assert_eq!(found, [r#"data.pin: "(secret)" "(new secret)""#]);
    let created = compare(&secret("2222"), None, false, &[])
        .unwrap()
        .to_change(&secret("2222"), "apps", &Values::default());
    assert_eq!(created.fields[1].after["data"], json!({"pin": HIDDEN}));

    let mut values = Values::default();
    values.conceal("second");
    let settings = |url| {
        object(
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db"}, "data": {"url": url}}),
        )
    };
    let found = lines(
        &settings("db://second"),
        &settings("db://first").manifest,
        &values,
    );
    assert_eq!(found, [r#"data.url: "(secret)" "(new secret)""#]);
}

fn edit_of(before: Value, after: Value, secret: &str) -> Vec<String> {
    let holding = |it| {
        object(
            json!({"apiVersion": "example.com/v1", "kind": "App", "metadata": {"name": "app"}, "spec": it}),
        )
    };
    let mut values = Values::default();
    values.conceal(secret);
    lines(&holding(after), &holding(before).manifest, &values)
}

#[test]
fn only_the_lines_and_items_that_differ_are_shown() {
    assert_eq!(
        edit_of(
            json!({"args": ["-a", "-c"], "file": "key=hush\nb=1\n"}),
            json!({"args": ["-a", "-b", "-c"], "file": "key=hush\nb=2\n"}),
            "hush"
        ),
        [
            r#"spec.args at item 2: null "-b""#,
            r#"spec.file at line 2: "b=1" "b=2""#
        ]
    );
    assert_eq!(
        edit_of(
            json!("BEGIN\nold\nEND"),
            json!("BEGIN\nnew\nEND"),
            "BEGIN\nnew\nEND"
        ),
        [r#"spec: "(secret)" "(new secret)""#]
    );
}

#[test]
fn a_secret_is_hidden_in_each_form_that_charts_give_it() {
    for form in [
        r#"a&b \"c\""#,
        r#"a\u0026b \"c\""#,
        "a%26b+%22c%22",
        "YSZiICJjIg==",
    ] {
        assert_eq!(
            edit_of(json!("old"), json!(format!("key={form}")), r#"a&b "c""#),
            [r#"spec: "(secret)" "(new secret)""#]
        );
    }
}

#[test]
fn a_quantity_is_the_same_however_it_is_spelt_but_only_among_resources() {
    let spec = |amount| json!({"resources": {"memory": amount}, "setting": amount});
    assert_eq!(
        edit_of(spec("512Mi"), spec("0.5Gi"), ""),
        [r#"spec.setting: "512Mi" "0.5Gi""#]
    );
}
