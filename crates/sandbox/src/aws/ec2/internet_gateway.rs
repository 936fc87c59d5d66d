//! Internet gateways.

use serde_json::{Value, json};

use super::kind::{Kind, Maker};
use super::{Ec2, dependency_violation, vpc};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::aws::{ACCOUNT, Quota};
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("CreateInternetGateway", "TagSpecification", create),
    Operation::new("DeleteInternetGateway", "InternetGatewayId", delete),
    Operation::new("AttachInternetGateway", "InternetGatewayId VpcId", attach),
    Operation::new("DetachInternetGateway", "InternetGatewayId VpcId", detach),
    Operation::new(
        "DescribeInternetGateways",
        "InternetGatewayId Filter MaxResults NextToken",
        |scope, params| KIND.describe_all(scope, params),
    ),
];

pub(super) static KIND: Kind = Kind {
    name: "internet-gateway",
    prefix: "igw",
    id_parameter: "InternetGatewayId",
    id_field: "internetGatewayId",
    list: "internetGatewaySet",
    not_found: "InvalidInternetGatewayID.NotFound",
    max_page: 1000,
    filters: &[
        ("internet-gateway-id", "internetGatewayId"),
        ("attachment.vpc-id", "attachmentSet.vpcId"),
        ("attachment.state", "attachmentSet.state"),
        ("owner-id", "ownerId"),
    ],
    render,
};

impl Ec2 {
    pub(in crate::aws) fn has_internet_gateway(&self, vpc: &str) -> bool {
        self.internet_gateways
            .values()
            .flatten()
            .any(|attached| attached == vpc)
    }

    pub(super) fn is_attached(&self, gateway: &str, vpc: &str) -> bool {
        self.internet_gateways
            .get(gateway)
            .is_some_and(|attached| attached.as_deref() == Some(vpc))
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    // EC2 says `available` here, although its model's enumeration has only `attached`.
    let attachment = scope.ec2.internet_gateways[id]
        .as_ref()
        .map(|vpc| json!({"vpcId": vpc, "state": "available"}));
    json!({"ownerId": ACCOUNT, "attachmentSet": attachment.as_slice()})
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let tags = KIND.read_tags(params)?;
    if scope
        .quotas
        .is_full(Quota::InternetGateways, scope.ec2.internet_gateways.len())
    {
        return Err(Fault::new(
            "InternetGatewayLimitExceeded",
            "The maximum number of internet gateways has been reached.",
        ));
    }
    let id = KIND.register(scope, tags, Maker::Caller);
    scope.ec2.internet_gateways.insert(id.clone(), None);
    Ok(json!({"internetGateway": KIND.describe(scope, &id)}))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let id = KIND.read_id(scope, params)?;
    if scope.ec2.internet_gateways[id].is_some() {
        return Err(dependency_violation("internetGateway", id));
    }
    scope.ec2.internet_gateways.remove(id);
    scope.ec2.ledger.remove(id);
    Ok(Value::Null)
}

fn attach(scope: &mut Scope, params: Params) -> Reply {
    let (id, vpc) = (
        KIND.read_id(scope, params)?,
        vpc::KIND.read_id(scope, params)?,
    );
    if let Some(other) = &scope.ec2.internet_gateways[id] {
        return Err(Fault::new(
            "Resource.AlreadyAssociated",
            format!("resource {id} is already attached to network {other}"),
        ));
    }
    if scope.ec2.has_internet_gateway(vpc) {
        return Err(Fault::invalid(format!(
            "Network {vpc} already has an internet gateway attached"
        )));
    }
    scope
        .ec2
        .internet_gateways
        .insert(id.to_owned(), Some(vpc.to_owned()));
    Ok(Value::Null)
}

fn detach(scope: &mut Scope, params: Params) -> Reply {
    let (id, vpc) = (KIND.read_id(scope, params)?, params.required("VpcId")?);
    let ec2 = &mut *scope.ec2;
    if !ec2.is_attached(id, vpc) {
        return Err(Fault::new(
            "Gateway.NotAttached",
            format!("resource {id} is not attached to network {vpc}"),
        ));
    }
    if ec2
        .interfaces
        .values()
        .any(|interface| interface.public_ip.is_some() && ec2.subnets[&interface.subnet].vpc == vpc)
    {
        let message = format!(
            "Network {vpc} has some mapped public address(es). Please unmap those public \
             address(es) before detaching the gateway."
        );
        return Err(Fault::new("DependencyViolation", message));
    }
    ec2.internet_gateways.insert(id.to_owned(), None);
    Ok(Value::Null)
}
