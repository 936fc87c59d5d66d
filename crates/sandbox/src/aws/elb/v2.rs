//! The API of application and network load balancers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::balancer::{self, Balancer, Flavour, Listener, Spec, Target};
use super::{Elb, TAGS, list, read_batch, target_group};
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::{self, Tags};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "CreateLoadBalancer",
        "Name Type Subnets SecurityGroups Scheme Tags",
        create,
    ),
    Operation::new(
        "DescribeLoadBalancers",
        "LoadBalancerArns Names Marker PageSize",
        describe_all,
    ),
    Operation::new("DeleteLoadBalancer", "LoadBalancerArn", delete),
    Operation::new(
        "CreateListener",
        "LoadBalancerArn Protocol Port DefaultActions.Type DefaultActions.TargetGroupArn",
        create_listener,
    ),
    Operation::new("DescribeTags", "ResourceArns", describe_tags),
    Operation::new("AddTags", "ResourceArns Tags", add_tags),
];

impl Elb {
    pub(super) fn with_arn(&self, arn: &str) -> Result<&Balancer, Fault> {
        self.balancers
            .get(arn)
            .filter(|balancer| balancer.spec.flavour != Flavour::Classic)
            .ok_or_else(|| balancer::not_found(arn))
    }

    fn tags_of(&mut self, arn: &str) -> Result<&mut Tags, Fault> {
        if arn.contains(":targetgroup/") {
            return self
                .target_groups
                .get_mut(arn)
                .map(|group| &mut group.tags)
                .ok_or_else(|| target_group::not_found(arn));
        }
        self.balancers
            .get_mut(arn)
            .map(|balancer| &mut balancer.tags)
            .ok_or_else(|| balancer::not_found(arn))
    }

    pub(super) fn add_tags(&mut self, arn: &str, params: Params) -> Result<(), Fault> {
        let tags = self.tags_of(arn)?;
        *tags = TAGS.merge(tags, TAGS.read_pairs(params, "Tags")?)?;
        Ok(())
    }
}

pub(super) fn describe(scope: &Scope, balancer: &Balancer) -> Value {
    let spec = &balancer.spec;
    let zones = spec
        .subnets
        .iter()
        .map(|id| json!({"ZoneName": scope.ec2.subnets[id].zone.name, "SubnetId": id}));
    json!({
        "LoadBalancerArn": balancer.arn,
        "LoadBalancerName": spec.name,
        "DNSName": balancer.dns_name,
        "Type": if spec.flavour == Flavour::Network { "network" } else { "application" },
        "Scheme": spec.scheme,
        "VpcId": balancer.vpc,
        "State": {"Code": if scope.now < balancer.active { "provisioning" } else { "active" }},
        "AvailabilityZones": zones.collect::<Value>(),
        "SecurityGroups": spec.security_groups,
        "IpAddressType": "ipv4",
        "CreatedTime": Protocol::iso_time(balancer.created),
    })
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let flavour = match params.one_of("Type", &["application", "network"])? {
        Some("network") => Flavour::Network,
        _ => Flavour::Application,
    };
    let arn = balancer::add(
        scope,
        Spec::read(params, "Name", flavour)?,
        BTreeMap::new(),
        TAGS.read_pairs(params, "Tags")?,
    )?;
    Ok(json!({"LoadBalancers": [describe(scope, &scope.elb.balancers[&arn])]}))
}

fn describe_all(scope: &mut Scope, params: Params) -> Reply {
    let elb = &*scope.elb;
    let by_arn = params
        .texts("LoadBalancerArns")
        .into_iter()
        .map(|arn| elb.with_arn(&arn));
    let by_name = params.texts("Names").into_iter().map(|name| {
        elb.named(&name, false)
            .ok_or_else(|| balancer::not_found(&name))
    });
    let mut balancers = by_arn.chain(by_name).collect::<Result<Vec<_>, _>>()?;
    if balancers.is_empty() {
        balancers.extend(
            elb.balancers
                .values()
                .filter(|balancer| balancer.spec.flavour != Flavour::Classic),
        );
    }
    list(
        params,
        "LoadBalancers",
        balancers
            .into_iter()
            .map(|balancer| (&balancer.arn, describe(scope, balancer))),
    )
}

/// Succeeds whether or not the balancer exists. Its listeners go with it; its target groups stay.
fn delete(scope: &mut Scope, params: Params) -> Reply {
    let arn = params.required("LoadBalancerArn")?;
    if scope.elb.with_arn(arn).is_ok() {
        balancer::remove(scope, arn);
    }
    Ok(json!({}))
}

fn create_listener(scope: &mut Scope, params: Params) -> Reply {
    let (arn, port) = (
        params.required("LoadBalancerArn")?,
        params.required_parsed("Port")?,
    );
    let balancer = scope.elb.with_arn(arn)?;
    let protocols: &[_] = if balancer.spec.flavour == Flavour::Network {
        &["TCP", "UDP", "TCP_UDP"]
    } else {
        &["HTTP"]
    };
    let protocol = params
        .one_of("Protocol", protocols)?
        .ok_or_else(|| Fault::invalid("A protocol must be specified"))?;
    let action = params
        .list("DefaultActions")
        .find(|action| action.text("Type") == Some("forward"));
    let group_arn = action
        .ok_or_else(|| Fault::not_modelled("listeners that do not forward"))?
        .required("TargetGroupArn")?;
    let group = scope
        .elb
        .target_groups
        .get(group_arn)
        .ok_or_else(|| target_group::not_found(group_arn))?;
    if group.spec.vpc != balancer.vpc {
        return Err(Fault::new(
            "InvalidConfigurationRequest",
            "The target group is in a different VPC than the load balancer",
        ));
    }
    let target = Target::Group(group_arn.to_owned());
    if balancer
        .listeners
        .get(&port)
        .is_some_and(|existing| existing.target != target)
    {
        return Err(Fault::new(
            "DuplicateListener",
            "A listener already exists on this port for this load balancer",
        ));
    }
    scope
        .elb
        .balancers
        .entry(arn.to_owned())
        .and_modify(|balancer| {
            balancer
                .listeners
                .insert(port, Listener { protocol, target });
        });
    Ok(json!({"Listeners": [{
        "ListenerArn": format!("{}/{port:016x}", arn.replace(":loadbalancer/", ":listener/")),
        "LoadBalancerArn": arn,
        "Port": port,
        "Protocol": protocol,
        "DefaultActions": [{"Type": "forward", "TargetGroupArn": group_arn}],
    }]}))
}

fn describe_tags(scope: &mut Scope, params: Params) -> Reply {
    let descriptions = read_batch(params, "ResourceArns")?.into_iter().map(|arn| {
        Ok(json!({"Tags": tags::to_pairs(scope.elb.tags_of(&arn)?), "ResourceArn": arn}))
    });
    Ok(json!({"TagDescriptions": descriptions.collect::<Reply>()?}))
}

fn add_tags(scope: &mut Scope, params: Params) -> Reply {
    for arn in read_batch(params, "ResourceArns")? {
        scope.elb.add_tags(&arn, params)?;
    }
    Ok(json!({}))
}
