//! Instances. Only Auto Scaling launches them.

use std::net::Ipv4Addr;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::interface::{self, NewInterface, Owner};
use super::kind::{Kind, Maker};
use super::template_data::TemplateData;
use super::volume::{self, Attachment, Disk};
use super::{known, security_group};
use crate::aws::catalog::{InstanceType, Zone};
use crate::aws::durations::{DEAD_RESOURCE_LISTING, INSTANCE_START, INSTANCE_TERMINATE, NODE_BOOT};
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::aws::{ACCOUNT, autoscaling};
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "DescribeInstances",
        "InstanceId Filter MaxResults NextToken",
        describe,
    ),
    Operation::new("TerminateInstances", "InstanceId", terminate_all),
];

pub(super) static KIND: Kind = Kind {
    name: "instance",
    prefix: "i",
    id_parameter: "InstanceId",
    id_field: "instanceId",
    list: "reservationSet",
    not_found: "InvalidInstanceID.NotFound",
    max_page: 1000,
    filters: &[
        ("instance-id", "instanceId"),
        ("instance-state-name", "instanceState.name"),
        ("instance-type", "instanceType"),
        ("vpc-id", "vpcId"),
        ("subnet-id", "subnetId"),
        ("availability-zone", "placement.availabilityZone"),
        ("private-dns-name", "privateDnsName"),
        ("private-ip-address", "privateIpAddress"),
        ("image-id", "imageId"),
        ("instance-lifecycle", "instanceLifecycle"),
        ("instance.group-id", "groupSet.groupId"),
    ],
    render,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(in crate::aws) enum State {
    Pending = 0,
    Running = 16,
    ShuttingDown = 32,
    Terminated = 48,
}

pub(in crate::aws) struct Instance {
    pub(in crate::aws) state: State,
    pub(in crate::aws) instance_type: &'static InstanceType,
    pub(in crate::aws) zone: Zone,
    pub(in crate::aws) interface: String,
    pub(in crate::aws) private_ip: Ipv4Addr,
    pub(in crate::aws) private_dns_name: String,
    /// The template's version as it was at launch.
    pub(in crate::aws) data: TemplateData,
    /// When its operating system has started.
    pub(in crate::aws) booted: SystemTime,
    spot: bool,
    launched: SystemTime,
}

pub(in crate::aws) struct Launch {
    pub(in crate::aws) subnet: String,
    pub(in crate::aws) instance_type: &'static InstanceType,
    pub(in crate::aws) data: TemplateData,
    pub(in crate::aws) spot: bool,
    /// They win over the template's.
    pub(in crate::aws) tags: Tags,
}

impl State {
    fn describe(self) -> Value {
        json!({"code": self as u8, "name": self})
    }
}

/// Starts an instance, or says what is wrong with its template or subnet.
pub(in crate::aws) fn launch(scope: &mut Scope, launch: Launch) -> Result<String, Fault> {
    let Launch {
        subnet,
        instance_type,
        data,
        spot,
        tags,
    } = launch;
    scope.ec2.check_room(&subnet)?;
    let network = &scope.ec2.subnets[&subnet];
    let (zone, is_public, groups) = (
        network.zone.clone(),
        data.gets_public_ip(network.map_public_ip),
        data.security_groups(),
    );
    security_group::require_in(scope, &network.vpc, &groups)?;
    let mut disks = Vec::new();
    for mapping in data
        .params()
        .list("BlockDeviceMapping")
        .filter(|mapping| mapping.has("Ebs"))
    {
        let ebs = mapping.child("Ebs");
        let disk = Disk::read(ebs, ebs.within("VolumeSize", 1..=65536)?.unwrap_or(20))?;
        disks.push((
            mapping.required("DeviceName")?.to_owned(),
            disk,
            ebs.parsed("DeleteOnTermination")?.unwrap_or(true),
        ));
    }

    let id = KIND.register(
        scope,
        data.tags_for("instance").into_iter().chain(tags).collect(),
        Maker::Aws,
    );
    let public_ip = is_public.then(|| scope.ids.public_address());
    let new = NewInterface::new(&subnet, Owner::Instance(id.clone()), String::new());
    let interface = interface::add(
        scope,
        NewInterface {
            groups,
            public_ip,
            tags: data.tags_for("network-interface"),
            ..new
        },
    )?;
    for (device, disk, delete_on_termination) in disks {
        let attachment = Attachment {
            instance: id.clone(),
            device,
            delete_on_termination,
        };
        volume::add(
            scope,
            zone.name.clone(),
            disk,
            Some(attachment),
            data.tags_for("volume"),
        );
    }
    let private_ip = scope.ec2.interfaces[&interface].private_ip;
    let domain = match scope.region.name {
        "us-east-1" => "ec2.internal".to_owned(),
        region => format!("{region}.compute.internal"),
    };
    let instance = Instance {
        state: State::Pending,
        instance_type,
        zone,
        interface,
        private_ip,
        private_dns_name: format!("ip-{}.{domain}", private_ip.to_string().replace('.', "-")),
        data,
        booted: scope.deadline(NODE_BOOT),
        spot,
        launched: scope.now,
    };
    scope.ec2.instances.insert(id.clone(), instance);
    let started = id.clone();
    scope.after(INSTANCE_START, move |scope| {
        let instance = known(&mut scope.ec2.instances, &started);
        instance.state = instance.state.max(State::Running);
    });
    Ok(id)
}

/// Starts to shut an instance down, unless that has happened.
pub(in crate::aws) fn terminate(scope: &mut Scope, id: &str) {
    let Some(instance) = scope
        .ec2
        .instances
        .get_mut(id)
        .filter(|instance| instance.state < State::ShuttingDown)
    else {
        return;
    };
    instance.state = State::ShuttingDown;
    let id = id.to_owned();
    scope.after(INSTANCE_TERMINATE, move |scope| {
        known(&mut scope.ec2.instances, &id).state = State::Terminated;
        scope.ec2.remove_interfaces_of(&Owner::Instance(id.clone()));
        scope.ec2.release_volumes_of(&id);
        autoscaling::instance_terminated(scope, &id);
        scope.after(DEAD_RESOURCE_LISTING, move |scope| {
            scope.ec2.instances.remove(&id);
            scope.ec2.ledger.remove(&id);
        });
    });
}

fn render(scope: &Scope, id: &str) -> Value {
    let instance = &scope.ec2.instances[id];
    let mut description = json!({
        "instanceState": instance.state.describe(),
        "instanceType": instance.instance_type.name,
        "architecture": instance.instance_type.architecture,
        "imageId": instance.data.params().text("ImageId"),
        "keyName": instance.data.params().text("KeyName"),
        "instanceLifecycle": instance.spot.then_some("spot"),
        "launchTime": Protocol::iso_time(instance.launched),
        "placement": {"availabilityZone": instance.zone.name},
        "privateDnsName": "",
    });
    // A terminated instance has left its network.
    if let Some(interface) = scope.ec2.interfaces.get(&instance.interface) {
        description["subnetId"] = json!(interface.subnet);
        description["vpcId"] = json!(scope.ec2.subnets[&interface.subnet].vpc);
        description["privateIpAddress"] = json!(instance.private_ip);
        description["privateDnsName"] = json!(instance.private_dns_name);
        description["ipAddress"] = json!(interface.public_ip);
        description["groupSet"] = scope.ec2.group_set(&interface.groups);
        description["networkInterfaceSet"] = json!([{"networkInterfaceId": instance.interface}]);
    }
    description
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    let mut reply = KIND.describe_all(scope, params)?;
    for entry in reply[KIND.list].as_array_mut().into_iter().flatten() {
        let id = entry[KIND.id_field]
            .as_str()
            .map(|id| id.replace("i-", "r-"));
        *entry = json!({"reservationId": id, "ownerId": ACCOUNT, "instancesSet": [entry]});
    }
    Ok(reply)
}

fn terminate_all(scope: &mut Scope, params: Params) -> Reply {
    let ids = params.texts("InstanceId");
    ids.first()
        .ok_or_else(|| Fault::new("InvalidParameterCombination", "No instances specified"))?;
    ids.iter().try_for_each(|id| KIND.require(scope, id))?;
    let changes = ids.iter().map(|id| {
        let previous = scope.ec2.instances[id].state.describe();
        terminate(scope, id);
        json!({
            "instanceId": id,
            "previousState": previous,
            "currentState": scope.ec2.instances[id].state.describe(),
        })
    });
    Ok(json!({"instancesSet": changes.collect::<Value>()}))
}
