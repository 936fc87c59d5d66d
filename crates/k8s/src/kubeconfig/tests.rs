use std::os::unix::fs::PermissionsExt;

use super::*;

const EXISTING: &str = "\
apiVersion: v1
kind: Config
current-context: other
clusters:
- {name: other, cluster: {server: 'https://other.example', insecure-skip-tls-verify: true}}
contexts:
- {name: other, context: {cluster: other, user: '012345678901', namespace: 'no'}}
users:
- {name: '012345678901', user: {token: '1.30'}}
";

fn entry(name: &str) -> KubeconfigEntry {
    KubeconfigEntry {
        cluster: name.to_owned(),
        context: format!("me@{name}"),
        endpoint: Endpoint {
            url: format!("https://{name}.example"),
            certificate_authority: "Q0E=".repeat(300),
        },
        program: "/opt/my tools/clusterwright".to_owned(),
        arguments: vec!["--name".to_owned(), "no".to_owned()],
        environment: vec![("AWS_PROFILE".to_owned(), "a: #b".to_owned())],
    }
}

fn read(file: &Kubeconfig) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(file.path()).unwrap()).unwrap()
}

fn file_with(text: &str) -> (tempfile::TempDir, Kubeconfig) {
    let folder = tempfile::tempdir().unwrap();
    let file = Kubeconfig::at(folder.path().join("config"));
    fs::write(file.path(), text).unwrap();
    (folder, file)
}

#[test]
fn merging_and_removing_keep_every_other_entry() {
    for text in [
        EXISTING.to_owned(),
        format!("\u{feff}{}", EXISTING.replace('\n', "\r\n")),
    ] {
        let (_folder, file) = file_with(&text);
        let before = read(&file);
        file.merge(&entry("demo"), false).unwrap();
        let merged = read(&file);
        assert_eq!(merged["current-context"], "other");
        assert_eq!(merged["users"][1]["user"]["exec"]["args"][1], "no");
        assert_eq!(
            merged["users"][1]["user"]["exec"]["env"][0]["value"],
            "a: #b"
        );
        let authority = &merged["clusters"][1]["cluster"]["certificate-authority-data"];
        assert_eq!(*authority, entry("demo").endpoint.certificate_authority);
        assert_eq!(
            fs::metadata(file.path()).unwrap().permissions().mode() & 0o777,
            0o600
        );
        file.remove(&entry("demo")).unwrap();
        assert_eq!(read(&file), before);
    }
}

#[test]
fn an_empty_file_and_null_lists_are_filled() {
    for text in [
        "",
        "# nothing\n",
        "clusters: null\nusers:\ncurrent-context: ''\n",
    ] {
        let (_folder, file) = file_with(text);
        file.merge(&entry("demo"), false).unwrap();
        assert_eq!(read(&file)["current-context"], "me@demo");
    }
}

#[test]
fn a_namesake_with_another_endpoint_is_not_removed() {
    let (_folder, file) = file_with("");
    file.merge(&entry("demo"), true).unwrap();
    let mut namesake = entry("demo");
    namesake.endpoint.url = "https://elsewhere.example".to_owned();
    file.remove(&namesake).unwrap();
    assert_eq!(read(&file)["clusters"][0]["name"], "demo");
}

#[test]
fn a_broken_file_is_left_as_it_is_and_its_secrets_are_not_quoted() {
    for text in ["users: [{token: hunter2}\n", "clusters: 3\n", "- a\n"] {
        let (_folder, file) = file_with(text);
        let error = file.merge(&entry("demo"), true).unwrap_err();
        assert!(!error.message.contains("hunter2"), "{error}");
        assert_eq!(fs::read_to_string(file.path()).unwrap(), text);
    }
}

#[test]
fn a_link_stays_a_link() {
    let (folder, target) = file_with(EXISTING);
    let link = Kubeconfig::at(folder.path().join("link"));
    std::os::unix::fs::symlink(target.path(), link.path()).unwrap();
    link.merge(&entry("demo"), true).unwrap();
    assert!(link.path().is_symlink());
    assert_eq!(read(&target)["current-context"], "me@demo");
}

#[test]
fn concurrent_writers_to_a_missing_folder_all_land() {
    let folder = tempfile::tempdir().unwrap();
    let file = &Kubeconfig::at(folder.path().join("new/.kube/config"));
    std::thread::scope(|threads| {
        for index in 0..8 {
            threads.spawn(move || file.merge(&entry(&format!("c{index}")), true).unwrap());
        }
    });
    assert_eq!(read(file)["clusters"].as_array().unwrap().len(), 8);
}
