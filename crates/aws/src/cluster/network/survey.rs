//! Asking the account about the network that a file names or leaves open.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use aws_sdk_ec2::types::AvailabilityZoneOptInStatus as OptIn;
use clusterwright_engine::{Inventory, Resource, Result};
use clusterwright_spec::{
    ControlPlaneSubnets, EksCluster, ExistingNetwork, NatMode, Network, NewNetwork,
};
use ipnet::Ipv4Net;

use super::endpoints::{self, Service};
use super::own_subnets;
use super::remote::Standing;
use crate::account::{Explain, every_item};
use crate::autoscaling::ScalingGroup;
use crate::cluster::keys;
use crate::ec2::catalog::{Zone, zones};
use crate::ec2::{NatGateway, RouteTable, Subnet, Vpc, VpcEndpoint, filter, ipv4_ranges};
use crate::eks::Cluster;
use crate::{Aws, leftovers};

/// Each part is read only for a file that it bears on.
#[derive(Debug, Default)]
pub(in crate::cluster) struct NetworkSurvey {
    /// The region's zones, for a new cluster.
    pub(in crate::cluster) zones: Vec<Zone>,
    pub(in crate::cluster) existing_vpc: Option<ExistingVpc>,
    /// The id of the cluster's VPC, once there is one.
    pub(super) vpc: Option<String>,
    /// Those of the file's local zones that exist.
    pub(super) local_zones: BTreeMap<String, LocalZone>,
    /// The subnets in the cluster's own VPC, whoever made them.
    pub(super) own_vpc_subnets: Vec<Subnet>,
    /// What others keep in the subnets that are to go, by subnet.
    pub(super) occupants: BTreeMap<String, Vec<String>>,
    /// By short name.
    pub(super) services: BTreeMap<String, Service>,
    /// The VPC's endpoints, whoever made them.
    pub(super) endpoints: Vec<VpcEndpoint>,
    /// Those of an existing VPC.
    pub(super) route_tables: Vec<RouteTable>,
    /// The public addresses of an existing VPC's NAT gateways, by gateway.
    pub(super) nat_addresses: BTreeMap<String, Vec<Ipv4Addr>>,
    /// The control plane's supplied groups, as far as the VPC has them.
    pub(super) security_groups: BTreeSet<String>,
    pub(super) gateway: Standing,
}

#[derive(Debug)]
pub(super) struct LocalZone {
    /// What an account opts in to.
    pub(super) group: String,
    pub(super) is_opted_in: bool,
}

#[derive(Debug)]
pub(in crate::cluster) struct ExistingVpc {
    pub(in crate::cluster) id: String,
    pub(in crate::cluster) cidrs: Vec<String>,
    pub(in crate::cluster) has_dns: bool,
    pub(in crate::cluster) subnets: Vec<Subnet>,
}

impl NetworkSurvey {
    pub(in crate::cluster) async fn take(
        aws: &Aws,
        file: &EksCluster,
        live: &Inventory<Aws>,
    ) -> Result<Self> {
        let is_new = live.get::<Cluster>(&file.name).is_none();
        let (zones, services, mut survey) = futures::try_join!(
            when(is_new, zones(aws)),
            endpoints::services(aws, file),
            // Boxed, because they hold the futures of several SDK calls at once.
            Box::pin(Self::of_vpc(aws, file, live)),
        )?;
        (survey.zones, survey.services) = (zones, services);
        let Some(vpc) = &survey.vpc else {
            return Ok(survey);
        };
        let groups = &file.connectivity.control_plane_security_groups;
        let needs_endpoints = may_rely_on_endpoints(file, live) || !survey.route_tables.is_empty();
        (survey.endpoints, survey.security_groups) = futures::try_join!(
            when(
                needs_endpoints,
                VpcEndpoint::matching(aws, filter("vpc-id", [vpc]))
            ),
            when(!groups.is_empty(), security_groups(aws, vpc, groups)),
        )?;
        Ok(survey)
    }

    /// For a VPC that is taken as it is.
    pub(in crate::cluster) fn of_given_vpc(id: &str) -> Self {
        let vpc = ExistingVpc {
            id: id.to_owned(),
            cidrs: Vec::new(),
            has_dns: true,
            subnets: Vec::new(),
        };
        Self {
            existing_vpc: Some(vpc),
            ..Self::default()
        }
    }

    async fn of_vpc(aws: &Aws, file: &EksCluster, live: &Inventory<Aws>) -> Result<Self> {
        match &file.network {
            Network::New(network) => Self::of_own_vpc(aws, file, network, live).await,
            Network::Existing(network) => Self::of_existing_vpc(aws, file, network, live).await,
        }
    }

    async fn of_own_vpc(
        aws: &Aws,
        file: &EksCluster,
        network: &NewNetwork,
        live: &Inventory<Aws>,
    ) -> Result<Self> {
        let vpc = live.get::<Vpc>(keys::MAIN).map(|it| it.id().as_str());
        let has_local_zones = !network.local_zones.is_empty();
        let may_add_subnets = has_local_zones
            || file.connectivity.private_cluster.is_none()
                && live.get::<RouteTable>("public").is_none();
        let names_subnets = matches!(
            file.connectivity.control_plane_subnets,
            ControlPlaneSubnets::Ids(_)
        );
        let retired = own_subnets::retired(file, network, live);
        let retired = Vec::from_iter(retired.iter().map(|(it, _)| it.id.as_str()));
        let scaling_groups =
            Vec::from_iter(live.all::<ScalingGroup>().map(|(_, it)| it.name.clone()));
        let (local_zones, own_vpc_subnets, occupants, gateway) = futures::try_join!(
            when(has_local_zones, local_zones(aws, &network.local_zones)),
            when(
                vpc.is_some() && (may_add_subnets || names_subnets),
                Subnet::matching(aws, filter("vpc-id", vpc))
            ),
            when(
                !retired.is_empty(),
                leftovers::occupants(aws, &retired, &scaling_groups)
            ),
            Standing::survey(aws, file, live.get(keys::MAIN)),
        )?;
        Ok(Self {
            vpc: vpc.map(str::to_owned),
            local_zones,
            own_vpc_subnets,
            occupants,
            gateway,
            ..Self::default()
        })
    }

    async fn of_existing_vpc(
        aws: &Aws,
        file: &EksCluster,
        network: &ExistingNetwork,
        live: &Inventory<Aws>,
    ) -> Result<Self> {
        let Some(vpc) = existing_vpc(aws, network).await? else {
            return Ok(Self::default());
        };
        let (access, cluster) = (&file.endpoint, live.get::<Cluster>(&file.name));
        let adds_group = (file.node_groups.iter()).any(|it| !live.contains(&keys::group_key(it)));
        let is_narrowed = !access.private
            && Ipv4Net::aggregate(&access.public_cidrs) != [Ipv4Net::default()]
            && (adds_group || cluster.is_none_or(|it| it.access != *access));
        let ends_private_access = !access.private && cluster.is_some_and(|it| it.access.private);
        let needs_tables = is_narrowed || ends_private_access || may_rely_on_endpoints(file, live);
        let (route_tables, nat_addresses) = futures::try_join!(
            when(
                needs_tables,
                RouteTable::matching(aws, filter("vpc-id", [&vpc.id]))
            ),
            when(is_narrowed, nat_addresses(aws, &vpc.id)),
        )?;
        Ok(Self {
            vpc: Some(vpc.id.clone()),
            existing_vpc: Some(vpc),
            route_tables,
            nat_addresses,
            ..Self::default()
        })
    }
}

async fn when<T: Default>(is_needed: bool, read: impl Future<Output = Result<T>>) -> Result<T> {
    if is_needed {
        Box::pin(read).await
    } else {
        Ok(T::default())
    }
}

/// Whether nodes could be in subnets from which only endpoints lead to AWS.
fn may_rely_on_endpoints(file: &EksCluster, live: &Inventory<Aws>) -> bool {
    let lacks_nat = matches!(&file.network, Network::New(it) if it.nat == NatMode::Disable);
    let may_be_private = (file.node_groups.iter())
        .any(|it| it.private_networking || !it.subnets.is_empty())
        || !file.fargate.profiles.is_empty()
        || file.has_auto_mode()
        // Karpenter's nodes may be using it.
        || live.all::<NatGateway>().next().is_some();
    // Endpoints are listed after the survey, but a cluster that has some has no public access.
    let may_have_been_private = matches!(file.network, Network::Existing(_))
        && live
            .get::<Cluster>(&file.name)
            .is_some_and(|it| !it.access.public);
    file.connectivity.private_cluster.is_some()
        || may_have_been_private
        || lacks_nat && may_be_private
}

async fn local_zones(aws: &Aws, names: &[String]) -> Result<BTreeMap<String, LocalZone>> {
    let describe = (aws.ec2.describe_availability_zones())
        .all_availability_zones(true)
        .filters(filter("zone-name", names))
        .filters(filter("zone-type", ["local-zone"]));
    let zones = describe
        .send()
        .await
        .explain()?
        .availability_zones
        .into_iter()
        .flatten();
    let named = zones.filter_map(|it| {
        let is_opted_in = it.opt_in_status != Some(OptIn::NotOptedIn);
        let group = it.group_name.unwrap_or_default();
        Some((it.zone_name?, LocalZone { group, is_opted_in }))
    });
    Ok(named.collect())
}

async fn nat_addresses(aws: &Aws, vpc: &str) -> Result<BTreeMap<String, Vec<Ipv4Addr>>> {
    let describe = aws
        .ec2
        .describe_nat_gateways()
        .filter(filter("vpc-id", [vpc]));
    let gateways: Vec<_> = every_item!(describe).await.explain()?;
    let addressed = gateways.iter().filter_map(|gateway| {
        let addresses = gateway.nat_gateway_addresses().iter();
        let addresses = addresses.filter_map(|it| it.public_ip()?.parse().ok());
        Some((gateway.nat_gateway_id.clone()?, addresses.collect()))
    });
    Ok(addressed.collect())
}

async fn security_groups(aws: &Aws, vpc: &str, ids: &[String]) -> Result<BTreeSet<String>> {
    let describe = (aws.ec2.describe_security_groups())
        .filters(filter("vpc-id", [vpc]))
        .filters(filter("group-id", ids));
    let groups: Vec<_> = every_item!(describe).await.explain()?;
    Ok(groups.into_iter().filter_map(|it| it.group_id).collect())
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
    Ok(Some(ExistingVpc {
        id,
        cidrs: ipv4_ranges(&vpc),
        has_dns: dns == (true, true),
        subnets,
    }))
}
