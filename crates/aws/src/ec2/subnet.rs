//! Subnets.

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, AttributeBooleanValue, Filter, ResourceType};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{Vpc, tags};
use crate::account::{Explain, every_item, required};
use crate::{Aws, leftovers};

#[derive(Debug, Clone)]
pub(crate) struct Subnet {
    pub(crate) id: Id<Self>,
    pub(crate) vpc: Id<Vpc>,
    pub(crate) zone: String,
    pub(crate) cidr: String,
    pub(crate) public_addresses: bool,
    pub(crate) free_addresses: i32,
    pub(crate) tags: Tags,
}

pub(crate) struct SubnetSpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) zone: String,
    pub(crate) cidr: String,
    pub(crate) public_addresses: bool,
    pub(crate) tags: Tags,
}

impl Subnet {
    /// The subnets that match, whoever made them.
    pub(crate) async fn matching(aws: &Aws, filter: Filter) -> Result<Vec<Self>> {
        let describe = aws.ec2.describe_subnets().filters(filter);
        let subnets = every_item!(describe).await.explain()?;
        subnets.into_iter().map(Self::read).collect()
    }

    fn read(subnet: types::Subnet) -> Result<Self> {
        Ok(Self {
            tags: tags::read(subnet.tags()),
            id: Id::new(required(subnet.subnet_id, "a subnet's id")?),
            vpc: Id::new(required(subnet.vpc_id, "a subnet's VPC")?),
            zone: required(subnet.availability_zone, "a subnet's zone")?,
            cidr: subnet.cidr_block.unwrap_or_default(),
            public_addresses: subnet.map_public_ip_on_launch.unwrap_or_default(),
            free_addresses: subnet.available_ip_address_count.unwrap_or_default(),
        })
    }
}

#[async_trait]
impl Resource for Subnet {
    type Cloud = Aws;
    const KIND: &str = "subnet";
    const OUTLIVES: &[&str] = &leftovers::IN_SUBNETS;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let subnets = Self::matching(aws, tags::of_cluster(aws))
            .await?
            .into_iter();
        Ok(subnets
            .filter_map(|it| aws.recognise(it, |it| &it.tags))
            .collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        vec![self.vpc.as_str()]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        match aws
            .ec2
            .delete_subnet()
            .subnet_id(&self.id)
            .send()
            .await
            .unless_gone()
        {
            Ok(_) => Ok(()),
            Err(error) => Err(leftovers::blame_interfaces(aws, "subnet-id", &self.id, error).await),
        }
    }
}

#[async_trait]
impl Desired for SubnetSpec {
    type Resource = Subnet;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Subnet>) {
        let remedy = "A cluster's subnets are fixed. Restore the file, or make a new cluster.";
        diff.fixed("zone", &self.zone, |subnet| &subnet.zone, remedy);
        diff.fixed("cidr", &self.cidr, |subnet| &subnet.cidr, remedy);
        diff.fixed("vpc", &self.vpc, |subnet| &subnet.vpc, remedy);
        diff.field("mapPublicIpOnLaunch", self.public_addresses, |it| {
            it.public_addresses
        });
        diff.map("tags", &self.tags, |subnet| &subnet.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Subnet> {
        let reply = (step.cloud().ec2.create_subnet())
            .vpc_id(&self.vpc)
            .availability_zone(&self.zone)
            .cidr_block(&self.cidr)
            .tag_specifications(tags::at_creation(step, ResourceType::Subnet, &self.tags))
            .send()
            .await
            .explain()?;
        Subnet::read(required(reply.subnet, "the subnet")?)
    }

    async fn update(&self, step: &Step<Aws>, subnet: &mut Subnet, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        if edits.has("mapPublicIpOnLaunch") {
            let wanted = AttributeBooleanValue::builder().value(self.public_addresses);
            let modify = aws.ec2.modify_subnet_attribute().subnet_id(&subnet.id);
            modify
                .map_public_ip_on_launch(wanted.build())
                .send()
                .await
                .explain()?;
        }
        tags::update(aws, &subnet.id, edits).await
    }
}
