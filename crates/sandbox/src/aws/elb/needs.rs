//! The permissions that the calls of both of Elastic Load Balancing's APIs need.

use super::Elb;
use crate::aws::need::{Need, Resource, requested_tags};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::wire::Params;

const SERVICE: &str = "elasticloadbalancing";
const ARN_PARAMETERS: [&str; 4] = [
    "LoadBalancerArn",
    "ListenerArn",
    "TargetGroupArn",
    "ResourceArns",
];
const CLASSIC_PARAMETERS: [&str; 2] = ["LoadBalancerName", "LoadBalancerNames"];

fn tags_at<'a>(elb: &'a Elb, arn: &str) -> Option<&'a Tags> {
    if let Ok((balancer, port)) = elb.locate_listener(arn) {
        return Some(&elb.balancers.get(&balancer)?.listeners.get(&port)?.tags);
    }
    let group = elb.target_groups.get(arn).map(|group| &group.tags);
    group.or(elb.balancers.get(arn).map(|balancer| &balancer.tags))
}

/// The ARN of what a call makes.
fn new_arn(scope: &Scope, action: &str, params: Params) -> Option<String> {
    let resource = match (action, params.text("Name")) {
        ("CreateLoadBalancer", Some(name)) => match params.text("Type") {
            Some("network") => format!("loadbalancer/net/{name}/*"),
            Some("gateway") => format!("loadbalancer/gwy/{name}/*"),
            _ => format!("loadbalancer/app/{name}/*"),
        },
        ("CreateLoadBalancer", None) => {
            format!("loadbalancer/{}", params.text("LoadBalancerName")?)
        }
        ("CreateTargetGroup", Some(name)) => format!("targetgroup/{name}/*"),
        ("CreateListener", _) => {
            let (_, balancer) = params
                .text("LoadBalancerArn")?
                .split_once(":loadbalancer/")?;
            format!("listener/{balancer}/*")
        }
        _ => return None,
    };
    Some(scope.arn(SERVICE, &resource))
}

pub(super) fn of(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let name = format!("{SERVICE}:{action}");
    if action.starts_with("Describe") {
        return vec![Need::anywhere(name)];
    }
    let created = new_arn(scope, action, params);
    let classic = CLASSIC_PARAMETERS
        .iter()
        .flat_map(|each| params.texts(each));
    let classic = classic.map(|name| scope.arn(SERVICE, &format!("loadbalancer/{name}")));
    let arns = ARN_PARAMETERS.iter().flat_map(|each| params.texts(each));
    let mut arns: Vec<_> = arns.chain(classic).collect();
    if arns.is_empty() {
        arns.push(created.clone().unwrap_or_else(|| "*".to_owned()));
    }
    let (tags, removed) = (requested_tags(params, "Tags"), params.texts("TagKeys"));
    let resources = arns
        .iter()
        .map(|arn| Resource::new(arn, tags_at(scope.elb, arn)));
    let mut needs: Vec<_> = resources
        .map(|resource| {
            Need::new(&name, resource)
                .tagging(&tags)
                .untagging(&removed)
        })
        .collect();
    if let Some(arn) = created.filter(|_| !tags.is_empty()) {
        let tagging = Need::new("elasticloadbalancing:AddTags", Resource::new(arn, None));
        needs.push(
            tagging
                .tagging(&tags)
                .with("elasticloadbalancing:CreateAction", action),
        );
    }
    if action == "CreateLoadBalancer" {
        let service = "elasticloadbalancing.amazonaws.com";
        needs.push(Need::linked_role(
            scope,
            service,
            "AWSServiceRoleForElasticLoadBalancing",
        ));
    }
    needs
}
