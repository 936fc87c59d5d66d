//! The CloudFormation stacks that go on describing what has been adopted.

use clusterwright_engine::Result;
use clusterwright_spec::Tags;
use serde::Serialize;

use super::Adoption;
use crate::account::{Explain, every_item};
use crate::cluster::Estate;

/// CloudFormation puts it on most of what it makes.
const STACK_TAG: &str = "aws:cloudformation:stack-name";

/// A stack whose deletion would take some of the cluster with it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stack {
    /// Its name.
    pub name: String,
    /// Such as `CREATE_COMPLETE`.
    pub status: String,
}

impl Estate {
    /// In an order in which they can be retired: the others import from the cluster's own.
    pub async fn stacks(&self, adoption: &Adoption) -> Result<Vec<Stack>> {
        let tags = adoption
            .acquisitions
            .iter()
            .map(|it| &it.had)
            .chain([&self.cluster.tags]);
        let named = Vec::from_iter(tags.filter_map(|it| it.get(STACK_TAG)));
        let all: Vec<_> = every_item!(self.aws.cloudformation().describe_stacks())
            .await
            .explain()?;
        let stack = |it: aws_sdk_cloudformation::types::Stack| {
            let tags = Tags::from_iter(
                it.tags()
                    .iter()
                    .filter_map(|it| it.key.clone().zip(it.value.clone())),
            );
            let name = it
                .stack_name
                .filter(|it| self.is_eksctls(&tags) || named.contains(&it))?;
            Some(Stack {
                name,
                status: it.stack_status?.to_string(),
            })
        };
        let mut stacks = Vec::from_iter(all.into_iter().filter_map(stack));
        let own = format!("eksctl-{}-cluster", self.aws.cluster);
        stacks.sort_by_key(|it| (it.name == own, it.name.clone()));
        Ok(stacks)
    }
}
