//! Route tables, each with its routes and its subnets.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, ResourceType, RouteTableAssociationStateCode as Association};
use clusterwright_engine::{Desired, Diff, Edits, Fault, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::route::{self, EVERYWHERE, Routes};
use super::{InternetGateway, NatGateway, Subnet, Vpc, filter, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};
use crate::autoscaling::ScalingGroup;
use crate::eks::{FargateProfile, NodeGroup};

/// Nodes need their routes, and so the gateways, until they have been drained and are gone.
pub(super) const NEED_A_WAY_OUT: [&str; 3] =
    [FargateProfile::KIND, NodeGroup::KIND, ScalingGroup::KIND];

#[derive(Debug, Clone)]
pub(crate) struct RouteTable {
    id: Id<Self>,
    vpc: Id<Vpc>,
    /// Whether it serves the subnets that are associated with no table.
    pub(crate) is_main: bool,
    pub(crate) routes: Routes,
    pub(crate) propagated: Routes,
    /// The destinations whose targets are gone.
    pub(crate) blackholes: BTreeSet<String>,
    /// The id of each subnet's association.
    associations: BTreeMap<String, String>,
    pub(crate) tags: Tags,
}

pub(crate) struct RouteTableSpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) default_route: Gateway,
    /// The routes beside that one. Those that others add stay.
    pub(crate) routes: Routes,
    pub(crate) subnets: BTreeSet<Id<Subnet>>,
    pub(crate) tags: Tags,
}

/// Where a default route leads.
pub(crate) enum Gateway {
    Internet(Id<InternetGateway>),
    Nat(Id<NatGateway>),
    /// To none of these, which are going, nor to one that has gone. A route that someone else
    /// added may stay.
    NoneOf(Vec<Id<NatGateway>>),
}

impl Gateway {
    fn target<'a>(&'a self, live: Option<&'a RouteTable>) -> Option<&'a str> {
        match self {
            Self::Internet(id) => Some(id.as_str()),
            Self::Nat(id) => Some(id.as_str()),
            Self::NoneOf(ours) => {
                let target = live?.default_route()?;
                let has_gone = target.starts_with("nat-") && live?.blackholes.contains(EVERYWHERE);
                (!has_gone && ours.iter().all(|id| id.as_str() != target)).then_some(target)
            }
        }
    }
}

impl RouteTable {
    /// The tables that match, whoever made them.
    pub(crate) async fn matching(aws: &Aws, filter: types::Filter) -> Result<Vec<Self>> {
        let describe = aws.ec2.describe_route_tables().filters(filter);
        let tables: Vec<_> = every_item!(describe).await.explain()?;
        tables.into_iter().map(Self::read).collect()
    }

    /// The id of the default route's target.
    pub(crate) fn default_route(&self) -> Option<&str> {
        self.routes.get(EVERYWHERE).map(String::as_str)
    }

    pub(crate) fn is_associated_with(&self, subnet: &Id<Subnet>) -> bool {
        self.associations.contains_key(subnet.as_str())
    }

    fn read(table: types::RouteTable) -> Result<Self> {
        let (routes, propagated) = route::all_of(&table);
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
            is_main: table.associations().iter().any(|it| it.main == Some(true)),
            routes,
            propagated,
            blackholes: route::blackholes(&table),
            associations: associations.collect(),
            tags: tags::read(table.tags()),
            id: Id::new(required(table.route_table_id, "a route table's id")?),
            vpc: Id::new(required(table.vpc_id, "a route table's VPC")?),
        })
    }

    async fn route(&mut self, aws: &Aws, destination: &str, target: Option<&str>) -> Result<()> {
        route::write(aws, &self.id, &mut self.routes, destination, target).await
    }

    async fn associate(&mut self, aws: &Aws, subnet: &Id<Subnet>) -> Result<()> {
        let associate = aws.ec2.associate_route_table().route_table_id(&self.id);
        let association = match associate.subnet_id(subnet).send().await.explain() {
            Err(taken) if taken.fault == Fault::AlreadyExists => {
                let holders =
                    Self::matching(aws, filter("association.subnet-id", [subnet])).await?;
                let holder = holders.into_iter().next();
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
    const OUTLIVES: &[&str] = &NEED_A_WAY_OUT;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let tables = Self::matching(aws, tags::of_cluster(aws)).await?;
        aws.recognise_each(tables, Ok, |table| &table.tags)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        let named = self.associations.keys().chain(self.routes.values());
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
        let live_route = diff.live().and_then(RouteTable::default_route);
        let wanted = self.default_route.target(diff.live());
        if diff.field("defaultRoute", wanted, |_| live_route)
            && let Gateway::NoneOf(_) = self.default_route
        {
            // Nodes need it until they have moved, or the endpoints that take its place work.
            diff.run_last_on_success("defaultRoute");
        }
        diff.map("routes", &self.routes, |table| &table.routes);
        diff.field("subnets", Vec::from_iter(&self.subnets), |table| {
            let subnets = self.subnets.iter();
            subnets.filter(|id| table.is_associated_with(id)).collect()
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
            table
                .route(aws, EVERYWHERE, self.default_route.target(None))
                .await?;
        }
        for (destination, target) in edits.written("routes") {
            table.route(aws, &destination, Some(&target)).await?;
        }
        for destination in edits.removed("routes") {
            table.route(aws, &destination, None).await?;
        }
        for subnet in &self.subnets {
            if !table.is_associated_with(subnet) {
                table.associate(aws, subnet).await?;
            }
        }
        tags::update_noting(aws, &table.id, edits, &mut table.tags).await
    }
}
