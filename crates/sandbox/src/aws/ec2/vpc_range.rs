//! A VPC's IPv6 blocks, and its IPv4 blocks beside the first.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::SystemTime;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use super::range::{self, Range, overlap};
use super::security_rule::{self, Peer, Rule};
use super::vpc::{self, Vpc};
use super::{ipv6_pool, known, zone};
use crate::aws::durations::CIDR_ASSOCIATION;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "AssociateVpcCidrBlock",
        "VpcId CidrBlock AmazonProvidedIpv6CidrBlock Ipv6Pool Ipv6CidrBlock \
         Ipv6CidrBlockNetworkBorderGroup",
        associate,
    ),
    Operation::new("DisassociateVpcCidrBlock", "AssociationId", disassociate),
];

/// The default quota, for each IP version.
const MAX_BLOCKS: usize = 5;
const AMAZON: &str = "Amazon";
/// Amazon's blocks come from the range that is set aside for documentation.
const AMAZON_POOL: Ipv6Net =
    Ipv6Net::new_assert(Ipv6Addr::new(0x2001, 0xdb8, 0x1000, 0, 0, 0, 0, 0), 36);
const PRIVATE_RANGES: [Ipv4Net; 3] = [
    Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 16, 0, 0), 12),
    Ipv4Net::new_assert(Ipv4Addr::new(192, 168, 0, 0), 16),
];

pub(super) struct Block {
    pub(super) range: Range,
    /// Only an IPv6 block has one.
    origin: Option<Origin>,
}

pub(super) struct Origin {
    pool: String,
    border_group: String,
}

impl Block {
    fn describe(&self, now: SystemTime) -> Value {
        let mut description = self.range.describe(now);
        if let Some(origin) = &self.origin {
            description["ipv6Pool"] = json!(origin.pool);
            description["networkBorderGroup"] = json!(origin.border_group);
            // Amazon has not chosen the block yet.
            if origin.pool == AMAZON && self.range.is_held() && !self.range.is_usable(now) {
                description["ipv6CidrBlock"] = "".into();
            }
        }
        description
    }

    fn reply(&self, vpc: &str, now: SystemTime) -> Value {
        let member = if self.origin.is_some() {
            "ipv6CidrBlockAssociation"
        } else {
            "cidrBlockAssociation"
        };
        json!({"vpcId": vpc, member: self.describe(now)})
    }
}

impl Vpc {
    /// Every block that it has or is getting, the first one first.
    pub(super) fn ranges(&self) -> impl Iterator<Item = IpNet> {
        let held = self.blocks.iter().filter(|block| block.range.is_held());
        std::iter::once(self.cidr.into()).chain(held.map(|block| block.range.cidr))
    }

    pub(in crate::aws) fn ipv4_ranges(&self) -> Vec<Ipv4Net> {
        let ipv4 = |range| match range {
            IpNet::V4(range) => Some(range),
            IpNet::V6(_) => None,
        };
        self.ranges().filter_map(ipv4).collect()
    }

    pub(super) fn has_ipv6(&self) -> bool {
        self.ranges().any(|cidr| cidr.addr().is_ipv6())
    }

    /// Whether a subnet in a network border group may have this block.
    pub(super) fn has_room_for(&self, cidr: IpNet, border_group: &str, now: SystemTime) -> bool {
        IpNet::from(self.cidr).contains(&cidr)
            || self.blocks.iter().any(|Block { range, origin }| {
                range.is_usable(now)
                    && range.cidr.contains(&cidr)
                    && origin
                        .as_ref()
                        .is_none_or(|origin| origin.border_group == border_group)
            })
    }

    pub(super) fn describe_blocks(&self, ipv6: bool, now: SystemTime) -> Vec<Value> {
        let blocks = self
            .blocks
            .iter()
            .filter(|block| block.origin.is_some() == ipv6);
        blocks.map(|block| block.describe(now)).collect()
    }
}

/// The IPv6 block that a request asks for, if it asks for one.
pub(super) fn read_ipv6(scope: &Scope, params: Params) -> Result<Option<(IpNet, Origin)>, Fault> {
    let (wanted, border_group) = (
        params.parsed::<Ipv6Net>("Ipv6CidrBlock")?,
        params.text("Ipv6CidrBlockNetworkBorderGroup"),
    );
    let (pool, whole) = match (
        params.flag("AmazonProvidedIpv6CidrBlock")?,
        params.text("Ipv6Pool"),
        wanted,
    ) {
        (false, None, None) if border_group.is_none() => return Ok(None),
        (true, None, None) => (AMAZON, AMAZON_POOL),
        (false, Some(pool), _) => {
            ipv6_pool::KIND.require(scope, pool)?;
            (pool, scope.ec2.ipv6_pools[pool])
        }
        _ => {
            return Err(Fault::new(
                "InvalidParameterCombination",
                "An IPv6 block needs either AmazonProvidedIpv6CidrBlock alone or an Ipv6Pool.",
            ));
        }
    };
    let border_group = border_group.unwrap_or(scope.region.name).to_owned();
    if !zone::enabled(scope)
        .iter()
        .any(|zone| zone.border_group() == border_group)
    {
        return Err(Fault::invalid(format!(
            "The network border group {border_group} is invalid."
        )));
    }
    let is_free = |cidr: &Ipv6Net| {
        !scope
            .ec2
            .vpcs
            .values()
            .flat_map(Vpc::ranges)
            .any(|taken| overlap(taken, *cidr))
    };
    let cidr = match wanted {
        Some(cidr) if !is_ipv6_size(cidr, 60) || !whole.contains(&cidr) => {
            return Err(range::invalid("InvalidVpc.Range", cidr));
        }
        Some(cidr) => Some(cidr.trunc()).filter(is_free),
        None => whole.subnets(56).into_iter().flatten().find(is_free),
    };
    let cidr = cidr.ok_or_else(|| {
        Fault::new(
            "CidrConflict",
            format!("The block is not free in the pool {pool}."),
        )
    })?;
    Ok(Some((
        cidr.into(),
        Origin {
            pool: pool.to_owned(),
            border_group,
        },
    )))
}

/// IPv6 blocks come in steps of four bits, from /44.
pub(super) fn is_ipv6_size(cidr: Ipv6Net, longest: u8) -> bool {
    (44..=longest)
        .step_by(4)
        .any(|length| length == cidr.prefix_len())
}

/// A VPC cannot mix the private ranges, nor add one of them to a block outside them.
fn read_ipv4(vpc: &Vpc, params: Params) -> Result<IpNet, Fault> {
    let cidr = vpc::read_block(params, "InvalidVpc.Range")?;
    if PRIVATE_RANGES
        .iter()
        .any(|private| private.contains(&cidr) && !private.contains(&vpc.cidr))
    {
        return Err(Fault::new(
            "InvalidVpc.Range",
            format!(
                "The CIDR '{cidr}' is restricted. Use a CIDR from the same private address range."
            ),
        ));
    }
    if vpc.ranges().any(|other| overlap(other, cidr)) {
        return Err(Fault::new(
            "CidrConflict",
            format!("CIDR range conflicts with another block of the VPC: {cidr}"),
        ));
    }
    Ok(cidr.into())
}

pub(super) fn add(scope: &mut Scope, vpc: &str, cidr: IpNet, origin: Option<Origin>) -> Value {
    if origin.is_some() && !scope.ec2.vpcs[vpc].has_ipv6() {
        let_ipv6_out(scope, vpc);
    }
    let block = Block {
        range: Range::associate(scope, "vpc", cidr),
        origin,
    };
    let reply = block.reply(vpc, scope.now);
    known(&mut scope.ec2.vpcs, vpc).blocks.push(block);
    reply
}

/// Groups that still let all IPv4 traffic out get the same rule for IPv6.
fn let_ipv6_out(scope: &mut Scope, vpc: &str) {
    let open = scope.ec2.security_rules.values().filter(|rule| {
        rule.egress
            && rule.protocol == "-1"
            && rule.peer == Peer::Range(Ipv4Net::default().into())
            && scope.ec2.security_groups[&rule.group].vpc == vpc
    });
    let rules: Vec<_> = open
        .map(|rule| Rule::all_outbound(&rule.group, Ipv6Net::default().into()))
        .collect();
    for rule in rules {
        security_rule::add(scope, rule);
    }
}

/// It has no client token, so a repeated request for Amazon's addresses adds a second block.
fn associate(scope: &mut Scope, params: Params) -> Reply {
    let id = vpc::KIND.read_id(scope, params)?;
    let vpc = &scope.ec2.vpcs[id];
    let (cidr, origin) = match (read_ipv6(scope, params)?, params.has("CidrBlock")) {
        (Some((cidr, origin)), false) => (cidr, Some(origin)),
        (None, true) => (read_ipv4(vpc, params)?, None),
        _ => {
            return Err(Fault::new(
                "InvalidParameterCombination",
                "Specify exactly one IPv4 or IPv6 block.",
            ));
        }
    };
    if vpc
        .ranges()
        .filter(|other| other.addr().is_ipv6() == origin.is_some())
        .count()
        >= MAX_BLOCKS
    {
        return Err(Fault::new(
            "CidrLimitExceeded",
            format!(
                "This network '{id}' has met its maximum number of allowed CIDRs: {MAX_BLOCKS}"
            ),
        ));
    }
    Ok(add(scope, id, cidr, origin))
}

fn disassociate(scope: &mut Scope, params: Params) -> Reply {
    let id = params.required("AssociationId")?;
    if scope
        .ec2
        .vpcs
        .keys()
        .any(|vpc| vpc::first_association(vpc) == id)
    {
        return Err(Fault::new(
            "OperationNotPermitted",
            format!("The vpc CIDR block with association ID {id} may not be disassociated."),
        ));
    }
    let due = scope.deadline(CIDR_ASSOCIATION);
    let found = scope.ec2.vpcs.iter_mut().find_map(|(name, vpc)| {
        let mut blocks = vpc.blocks.iter_mut();
        Some((
            name,
            blocks.find(|block| block.range.id == id && block.range.is_held())?,
        ))
    });
    let (vpc, block) = found.ok_or_else(|| {
        Fault::new(
            "InvalidVpcCidrBlockAssociationID.NotFound",
            format!("The vpc CIDR block association ID '{id}' does not exist"),
        )
    })?;
    let subnets = scope
        .ec2
        .subnets
        .values()
        .filter(|subnet| subnet.vpc == *vpc);
    if subnets
        .flat_map(|subnet| subnet.ranges())
        .any(|cidr| block.range.cidr.contains(&cidr))
    {
        return Err(Fault::new(
            "InvalidCidrBlock.InUse",
            format!(
                "The vpc {vpc} currently has a subnet within CIDR block {}",
                block.range.cidr
            ),
        ));
    }
    block.range.disassociate_at(due);
    Ok(block.reply(vpc, scope.now))
}
