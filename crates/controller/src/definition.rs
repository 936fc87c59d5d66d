//! The CustomResourceDefinition of `InstanceGroup`.

use clusterwright_engine::{Error, Fault, Pace, Result};
use clusterwright_k8s::{Kubernetes, ServedKind};
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Map, Value, json};

const GROUP: &str = "instancemgr.keikoproj.io";
const VERSION: &str = "v1alpha1";
const KIND: &str = "InstanceGroup";
const NAME: &str = "instancegroups.instancemgr.keikoproj.io";

pub(crate) fn resource() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, VERSION, KIND))
}

/// instance-manager's definition, with the further fields of the status.
pub fn definition() -> Value {
    let columns = [
        ("State", "string", ".status.currentState"),
        ("Min", "integer", ".status.currentMin"),
        ("Max", "integer", ".status.currentMax"),
        ("Group Name", "string", ".status.activeScalingGroupName"),
        ("Provisioner", "string", ".status.provisioner"),
        ("Strategy", "string", ".status.strategy"),
        ("Lifecycle", "string", ".status.lifecycle"),
        ("Age", "date", ".metadata.creationTimestamp"),
    ];
    let wide = [
        ("Outdated", "integer", ".status.rollout.outdated"),
        (
            "Message",
            "string",
            r#".status.conditions[?(@.type=="Ready")].message"#,
        ),
    ];
    let column = |priority| move |(name, kind, path)| json!({"name": name, "type": kind, "jsonPath": path, "priority": priority});
    let columns = columns
        .map(column(0))
        .into_iter()
        .chain(wide.map(column(1)));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": NAME},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": KIND, "listKind": "InstanceGroupList",
                "singular": "instancegroup", "plural": "instancegroups", "shortNames": ["ig"],
            },
            "versions": [{
                "name": VERSION, "served": true, "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": Vec::from_iter(columns),
                "schema": {"openAPIV3Schema": {
                    "description": "A node group or a Fargate profile of an EKS cluster.",
                    "type": "object",
                    "required": ["spec"],
                    "properties": {
                        "apiVersion": {"type": "string"},
                        "kind": {"type": "string"},
                        "metadata": {"type": "object"},
                        "spec": clusterwright_spec::structural_schema(),
                        "status": status_schema(),
                    },
                }},
            }],
        },
    })
}

fn status_schema() -> Value {
    #[rustfmt::skip]
    let mut status = object(&[
        ("activeLaunchConfigurationName", "string", "The launch configuration that the group was taken over with."),
        ("activeLaunchTemplateName", "string", "Its launch template."),
        ("activeScalingGroupName", "string", "Its Auto Scaling group."),
        ("configMD5", "string", "A hash of the ConfigMap whose defaults apply."),
        ("currentMax", "integer", "The most machines."),
        ("currentMin", "integer", "The fewest machines."),
        ("currentState", "string", "How the group stands, in a word."),
        ("latestTemplateVersion", "string", "The version of the template that it launches."),
        ("lifecycle", "string", "One of normal, spot and mixed."),
        ("nodesInstanceRoleArn", "string", "The role of its nodes."),
        ("observedGeneration", "integer", "The generation of the spec that this status is about."),
        ("provisioner", "string", "Its provisioner, after defaults."),
        ("strategy", "string", "Its strategy, after defaults."),
        ("strategyResourceName", "string", "The latest object of the crd strategy."),
        ("strategyResourceNamespace", "string", "That object's namespace."),
        ("strategyRetryCount", "integer", "How often that object has been submitted again."),
        ("usingSpotRecommendation", "boolean", "Whether a recommendation decides its spot price."),
    ]);
    #[rustfmt::skip]
    let condition = object(&[
        ("type", "string", "One of Ready, NodesReady and Progressing."),
        ("status", "string", "True or False."),
        ("reason", "string", "Why, in a word."),
        ("message", "string", "Why, in full."),
        ("lastTransitionTime", "string", "When the status last changed."),
        ("observedGeneration", "integer", "The generation of the spec that it is about."),
    ]);
    status["properties"]["conditions"] = json!({"type": "array", "items": condition});
    status["properties"]["rollout"] = object(&[
        ("size", "integer", "How many nodes the group should have."),
        (
            "outdated",
            "integer",
            "How many of its nodes are not of the current spec.",
        ),
    ]);
    status
}

fn object(fields: &[(&str, &str, &str)]) -> Value {
    let property = |(name, kind, text): &(&str, &str, &str)| {
        (
            (*name).to_owned(),
            json!({"type": kind, "description": text}),
        )
    };
    json!({"type": "object", "properties": Map::from_iter(fields.iter().map(property))})
}

/// Helm never updates a definition, and instance-manager's would drop most of each condition.
pub(crate) async fn ensure_installed(kubernetes: &Kubernetes) -> Result<()> {
    let kind = ServedKind {
        is_namespaced: false,
        ..ServedKind::built_in("apiextensions.k8s.io/v1", "CustomResourceDefinition")
    };
    let (definitions, pace) = (kubernetes.collection(&kind, None), Pace::retrying());
    let found = loop {
        match definitions.get(NAME).await {
            // A new service account's permissions take a moment to apply.
            Err(error) if error.fault != Fault::Invalid && pace.waited().as_secs() < 10 => {
                pace.pause().await
            }
            found => break found?,
        }
    };
    let ours =
        "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/observedGeneration";
    let problem = match found {
        Some(definition) if definition.pointer(ours).is_some() => return Ok(()),
        Some(_) => "is instance-manager's, which has no room for the status",
        None => "is not installed",
    };
    Err(Error::invalid(format!("the CustomResourceDefinition {NAME} {problem}")).remedy(
        "Run `kubectl apply --server-side --force-conflicts -f charts/clusterwright/crds`. Never delete it: that deletes every group.",
    ))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::{Path, PathBuf};

    use super::*;

    fn repository() -> PathBuf {
        Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("../..")
    }

    #[test]
    fn the_chart_has_the_definition() {
        let path = repository().join("charts/clusterwright/crds/instancegroups.yaml");
        if std::env::var_os("CLUSTERWRIGHT_UPDATE").is_some() {
            let header =
                "# Generated from crates/controller/src/definition.rs. See docs/testing.md.\n";
            std::fs::write(
                &path,
                header.to_owned() + &serde_saphyr::to_string(&definition()).unwrap(),
            )
            .unwrap();
        }
        let committed: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        assert!(
            committed == definition(),
            "run this test with CLUSTERWRIGHT_UPDATE=1"
        );
    }

    /// Whatever `theirs` lets an object hold, `ours` must too.
    fn assert_admits(ours: &Value, theirs: &Value, path: &str) {
        assert_eq!(ours["type"], theirs["type"], "{path}");
        for (name, field) in theirs["properties"].as_object().into_iter().flatten() {
            assert_admits(&ours["properties"][name], field, &format!("{path}.{name}"));
        }
        for inner in ["items", "additionalProperties"]
            .into_iter()
            .filter(|it| theirs[it].is_object())
        {
            assert_admits(&ours[inner], &theirs[inner], path);
        }
    }

    #[test]
    fn it_has_instance_managers_names_fields_and_columns() {
        let file = repository().join("../shared/samples/instance-manager/crd.yaml");
        let Ok(text) = std::fs::read_to_string(&file) else {
            return writeln!(std::io::stderr(), "skipped: {} is absent", file.display()).unwrap();
        };
        let (ours, theirs): (_, Value) = (definition(), serde_saphyr::from_str(&text).unwrap());
        for part in ["group", "names", "scope"] {
            assert_eq!(ours["spec"][part], theirs["spec"][part]);
        }
        let [ours, theirs] = [&ours, &theirs].map(|it| &it["spec"]["versions"][0]);
        assert_admits(
            &ours["schema"]["openAPIV3Schema"],
            &theirs["schema"]["openAPIV3Schema"],
            "",
        );
        let columns = |version: &Value| {
            let all = version["additionalPrinterColumns"]
                .as_array()
                .unwrap()
                .iter();
            Vec::from_iter(
                all.filter(|it| it["priority"] != 1)
                    .map(|it| json!([it["name"], it["type"], it["jsonPath"]])),
            )
        };
        assert_eq!(columns(ours), columns(theirs));
    }
}
