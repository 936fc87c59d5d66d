//! Subnets.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    self, AttributeBooleanValue, Filter, ResourceType, SubnetCidrBlockStateCode as State,
};
use clusterwright_engine::{Desired, Diff, Edits, Error, Found, Id, Pace, Resource, Result, Step};
use clusterwright_spec::{HostnameType, Tags};
use ipnet::Ipv6Net;

use super::{Vpc, filter, tags};
use crate::account::{Explain, every_item, required};
use crate::{Aws, leftovers};

/// How long an association may be missing from listings before it counts as failed.
const ASSOCIATION_PATIENCE: Duration = Duration::from_mins(2);

#[derive(Debug, Clone)]
pub(crate) struct Subnet {
    pub(crate) id: Id<Self>,
    pub(crate) vpc: Id<Vpc>,
    pub(crate) zone: String,
    pub(crate) cidr: String,
    pub(crate) public_addresses: bool,
    pub(crate) free_addresses: i32,
    pub(crate) ipv6_cidr: Option<Ipv6Net>,
    /// The id of that range's association, and whether EC2 is still making it.
    ipv6_association: Option<(String, bool)>,
    /// Whether new interfaces get an IPv6 address.
    pub(crate) assigns_ipv6: bool,
    pub(crate) hostname_type: String,
    pub(crate) tags: Tags,
}

pub(crate) struct SubnetSpec {
    pub(crate) vpc: Id<Vpc>,
    pub(crate) zone: String,
    pub(crate) cidr: String,
    pub(crate) public_addresses: bool,
    pub(crate) ipv6: Option<Ipv6Share>,
    pub(crate) hostname_type: Option<HostnameType>,
    pub(crate) tags: Tags,
}

/// A subnet's part of its VPC's IPv6 range.
pub(crate) struct Ipv6Share {
    /// The VPC's ranges, once it has any.
    pub(crate) of: Vec<Ipv6Net>,
    /// Which /64 of the first the subnet takes, unless it has a part already.
    pub(crate) position: usize,
    /// Whether new interfaces get an address from it.
    pub(crate) is_assigned: bool,
}

impl Ipv6Share {
    fn cidr(&self, live: Option<&Subnet>) -> Option<Ipv6Net> {
        let held = live.and_then(|it| it.ipv6_cidr);
        let held = held.filter(|it| self.of.iter().any(|whole| whole.contains(it)));
        held.or_else(|| self.of.first()?.subnets(64).ok()?.nth(self.position))
    }
}

fn name_of(hostname_type: HostnameType) -> &'static str {
    match hostname_type {
        HostnameType::IpName => "ip-name",
        HostnameType::ResourceName => "resource-name",
    }
}

fn flag(value: bool) -> AttributeBooleanValue {
    AttributeBooleanValue::builder().value(value).build()
}

impl Subnet {
    /// The subnets that match, whoever made them.
    pub(crate) async fn matching(aws: &Aws, filter: Filter) -> Result<Vec<Self>> {
        let describe = aws.ec2.describe_subnets().filters(filter);
        let subnets = every_item!(describe).await.explain()?;
        subnets.into_iter().map(Self::read).collect()
    }

    fn read(subnet: types::Subnet) -> Result<Self> {
        let ipv6 = subnet
            .ipv6_cidr_block_association_set()
            .iter()
            .find_map(|it| {
                let state = it.ipv6_cidr_block_state()?.state()?;
                let association = (it.association_id.clone()?, *state == State::Associating);
                matches!(state, State::Associated | State::Associating)
                    .then_some((it.ipv6_cidr_block()?.parse().ok()?, association))
            });
        let (ipv6_cidr, ipv6_association) = ipv6.unzip();
        let hostname_type = subnet
            .private_dns_name_options_on_launch()
            .and_then(|it| it.hostname_type());
        Ok(Self {
            ipv6_cidr,
            ipv6_association,
            assigns_ipv6: subnet.assign_ipv6_address_on_creation == Some(true),
            hostname_type: hostname_type
                .map_or(name_of(HostnameType::IpName), |it| it.as_str())
                .to_owned(),
            tags: tags::read(subnet.tags()),
            id: Id::new(required(subnet.subnet_id, "a subnet's id")?),
            vpc: Id::new(required(subnet.vpc_id, "a subnet's VPC")?),
            zone: required(subnet.availability_zone, "a subnet's zone")?,
            cidr: subnet.cidr_block.unwrap_or_default(),
            public_addresses: subnet.map_public_ip_on_launch.unwrap_or_default(),
            free_addresses: subnet.available_ip_address_count.unwrap_or_default(),
        })
    }

    async fn associate(&mut self, aws: &Aws, cidr: Ipv6Net) -> Result<()> {
        let associate = aws
            .ec2_without_resending()
            .associate_subnet_cidr_block()
            .subnet_id(&self.id);
        let reply = associate
            .ipv6_cidr_block(cidr.to_string())
            .send()
            .await
            .explain()?;
        let id = reply
            .ipv6_cidr_block_association
            .and_then(|it| it.association_id);
        self.ipv6_association = Some((required(id, "the range's association")?, true));
        self.ipv6_cidr = Some(cidr);
        Ok(())
    }

    fn is_associating(&self) -> bool {
        matches!(self.ipv6_association, Some((_, true)))
    }

    async fn await_association(&mut self, aws: &Aws) -> Result<()> {
        let pace = Pace::polling();
        while self.is_associating() {
            pace.pause().await;
            let fresh = Self::matching(aws, filter("subnet-id", [&self.id]))
                .await?
                .pop();
            match fresh.and_then(|it| it.ipv6_association) {
                None if pace.waited() > ASSOCIATION_PATIENCE => {
                    let message = format!("{} did not get its IPv6 range", self.id);
                    return Err(Error::invalid(message).remedy("Apply again."));
                }
                None => {}
                association => self.ipv6_association = association,
            }
        }
        Ok(())
    }

    async fn disassociate(&mut self, aws: &Aws) -> Result<()> {
        if let Some((id, _)) = &self.ipv6_association {
            let disassociate = aws.ec2.disassociate_subnet_cidr_block().association_id(id);
            disassociate.send().await.unless_gone()?;
        }
        (self.ipv6_cidr, self.ipv6_association) = (None, None);
        Ok(())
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

impl SubnetSpec {
    fn diff_ipv6<'a>(&'a self, diff: &mut Diff<'a, Subnet>) {
        let (live, share) = (diff.live(), self.ipv6.as_ref());
        let wanted = share.map(|it| {
            let cidr = it.cidr(live).map(|it| it.to_string());
            Some(cidr.unwrap_or_else(|| "(part of the VPC's new range)".to_owned()))
        });
        let differs = diff.optional("ipv6Cidr", wanted, None, |it| {
            it.ipv6_cidr.map(|it| it.to_string())
        });
        if let Some(held) = live
            .and_then(|it| it.ipv6_cidr)
            .filter(|_| differs && share.is_some())
        {
            diff.refuse(
                format!("has the range {held}, and a subnet's range cannot move"),
                "Restore `vpc.ipv6Cidr` and `vpc.ipv6Pool`, or make a new cluster.",
            );
        }
        if share.is_some() && live.is_some_and(Subnet::is_associating) {
            diff.awaits("associating", "associated");
        }
        // EC2 takes no range from a subnet that assigns addresses.
        let is_losing_range = differs && share.is_none();
        if is_losing_range || share.is_some_and(|it| it.is_assigned) {
            diff.field("assignIpv6Addresses", !is_losing_range, |it| {
                it.assigns_ipv6
            });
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
        let hostname_type = self.hostname_type.map(name_of);
        diff.optional(
            "hostnameType",
            hostname_type,
            name_of(HostnameType::IpName),
            |it| &it.hostname_type,
        );
        self.diff_ipv6(diff);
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
        // One attribute to a call.
        let modify = aws.ec2.modify_subnet_attribute().subnet_id(&subnet.id);
        if edits.has("mapPublicIpOnLaunch") {
            let modify = modify
                .clone()
                .map_public_ip_on_launch(flag(self.public_addresses));
            modify.send().await.explain()?;
        }
        if let Some(wanted) = edits.wanted::<String>("hostnameType") {
            let modify = modify
                .clone()
                .private_dns_hostname_type_on_launch(wanted.as_str().into());
            modify.send().await.explain()?;
        }
        if let Some(share) = &self.ipv6 {
            if subnet.ipv6_cidr.is_none() {
                let cidr = share.cidr(None).ok_or_else(|| {
                    Error::invalid("the VPC has no IPv6 range with room for it")
                        .remedy("Apply the whole file, with a range of /56 or wider.")
                })?;
                subnet.associate(aws, cidr).await?;
            }
            subnet.await_association(aws).await?;
        }
        if let Some(wanted) = edits.wanted("assignIpv6Addresses") {
            let modify = modify.assign_ipv6_address_on_creation(flag(wanted));
            modify.send().await.explain()?;
        }
        if self.ipv6.is_none() && edits.has("ipv6Cidr") {
            subnet.disassociate(aws).await?;
        }
        tags::update(aws, &subnet.id, edits).await
    }
}
