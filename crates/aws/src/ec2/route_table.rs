//! Route tables, each with its default route and its subnets.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, ResourceType, RouteTableAssociationStateCode as Association};
use clusterwright_engine::{Desired, Diff, Edits, Fault, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::{InternetGateway, NatGateway, Subnet, Vpc, filter, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};
use crate::eks::NodeGroup;

const EVERYWHERE: &str = "0.0.0.0/0";

#[derive(Debug, Clone)]
pub(crate) struct RouteTable {
    id: Id<Self>,
    vpc: Id<Vpc>,
    /// The id of the default route's target. Other routes are other people's.
    default_route: Option<String>,
    /// The id of each subnet's association.
    associations: BTreeMap<String, String>,
    tags: Tags,
}

pub(crate) struct RouteTableSpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) default_route: Gateway,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) tags: Tags,
}

/// Where a default route leads.
pub(crate) enum Gateway {
    Internet(Id<InternetGateway>),
    Nat(Id<NatGateway>),
    /// To none of these, which are going. A route that someone else added may stay.
    NoneOf(Vec<Id<NatGateway>>),
}

impl Gateway {
    fn target<'a>(&'a self, live: Option<&'a str>) -> Option<&'a str> {
        match self {
            Self::Internet(id) => Some(id.as_str()),
            Self::Nat(id) => Some(id.as_str()),
            Self::NoneOf(ours) => live.filter(|live| ours.iter().all(|id| id.as_str() != *live)),
        }
    }
}

impl RouteTable {
    async fn matching(aws: &Aws, filter: types::Filter) -> Result<Vec<types::RouteTable>> {
        let describe = aws.ec2.describe_route_tables().filters(filter);
        every_item!(describe).await.explain()
    }

    fn read(table: types::RouteTable) -> Result<Self> {
        let mut routes = table.routes().iter();
        let default_route = routes.find(|route| route.destination_cidr_block() == Some(EVERYWHERE));
        let target = |route: &types::Route| {
            let target = (route.nat_gateway_id().or(route.gateway_id()))
                .or(route.transit_gateway_id())
                .or(route.network_interface_id())
                .or(route.vpc_peering_connection_id());
            target.unwrap_or("another target").to_owned()
        };
        let associations = table.associations().iter().filter_map(|it| {
            let state = it.association_state().and_then(|state| state.state());
            let holds = matches!(
                state,
                None | Some(Association::Associated | Association::Associating)
            );
            holds.then_some((
                it.subnet_id.clone()?,
                it.route_table_association_id.clone()?,
            ))
        });
        Ok(Self {
            default_route: default_route.map(target),
            associations: associations.collect(),
            tags: tags::read(table.tags()),
            id: Id::new(required(table.route_table_id, "a route table's id")?),
            vpc: Id::new(required(table.vpc_id, "a route table's VPC")?),
        })
    }

    /// Replaces the route in one call where there is one, so that traffic always has a way out.
    async fn route(&mut self, aws: &Aws, gateway: &Gateway) -> Result<()> {
        let (internet, nat) = match gateway {
            Gateway::Internet(id) => (Some(id.to_string()), None),
            Gateway::Nat(id) => (None, Some(id.to_string())),
            Gateway::NoneOf(_) => (None, None),
        };
        let target = internet.clone().or(nat.clone());
        if target.is_none() {
            let delete = aws.ec2.delete_route().route_table_id(&self.id);
            delete
                .destination_cidr_block(EVERYWHERE)
                .send()
                .await
                .unless_gone()?;
        } else if self.default_route.is_some() {
            let replace = aws.ec2.replace_route().route_table_id(&self.id);
            let replace = replace.set_gateway_id(internet).set_nat_gateway_id(nat);
            replace
                .destination_cidr_block(EVERYWHERE)
                .send()
                .await
                .explain()?;
        } else {
            let create = aws.ec2.create_route().route_table_id(&self.id);
            let create = create.set_gateway_id(internet).set_nat_gateway_id(nat);
            create
                .destination_cidr_block(EVERYWHERE)
                .send()
                .await
                .explain()?;
        }
        self.default_route = target;
        Ok(())
    }

    async fn associate(&mut self, aws: &Aws, subnet: &Id<Subnet>) -> Result<()> {
        let associate = aws.ec2.associate_route_table().route_table_id(&self.id);
        let association = match associate.subnet_id(subnet).send().await.explain() {
            Err(taken) if taken.fault == Fault::AlreadyExists => {
                let holders =
                    Self::matching(aws, filter("association.subnet-id", [subnet])).await?;
                let holder = holders.into_iter().next().map(Self::read).transpose()?;
                let held = holder.and_then(|mut it| it.associations.remove(subnet.as_str()));
                let replace = aws
                    .ec2
                    .replace_route_table_association()
                    .route_table_id(&self.id);
                replace
                    .association_id(held.ok_or(taken)?)
                    .send()
                    .await
                    .explain()?
                    .new_association_id
            }
            reply => reply?.association_id,
        };
        let association = required(association, "the association's id")?;
        self.associations.insert(subnet.to_string(), association);
        Ok(())
    }
}

#[async_trait]
impl Resource for RouteTable {
    type Cloud = Aws;
    const KIND: &str = "route-table";
    // Nodes need their routes, and so the gateways, until EKS has finished with them.
    const OUTLIVES: &[&str] = &[NodeGroup::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let tables = Self::matching(aws, tags::of_cluster(aws)).await?;
        aws.recognise_each(tables, Self::read, |table| &table.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        let named = self.associations.keys().chain(&self.default_route);
        named
            .map(String::as_str)
            .chain([self.vpc.as_str()])
            .collect()
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let ec2 = &step.cloud().ec2;
        for association in self.associations.values() {
            let disassociate = ec2.disassociate_route_table().association_id(association);
            disassociate.send().await.unless_gone()?;
        }
        ec2.delete_route_table()
            .route_table_id(&self.id)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

#[async_trait]
impl Desired for RouteTableSpec {
    type Resource = RouteTable;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, RouteTable>) {
        let live_route = diff.live().and_then(|table| table.default_route.as_deref());
        diff.field(
            "defaultRoute",
            self.default_route.target(live_route),
            |_| live_route,
        );
        diff.field("subnets", Vec::from_iter(&self.subnets), |table| {
            let subnets = self.subnets.iter();
            subnets
                .filter(|id| table.associations.contains_key(id.as_str()))
                .collect()
        });
        let remedy = "Delete the route table, and apply again to have it remade.";
        diff.fixed("vpc", &self.vpc, |table| &table.vpc, remedy);
        diff.map("tags", &self.tags, |table| &table.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<RouteTable> {
        let reply = (step.cloud().ec2.create_route_table())
            .vpc_id(&self.vpc)
            .tag_specifications(tags::at_creation(
                step,
                ResourceType::RouteTable,
                &self.tags,
            ))
            .send()
            .await
            .explain()?;
        RouteTable::read(required(reply.route_table, "the route table")?)
    }

    async fn update(&self, step: &Step<Aws>, table: &mut RouteTable, edits: &Edits) -> Result<()> {
        let aws = step.cloud();
        if edits.has("defaultRoute") {
            table.route(aws, &self.default_route).await?;
        }
        for subnet in &self.subnets {
            if !table.associations.contains_key(subnet.as_str()) {
                table.associate(aws, subnet).await?;
            }
        }
        tags::update(aws, &table.id, edits).await
    }
}
