//! The VPC endpoints of a fully private cluster.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::ServiceType;
use clusterwright_engine::{Handle, Inputs, Resource, Result};
use clusterwright_spec::{EksCluster, Network};

use super::{Layout, Place, Tier};
use crate::Aws;
use crate::account::Explain;
use crate::cluster::addons::AGENT;
use crate::cluster::draft::Draft;
use crate::cluster::keys;
use crate::ec2::{Entrance, HttpsGroup, RouteTable, Vpc, VpcEndpoint, VpcEndpointSpec, filter};
use crate::link::Link;

/// What nodes need in order to join, and to pull images from ECR.
pub(in crate::cluster) const REQUIRED: [&str; 5] = ["ec2", "ecr.api", "ecr.dkr", S3, "sts"];
/// The only one that is reached by a gateway.
const S3: &str = "s3";
/// Where the agent of EKS Pod Identity gets credentials.
pub(in crate::cluster) const POD_IDENTITY: &str = "eks-auth";
const FIELD: &str = "privateCluster";

/// A service that the region has endpoints for.
#[derive(Debug)]
pub(super) struct Service {
    name: String,
    zones: Vec<String>,
}

/// The short names of the services that the file wants endpoints made for.
fn wanted(file: &EksCluster) -> BTreeSet<&str> {
    let private = (file.connectivity.private_cluster.iter()).filter(|it| it.create_endpoints);
    let has_pod_identity = file.has_auto_mode() || file.addons.iter().any(|it| it.name == AGENT);
    private
        .flat_map(|it| {
            REQUIRED
                .into_iter()
                .chain(has_pod_identity.then_some(POD_IDENTITY))
                .chain(it.additional_services.iter().map(String::as_str))
        })
        .collect()
}

/// `ecr.api` of `cn.com.amazonaws.cn-north-1.ecr.api`.
fn short_name<'a>(service: &'a str, region: &str) -> Option<&'a str> {
    Some(service.split_once(&format!(".{region}."))?.1)
}

/// The wanted services, by short name. Outside the standard partition, some names start with its
/// domain in reverse and some do not, so both are asked for.
pub(super) async fn services(aws: &Aws, file: &EksCluster) -> Result<BTreeMap<String, Service>> {
    let reversed = Vec::from_iter(aws.partition.domain().rsplit('.')).join(".");
    let prefixes = BTreeSet::from(["com.amazonaws", &reversed]);
    let wanted = wanted(file);
    let names = prefixes.iter().flat_map(|prefix| {
        wanted
            .iter()
            .map(move |it| format!("{prefix}.{}.{it}", aws.region))
    });
    // By filter, since naming an unknown service outright would fail the whole call.
    let describe = aws
        .ec2
        .describe_vpc_endpoint_services()
        .filters(filter("service-name", names));
    let (mut services, mut token) = (BTreeMap::new(), None);
    if wanted.is_empty() {
        return Ok(services);
    }
    loop {
        let page = describe
            .clone()
            .set_next_token(token)
            .send()
            .await
            .explain()?;
        for detail in page.service_details() {
            let name = detail.service_name().unwrap_or_default();
            let short = short_name(name, &aws.region).unwrap_or_default();
            let kind = if short == S3 {
                ServiceType::Gateway
            } else {
                ServiceType::Interface
            };
            if detail
                .service_type()
                .iter()
                .any(|it| it.service_type() == Some(&kind))
            {
                let (name, zones) = (name.to_owned(), detail.availability_zones().to_vec());
                services.insert(short.to_owned(), Service { name, zones });
            }
        }
        token = page.next_token.filter(|it| !it.is_empty());
        if token.is_none() {
            return Ok(services);
        }
    }
}

impl<'a> Draft<'a> {
    pub(super) fn add_endpoints(&mut self, layout: &mut Layout) {
        let wanted = wanted(self.file);
        let is_lacking =
            |short: &&str| !wanted.contains(short) && self.others_endpoints(short).next().is_none();
        layout.lacking_endpoints = REQUIRED.into_iter().filter(is_lacking).collect();
        if !wanted.is_empty() && layout.of_tier(Tier::Private).next().is_none() {
            let remedy = "Add some to `vpc.subnets.private`.";
            return self.error(FIELD, "needs private subnets for its endpoints", remedy);
        }
        let (mut endpoints, mut group) = (Vec::new(), None);
        for short in wanted {
            match self.survey.network.services.get(short) {
                Some(service) if short == S3 => {
                    endpoints.extend(self.add_gateway_endpoint(service, layout))
                }
                Some(service) => endpoints
                    .extend(self.add_interface_endpoint(short, service, layout, &mut group)),
                None => {
                    let message = format!("{} has no VPC endpoints for {short}", self.file.region);
                    self.error(
                        FIELD,
                        message,
                        "Do without that service, or choose another region.",
                    );
                }
            }
        }
        for place in &mut layout.places {
            place.endpoints.clone_from(&endpoints);
        }
    }

    /// The working endpoints that others have made for a service in the cluster's VPC.
    fn others_endpoints<'s>(
        &self,
        short: &'s str,
    ) -> impl Iterator<Item = &'a VpcEndpoint> + use<'a, 's> {
        let aws = self.aws;
        (self.survey.network.endpoints.iter())
            .filter(move |it| short_name(&it.service, &aws.region) == Some(short))
            .filter(move |it| it.works() && aws.marks::<VpcEndpoint>(&it.tags).is_none())
    }

    fn has_own_endpoint(&self, service: &Service) -> bool {
        let mut endpoints = self.survey.network.endpoints.iter();
        endpoints.any(|it| {
            it.service == service.name
                && it.works()
                && self.aws.marks::<VpcEndpoint>(&it.tags).is_some()
        })
    }

    /// Serves the private subnets' route tables, but for those that someone else's endpoint does.
    fn add_gateway_endpoint(
        &mut self,
        service: &Service,
        layout: &Layout,
    ) -> Option<Handle<VpcEndpoint>> {
        let served = BTreeSet::from_iter(self.others_endpoints(S3).flat_map(|it| &it.route_tables));
        let groups = self.file.node_groups.iter().flat_map(|it| &it.subnets);
        let named = Vec::from_iter(
            groups.chain(self.file.fargate.profiles.iter().flat_map(|it| &it.subnets)),
        );
        let is_in_use = |it: &&Place| {
            it.tier == Tier::Private
                || it.tier == Tier::Unlisted && named.iter().any(|name| it.answers_to(name))
        };
        let mut tables = Vec::new();
        for place in layout.places.iter().filter(is_in_use) {
            match (&place.route, self.route_table_of(place)) {
                (_, Some(live)) if served.contains(live.id()) => {}
                (Some(ours), _) => tables.push(Link::Ours(ours.clone())),
                (None, Some(live)) if !live.is_main => {
                    tables.push(Link::Existing(live.id().clone()))
                }
                (None, _) => {
                    let message = format!(
                        "the subnet {} uses the VPC's main route table, which Clusterwright does not change",
                        place.name
                    );
                    let remedy = "Associate it with a table of its own, or add an S3 gateway endpoint to the main one yourself.";
                    self.error(FIELD, message, remedy);
                }
            }
        }
        let is_needed = !tables.is_empty();
        let entrance = move |inputs: &Inputs<Aws>| {
            Entrance::Gateway(tables.iter().map(|it| it.id(inputs)).collect())
        };
        is_needed.then(|| self.add_endpoint(S3, service, layout, entrance))
    }

    fn add_interface_endpoint(
        &mut self,
        short: &str,
        service: &Service,
        layout: &Layout,
        group: &mut Option<Handle<HttpsGroup>>,
    ) -> Option<Handle<VpcEndpoint>> {
        let theirs = self
            .others_endpoints(short)
            .filter(|it| !it.is_gateway)
            .max_by_key(|it| it.private_dns);
        if let Some(theirs) = theirs.filter(|_| !self.has_own_endpoint(service)) {
            if !theirs.private_dns {
                let message = format!(
                    "the VPC's endpoint {} for {short} has no private DNS",
                    theirs.id()
                );
                self.warn(
                    FIELD,
                    message,
                    "Turn that on, unless a hosted zone of yours leads there.",
                );
            }
            return None;
        }
        // An endpoint takes one subnet in a zone.
        let offered = layout
            .of_tier(Tier::Private)
            .filter(|it| service.zones.contains(&it.zone));
        let mut subnets = BTreeMap::new();
        for place in offered {
            subnets
                .entry(place.zone.clone())
                .or_insert_with(|| place.subnet.clone());
        }
        if subnets.is_empty() {
            let message = format!(
                "{short} has endpoints only in {}, where the cluster has no private subnet",
                service.zones.join(", ")
            );
            self.error(FIELD, message, "Use one of those zones.");
        }
        let group = group
            .get_or_insert_with(|| self.add_endpoint_group(layout))
            .clone();
        let entrance = move |inputs: &Inputs<Aws>| {
            Entrance::Interfaces(
                subnets.values().map(|it| it.id(inputs)).collect(),
                inputs.id(&group),
            )
        };
        Some(self.add_endpoint(short, service, layout, entrance))
    }

    /// It admits the whole VPC, for all of which an endpoint takes over its service's name.
    fn add_endpoint_group(&mut self, layout: &Layout) -> Handle<HttpsGroup> {
        let existing = self.survey.network.existing_vpc.as_ref();
        if let Some(vpc) = existing.filter(|it| !it.has_dns) {
            let message = format!(
                "{} lacks DNS support or DNS hostnames, which its endpoints need",
                vpc.id
            );
            self.error(FIELD, message, "Turn both on.");
        }
        let mut ranges = BTreeSet::from_iter(existing.iter().flat_map(|it| it.cidrs.clone()));
        if let Network::New(network) = &self.file.network {
            ranges.insert(network.cidr.to_string());
            ranges.extend(
                self.live
                    .get::<Vpc>(keys::MAIN)
                    .iter()
                    .flat_map(|it| it.cidrs.clone()),
            );
        }
        self.add_https_group(keys::ENDPOINT_GROUP, &layout.vpc, ranges)
    }

    fn add_endpoint(
        &mut self,
        short: &str,
        service: &Service,
        layout: &Layout,
        entrance: impl Fn(&Inputs<Aws>) -> Entrance + Send + Sync + 'static,
    ) -> Handle<VpcEndpoint> {
        let (vpc, service, tags) = (
            layout.vpc.clone(),
            service.name.clone(),
            self.tags_named(short),
        );
        self.graph.add(short, move |inputs| VpcEndpointSpec {
            vpc: vpc.id(inputs),
            service: service.clone(),
            entrance: entrance(inputs),
            tags: tags.clone(),
        })
    }

    /// The live table of a place. Those of someone else's VPC are read only where they matter.
    pub(super) fn route_table_of(&self, place: &Place) -> Option<&'a RouteTable> {
        if let Some(ours) = &place.route {
            return self.live.get(&ours.key().name);
        }
        let (id, tables) = (place.id.as_ref()?, &self.survey.network.route_tables);
        let associated = tables.iter().find(|it| it.is_associated_with(id));
        associated.or_else(|| tables.iter().find(|it| it.is_main))
    }
}
