//! The settings of the part that EKS runs.

use clusterwright_spec::AuthenticationMode;
use serde_json::{Value, json};

use super::roles::Vocabulary;
use super::{Exporter, merged, on, unless, users_tags};
use crate::cluster::keys;
use crate::eks::{Capability, NO_CREATOR_ACCESS_TAG, Settings, name_of_mode};
use crate::iam::{Role, name_in};

const BUILT_IN_POOLS: [&str; 2] = ["general-purpose", "system"];

impl Exporter<'_> {
    pub(super) fn control_plane(&self) -> Value {
        let (aws, cluster) = (&self.estate.aws, &self.estate.cluster);
        let (now, usual) = (&cluster.settings, Settings::default());
        let logs = (!now.log_types.is_empty()).then(|| {
            let retention = self
                .estate
                .log_group
                .as_ref()
                .and_then(|it| it.retention_days);
            json!({"enableTypes": now.log_types, "logRetentionInDays": retention})
        });
        let mode = unless(cluster.authentication, AuthenticationMode::ApiAndConfigMap);
        let weights = unless(&now.scoring_weights, &usual.scoring_weights)
            .into_iter()
            .flatten();
        let weights =
            Vec::from_iter(weights.map(|(name, weight)| json!({"name": name, "weight": weight})));
        let strategy = (now.scoring_strategy != usual.scoring_strategy || !weights.is_empty())
            .then_some(&now.scoring_strategy);
        json!({
            "metadata": {"name": aws.cluster, "region": aws.region, "version": cluster.version, "tags": users_tags(&cluster.tags)},
            "iam": self.service_role(),
            "accessConfig": {
                "authenticationMode": mode.map(name_of_mode),
                "bootstrapClusterCreatorAdminPermissions": cluster.tags.contains_key(NO_CREATOR_ACCESS_TAG).then_some(false),
            },
            "autoModeConfig": now.auto_mode.then(|| self.auto_mode()),
            "capabilities": self.capabilities(),
            "cloudWatch": {"clusterLogging": logs},
            "secretsEncryption": {"keyARN": cluster.secrets_key},
            "upgradePolicy": {"supportType": unless(&now.support_type, &usual.support_type)},
            "zonalShiftConfig": {"enabled": on(now.zonal_shift)},
            "controlPlaneScalingConfig": {"tier": unless(&now.scaling_tier, &usual.scaling_tier)},
            "kubeAPIServerConfig": {
                "eventTTL": unless(&now.event_ttl, &usual.event_ttl),
                "serviceNodePortRange": unless((now.min_node_port, now.max_node_port), (usual.min_node_port, usual.max_node_port))
                    .map(|(min, max)| json!({"minPort": min, "maxPort": max})),
            },
            "kubeSchedulerConfig": {"nodeResourcesFit": {"scoringStrategy": {"type": strategy, "resources": weights}}},
            "kubeControllerManagerConfig": {"horizontalPodAutoscalerControllerConfig": {
                "horizontalPodAutoscalerSyncPeriod": unless(&now.autoscaler_sync_period, &usual.autoscaler_sync_period),
            }},
        })
    }

    fn service_role(&self) -> Value {
        let arn = self.estate.cluster.role.as_str();
        let Some(role) = self.estate.own_role(arn) else {
            return json!({"serviceRoleARN": arn});
        };
        let controls_vpc = role
            .attached
            .iter()
            .any(|it| name_in(it) == "AmazonEKSVPCResourceController");
        json!({"serviceRolePermissionsBoundary": role.boundary, "vpcResourceControllerPolicy": unless(controls_vpc, true)})
    }

    fn auto_mode(&self) -> Value {
        let now = &self.estate.cluster.settings;
        let role = now
            .node_role
            .as_ref()
            .filter(|_| !now.node_pools.is_empty())
            .map(|arn| match self.estate.own_role(arn) {
                Some(role) => json!({"permissionsBoundaryARN": role.boundary}),
                None => json!({"nodeRoleARN": arn}),
            });
        let pools = (!now.node_pools.iter().eq(BUILT_IN_POOLS)).then_some(&now.node_pools);
        merged(json!({"enabled": true, "nodePools": pools}), json!(role))
    }

    fn capabilities(&self) -> Vec<Value> {
        let capabilities = self.estate.capabilities.iter().map(|it| &it.resource);
        let item = |it: &Capability| {
            let role = self.role(&it.role, &Vocabulary::CAPABILITY);
            merged(
                merged(it.stated(), role),
                json!({"tags": self.own_tags(&it.tags)}),
            )
        };
        capabilities.map(item).collect()
    }

    pub(super) fn fargate(&self) -> Value {
        let (estate, mut shared) = (self.estate, None);
        let mut profiles = Vec::new();
        for found in &estate.profiles {
            let profile = &found.resource;
            let is_for_fargate = |it: &&Role| {
                estate
                    .aws
                    .marks::<Role>(&it.tags)
                    .is_none_or(|(name, _)| name == keys::FARGATE_ROLE)
            };
            let own = estate
                .own_role(profile.role.as_str())
                .filter(is_for_fargate);
            let is_shared = own.is_some_and(|it| shared.get_or_insert(it).name == it.name);
            profiles.push(json!({
                // An edited profile has the other of two names.
                "name": found.name.split('@').next(),
                "selectors": profile.selectors,
                "subnets": (profile.subnets != self.tier(false).map(|it| it.id.clone()).collect()).then_some(&profile.subnets),
                "podExecutionRoleARN": (!is_shared).then_some(&profile.role),
                "tags": self.own_tags(&profile.tags),
            }));
        }
        json!({"fargateProfiles": profiles, "iam": {"fargatePodExecutionRolePermissionsBoundary": shared.and_then(|it| it.boundary.as_ref())}})
    }
}
