//! What `eksctl get` prints, under the field names of its JSON. It covers what others made too.

use aws_sdk_eks::types;
use aws_smithy_types::DateTime;
use clusterwright_engine::{Found, Resource, Result};
use clusterwright_k8s::Node;
use clusterwright_nodes::NodeCloud;
use clusterwright_spec::KubernetesVersion;
use serde_json::{Value, json};

use super::estate::{self, Group, Runner};
use super::survey::versions;
use crate::Aws;
use crate::account::{CLUSTER_TAG, Explain, every_item, gather};
use crate::eks::{Addon, CUSTOM_IMAGE, Cluster, FargateProfile};
use crate::kubernetes::IdentityMapping;

/// What there is to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The region's clusters.
    Clusters,
    /// The cluster itself.
    Cluster,
    /// Its node groups.
    Groups,
    /// The service accounts that we or eksctl have given a role.
    Accounts,
    /// Its addons.
    Addons,
    /// Its Fargate profiles.
    Profiles,
    /// The entries of `aws-auth`.
    Mappings,
}

impl Aws {
    /// `None` if there is no such cluster.
    pub async fn list(&self, listing: Listing) -> Result<Option<Vec<Value>>> {
        if listing == Listing::Clusters {
            return self.list_clusters().await.map(Some);
        }
        let reply = self
            .eks
            .describe_cluster()
            .name(&self.cluster)
            .send()
            .await
            .unless_gone()?;
        let Some(cluster) = reply.and_then(|it| it.cluster) else {
            return Ok(None);
        };
        Ok(Some(match listing {
            Listing::Clusters | Listing::Cluster => vec![describe(&cluster)],
            Listing::Groups => Box::pin(self.list_groups()).await?,
            Listing::Accounts => Box::pin(self.list_accounts()).await?,
            Listing::Addons => {
                Box::pin(self.list_addons(cluster.version().and_then(|it| it.parse().ok()))).await?
            }
            Listing::Profiles => Vec::from_iter(
                FargateProfile::list(self)
                    .await?
                    .into_iter()
                    .map(|it| profile(&it.resource)),
            ),
            Listing::Mappings => {
                let entries = IdentityMapping::entries(&self.kubernetes().await?)
                    .await?
                    .into_iter();
                entries
                    .map(|it| {
                        if it.is_object() {
                            it
                        } else {
                            json!({"account": IdentityMapping::account_of(&it)})
                        }
                    })
                    .collect()
            }
        }))
    }

    /// The version after the cluster's, or its own if EKS offers no later one.
    pub async fn next_version(&self) -> Result<Option<KubernetesVersion>> {
        let (cluster, offered) = futures::try_join!(Cluster::describe(self), versions(self))?;
        let now: Option<KubernetesVersion> = cluster.and_then(|it| it.version.parse().ok());
        Ok(now.map(|it| {
            if offered.contains(&it.next()) {
                it.next()
            } else {
                it
            }
        }))
    }

    async fn list_clusters(&self) -> Result<Vec<Value>> {
        let names: Vec<String> = every_item!(self.eks.list_clusters()).await.explain()?;
        gather(names.into_iter().map(|name| async move {
            let cluster = Cluster::describe(&self.for_cluster(&name)?).await;
            let owned = match &cluster {
                Ok(Some(it)) if it.tags.contains_key(CLUSTER_TAG) => "True",
                Ok(_) => "False",
                Err(_) => "Unknown",
            };
            Ok(Some(
                json!({"Name": name, "Region": self.region, "Owned": owned}),
            ))
        }))
        .await
    }

    async fn list_groups(&self) -> Result<Vec<Value>> {
        let (groups, _) = estate::groups(self).await?;
        // Only its nodes tell a self-managed group's version, and all else can be told without them.
        let needs_nodes = groups.iter().any(|it| it.member().is_none());
        let nodes = if needs_nodes {
            self.nodes().await.unwrap_or_default()
        } else {
            Default::default()
        };
        Ok(groups
            .iter()
            .map(|it| summarise(&self.cluster, it, &nodes))
            .collect())
    }

    async fn list_accounts(&self) -> Result<Vec<Value>> {
        let Some(estate) = self.estate().await? else {
            return Ok(Vec::new());
        };
        let arns = estate.accounts_with_roles(&estate.accounts().await?);
        let item = |((namespace, name), arn)| json!({"metadata": {"name": name, "namespace": namespace}, "status": {"roleARN": arn}});
        Ok(arns.into_iter().map(item).collect())
    }

    async fn list_addons(&self, cluster: Option<KubernetesVersion>) -> Result<Vec<Value>> {
        let item = |found: Found<Addon>| async move {
            let addon = found.resource;
            let newer = match cluster {
                Some(version) => {
                    super::addons::newer_versions(self, &found.name, &addon.version, version)
                        .await?
                }
                None => Vec::new(),
            };
            let associations = addon.pod_identities.iter().map(|(account, role)| json!({"Namespace": addon.namespace, "ServiceAccount": account, "RoleARN": role}));
            Ok(Some(json!({
                "Name": found.name,
                "Version": addon.version,
                "NewerVersion": newer.join(","),
                "IAMRole": addon.role.as_deref().unwrap_or_default(),
                "Status": addon.status.as_str(),
                "NamespaceConfig": {"namespace": addon.namespace},
                "ConfigurationValues": addon.configuration,
                "Issues": Vec::from_iter(addon.issues.iter().map(|it| json!({"Message": it}))),
                "PodIdentityAssociations": Vec::from_iter(associations),
            })))
        };
        gather(Addon::list(self).await?.into_iter().map(item)).await
    }
}

fn time(time: Option<DateTime>) -> Option<String> {
    Some(jiff::Timestamp::from_second(time?.secs()).ok()?.to_string())
}

fn describe(cluster: &types::Cluster) -> Value {
    let network = cluster.resources_vpc_config().map(|it| {
        json!({
            "ClusterSecurityGroupId": it.cluster_security_group_id,
            "EndpointPrivateAccess": it.endpoint_private_access,
            "EndpointPublicAccess": it.endpoint_public_access,
            "PublicAccessCidrs": it.public_access_cidrs(),
            "SecurityGroupIds": it.security_group_ids(),
            "SubnetIds": it.subnet_ids(),
            "VpcId": it.vpc_id,
        })
    });
    let services = cluster.kubernetes_network_config().map(|it| {
        json!({"IpFamily": it.ip_family().map(|it| it.as_str()), "ServiceIpv4Cidr": it.service_ipv4_cidr, "ServiceIpv6Cidr": it.service_ipv6_cidr})
    });
    let logs = cluster
        .logging()
        .into_iter()
        .flat_map(|it| it.cluster_logging());
    let logs = logs.map(|it| json!({"Enabled": it.enabled, "Types": Vec::from_iter(it.types().iter().map(|it| it.as_str()))}));
    let keys = cluster
        .encryption_config()
        .iter()
        .map(|it| json!({"Provider": {"KeyArn": it.provider().and_then(|it| it.key_arn())}}));
    json!({
        "AccessConfig": {"AuthenticationMode": cluster.access_config().and_then(|it| Some(it.authentication_mode()?.as_str()))},
        "Arn": cluster.arn,
        "CertificateAuthority": {"Data": cluster.certificate_authority().and_then(|it| it.data())},
        "CreatedAt": time(cluster.created_at),
        "EncryptionConfig": Vec::from_iter(keys),
        "Endpoint": cluster.endpoint,
        "Identity": {"Oidc": {"Issuer": cluster.identity().and_then(|it| it.oidc()?.issuer())}},
        "KubernetesNetworkConfig": services,
        "Logging": {"ClusterLogging": Vec::from_iter(logs)},
        "Name": cluster.name,
        "PlatformVersion": cluster.platform_version,
        "ResourcesVpcConfig": network,
        "RoleArn": cluster.role_arn,
        "Status": cluster.status().map(|it| it.as_str()),
        "Tags": cluster.tags,
        "Version": cluster.version,
    })
}

fn summarise(cluster: &str, group: &Group, nodes: &[Node]) -> Value {
    let content = group.content();
    let (image, in_template) = (
        content.and_then(|it| it.machine.image.clone()),
        content.and_then(|it| it.instance_type.clone()),
    );
    let types = |listed: &[String]| {
        if listed.is_empty() {
            in_template.clone()
        } else {
            Some(listed.join(","))
        }
    };
    let mut summary = match &group.runner {
        Runner::Eks(it) => json!({
            "Type": "managed",
            "Status": it.status.as_str(),
            "MinSize": it.min,
            "MaxSize": it.max,
            "DesiredCapacity": it.desired,
            "InstanceType": types(&it.instance_types),
            "ImageID": if it.image_type == CUSTOM_IMAGE { image } else { Some(it.image_type.clone()) },
            "CreationTime": time(it.created),
            "AutoScalingGroupName": it.scaling_group,
            "Version": it.version,
        }),
        Runner::AutoScaling(it) => {
            let own = nodes
                .iter()
                .filter(|node| it.instances.iter().any(|it| it.id == node.machine));
            json!({
                "Type": "unmanaged",
                "Status": it.status(),
                "MinSize": it.min,
                "MaxSize": it.max,
                "DesiredCapacity": it.size,
                "InstanceType": types(it.launch.mix.as_ref().map_or(&[], |it| &it.types)),
                "ImageID": image,
                "CreationTime": time(it.created),
                "AutoScalingGroupName": it.name,
                "Version": own.filter_map(|it| it.kubelet_minor).min().map(|it| format!("1.{it}")).unwrap_or_default(),
            })
        }
    };
    let stack = group
        .runner
        .tags()
        .get("aws:cloudformation:stack-name")
        .map_or("", String::as_str);
    for (name, value) in [
        ("Cluster", cluster),
        ("Name", &group.name),
        ("StackName", stack),
        ("NodeInstanceRoleARN", group.role().unwrap_or_default()),
    ] {
        summary[name] = json!(value);
    }
    summary
}

fn profile(it: &FargateProfile) -> Value {
    json!({"name": it.name, "podExecutionRoleARN": it.role, "selectors": it.selectors, "subnets": it.subnets, "tags": it.tags, "status": it.status.as_str()})
}
