//! Whether there are images for the versions that an upgrade gives each group.

use std::collections::BTreeMap;

use clusterwright_engine::{Inventory, Key, Result};
use clusterwright_nodes::{Concern, Finding};
use clusterwright_spec::{ImageChoice, KubernetesVersion, Spec};

use super::launched::launched;
use super::{families, resolve_sound_groups};
use crate::Aws;
use crate::account::gather;
use crate::cluster::keys;
use crate::cluster::survey::Survey;
use crate::ec2::catalog;
use crate::eks::NodeGroup;

impl Aws {
    /// An image that the file names outright is checked with the file.
    pub(in crate::cluster) async fn check_images(
        &self,
        spec: &Spec,
        live: &Inventory<Self>,
        stops: &[(Key, KubernetesVersion)],
    ) -> Result<Vec<Finding>> {
        let spec = Box::pin(resolve_sound_groups(self, spec, live)).await?;
        let survey = Box::pin(Survey::take(self, &spec.cluster, live)).await?;
        let mut needs: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for group in spec
            .cluster
            .node_groups
            .iter()
            .filter(|it| it.image == ImageChoice::Recommended)
        {
            let of_eks = live.get::<NodeGroup>(&group.name).and_then(|it| {
                clusterwright_spec::ImageFamily::of_image_type(&it.current().image_type)
            });
            let ours = launched(live, &group.name)
                .and_then(|it| families::named(it.provenance.family.as_ref()?));
            let Some((family, hardware)) =
                (group.image_family.or(of_eks).or(ours)).zip(survey.richest_hardware(group))
            else {
                continue;
            };
            for (_, version) in stops
                .iter()
                .filter(|(key, _)| *key == keys::group_key(group))
            {
                let parameter = families::parameter(family, hardware, *version, None);
                needs
                    .entry((*version, families::name(family), parameter))
                    .or_default()
                    .push(&group.name);
            }
        }
        let mut checks = Vec::new();
        for ((version, family, parameter), groups) in needs {
            checks.push(async move {
                if let Some(parameter) = parameter
                    && catalog::parameter(self, &parameter).await?.is_some()
                {
                    return Ok(None);
                }
                let message = format!(
                    "{} has no {family} image for Kubernetes {version}, which {} would need",
                    self.region,
                    groups.join(" and ")
                );
                Ok(Some(Concern::ImageUnavailable.error(
                    message,
                    "Give another `amiFamily`. The upgrade brings it in with the version.",
                )))
            });
        }
        gather(checks).await
    }
}
