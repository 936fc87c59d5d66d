//! Clusters: their description, and the calls that create and delete them.

use std::collections::BTreeMap;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::IpNet;
use serde_json::{Value, json};

use super::access_entry::AccessEntry;
use super::addon::Addon;
use super::aws_auth::RoleMappings;
use super::capability::Capability;
use super::cluster_config::Config;
use super::fargate::FargateProfile;
use super::identity_provider::IdentityProvider;
use super::pod_identity::PodIdentity;
use super::update::{Subject, Update};
use super::upgrade::Upgrades;
use super::version::{self, Version};
use super::{
    Status, auto_mode, automatic_entry, cluster_lifecycle, cluster_network, encryption, in_use,
    invalid_request, limit_exceeded, list_names, read_name, tagging,
};
use crate::aws::Quota;
use crate::aws::durations::CLUSTER_CREATE;
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::provider::{CniRoles, ControlPlane};
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::rest(
        "CreateCluster",
        "POST /clusters",
        "name version roleArn resourcesVpcConfig kubernetesNetworkConfig.serviceIpv4Cidr \
         kubernetesNetworkConfig.ipFamily logging accessConfig bootstrapSelfManagedAddons \
         upgradePolicy deletionProtection encryptionConfig zonalShiftConfig.enabled computeConfig \
         storageConfig.blockStorage.enabled kubernetesNetworkConfig.elasticLoadBalancing.enabled \
         controlPlaneScalingConfig.tier remoteNetworkConfig kubeApiServerConfig \
         kubeSchedulerConfig kubeControllerManagerConfig tags clientRequestToken",
        create,
    ),
    Operation::rest("DescribeCluster", "GET /clusters/{name}", "name", describe),
    Operation::rest("DeleteCluster", "DELETE /clusters/{name}", "name", delete),
    Operation::rest(
        "ListClusters",
        "GET /clusters",
        "include maxResults nextToken",
        list,
    ),
];

pub(in crate::aws) struct Cluster {
    pub(in crate::aws) name: String,
    pub(in crate::aws) vpc: String,
    /// The cluster security group, which EKS makes.
    pub(in crate::aws) security_group: String,
    /// The kubelet versions of its Fargate nodes, as Kubernetes last reported them.
    pub(in crate::aws) fargate_versions: Vec<String>,
    pub(super) id: String,
    pub(super) arn: String,
    pub(super) version: &'static Version,
    pub(super) status: Status,
    pub(super) config: Config,
    pub(super) service_cidr: IpNet,
    pub(super) tags: Tags,
    /// The earliest moment at which it can become active.
    pub(super) due: SystemTime,
    pub(super) control_plane: Option<Result<ControlPlane, String>>,
    pub(super) updates: BTreeMap<String, Update>,
    pub(super) upgrades: Upgrades,
    pub(super) addons: BTreeMap<String, Addon>,
    pub(super) fargate_profiles: BTreeMap<String, FargateProfile>,
    /// The addons that run without EKS managing them.
    pub(super) self_managed_addons: Vec<&'static str>,
    /// By principal. In `CONFIG_MAP` mode they are hidden, and only the creator's works.
    pub(super) entries: BTreeMap<String, AccessEntry>,
    pub(super) role_mappings: RoleMappings,
    /// As Kubernetes last reported them. Until it does, the addon's role stands for them.
    pub(super) cni_roles: Option<CniRoles>,
    pub(super) pod_identities: Vec<PodIdentity>,
    pub(super) capabilities: BTreeMap<String, Capability>,
    pub(super) identity_provider: Option<IdentityProvider>,
    /// Its ARN or alias, as it was given.
    pub(super) encryption_key: Option<String>,
    pub(super) role_arn: String,
    created: SystemTime,
}

impl Cluster {
    /// Whether an update of the cluster itself runs, which its status is slow to show.
    pub(super) fn is_updating(&self) -> bool {
        self.updates
            .values()
            .any(|update| update.subject == Subject::Cluster && update.outcome.is_none())
    }

    pub(super) fn require_running(&self) -> Result<(), Fault> {
        match self.status {
            Status::Active | Status::Updating => Ok(()),
            _ => Err(self.not_active()),
        }
    }

    /// Checks that an update of the cluster itself can begin.
    pub(super) fn require_idle(&self, update: &str) -> Result<(), Fault> {
        if self.status == Status::Creating || self.is_updating() {
            return Err(in_use(format!(
                "Cannot {update} because cluster {} currently has update in progress",
                self.name
            )));
        }
        self.require_running()
    }

    pub(super) fn not_active(&self) -> Fault {
        invalid_request(format!("Cluster '{}' is not in ACTIVE status", self.name))
    }

    /// The URL of the issuer of its service accounts' tokens.
    pub(super) fn issuer(&self, scope: &Scope) -> String {
        format!(
            "https://oidc.eks.{}.{}/id/{}",
            scope.region.name,
            scope.region.domain(),
            self.id.to_uppercase()
        )
    }

    pub(super) fn describe(&self, scope: &Scope) -> Value {
        let built = self.status != Status::Creating;
        let outcome = self.control_plane.as_ref().filter(|_| built);
        let serving = outcome.and_then(|outcome| outcome.as_ref().ok());
        let issue = outcome
            .and_then(|outcome| outcome.as_ref().err())
            .map(|why| json!({"code": "InternalFailure", "message": why}));
        let services = if self.config.ipv6 {
            "serviceIpv6Cidr"
        } else {
            "serviceIpv4Cidr"
        };
        let mut description = json!({
            "name": self.name,
            "arn": self.arn,
            "createdAt": Protocol::epoch_time(self.created),
            "version": self.version.name,
            "platformVersion": "eks.1",
            "status": self.status,
            "roleArn": self.role_arn,
            "endpoint": serving.map(|plane| &plane.endpoint),
            "certificateAuthority": {
                "data": serving.map(|plane| BASE64_STANDARD.encode(&plane.certificate_authority)),
            },
            "identity": serving.map(|_| json!({"oidc": {"issuer": self.issuer(scope)}})),
            "resourcesVpcConfig": {
                "vpcId": self.vpc,
                "clusterSecurityGroupId": built.then_some(&self.security_group),
            },
            "kubernetesNetworkConfig": {services: self.service_cidr},
            "encryptionConfig": self.encryption_key.as_deref().map(encryption::describe),
            "health": {"issues": issue.as_slice()},
            "tags": self.tags,
        });
        json_patch::merge(&mut description, &self.config.describe());
        description
    }
}

/// A fresh role and a wrong one are refused in the same words.
fn check_role(scope: &Scope, arn: &str) -> Result<(), Fault> {
    let role = scope.iam.propagated_role(arn, scope.now);
    let role = role.ok_or_else(|| {
        Fault::invalid(format!(
            "Role with arn: {arn}, could not be assumed because it does not exist or the trusted \
             entity is not correct"
        ))
    })?;
    if !role.trusts("Service", "eks.amazonaws.com", scope.now) {
        return Err(Fault::invalid(
            "Role could not be assumed because the trusted entity is not correct",
        ));
    }
    if !role.has_any_policy(&["AmazonEKSClusterPolicy"], scope.now) {
        return Err(Fault::invalid(
            "The provided role doesn't have the Amazon EKS Managed Policies associated with it. \
             Please ensure the following policy is attached: AmazonEKSClusterPolicy",
        ));
    }
    Ok(())
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let (name, role_arn) = (read_name(params, "name", 100)?, params.required("roleArn")?);
    if scope.eks.cluster(params).is_ok() {
        return Err(in_use(format!("Cluster already exists with name: {name}")));
    }
    let version = version::named(params.text("version").unwrap_or(version::DEFAULT))?;
    let (config, tags) = (Config::read(params)?, tagging::read(params)?);
    let vpc = cluster_network::check(scope, &config)?;
    let network = params.child("kubernetesNetworkConfig");
    let service_cidr = cluster_network::read_service_cidr(scope, network, &config, &vpc)?;
    cluster_network::check_remote(scope, &config, &vpc, service_cidr)?;
    let creator_is_admin = params
        .child("accessConfig")
        .parsed("bootstrapClusterCreatorAdminPermissions")?
        .unwrap_or(true);
    if !creator_is_admin && !config.has_access_entries() {
        return Err(Fault::invalid(
            "bootstrapClusterCreatorAdminPermissions must be true if cluster authentication mode \
             is set to CONFIG_MAP",
        ));
    }
    config.check_support(version)?;
    let auto_mode = config.auto_mode.enabled;
    let with_addons = params
        .parsed("bootstrapSelfManagedAddons")?
        .unwrap_or(!auto_mode);
    if auto_mode && with_addons {
        return Err(Fault::invalid(
            "When EKS Auto Mode is enabled, bootstrapSelfManagedAddons must be set to false.",
        ));
    }
    let encryption_key = encryption::read_key(scope, params)?;
    check_role(scope, role_arn)?;
    config.auto_mode.check_roles(scope, role_arn)?;
    if scope
        .quotas
        .is_full(Quota::Clusters, scope.eks.clusters.len())
    {
        return Err(limit_exceeded("clusters"));
    }
    let cluster = Cluster {
        name: name.to_owned(),
        security_group: cluster_lifecycle::add_security_group(scope, name, &vpc),
        vpc,
        id: scope.ids.hex(16),
        arn: scope.arn("eks", &format!("cluster/{name}")),
        version,
        status: Status::Creating,
        config,
        service_cidr,
        tags,
        due: scope.deadline(CLUSTER_CREATE),
        control_plane: None,
        updates: BTreeMap::new(),
        upgrades: Upgrades::default(),
        fargate_versions: Vec::new(),
        addons: BTreeMap::new(),
        fargate_profiles: BTreeMap::new(),
        self_managed_addons: if with_addons {
            vec!["coredns", "kube-proxy", "vpc-cni"]
        } else {
            Vec::new()
        },
        entries: automatic_entry::initial_entries(scope, name, creator_is_admin),
        role_mappings: RoleMappings::default(),
        cni_roles: None,
        pod_identities: Vec::new(),
        capabilities: BTreeMap::new(),
        identity_provider: None,
        encryption_key,
        role_arn: role_arn.to_owned(),
        created: scope.now,
    };
    let (id, reply) = (
        cluster.id.clone(),
        json!({"cluster": cluster.describe(scope)}),
    );
    scope.eks.clusters.insert(id.clone(), cluster);
    cluster_lifecycle::place_interfaces(scope, &id);
    auto_mode::admit_nodes(scope, &id);
    Ok(reply)
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    Ok(json!({"cluster": scope.eks.cluster(params)?.describe(scope)}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let cluster = scope.eks.cluster(params)?;
    if cluster.config.deletion_protection {
        return Err(invalid_request(format!(
            "Cluster {} cannot be deleted because deletion protection is enabled.",
            cluster.name
        )));
    }
    if scope.eks.groups_of(&cluster.id).next().is_some() {
        return Err(in_use("Cluster has nodegroups attached"));
    }
    if !cluster.capabilities.is_empty() {
        return Err(in_use("Cluster has capabilities attached"));
    }
    if !cluster.fargate_profiles.is_empty() {
        return Err(in_use("Cluster has Fargate profiles attached"));
    }
    if cluster.status == Status::Creating || cluster.is_updating() {
        return Err(in_use(format!(
            "Cannot delete because cluster {} currently has an update in progress",
            cluster.name
        )));
    }
    if cluster.status != Status::Deleting {
        cluster_lifecycle::remove_later(scope, cluster.id.clone());
        scope.eks.cluster_mut(params)?.status = Status::Deleting;
    }
    describe(scope, params)
}

fn list(scope: &mut Scope, params: Params) -> Reply {
    list_names(
        params,
        "clusters",
        scope.eks.clusters.values().map(|cluster| &cluster.name),
    )
}
