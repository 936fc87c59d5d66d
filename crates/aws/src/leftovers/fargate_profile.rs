//! Fargate profiles, which only others make. They are listed because one would block the cluster's
//! deletion, and that must be said before anything else has been deleted.

use async_trait::async_trait;
use clusterwright_engine::{Error, Found, Id, Ownership, Resource, Result, Step};

use crate::Aws;
use crate::account::Explain;

#[derive(Debug, Clone)]
pub(crate) struct FargateProfile {
    name: Id<Self>,
    cluster: String,
}

#[async_trait]
impl Resource for FargateProfile {
    type Cloud = Aws;
    const KIND: &str = "fargate-profile";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let list = aws.eks.list_fargate_profiles().cluster_name(&aws.cluster);
        let names = list
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .unless_gone()?;
        let found = |name: String| Found {
            resource: Self {
                name: Id::new(&name),
                cluster: aws.cluster.clone(),
            },
            ownership: Ownership::Foreign,
            name,
        };
        Ok(names.into_iter().flatten().map(found).collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.name
    }

    fn uses(&self) -> Vec<&str> {
        vec![&self.cluster]
    }

    async fn delete(&self, _: &Step<Aws>) -> Result<()> {
        Err(Error::invalid("Clusterwright deletes no Fargate profile"))
    }
}
