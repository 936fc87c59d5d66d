//! Elastic IP addresses.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::Ec2;
use super::kind::{Kind, Maker};
use crate::aws::Quota;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("AllocateAddress", "Domain TagSpecification", allocate),
    Operation::new("ReleaseAddress", "AllocationId NetworkBorderGroup", release),
    Operation::new(
        "DescribeAddresses",
        "AllocationId Filter",
        |scope, params| KIND.describe_all(scope, params),
    ),
];

pub(super) static KIND: Kind = Kind {
    name: "elastic-ip",
    prefix: "eipalloc",
    id_parameter: "AllocationId",
    id_field: "allocationId",
    list: "addressesSet",
    not_found: "InvalidAllocationID.NotFound",
    max_page: usize::MAX,
    filters: &[
        ("allocation-id", "allocationId"),
        ("association-id", "associationId"),
        ("public-ip", "publicIp"),
        ("network-interface-id", "networkInterfaceId"),
        ("domain", "domain"),
    ],
    render,
};

pub(super) struct Address {
    pub(super) ip: Ipv4Addr,
}

impl Ec2 {
    /// The interface that an address is associated with.
    pub(super) fn holder_of(&self, allocation: &str) -> Option<&str> {
        let ip = self.addresses[allocation].ip;
        self.interfaces
            .iter()
            .find(|(_, interface)| interface.public_ip == Some(ip))
            .map(|(id, _)| id.as_str())
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    let interface = scope.ec2.holder_of(id);
    json!({
        "publicIp": scope.ec2.addresses[id].ip,
        "domain": "vpc",
        "publicIpv4Pool": "amazon",
        "networkBorderGroup": scope.region.name,
        "networkInterfaceId": interface,
        "associationId": interface.map(|interface| interface.replace("eni", "eipassoc")),
    })
}

fn allocate(scope: &mut Scope, params: Params) -> Reply {
    params.one_of("Domain", &["vpc"])?;
    let tags = KIND.read_tags(params)?;
    if scope
        .quotas
        .is_full(Quota::Addresses, scope.ec2.addresses.len())
    {
        return Err(Fault::new(
            "AddressLimitExceeded",
            "The maximum number of addresses has been reached.",
        ));
    }
    let id = KIND.register(scope, tags, Maker::Caller);
    scope.ec2.addresses.insert(
        id.clone(),
        Address {
            ip: scope.ids.public_address(),
        },
    );
    let mut address = render(scope, &id);
    address["allocationId"] = id.into();
    Ok(address)
}

fn release(scope: &mut Scope, params: Params) -> Reply {
    let id = KIND.read_id(scope, params)?;
    if scope.ec2.holder_of(id).is_some() {
        return Err(Fault::new(
            "InvalidIPAddress.InUse",
            format!("Address {} is in use.", scope.ec2.addresses[id].ip),
        ));
    }
    scope.ec2.addresses.remove(id);
    scope.ec2.ledger.remove(id);
    Ok(Value::Null)
}
