//! Finding the image that a group's launch template names. Published images move, so a group keeps the one that it
//! has for as long as the file asks the same question.

use aws_sdk_ec2::types::{self, ArchitectureValues};
use clusterwright_engine::Result;
use clusterwright_nodes::SKEW_LIMIT;
use clusterwright_spec::{ImageChoice, ImageFamily, KubernetesVersion, NodeGroup};

use super::families::{self, LAST_WITH_AMAZON_LINUX_2};
use crate::Aws;
use crate::account::{Explain, digest, every_item};
use crate::cluster::draft::Draft;
use crate::cluster::images::Hardware;
use crate::ec2::launch_template::Provenance;
use crate::ec2::{Content, catalog, filter};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Image {
    pub(super) id: String,
    pub(super) family: ImageFamily,
    pub(super) root_device: String,
    /// A digest of the question that it answers, unless the file gives its id.
    pub(super) query: Option<String>,
    /// The version in its name, if it has just been looked up.
    pub(super) kubernetes: Option<KubernetesVersion>,
}

impl Image {
    /// What a template version notes of it.
    pub(super) fn provenance(&self) -> Provenance {
        Provenance {
            image_query: self.query.clone(),
            family: Some(families::name(self.family)),
            root_device: Some(self.root_device.clone()),
            ..Provenance::default()
        }
    }
}

/// A message and a remedy.
pub(super) type Mistake = (String, &'static str);

/// Everything that decides a group's image, so that groups which agree share one search.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Search {
    choice: ImageChoice,
    stated: Option<ImageFamily>,
    /// The family to go by if neither the file nor the image's name tells.
    assumed: ImageFamily,
    hardware: Hardware,
    version: KubernetesVersion,
    pinned: Option<Image>,
    /// The image of a launch configuration, which stays if it suits.
    inherited: Option<String>,
}

impl Search {
    /// `history` is what the group launches now, followed by what its machines came from.
    pub(super) fn new(
        group: &NodeGroup,
        hardware: Hardware,
        version: KubernetesVersion,
        is_retyped: bool,
        history: &[&Content],
        wants_newest: bool,
    ) -> Self {
        let family_of = |it: &Content| families::named(it.provenance.family.as_ref()?);
        // instance-manager's default, for as long as there are such images.
        let is_instance_group =
            (group.self_managed.as_ref()).is_some_and(|it| it.instance_group.is_some());
        let usual = if is_instance_group && version <= LAST_WITH_AMAZON_LINUX_2 {
            ImageFamily::AmazonLinux2
        } else {
            ImageFamily::AmazonLinux2023
        };
        let mut search = Self {
            choice: group.image.clone(),
            stated: group.image_family,
            assumed: history
                .first()
                .and_then(|it| family_of(it))
                .unwrap_or(usual),
            hardware,
            version,
            pinned: None,
            inherited: None,
        };
        let query = search.query(search.family());
        let answers = |it: &&&Content| match &search.choice {
            // Another instance type may have another architecture, which needs a look.
            ImageChoice::Id(id) => {
                let keeps_type = match group.self_managed {
                    Some(_) => it.instance_type.as_ref() == group.instance_types.first(),
                    None => !is_retyped,
                };
                it.machine.image.as_ref() == Some(id) && keeps_type
            }
            _ => !wants_newest && it.provenance.image_query == query,
        };
        search.pinned = history.iter().filter(answers).find_map(|it| {
            Some(Image {
                id: it.machine.image.clone()?,
                family: search.stated.or(family_of(it))?,
                root_device: it.provenance.root_device.clone()?,
                query: query.clone(),
                kubernetes: None,
            })
        });
        let original = history.first().filter(|it| it.provenance.copy_of.is_some());
        search.inherited = original
            .filter(|_| search.choice == ImageChoice::Recommended && !wants_newest)
            .and_then(|it| it.machine.image.clone());
        search
    }

    fn family(&self) -> ImageFamily {
        self.stated.unwrap_or(self.assumed)
    }

    fn parameter(&self, family: ImageFamily) -> Option<String> {
        let release = match &self.choice {
            ImageChoice::Release(release) => Some(release.as_str()),
            _ => None,
        };
        families::parameter(family, self.hardware, self.version, release)
    }

    fn architecture(&self) -> ArchitectureValues {
        if self.hardware.arm {
            ArchitectureValues::Arm64
        } else {
            ArchitectureValues::X8664
        }
    }

    fn query(&self, family: ImageFamily) -> Option<String> {
        let query = match &self.choice {
            ImageChoice::Id(_) => None,
            ImageChoice::Named { owner, name } => {
                Some(format!("{owner}/{name}/{}", self.architecture()))
            }
            ImageChoice::Recommended | ImageChoice::Release(_) => self.parameter(family),
        };
        query.map(digest)
    }

    pub(super) async fn run(&self, aws: &Aws) -> Result<Result<Image, Mistake>> {
        if let Some(pinned) = &self.pinned {
            return Ok(Ok(pinned.clone()));
        }
        if let Some(id) = &self.inherited
            && let Some(image) = catalog::image(aws, id).await?
            && let Ok(found) = self.accept(&image)
            && families::of_image(image.name().unwrap_or_default())
                .is_none_or(|it| it == found.family)
        {
            return Ok(Ok(found));
        }
        let (region, family) = (&aws.region, families::name(self.family()));
        let found = match &self.choice {
            ImageChoice::Id(id) => (catalog::image(aws, id).await?).ok_or_else(|| {
                let remedy =
                    "Check the id and the region, and that the image is shared with this account.";
                (format!("{region} has no image {id}"), remedy)
            }),
            ImageChoice::Named { owner, name } => (self.newest_named(aws, owner, name).await?)
                .ok_or_else(|| {
                    let message = format!(
                        "{owner} has no {} image named {name} in {region}",
                        self.architecture()
                    );
                    (
                        message,
                        "Check the owner and the name, in which * matches anything.",
                    )
                }),
            ImageChoice::Recommended | ImageChoice::Release(_) => (self.published(aws).await?)
                .ok_or_else(|| {
                    let message = format!(
                        "{region} has no such {family} image for Kubernetes {} on {}",
                        self.version,
                        self.architecture()
                    );
                    (
                        message,
                        "Choose another family, release or instance type, or give an image's id.",
                    )
                }),
        };
        Ok(found.and_then(|image| self.accept(&image)))
    }

    async fn published(&self, aws: &Aws) -> Result<Option<types::Image>> {
        let Some(parameter) = self.parameter(self.family()) else {
            return Ok(None);
        };
        match catalog::parameter(aws, &parameter).await? {
            Some(id) => catalog::image(aws, &id).await,
            None => Ok(None),
        }
    }

    async fn newest_named(
        &self,
        aws: &Aws,
        owner: &str,
        name: &str,
    ) -> Result<Option<types::Image>> {
        let describe = (aws.ec2.describe_images().owners(owner))
            .filters(filter("name", [name]))
            .filters(filter("architecture", [self.architecture().as_str()]))
            .filters(filter("state", ["available"]));
        let images: Vec<_> = every_item!(describe).await.explain()?;
        Ok(images
            .into_iter()
            .max_by_key(|it| (it.creation_date.clone(), it.name.clone())))
    }

    fn accept(&self, image: &types::Image) -> Result<Image, Mistake> {
        let (id, name) = (
            image.image_id().unwrap_or_default(),
            image.name().unwrap_or_default(),
        );
        if let Some(its) = image
            .architecture()
            .filter(|it| **it != self.architecture())
        {
            let message = format!(
                "{id} is for {its}, and the instance type is {}",
                self.architecture()
            );
            return Err((message, "Choose an image and a type of one architecture."));
        }
        let family = self
            .stated
            .or(families::of_image(name))
            .unwrap_or(self.assumed);
        Ok(Image {
            id: id.to_owned(),
            family,
            root_device: image.root_device_name().unwrap_or("/dev/xvda").to_owned(),
            query: self.query(family),
            kubernetes: families::of_image(name).and(families::version_of_image(name)),
        })
    }
}

impl<'a> Draft<'a> {
    /// The image that the group's template names, once it has been checked.
    pub(super) fn image(&mut self, group: &NodeGroup) -> Option<&'a Image> {
        let is_supplied = group.managed.launch_template.is_some();
        let part = if is_supplied { "launchTemplate" } else { "ami" };
        let (field, hardware) = (format!("{}.{part}", group.field), self.hardware(group)?);
        let image = match self.nodes.images.get(&group.name)? {
            Ok(image) => image,
            Err((message, remedy)) => {
                self.error(&field, message, *remedy);
                return None;
            }
        };
        let allowed = self.version.minor.saturating_sub(SKEW_LIMIT)..=self.version.minor;
        if let Some(its) = image.kubernetes.filter(|it| !allowed.contains(&it.minor)) {
            let message = format!(
                "{} is for Kubernetes {its}, and the cluster runs {}",
                image.id, self.version
            );
            self.error(&field, message, format!("A node may be up to {SKEW_LIMIT} versions older than its cluster, and never newer."));
        }
        self.note_machines(group, hardware, image.family);
        Some(image)
    }
}

/// What EKS calls the release of the newest image of one of its families.
pub(super) async fn newest_release(aws: &Aws, parameter: String) -> Result<Option<String>> {
    let value = catalog::parameter(aws, &parameter).await?;
    // Windows has only the image's id published. Its name ends in the release.
    let Some(id) = value.as_ref().filter(|it| it.starts_with("ami-")) else {
        return Ok(value);
    };
    let name = catalog::image(aws, id).await?.and_then(|it| it.name);
    Ok(name.and_then(|it| Some(it.split_once("EKS_Optimized-")?.1.to_owned())))
}
