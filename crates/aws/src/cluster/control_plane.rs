//! The control plane, with its role, its logs, its key and Auto Mode.

use std::collections::BTreeSet;

use aws_sdk_kms::types::{KeySpec, KeyState};
use clusterwright_engine::{Fault, Handle, Inventory, Result};
use clusterwright_spec::{self as spec, AuthenticationMode, AutoMode, EksCluster};

use super::draft::Draft;
use super::keys;
use super::network::Layout;
use super::roles::{Purpose, REGISTRY_POLICY, Trust};
use crate::Aws;
use crate::account::{Explain, Partition};
use crate::eks::{AutoModeSpec, Cluster, ClusterSpec, StatedSettings};
use crate::iam::{Policy, Role};
use crate::link::Link;
use crate::logs::{LogGroup, LogGroupSpec};

const KEY_FIELD: &str = "secretsEncryption.keyARN";
const AUTO_MODE_POLICIES: [&str; 4] = [
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
];

/// What KMS says of the key that the file names for secrets.
pub(super) enum KeySurvey {
    /// The file names none.
    Unasked,
    /// It can be used, or only EKS can tell. This is its ARN, which an alias stands for.
    Usable(String),
    /// Why it cannot.
    Unusable(String),
}

impl KeySurvey {
    pub(super) async fn take(aws: &Aws, file: &EksCluster, live: &Inventory<Aws>) -> Result<Self> {
        let Some(stated) = file.control_plane.secrets_key.clone() else {
            return Ok(Self::Unasked);
        };
        if live
            .get::<Cluster>(&file.name)
            .is_some_and(|it| it.secrets_key.as_ref() == Some(&stated))
        {
            return Ok(Self::Usable(stated));
        }
        let key = match aws
            .kms()
            .describe_key()
            .key_id(&stated)
            .send()
            .await
            .unless_gone()
        {
            Err(error) if error.fault == Fault::Denied => return Ok(Self::Usable(stated)),
            reply => reply?.and_then(|it| it.key_metadata),
        };
        Ok(match key {
            None => Self::Unusable(format!("{} has no such key", aws.region)),
            Some(key) if key.key_spec != Some(KeySpec::SymmetricDefault) => {
                Self::Unusable("the key is not symmetric".to_owned())
            }
            Some(key) => match key.key_state {
                Some(state) if state != KeyState::Enabled => {
                    Self::Unusable(format!("the key is {state}"))
                }
                _ => Self::Usable(key.arn.unwrap_or(stated)),
            },
        })
    }
}

impl Draft<'_> {
    pub(super) fn add_control_plane(&mut self, layout: &Layout) -> Handle<Cluster> {
        let (role, logs) = (self.add_control_plane_role(), self.add_log_group());
        let node_role = self.add_auto_mode_role();
        self.check_auto_modes_successors();
        let (vpc, subnets) = (layout.vpc.clone(), layout.control_plane_subnets());
        let groups = layout.control_plane_groups();
        let (version, secrets_key) = (self.version, self.secrets_key());
        let (file, settings) = (self.file.clone(), StatedSettings::of(self.file));
        let network = &file.connectivity;
        let service_cidr = (network.service_ipv4_cidr.map(|it| it.to_string()))
            .or(network.service_ipv6_cidr.map(|it| it.to_string()));
        self.graph.add(&self.file.name, move |inputs| {
            logs.iter().for_each(|it| inputs.after_creation(it));
            let auto_mode = file.auto_mode.as_ref().map(|mode| AutoModeSpec {
                is_on: file.has_auto_mode(),
                node_pools: match mode {
                    AutoMode::On { node_pools, .. } => node_pools.iter().cloned().collect(),
                    AutoMode::Off => BTreeSet::new(),
                },
                node_role: node_role.as_ref().map(|it| it.id(inputs).to_string()),
            });
            let groups = groups.iter().map(|it| it.id(inputs).to_string()).collect();
            ClusterSpec {
                version: version.to_string(),
                role: role.id(inputs),
                vpc: vpc.id(inputs),
                subnets: subnets.iter().map(|subnet| subnet.id(inputs)).collect(),
                access: file.endpoint.clone(),
                authentication: file.authentication,
                creator_is_admin: file.control_plane.creator_is_admin,
                ip_family: file.connectivity.ip_family,
                service_cidr: service_cidr.clone(),
                secrets_key: secrets_key.clone(),
                settings: settings.clone().and(groups, auto_mode),
                tags: file.tags.clone(),
            }
        })
    }

    /// The mode that the cluster has once the file is applied.
    pub(super) fn authentication(&self) -> AuthenticationMode {
        let live = self.live_cluster().map(|it| it.authentication);
        (self.file.authentication.or(live)).unwrap_or(AuthenticationMode::ApiAndConfigMap)
    }

    /// Reports a part of the file that cannot work while the cluster takes no access entries.
    pub(super) fn require_access_entries(&mut self, field: &str) {
        if self.authentication() == AuthenticationMode::ConfigMap {
            let message =
                "this needs access entries, and the cluster's authentication mode is CONFIG_MAP";
            self.error(
                field,
                message,
                "Set `accessConfig.authenticationMode` to API_AND_CONFIG_MAP.",
            );
        }
    }

    fn add_control_plane_role(&mut self) -> Link<Role> {
        let plane = &self.file.control_plane;
        let mut policies = vec!["AmazonEKSClusterPolicy"];
        policies.extend(
            plane
                .vpc_resource_controller
                .then_some("AmazonEKSVPCResourceController"),
        );
        policies.extend(
            AUTO_MODE_POLICIES
                .into_iter()
                .filter(|_| self.file.has_auto_mode()),
        );
        let purpose = Purpose {
            // EKS needs them to take Auto Mode's nodes away.
            lingering: &AUTO_MODE_POLICIES,
            ..Purpose::new(keys::CONTROL_PLANE_ROLE, Trust::of_eks("eks.amazonaws.com"))
                .granting(policies)
        };
        self.add_role(&plane.role, purpose, "iam")
    }

    /// Groups wait for the control plane's changes, so they would come after Auto Mode's nodes went.
    fn check_auto_modes_successors(&mut self) {
        let Some(pools) = self.live_cluster().and_then(Cluster::auto_mode_pools) else {
            return;
        };
        let loses_nodes = match &self.file.auto_mode {
            Some(AutoMode::On { node_pools, .. }) => {
                pools.iter().any(|it| !node_pools.contains(it))
            }
            _ => true,
        };
        let mut groups = self.file.node_groups.iter().filter(|_| loses_nodes);
        if let Some(group) = groups.find(|it| !self.live.contains(&keys::group_key(it))) {
            self.error(
                &format!("{}.name", group.field),
                "Auto Mode's nodes would go before this group is there to take their pods",
                "Add the group first, and change `autoModeConfig` in the next apply.",
            );
        }
    }

    fn add_auto_mode_role(&mut self) -> Option<Link<Role>> {
        let AutoMode::On { node_role, .. } = self.file.auto_mode.as_ref()? else {
            return None;
        };
        self.require_access_entries("autoModeConfig.enabled");
        let partition = self.aws.partition;
        let public_registry = (partition == Partition::Standard)
            .then_some("AmazonElasticContainerRegistryPublicReadOnly");
        let policies = ["AmazonEKSWorkerNodeMinimalPolicy", REGISTRY_POLICY]
            .into_iter()
            .chain(public_registry);
        let trust = Trust::Policy(Policy::trusting(
            &partition.ec2_principal(),
            &["sts:AssumeRole"],
        ));
        let purpose = Purpose::new(keys::AUTO_MODE_ROLE, trust).granting(policies);
        // Node classes of the user's own may still name the role when the built-in pools have gone.
        let kept = self
            .live
            .get::<Role>(keys::AUTO_MODE_ROLE)
            .map(|_| spec::Role::default());
        let role = self.add_role(
            node_role.as_ref().or(kept.as_ref())?,
            purpose,
            "autoModeConfig",
        );
        node_role.is_some().then_some(role)
    }

    /// Once made, it stays until the cluster is destroyed, so turning logs off loses none.
    fn add_log_group(&mut self) -> Option<Handle<LogGroup>> {
        let logging = &self.file.control_plane.logging;
        let is_on = logging.types.as_ref().is_some_and(|it| !it.is_empty());
        let (retention, tags) = (logging.retention_days, self.file.tags.clone());
        (is_on || self.live.get::<LogGroup>(LogGroup::NAME).is_some()).then(|| {
            self.graph.add(LogGroup::NAME, move |_| LogGroupSpec {
                retention_days: retention.map(u32::cast_signed),
                tags: tags.clone(),
            })
        })
    }

    fn secrets_key(&mut self) -> Option<String> {
        match self.key {
            KeySurvey::Usable(arn) => return Some(arn.clone()),
            KeySurvey::Unusable(why) => {
                self.error(
                    KEY_FIELD,
                    why,
                    "Name an enabled, symmetric key in the cluster's region.",
                );
            }
            KeySurvey::Unasked => {
                if let Some(key) = self.live_cluster().and_then(|it| it.secrets_key.as_ref()) {
                    let message = format!(
                        "the cluster's secrets stay encrypted with {key}, as EKS cannot undo that"
                    );
                    self.warn(
                        "metadata.name",
                        message,
                        format!("Keep the key, and name it in `{KEY_FIELD}`."),
                    );
                }
            }
        }
        None
    }
}
