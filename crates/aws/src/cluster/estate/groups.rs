//! A live cluster's node groups, with what they launch.

use std::collections::BTreeSet;

use clusterwright_engine::{Id, Resource, Result};
use clusterwright_spec::{ImageFamily, Tags, Volume};

use crate::Aws;
use crate::account::{CONTROLLER_TAG, gather};
use crate::autoscaling::{ScalingGroup, copy_launch_configuration, describe_tagged};
use crate::cluster::images;
use crate::cluster::nodes::families;
use crate::ec2::launch_template::{Disk, Launched};
use crate::ec2::{Content, Subnet, catalog};
use crate::eks::{Member, NodeGroup};
use crate::iam::InstanceProfile;

const EKSCTL_NAME_TAG: &str = "alpha.eksctl.io/nodegroup-name";
/// On the Auto Scaling groups that EKS runs.
const EKS_TAG: &str = "eks:nodegroup-name";
const INSTANCE_MANAGER_TAG: &str = "instancegroups.keikoproj.io/InstanceGroup";

pub(in crate::cluster) struct Group {
    /// What a file would call it.
    pub(in crate::cluster) name: String,
    pub(in crate::cluster) runner: Runner,
    pub(in crate::cluster) launched: Option<Launched>,
    /// The copy of its launch configuration.
    original: Option<Content>,
    pub(in crate::cluster) profile: Option<InstanceProfile>,
    /// The family that its image's name tells, if that is a maker's own image.
    pub(in crate::cluster) stock_family: Option<ImageFamily>,
}

pub(in crate::cluster) enum Runner {
    Eks(Box<Member>),
    AutoScaling(Box<ScalingGroup>),
}

/// The groups that a `ClusterConfig` can describe, and the names of those that an `InstanceGroup` does.
pub(in crate::cluster) async fn survey(aws: &Aws) -> Result<(Vec<Group>, Vec<String>)> {
    let tag = (
        "tag-key".to_owned(),
        format!("kubernetes.io/cluster/{}", aws.cluster),
    );
    let (managed, described) =
        futures::try_join!(NodeGroup::list(aws), describe_tagged(aws, [tag]))?;
    let mut scaling = described
        .iter()
        .map(|it| ScalingGroup::read(aws, it))
        .collect::<Result<Vec<_>>>()?;
    scaling.retain(|it| !it.tags.contains_key(EKS_TAG) && !it.is_deleting);
    ScalingGroup::complete(aws, scaling.iter_mut().collect()).await?;

    let managed = managed.into_iter().map(|it| {
        (
            it.name,
            Runner::Eks(Box::new(it.resource.current().clone())),
        )
    });
    let scaling = scaling
        .into_iter()
        .map(|it| (name_of(aws, &it), Runner::AutoScaling(Box::new(it))));
    let (instance_groups, groups): (Vec<_>, Vec<_>) =
        managed.chain(scaling).partition(|(name, it)| {
            name.contains('.')
                || [CONTROLLER_TAG, INSTANCE_MANAGER_TAG]
                    .iter()
                    .any(|tag| it.tags().contains_key(*tag))
        });
    let reads = groups.into_iter().map(|(name, runner)| async move {
        Box::pin(Group::read(aws, name, runner)).await.map(Some)
    });
    Ok((
        gather(reads).await?,
        instance_groups.into_iter().map(|(name, _)| name).collect(),
    ))
}

/// Ours, eksctl's, or else as much of the Auto Scaling group's as a file allows.
fn name_of(aws: &Aws, group: &ScalingGroup) -> String {
    let ours = aws.marks::<ScalingGroup>(&group.tags).map(|(name, _)| name);
    let eksctls = group
        .tags
        .get(EKSCTL_NAME_TAG)
        .and_then(|it| it.split(' ').next())
        .map(str::to_owned);
    let released = (group.name.strip_prefix(&format!("{}-", aws.cluster)))
        .and_then(|it| Some(it.rsplit_once('-')?.0.to_owned()))
        .filter(|it| aws.unique_name(it, 255) == group.name);
    ours.or(eksctls).or(released).unwrap_or_else(|| {
        let plain = group
            .name
            .replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        // Generated names differ at their ends.
        plain[plain.len().saturating_sub(63)..]
            .trim_matches('-')
            .to_owned()
    })
}

impl Runner {
    pub(in crate::cluster) fn tags(&self) -> &Tags {
        match self {
            Self::Eks(it) => &it.tags,
            Self::AutoScaling(it) => &it.tags,
        }
    }
}

impl Group {
    async fn read(aws: &Aws, name: String, runner: Runner) -> Result<Self> {
        let (template, configuration) = match &runner {
            Runner::Eks(it) => (
                it.template
                    .as_ref()
                    .zip(it.template_version.map(|it| it.to_string())),
                None,
            ),
            Runner::AutoScaling(it) => {
                let version = it
                    .launch
                    .version
                    .clone()
                    .unwrap_or_else(|| "$Default".to_owned());
                (
                    it.launch.template.as_ref().zip(Some(version)),
                    it.launch_configuration.as_ref(),
                )
            }
        };
        let (mut launched, mut original) = (None, None);
        if let Some((id, version)) = template {
            launched = Launched::find(aws, id.as_str(), &version).await?;
        } else if let Some(name) = configuration {
            original = Some(copy_launch_configuration(aws, name).await?);
        }
        let mut group = Self {
            name,
            runner,
            launched,
            original,
            profile: None,
            stock_family: None,
        };
        let machine = group
            .content()
            .map(|it| it.machine.clone())
            .unwrap_or_default();
        if let Some(profile) = &machine.profile {
            group.profile = InstanceProfile::find(aws, profile).await?;
        }
        // A template can name its image through a parameter, which is no id.
        if let Some(id) = machine.image.filter(|it| it.starts_with("ami-")) {
            let image = catalog::image(aws, &id).await?;
            group.stock_family = image.and_then(|it| families::of_image(it.name()?));
        }
        Ok(group)
    }

    /// What its new machines are launched with, unless EKS decides all of that.
    pub(in crate::cluster) fn content(&self) -> Option<&Content> {
        self.launched
            .as_ref()
            .map(|it| &it.content)
            .or(self.original.as_ref())
    }

    pub(in crate::cluster) fn member(&self) -> Option<&Member> {
        match &self.runner {
            Runner::Eks(member) => Some(member),
            Runner::AutoScaling(_) => None,
        }
    }

    /// The ARN of its machines' role.
    pub(in crate::cluster) fn role(&self) -> Option<&str> {
        match self.member() {
            Some(member) => Some(member.role.as_str()),
            None => Some(&self.profile.as_ref()?.role.as_ref()?.arn),
        }
    }

    pub(in crate::cluster) fn subnets(&self) -> &BTreeSet<Id<Subnet>> {
        match &self.runner {
            Runner::Eks(it) => &it.subnets,
            Runner::AutoScaling(it) => &it.launch.subnets,
        }
    }

    /// An image of the user's own is of the family that its user data is written for.
    pub(in crate::cluster) fn family(&self) -> ImageFamily {
        let of_eks = self
            .member()
            .and_then(|it| ImageFamily::of_image_type(&it.image_type));
        let noted = self
            .content()
            .and_then(|it| families::named(it.provenance.family.as_ref()?));
        of_eks.or(noted).or(self.stock_family).unwrap_or_else(|| {
            match self.content().and_then(|it| it.user_data.as_ref()) {
                Some(it) if it.text().contains("<powershell>") => ImageFamily::Windows {
                    year: 2022,
                    core: true,
                },
                Some(it) if it.text().contains("bootstrap.") => ImageFamily::AmazonLinux2,
                Some(it) if it.is_toml() => ImageFamily::Bottlerocket,
                _ => ImageFamily::AmazonLinux2023,
            }
        })
    }

    /// The EBS volumes that it asks for, by device.
    pub(in crate::cluster) fn volumes(&self) -> impl Iterator<Item = (&String, &Volume)> {
        let disks = self.content().into_iter().flat_map(|it| &it.machine.disks);
        disks.filter_map(|(device, disk)| match disk {
            Disk::Ebs(volume) => Some((device, volume)),
            _ => None,
        })
    }

    /// The device that holds containers, unless a file names another.
    pub(in crate::cluster) fn usual_device(&self) -> &str {
        let root = self
            .content()
            .and_then(|it| it.provenance.root_device.as_deref());
        let family = self.family();
        images::data_device(family, root.unwrap_or(images::root_device(family)))
    }
}
