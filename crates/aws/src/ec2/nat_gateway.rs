//! NAT gateways.

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, NatGatewayState as State, ResourceType};
use clusterwright_engine::{Desired, Diff, Edits, Error, Found, Id, Pace, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::route_table::NEED_A_WAY_OUT;
use super::{Address, Subnet, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};

#[derive(Debug, Clone)]
pub(crate) struct NatGateway {
    id: Id<Self>,
    pub(crate) subnet: Id<Subnet>,
    pub(crate) address: Option<Id<Address>>,
    state: State,
    failure: String,
    pub(crate) tags: Tags,
}

pub(crate) struct NatGatewaySpec {
    pub(crate) subnet: Id<Subnet>,
    pub(crate) address: Id<Address>,
    pub(crate) tags: Tags,
}

impl NatGateway {
    pub(crate) async fn matching(aws: &Aws, filter: types::Filter) -> Result<Vec<Self>> {
        let gateways: Vec<_> = every_item!(aws.ec2.describe_nat_gateways().filter(filter))
            .await
            .explain()?;
        let mut gateways = gateways
            .into_iter()
            .map(Self::read)
            .collect::<Result<Vec<_>>>()?;
        gateways.retain(Self::exists);
        Ok(gateways)
    }

    fn read(gateway: types::NatGateway) -> Result<Self> {
        let mut addresses = gateway.nat_gateway_addresses().iter();
        let primary = addresses.find(|address| address.is_primary != Some(false));
        Ok(Self {
            address: primary.and_then(|it| it.allocation_id()).map(Id::new),
            tags: tags::read(gateway.tags()),
            id: Id::new(required(gateway.nat_gateway_id, "a NAT gateway's id")?),
            subnet: Id::new(gateway.subnet_id.unwrap_or_default()),
            state: required(gateway.state, "a NAT gateway's state")?,
            failure: gateway.failure_message.unwrap_or_default(),
        })
    }

    async fn describe(&self, aws: &Aws) -> Result<Option<Self>> {
        let reply = aws
            .ec2
            .describe_nat_gateways()
            .nat_gateway_ids(&self.id)
            .send()
            .await;
        let gateways = reply.unless_gone()?.and_then(|reply| reply.nat_gateways);
        gateways
            .into_iter()
            .flatten()
            .next()
            .map(Self::read)
            .transpose()
    }

    /// Deleted and failed gateways stay listed for about an hour.
    fn exists(&self) -> bool {
        !matches!(self.state, State::Deleted | State::Failed)
    }
}

#[async_trait]
impl Resource for NatGateway {
    type Cloud = Aws;
    const KIND: &str = "nat-gateway";
    const OUTLIVES: &[&str] = &NEED_A_WAY_OUT;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let found = Self::matching(aws, tags::of_cluster(aws)).await?;
        aws.recognise_each(found, Ok, |it| &it.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        let address = self.address.iter().map(Id::as_str);
        address.chain([self.subnet.as_str()]).collect()
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        if self.state != State::Deleting {
            aws.ec2
                .delete_nat_gateway()
                .nat_gateway_id(&self.id)
                .send()
                .await
                .unless_gone()?;
        }
        let pace = Pace::polling();
        while self
            .describe(aws)
            .await?
            .is_some_and(|gateway| gateway.exists())
        {
            pace.pause().await;
        }
        Ok(())
    }
}

#[async_trait]
impl Desired for NatGatewaySpec {
    type Resource = NatGateway;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, NatGateway>) {
        match diff.live().map(|gateway| &gateway.state) {
            Some(State::Deleting) => diff.replace("it is being deleted"),
            Some(state) => diff.awaits(state.as_str(), State::Available.as_str()),
            None => {}
        }
        let remedy = "Delete the gateway, and apply again to have it remade.";
        diff.fixed("subnet", &self.subnet, |gateway| &gateway.subnet, remedy);
        // A pending gateway may not list its address yet.
        diff.fixed(
            "address",
            &self.address,
            |it| it.address.as_ref().unwrap_or(&self.address),
            remedy,
        );
        diff.map("tags", &self.tags, |gateway| &gateway.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<NatGateway> {
        let reply = (step.cloud().ec2.create_nat_gateway())
            .subnet_id(&self.subnet)
            .allocation_id(&self.address)
            .tag_specifications(tags::at_creation(
                step,
                ResourceType::Natgateway,
                &self.tags,
            ))
            .send()
            .await
            .explain()?;
        NatGateway::read(required(reply.nat_gateway, "the NAT gateway")?)
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        gateway: &mut NatGateway,
        edits: &Edits,
    ) -> Result<()> {
        let pace = Pace::polling();
        while gateway.state == State::Pending {
            pace.pause().await;
            if let Some(fresh) = gateway.describe(step.cloud()).await? {
                *gateway = fresh;
            }
        }
        if gateway.state != State::Available {
            let message = format!("{} is {}. {}", gateway.id, gateway.state, gateway.failure);
            return Err(Error::invalid(message.trim()).remedy("Apply again to make a new one."));
        }
        tags::update(step.cloud(), &gateway.id, edits).await
    }
}
