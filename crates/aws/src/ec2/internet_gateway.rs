//! The internet gateway and its attachment.

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, ResourceType};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{NatGateway, Subnet, Vpc, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};

#[derive(Debug, Clone)]
pub(crate) struct InternetGateway {
    id: Id<Self>,
    vpc: Option<Id<Vpc>>,
    pub(crate) tags: Tags,
}

pub(crate) struct InternetGatewaySpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) tags: Tags,
}

impl InternetGateway {
    pub(crate) async fn matching(aws: &Aws, filter: types::Filter) -> Result<Vec<Self>> {
        let gateways: Vec<_> = every_item!(aws.ec2.describe_internet_gateways().filters(filter))
            .await
            .explain()?;
        gateways.into_iter().map(Self::read).collect()
    }

    fn read(gateway: types::InternetGateway) -> Result<Self> {
        let attachment = gateway.attachments().first();
        Ok(Self {
            vpc: attachment.and_then(|it| it.vpc_id()).map(Id::new),
            tags: tags::read(gateway.tags()),
            id: Id::new(required(gateway.internet_gateway_id, "a gateway's id")?),
        })
    }
}

#[async_trait]
impl Resource for InternetGateway {
    type Cloud = Aws;
    const KIND: &str = "internet-gateway";
    // It cannot be detached while anything in a subnet has a public address.
    const OUTLIVES: &[&str] = &[NatGateway::KIND, Subnet::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let found = Self::matching(aws, tags::of_cluster(aws)).await?;
        aws.recognise_each(found, Ok, |it| &it.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        self.vpc.iter().map(Id::as_str).collect()
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let ec2 = &step.cloud().ec2;
        if let Some(vpc) = &self.vpc {
            let detach = ec2.detach_internet_gateway().internet_gateway_id(&self.id);
            detach.vpc_id(vpc).send().await.unless_gone()?;
        }
        let delete = ec2.delete_internet_gateway().internet_gateway_id(&self.id);
        delete.send().await.unless_gone().map(drop)
    }
}

#[async_trait]
impl Desired for InternetGatewaySpec {
    type Resource = InternetGateway;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, InternetGateway>) {
        if diff.field("vpc", Some(&self.vpc), |gateway| gateway.vpc.as_ref())
            && let Some(other) = diff.live().and_then(|gateway| gateway.vpc.as_ref())
        {
            diff.refuse(
                format!("is attached to {other}"),
                "Detach it from that VPC.",
            );
        }
        diff.map("tags", &self.tags, |gateway| &gateway.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<InternetGateway> {
        let reply = (step
            .cloud()
            .ec2_without_resending()
            .create_internet_gateway())
        .tag_specifications(tags::at_creation(
            step,
            ResourceType::InternetGateway,
            &self.tags,
        ))
        .send()
        .await
        .explain()?;
        InternetGateway::read(required(reply.internet_gateway, "the gateway")?)
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        live: &mut InternetGateway,
        edits: &Edits,
    ) -> Result<()> {
        let aws = step.cloud();
        if edits.has("vpc") {
            let attach = aws
                .ec2
                .attach_internet_gateway()
                .internet_gateway_id(&live.id);
            attach.vpc_id(&self.vpc).send().await.explain()?;
            live.vpc = Some(self.vpc.clone());
        }
        tags::update(aws, &live.id, edits).await
    }
}
