//! What a change of version needs of an EKS cluster.

mod cohorts;
mod fargate;

use std::time::Duration;

use clusterwright_engine::{Error, Inventory, Key, Result, Step};
use clusterwright_nodes::{Concern, Finding, Standing};
use clusterwright_spec::{EksCluster, KubernetesVersion, Spec};
use jiff::Timestamp;

use super::survey::versions;
use crate::Aws;
use crate::account::{Explain, every_item, required};
use crate::ec2::filter;
use crate::eks::Cluster;

const ROLLBACK_WINDOW: Duration = Duration::from_hours(7 * 24);
/// How many addresses EKS may take in the control plane's subnets.
const ADDRESSES_NEEDED: i32 = 5;

impl Aws {
    /// Nothing, until the cluster has served.
    pub fn standing(&self, live: &Inventory<Self>) -> Option<Standing> {
        let cluster = live
            .get::<Cluster>(&self.cluster)
            .filter(|it| it.has_served())?;
        Some(Standing {
            version: cluster.version.parse().ok()?,
            is_busy: cluster.is_busy(),
            is_half_way: false,
            is_hosted: true,
        })
    }

    /// Why EKS would not move the cluster to this version, if it would not.
    pub async fn refusal_to_move(
        &self,
        live: &Inventory<Self>,
        (from, to): (KubernetesVersion, KubernetesVersion),
        now: Timestamp,
    ) -> Result<Option<Error>> {
        let refusal =
            |message: String, remedy: &str| Ok(Some(Error::invalid(message).remedy(remedy)));
        let stay = &format!("State {from} again, or leave the version out.");
        if to > from {
            let offered = versions(self).await?;
            if offered.contains(&to) {
                return Ok(None);
            }
            let later = Vec::from_iter(offered.range(from..).map(ToString::to_string)).join(", ");
            return refusal(
                format!("EKS does not offer Kubernetes {to}"),
                &format!("Use one of {later}."),
            );
        }
        let Some(cluster) = live
            .get::<Cluster>(&self.cluster)
            .filter(|_| to.next() == from)
        else {
            return refusal(
                format!(
                    "the cluster runs {from}, and EKS can take it back by one minor version only"
                ),
                stay,
            );
        };
        match cluster.upgraded_at(self).await? {
            Some(at) if now < at + ROLLBACK_WINDOW => {
                match cluster.lacks_support_for(self, to).await? {
                    true => refusal(
                        format!(
                            "{to} is in extended support, which the cluster's upgrade policy rules out"
                        ),
                        &format!("Apply `upgradePolicy.supportType: EXTENDED` at {from} first."),
                    ),
                    false => Ok(None),
                }
            }
            Some(at) => refusal(
                format!(
                    "the cluster was upgraded to {from} at {at}, and EKS takes it back only within 7 days"
                ),
                stay,
            ),
            None => refusal(
                format!(
                    "the cluster did not come to {from} by an upgrade, so EKS cannot take it back to {to}"
                ),
                stay,
            ),
        }
    }

    /// What AWS shows to be in the way. The control plane is to have each of `hops` in turn, and
    /// each group of `stops` that version.
    pub async fn findings(
        &self,
        spec: &Spec,
        live: &Inventory<Self>,
        hops: &[KubernetesVersion],
        stops: &[(Key, KubernetesVersion)],
    ) -> Result<Vec<Finding>> {
        let (addons, images, hop) = futures::try_join!(
            Box::pin(self.check_addons(live, hops)),
            Box::pin(self.check_images(spec, live, stops)),
            Box::pin(self.check_control_plane(&spec.cluster, live, hops)),
        )?;
        Ok([addons, images, hop].concat())
    }

    async fn check_control_plane(
        &self,
        file: &EksCluster,
        live: &Inventory<Self>,
        hops: &[KubernetesVersion],
    ) -> Result<Vec<Finding>> {
        let subnets = live
            .all::<Cluster>()
            .flat_map(|(_, it)| &it.subnets)
            .map(String::from);
        let describe = self
            .ec2
            .describe_subnets()
            .filters(filter("subnet-id", Vec::from_iter(subnets)));
        let subnets: Vec<_> = every_item!(describe).await.explain()?;
        let free: i32 = subnets
            .iter()
            .filter_map(|it| it.available_ip_address_count)
            .sum();
        let mut findings = Vec::new();
        if free < ADDRESSES_NEEDED {
            let message = format!(
                "the control plane's subnets have {free} free addresses, and EKS needs up to {ADDRESSES_NEEDED}"
            );
            findings.push(Concern::FreeAddresses.error(
                message,
                "Free some, or give the control plane another subnet first.",
            ));
        }
        let cluster = required(live.get::<Cluster>(&self.cluster), "the cluster")?;
        let objections = cluster.objections(self, hops).await?;
        if !objections.is_empty() {
            let message = format!(
                "EKS's insights advise against it: {}",
                objections.join("; ")
            );
            findings.push(match file.control_plane.force_version_update {
                true => Concern::EksInsight
                    .warning(message, "`metadata.forceUpdateVersion` overrides them."),
                false => Concern::EksInsight
                    .error(message, "`aws eks list-insights` leads to the details."),
            });
        }
        Ok(findings)
    }

    /// Has EKS move the control plane by one minor version.
    pub async fn move_control_plane(
        step: &Step<Self>,
        file: &EksCluster,
        version: KubernetesVersion,
    ) -> Result<()> {
        // EKS has insights of its own about these, and would refuse what the user has waived.
        let insights = [
            Concern::EksInsight,
            Concern::RemovedApi,
            Concern::VersionSkew,
            Concern::AddonUnavailable,
        ];
        let is_waived = insights
            .iter()
            .any(|it| step.cloud().wishes.waive.contains(it.code()));
        let settings = &file.control_plane;
        Cluster::move_to(
            step,
            version,
            settings.force_version_update || is_waived,
            settings.rollback_timeout_minutes,
        )
        .await
    }
}
