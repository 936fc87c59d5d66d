//! Having the installed addons follow the control plane.

use clusterwright_engine::{Inventory, Ownership, Resource, Result, Step};
use clusterwright_nodes::{Concern, Finding};
use clusterwright_spec::{AddonFilters, EksCluster, KubernetesVersion};
use futures::future::try_join_all;

use super::survey::Offer;
use super::version;
use crate::Aws;
use crate::account::gather;
use crate::eks::Addon;

impl Aws {
    /// Gives each of our addons a version that suits the cluster's. Nothing else of it changes.
    pub async fn move_addons(
        step: &Step<Self>,
        file: &EksCluster,
        cluster: KubernetesVersion,
    ) -> Result<()> {
        let aws = step.cloud();
        let mut addons = Addon::list(aws).await?;
        addons.retain(|it| it.ownership != Ownership::Foreign && it.resource.is_installed());
        let moves = addons.into_iter().map(|mut found| async move {
            let stated = file.addons.iter().find(|it| it.name == found.name);
            let offer = Offer::of(aws, &found.name, &AddonFilters::default(), cluster).await?;
            let wish = stated.and_then(|it| version::wish(&it.version));
            match offer.successor(wish, &found.resource.version) {
                Some(version) => {
                    found
                        .resource
                        .move_to(step, version, stated.and_then(|it| it.conflicts))
                        .await
                }
                None => Ok(()),
            }
        });
        try_join_all(Vec::from_iter(moves)).await.map(drop)
    }

    pub(in crate::cluster) async fn check_addons(
        &self,
        live: &Inventory<Self>,
        versions: &[KubernetesVersion],
    ) -> Result<Vec<Finding>> {
        let ours = live.all::<Addon>().map(|it| (it, true));
        let addons = ours.chain(live.all_foreign::<Addon>().map(|it| (it, false)));
        let mut checks = Vec::new();
        for ((name, addon), is_ours) in addons.filter(|it| it.0.1.is_installed()) {
            checks.push(async move {
                for &cluster in versions {
                    let offer = Offer::of(self, name, &AddonFilters::default(), cluster).await?;
                    if offer.versions.is_empty() {
                        let message = format!("EKS has no version of the addon {name} for Kubernetes {cluster}");
                        return Ok(Some(Concern::AddonUnavailable.error(message, "Remove the addon first, or wait for its maker.")));
                    }
                    if !is_ours && !offer.versions.contains(&addon.version) {
                        let message = format!("someone else has installed {name} {}, which does not suit Kubernetes {cluster}", addon.version);
                        let remedy = "Have them update it, and go one minor version at a time if no version suits them all.";
                        return Ok(Some(Concern::AddonUnavailable.error(message, remedy)));
                    }
                }
                Ok(None)
            });
        }
        gather(checks).await
    }
}
