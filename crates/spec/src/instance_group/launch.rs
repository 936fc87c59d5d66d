//! What goes into a group's launch template, other than disks and user data.

use std::collections::BTreeMap;

use crate::group::{system, tags};
use crate::reader::Field;
use crate::rules::{Invalid, aws, machine, region};
use crate::{Boot, ImageChoice, ImageFamily, MetadataOptions, Placement, Tags, VersionChoice};

#[rustfmt::skip]
const FAMILIES: [(&str, ImageFamily); 4] = [
    ("amazonlinux2023", ImageFamily::AmazonLinux2023),
    ("amazonlinux2", ImageFamily::AmazonLinux2),
    ("bottlerocket", ImageFamily::Bottlerocket),
    ("windows", ImageFamily::Windows { year: 2022, core: true }),
];
const RESOURCE_TYPES: [&str; 4] = [
    "instance",
    "volume",
    "network-interface",
    "spot-instances-request",
];

pub(super) fn check_type(field: &Field<'_>) {
    if field.choice(&[("LaunchTemplate", false), ("LaunchConfiguration", true)]) == Some(true) {
        field.warn(
            "is read as `LaunchTemplate`, because AWS is retiring launch configurations",
            "remove it; every field applies, even those that a launch configuration lacks",
        );
    }
}

pub(super) fn image(config: &Field<'_>) -> ImageChoice {
    const REMEDY: &str = "write `latest`, an id like `ami-0123456789abcdef0`, or `ssm://RELEASE`";
    let image = config
        .require("image", REMEDY)
        .parse(|text| match text.split_once("://") {
            Some((scheme, release)) if scheme.eq_ignore_ascii_case("ssm") => {
                machine::image_release(release).map(|()| ImageChoice::Release(release.to_owned()))
            }
            _ if text.eq_ignore_ascii_case("latest") => Ok(ImageChoice::Recommended),
            _ if aws::resource_id("ami", text).is_ok() => Ok(ImageChoice::Id(text.to_owned())),
            _ => Err(Invalid::new("does not say which image it means", REMEDY)),
        });
    image.unwrap_or_default()
}

pub(super) fn image_family(
    annotation: &Field<'_>,
    boot: &Boot,
    image: &ImageChoice,
    version: Option<VersionChoice>,
) -> Option<ImageFamily> {
    let family = annotation.choice(&FAMILIES);
    let is_old_linux = family == Some(ImageFamily::AmazonLinux2);
    if !boot.node_config.is_empty() && (family.is_none() || is_old_linux) {
        if is_old_linux {
            annotation.warn(
                "is overridden by the `NodeConfigYaml` stage, which means Amazon Linux 2023",
                "write `amazonlinux2023`",
            );
        }
        return Some(ImageFamily::AmazonLinux2023);
    }
    if is_old_linux && !matches!(image, ImageChoice::Id(_)) {
        system::check_amazon_linux_2(annotation, version);
    }
    family
}

pub(super) fn metadata_options(section: &Field<'_>) -> MetadataOptions {
    let switch = section.get("httpEndpoint");
    let endpoint = switch.choice(&[("enabled", true), ("disabled", false)]);
    if endpoint == Some(false) {
        switch.warn(
            "keeps the machines from their role's credentials, which EKS's images need to join",
            "to keep only pods out, use `httpTokens: required` and `httpPutHopLimit: 1`",
        );
    }
    MetadataOptions {
        endpoint,
        require_token: section
            .get("httpTokens")
            .choice(&[("required", true), ("optional", false)]),
        hop_limit: section.get("httpPutHopLimit").unless_zero().number(1..=64),
    }
}

pub(super) fn placement(section: &Field<'_>, region: Option<&str>) -> Placement {
    let tenancy = section
        .get("tenancy")
        .word(&["default", "dedicated", "host"]);
    let hosts = section.get("hostResourceGroupArn");
    if hosts.is_set() && tenancy != Some("host") {
        hosts.error("needs machines on dedicated hosts", "set `tenancy: host`");
    }
    Placement {
        group: None,
        zone: section
            .get("availabilityZone")
            .lower_case(|text| region::zone(region, text)),
        tenancy: tenancy.map(str::to_owned),
        host_resource_group: hosts
            .checked(|text| aws::regional_arn(&["resource-groups"], "group/", region, text)),
    }
}

pub(super) fn licences(list: &Field<'_>, region: Option<&str>) -> Vec<String> {
    let rule =
        |text: &str| aws::regional_arn(&["license-manager"], "license-configuration", region, text);
    list.distinct(|item| item.checked(rule))
}

pub(super) fn resource_tags(
    list: &Field<'_>,
    cluster: &Tags,
    group: &Tags,
) -> BTreeMap<String, Tags> {
    let inherited = cluster.clone().into_iter().chain(group.clone()).collect();
    let mut by_type = BTreeMap::new();
    for item in list.items() {
        let field = item.require("resourceType", "add a line like `resourceType: volume`");
        let tags = tags::read_list(&item.get("tags"), &inherited, aws::machine_tag);
        if let Some(kind) = field.word(&RESOURCE_TYPES)
            && by_type.insert(kind.to_owned(), tags).is_some()
        {
            field.reject(Invalid::new(
                "is listed twice",
                "join the two lists of tags",
            ));
        }
    }
    by_type.retain(|_, tags| !tags.is_empty());
    by_type
}
