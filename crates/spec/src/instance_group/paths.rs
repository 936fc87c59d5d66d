//! Where an `InstanceGroup` says what eksctl's fields say.

use super::{FARGATE, MANAGED};
use crate::yaml::Node;

/// The paths that may stand for a group's `part`, best first. The last also serves where the
/// document has none of them. `rest` leads on into the part.
pub(crate) fn paths_for(root: &Node, part: &str, rest: &str) -> Vec<String> {
    let provisioner = root.at("spec.provisioner").and_then(Node::text);
    match (provisioner.map(str::to_lowercase).as_deref(), part) {
        (_, "" | "name") => vec!["metadata.name".to_owned()],
        (Some(MANAGED), _) => vec![format!("spec.{MANAGED}.{}", of_managed(part))],
        (Some(FARGATE), "iam" | "role") => vec![format!("spec.{FARGATE}.podExecutionRoleArn")],
        (Some(FARGATE), _) => vec![format!("spec.{FARGATE}.{part}")],
        _ => of_self_managed(part, rest),
    }
}

fn of_managed(part: &str) -> String {
    let name = match part {
        "desiredCapacity" | "minSize" => return "minSize".to_owned(),
        "maxSize" => return "maxSize".to_owned(),
        "amiFamily" | "ami" => "amiType",
        "instanceTypes" => "instanceType",
        "availabilityZones" | "privateNetworking" => "subnets",
        "iam" => "nodeRole",
        "ssh" => "keyPairName",
        "volumeSize" => "volSize",
        "labels" => "nodeLabels",
        same => same,
    };
    format!("configuration.{name}")
}

fn of_self_managed(part: &str, rest: &str) -> Vec<String> {
    let annotation = |name| format!("metadata.annotations.instancemgr.keikoproj.io/{name}");
    let configured = |names: &[&str]| -> Vec<String> {
        names
            .iter()
            .map(|name| format!("spec.eks.configuration.{name}"))
            .collect()
    };
    match part {
        "desiredCapacity" => vec!["spec.eks.minSize".to_owned()],
        "minSize" | "maxSize" | "warmPool" => vec![format!("spec.eks.{part}{rest}")],
        "amiFamily" => [vec![annotation("os-family")], configured(&["image"])].concat(),
        "maxPodsPerNode" => [
            configured(&["bootstrapOptions.maxPods"]),
            vec![annotation("custom-networking-enabled")],
            configured(&["bootstrapOptions.maxPods"]),
        ]
        .concat(),
        "ami" => configured(&["image"]),
        "instanceTypes" => configured(&[
            "mixedInstancesPolicy.instanceTypes",
            "mixedInstancesPolicy.instancePool",
            "instanceType",
        ]),
        "availabilityZones" => configured(&["placement.availabilityZone", "subnets"]),
        "privateNetworking" => configured(&["subnets"]),
        "securityGroups" => configured(&[&format!(
            "securityGroups{}",
            rest.trim_start_matches(".attachIDs")
        )]),
        "iam" if rest == ".instanceProfileARN" => configured(&["instanceProfileName", "roleName"]),
        "iam" => configured(&[
            "roleName",
            "instanceProfileName",
            "managedPolicies",
            "roleName",
        ]),
        "ssh" => configured(&["keyPairName"]),
        "volumeSize" => configured(&["volumes[0].size", "volumes"]),
        "additionalVolumes" => configured(&["volumes"]),
        "preBootstrapCommands" | "overrideBootstrapCommand" | "bottlerocket" => {
            configured(&["userData"])
        }
        "kubeletExtraConfig" | "clusterDNS" => configured(&["bootstrapArguments"]),
        "containerRuntime" => configured(&["bootstrapOptions.containerRuntime"]),
        _ => configured(&[&format!("{part}{rest}")]),
    }
}
