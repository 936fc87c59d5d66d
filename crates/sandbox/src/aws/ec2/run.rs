//! RunInstances, which launches machines outside any group.

use serde_json::json;

use super::instance::{self, KIND};
use super::launch::{self, Launch};
use super::template_data::TemplateData;
use super::{conflict, interface, known, launch_template, subnet};
use crate::aws::ACCOUNT;
use crate::aws::durations::EC2_VISIBILITY;
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::{self, Tags};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[Operation::new(
    "RunInstances",
    "MinCount MaxCount SubnetId LaunchTemplate ClientToken ImageId InstanceType KeyName UserData \
     SecurityGroupId NetworkInterface IamInstanceProfile BlockDeviceMapping TagSpecification \
     MetadataOptions Placement InstanceMarketOptions CapacityReservationSpecification \
     PrivateDnsNameOptions DisableApiTermination InstanceInitiatedShutdownBehavior EbsOptimized \
     Monitoring CreditSpecification",
    run,
)];

/// The request's settings, over those of its template, and the tags that name the template.
pub(super) fn read_data(scope: &Scope, params: Params) -> Result<(TemplateData, Tags), Fault> {
    let mut settings = params.0.as_object().cloned().unwrap_or_default();
    for name in [
        "MinCount",
        "MaxCount",
        "SubnetId",
        "LaunchTemplate",
        "ClientToken",
    ] {
        settings.remove(name);
    }
    let mut data = TemplateData::checked(Params(&settings.into()))?;
    let mut tags = Tags::new();
    if params.has("LaunchTemplate") {
        let wanted = params.child("LaunchTemplate");
        let id = launch_template::find(
            scope,
            wanted.text("LaunchTemplateId"),
            wanted.text("LaunchTemplateName"),
        )?;
        let template = &scope.ec2.launch_templates[&id];
        let version = template.resolve(wanted.text("Version").unwrap_or("$Default"))?;
        if let Some(source) = template.data(version) {
            merge_lists(&mut data, source);
            data.inherit(source);
        }
        tags = tags::from_pairs([
            ("aws:ec2launchtemplate:id", &id),
            ("aws:ec2launchtemplate:version", &version.to_string()),
        ]);
    }
    Ok((data, tags))
}

/// The request's tags and disks join the template's, and win where a key or a device is the same.
fn merge_lists(data: &mut TemplateData, template: &TemplateData) {
    for name in ["TagSpecification", "BlockDeviceMapping"] {
        let own = || data.params().list(name);
        let is_replaced = |item: &Params| {
            item.has("DeviceName")
                && own().any(|each| each.text("DeviceName") == item.text("DeviceName"))
        };
        let inherited = template
            .params()
            .list(name)
            .filter(|item| !is_replaced(item));
        let merged = inherited.chain(own()).map(|item| item.0.clone()).collect();
        data.0[name] = merged;
    }
}

fn read_subnet(
    scope: &Scope,
    params: Params,
    data: &TemplateData,
    count: usize,
) -> Result<String, Fault> {
    if params.has("SubnetId") && params.has("NetworkInterface") {
        return Err(conflict(
            "Network interfaces and an instance-level subnet ID may not be specified on the same request",
        ));
    }
    let of_interface = |name| {
        data.params()
            .list("NetworkInterface")
            .find_map(|each| each.text(name))
    };
    let subnet = match of_interface("NetworkInterfaceId") {
        Some(_) if count > 1 => {
            return Err(conflict(
                "Multiple instances cannot be launched with an existing network interface.",
            ));
        }
        Some(id) => {
            interface::KIND.require(scope, id)?;
            Some(scope.ec2.interfaces[id].subnet.as_str())
        }
        None => params.text("SubnetId").or(of_interface("SubnetId")),
    };
    let subnet =
        subnet.ok_or_else(|| Fault::new("VPCIdNotSpecified", "No default VPC for this user"))?;
    subnet::KIND.require(scope, subnet)?;
    let zone = &scope.ec2.subnets[subnet].zone.name;
    match data.placement("AvailabilityZone") {
        Some(other) if other != zone => Err(Fault::invalid(format!(
            "Value ({other}) for parameter availabilityZone is invalid. Subnet '{subnet}' is in the availability zone {zone}"
        ))),
        _ => Ok(subnet.to_owned()),
    }
}

fn run(scope: &mut Scope, params: Params) -> Reply {
    let (min, max): (usize, usize) = (
        params.required_parsed("MinCount")?,
        params.required_parsed("MaxCount")?,
    );
    if !(1..=max).contains(&min) {
        return Err(Fault::invalid("MinCount must be between 1 and MaxCount."));
    }
    let (data, tags) = read_data(scope, params)?;
    let subnet = &read_subnet(scope, params, &data, max)?;
    let (instance_type, mut ids) = (launch::read_type(data.params())?, Vec::<String>::new());
    while ids.len() < max {
        let order = Launch {
            subnet,
            instance_type,
            data: &data,
            spot: data.asks_for_spot(),
            tags: &tags,
        };
        match launch::launch(scope, order) {
            Ok(id) => ids.push(id),
            Err(_) if ids.len() >= min => break,
            Err(fault) => {
                ids.iter().for_each(|id| instance::terminate(scope, id));
                return Err(fault);
            }
        }
    }
    for id in &ids {
        known(&mut scope.ec2.ledger, id).visible = scope.timeline.due(EC2_VISIBILITY);
        known(&mut scope.ec2.instances, id).client_token = params.owned("ClientToken");
    }
    let instances: Vec<_> = ids.iter().map(|id| KIND.describe(scope, id)).collect();
    Ok(json!({
        "reservationId": ids[0].replace("i-", "r-"),
        "ownerId": ACCOUNT,
        "instancesSet": instances,
    }))
}
