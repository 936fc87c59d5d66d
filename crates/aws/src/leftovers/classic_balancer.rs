//! Classic load balancers, which Services get by default.

use async_trait::async_trait;
use clusterwright_engine::{Found, Id, Resource, Result, Step};

use super::{is_made_by_cluster, left};
use crate::Aws;
use crate::account::{Explain, every_item};

#[derive(Debug, Clone)]
pub(crate) struct ClassicBalancer(Id<Self>);

#[async_trait]
impl Resource for ClassicBalancer {
    type Cloud = Aws;
    const KIND: &str = "classic-load-balancer";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(sweep) = &aws.sweep else {
            return Ok(Vec::new());
        };
        let elb = aws.elb();
        let all = every_item!(elb.describe_load_balancers()).await;
        let names: Vec<_> = (all.explain()?.into_iter())
            .filter(|balancer| balancer.vpc_id.as_ref() == Some(&sweep.vpc))
            .filter_map(|balancer| balancer.load_balancer_name)
            .collect();
        let mut found = Vec::new();
        for names in names.chunks(20) {
            let describe = elb
                .describe_tags()
                .set_load_balancer_names(Some(names.to_vec()));
            for tagged in describe.send().await.explain()?.tag_descriptions() {
                let tags = tagged.tags().iter();
                let tags = tags.map(|tag| (tag.key.clone(), tag.value.clone().unwrap_or_default()));
                let name = tagged
                    .load_balancer_name()
                    .filter(|_| is_made_by_cluster(aws, &tags.collect()));
                found.extend(name.map(|name| left(name, Self(Id::new(name)))));
            }
        }
        Ok(found)
    }

    fn id(&self) -> &Id<Self> {
        &self.0
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let delete = step
            .cloud()
            .elb()
            .delete_load_balancer()
            .load_balancer_name(&self.0);
        delete.send().await.unless_gone().map(drop)
    }
}
