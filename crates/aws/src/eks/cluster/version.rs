//! Moving the control plane by one minor version, and what EKS says of that beforehand.

use aws_sdk_eks::types::{
    Category, InsightStatusValue, InsightsFilter, RollbackConfig, UpdateParamType, UpdateStatus,
    UpdateType, VersionStatus,
};
use clusterwright_engine::{Fault, Pace, Result, Step};
use clusterwright_spec::KubernetesVersion;
use jiff::Timestamp;

use super::Cluster;
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};
use crate::eks::updates;

impl Cluster {
    /// `force` overrides EKS's insights. `timeout` is in minutes, and counts only when going back.
    pub(crate) async fn move_to(
        step: &Step<Aws>,
        version: KubernetesVersion,
        force: bool,
        timeout: Option<u32>,
    ) -> Result<()> {
        let (aws, wanted) = (step.cloud(), version.to_string());
        let mut cluster = required(Self::fetch(aws).await?, "the cluster")?;
        if cluster.is_busy() {
            step.progress("waiting for an update that EKS is making");
            cluster.settle(aws).await?;
        }
        if cluster.version == wanted {
            return Ok(());
        }
        step.progress(format!(
            "EKS is moving it from {} to {wanted}",
            cluster.version
        ));
        let goes_back = cluster
            .version
            .parse()
            .is_ok_and(|now: KubernetesVersion| now > version);
        let rollback = timeout.filter(|_| goes_back).map(|it| {
            RollbackConfig::builder()
                .timeout_minutes(it.cast_signed())
                .build()
        });
        let update = aws
            .eks
            .update_cluster_version()
            .name(&aws.cluster)
            .version(&wanted);
        let reply = update
            .set_force(force.then_some(true))
            .set_rollback_config(rollback)
            .send()
            .await
            .explain();
        match reply {
            // An interrupted run's update may have ended since the cluster was read.
            Err(error) if error.fault == Fault::Invalid => {
                cluster.refresh(aws).await?;
                return (cluster.version == wanted).then_some(()).ok_or(error);
            }
            reply => updates::finish(aws, None, reply?.update).await?,
        }
        let pace = Pace::polling();
        loop {
            cluster.refresh(aws).await?;
            if cluster.version == wanted && !cluster.is_busy() {
                return Ok(());
            }
            pace.pause().await;
        }
    }

    /// When the upgrade to its present version began, if an upgrade was its last change of version.
    pub(crate) async fn upgraded_at(&self, aws: &Aws) -> Result<Option<Timestamp>> {
        let ids: Vec<String> = every_item!(aws.eks.list_updates().name(&aws.cluster))
            .await
            .explain()?;
        let describe = aws.eks.describe_update().name(&aws.cluster);
        let reads = ids.iter().map(|id| {
            let describe = describe.clone().update_id(id);
            async { Ok(describe.send().await.explain()?.update) }
        });
        let mut moves = gather(Vec::from_iter(reads)).await?;
        moves.retain(|it| {
            it.status == Some(UpdateStatus::Successful)
                && matches!(
                    it.r#type,
                    Some(UpdateType::VersionUpdate | UpdateType::VersionRollback)
                )
        });
        let last = moves
            .into_iter()
            .max_by_key(|it| it.created_at)
            .filter(|it| {
                let mut versions = it
                    .params()
                    .iter()
                    .filter(|it| it.r#type == Some(UpdateParamType::Version));
                it.r#type == Some(UpdateType::VersionUpdate)
                    && versions.any(|it| it.value() == Some(&self.version))
            });
        Ok(last.and_then(|it| Timestamp::from_second(it.created_at?.secs()).ok()))
    }

    /// Whether it may not have this version, as that is in extended support.
    pub(crate) async fn lacks_support_for(
        &self,
        aws: &Aws,
        version: KubernetesVersion,
    ) -> Result<bool> {
        if self.settings.support_type != "STANDARD" {
            return Ok(false);
        }
        let all: Vec<_> = every_item!(aws.eks.describe_cluster_versions())
            .await
            .explain()?;
        let mut extended = all
            .iter()
            .filter(|it| it.version_status == Some(VersionStatus::ExtendedSupport));
        Ok(extended.any(|it| it.cluster_version() == Some(&version.to_string())))
    }

    /// What EKS's own checks hold against moving to any of these versions. On the way back, our own
    /// steps see to the nodes and the addons first.
    pub(crate) async fn objections(
        &self,
        aws: &Aws,
        versions: &[KubernetesVersion],
    ) -> Result<Vec<String>> {
        let goes_back = self
            .version
            .parse()
            .is_ok_and(|now| versions.iter().all(|it| *it < now));
        let category = if goes_back {
            Category::RollbackReadiness
        } else {
            Category::UpgradeReadiness
        };
        let filter = InsightsFilter::builder()
            .categories(category)
            .statuses(InsightStatusValue::Error);
        let list = aws
            .eks
            .list_insights()
            .cluster_name(&aws.cluster)
            .filter(filter.build());
        let insights: Vec<_> = every_item!(list).await.explain()?;
        let is_relevant = |stated: &str| {
            stated
                .parse()
                .is_ok_and(|it: KubernetesVersion| versions.contains(&it))
        };
        let relevant = insights.iter().filter(|it| match goes_back {
            true => !["skew", "add-on"]
                .iter()
                .any(|topic| it.name().unwrap_or_default().to_lowercase().contains(topic)),
            false => it.kubernetes_version().is_none_or(is_relevant),
        });
        let describe = |it: &aws_sdk_eks::types::InsightSummary| {
            let reason = it
                .insight_status()
                .and_then(|it| it.reason())
                .unwrap_or_default();
            format!(
                "{} ({})",
                it.name().unwrap_or_default(),
                reason.trim_end_matches('.')
            )
        };
        Ok(relevant.map(describe).collect())
    }
}
