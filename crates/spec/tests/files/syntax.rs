//! The many ways to write the same document.

use crate::*;

#[test]
fn unquoted_values_stay_text() {
    let labels = group("labels: {a: no, b: 012345678901, c: 1.30, d: 1e3, 5: true}").labels;
    let values = ["a", "b", "c", "d", "5"].map(|key| labels[key].as_str());
    assert_eq!(values, ["no", "012345678901", "1.30", "1e3", "true"]);
}

#[test]
fn booleans_may_be_quoted_or_old_fashioned() {
    for (words, expected) in [
        (["yes", "On", "'true'"], true),
        (["no", "OFF", "\"false\""], false),
    ] {
        for word in words {
            assert_eq!(
                group(&format!("ebsOptimized: {word}")).ebs_optimized,
                Some(expected)
            );
        }
    }
}

#[test]
fn encodings_and_layouts_do_not_change_the_meaning() {
    let yaml = with_group("minSize: 1");
    let json = "{\n\t\"apiVersion\":\t\"eksctl.io\\/v1alpha5\",\n\t\"kind\": \"ClusterConfig\",
\t\"metadata\": {\"name\":\"demo\",\"region\":\"us-west-2\"},
\t\"managedNodeGroups\": [\n\t\t{\"name\": \"a\", \"minSize\": 1, \"iam\": null}\n\t]\n}";
    for text in [
        json.to_owned(),
        format!("\u{feff}{json}"),
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")),
        format!("\u{feff}---\n# nothing\n---\n{yaml}---\n"),
        format!("{yaml}vpc:\niam: ~\nnodeGroups: []\ncloudWatch: {{clusterLogging: {{}}}}"),
    ] {
        assert_eq!(cluster(&text), cluster(&yaml), "{text}");
    }
}

#[test]
fn own_keys_override_merged_ones() {
    let groups = cluster(&document(
        "managedNodeGroups:
- &a {name: a, minSize: 1, spot: true}
- &b {name: b, minSize: 3, volumeSize: 30}
- {name: own-first, <<: *a, spot: }
- {<<: [*a, *b], name: list}
- {<<: *a, <<: *b, name: repeated}",
    ))
    .node_groups;
    let read: Vec<_> = groups[2..]
        .iter()
        .map(|g| (g.name.as_str(), g.sizes.min, g.spot, g.volume.size_gib))
        .collect();
    assert_eq!(
        read,
        [
            ("own-first", 1, false, 80),
            ("list", 1, true, 30),
            ("repeated", 3, true, 30)
        ]
    );
}

#[test]
fn the_wrong_letter_case_is_read_as_meant() {
    for (written, meant) in [
        ("MinSize: 1", "minSize: 1"),
        ("<<: {minSize: 5}, minsize: 1", "minSize: 1"),
        (
            "iam: {withAddonPolicies: {xray: true}}",
            "iam: {withAddonPolicies: {xRay: true}}",
        ),
        ("amiFamily: bottlerocket", "amiFamily: Bottlerocket"),
        ("instanceType: C5.Large", "instanceType: c5.large"),
    ] {
        assert_eq!(
            warned(&with_group(written), "read as").node_groups,
            [group(meant)]
        );
    }
    warned(&document("").replace("kind", "Kind"), "write `kind`");
    assert_eq!(group("labels: {a: x, A: y}").labels["A"], "y");
}

#[test]
fn a_bare_dash_is_named_by_its_index() {
    for list in ["nodeGroups", "managedNodeGroups", "addons"] {
        let text = document(&format!("{list}:\n- name: a\n-\n"));
        assert_refused(&text, &format!("`{list}[1]` is empty"));
    }
}

#[test]
fn repeated_keys_are_errors() {
    for fields in [
        "spot: true, spot: true",
        "spot: true, Spot: false",
        "labels: {a: x, a: y}",
        "<<: {spot: true, spot: false}",
        "iam: {attachPolicy: {Statement: [{Effect: Deny, Effect: Allow}]}}",
    ] {
        assert_refused(&with_group(fields), "is given twice");
    }
}

#[test]
fn unknown_keys_get_a_suggestion() {
    for (fields, words) in [
        ("instanceTyp: a", "did you mean `instanceType`?"),
        ("desired_capacity: 1", "did you mean `desiredCapacity`?"),
        (
            "attachPolicyARNs: []",
            "`managedNodeGroups[].iam.attachPolicyARNs`",
        ),
        ("ssh: {alow: true}", "did you mean `allow`?"),
        (
            "updateConfig: {zzz: 1}",
            "the fields here are maxUnavailable, ",
        ),
    ] {
        assert_refused(&with_group(fields), words);
    }
    assert_refused(&document("region: us-west-2"), "`metadata.region`");
    assert_refused(
        &document("x-common: {group: &g {spot: true}}"),
        "put each anchor where",
    );
}

#[test]
fn malformed_documents_are_explained() {
    for (rest, words) in [
        (
            "managedNodeGroups:\n- name: a\n-",
            "`managedNodeGroups[1]` is empty",
        ),
        ("managedNodeGroups: {name: a}", "must be a list, not a map"),
        ("vpc:\n\tcidr: x", "indent with spaces"),
        ("vpc:\u{a0}{}\niam: {}", "no-break spaces"),
        ("// a note\nvpc: {}", "`//` comments"),
        ("vpc: *missing", "define the anchor"),
        ("vpc: &a {nat: *a}", "inside the value that it refers to"),
        ("vpc: {<<: text}", "can merge only maps"),
        ("vpc: {id: !Ref Vpc}", "`!Ref` is not supported"),
        ("vpc: {id: {{ vpc }}}", "never expanded"),
    ] {
        assert_refused(&document(rest), words);
    }
}

#[test]
fn the_input_must_hold_one_cluster_config_and_no_other_kind() {
    assert_refused("# nothing\n", "no `ClusterConfig`");
    assert_refused(
        &format!("```yaml\n{}```", document("")),
        "remove the ``` lines",
    );
    assert_refused("just text", "is not a map of fields");
    assert_refused(
        &document("").replace("v1alpha5", "v1alpha4"),
        "`eksctl.io/v1alpha5`",
    );
    assert_refused(
        &document("").replace("kind: ClusterConfig\n", ""),
        "`kind` is required",
    );
    for (other, words) in [
        (document("").as_str(), "the first is at cluster.yaml:2"),
        (
            "{apiVersion: clusterwright.io/v1alpha1, kind: Cluster}",
            "a second cluster, beside the `ClusterConfig` at cluster.yaml:2",
        ),
        (
            "{apiVersion: argoproj.io/v1alpha1, kind: Rollout}",
            "does not read",
        ),
        (
            "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}",
            "does not read",
        ),
    ] {
        assert_refused(&document(&format!("---\n{other}")), words);
    }
}
