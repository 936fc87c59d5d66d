//! A managed group's operating system: one of EKS's images, or one that the launch template names.

use clusterwright_bootstrap::Format;
use clusterwright_spec::{self as spec, ImageFamily, KubernetesVersion};

use crate::cluster::draft::Draft;
use crate::cluster::images;
use crate::cluster::nodes::families::{self, LAST_WITH_AMAZON_LINUX_2};
use crate::cluster::nodes::image::Image;
use crate::cluster::nodes::launched::{launched_family, names_image};
use crate::cluster::nodes::types_field;
use crate::eks::{CUSTOM_IMAGE, Release};

pub(super) struct System<'a> {
    pub(super) family: ImageFamily,
    /// EKS's `amiType`.
    pub(super) image_type: String,
    /// The image for our template to name. EKS then writes no user data.
    pub(super) image: Option<&'a Image>,
}

impl<'a> Draft<'a> {
    pub(super) fn system(&mut self, group: &spec::NodeGroup) -> Option<System<'a>> {
        if !names_image(group, self.live) {
            return self.system_of_eks(group);
        }
        let (family, image) = if self.keeps_supplied_version(group) {
            // The image may have been withdrawn since, which is for the template's owner to see to.
            let found = self
                .nodes
                .images
                .get(&group.name)
                .and_then(|it| it.as_ref().ok());
            let family = group.image_family.or(found.map(|it| it.family));
            let (family, hardware) = (
                family.unwrap_or(ImageFamily::AmazonLinux2023),
                self.hardware(group)?,
            );
            self.note_machines(group, hardware, family);
            (family, None)
        } else {
            let image = self.image(group)?;
            (image.family, Some(image))
        };
        Some(System {
            family,
            image_type: CUSTOM_IMAGE.to_owned(),
            image,
        })
    }

    fn system_of_eks(&mut self, group: &spec::NodeGroup) -> Option<System<'a>> {
        let live_family =
            (self.working(group)).and_then(|live| ImageFamily::of_image_type(&live.image_type));
        let family = (group.image_family)
            .or(live_family)
            .or_else(|| {
                launched_family(self.live, &group.name)
                    .filter(|_| group.managed.launch_template.is_none())
            })
            .unwrap_or(ImageFamily::AmazonLinux2023);
        let is_new = live_family != Some(family) || self.survey.retyped.contains(&group.name);
        if is_new && family == ImageFamily::AmazonLinux2 && self.version > LAST_WITH_AMAZON_LINUX_2
        {
            let message = format!(
                "there is no Amazon Linux 2 image for Kubernetes {}",
                self.version
            );
            self.error(
                &format!("{}.amiFamily", group.field),
                message,
                "Use AmazonLinux2023.",
            );
        }
        let hardware = self.hardware(group)?;
        let stated = group.managed.image_type.clone();
        if stated
            .as_ref()
            .is_some_and(|it| it.contains("ARM_64") != hardware.arm)
        {
            let message = format!(
                "that image is for another architecture than {}'s",
                group.instance_types.join(" and ")
            );
            self.error(
                &format!("{}.amiFamily", group.field),
                message,
                "Choose an image and a type of one architecture.",
            );
        }
        let image_type = stated.or_else(|| images::image_type(family, hardware));
        if families::format(family) == Format::Ubuntu {
            self.error(
                &format!("{}.amiFamily", group.field),
                "EKS has no Ubuntu image of its own, and the launch template names no image",
                "Name one in the template, or remove `launchTemplate`.",
            );
        } else if image_type.is_none() {
            let message = format!(
                "no {} image runs on {}",
                families::name(family),
                group.instance_types.join(" and ")
            );
            self.error(
                &types_field(group),
                message,
                "Use another type, or another `amiFamily`.",
            );
        }
        self.note_machines(group, hardware, family);
        Some(System {
            family,
            image_type: image_type?,
            image: None,
        })
    }

    /// The version of Kubernetes that the group is to move to, if any.
    pub(super) fn version_for(&mut self, group: &spec::NodeGroup) -> Option<KubernetesVersion> {
        let Some(stated) = group
            .managed
            .version
            .filter(|_| self.upgrading_to().is_none())
        else {
            return self.upgrading_to();
        };
        let now = self
            .working(group)
            .and_then(|it| it.version.as_ref()?.parse().ok());
        if stated != self.version && Some(stated) != now {
            let message = format!(
                "EKS gives a group only its cluster's version, which is {}",
                self.version
            );
            self.error(
                &format!("{}.version", group.field),
                message,
                "Write that one, or remove the field.",
            );
        }
        Some(stated)
    }

    pub(super) fn release(&mut self, group: &spec::NodeGroup, system: &System<'_>) -> Release {
        let (field, is_custom) = (
            format!("{}.releaseVersion", group.field),
            system.image_type == CUSTOM_IMAGE,
        );
        let now = self
            .working(group)
            .and_then(|it| it.version.as_ref()?.parse().ok());
        let moves = self
            .upgrading_to()
            .or(group.managed.version)
            .is_some_and(|it| Some(it) != now);
        let is_for_later = self.aws.wishes.waypoint.is_some_and(|it| !it.is_last);
        let Some(stated) = group
            .managed
            .release_version
            .as_ref()
            .filter(|_| !is_for_later)
        else {
            let newest = self
                .nodes
                .releases
                .get(&group.name)
                .filter(|_| !is_custom && !moves);
            return newest.cloned().map_or(Release::Pinned, Release::Newest);
        };
        let is_running = self
            .working(group)
            .is_some_and(|it| it.release.as_ref() == Some(stated));
        // Bottlerocket numbers its releases apart from Kubernetes.
        let suits_version = families::format(system.family) == Format::Bottlerocket
            || (stated.strip_prefix(&self.version.to_string()))
                .is_some_and(|rest| rest.starts_with(['.', '-']));
        if is_custom {
            let message = "only EKS's own images have releases, and the group's launch template names another";
            self.error(&field, message, "Remove it.");
        } else if (moves || !is_running) && !suits_version {
            let message = format!("{stated} is not a release for Kubernetes {}", self.version);
            self.error(
                &field,
                message,
                "Choose one for the cluster's version, or remove it.",
            );
        }
        Release::Stated(stated.clone())
    }
}
