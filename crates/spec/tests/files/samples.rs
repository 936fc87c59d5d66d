//! This project's examples, and those of the tools whose formats it reads.

use std::io::Write;
use std::path::Path;

use clusterwright_spec::*;

use crate::*;

/// The name and text of each YAML file in a folder.
fn read(folder: &Path) -> Vec<(String, String)> {
    let sources = read_sources(&[folder.to_owned()], std::io::empty())
        .unwrap()
        .into_iter();
    let files = sources.filter_map(|Source { name, text }| {
        Some((
            name.rsplit('/').next()?.strip_suffix(".yaml")?.to_owned(),
            text,
        ))
    });
    files.collect()
}

/// Other projects' files are kept outside the repository.
#[expect(
    clippy::explicit_write,
    reason = "the test runner would hide `eprintln!`"
)]
fn samples(tool: &str) -> Option<Vec<(String, String)>> {
    let folder = workspace_root().join("../shared/samples").join(tool);
    if !folder.is_dir() {
        writeln!(std::io::stderr(), "skipped: {} is absent", folder.display()).unwrap();
        return None;
    }
    Some(read(&folder))
}

#[test]
fn the_examples_are_valid_however_they_are_saved() {
    let examples = workspace_root().join("examples");
    for name in ["self-managed.yaml", "instance-group.yaml"] {
        let text = std::fs::read_to_string(examples.join(name)).unwrap();
        let clean = cluster(&text);
        assert!(clean.node_groups[0].self_managed.is_some());
        assert_eq!(
            cluster(&format!("\u{feff}{}", text.replace('\n', "  \r\n"))),
            clean
        );

        let shouted = |line: &str| match line.split_once(": ") {
            Some((key, value)) if !matches!(key.trim(), "role" | "team") => {
                format!("{}: {value}\n", key.to_uppercase())
            }
            _ => format!("{line}\n"),
        };
        let shouted: String = text.lines().map(shouted).collect();
        assert_eq!(load(&source(&shouted)).unwrap().cluster, clean);
    }
}

#[test]
fn eksctls_examples_are_valid_but_for_outposts() {
    let Some(examples) = samples("eksctl") else {
        return;
    };
    assert_eq!(examples.len(), 49);
    for (name, mut text) in examples {
        for (placeholder, real) in [
            (":01234567890:", ":012345678901:"),
            ("iam::123:", "iam::012345678901:"),
            ("iam::11111:", "iam::012345678901:"),
            ("iam:11111:", "iam::012345678901:"),
            ("<SSO Instance ID>", "0123456789abcdef"),
        ] {
            text = text.replace(placeholder, real);
        }
        match load(&source(&text)) {
            Ok(spec) => {
                assert!(!name.contains("outposts"), "{name}");
                let is_expected = ["12", "29", "44"].contains(&&name[..2]);
                assert_eq!(
                    !spec.warnings.is_empty(),
                    is_expected,
                    "{name}: {}",
                    spec.warnings
                );
                let resaved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
                assert_eq!(
                    load(&source(&resaved)).unwrap().cluster,
                    spec.cluster,
                    "{name}"
                );
            }
            Err(problems) => {
                let mut fields = problems
                    .iter()
                    .filter_map(|problem| problem.field.as_deref());
                assert!(
                    fields.any(|field| field.starts_with("outpost.")),
                    "{name}: {problems}"
                );
            }
        }
    }
}

#[test]
fn instance_managers_samples_are_read() {
    let Some(mut samples) = samples("instance-manager") else {
        return;
    };
    samples.retain(|(name, _)| name.starts_with("instance-group"));
    assert_eq!(samples.len(), 10);
    for (name, mut text) in samples {
        for (template, value) in [
            (
                "{{range $element := .Subnets}}\n        - {{$element}}",
                "[subnet-1, subnet-2]",
            ),
            (
                "{{range $element := .NodeSecurityGroups}}\n        - {{$element}}",
                "[sg-1]",
            ),
            ("{{ end }}", ""),
            ("{{ .ClusterName }}", "demo"),
            ("{{ .KeyPairName }}", "mine"),
            ("{{ .AmiID }}", "ami-1"),
            ("{{ .NodeRoleArn }}", "arn:aws:iam::123456789012:role/nodes"),
        ] {
            text = text.replace(template, value);
        }
        let text = format!("{}---\n{text}", document(""));
        let read = match name.trim_start_matches("instance-group") {
            "-fargate" => {
                let profile = cluster(&text).fargate.profiles.remove(0);
                assert_eq!(
                    (profile.selectors.len(), profile.subnets.len(), profile.role),
                    (2, 2, None)
                );
                assert_eq!(
                    Vec::from_iter(profile.tags.keys()),
                    ["key7", "key8", "key9"]
                );
                continue;
            }
            "-managed" => {
                let text = text.replace("AL2_x86_64", "AL2023_x86_64_STANDARD");
                let group = cluster(&text).node_groups.remove(0);
                assert_eq!((group.self_managed, group.volume.size_gib), (None, 20));
                assert_eq!(group.ssh.unwrap().source_groups, ["sg-1"]);
                assert_eq!(group.tags["foo"], "bar");
                continue;
            }
            // It leaves most of its fields to the defaults in instance-manager's ConfigMap.
            "-gitops" => {
                let problems = errors(&text);
                assert!(
                    problems
                        .iter()
                        .all(|problem| problem.message.ends_with("is required"))
                );
                continue;
            }
            "-crd" | "-crd-wp" => warned(&text, "replaces the nodes itself"),
            _ => cluster(&text),
        };
        let group = &read.node_groups[0];
        let own = group.self_managed.as_ref().unwrap();
        assert_eq!(
            (
                group.sizes.min,
                group.sizes.max,
                group.volume.size_gib,
                own.metrics.len()
            ),
            (2, 4, 30, 13)
        );
        assert_eq!(own.warm_pool.is_some(), text.contains("warmPool"), "{name}");
        assert_eq!(
            group.volume.mount.is_some(),
            text.contains("mountOptions"),
            "{name}"
        );
    }
}
