//! The security groups of load balancers, those that were adopted, and the cluster's own if EKS
//! could not delete it.

use async_trait::async_trait;
use aws_sdk_ec2::types;
use clusterwright_engine::{Fault, Found, Id, Resource, Result, Step};

use super::blockers::{blame_interfaces, foreign};
use super::{IN_SUBNETS, is_clusters, is_made_by_cluster, left};
use crate::Aws;
use crate::account::{CLUSTER_TAG, Explain, every_item};
use crate::ec2::{filter, tags};

#[derive(Debug, Clone)]
pub(crate) struct SecurityGroup {
    id: Id<Self>,
    vpc: String,
}

impl SecurityGroup {
    pub(crate) fn new(id: &str, vpc: &str) -> Self {
        Self {
            id: Id::new(id),
            vpc: vpc.to_owned(),
        }
    }

    pub(crate) async fn matching(aws: &Aws, vpc: &str) -> Result<Vec<types::SecurityGroup>> {
        let describe = aws
            .ec2
            .describe_security_groups()
            .filters(filter("vpc-id", [vpc]));
        every_item!(describe).await.explain()
    }

    /// Revokes the rules by which the cluster's other groups refer to this one.
    async fn drop_references(&self, aws: &Aws) -> Result<()> {
        for group in Self::matching(aws, &self.vpc).await? {
            let id = group.group_id().unwrap_or_default();
            let (ingress, egress) = (
                self.references(group.ip_permissions()),
                self.references(group.ip_permissions_egress()),
            );
            if id == self.id.as_str() || ingress.is_none() && egress.is_none() {
                continue;
            }
            if !is_clusters(aws, &tags::read(group.tags())) {
                return Err(foreign(&format!("a rule of the security group {id}")));
            }
            if ingress.is_some() {
                let revoke = aws.ec2.revoke_security_group_ingress().group_id(id);
                revoke
                    .set_ip_permissions(ingress)
                    .send()
                    .await
                    .unless_gone()?;
            }
            if egress.is_some() {
                let revoke = aws.ec2.revoke_security_group_egress().group_id(id);
                revoke
                    .set_ip_permissions(egress)
                    .send()
                    .await
                    .unless_gone()?;
            }
        }
        Ok(())
    }

    fn references(&self, rules: &[types::IpPermission]) -> Option<Vec<types::IpPermission>> {
        let id = self.id.as_str();
        let references: Vec<_> = (rules.iter())
            .filter(|rule| {
                rule.user_id_group_pairs()
                    .iter()
                    .any(|it| it.group_id() == Some(id))
            })
            .map(|rule| {
                types::IpPermission::builder()
                    .set_ip_protocol(rule.ip_protocol.clone())
                    .set_from_port(rule.from_port)
                    .set_to_port(rule.to_port)
                    .user_id_group_pairs(types::UserIdGroupPair::builder().group_id(id).build())
                    .build()
            })
            .collect();
        (!references.is_empty()).then_some(references)
    }
}

#[async_trait]
impl Resource for SecurityGroup {
    type Cloud = Aws;
    const KIND: &str = "security-group";
    const OUTLIVES: &[&str] = &IN_SUBNETS;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(sweep) = &aws.sweep else {
            return Ok(Vec::new());
        };
        let groups = Self::matching(aws, &sweep.vpc).await?;
        let leftover = |group: &types::SecurityGroup| {
            let (id, name) = (Id::new(group.group_id()?), group.group_name()?);
            let tags = tags::read(group.tags());
            // A node group's own is a kind of its own.
            let is_left = is_made_by_cluster(aws, &tags) && !tags.contains_key(CLUSTER_TAG);
            (name != "default" && (is_left || aws.marks::<Self>(&tags).is_some())).then(|| {
                left(
                    name,
                    Self {
                        id,
                        vpc: sweep.vpc.clone(),
                    },
                )
            })
        };
        Ok(groups.iter().filter_map(leftover).collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        vec![&self.vpc]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        let delete = || aws.ec2.delete_security_group().group_id(&self.id).send();
        match delete().await.unless_gone() {
            Err(error) if error.fault == Fault::Conflict => self.drop_references(aws).await?,
            deleted => return deleted.map(drop),
        }
        match delete().await.unless_gone() {
            Ok(_) => Ok(()),
            Err(error) => Err(blame_interfaces(aws, "group-id", &self.id, error).await),
        }
    }
}
