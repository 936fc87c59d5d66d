//! What the control plane should be like.

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_eks::types::{ClusterStatus as Status, CreateAccessConfigRequest};
use clusterwright_engine::{Desired, Diff, Edits, Error, Id, Result, Step};
use clusterwright_spec::{AuthenticationMode, EndpointAccess, IpFamily, Tags};

use super::settings::{Settings, StatedSettings};
use super::{Cluster, endpoint, name_of, update};
use crate::Aws;
use crate::account::{Explain, owned, some};
use crate::ec2::{Subnet, Vpc};
use crate::eks::{sdk_map, update_tags};
use crate::iam::Role;

pub(super) const AUTHENTICATION_MODE: &str = "authenticationMode";
pub(super) const SECRETS_KEY: &str = "secretsKey";
const VERSION: &str = "version";
pub(super) const SUBNETS: &str = "subnets";
/// Marks a cluster whose creator was given no access, which EKS does not report.
pub(crate) const NO_CREATOR_ACCESS_TAG: &str = "clusterwright.io/no-creator-access";

pub(crate) struct ClusterSpec {
    pub(crate) version: String,
    pub(crate) role: Id<Role>,
    pub(crate) vpc: Id<Vpc>,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) access: EndpointAccess,
    pub(crate) authentication: Option<AuthenticationMode>,
    pub(crate) creator_is_admin: Option<bool>,
    pub(crate) ip_family: Option<IpFamily>,
    pub(crate) service_cidr: Option<String>,
    pub(crate) secrets_key: Option<String>,
    pub(crate) settings: StatedSettings,
    pub(crate) tags: Tags,
}

#[async_trait]
impl Desired for ClusterSpec {
    type Resource = Cluster;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Cluster>) {
        self.diff_foundations(diff);
        diff.field(SUBNETS, &self.subnets, |cluster| &cluster.subnets);
        endpoint::diff(&self.access, diff);
        self.diff_authentication(diff);
        self.diff_encryption(diff);
        self.settings.diff(diff);
        diff.map("tags", &self.tags, |cluster| &cluster.tags);

        let Some(cluster) = diff.live() else { return };
        if cluster.is_busy() {
            diff.awaits(cluster.status.as_str(), Status::Active.as_str());
        } else if cluster.status != Status::Active {
            let remedy = "A cluster is never remade in place. Destroy it, then apply.";
            diff.refuse(format!("is {}", cluster.status), remedy);
        }
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Cluster> {
        let aws = step.cloud();
        let (wanted, usual) = (self.settings.over_defaults(), Settings::default());
        let mode = self
            .authentication
            .unwrap_or(AuthenticationMode::ApiAndConfigMap);
        let creator_is_admin = self.creator_is_admin.unwrap_or(true);
        let access = CreateAccessConfigRequest::builder()
            .authentication_mode(name_of(mode).into())
            .bootstrap_cluster_creator_admin_permissions(creator_is_admin);
        let network = endpoint::request(&self.access)
            .set_subnet_ids(some(self.subnets.iter().map(String::from)))
            .set_security_group_ids(some(wanted.security_groups.clone()))
            .set_control_plane_egress_mode(wanted.egress(&usual));
        let services = (wanted.balancing(&usual).unwrap_or_default())
            .set_ip_family(self.ip_family.map(|it| name_of_family(it).into()))
            .set_service_ipv4_cidr(self.service_cidr.clone().filter(|it| !it.contains(':')));
        let mut tags = owned(step, &self.tags);
        if !creator_is_admin {
            tags.insert(NO_CREATOR_ACCESS_TAG.to_owned(), "true".to_owned());
        }
        let reply = (aws.eks.create_cluster().name(&aws.cluster))
            .version(&self.version)
            .role_arn(&self.role)
            .resources_vpc_config(network.build())
            .set_kubernetes_network_config(
                (services != Default::default()).then(|| services.build()),
            )
            .access_config(access.build())
            .bootstrap_self_managed_addons(false)
            .set_encryption_config(some(self.secrets_key.as_deref().map(update::encryption)))
            .set_logging(wanted.logging(&usual))
            .set_upgrade_policy(wanted.upgrade_policy(&usual))
            .set_zonal_shift_config(wanted.zonal_shift(&usual))
            .set_control_plane_scaling_config(wanted.scaling(&usual))
            .set_kube_api_server_config(wanted.api_server(&usual))
            .set_kube_scheduler_config(wanted.scheduler(&usual))
            .set_kube_controller_manager_config(wanted.controller_manager(&usual))
            .set_remote_network_config(wanted.remote_networks(&usual))
            .set_compute_config(wanted.compute(&usual))
            .set_storage_config(wanted.storage(&usual))
            .set_tags(sdk_map(tags))
            .send()
            .await
            .explain()?;
        Cluster::read(reply.cluster)
    }

    async fn update(&self, step: &Step<Aws>, cluster: &mut Cluster, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let _turn = aws.campaign.turn.lock().await;
        // An update that an interrupted run began may have started or ended since the plan.
        if !cluster.is_busy() {
            cluster.refresh(aws).await?;
        }
        if cluster.is_busy() {
            step.progress(match cluster.status {
                Status::Updating => "waiting for an update that EKS is making",
                _ => "EKS is building the control plane",
            });
            cluster.settle(aws).await?;
        }
        if cluster.status != Status::Active {
            let message = format!(
                "the cluster is {}. {}",
                cluster.status,
                cluster.issues.join("; ")
            );
            return Err(Error::invalid(message.trim()).remedy("Destroy it, then apply again."));
        }
        if cluster.version != self.version {
            let message = format!(
                "it has come to run Kubernetes {}, and not {}",
                cluster.version, self.version
            );
            return Err(
                Error::invalid(message).remedy("Run the command again to see what it needs now.")
            );
        }
        update_tags(aws, &cluster.arn, edits).await?;
        update::make_each(step, cluster, edits).await
    }
}

impl ClusterSpec {
    fn diff_foundations<'a>(&'a self, diff: &mut Diff<'a, Cluster>) {
        // An upgrade's own steps move it, before the graph is carried out.
        diff.field(VERSION, &self.version, |cluster| &cluster.version);
        let remedy = "Restore the file, or make a new cluster.";
        diff.fixed("role", &self.role, |cluster| &cluster.role, remedy);
        diff.fixed(
            "vpc",
            &self.vpc,
            |it| it.vpc.as_ref().unwrap_or(&self.vpc),
            remedy,
        );
        // The rest of the graph is built for the family that the file gives or implies.
        if self.ip_family.is_some() || diff.live().is_some() {
            let family = name_of_family(self.ip_family.unwrap_or(IpFamily::V4));
            diff.fixed("ipFamily", family, |it| &it.ip_family, remedy);
        }
        if let Some(cidr) = &self.service_cidr {
            diff.fixed(
                "serviceCIDR",
                cidr,
                |it| it.service_cidr.as_ref().unwrap_or(cidr),
                remedy,
            );
        }
        if let Some(is_admin) = self.creator_is_admin {
            let remedy = "It counts only at creation. Restore it, and use `accessEntries` to change who has access.";
            diff.fixed(
                "creatorIsAdmin",
                is_admin,
                |it| !it.tags.contains_key(NO_CREATOR_ACCESS_TAG),
                remedy,
            );
        }
    }

    fn diff_encryption<'a>(&'a self, diff: &mut Diff<'a, Cluster>) {
        let (key, read) = (self.secrets_key.as_ref(), |it: &'a Cluster| {
            it.secrets_key.as_ref()
        });
        if key.is_none() {
            return;
        }
        if diff.live().and_then(read).is_some() {
            diff.fixed(
                SECRETS_KEY,
                key,
                read,
                "EKS cannot change the key. Restore it.",
            );
        } else if diff.field(SECRETS_KEY, key, read) {
            diff.note("the key can never be changed or taken away, and deleting it would ruin the cluster");
        }
    }

    /// One step at a time, so that nodes get their access entries while `aws-auth` still counts.
    fn diff_authentication(&self, diff: &mut Diff<'_, Cluster>) {
        let Some(mode) = self.authentication else {
            return;
        };
        let (field, read) = (AUTHENTICATION_MODE, |it: &Cluster| {
            name_of(it.authentication)
        });
        if diff
            .live()
            .is_some_and(|it| mode as u8 == it.authentication as u8 + 1)
        {
            diff.field(field, name_of(mode), read);
            if mode == AuthenticationMode::Api {
                diff.disrupts(
                    "whoever is in aws-auth and has no access entry is shut out for good",
                );
                diff.run_last_on_success(field);
            }
        } else {
            let remedy = "EKS goes only from CONFIG_MAP to API_AND_CONFIG_MAP, and from there to API. \
                          Apply one such step at a time.";
            diff.fixed(field, name_of(mode), read, remedy);
        }
    }
}

fn name_of_family(family: IpFamily) -> &'static str {
    match family {
        IpFamily::V4 => "ipv4",
        IpFamily::V6 => "ipv6",
    }
}
