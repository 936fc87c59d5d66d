//! What EKS's own controllers inside a cluster go by.

use super::cluster::Cluster;
use super::update::Subject;
use crate::provider::{FargateProfile, FargateSelector, ManagedAddon};

impl Cluster {
    /// What the cluster's Fargate scheduler goes by.
    pub(in crate::aws) fn scheduled_profiles(&self, region: &str) -> Vec<FargateProfile> {
        let profiles = self.active_fargate_profiles().map(|profile| {
            let selectors = profile.selectors.iter().map(|selector| FargateSelector {
                namespace: selector.namespace.clone(),
                labels: selector.labels.clone(),
            });
            FargateProfile {
                name: profile.name.clone(),
                region: region.to_owned(),
                selectors: selectors.collect(),
            }
        });
        profiles.collect()
    }

    /// What the cluster's addon manager goes by.
    pub(in crate::aws) fn managed_addons(&self) -> Vec<ManagedAddon> {
        let managed = self.addons.iter().map(|(name, addon)| {
            let subject = Subject::Addon(name.clone());
            let updates = self.updates.values().filter(|it| it.subject == subject);
            ManagedAddon {
                name: name.clone(),
                role_arn: addon.settings.role_arn.clone(),
                configuration: addon.settings.configuration.clone().unwrap_or_default(),
                image_tag: None,
                revision: updates
                    .filter(|it| matches!(it.outcome, Some(Ok(()))))
                    .count(),
                overwrite: addon.settings.overwrite,
            }
        });
        managed.collect()
    }
}
