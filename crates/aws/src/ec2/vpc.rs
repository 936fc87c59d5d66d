//! The VPC.

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_ec2::types::{AttributeBooleanValue, Filter, ResourceType, VpcAttributeName};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::{Ipv6Range, Tags};
use ipnet::Ipv6Net;

use super::tags;
use super::vpc_range::{Ipv6Block, ipv4_ranges, name_of};
use crate::Aws;
use crate::account::{Explain, every_item, gather, required};

#[derive(Debug, Clone)]
pub(crate) struct Vpc {
    id: Id<Self>,
    pub(crate) cidr: String,
    /// Its IPv4 ranges, with any that others have added.
    pub(crate) cidrs: Vec<String>,
    ipv6: Vec<Ipv6Block>,
    /// The names of those.
    pub(crate) ipv6_names: BTreeSet<String>,
    dns_support: bool,
    dns_hostnames: bool,
    pub(crate) tags: Tags,
}

pub(crate) struct VpcSpec {
    pub(crate) cidr: String,
    pub(crate) ipv6: Option<Ipv6Range>,
    pub(crate) tags: Tags,
}

impl Vpc {
    pub(crate) async fn matching(aws: &Aws, filter: Filter) -> Result<Vec<Self>> {
        let vpcs = every_item!(aws.ec2.describe_vpcs().filters(filter))
            .await
            .explain()?;
        gather(vpcs.into_iter().map(|vpc| async move {
            let id = required(vpc.vpc_id(), "a VPC's id")?;
            let (dns_support, dns_hostnames) = Self::dns(aws, id).await?;
            let ipv6 = Ipv6Block::all_of(aws, &vpc);
            Ok(Some(Self {
                cidrs: ipv4_ranges(&vpc),
                ipv6_names: ipv6.iter().map(|it| it.name.clone()).collect(),
                ipv6,
                id: Id::new(id),
                cidr: vpc.cidr_block().unwrap_or_default().to_owned(),
                dns_support,
                dns_hostnames,
                tags: tags::read(vpc.tags()),
            }))
        }))
        .await
    }

    /// The addresses of an IPv6 range, once subnets can have parts of it. A VPC can have several
    /// ranges of Amazon's.
    pub(crate) fn addresses_of(&self, range: &Ipv6Range) -> Vec<Ipv6Net> {
        let blocks = self.ipv6.iter().filter(|it| it.name == name_of(range));
        blocks.filter_map(|it| it.cidr).collect()
    }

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
        let vpcs = Self::matching(aws, tags::of_cluster(aws)).await?;
        aws.recognise_each(vpcs, Ok, |vpc| &vpc.tags)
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
        let remedy = "A cluster's addresses are fixed. Restore the range, or make a new cluster.";
        diff.fixed("cidr", &self.cidr, |vpc| &vpc.cidr, remedy);
        diff.field("dnsSupport", true, |vpc| vpc.dns_support);
        diff.field("dnsHostnames", true, |vpc| vpc.dns_hostnames);
        let wanted = self.ipv6.iter().map(name_of).collect();
        diff.set("ipv6Ranges", &wanted, |vpc| &vpc.ipv6_names);
        for block in diff.live().iter().flat_map(|vpc| &vpc.ipv6) {
            // The subnets give up their parts first.
            diff.remove_last("ipv6Ranges", &block.name);
            if wanted.contains(&block.name) && block.cidr.is_none() {
                diff.awaits("associating", "associated");
            }
        }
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
            cidrs: vec![self.cidr.clone()],
            ipv6: Vec::new(),
            ipv6_names: BTreeSet::new(),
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
        (vpc.dns_support, vpc.dns_hostnames) = (true, true);
        if let Some(range) = &self.ipv6 {
            let name = name_of(range);
            if !vpc.ipv6_names.contains(&name) {
                vpc.ipv6
                    .push(Ipv6Block::associate(aws, &vpc.id, range).await?);
                vpc.ipv6_names.insert(name.clone());
            }
            for block in vpc.ipv6.iter_mut().filter(|it| it.name == name) {
                block.settle(aws, &vpc.id).await?;
            }
        }
        for name in edits.removed("ipv6Ranges") {
            if let Some(block) = vpc.ipv6.iter().find(|it| it.name == name) {
                block.disassociate(aws).await?;
            }
        }
        tags::update_noting(aws, &vpc.id, edits, &mut vpc.tags).await
    }
}
