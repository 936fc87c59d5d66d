//! A file that a command has read as data and written again means what it did.

use clusterwright_spec::{load, read_config, write_config};

use super::{document, source};

#[test]
fn values_and_spellings_as_people_type_them_keep_their_meaning() {
    let text = document(
        r#"  version: 1.30
  tags: {a: 1.10, b: no, c: 007, d: 1e3, e: True, f: 2024-01-01, g: "null", h: ""}
iamIdentityMappings: [{account: 012345678901}]
managedNodegroups:
- &first
  name: 010
  MINSIZE: "1"
  maxSize: 3
  privateNetworking: yes
  labels: {a: 1.10, b: no, c: TRUE, d: 5}
  taints: [{key: a, value: False, effect: NoSchedule}]
  preBootstrapCommands: ["a\n b\n\n", "  x", "\ta\r\nb", True]
- {<<: *first, name: second}
nodeGroups: [{name: third, taints: {a: "True:NoSchedule"}}]
"#,
    );
    let [original] = source(&text);
    let data = read_config(&original).unwrap();
    assert_eq!(data["managedNodeGroups"][1]["minSize"], 1);
    let cluster = |text: &str| load(&source(text)).unwrap().cluster;
    assert_eq!(cluster(&write_config(&data)), cluster(&text));
}
