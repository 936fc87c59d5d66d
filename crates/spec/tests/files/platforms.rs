//! `Platform`, the manifests that it names, and moving a file to another version.

use clusterwright_spec::{Manifest, Resolver, SecretSource, load_any, with_version};
use serde_json::{Value, json};

use super::{assert_refused, document, source, workspace_root};

fn with_platform(spec: &str) -> String {
    document(&format!(
        "---\napiVersion: clusterwright.io/v1alpha1\nkind: Platform\nmetadata: {{name: shop}}\nspec: {{{spec}}}"
    ))
}

struct Known;

impl Resolver for Known {
    fn value(&self, name: &str) -> Option<String> {
        let value = match name {
            "values.count" => "3",
            "cluster.account" => "111122223333",
            "secrets.odd" => "a: [b, \"${values.count}\n---",
            _ => return None,
        };
        Some(value.to_owned())
    }

    fn names(&self) -> Vec<&str> {
        vec!["values.count", "cluster.account", "secrets.odd"]
    }
}

fn read(text: &str) -> Result<Vec<Value>, String> {
    let [source] = source(text);
    let manifests = Manifest::parse(source).map_err(|it| it.message)?;
    let objects = manifests.into_iter().flat_map(Manifest::unlisted);
    objects
        .map(|it| {
            it.to_json(Some(&Known))
                .map_err(|it| format!("{}; {}", it.message, it.remedy))
        })
        .collect()
}

#[test]
fn the_example_is_read_however_it_is_saved() {
    let example =
        std::fs::read_to_string(workspace_root().join("examples/platform/platform.yaml")).unwrap();
    let clean = document(&format!("---\n{example}"));
    let resaved = format!(
        "\u{feff}{}",
        clean.replace('\n', " \r\n").replace("steps:", "Steps:")
    );
    for text in [clean, resaved] {
        let spec = load_any(&source(&text)).unwrap_or_else(|it| panic!("{it}"));
        let platform = spec.platform().unwrap();
        assert_eq!(
            Vec::from_iter(platform.steps.iter().map(|it| &it.name)),
            ["foundations", "storefront", "stock"]
        );
        assert_eq!(platform.secrets[0].source, SecretSource::Generated(32));
        assert_eq!(
            (platform.steps[1].charts.len(), platform.outputs.len()),
            (1, 2)
        );
    }
}

#[test]
fn each_mistake_has_one_message() {
    let chart = |fields| format!("steps: [{{name: a, charts: [{{name: a, {fields}}}]}}]");
    for (spec, words) in [
        ("steps: [{name: a}]".to_owned(), "installs nothing"),
        (
            "steps: [{name: a, manifests: a}, {name: a, manifests: b}]".to_owned(),
            "its own name",
        ),
        (
            "steps: [{name: a, manifests: ['https://example.com/a.yaml']}]".to_owned(),
            "is a URL",
        ),
        (
            "steps: [{name: a, manifests: a, timeout: soon}]".to_owned(),
            "timeout",
        ),
        ("secrets: [{name: a, length: 4}]".to_owned(), "12"),
        (
            "secrets: [{name: a, length: 20, fromEnv: A}]".to_owned(),
            "either generated or given",
        ),
        (
            "outputs: [{name: a, object: {kind: Secret, name: a}}]".to_owned(),
            "`data.password`",
        ),
        (
            chart("chart: a, repository: 'https://example.com'"),
            "add the chart's version",
        ),
        (
            chart("chart: a, repository: 'https://example.com', version: ^1.2"),
            "not an exact version",
        ),
        (chart("chart: a, version: 1.2.3"), "is a local path"),
        (
            chart(
                "chart: a, values: {oidc: {client_secret: a, existingSecretApiKey: b, mountToken: true}}",
            ),
            "looks like a secret",
        ),
        (
            chart("chart: a, values: {db: {rootPassword: hunter2}}"),
            "looks like a secret",
        ),
    ] {
        assert_refused(&with_platform(&spec), words);
    }
    let problems = load_any(&source(&with_platform("values: {password: hunter2}")))
        .err()
        .unwrap();
    assert!(!problems.to_string().contains("hunter2"));
}

#[test]
fn scalars_have_the_types_that_kubectl_gives_them_but_are_text_where_only_text_is_taken() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: 007, labels: {version: 1.30, on: yes}},
        spec: {hostNetwork: no, mode: 0644, account: 012345678901, quoted: '3',
               containers: [{args: [--port, 80], env: [{name: A, value: true}]}]}}";
    assert_eq!(
        read(pod).unwrap(),
        [
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "007", "labels": {"version": "1.30", "on": "yes"}},
            "spec": {"hostNetwork": false, "mode": 420, "account": "012345678901", "quoted": "3",
                     "containers": [{"args": ["--port", "80"], "env": [{"name": "A", "value": "true"}]}]}})
        ]
    );
}

#[test]
fn a_reference_fills_its_own_scalar_and_nothing_else() {
    let text = "count: ${values.count}\nquoted: '${values.count}'\naccount: ${cluster.account}\nodd: ${secrets.odd}\nkept: ${HOME} $${values.count}";
    assert_eq!(
        read(text).unwrap(),
        [
            json!({"count": 3, "quoted": "3", "account": "111122223333", "odd": Known.value("secrets.odd"), "kept": "${HOME} ${values.count}"})
        ]
    );
    assert!(
        read("a: ${values.cuont}")
            .unwrap_err()
            .contains("the choices are values.count")
    );
}

#[test]
fn lists_and_empty_documents_give_their_objects_and_a_doubled_key_is_refused() {
    let list = "---\n# nothing\n---\n{apiVersion: v1, kind: List, items: [a: 1, a: 2]}\n---\n";
    assert_eq!(read(list).unwrap(), [json!({"a": 1}), json!({"a": 2})]);
    assert!(read("a: 1\na: 2").unwrap_err().contains("twice"));
}

#[test]
fn a_file_is_moved_to_a_version_in_place() {
    let kubeadm = std::fs::read_to_string(workspace_root().join("examples/gce.yaml")).unwrap();
    let texts = [
        document("  version: 1.31 # as agreed"),
        document("  Version: 'v1.31'").replace('\n', "\r\n"),
        kubeadm,
    ];
    for text in texts {
        let moved = with_version(&source(&text), "1.33".parse().unwrap());
        assert_eq!(load_any(&moved).unwrap().version(), "1.33".parse().ok());
    }
}
