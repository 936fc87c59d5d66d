//! Which image machines start from. One that a parameter led to is kept until the user asks for newer.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{self, ImageState};
use clusterwright_engine::{Inventory, Result};
use clusterwright_kubeadm::{CONTROL_PLANE, ControlPlane, Machines};
use clusterwright_spec::{KubeadmCluster, MachineImage};

use super::pool;
use super::seats::{IMAGE, IMAGE_QUERY};
use crate::Aws;
use crate::account::digest;
use crate::ec2::catalog;

#[derive(Debug, Clone)]
pub(super) struct Image {
    pub(super) id: String,
    pub(super) root_device: String,
    pub(super) size_gib: u32,
    pub(super) architecture: Option<String>,
    /// A digest of the parameter that led to it.
    pub(super) query: Option<String>,
}

/// Canonical's parameter for the current Ubuntu LTS.
pub(super) fn usual(is_arm: bool) -> MachineImage {
    let architecture = if is_arm { "arm64" } else { "amd64" };
    MachineImage::Newest(format!(
        "/aws/service/canonical/ubuntu/server/24.04/stable/current/{architecture}/hvm/ebs-gp3/ami-id"
    ))
}

/// The image that a pool or the control plane launches, if this parameter led to it.
fn kept<'a>(
    aws: &Aws,
    live: &'a Inventory<Aws>,
    pool: &str,
    parameter: &str,
) -> Option<&'a String> {
    let (id, query) = if pool == CONTROL_PLANE {
        let mut seats = live
            .get::<ControlPlane<Aws>>(&aws.cluster)?
            .seats()
            .iter()
            .rev();
        seats.find_map(|it| Some((it.traits.get(IMAGE)?, it.traits.get(IMAGE_QUERY))))?
    } else {
        let content = pool::launched(live, pool)?;
        (
            content.machine.image.as_ref()?,
            content.provenance.image_query.as_ref(),
        )
    };
    (query == Some(&digest(parameter))).then_some(id)
}

impl Image {
    /// Gives nothing unless machines can be made from it.
    pub(super) async fn resolve(
        aws: &Aws,
        live: &Inventory<Aws>,
        pool: &str,
        wanted: &MachineImage,
    ) -> Result<Option<Self>> {
        let parameter = match wanted {
            MachineImage::Exact(id) => return Self::find(aws, id, None).await,
            MachineImage::Newest(parameter) => parameter,
        };
        if let Some(id) = kept(aws, live, pool, parameter).filter(|_| !aws.wishes.update_images)
            && let Some(image) = Self::find(aws, id, Some(parameter)).await?
        {
            return Ok(Some(image));
        }
        match catalog::parameter(aws, parameter).await? {
            Some(id) => Self::find(aws, &id, Some(parameter)).await,
            None => Ok(None),
        }
    }

    async fn find(aws: &Aws, id: &str, parameter: Option<&str>) -> Result<Option<Self>> {
        let image = catalog::image(aws, id).await?;
        let image = image.filter(|it| it.state == Some(ImageState::Available));
        Ok(image.and_then(|it| Self::read(it, parameter.map(digest))))
    }

    fn read(image: types::Image, query: Option<String>) -> Option<Self> {
        let mut devices = image.block_device_mappings().iter();
        let root = devices.find(|it| it.device_name == image.root_device_name);
        let size = root.and_then(|it| it.ebs()?.volume_size);
        Some(Self {
            size_gib: size.unwrap_or_default().unsigned_abs(),
            architecture: image.architecture.map(|it| it.to_string()),
            id: image.image_id?,
            root_device: image.root_device_name?,
            query,
        })
    }
}

/// By pool, with the control plane as one, the images that have been published since.
pub(super) async fn newer(
    aws: &Aws,
    cluster: &KubeadmCluster,
    live: &Inventory<Aws>,
) -> Result<BTreeMap<String, String>> {
    let mut newer = BTreeMap::new();
    for Machines { name, settings, .. } in Machines::all_of(cluster) {
        let stated = settings.image.clone();
        for wanted in stated.map_or_else(|| vec![usual(false), usual(true)], |it| vec![it]) {
            if let MachineImage::Newest(parameter) = wanted
                && let Some(in_use) = kept(aws, live, name, &parameter)
                && let Some(newest) = catalog::parameter(aws, &parameter).await?
                && newest != *in_use
            {
                newer.insert(name.to_owned(), newest);
            }
        }
    }
    Ok(newer)
}
