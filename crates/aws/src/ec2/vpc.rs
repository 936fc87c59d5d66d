//! The VPC.

use async_trait::async_trait;
use aws_sdk_ec2::types::{AttributeBooleanValue, ResourceType, VpcAttributeName};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::tags;
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};

#[derive(Debug, Clone)]
pub(crate) struct Vpc {
    id: Id<Self>,
    cidr: String,
    dns_support: bool,
    dns_hostnames: bool,
    tags: Tags,
}

pub(crate) struct VpcSpec {
    pub(crate) cidr: String,
    pub(crate) tags: Tags,
}

impl Vpc {
    /// Whether the VPC resolves names, and whether its instances have them. EKS needs both.
    pub(crate) async fn dns(aws: &Aws, id: &str) -> Result<(bool, bool)> {
        let read = |name| {
            aws.ec2
                .describe_vpc_attribute()
                .vpc_id(id)
                .attribute(name)
                .send()
        };
        let (support, hostnames) = futures::join!(
            read(VpcAttributeName::EnableDnsSupport),
            read(VpcAttributeName::EnableDnsHostnames),
        );
        let is_on =
            |flag: Option<AttributeBooleanValue>| flag.and_then(|it| it.value) == Some(true);
        Ok((
            is_on(support.explain()?.enable_dns_support),
            is_on(hostnames.explain()?.enable_dns_hostnames),
        ))
    }
}

#[async_trait]
impl Resource for Vpc {
    type Cloud = Aws;
    const KIND: &str = "vpc";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let describe = aws.ec2.describe_vpcs().filters(tags::of_cluster(aws));
        let vpcs = every_item!(describe).await.explain()?;
        gather(vpcs.into_iter().map(|vpc| async move {
            let id = required(vpc.vpc_id(), "a VPC's id")?;
            let (dns_support, dns_hostnames) = Self::dns(aws, id).await?;
            let vpc = Self {
                id: Id::new(id),
                cidr: vpc.cidr_block().unwrap_or_default().to_owned(),
                dns_support,
                dns_hostnames,
                tags: tags::read(vpc.tags()),
            };
            Ok(aws.recognise(vpc, |vpc| &vpc.tags))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().ec2.delete_vpc().vpc_id(&self.id);
        delete.send().await.unless_gone().map(drop)
    }
}

#[async_trait]
impl Desired for VpcSpec {
    type Resource = Vpc;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Vpc>) {
        let remedy = "A cluster's addresses are fixed. Restore `vpc.cidr`, or make a new cluster.";
        diff.fixed("cidr", &self.cidr, |vpc| &vpc.cidr, remedy);
        diff.field("dnsSupport", true, |vpc| vpc.dns_support);
        diff.field("dnsHostnames", true, |vpc| vpc.dns_hostnames);
        diff.map("tags", &self.tags, |vpc| &vpc.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Vpc> {
        let reply = (step.cloud().ec2_without_resending().create_vpc())
            .cidr_block(&self.cidr)
            .tag_specifications(tags::at_creation(step, ResourceType::Vpc, &self.tags))
            .send()
            .await
            .explain()?;
        Ok(Vpc {
            id: Id::new(required(
                reply.vpc.and_then(|vpc| vpc.vpc_id),
                "the VPC's id",
            )?),
            cidr: self.cidr.clone(),
            dns_support: true,
            dns_hostnames: false,
            tags: self.tags.clone(),
        })
    }

    async fn update(&self, step: &Step<Aws>, vpc: &mut Vpc, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        let modify = || aws.ec2.modify_vpc_attribute().vpc_id(&vpc.id);
        let on = || AttributeBooleanValue::builder().value(true).build();
        if edits.has("dnsSupport") {
            modify().enable_dns_support(on()).send().await.explain()?;
        }
        if edits.has("dnsHostnames") {
            modify().enable_dns_hostnames(on()).send().await.explain()?;
        }
        tags::update(aws, &vpc.id, edits).await
    }
}
