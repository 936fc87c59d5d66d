//! What a node group's machines are made from: image, instance types and the user's template.

use serde_json::{Value, json};

use super::node_group_template::Template;
use super::version::Version;
use crate::aws::catalog::{Family, InstanceType, PublicImage};

use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

const CUSTOM: &str = "CUSTOM";
const MAX_TYPES: usize = 20;
const AMI_TYPES: [&str; 23] = [
    CUSTOM,
    "AL2_x86_64",
    "AL2_x86_64_GPU",
    "AL2_ARM_64",
    "AL2023_x86_64_STANDARD",
    "AL2023_ARM_64_STANDARD",
    "AL2023_x86_64_NEURON",
    "AL2023_x86_64_NVIDIA",
    "AL2023_ARM_64_NVIDIA",
    "BOTTLEROCKET_ARM_64",
    "BOTTLEROCKET_x86_64",
    "BOTTLEROCKET_ARM_64_FIPS",
    "BOTTLEROCKET_x86_64_FIPS",
    "BOTTLEROCKET_ARM_64_NVIDIA",
    "BOTTLEROCKET_x86_64_NVIDIA",
    "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
    "BOTTLEROCKET_x86_64_NVIDIA_FIPS",
    "WINDOWS_CORE_2019_x86_64",
    "WINDOWS_FULL_2019_x86_64",
    "WINDOWS_CORE_2022_x86_64",
    "WINDOWS_FULL_2022_x86_64",
    "WINDOWS_CORE_2025_x86_64",
    "WINDOWS_FULL_2025_x86_64",
];

#[derive(Clone)]
pub(super) struct Image {
    pub(super) ami_type: &'static str,
    /// For a custom image, the cluster's when the group was made or last updated.
    pub(super) version: &'static Version,
    pub(super) release: String,
    /// The id of that release, or of the custom image.
    pub(super) id: String,
    /// As the request gave them, which is empty if the template names the type.
    pub(super) listed_types: Vec<String>,
    pub(super) instance_types: Vec<&'static InstanceType>,
    pub(super) disk_size: Option<usize>,
    pub(super) template: Option<Template>,
}

impl Image {
    /// The image of a new node group.
    pub(super) fn read(
        scope: &Scope,
        params: Params,
        kubernetes: &'static Version,
    ) -> Result<Self, Fault> {
        let template = Template::read(scope, params)?;
        let is_custom = template
            .as_ref()
            .is_some_and(|template| template.text("ImageId").is_some());
        let ami_type = params
            .one_of("amiType", &AMI_TYPES)?
            .unwrap_or(if is_custom {
                CUSTOM
            } else {
                "AL2023_x86_64_STANDARD"
            });
        let disk_size = match (params.within("diskSize", 1..=16384)?, &template) {
            (Some(_), Some(_)) => {
                return Err(Fault::invalid(
                    "Disk size must be specified within the launch template.",
                ));
            }
            (None, Some(_)) => None,
            (size, None) if ami_type.starts_with("WINDOWS") => size.or(Some(50)),
            (size, None) => size.or(Some(20)),
        };
        let mut listed_types = params.texts("instanceTypes");
        if listed_types.len() > MAX_TYPES {
            return Err(Fault::invalid(format!(
                "A node group can have at most {MAX_TYPES} instance types."
            )));
        }
        if listed_types.is_empty()
            && template
                .as_ref()
                .is_none_or(|template| template.text("InstanceType").is_none())
        {
            listed_types.push("t3.medium".to_owned());
        }
        Self {
            ami_type,
            version: kubernetes,
            release: String::new(),
            id: String::new(),
            listed_types,
            instance_types: Vec::new(),
            disk_size,
            template,
        }
        .completed(scope, params, kubernetes)
    }

    /// The image that a version update asks for.
    pub(super) fn updated(
        &self,
        scope: &Scope,
        params: Params,
        kubernetes: &'static Version,
    ) -> Result<Self, Fault> {
        let template = match (Template::read(scope, params)?, &self.template) {
            (None, current) => current.clone(),
            (Some(new), Some(current)) if new.id == current.id => Some(new),
            _ => {
                return Err(Fault::invalid(
                    "The launch template must be the one that the node group was created with.",
                ));
            }
        };
        Self {
            template,
            version: kubernetes,
            ..self.clone()
        }
        .completed(scope, params, kubernetes)
    }

    /// Works out the release and instance types, and checks that the parts fit together.
    fn completed(
        mut self,
        scope: &Scope,
        params: Params,
        kubernetes: &'static Version,
    ) -> Result<Self, Fault> {
        let ami_type = self.ami_type;
        if ami_type.starts_with("AL2_") && !kubernetes.has_amazon_linux_2 {
            return Err(Fault::invalid(format!(
                "AMI Type {ami_type} is only supported for kubernetes versions 1.32 or earlier"
            )));
        }
        let in_template = |member| {
            self.template
                .as_ref()
                .and_then(|template| template.text(member))
        };
        let (release, id) = match (in_template("ImageId"), self.ami_type) {
            (Some(image), CUSTOM) if !params.has("version") && !params.has("releaseVersion") => {
                (image.to_owned(), image.to_owned())
            }
            (Some(_), _) => {
                return Err(Fault::invalid(
                    "You cannot specify an AMI type, version or release version when the launch \
                     template has an image ID.",
                ));
            }
            (None, CUSTOM) => {
                return Err(Fault::invalid(
                    "The AMI type CUSTOM needs a launch template with an image ID.",
                ));
            }
            (None, _) => {
                let image = self.read_release(scope, params, kubernetes)?;
                (image.release_version(), image.id(scope.region))
            }
        };
        let names = match (in_template("InstanceType"), self.listed_types.as_slice()) {
            (Some(name), []) => vec![name],
            (None, listed @ [_, ..]) => listed.iter().map(String::as_str).collect(),
            _ => {
                return Err(Fault::invalid(
                    "Instance types must be specified either in the launch template or in the \
                     request, but not both.",
                ));
            }
        };
        let types = names.into_iter().map(|name| {
            let instance_type = InstanceType::named(name);
            let instance_type = instance_type.ok_or_else(|| {
                Fault::invalid(format!(
                    "The following supplied instance types do not exist: [{name}]"
                ))
            })?;
            if self.ami_type != CUSTOM
                && self.ami_type.contains("ARM_64") != (instance_type.architecture == "arm64")
            {
                return Err(Fault::invalid(format!(
                    "[{name}] is not a valid instance type for requested amiType {}",
                    self.ami_type
                )));
            }
            Ok(instance_type)
        });
        self.instance_types = types.collect::<Result<_, _>>()?;
        (self.release, self.id) = (release, id);
        Ok(self)
    }

    fn read_release(
        &self,
        scope: &Scope,
        params: Params,
        kubernetes: &Version,
    ) -> Result<PublicImage, Fault> {
        let latest =
            PublicImage::managed(self.ami_type, kubernetes.name, scope.supply.newest_release);
        let wanted = params.text("releaseVersion");
        let releases = latest.into_iter().flat_map(PublicImage::history);
        let fitting =
            releases.filter(|image| wanted.is_none_or(|wanted| wanted == image.release_version()));
        fitting.last().ok_or_else(|| {
            Fault::invalid(format!(
                "Requested release version {} is not valid for kubernetes version {}.",
                wanted.unwrap_or_default(),
                kubernetes.name
            ))
        })
    }

    /// The system of an image that EKS bootstraps itself.
    pub(super) fn family(&self) -> Option<Family> {
        match self.ami_type.split('_').next()? {
            "AL2023" => Some(Family::AmazonLinux2023),
            "AL2" => Some(Family::AmazonLinux2),
            "BOTTLEROCKET" => Some(Family::Bottlerocket),
            "WINDOWS" => Some(Family::Windows),
            _ => None,
        }
    }

    pub(super) fn is_custom(&self) -> bool {
        self.ami_type == CUSTOM
    }

    /// What differs between two images that need different machines.
    pub(super) fn revision(&self) -> (&str, Option<u32>) {
        (
            // Bottlerocket's releases have the same name for every Kubernetes version.
            &self.id,
            self.template.as_ref().map(|template| template.version),
        )
    }

    pub(super) fn describe_template(&self) -> Option<Value> {
        let template = self.template.as_ref()?;
        Some(json!({
            "id": template.id,
            "name": template.name,
            "version": template.version.to_string(),
        }))
    }
}
