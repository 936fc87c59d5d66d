//! What a region offers: zones, instance types and images.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::{Image, InstanceTypeInfo, LocationType};
use clusterwright_engine::{Fault, Result};

use super::{FILTER_LIMIT, filter};
use crate::Aws;
use crate::account::{Explain, every_item};

/// How many instance types one call may name.
const NAMED_TYPES_LIMIT: usize = 100;

#[derive(Debug, Clone)]
pub(crate) struct Zone {
    pub(crate) name: String,
    pub(crate) id: String,
}

/// The region's own zones, without local ones.
pub(crate) async fn zones(aws: &Aws) -> Result<Vec<Zone>> {
    let describe = (aws.ec2.describe_availability_zones())
        .filters(filter("state", ["available"]))
        .filters(filter("zone-type", ["availability-zone"]));
    let zones = describe.send().await.explain()?.availability_zones;
    let read = |it: aws_sdk_ec2::types::AvailabilityZone| {
        Some(Zone {
            name: it.zone_name?,
            id: it.zone_id?,
        })
    };
    Ok(zones.into_iter().flatten().filter_map(read).collect())
}

/// By name. Types that do not exist are left out. A name may have wildcards.
pub(crate) async fn instance_types(
    aws: &Aws,
    types: &[String],
) -> Result<BTreeMap<String, InstanceTypeInfo>> {
    let mut all = BTreeMap::new();
    let (patterns, names): (Vec<_>, Vec<_>) = types.iter().partition(|it| it.contains('*'));
    for types in names
        .chunks(NAMED_TYPES_LIMIT)
        .chain(patterns.chunks(FILTER_LIMIT))
    {
        // A filter pages through every type that there is, and an unknown name fails the whole call.
        let describe = aws.ec2.describe_instance_types();
        let filtered = describe
            .clone()
            .filters(filter("instance-type", types.to_vec()));
        let named =
            describe.set_instance_types(Some(types.iter().map(|it| it.as_str().into()).collect()));
        let found: Result<Vec<_>> = match types[0].contains('*') {
            true => every_item!(filtered.clone()).await.explain(),
            false => every_item!(named).await.explain(),
        };
        let found = match found {
            Err(error) if error.fault == Fault::Invalid => every_item!(filtered).await.explain()?,
            found => found?,
        };
        let named = |it: InstanceTypeInfo| Some((it.instance_type()?.to_string(), it));
        all.extend(found.into_iter().filter_map(named));
    }
    Ok(all)
}

/// The zones that offer each type.
pub(crate) async fn offerings(
    aws: &Aws,
    types: &[&String],
) -> Result<BTreeMap<String, BTreeSet<String>>> {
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

pub(crate) async fn image(aws: &Aws, id: &str) -> Result<Option<Image>> {
    // By filter, since naming an unknown image outright fails in several ways.
    let describe = (aws.ec2.describe_images())
        .include_deprecated(true)
        .filters(filter("image-id", [id]));
    let ask = async { Ok(every_item!(describe).await.explain()?.pop()) };
    aws.memo.recall(&format!("image {id}"), ask).await
}

/// The value of an SSM parameter, which is how publishers name their newest images.
pub(crate) async fn parameter(aws: &Aws, name: &str) -> Result<Option<String>> {
    let ask = async {
        let reply = aws.ssm().get_parameter().name(name).send().await;
        Ok(reply.unless_gone()?.and_then(|it| it.parameter?.value))
    };
    aws.memo.recall(&format!("parameter {name}"), ask).await
}
