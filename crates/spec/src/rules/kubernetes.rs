//! Versions, and labels and taints as EKS takes them for a node group.

use super::{Invalid, at_most, ensure, is_word};
use crate::KubernetesVersion;

/// EKS applies this to a whole key, although Kubernetes would not count the prefix.
const MAX_LENGTH: usize = 63;

/// The labels in Kubernetes' own domains, other than `node.` and `kubelet.`, that both a kubelet
/// and EKS let a node have.
const KUBELET_LABELS: [&str; 7] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

pub(crate) fn version(text: &str) -> Result<KubernetesVersion, Invalid> {
    match text.parse() {
        Ok(KubernetesVersion { minor: ..10 }) => Err(Invalid::new(
            "is older than any version that EKS has offered",
            format!("if a tool took `{text}0` for a number, write \"{text}0\" in quotes"),
        )),
        Ok(version) => Ok(version),
        Err(()) => Err(Invalid::new(
            "is not a Kubernetes version",
            format!(
                "write one like \"{}\", with no `v` and no patch number, or `latest`",
                KubernetesVersion::DEFAULT
            ),
        )),
    }
}

/// The key of a label or taint.
pub(crate) fn key(text: &str) -> Result<(), Invalid> {
    let is_domain = |prefix: &str| {
        !prefix.contains(char::is_uppercase) && prefix.split('.').all(|part| is_name(part, "-"))
    };
    let is_valid = match text.split_once('/') {
        Some((prefix, name)) => is_domain(prefix) && is_name(name, "-_."),
        None => is_name(text, "-_."),
    };
    ensure(
        is_valid,
        "is not a key that Kubernetes accepts",
        "use letters and digits, with `-_.` only between them, after an optional prefix like `example.com/`",
    )?;
    at_most(MAX_LENGTH, text)
}

pub(crate) fn node_label_key(text: &str) -> Result<(), Invalid> {
    key(text)?;
    let prefix = text.split_once('/').map_or("", |(prefix, _)| prefix);
    let is_under = |domain: &str| {
        let subdomain = prefix.strip_suffix(domain);
        subdomain.is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
    };
    let is_reserved =
        is_under("kubernetes.io") || is_under("k8s.io") || prefix == "eks.amazonaws.com";
    let is_exempt = is_under("node.kubernetes.io")
        || is_under("kubelet.kubernetes.io")
        || KUBELET_LABELS.contains(&text);
    ensure(
        !is_reserved || is_exempt,
        "has a reserved prefix, which a node may not give itself",
        "use no prefix, your own domain, or `node.kubernetes.io/`",
    )
}

pub(crate) fn node_label_value(text: &str) -> Result<(), Invalid> {
    ensure(
        !text.is_empty(),
        "is empty, which EKS does not accept for a label",
        "give the label a value, such as \"true\"",
    )?;
    value(text)
}

/// The value of a label or taint.
pub(crate) fn value(text: &str) -> Result<(), Invalid> {
    ensure(
        text.is_empty() || is_name(text, "-_."),
        "is not a value that Kubernetes accepts",
        "use letters and digits, with `-_.` only between them",
    )?;
    at_most(MAX_LENGTH, text)
}

fn is_name(text: &str, marks: &str) -> bool {
    is_word(text, marks) && text.trim_matches(|c| marks.contains(c)) == text
}
