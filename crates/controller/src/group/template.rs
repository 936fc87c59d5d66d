//! Rendering the object of a `crd` strategy from its Go template.

use std::collections::HashMap;

use clusterwright_aws::{GroupDocument, GroupStanding};
use clusterwright_spec::{Scalars, Source, parse_value};
use gtmpl_ng::Value as Go;
use serde_json::{Value, json};

use crate::status::Status;

/// The annotation that names the Auto Scaling group which an object is for.
pub(super) const SCOPE: &str = "instancemgr.keikoproj.io/upgrade-scope";
const NAME_LIMIT: usize = 63;
const TEMPLATE_LIMIT: usize = 64 << 10;

/// The fields whose names in instance-manager's types are not just theirs with a capital.
#[rustfmt::skip]
const GO_NAMES: [(&str, &str); 13] = [
    ("metadata", "ObjectMeta"), ("strategy", "AwsUpgradeStrategy"), ("crd", "CRDType"), ("rollingUpdate", "RollingUpdateType"),
    ("eks", "EKSSpec"), ("configuration", "EKSConfiguration"), ("clusterName", "EksClusterName"),
    ("securityGroups", "NodeSecurityGroups"), ("suspendProcesses", "SuspendedProcesses"), ("roleName", "ExistingRoleName"),
    ("instanceProfileName", "ExistingInstanceProfileName"), ("nodesInstanceRoleArn", "NodesArn"), ("configMD5", "ConfigHash"),
];

/// An error completes a sentence that starts with the template's field.
pub(super) fn render(
    template: &str,
    document: &GroupDocument,
    status: &Status,
    group: &GroupStanding,
) -> Result<Value, String> {
    if template.len() > TEMPLATE_LIMIT {
        return Err(format!("is longer than {} KiB", TEMPLATE_LIMIT >> 10));
    }
    // Go gives a struct the fields of the one that it embeds.
    let mut resource = document.content["metadata"].clone();
    for part in ["metadata", "spec"] {
        resource[part] = document.content[part].clone();
    }
    resource["status"] = json!(status);
    let data = to_go(&json!({"instanceGroup": resource}), false);
    let text = gtmpl_ng::template(template, data)
        .map_err(|error| format!("cannot be rendered: {error}"))?;
    if let Some(line) = text.lines().find(|it| it.contains("<no value>")) {
        return Err(format!(
            "names a field that the group does not have, and renders `{}`",
            line.trim()
        ));
    }
    let object = parse_value(
        &Source {
            name: String::new(),
            text,
        },
        Scalars::Typed,
    )
    .map_err(|problems| {
        format!(
            "does not render YAML: {}",
            String::from_iter(problems.iter().take(1).map(|it| &*it.message))
        )
    })?;
    identify(object, group)
}

/// Names the object after the template version, as instance-manager does.
fn identify(mut object: Value, group: &GroupStanding) -> Result<Value, String> {
    let text = |pointer| {
        object
            .pointer(pointer)
            .and_then(Value::as_str)
            .filter(|it| !it.is_empty())
    };
    let is_name = |it: &&str| {
        it.chars()
            .all(|it| it.is_ascii_alphanumeric() || "-.".contains(it))
            && !it.contains("..")
    };
    // The controller may write some of Kubernetes' own kinds, and a group's author may not.
    let is_custom = |(group, version): (&str, &str)| {
        group.contains('.') && !group.ends_with(".k8s.io") && [group, version].iter().all(is_name)
    };
    if !text("/apiVersion")
        .and_then(|it| it.split_once('/'))
        .is_some_and(is_custom)
        || text("/kind").is_none()
    {
        return Err(
            "must render a custom resource, with its `apiVersion` and its `kind`".to_owned(),
        );
    }
    let stem = text("/metadata/generateName")
        .or(text("/metadata/name"))
        .filter(is_name)
        .ok_or("must render a valid `metadata.name`")?;
    let namespace = Some(text("/metadata/namespace").unwrap_or("default"))
        .filter(is_name)
        .ok_or("must render a valid `metadata.namespace`")?
        .to_owned();
    let (template, version) = group.template.clone().unwrap_or_default();
    let launch = format!(
        "{}-{version}",
        template.rsplit('-').next().unwrap_or_default()
    );
    let name = if stem.ends_with(&launch) {
        stem.to_owned()
    } else {
        format!("{stem}-{launch}")
    };
    let metadata = &mut object["metadata"];
    metadata["name"] = if name.len() > NAME_LIMIT {
        format!("instancemgr-{launch}")
    } else {
        name
    }
    .into();
    metadata["namespace"] = namespace.into();
    if !metadata["annotations"].is_null() && !metadata["annotations"].is_object() {
        return Err("must render `metadata.annotations` as a map".to_owned());
    }
    metadata["annotations"][SCOPE] = json!(group.scaling_group);
    metadata["annotations"]["app.kubernetes.io/managed-by"] = json!("instance-manager");
    Ok(object)
}

/// `is_map` says that the keys are the user's own, and no struct's fields.
fn to_go(value: &Value, is_map: bool) -> Go {
    match value {
        // As Go's zero value would, for the fields that are text.
        Value::Null => Go::String(String::new()),
        Value::Bool(it) => Go::Bool(*it),
        Value::Number(it) => it.as_i64().map_or_else(|| it.to_string().into(), Go::from),
        Value::String(it) => Go::String(it.clone()),
        Value::Array(items) => Go::Array(items.iter().map(|it| to_go(it, is_map)).collect()),
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| {
                let name = if is_map {
                    key.clone()
                } else {
                    go_name(key, value)
                };
                (
                    name,
                    to_go(
                        value,
                        is_map || ["labels", "annotations", "tags"].contains(&&**key),
                    ),
                )
            };
            Go::Map(HashMap::from_iter(fields.iter().map(field)))
        }
    }
}

fn go_name(key: &str, value: &Value) -> String {
    // The status and a mixed policy have a `strategy` too, which is text.
    let special = GO_NAMES
        .iter()
        .find(|(it, _)| *it == key && (key != "strategy" || value.is_object()));
    let mut letters = key.chars();
    special.map_or_else(
        || {
            letters
                .next()
                .into_iter()
                .flat_map(char::to_uppercase)
                .chain(letters)
                .collect()
        },
        |(_, it)| (*it).to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use clusterwright_spec::InstanceGroupName;

    use super::*;

    fn rendered(body: &str) -> Result<Value, String> {
        let document = GroupDocument {
            name: InstanceGroupName::in_full_name("team.web").unwrap(),
            content: json!({
                "metadata": {"name": "web", "namespace": "team", "labels": {"tier": "front"}},
                "spec": {"eks": {"maxSize": 4, "configuration": {"clusterName": "demo", "subnets": ["a", "b"]}}},
            }),
            is_deleted: false,
            rollout: Default::default(),
            force: false,
        };
        let group = GroupStanding {
            scaling_group: Some("demo-team-web".to_owned()),
            template: Some(("demo-team.web-0a1b2c3d".to_owned(), "7".to_owned())),
            ..GroupStanding::default()
        };
        let mut status = Status::default();
        status.describe(&group);
        render(body, &document, &status, &group)
    }

    const HEADER: &str = "apiVersion: example.com/v1\nkind: Roll\n";

    #[test]
    fn a_template_sees_the_group_by_the_names_of_instance_managers_types() {
        let object = rendered(&format!(
            "{HEADER}{}",
            r#"metadata:
  name: roll-{{ .InstanceGroup.Name }}
spec:
  asg: {{ .InstanceGroup.Status.ActiveScalingGroupName }}
  most: {{ .InstanceGroup.Spec.EKSSpec.MaxSize }}
  cluster: {{ .InstanceGroup.Spec.EKSSpec.EKSConfiguration.EksClusterName }}
  tier: {{ index .InstanceGroup.ObjectMeta.Labels "tier" }}
  subnets: [{{ range .InstanceGroup.Spec.EKSSpec.EKSConfiguration.Subnets }}{{ . }},{{ end }}]"#
        ))
        .unwrap();
        assert_eq!(
            object["spec"],
            json!({"asg": "demo-team-web", "most": 4, "cluster": "demo", "tier": "front", "subnets": ["a", "b"]})
        );
        assert_eq!(object["metadata"]["name"], "roll-web-0a1b2c3d-7");
        assert_eq!(object["metadata"]["namespace"], "default");
        assert_eq!(object["metadata"]["annotations"][SCOPE], "demo-team-web");
    }

    #[test]
    fn what_cannot_be_submitted_is_refused_with_its_cause() {
        let deep = "{{ if 1 }}".repeat(3000) + &"{{ end }}".repeat(3000);
        let cases = [
            (
                format!("{HEADER}metadata: {{name: a}}\nx: {{{{ .InstanceGroup.Nmae }}}}"),
                "renders `x: <no value>`",
            ),
            (format!("{HEADER}x: {{{{ if }}}}"), "cannot be rendered"),
            (format!("{HEADER}x: ["), "does not render YAML"),
            (
                format!("{HEADER}metadata: {{name: ../a}}"),
                "`metadata.name`",
            ),
            (
                format!("{HEADER}metadata: {{name: a, annotations: [b]}}"),
                "as a map",
            ),
            (
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}".to_owned(),
                "a custom resource",
            ),
            (
                "apiVersion: coordination.k8s.io/v1\nkind: Lease\nmetadata: {name: a}".to_owned(),
                "a custom resource",
            ),
            ("just text".to_owned(), "a custom resource"),
            (
                r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#.to_owned(),
                "cannot be rendered",
            ),
            (deep, "cannot be rendered"),
        ];
        for (template, words) in cases {
            let why = rendered(&template).unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}
