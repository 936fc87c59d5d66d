//! What an EKS cluster tells its platform.

use std::collections::BTreeMap;

use clusterwright_engine::{Inventory, Key, Resource};

use crate::Aws;
use crate::eks::Cluster;
use crate::iam::Role;

impl Aws {
    /// By the names that references have. `planned` is what may be yet to come.
    pub fn facts(
        &self,
        live: &Inventory<Self>,
        planned: &[&Key],
    ) -> BTreeMap<String, Option<String>> {
        let cluster = live.get::<Cluster>(&self.cluster);
        let own = [
            (
                "vpc",
                cluster.and_then(|it| it.vpc.as_ref()).map(String::from),
            ),
            ("oidcIssuer", cluster.and_then(|it| it.issuer.clone())),
            (
                "serviceCIDR",
                cluster.and_then(|it| it.service_cidr.clone()),
            ),
            (
                "securityGroup",
                cluster.and_then(|it| it.own_security_group.clone()),
            ),
        ];
        let roles = live
            .keys()
            .chain(planned.iter().copied())
            .filter(|it| it.kind == Role::KIND);
        let roles = roles.map(|key| {
            (
                format!("roles.{}", key.name),
                live.get::<Role>(&key.name).map(|it| it.id().to_string()),
            )
        });
        roles
            .chain(own.map(|(name, value)| (format!("cluster.{name}"), value)))
            .collect()
    }
}
