//! The egress-only internet gateway, which lets IPv6 traffic out of private subnets and none in.

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, ResourceType};
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{Vpc, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};

#[derive(Debug, Clone)]
pub(crate) struct EgressGateway {
    id: Id<Self>,
    vpc: Option<Id<Vpc>>,
    pub(crate) tags: Tags,
}

pub(crate) struct EgressGatewaySpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) tags: Tags,
}

impl EgressGateway {
    /// EC2 filters them only by tags, so the region's are all read.
    pub(crate) async fn of_vpc(aws: &Aws, vpc: &Id<Vpc>) -> Result<Option<Self>> {
        let gateways: Vec<_> = every_item!(aws.ec2.describe_egress_only_internet_gateways())
            .await
            .explain()?;
        let gateways = gateways
            .into_iter()
            .map(Self::read)
            .collect::<Result<Vec<_>>>()?;
        Ok(gateways.into_iter().find(|it| it.vpc.as_ref() == Some(vpc)))
    }

    fn read(gateway: types::EgressOnlyInternetGateway) -> Result<Self> {
        let attachment = gateway.attachments().first();
        Ok(Self {
            vpc: attachment.and_then(|it| it.vpc_id()).map(Id::new),
            tags: tags::read(gateway.tags()),
            id: Id::new(required(
                gateway.egress_only_internet_gateway_id,
                "a gateway's id",
            )?),
        })
    }
}

#[async_trait]
impl Resource for EgressGateway {
    type Cloud = Aws;
    const KIND: &str = "egress-only-gateway";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let describe = aws.ec2.describe_egress_only_internet_gateways();
        let gateways = every_item!(describe.filters(tags::of_cluster(aws)))
            .await
            .explain()?;
        aws.recognise_each(gateways, Self::read, |gateway| &gateway.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        self.vpc.iter().map(Id::as_str).collect()
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step.cloud().ec2.delete_egress_only_internet_gateway();
        let reply = delete
            .egress_only_internet_gateway_id(&self.id)
            .send()
            .await;
        reply.unless_gone().map(drop)
    }
}

#[async_trait]
impl Desired for EgressGatewaySpec {
    type Resource = EgressGateway;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, EgressGateway>) {
        let remedy = "Delete the gateway, and apply again to have it remade.";
        diff.fixed(
            "vpc",
            &self.vpc,
            |it| it.vpc.as_ref().unwrap_or(&self.vpc),
            remedy,
        );
        diff.map("tags", &self.tags, |gateway| &gateway.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<EgressGateway> {
        let tags = tags::at_creation(step, ResourceType::EgressOnlyInternetGateway, &self.tags);
        let ec2 = step.cloud().ec2_without_resending();
        let create = ec2.create_egress_only_internet_gateway().vpc_id(&self.vpc);
        let reply = create.tag_specifications(tags).send().await.explain()?;
        let gateway =
            EgressGateway::read(required(reply.egress_only_internet_gateway, "the gateway")?)?;
        Ok(EgressGateway {
            tags: self.tags.clone(),
            ..gateway
        })
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        gateway: &mut EgressGateway,
        edits: &Edits,
    ) -> Result<()> {
        tags::update(step.cloud(), &gateway.id, edits).await
    }
}
