//! The network, and launch templates.

mod address;
mod internet_gateway;
mod launch_template;
mod machine;
mod nat_gateway;
mod route_table;
mod subnet;
pub(crate) mod tags;
mod vpc;

pub(crate) use address::{Address, AddressSpec};
pub(crate) use internet_gateway::{InternetGateway, InternetGatewaySpec};
pub(crate) use launch_template::{LaunchTemplate, LaunchTemplateSpec};
pub(crate) use machine::Machine;
pub(crate) use nat_gateway::{NatGateway, NatGatewaySpec};
pub(crate) use route_table::{Gateway, RouteTable, RouteTableSpec};
pub(crate) use subnet::{Subnet, SubnetSpec};
pub(crate) use vpc::{Vpc, VpcSpec};

use aws_sdk_ec2::types::Filter;

/// Matches resources whose attribute has any of the values.
pub(crate) fn filter(name: &str, values: impl IntoIterator<Item = impl Into<String>>) -> Filter {
    let values = values.into_iter().map(Into::into).collect();
    Filter::builder()
        .name(name)
        .set_values(Some(values))
        .build()
}
