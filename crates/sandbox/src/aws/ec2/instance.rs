//! Instances.

use std::net::Ipv4Addr;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde_json::{Value, json};

use super::interface::{self, Interface};
use super::kind::Kind;
use super::template_data::TemplateData;
use crate::aws::autoscaling;
use crate::aws::boot::Bootstrap;
use crate::aws::catalog::{Family, InstanceType, PublicImage, Zone};
use crate::aws::durations::{
    DEAD_RESOURCE_LISTING, INSTANCE_START, INSTANCE_STOP, INSTANCE_TERMINATE, NODE_BOOT,
};
use crate::aws::iam::ProfileRef;
use crate::aws::world::Scope;
use crate::wire::{Fault, Protocol};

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
        ("iam-instance-profile.arn", "iamInstanceProfile.arn"),
        ("instance-lifecycle", "instanceLifecycle"),
        ("client-token", "clientToken"),
        (
            "network-interface.network-interface-id",
            "networkInterfaceSet.networkInterfaceId",
        ),
        (
            "block-device-mapping.volume-id",
            "blockDeviceMapping.ebs.volumeId",
        ),
        ("instance.group-id", "groupSet.groupId"),
    ],
    render,
};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(in crate::aws) enum State {
    Pending = 0,
    Running = 16,
    ShuttingDown = 32,
    Terminated = 48,
    Stopping = 64,
    Stopped = 80,
}

pub(in crate::aws) struct Instance {
    pub(in crate::aws) state: State,
    pub(in crate::aws) instance_type: &'static InstanceType,
    pub(in crate::aws) zone: Zone,
    pub(in crate::aws) interface: String,
    pub(super) further_interfaces: Vec<String>,
    /// The capacity reservation that it launched into.
    pub(super) reservation: Option<String>,
    pub(in crate::aws) private_ip: Ipv4Addr,
    pub(in crate::aws) private_dns_name: String,
    /// The template's version as it was at launch.
    pub(in crate::aws) data: TemplateData,
    /// The public image that it boots like.
    pub(in crate::aws) node_image: Option<PublicImage>,
    /// What the image makes of the user data, or why its kubelet never starts.
    pub(in crate::aws) bootstrap: Result<Bootstrap, String>,
    pub(in crate::aws) profile: Option<ProfileRef>,
    /// When its operating system has started.
    pub(in crate::aws) booted: SystemTime,
    pub(in crate::aws) spot: bool,
    /// When it was last started.
    pub(in crate::aws) launched: SystemTime,
    pub(super) root_device: String,
    pub(super) client_token: Option<String>,
    /// Whether it has ever stopped, so that its boot disk has a past.
    pub(super) has_stopped: bool,
    /// Its user data, unpacked when first needed.
    pub(super) script: OnceLock<Bytes>,
    pub(in crate::aws) console: String,
}

impl Instance {
    /// The primary one first.
    pub(super) fn interfaces(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.interface).chain(&self.further_interfaces)
    }

    /// For the calls that name an instance and mean its interface.
    pub(super) fn only_interface(&self) -> Result<&str, Fault> {
        if self.further_interfaces.is_empty() {
            return Ok(&self.interface);
        }
        Err(Fault::new(
            "InvalidInstanceID",
            "There are multiple interfaces attached to the instance. Please specify an interface ID \
             for the operation instead.",
        ))
    }

    pub(in crate::aws) fn runs_windows(&self) -> bool {
        self.node_image
            .is_some_and(|image| image.line().family == Family::Windows)
    }
}

impl State {
    pub(in crate::aws) fn is_up(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    pub(in crate::aws) fn is_ending(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Terminated)
    }

    pub(super) fn describe(self) -> Value {
        json!({"code": self as u8, "name": self})
    }
}

impl super::Ec2 {
    /// A terminated instance has left its network, though its interface may serve another.
    pub(in crate::aws) fn interface_of(&self, instance: &Instance) -> Option<&Interface> {
        let interface = self.interfaces.get(&instance.interface);
        interface.filter(|_| instance.state != State::Terminated)
    }

    pub(in crate::aws) fn vpc_of(&self, instance: &Instance) -> Option<&str> {
        let interface = self.interface_of(instance)?;
        Some(&self.subnets[&interface.subnet].vpc)
    }

    /// An instance that is no longer listed has terminated.
    pub(in crate::aws) fn state_of(&self, id: &str) -> State {
        self.instances
            .get(id)
            .map_or(State::Terminated, |instance| instance.state)
    }
}

/// Puts an instance in a passing state, and in a lasting one later unless something intervenes.
fn transit(scope: &mut Scope, id: &str, passing: State, duration: Duration, lasting: State) {
    super::known(&mut scope.ec2.instances, id).state = passing;
    let owned = id.to_owned();
    scope.after(duration, move |scope| {
        if scope.ec2.state_of(&owned) == passing {
            super::known(&mut scope.ec2.instances, &owned).state = lasting;
            if lasting == State::Terminated {
                release(scope, owned.clone());
            }
            autoscaling::instance_changed(scope, &owned);
        }
    });
    autoscaling::instance_changed(scope, id);
}

fn release(scope: &mut Scope, id: String) {
    scope.ec2.release_interfaces_of(&id);
    scope.ec2.release_volumes_of(&id);
    scope.after(DEAD_RESOURCE_LISTING, move |scope| {
        scope.ec2.instances.remove(&id);
        scope.ec2.ledger.remove(&id);
    });
}

/// Starts an instance, if it is stopped.
pub(in crate::aws) fn start(scope: &mut Scope, id: &str) {
    if scope.ec2.state_of(id) == State::Stopped {
        let booted = scope.deadline(NODE_BOOT);
        let instance = super::known(&mut scope.ec2.instances, id);
        (instance.launched, instance.booted) = (scope.now, booted);
        transit(scope, id, State::Pending, INSTANCE_START, State::Running);
    }
}

/// Stops an instance, if it runs.
pub(in crate::aws) fn stop(scope: &mut Scope, id: &str) {
    if scope.ec2.state_of(id) == State::Running {
        super::known(&mut scope.ec2.instances, id).has_stopped = true;
        transit(scope, id, State::Stopping, INSTANCE_STOP, State::Stopped);
    }
}

/// Follows a shutdown from inside. A one-time spot instance cannot be stopped.
pub(in crate::aws) fn halt(scope: &mut Scope, id: &str) {
    let instance = &scope.ec2.instances[id];
    let is_final = instance.spot || instance.data.shutdown_behaviour() == "terminate";
    if is_final && instance.state == State::Running {
        terminate(scope, id);
    }
    stop(scope, id);
}

/// Starts to shut an instance down, unless that has happened.
pub(in crate::aws) fn terminate(scope: &mut Scope, id: &str) {
    if !scope.ec2.state_of(id).is_ending() {
        transit(
            scope,
            id,
            State::ShuttingDown,
            INSTANCE_TERMINATE,
            State::Terminated,
        );
    }
}

fn render(scope: &Scope, id: &str) -> Value {
    let instance = &scope.ec2.instances[id];
    let mut description = json!({
        "instanceState": instance.state.describe(),
        "instanceType": instance.instance_type.name,
        "architecture": instance.instance_type.architecture,
        "imageId": instance.data.params().text("ImageId"),
        "keyName": instance.data.params().text("KeyName"),
        "instanceLifecycle": instance.spot.then_some("spot").or(instance.data.asks_for_block().then_some("capacity-block")),
        "capacityReservationId": instance.reservation,
        "launchTime": Protocol::iso_time(instance.launched),
        "placement": {
            "availabilityZone": instance.zone.name,
            "groupName": instance.data.placement("GroupName"),
            "tenancy": instance.data.placement("Tenancy").unwrap_or("default"),
        },
        "platform": instance.runs_windows().then_some("windows"),
        "iamInstanceProfile": instance.profile.as_ref().map(|profile| json!({"arn": profile.arn, "id": profile.id})),
        "privateDnsName": "",
        "clientToken": instance.client_token,
        "rootDeviceType": "ebs",
        "rootDeviceName": instance.root_device,
        "blockDeviceMapping": scope.ec2.block_devices(id),
        "metadataOptions": instance.data.metadata_options(),
    });
    if let Some(interface) = scope.ec2.interface_of(instance) {
        description["subnetId"] = json!(interface.subnet);
        description["vpcId"] = json!(scope.ec2.subnets[&interface.subnet].vpc);
        description["privateIpAddress"] = json!(instance.private_ip);
        description["privateDnsName"] = json!(instance.private_dns_name);
        description["ipAddress"] = json!(interface.public_ip);
        description["groupSet"] = scope.ec2.group_set(&interface.groups);
        description["ipv6Address"] = json!(interface.ipv6);
        let interfaces = instance
            .interfaces()
            .map(|id| summarise_interface(scope, id));
        description["networkInterfaceSet"] = interfaces.collect();
    }
    description
}

/// An instance shows only part of what an interface says about itself.
fn summarise_interface(scope: &Scope, id: &str) -> Value {
    let mut all = (interface::KIND.render)(scope, id);
    let (attachment, mut summary) = (&all["attachment"], json!({"networkInterfaceId": id}));
    for member in [
        "attachmentId",
        "deviceIndex",
        "deleteOnTermination",
        "status",
    ] {
        summary["attachment"][member] = attachment[member].clone();
    }
    if let Some(ip) = all["association"].get("publicIp") {
        summary["association"]["publicIp"] = ip.clone();
    }
    for member in [
        "interfaceType",
        "subnetId",
        "vpcId",
        "privateIpAddress",
        "groupSet",
        "status",
    ] {
        summary[member] = all[member].take();
    }
    summary
}
