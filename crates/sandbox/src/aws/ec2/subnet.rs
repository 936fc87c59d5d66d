//! Subnets and their private addresses.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::kind::{Kind, Maker};
use super::{Ec2, dependency_violation, known, offering, vpc};
use crate::aws::catalog::Zone;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::aws::{ACCOUNT, Quota};
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "CreateSubnet",
        "VpcId CidrBlock AvailabilityZone AvailabilityZoneId TagSpecification",
        create,
    ),
    Operation::new("DeleteSubnet", "SubnetId", delete),
    Operation::new(
        "DescribeSubnets",
        "SubnetId Filter MaxResults NextToken",
        |scope, params| KIND.describe_all(scope, params),
    ),
    Operation::new(
        "ModifySubnetAttribute",
        "SubnetId MapPublicIpOnLaunch",
        modify_attribute,
    ),
];

pub(in crate::aws) static KIND: Kind = Kind {
    name: "subnet",
    prefix: "subnet",
    id_parameter: "SubnetId",
    id_field: "subnetId",
    list: "subnetSet",
    not_found: "InvalidSubnetID.NotFound",
    max_page: 1000,
    filters: &[
        ("subnet-id", "subnetId"),
        ("vpc-id", "vpcId"),
        ("cidr-block", "cidrBlock"),
        ("cidr", "cidrBlock"),
        ("availability-zone", "availabilityZone"),
        ("availability-zone-id", "availabilityZoneId"),
        ("state", "state"),
        ("map-public-ip-on-launch", "mapPublicIpOnLaunch"),
        ("default-for-az", "defaultForAz"),
        ("owner-id", "ownerId"),
    ],
    render,
};

pub(in crate::aws) struct Subnet {
    pub(in crate::aws) vpc: String,
    pub(in crate::aws) zone: Zone,
    pub(in crate::aws) map_public_ip: bool,
    cidr: Ipv4Net,
    /// How many addresses it has handed out, so that a freed one is not reused at once.
    handed_out: u32,
}

impl Subnet {
    /// AWS keeps the first four addresses and the last.
    fn capacity(&self) -> u32 {
        (1 << (32 - self.cidr.prefix_len())) - 5
    }
}

impl Ec2 {
    pub(in crate::aws) fn free_addresses(&self, subnet: &str) -> u32 {
        let used = self
            .interfaces
            .values()
            .filter(|interface| interface.subnet == subnet)
            .count();
        self.subnets[subnet].capacity() - used as u32
    }

    pub(super) fn take_address(&mut self, id: &str) -> Option<Ipv4Addr> {
        let subnet = self.subnets.get_mut(id)?;
        (0..subnet.capacity()).find_map(|_| {
            let address = Ipv4Addr::from_bits(
                subnet.cidr.network().to_bits() + 4 + subnet.handed_out % subnet.capacity(),
            );
            subnet.handed_out += 1;
            let taken = self
                .interfaces
                .values()
                .any(|interface| interface.private_ip == address && interface.subnet == id);
            (!taken).then_some(address)
        })
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    let subnet = &scope.ec2.subnets[id];
    json!({
        "subnetArn": scope.arn("ec2", &format!("subnet/{id}")),
        "state": "available",
        "ownerId": ACCOUNT,
        "vpcId": subnet.vpc,
        "cidrBlock": subnet.cidr,
        "availabilityZone": subnet.zone.name,
        "availabilityZoneId": subnet.zone.id,
        "availableIpAddressCount": scope.ec2.free_addresses(id),
        "mapPublicIpOnLaunch": subnet.map_public_ip,
        "defaultForAz": false,
    })
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let vpc = vpc::KIND.read_id(scope, params)?;
    let (cidr, tags) = (
        vpc::read_block(params, "InvalidSubnet.Range")?,
        KIND.read_tags(params)?,
    );
    let zone =
        offering::read_zone(scope, params)?.unwrap_or_else(|| scope.region.zones().swap_remove(0));
    if !scope.ec2.vpcs[vpc].cidr.contains(&cidr) {
        return Err(Fault::new(
            "InvalidSubnet.Range",
            format!("The CIDR '{cidr}' is invalid."),
        ));
    }
    let siblings: Vec<_> = scope
        .ec2
        .subnets
        .values()
        .filter(|subnet| subnet.vpc == vpc)
        .collect();
    if siblings
        .iter()
        .any(|other| other.cidr.contains(&cidr) || cidr.contains(&other.cidr))
    {
        return Err(Fault::new(
            "InvalidSubnet.Conflict",
            format!("The CIDR '{cidr}' conflicts with another subnet"),
        ));
    }
    if scope.quotas.is_full(Quota::SubnetsPerVpc, siblings.len()) {
        return Err(Fault::new(
            "SubnetLimitExceeded",
            "The maximum number of subnets has been reached.",
        ));
    }
    let id = KIND.register(scope, tags, Maker::Caller);
    scope.ec2.subnets.insert(
        id.clone(),
        Subnet {
            vpc: vpc.to_owned(),
            zone,
            map_public_ip: false,
            cidr,
            handed_out: 0,
        },
    );
    Ok(json!({"subnet": KIND.describe(scope, &id)}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let id = KIND.read_id(scope, params)?;
    if scope
        .ec2
        .interfaces
        .values()
        .any(|interface| interface.subnet == id)
    {
        return Err(dependency_violation("subnet", id));
    }
    for table in scope.ec2.route_tables.values_mut() {
        table
            .associations
            .retain(|_, subnet| subnet.as_deref() != Some(id));
    }
    scope.ec2.subnets.remove(id);
    scope.ec2.ledger.remove(id);
    Ok(Value::Null)
}

fn modify_attribute(scope: &mut Scope, params: Params) -> Reply {
    let id = KIND.read_id(scope, params)?;
    known(&mut scope.ec2.subnets, id).map_public_ip = params
        .child("MapPublicIpOnLaunch")
        .required_parsed("Value")?;
    Ok(Value::Null)
}
