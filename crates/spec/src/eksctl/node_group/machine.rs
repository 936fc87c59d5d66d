//! What each machine of a group is: its type, image, name and metadata service.

use crate::reader::Field;
use crate::rules::{Invalid, aws};
use crate::{ImageFamily, KubernetesVersion, Tags, VersionChoice};

const DEFAULT_INSTANCE_TYPE: &str = "m5.large";
const MAX_INSTANCE_TYPES: usize = 20;
const LAST_WITH_AMAZON_LINUX_2: KubernetesVersion = KubernetesVersion { minor: 32 };

const FAMILIES: [(&str, ImageFamily); 3] = [
    ("AmazonLinux2023", ImageFamily::AmazonLinux2023),
    ("AmazonLinux2", ImageFamily::AmazonLinux2),
    ("Bottlerocket", ImageFamily::Bottlerocket),
];
/// How the names of eksctl's other families start.
const OTHER_FAMILIES: [&str; 3] = ["bottlerocketfips", "ubuntu", "windowsserver"];

pub(super) fn instance_types(group: &Field<'_>) -> Vec<String> {
    let (one, several) = (group.get("instanceType"), group.get("instanceTypes"));
    several.excludes(&one, "list every type in `instanceTypes`");
    let mut types = several.distinct(|item| item.lower_case(aws::instance_type));
    if types.len() > MAX_INSTANCE_TYPES {
        several.error(
            format!("has {} types", types.len()),
            format!("EKS allows {MAX_INSTANCE_TYPES} in a group"),
        );
    }
    types.extend(one.lower_case(aws::instance_type));
    if types.is_empty() {
        types.push(DEFAULT_INSTANCE_TYPE.to_owned());
    }
    types
}

pub(super) fn image_family(
    field: &Field<'_>,
    version: Option<VersionChoice>,
) -> Option<ImageFamily> {
    let written = field.text()?.to_lowercase();
    if OTHER_FAMILIES
        .iter()
        .any(|start| written.starts_with(start))
    {
        field.reject(Invalid::new(
            "is not supported yet",
            "use `AmazonLinux2023` or `Bottlerocket`",
        ));
        return None;
    }
    let family = field.choice(&FAMILIES)?;
    let is_too_new = version.is_some_and(|version| match version {
        VersionChoice::Exact(version) => version > LAST_WITH_AMAZON_LINUX_2,
        VersionChoice::Default | VersionChoice::Latest => true,
    });
    if family == ImageFamily::AmazonLinux2 && is_too_new {
        field.reject(Invalid::new(
            format!("has no images for Kubernetes after {LAST_WITH_AMAZON_LINUX_2}"),
            format!("use `AmazonLinux2023`, or set `metadata.version` to {LAST_WITH_AMAZON_LINUX_2} or older"),
        ));
    }
    Some(family)
}

pub(super) fn instance_name(group: &Field<'_>, tags: &Tags, cluster: &str, name: &str) -> String {
    let (prefix_field, name_field) = (group.get("instancePrefix"), group.get("instanceName"));
    let own = name_field.checked(aws::tag_value);
    if own.is_some()
        && tags
            .get("Name")
            .is_some_and(|tag| Some(tag) != own.as_ref())
    {
        name_field.warn(
            "overrides the group's `Name` tag on its machines",
            "keep one of the two",
        );
    }
    let base = own
        .or_else(|| tags.get("Name").cloned())
        .unwrap_or_else(|| format!("{cluster}-{name}-Node"));
    let Some(prefix) = prefix_field.checked(aws::tag_value) else {
        return base;
    };
    let whole = format!("{prefix}-{base}");
    if aws::tag_value(&whole).is_err() {
        prefix_field.error("makes the machines' name too long for a tag", "shorten it");
    }
    whole
}

/// Pods are kept out by a hop limit, which binds only calls that need a token.
pub(super) fn requires_metadata_token(group: &Field<'_>, blocks_pods: bool) -> bool {
    let field = group.get("disableIMDSv1");
    let required = field.flag().unwrap_or(true);
    if blocks_pods && !required {
        field.warn(
            "is overridden by `disablePodIMDS`, which needs IMDSv1 off",
            "remove it",
        );
    }
    required || blocks_pods
}
