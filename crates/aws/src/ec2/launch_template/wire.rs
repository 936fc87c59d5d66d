//! A version's content, to and from EC2's types.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{self as ec2, RequestLaunchTemplateData, ResponseLaunchTemplateData};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clusterwright_bootstrap::UserData;
use clusterwright_spec::{CapacityReservation, MetadataOptions, Placement, Tags, Volume};

use super::{Content, Disk, Machine};
use crate::account::some;
use crate::ec2::tags;
use crate::iam::name_in;

const FABRIC_ADAPTER: &str = "efa";
const INSTANCE: &str = "instance";
/// The resource types that are tagged like instances unless the file says otherwise.
pub(crate) const TAGGED_ALIKE: [&str; 2] = ["volume", "network-interface"];

pub(crate) fn decode_user_data(encoded: Option<&str>) -> Option<UserData> {
    let bytes = BASE64_STANDARD.decode(encoded?).ok()?;
    (!bytes.is_empty()).then(|| UserData::from_bytes(bytes))
}

impl Content {
    /// `None` if the version was made by hand.
    pub(super) fn read(version: &ec2::LaunchTemplateVersion) -> Option<Self> {
        Self::read_settings(version)?.described_as(version.version_description()?)
    }

    /// What EC2's own fields say, whoever made the version.
    pub(super) fn read_settings(version: &ec2::LaunchTemplateVersion) -> Option<Self> {
        let data = version.launch_template_data()?;
        let tagged = data.tag_specifications().iter();
        let mut other_tags = BTreeMap::from_iter(
            tagged.filter_map(|it| Some((it.resource_type()?.to_string(), tags::read(it.tags())))),
        );
        let tags = other_tags.remove(INSTANCE).unwrap_or_default();
        other_tags.retain(|kind, it| !(TAGGED_ALIKE.contains(&kind.as_str()) && *it == tags));
        // moto reports the template's own tags here.
        other_tags.remove(ec2::ResourceType::LaunchTemplate.as_str());
        let price = |market: &ec2::LaunchTemplateInstanceMarketOptions| {
            let limit = market.spot_options().and_then(|it| it.max_price());
            super::plain_price(limit.unwrap_or_default())
        };
        let machine = read_machine(data);
        let market = data.instance_market_options();
        Some(Self {
            instance_type: data.instance_type().map(ToString::to_string),
            spot_price: market.filter(|_| !machine.capacity_block).map(price),
            machine,
            user_data: decode_user_data(data.user_data()),
            tags,
            other_tags,
            provenance: Default::default(),
        })
    }

    /// A whole version, since one based on another would inherit what the file has dropped.
    pub(super) fn request(&self) -> RequestLaunchTemplateData {
        let alike = [INSTANCE].into_iter().chain(TAGGED_ALIKE);
        let mut tagged: BTreeMap<&str, &Tags> = alike.map(|kind| (kind, &self.tags)).collect();
        tagged.extend(self.other_tags.iter().map(|(kind, it)| (kind.as_str(), it)));
        tagged.retain(|_, tags| !tags.is_empty());
        let tagged = tagged.into_iter().map(|(kind, tags)| {
            ec2::LaunchTemplateTagSpecificationRequest::builder()
                .resource_type(kind.into())
                .set_tags(tags::to_sdk(tags.clone()))
                .build()
        });
        let market = |price: &String| {
            let limit = ec2::LaunchTemplateSpotMarketOptionsRequest::builder().max_price(price);
            ec2::LaunchTemplateInstanceMarketOptionsRequest::builder()
                .market_type(ec2::MarketType::Spot)
                .set_spot_options((!price.is_empty()).then(|| limit.build()))
                .build()
        };
        let block = self.machine.capacity_block.then(|| {
            ec2::LaunchTemplateInstanceMarketOptionsRequest::builder()
                .market_type(ec2::MarketType::CapacityBlock)
                .build()
        });
        let user_data = self.user_data.as_ref().map(UserData::bytes);
        machine_request(&self.machine)
            .set_instance_type(self.instance_type.as_deref().map(Into::into))
            .set_instance_market_options(block.or(self.spot_price.as_ref().map(market)))
            .set_user_data(user_data.map(|bytes| BASE64_STANDARD.encode(bytes)))
            .set_tag_specifications(some(tagged))
            .build()
    }
}

fn read_machine(data: &ResponseLaunchTemplateData) -> Machine {
    let text = |value: Option<&str>| value.filter(|it| !it.is_empty()).map(str::to_owned);
    let metadata = data.metadata_options().map(|it| MetadataOptions {
        endpoint: it.http_endpoint().map(|it| it.as_str() == "enabled"),
        require_token: it.http_tokens().map(|it| it.as_str() == "required"),
        hop_limit: it.http_put_response_hop_limit.map(i32::unsigned_abs),
    });
    let placement = data.placement().map(|it| Placement {
        group: text(it.group_name()),
        zone: text(it.availability_zone()),
        tenancy: it.tenancy().map(ToString::to_string),
        host_resource_group: text(it.host_resource_group_arn()),
    });
    let interface = data.network_interfaces().first();
    let groups = interface.map_or(data.security_group_ids(), |it| it.groups());
    let licences = data.license_specifications().iter();
    let market = data.instance_market_options();
    let interfaces = data.network_interfaces().iter();
    let adapters = interfaces.filter(|it| it.interface_type() == Some(FABRIC_ADAPTER));
    Machine {
        disks: (data.block_device_mappings().iter())
            .filter_map(|it| Some((it.device_name.clone()?, read_disk(it))))
            .collect(),
        metadata: metadata.unwrap_or_default(),
        ebs_optimized: data.ebs_optimized,
        detailed_monitoring: data.monitoring().and_then(|it| it.enabled),
        image: data.image_id.clone(),
        profile: data
            .iam_instance_profile()
            .and_then(|it| Some(name_in(it.name().or(it.arn())?).to_owned())),
        security_groups: groups.iter().cloned().collect(),
        public_address: interface.and_then(|it| it.associate_public_ip_address),
        key_pair: text(data.key_name()),
        placement: placement.unwrap_or_default(),
        licences: licences
            .filter_map(|it| it.license_configuration_arn.clone())
            .collect(),
        cpu_credits: text(data.credit_specification().and_then(|it| it.cpu_credits())),
        enclave: data.enclave_options().and_then(|it| it.enabled) == Some(true),
        reservation: data
            .capacity_reservation_specification()
            .and_then(read_reservation),
        capacity_block: market
            .is_some_and(|it| it.market_type == Some(ec2::MarketType::CapacityBlock)),
        fabric_adapters: adapters.count() as u32,
        ..Machine::default()
    }
}

fn read_reservation(
    wish: &ec2::LaunchTemplateCapacityReservationSpecificationResponse,
) -> Option<CapacityReservation> {
    let target = wish.capacity_reservation_target();
    let id = target.and_then(|it| it.capacity_reservation_id.clone());
    let group = target.and_then(|it| it.capacity_reservation_resource_group_arn.clone());
    let preference = wish.capacity_reservation_preference().map(|it| match it {
        ec2::CapacityReservationPreference::None => CapacityReservation::Avoid,
        _ => CapacityReservation::Open,
    });
    (id.map(CapacityReservation::Id))
        .or(group.map(CapacityReservation::ResourceGroup))
        .or(preference)
}

fn reservation_request(
    reservation: &CapacityReservation,
) -> ec2::LaunchTemplateCapacityReservationSpecificationRequest {
    use ec2::CapacityReservationPreference as Preference;

    let wish = ec2::LaunchTemplateCapacityReservationSpecificationRequest::builder();
    let target = ec2::CapacityReservationTarget::builder();
    match reservation {
        CapacityReservation::Open => wish.capacity_reservation_preference(Preference::Open),
        CapacityReservation::Avoid => wish.capacity_reservation_preference(Preference::None),
        CapacityReservation::Id(id) => {
            wish.capacity_reservation_target(target.capacity_reservation_id(id).build())
        }
        CapacityReservation::ResourceGroup(arn) => wish.capacity_reservation_target(
            target.capacity_reservation_resource_group_arn(arn).build(),
        ),
    }
    .build()
}

fn read_disk(mapping: &ec2::LaunchTemplateBlockDeviceMapping) -> Disk {
    let Some(ebs) = mapping.ebs() else {
        return mapping
            .virtual_name
            .clone()
            .map_or(Disk::Omitted, Disk::Local);
    };
    Disk::Ebs(Volume {
        device: None,
        mount: None,
        size_gib: ebs.volume_size.unwrap_or_default().unsigned_abs(),
        volume_type: ebs
            .volume_type()
            .map(ToString::to_string)
            .unwrap_or_default(),
        iops: ebs.iops.map(i32::unsigned_abs),
        throughput: ebs.throughput.map(i32::unsigned_abs),
        encrypted: ebs.encrypted,
        kms_key: ebs.kms_key_id.clone(),
        snapshot: ebs.snapshot_id.clone(),
        delete_on_termination: ebs.delete_on_termination.or(Some(true)),
    })
}

fn machine_request(machine: &Machine) -> ec2::builders::RequestLaunchTemplateDataBuilder {
    let choose = |yes: &'static str, no: &'static str| move |it: bool| if it { yes } else { no };
    let (options, place) = (&machine.metadata, &machine.placement);
    let metadata = ec2::LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .set_http_endpoint(
            options
                .endpoint
                .map(choose("enabled", "disabled"))
                .map(Into::into),
        )
        .set_http_tokens(
            options
                .require_token
                .map(choose("required", "optional"))
                .map(Into::into),
        )
        .set_http_put_response_hop_limit(options.hop_limit.map(u32::cast_signed));
    let placement = ec2::LaunchTemplatePlacementRequest::builder()
        .set_group_name(place.group.clone())
        .set_availability_zone(place.zone.clone())
        .set_tenancy(place.tenancy.as_deref().map(Into::into))
        .set_host_resource_group_arn(place.host_resource_group.clone());
    let monitoring = |on| {
        ec2::LaunchTemplatesMonitoringRequest::builder()
            .enabled(on)
            .build()
    };
    let profile = |name| {
        ec2::LaunchTemplateIamInstanceProfileSpecificationRequest::builder()
            .name(name)
            .build()
    };
    let licence = |arn| {
        ec2::LaunchTemplateLicenseConfigurationRequest::builder()
            .license_configuration_arn(arn)
            .build()
    };
    let credits = |it| {
        ec2::CreditSpecificationRequest::builder()
            .cpu_credits(it)
            .build()
    };
    let enclave = ec2::LaunchTemplateEnclaveOptionsRequest::builder().enabled(true);
    let request = RequestLaunchTemplateData::builder()
        .set_block_device_mappings(some(machine.disks.iter().map(disk_request)))
        .set_metadata_options((*options != MetadataOptions::default()).then(|| metadata.build()))
        .set_placement((*place != Placement::default()).then(|| placement.build()))
        .set_ebs_optimized(machine.ebs_optimized)
        .set_monitoring(machine.detailed_monitoring.map(monitoring))
        .set_image_id(machine.image.clone())
        .set_iam_instance_profile(machine.profile.as_ref().map(profile))
        .set_key_name(machine.key_pair.clone())
        .set_license_specifications(some(machine.licences.iter().map(licence)))
        .set_credit_specification(machine.cpu_credits.as_ref().map(credits))
        .set_capacity_reservation_specification(
            machine.reservation.as_ref().map(reservation_request),
        )
        .set_enclave_options(machine.enclave.then(|| enclave.build()));

    let groups = some(machine.security_groups.iter().cloned());
    // EC2 takes security groups either for the instance or for its interface, not for both.
    if machine.public_address.is_none() && machine.fabric_adapters == 0 {
        return request.set_security_group_ids(groups);
    }
    let has_fabric = machine.fabric_adapters > 0;
    let interface = |card: u32| {
        ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
            // Device 0 is the machine's first interface, whichever card the others are on.
            .device_index(i32::from(card > 0))
            .set_network_card_index(has_fabric.then_some(card.cast_signed()))
            .set_interface_type(has_fabric.then(|| FABRIC_ADAPTER.to_owned()))
            .set_associate_public_ip_address(machine.public_address.filter(|_| card == 0))
            .delete_on_termination(true)
            .set_groups(groups.clone())
            .build()
    };
    request.set_network_interfaces(some((0..machine.fabric_adapters.max(1)).map(interface)))
}

fn disk_request((device, disk): (&String, &Disk)) -> ec2::LaunchTemplateBlockDeviceMappingRequest {
    let mapping = ec2::LaunchTemplateBlockDeviceMappingRequest::builder().device_name(device);
    match disk {
        Disk::Local(name) => mapping.virtual_name(name),
        Disk::Omitted => mapping.no_device(""),
        Disk::Ebs(volume) => {
            let kind = Some(volume.volume_type.as_str()).filter(|it| !it.is_empty());
            let ebs = ec2::LaunchTemplateEbsBlockDeviceRequest::builder()
                .set_volume_size(Some(volume.size_gib.cast_signed()).filter(|it| *it > 0))
                .set_volume_type(kind.map(Into::into))
                .set_iops(volume.iops.map(u32::cast_signed))
                .set_throughput(volume.throughput.map(u32::cast_signed))
                .set_encrypted(volume.encrypted)
                .set_kms_key_id(volume.kms_key.clone())
                .set_snapshot_id(volume.snapshot.clone())
                .set_delete_on_termination(volume.delete_on_termination);
            mapping.ebs(ebs.build())
        }
    }
    .build()
}
