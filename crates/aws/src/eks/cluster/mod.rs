//! The control plane as EKS reports it.

mod endpoint;
mod requests;
mod settings;
mod spec;
mod update;
mod version;

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_eks::types::{self, ClusterStatus as Status};
use clusterwright_engine::{Found, Id, Ownership, Pace, Removal, Resource, Result, Step};
use clusterwright_k8s::Endpoint;
use clusterwright_spec::{AuthenticationMode, EndpointAccess, Tags};
pub(crate) use settings::{AutoModeSpec, Settings, StatedSettings};
pub(crate) use spec::{ClusterSpec, NO_CREATOR_ACCESS_TAG};

use super::read_map;
use crate::Aws;
use crate::account::{Explain, required};
use crate::ec2::{Subnet, Vpc};
use crate::iam::Role;

/// In the only order in which EKS lets a cluster pass through them.
const MODES: [(AuthenticationMode, &str); 3] = [
    (AuthenticationMode::ConfigMap, "CONFIG_MAP"),
    (AuthenticationMode::ApiAndConfigMap, "API_AND_CONFIG_MAP"),
    (AuthenticationMode::Api, "API"),
];

#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    name: Id<Self>,
    pub(crate) arn: String,
    pub(crate) status: Status,
    pub(crate) version: String,
    pub(crate) vpc: Option<Id<Vpc>>,
    pub(crate) endpoint: Option<Endpoint>,
    pub(crate) access: EndpointAccess,
    pub(crate) issues: Vec<String>,
    pub(crate) authentication: AuthenticationMode,
    pub(crate) service_cidr: Option<String>,
    /// The security group that EKS made, within which everything is admitted.
    pub(crate) own_security_group: Option<String>,
    /// The URL under which it signs service accounts' tokens.
    pub(crate) issuer: Option<String>,
    pub(crate) secrets_key: Option<String>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) role: Id<Role>,
    pub(crate) ip_family: String,
    pub(crate) settings: Settings,
    is_protected: bool,
    pub(crate) tags: Tags,
}

impl Cluster {
    /// Auto Mode's built-in pools, if it is on.
    pub(crate) fn auto_mode_pools(&self) -> Option<&BTreeSet<String>> {
        self.settings.auto_mode.then_some(&self.settings.node_pools)
    }

    pub(crate) async fn describe(aws: &Aws) -> Result<Option<Self>> {
        match &aws.sighting {
            Some(shared) => shared.get_or_try_init(|| Self::fetch(aws)).await.cloned(),
            None => Self::fetch(aws).await,
        }
    }

    async fn fetch(aws: &Aws) -> Result<Option<Self>> {
        let reply = aws
            .eks
            .describe_cluster()
            .name(&aws.cluster)
            .send()
            .await
            .unless_gone()?;
        reply.map(|reply| Self::read(reply.cluster)).transpose()
    }

    fn read(cluster: Option<types::Cluster>) -> Result<Self> {
        let cluster = required(cluster, "the cluster")?;
        let settings = Settings::read(&cluster);
        let mut keys = cluster.encryption_config().iter();
        let secrets_key = keys.find_map(|it| it.provider()?.key_arn.clone());
        let network = required(cluster.resources_vpc_config, "the cluster's network")?;
        let cidrs = network
            .public_access_cidrs()
            .iter()
            .filter_map(|it| it.parse().ok());
        let authority = cluster.certificate_authority.and_then(|it| it.data);
        let issues = cluster
            .health
            .and_then(|it| it.issues)
            .into_iter()
            .flatten();
        let mode = cluster.access_config.and_then(|it| it.authentication_mode);
        let mode = MODES.iter().find(|(_, name)| mode == Some((*name).into()));
        let services = cluster.kubernetes_network_config;
        let family = services.as_ref().and_then(|it| it.ip_family());
        Ok(Self {
            settings,
            secrets_key,
            issuer: cluster.identity.and_then(|it| it.oidc?.issuer),
            ip_family: family.map_or("ipv4", |it| it.as_str()).to_owned(),
            authentication: mode.map_or(AuthenticationMode::ConfigMap, |(mode, _)| *mode),
            service_cidr: services.and_then(|it| it.service_ipv4_cidr.or(it.service_ipv6_cidr)),
            own_security_group: network.cluster_security_group_id.clone(),
            name: Id::new(required(cluster.name, "the cluster's name")?),
            arn: required(cluster.arn, "the cluster's ARN")?,
            status: required(cluster.status, "the cluster's status")?,
            version: cluster.version.unwrap_or_default(),
            endpoint: (cluster.endpoint.zip(authority)).map(|(url, certificate_authority)| {
                Endpoint {
                    url,
                    certificate_authority,
                }
            }),
            access: EndpointAccess {
                public: network.endpoint_public_access,
                private: network.endpoint_private_access,
                public_cidrs: BTreeSet::from_iter(cidrs).into_iter().collect(),
            },
            issues: issues.filter_map(|issue| issue.message).collect(),
            role: Id::new(cluster.role_arn.unwrap_or_default()),
            subnets: network.subnet_ids().iter().map(Id::new).collect(),
            vpc: network.vpc_id.map(Id::new),
            is_protected: cluster.deletion_protection == Some(true),
            tags: read_map(cluster.tags),
        })
    }

    pub(crate) fn has_access_entries(&self) -> bool {
        self.authentication != AuthenticationMode::ConfigMap
    }

    /// Whether its API has been up.
    pub(crate) fn has_served(&self) -> bool {
        matches!(self.status, Status::Active | Status::Updating)
    }

    pub(crate) fn is_busy(&self) -> bool {
        matches!(
            self.status,
            Status::Creating | Status::Pending | Status::Updating
        )
    }

    async fn refresh(&mut self, aws: &Aws) -> Result<()> {
        let reply = aws.eks.describe_cluster().name(&aws.cluster).send().await;
        *self = Self::read(reply.explain()?.cluster)?;
        Ok(())
    }

    async fn settle(&mut self, aws: &Aws) -> Result<()> {
        let pace = Pace::polling();
        while self.is_busy() {
            pace.pause().await;
            self.refresh(aws).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Resource for Cluster {
    type Cloud = Aws;
    const KIND: &str = "cluster";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let cluster = Self::describe(aws).await?.into_iter();
        let file = |it: Self| match aws.purview {
            Some(_) => Found {
                name: aws.cluster.clone(),
                ownership: Ownership::Borrowed,
                resource: it,
            },
            None => aws.file_by_name(&aws.cluster, it, |it| &it.tags),
        };
        Ok(cluster.map(file).collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.name
    }

    fn uses(&self) -> Vec<&str> {
        self.subnets
            .iter()
            .map(Id::as_str)
            .chain([self.role.as_str()])
            .chain(self.settings.ids())
            .collect()
    }

    fn removal(&self) -> Removal {
        if self.is_protected {
            return Removal::Refused {
                reason: "has deletion protection".to_owned(),
                remedy: format!(
                    "Turn it off first: aws eks update-cluster-config --name {} \
                     --no-deletion-protection",
                    self.name
                ),
            };
        }
        Removal::Noted("takes its addons and every Kubernetes object with it".to_owned())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let pace = Pace::polling();
        while let Some(cluster) = Self::describe(aws).await? {
            if cluster.status == Status::Deleting {
                step.progress("EKS is deleting it");
            } else if cluster.is_busy() {
                step.progress(format!("waiting, as it is still {}", cluster.status));
            } else {
                aws.eks
                    .delete_cluster()
                    .name(&aws.cluster)
                    .send()
                    .await
                    .unless_gone()?;
            }
            pace.pause().await;
        }
        Ok(())
    }
}

pub(crate) fn name_of(mode: AuthenticationMode) -> &'static str {
    MODES[mode as usize].1
}
