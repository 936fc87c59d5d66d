//! Application and network load balancers, and their target groups.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_sdk_elasticloadbalancingv2::Client;
use clusterwright_engine::{Found, Id, Resource, Result, Step};

use super::{is_made_by_cluster, left};
use crate::Aws;
use crate::account::{Explain, every_item};

#[derive(Debug, Clone)]
pub(crate) struct LoadBalancer(Id<Self>);

#[derive(Debug, Clone)]
pub(crate) struct TargetGroup {
    arn: Id<Self>,
    vpc: String,
}

/// Keeps those of the resources, given as ARN and name, whose tags mark them as the cluster's.
async fn made_by_cluster<R>(
    aws: &Aws,
    elb: &Client,
    mut names: BTreeMap<String, String>,
    make: impl Fn(Id<R>) -> R,
) -> Result<Vec<Found<R>>> {
    let mut found = Vec::new();
    for arns in Vec::from_iter(names.keys().cloned()).chunks(20) {
        let describe = elb.describe_tags().set_resource_arns(Some(arns.to_vec()));
        for tagged in describe.send().await.explain()?.tag_descriptions() {
            let tags = tagged.tags().iter();
            let tags = tags.filter_map(|tag| Some((tag.key.clone()?, tag.value.clone()?)));
            let arn = tagged
                .resource_arn()
                .filter(|_| is_made_by_cluster(aws, &tags.collect()));
            if let Some((arn, name)) = arn.and_then(|arn| names.remove_entry(arn)) {
                found.push(left(&name, make(Id::new(arn))));
            }
        }
    }
    Ok(found)
}

#[async_trait]
impl Resource for LoadBalancer {
    type Cloud = Aws;
    const KIND: &str = "load-balancer";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(sweep) = &aws.sweep else {
            return Ok(Vec::new());
        };
        let elb = aws.elbv2();
        let all = every_item!(elb.describe_load_balancers()).await;
        let names = (all.explain()?.into_iter())
            .filter(|balancer| balancer.vpc_id.as_ref() == Some(&sweep.vpc))
            .filter_map(|balancer| balancer.load_balancer_arn.zip(balancer.load_balancer_name));
        made_by_cluster(aws, &elb, names.collect(), Self).await
    }

    fn id(&self) -> &Id<Self> {
        &self.0
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step
            .cloud()
            .elbv2()
            .delete_load_balancer()
            .load_balancer_arn(&self.0);
        delete.send().await.unless_gone().map(drop)
    }
}

#[async_trait]
impl Resource for TargetGroup {
    type Cloud = Aws;
    const KIND: &str = "target-group";
    const OUTLIVES: &[&str] = &[LoadBalancer::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(sweep) = &aws.sweep else {
            return Ok(Vec::new());
        };
        let elb = aws.elbv2();
        let all = every_item!(elb.describe_target_groups()).await;
        let names = (all.explain()?.into_iter())
            .filter(|group| group.vpc_id.as_ref() == Some(&sweep.vpc))
            .filter_map(|group| group.target_group_arn.zip(group.target_group_name));
        made_by_cluster(aws, &elb, names.collect(), |arn| Self {
            arn,
            vpc: sweep.vpc.clone(),
        })
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        vec![&self.vpc]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step
            .cloud()
            .elbv2()
            .delete_target_group()
            .target_group_arn(&self.arn);
        delete.send().await.unless_gone().map(drop)
    }
}
