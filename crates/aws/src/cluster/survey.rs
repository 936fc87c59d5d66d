//! Asking the account about what a file names or leaves open.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::LocationType;
use aws_sdk_eks::types::VersionStatus;
use clusterwright_engine::{Inventory, Result};
use clusterwright_spec::{EksCluster, ExistingNetwork, KubernetesVersion, Network};

use super::images::Hardware;
use super::zones::Zone;
use crate::Aws;
use crate::account::{Explain, every_item};
use crate::ec2::{Subnet, Vpc, filter};
use crate::eks::{Cluster, NodeGroup};

/// EC2's limit on the values in one call's filters.
const FILTER_LIMIT: usize = 200;

/// Facts from the account. Those needed only to create something are read only then.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The versions that a new cluster can have.
    pub(super) versions: BTreeSet<KubernetesVersion>,
    /// The region's zones, for a new cluster.
    pub(super) zones: Vec<Zone>,
    pub(super) hardware: BTreeMap<String, Hardware>,
    /// The zones that offer each instance type of a new group.
    pub(super) offerings: BTreeMap<String, BTreeSet<String>>,
    pub(super) existing_vpc: Option<ExistingVpc>,
}

#[derive(Debug)]
pub(super) struct ExistingVpc {
    pub(super) id: String,
    pub(super) cidrs: Vec<String>,
    pub(super) has_dns: bool,
    pub(super) subnets: Vec<Subnet>,
}

impl Survey {
    pub(super) async fn take(aws: &Aws, file: &EksCluster, live: &Inventory<Aws>) -> Result<Self> {
        let is_new = live.get::<Cluster>(&file.name).is_none();
        let types = |only_new: bool| {
            let groups = file.node_groups.iter().filter(move |group| {
                !only_new
                    || live
                        .get::<NodeGroup>(&group.name)
                        .is_none_or(NodeGroup::is_beyond_repair)
            });
            Vec::from_iter(BTreeSet::from_iter(
                groups.flat_map(|group| &group.instance_types),
            ))
        };
        let (all_types, new_types) = (types(false), types(true));
        let (versions, zones, hardware, offerings, existing_vpc) = futures::try_join!(
            async {
                if is_new {
                    versions(aws).await
                } else {
                    Ok(BTreeSet::new())
                }
            },
            async {
                if is_new {
                    zones(aws).await
                } else {
                    Ok(Vec::new())
                }
            },
            hardware(aws, &all_types),
            offerings(aws, &new_types),
            async {
                match &file.network {
                    Network::Existing(network) => existing_vpc(aws, network).await,
                    Network::New(_) => Ok(None),
                }
            },
        )?;
        Ok(Self {
            versions,
            zones,
            hardware,
            offerings,
            existing_vpc,
        })
    }
}

async fn versions(aws: &Aws) -> Result<BTreeSet<KubernetesVersion>> {
    let describe = aws.eks.describe_cluster_versions();
    let all: Vec<_> = every_item!(describe).await.explain()?;
    Ok((all.iter())
        .filter(|version| version.version_status != Some(VersionStatus::Unsupported))
        .filter_map(|version| version.cluster_version()?.parse().ok())
        .collect())
}

async fn zones(aws: &Aws) -> Result<Vec<Zone>> {
    let describe = (aws.ec2.describe_availability_zones())
        .filters(filter("state", ["available"]))
        .filters(filter("zone-type", ["availability-zone"]));
    let zones = describe
        .send()
        .await
        .explain()?
        .availability_zones
        .into_iter()
        .flatten();
    Ok(zones
        .filter_map(|it| {
            Some(Zone {
                name: it.zone_name?,
                id: it.zone_id?,
            })
        })
        .collect())
}

/// By filter, since naming an unknown type outright would fail the whole call.
async fn hardware(aws: &Aws, types: &[&String]) -> Result<BTreeMap<String, Hardware>> {
    let mut hardware = BTreeMap::new();
    for types in types.chunks(FILTER_LIMIT) {
        let describe = aws
            .ec2
            .describe_instance_types()
            .filters(filter("instance-type", types.to_vec()));
        let found: Vec<_> = every_item!(describe).await.explain()?;
        let named = found
            .iter()
            .filter_map(|it| Some((it.instance_type()?.to_string(), Hardware::of(it))));
        hardware.extend(named);
    }
    Ok(hardware)
}

async fn offerings(aws: &Aws, types: &[&String]) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut zones: BTreeMap<_, _> = types
        .iter()
        .map(|&it| (it.clone(), BTreeSet::new()))
        .collect();
    for types in types.chunks(FILTER_LIMIT) {
        let describe = (aws.ec2.describe_instance_type_offerings())
            .location_type(LocationType::AvailabilityZone)
            .filters(filter("instance-type", types.to_vec()));
        let found: Vec<_> = every_item!(describe).await.explain()?;
        for offering in found {
            if let Some(zones) = offering
                .instance_type()
                .and_then(|it| zones.get_mut(it.as_str()))
            {
                zones.extend(offering.location);
            }
        }
    }
    Ok(zones)
}

async fn existing_vpc(aws: &Aws, network: &ExistingNetwork) -> Result<Option<ExistingVpc>> {
    let id = match &network.vpc_id {
        Some(id) => id.clone(),
        None => {
            let ids = network
                .public
                .iter()
                .chain(&network.private)
                .filter_map(|it| it.id.as_ref());
            match Subnet::matching(aws, filter("subnet-id", ids))
                .await?
                .first()
            {
                Some(subnet) => subnet.vpc.to_string(),
                None => return Ok(None),
            }
        }
    };
    let reply = aws
        .ec2
        .describe_vpcs()
        .vpc_ids(&id)
        .send()
        .await
        .unless_gone()?;
    let Some(vpc) = reply.and_then(|reply| reply.vpcs?.pop()) else {
        return Ok(None);
    };
    let (subnets, dns) = futures::try_join!(
        Subnet::matching(aws, filter("vpc-id", [&id])),
        Vpc::dns(aws, &id)
    )?;
    let secondary = vpc
        .cidr_block_association_set()
        .iter()
        .filter_map(|it| it.cidr_block.clone());
    Ok(Some(ExistingVpc {
        id,
        cidrs: vpc.cidr_block.iter().cloned().chain(secondary).collect(),
        has_dns: dns == (true, true),
        subnets,
    }))
}
