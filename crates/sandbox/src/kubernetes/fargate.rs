//! Which pods Fargate takes, and the machine that it gives each.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde_json::Value;

use super::ebs;
use super::object::Object;
use crate::provider::{FargateProfile, FargateSelector, Machine};
use crate::wildcard;

/// The label and taint of Fargate's nodes. As a pod's annotation, `ec2` keeps the pod off them.
pub(super) const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
/// The label that names a pod's profile. Its author may set it to choose one.
pub(super) const PROFILE: &str = "eks.amazonaws.com/fargate-profile";

/// Addresses count up from here, outside the usual VPC ranges.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(100, 127, 0, 1);

/// The profile that takes a new pod: of those that match, the first by name.
pub(super) fn profile_for<'a>(
    profiles: &'a [FargateProfile],
    pod: &Value,
) -> Option<&'a FargateProfile> {
    let metadata = &pod["metadata"];
    let chosen = metadata["labels"][PROFILE].as_str();
    let is_eligible = || {
        pod["spec"]["nodeName"].is_null()
            && pod.controller()["kind"] != "DaemonSet"
            && metadata["annotations"][COMPUTE_TYPE] != "ec2"
    };
    let matching = profiles.iter().filter(|profile| {
        chosen.is_none_or(|name| name == profile.name)
            && profile.selectors.iter().any(|it| selects(it, pod))
    });
    let first = matching.min_by_key(|profile| &profile.name);
    first.filter(|_| is_eligible())
}

/// Fargate offers neither the host's network nor EBS volumes. A pod that needs one stays Pending.
pub(super) fn can_run(pod: &Value) -> bool {
    pod["spec"]["hostNetwork"] != true && ebs::claims(pod).is_empty()
}

pub(super) fn is_node(node: &Value) -> bool {
    node["metadata"]["labels"][COMPUTE_TYPE] == "fargate"
}

/// The kubelet versions that Fargate's nodes among these have, each once.
pub(super) fn versions<'a>(nodes: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let nodes = nodes.filter(|node| is_node(node));
    let versions =
        BTreeSet::from_iter(nodes.map(|it| it["status"]["nodeInfo"]["kubeletVersion"].text()));
    versions.into_iter().map(str::to_owned).collect()
}

/// A machine with room for one pod. `serial` picks its address and name, and `version` is the control
/// plane's, such as `v1.34.3`.
pub(super) fn machine(profile: &FargateProfile, serial: u32, version: &str) -> Machine {
    let address = Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + serial).to_string();
    let host = format!("ip-{}", address.replace('.', "-"));
    let node_name = format!("fargate-{host}.{}.compute.internal", profile.region);
    let labels = [
        (COMPUTE_TYPE, "fargate"),
        ("topology.kubernetes.io/region", &profile.region),
    ];
    Machine {
        provider_id: format!("aws:///{}/{serial:032x}/{node_name}", profile.region),
        node_name,
        address,
        labels: BTreeMap::from(labels.map(|(key, value)| (key.into(), value.into()))),
        taints: vec![(COMPUTE_TYPE.into(), "fargate".into(), "NoSchedule".into())],
        cpus: 2,
        memory_mib: 4096,
        max_pods: 1,
        ready: true,
        kubelet_version: format!("{version}{}", Machine::EKS_BUILD),
        drain: None,
        own_kubelet: None,
    }
}

fn selects(selector: &FargateSelector, pod: &Value) -> bool {
    let has_label = |(key, value): (&String, &String)| {
        let mut labels = pod["metadata"]["labels"].as_object().into_iter().flatten();
        labels.any(|(name, text)| {
            wildcard::matches(key, name) && wildcard::matches(value, text.text())
        })
    };
    wildcard::matches(&selector.namespace, pod.namespace()) && selector.labels.iter().all(has_label)
}
