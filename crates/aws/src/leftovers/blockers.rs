//! Naming what keeps a part of the network from being deleted. EC2 does not say.

use aws_sdk_ec2::types::NetworkInterfaceStatus;
use clusterwright_engine::{Error, Fault, Id};

use super::{NetworkInterface, SecurityGroup, is_made_by_cluster};
use crate::Aws;
use crate::account::CLUSTER_TAG;
use crate::ec2::{Subnet, Vpc, filter, tags};

/// Explains a conflict by the interfaces whose `attribute` is `id`. One that AWS manages may be
/// on its way out, so it is waited for. A detached one of someone else's would never go.
pub(crate) async fn blame_interfaces<R>(
    aws: &Aws,
    attribute: &str,
    id: &Id<R>,
    error: Error,
) -> Error {
    if error.fault != Fault::Conflict {
        return error;
    }
    let interfaces = NetworkInterface::matching(aws, vec![filter(attribute, [id])]).await;
    let mut blame = error;
    for interface in interfaces.iter().flatten() {
        let name = interface.network_interface_id().unwrap_or_default();
        let culprit = format!(
            "the interface {name} ({:?})",
            interface.description().unwrap_or_default()
        );
        let is_detached = interface.status == Some(NetworkInterfaceStatus::Available);
        if is_detached && NetworkInterface::is_leftover(aws, interface) {
            // It was still attached when leftovers were listed. A failure shows on the next try.
            aws.ec2
                .delete_network_interface()
                .network_interface_id(name)
                .send()
                .await
                .ok();
        } else if is_detached && interface.requester_managed != Some(true) {
            return foreign(&culprit);
        }
        blame = Error::new(Fault::Conflict, format!("{culprit} still uses it"))
            .remedy("Delete what that interface belongs to, and run the command again.");
    }
    blame
}

/// Explains a conflict by the subnets and security groups that others have made in the VPC.
pub(crate) async fn blame_for_vpc(aws: &Aws, vpc: &Id<Vpc>, error: Error) -> Error {
    if error.fault != Fault::Conflict {
        return error;
    }
    let (subnets, groups) = futures::join!(
        Subnet::matching(aws, filter("vpc-id", [vpc])),
        SecurityGroup::matching(aws, vpc.as_str()),
    );
    let subnets = (subnets.iter().flatten())
        .filter(|subnet| subnet.tags.get(CLUSTER_TAG) != Some(&aws.cluster))
        .map(|subnet| format!("the subnet {}", subnet.id));
    let groups = (groups.iter().flatten())
        .filter(|it| {
            it.group_name() != Some("default") && !is_made_by_cluster(aws, &tags::read(it.tags()))
        })
        .map(|group| {
            format!(
                "the security group {}",
                group.group_id().unwrap_or_default()
            )
        });
    subnets
        .chain(groups)
        .next()
        .map_or(error, |culprit| foreign(&culprit))
}

pub(super) fn foreign(culprit: &str) -> Error {
    Error::invalid(format!(
        "{culprit} uses it, and neither Clusterwright nor the cluster made that"
    ))
    .remedy("Delete it yourself, and run the command again.")
}
