//! Asking EKS about the addons that a file has.

use std::collections::BTreeMap;

use clusterwright_engine::{Inventory, Result};
use clusterwright_spec::{self as spec, AddonIdentity, EksCluster, KubernetesVersion};

use super::{identity, version};
use crate::Aws;
use crate::account::{Explain, every_item, gather, some};
use crate::eks::Addon;

/// By addon. EKS is asked only about those of which something is to be decided.
#[derive(Default)]
pub(in crate::cluster) struct AddonSurvey(BTreeMap<String, Offer>);

/// What EKS has of an addon, for the cluster's version.
#[derive(Default)]
pub(super) struct Offer {
    pub(super) versions: Vec<String>,
    /// The version that the file asks for, or that the addon has or would get.
    pub(super) chosen: Option<String>,
    pub(super) default_namespace: Option<String>,
    /// By service account, the managed policies that EKS recommends for it.
    pub(super) accounts: BTreeMap<String, Vec<String>>,
}

impl AddonSurvey {
    pub(in crate::cluster) async fn take(
        aws: &Aws,
        file: &EksCluster,
        live: &Inventory<Aws>,
        version: KubernetesVersion,
    ) -> Result<Self> {
        let offers = file.addons.iter().map(|addon| async move {
            let offer = Offer::ask(aws, addon, live.get(&addon.name), version).await?;
            Ok(offer.map(|it| (addon.name.clone(), it)))
        });
        Ok(Self(
            gather(Vec::from_iter(offers)).await?.into_iter().collect(),
        ))
    }

    pub(super) fn of(&self, addon: &str) -> Option<&Offer> {
        self.0.get(addon)
    }
}

impl Offer {
    /// EKS's default is the chosen one.
    pub(super) async fn of(
        aws: &Aws,
        name: &str,
        filters: &spec::AddonFilters,
        cluster: KubernetesVersion,
    ) -> Result<Self> {
        let describe = (aws.eks.describe_addon_versions().addon_name(name))
            .kubernetes_version(cluster.to_string())
            .set_owners(some(filters.owners.clone()))
            .set_publishers(some(filters.publishers.clone()))
            .set_types(some(filters.types.clone()));
        let found: Vec<_> = every_item!(describe)
            .await
            .unless_gone()?
            .unwrap_or_default();
        let all = Vec::from_iter(found.iter().flat_map(|it| it.addon_versions()));
        let default = all
            .iter()
            .find(|it| it.compatibilities().iter().any(|it| it.default_version));
        Ok(Self {
            versions: all
                .iter()
                .filter_map(|it| it.addon_version.clone())
                .collect(),
            chosen: default
                .or(all.first())
                .and_then(|it| it.addon_version.clone()),
            default_namespace: found.iter().find_map(|it| it.default_namespace.clone()),
            accounts: BTreeMap::new(),
        })
    }

    /// What an installed version becomes in an upgrade: the file's if that is offered, and otherwise
    /// EKS's default, unless the installed one works too and is newer or was asked for.
    pub(super) fn successor(&self, wish: Option<&str>, installed: &String) -> Option<String> {
        let is_newer = |default: &String| version::numbers(installed) >= version::numbers(default);
        let stays = self.versions.contains(installed)
            && (wish.is_some() || self.chosen.iter().all(is_newer));
        let wished = wish.and_then(|it| version::choose(it, &self.versions));
        wished
            .or(stays.then_some(installed))
            .or(self.chosen.as_ref())
            .cloned()
    }

    async fn ask(
        aws: &Aws,
        addon: &spec::Addon,
        live: Option<&Addon>,
        cluster: KubernetesVersion,
    ) -> Result<Option<Self>> {
        let wish = version::wish(&addon.version);
        let settled = live.and_then(|live| match wish {
            Some(wish) => version::settled(wish, live).filter(|_| !aws.wishes.update_addons),
            None => Some(&live.version),
        });
        let moving = live.filter(|_| aws.wishes.waypoint.is_some_and(|it| it.is_upgrade));
        let needs_accounts = match &addon.identity {
            AddonIdentity::RecommendedPodIdentities => true,
            AddonIdentity::ServiceAccountRole(spec::Role::New(_)) => {
                identity::known_account(&addon.name).is_none()
            }
            AddonIdentity::PodIdentities(_) => live.is_none(),
            _ => false,
        };
        let is_filtered = addon.filters != spec::AddonFilters::default();
        if !needs_accounts
            && !is_filtered
            && moving.is_none()
            && (settled.is_some() || addon.implied)
        {
            return Ok(None);
        }

        let mut offer = Self::of(aws, &addon.name, &addon.filters, cluster).await?;
        offer.chosen = match (settled, wish, moving) {
            (_, None, Some(live)) => offer.successor(None, &live.version),
            (Some(settled), _, None) => Some(settled.to_owned()),
            (_, Some(wish), _) => version::choose(wish, &offer.versions).cloned(),
            (None, None, None) => offer.chosen.take(),
        };
        let chosen = offer.chosen.clone();
        if let Some(version) = chosen.filter(|_| needs_accounts) {
            let describe = aws
                .eks
                .describe_addon_configuration()
                .addon_name(&addon.name);
            let reply = describe.addon_version(version).send().await.explain()?;
            let accounts = reply.pod_identity_configuration.into_iter().flatten();
            offer.accounts = accounts
                .filter_map(|it| {
                    Some((
                        it.service_account?,
                        it.recommended_managed_policies.unwrap_or_default(),
                    ))
                })
                .collect();
        }
        Ok(Some(offer))
    }
}

/// The versions of an addon that suit the cluster and are later than the installed one.
pub(in crate::cluster) async fn newer_versions(
    aws: &Aws,
    name: &str,
    installed: &str,
    cluster: KubernetesVersion,
) -> Result<Vec<String>> {
    let mut versions = Offer::of(aws, name, &spec::AddonFilters::default(), cluster)
        .await?
        .versions;
    versions.retain(|it| version::numbers(it) > version::numbers(installed));
    Ok(versions)
}
