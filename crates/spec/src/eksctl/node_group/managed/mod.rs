//! The fields that only `managedNodeGroups` has, and the limits that EKS puts on the others.

mod repair;
mod template;

use super::machine;
use crate::reader::Field;
use crate::rules::{self, Invalid};
use crate::{ImageChoice, ImageFamily, Managed, NodeGroup};

/// Finishes a `model` that has the fields which self-managed groups have too.
pub(super) fn complete(model: &mut NodeGroup, group: &Field<'_>) {
    let spot = group.get("spot");
    model.spot = spot.flag().unwrap_or(false);
    if model.spot && model.capacity_block {
        spot.error(
            "cannot be used with a Capacity Block",
            "keep one of the two",
        );
    }
    let release = group.get("releaseVersion");
    model.managed = Managed {
        launch_template: template::read(group),
        release_version: release.checked(rules::machine::eks_release),
        repair: repair::read(&group.get("nodeRepairConfig")),
        ..Managed::default()
    };
    let has_template = model.managed.launch_template.is_some();
    model.instance_types =
        machine::instance_types(group, model.instance_selector.is_some(), has_template);

    let profile = group.get("iam").get("instanceProfileARN");
    if profile.text().is_some() {
        profile.error(
            "cannot be given to a managed group, whose profile EKS makes",
            "name its role in `instanceRoleARN`",
        );
    }
    if has_template {
        template::set_aside_own_settings(model, group);
    } else {
        check_image(model, group);
        check_boot(model, group);
    }
}

fn check_image(model: &NodeGroup, group: &Field<'_>) {
    let (ami, release) = (group.get("ami"), group.get("releaseVersion"));
    match (&model.image, model.image_family) {
        (ImageChoice::Named { .. }, _) => ami.reject(Invalid::new(
            "is a name, and a managed group takes only an id",
            "write an id like `ami-0123456789abcdef0`, or move the group to `nodeGroups`",
        )),
        (ImageChoice::Id(_), Some(ImageFamily::Windows { .. })) => ami.error(
            "cannot be a Windows image in a managed group",
            "remove it, or move the group to `nodeGroups`",
        ),
        (ImageChoice::Id(_), _) => release.excludes(&ami, "keep one of the two"),
        (_, Some(ImageFamily::Ubuntu { .. })) if release.is_set() => release.error(
            "names a release of EKS's own images, and Ubuntu's are not among them",
            "remove it; `ami` pins an Ubuntu image",
        ),
        _ => {}
    }
}

fn check_boot(model: &mut NodeGroup, group: &Field<'_>) {
    let (before, replacement) = (
        group.get("preBootstrapCommands"),
        group.get("overrideBootstrapCommand"),
    );
    match model.image_family {
        Some(ImageFamily::Bottlerocket | ImageFamily::BottlerocketFips) => {
            for field in [&before, &replacement].into_iter().filter(|field| field.is_set()) {
                field.error("cannot run on Bottlerocket, which has no shell", "use `bottlerocket.settings`, or a bootstrap container");
            }
            return;
        }
        // There it is a further `NodeConfig`, which nodeadm merges with the one from EKS.
        None | Some(ImageFamily::AmazonLinux2023) => {}
        _ if replacement.is_set() && model.image == ImageChoice::Recommended => replacement.error(
            "cannot replace the step that EKS adds to a managed group's machines",
            "use `preBootstrapCommands`, name a Linux image in `ami`, or move the group to `nodeGroups`",
        ),
        _ => {}
    }
    if model.boot.bottlerocket.take().is_some() {
        group.get("bottlerocket").warn(
            "has no effect on this group's operating system",
            "add `amiFamily: Bottlerocket`, or remove it",
        );
    }
}
