//! The permissions that EC2's calls need.

use super::{KINDS, key_pair, launch_needs, launch_template, placement_group, vpc};
use crate::aws::need::{Need, Resource, requested_tags};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::wire::Params;

/// The types of resource that each operation makes.
const CREATIONS: [(&str, &[&str]); 21] = [
    ("AllocateAddress", &["elastic-ip"]),
    ("CopyImage", &["image", "snapshot"]),
    ("CreateCapacityReservation", &["capacity-reservation"]),
    (
        "CreateEgressOnlyInternetGateway",
        &["egress-only-internet-gateway"],
    ),
    ("CreateInternetGateway", &["internet-gateway"]),
    ("CreateLaunchTemplate", &["launch-template"]),
    ("CreateNatGateway", &["natgateway"]),
    ("CreateNetworkInterface", &["network-interface"]),
    ("CreatePlacementGroup", &["placement-group"]),
    ("CreateRouteTable", &["route-table"]),
    ("CreateSecurityGroup", &["security-group"]),
    ("CreateSnapshot", &["snapshot"]),
    ("CreateSubnet", &["subnet"]),
    ("CreateTransitGateway", &["transit-gateway"]),
    (
        "CreateTransitGatewayVpcAttachment",
        &["transit-gateway-attachment"],
    ),
    ("CreateVolume", &["volume"]),
    ("CreateVpc", &["vpc"]),
    ("CreateVpcEndpoint", &["vpc-endpoint"]),
    ("CreateVpnGateway", &["vpn-gateway"]),
    ("ImportKeyPair", &["key-pair"]),
    ("RegisterImage", &["image"]),
];

/// The parameters whose ids are resources of the call.
const ID_PARAMETERS: &str = "AddRouteTableId AddSecurityGroupId AddSubnetId AddSubnetIds \
    AllocationId CapacityReservationId EgressOnlyInternetGatewayId GroupId ImageId InstanceId \
    InternetGatewayId Ipv6Pool KeyPairId LaunchTemplateId NatGatewayId NetworkInterfaceId \
    RemoveRouteTableId RemoveSecurityGroupId RemoveSubnetId RemoveSubnetIds ResourceId \
    RouteTableId SecurityGroupId SnapshotId SubnetId SubnetIds TransitGatewayAttachmentId \
    TransitGatewayId VolumeId VpcEndpointId VpcId VpnGatewayId";

/// The only Describe calls that have a resource type.
const SCOPED_READS: [&str; 2] = ["DescribeInstanceAttribute", "DescribeVpcAttribute"];

/// The ARNs of images and snapshots have no account.
fn arn(scope: &Scope, kind: &str, name: &str) -> String {
    let (partition, region) = (scope.region.partition(), scope.region.name);
    match kind {
        "image" | "snapshot" => format!("arn:{partition}:ec2:{region}::{kind}/{name}"),
        _ => scope.arn("ec2", &format!("{kind}/{name}")),
    }
}

/// A resource that has no id yet.
pub(super) fn unborn(scope: &Scope, kind: &str) -> Resource {
    Resource::new(arn(scope, kind, "*"), None)
}

/// The resource with this id, whether or not it exists. Text that is no id stands for any.
pub(super) fn with_id(scope: &Scope, id: &str) -> Resource {
    let prefix = id.rsplit_once('-').map(|(prefix, _)| prefix);
    let kind = KINDS.iter().find(|kind| Some(kind.prefix) == prefix);
    let pair = scope.ec2.key_pairs.get(id).map(|pair| pair.name.as_str());
    let group = scope.ec2.placement_groups.get(id);
    let name = pair.or(group.map(|group| group.name.as_str()));
    Resource::new(
        arn(
            scope,
            kind.map_or("*", |kind| kind.name),
            name.unwrap_or(id),
        ),
        scope.ec2.ledger.get(id).map(|entry| &entry.tags),
    )
}

/// A key pair, placement group or launch template.
pub(super) fn with_name(scope: &Scope, kind: &str, name: &str) -> Resource {
    let (id, otherwise) = match kind {
        "key-pair" => (key_pair::named(scope, name), name),
        "placement-group" => (placement_group::named(scope, name), name),
        _ => (launch_template::find(scope, None, Some(name)), "*"),
    };
    match id {
        Ok(id) => with_id(scope, &id),
        Err(_) => Resource::new(arn(scope, kind, otherwise), None),
    }
}

/// The snapshots that a request's or a template's disks come from.
pub(super) fn snapshots(scope: &Scope, params: Params) -> Vec<Resource> {
    let disks = params.list("BlockDeviceMapping");
    let ids = disks.filter_map(|disk| disk.child("Ebs").text("SnapshotId"));
    ids.map(|id| with_id(scope, id)).collect()
}

/// The ids of what an association joins.
fn associated<'a>(scope: &'a Scope, association: &str) -> Vec<&'a String> {
    let mut ids = Vec::new();
    for (id, table) in &scope.ec2.route_tables {
        if let Some(subnet) = table.associations.get(association) {
            ids.push(id);
            ids.extend(subnet);
        }
    }
    for (id, address) in &scope.ec2.addresses {
        if let Some((_, interface)) = address.associated.as_ref().filter(|it| it.0 == association) {
            ids.extend([id, interface]);
        }
    }
    for (id, subnet) in &scope.ec2.subnets {
        if subnet.ipv6_history.iter().any(|it| it.id == association) {
            ids.push(id);
        }
    }
    for (id, vpc) in &scope.ec2.vpcs {
        let has_block = vpc.blocks.iter().any(|it| it.range.id == association);
        if has_block || vpc::first_association(id) == association {
            ids.push(id);
        }
    }
    ids
}

/// The existing resources that a request names.
fn named(scope: &Scope, action: &str, params: Params) -> Vec<Resource> {
    let parameters = match action {
        // A route's target is no resource of the call.
        "CreateRoute" | "ReplaceRoute" => "RouteTableId",
        _ => ID_PARAMETERS,
    };
    let ids = parameters.split(' ').flat_map(|name| params.texts(name));
    let mut all: Vec<_> = ids.map(|id| with_id(scope, &id)).collect();
    if let Some(association) = params.text("AssociationId") {
        all.extend(
            associated(scope, association)
                .iter()
                .map(|id| with_id(scope, id)),
        );
    }
    let by_name = match action {
        "DeleteKeyPair" => ("key-pair", "KeyName"),
        "DeletePlacementGroup" => ("placement-group", "GroupName"),
        "CreateLaunchTemplate" => return all,
        _ => ("launch-template", "LaunchTemplateName"),
    };
    all.extend(
        params
            .text(by_name.1)
            .map(|name| with_name(scope, by_name.0, name)),
    );
    all.extend(snapshots(scope, params));
    all
}

/// The tags that a request or a template gives to one type of resource.
pub(super) fn tags_for(params: Params, kind: &str) -> Tags {
    let all = params
        .list("TagSpecification")
        .chain(params.list("TagSpecifications"));
    all.filter(|each| each.text("ResourceType") == Some(kind))
        .flat_map(|each| requested_tags(each, "Tag"))
        .collect()
}

/// What it takes to make one resource. The request's tags count for that resource alone.
pub(super) fn to_create(action: &str, resource: Resource, tags: &Tags) -> Vec<Need> {
    let mut needs = vec![Need::new(format!("ec2:{action}"), resource.clone()).tagging(tags)];
    if !tags.is_empty() {
        let tagging = Need::new("ec2:CreateTags", resource).tagging(tags);
        needs.push(tagging.with("ec2:CreateAction", action));
    }
    needs
}

fn of_creations(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let rule = &["security-group-rule"];
    let kinds: &[&str] = match CREATIONS.iter().find(|(name, _)| *name == action) {
        Some((_, kinds)) => kinds,
        // A rule is checked only when it is tagged.
        None if !tags_for(params, rule[0]).is_empty() => rule,
        None => &[],
    };
    let needs = kinds.iter().flat_map(|kind| {
        let name = match *kind {
            "key-pair" => params.text("KeyName"),
            "placement-group" => params.text("GroupName"),
            _ => None,
        };
        let resource = Resource::new(arn(scope, kind, name.unwrap_or("*")), None);
        to_create(action, resource, &tags_for(params, kind))
    });
    needs.collect()
}

fn of_interface_endpoint(scope: &Scope, params: Params) -> Vec<Need> {
    let reads = [
        "ec2:DescribeSecurityGroups",
        "ec2:DescribeSubnets",
        "ec2:DescribeVpcs",
    ];
    let mut needs = Vec::from(reads.map(Need::anywhere));
    if params.text("PrivateDnsEnabled") != Some("false") {
        let zone = format!("arn:{}:route53:::hostedzone/*", scope.region.partition());
        needs.push(Need::new(
            "route53:AssociateVPCWithHostedZone",
            Resource::new(zone, None),
        ));
    }
    needs
}

pub(super) fn of(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let name = format!("ec2:{action}");
    if action == "RunInstances" {
        return launch_needs::of_request(scope, params);
    }
    if action.starts_with("Describe") && !SCOPED_READS.contains(&action) {
        return vec![Need::anywhere(name)];
    }
    let mut needs = of_creations(scope, action, params);
    let tags = requested_tags(params, "Tag");
    let named = named(scope, action, params).into_iter();
    needs.extend(named.map(|resource| Need::new(&name, resource).tagging(&tags)));
    if needs.is_empty() {
        needs.push(Need::anywhere(name));
    }
    if params.text("VpcEndpointType") == Some("Interface") {
        needs.extend(of_interface_endpoint(scope, params));
    }
    needs
}
