//! What `destroy` must know beyond an empty graph.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_sdk_eks::types::ClusterStatus;
use clusterwright_engine::{Catalogue, Event, Events, Inventory, Pace, Resource, Result, Scope};
use serde_json::{Value, json};

use super::{keys, standalone_kinds};
use crate::Aws;
use crate::account::Explain;
use crate::ec2::{Address, LaunchTemplate, NatGateway, RouteTable, Vpc, filter};
use crate::eks::{Cluster, NodeGroup};
use crate::iam::Role;
use crate::leftovers::{
    ClassicBalancer, FargateProfile, LoadBalancer, NetworkInterface, SecurityGroup, Sweep,
    TargetGroup,
};

/// The VPC that the cluster ran in. Once the cluster is gone, nothing else names someone else's.
const VPC_PIN: &str = "vpc";

/// How long controllers get to remove their load balancers before these are swept instead.
const CONTROLLER_PATIENCE: Duration = Duration::from_mins(2);

/// Everything that goes when the cluster does.
pub struct Teardown {
    /// Clients that know where to look for leftovers, and that drain no node.
    pub aws: Aws,
    /// The cluster's resources, and those that its software made.
    pub inventory: Inventory<Aws>,
    /// What to keep in the record, and give back next time.
    pub pins: BTreeMap<String, Value>,
}

impl Aws {
    /// Reads everything that `destroy` would delete.
    pub async fn observe_teardown(&self, mut pins: BTreeMap<String, Value>) -> Teardown {
        let mut inventory = standalone_kinds()
            .with::<FargateProfile>()
            .observe(self)
            .await;
        let ours = inventory
            .get::<Vpc>(keys::MAIN)
            .map(|vpc| vpc.id().to_string());
        let cluster = inventory.get::<Cluster>(&self.cluster);
        if let Some(vpc) = cluster.and_then(|cluster| cluster.vpc.as_ref()) {
            pins.insert(VPC_PIN.to_owned(), json!(vpc));
        }
        let pinned = pins.get(VPC_PIN).and_then(Value::as_str).map(str::to_owned);
        let mut aws = self.clone();
        aws.destroying = true;
        aws.sweep = pinned.or(ours.clone()).map(|vpc| Sweep {
            is_ours: ours.as_ref() == Some(&vpc),
            vpc,
        });
        let leftovers = Catalogue::default()
            .with::<ClassicBalancer>()
            .with::<LoadBalancer>()
            .with::<TargetGroup>()
            .with::<NetworkInterface>()
            .with::<SecurityGroup>();
        inventory.extend(leftovers.observe(&aws).await);
        Teardown {
            aws,
            inventory,
            pins,
        }
    }

    /// The volumes that Kubernetes made for claims. They hold data, so they are never deleted.
    pub async fn data_volumes(&self) -> Result<Vec<String>> {
        let describe = (self.ec2.describe_volumes())
            .filters(filter(
                &format!("tag:kubernetes.io/cluster/{}", self.cluster),
                ["owned"],
            ))
            .filters(filter("status", ["available"]));
        let volumes: Vec<_> = describe
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .explain()?;
        Ok(volumes
            .into_iter()
            .filter_map(|volume| volume.volume_id)
            .collect())
    }
}

impl Teardown {
    /// Whether it is known where to look for leftovers.
    pub fn has_found_vpc(&self) -> bool {
        self.aws.sweep.is_some()
    }

    /// What to delete before looking again. While the cluster lives, its controllers and its
    /// departing nodes can leave more behind, so leftovers and what they block must wait.
    pub fn next_scope(&self) -> Scope {
        const UNAFFECTED: [&str; 7] = [
            Address::KIND,
            Cluster::KIND,
            LaunchTemplate::KIND,
            NatGateway::KIND,
            NodeGroup::KIND,
            Role::KIND,
            RouteTable::KIND,
        ];
        if self.cluster().is_none() {
            return Scope::Cluster;
        }
        let keys = self
            .inventory
            .keys()
            .filter(|key| UNAFFECTED.contains(&key.kind.as_str()));
        Scope::Keys(keys.cloned().collect())
    }

    /// Lets the cluster's controllers remove their load balancers, and the DNS names and rules that
    /// only they know of. Whatever they do not manage in time is swept later.
    pub async fn release_load_balancers(&self, events: &Events) {
        if self
            .cluster()
            .is_none_or(|cluster| cluster.status != ClusterStatus::Active)
        {
            return;
        }
        let release = async {
            let kubernetes = self.aws.kubernetes().await?;
            let pace = Pace::polling();
            loop {
                let remaining = kubernetes.delete_load_balanced().await?;
                if remaining.is_empty() || pace.waited() >= CONTROLLER_PATIENCE {
                    return Result::<()>::Ok(());
                }
                events.send(Event::Waiting(format!(
                    "waiting for Kubernetes to remove {}",
                    remaining.join(", ")
                )));
                pace.pause().await;
            }
        };
        if let Err(error) = release.await {
            events.send(Event::Warning(format!(
                "Load balancers are deleted through AWS alone, because {error}"
            )));
        }
    }

    fn cluster(&self) -> Option<&Cluster> {
        self.inventory.get(&self.aws.cluster)
    }
}
