//! A self-managed cluster on EC2.
//!
//! `survey`, `existing` and `image` ask the account about what the file names or leaves open.
//! `drawing` builds the graph from their answers, with `site`, `roles` and `pool`. `seats` makes the
//! control plane's machines, and `sort` tells such a cluster from an EKS one.

mod drawing;
mod existing;
mod image;
mod pool;
mod roles;
mod seats;
mod site;
mod sort;
mod stranger;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use clusterwright_bootstrap::kubeadm as boot;
use clusterwright_engine::{Catalogue, Inventory, Key, Ownership, Resource, Result, Step, Store};
use clusterwright_k8s::Node;
use clusterwright_kubeadm::{Cloud, Context, Design, PoolState};
use clusterwright_nodes::{Obstacle, Size};
use clusterwright_spec::{KubeadmCluster, Provider, Tags};

pub use self::sort::{holds_eks, holds_self_managed};
use self::stranger::Stranger;
use crate::Aws;
use crate::account::{Explain, every_item};
use crate::autoscaling::ScalingGroup;
use crate::ec2::{
    Address, FILTER_LIMIT, Firewall, InternetGateway, LaunchTemplate, NatGateway, RouteTable,
    Subnet, TemporaryAccess, Vpc, filter,
};
use crate::elb::{Balancer, PUBLIC, Targets};
use crate::iam::{InstanceProfile, Role};
use crate::nodes::Campaign;

/// The name of the VPC, its gateways and the machines' firewall. EKS clusters use no such key.
const MACHINES: &str = "machines";
/// The name of the public balancer's firewall.
const API: &str = "api";

/// The states of an instance that is not being deleted.
const EXISTING: [&str; 4] = ["pending", "running", "stopping", "stopped"];

/// What the console shows for a part of the cluster.
fn named(aws: &Aws, part: &str) -> Tags {
    [("Name".to_owned(), format!("{}-{part}", aws.cluster))].into()
}

#[async_trait]
impl Cloud for Aws {
    const VENDOR: boot::Cloud = boot::Cloud::Ec2;
    const POOL_KIND: &str = ScalingGroup::KIND;

    const CHARGED: &[(&str, &str)] = &[
        (Balancer::KIND, "load balancers"),
        (NatGateway::KIND, "NAT gateways"),
        (Address::KIND, "public addresses"),
    ];

    fn account(&self) -> &str {
        Self::account(self)
    }

    fn caller(&self) -> &str {
        Self::caller(self)
    }

    fn region(&self) -> &str {
        &self.region
    }

    fn cluster(&self) -> &str {
        &self.cluster
    }

    fn context(&self) -> &Context {
        &self.context
    }

    fn in_context(&self, context: Context) -> Self {
        let mut aws = self.for_campaign(Campaign::around(Arc::clone(&context.campaign)));
        (aws.wishes, aws.budgets) = (context.wishes.clone(), context.budgets);
        (aws.runs_kubeadm, aws.destroying) = (true, context.is_destroying);
        aws.context = context;
        aws
    }

    fn default_store(&self) -> String {
        Self::default_store(self)
    }

    async fn open_store(&self, location: &str) -> Result<(Arc<dyn Store>, String)> {
        self.open_bucket_anywhere(location).await
    }

    async fn observe(&self) -> Inventory<Self> {
        let catalogue = (Catalogue::default().with::<Vpc>())
            .with::<Subnet>()
            .with::<InternetGateway>()
            .with::<Address>()
            .with::<NatGateway>()
            .with::<RouteTable>()
            .with::<Firewall>()
            .with::<TemporaryAccess>()
            .with::<Role>()
            .with::<InstanceProfile>()
            .with::<Targets>()
            .with::<Balancer>()
            .with::<LaunchTemplate>()
            .with::<ScalingGroup>()
            .with::<Stranger>();
        let mut inventory = catalogue.observe(self).await;
        sort::look_for_eks(self, &mut inventory).await;
        inventory
    }

    async fn draw(&self, design: &mut Design<'_, Self>) -> Result<(), Obstacle> {
        if let Some(survey) = Box::pin(survey::Survey::take(self, design)).await? {
            drawing::draw(self, design, survey);
        }
        Ok(())
    }

    async fn public_endpoint(&self) -> Result<Option<(String, u16)>> {
        let found = Balancer::find(self, PUBLIC).await?;
        let ours = found.filter(|it| it.ownership != Ownership::Foreign);
        Ok(ours.and_then(|it| Some((it.resource.host.clone(), it.resource.port()?))))
    }

    fn pools(live: &Inventory<Self>) -> Vec<PoolState> {
        let groups = live.all::<ScalingGroup>();
        groups
            .map(|(name, it)| pool::state(live, name, it))
            .collect()
    }

    async fn launch_failure(&self, pool: &str, live: &Inventory<Self>) -> Result<Option<String>> {
        match live.get::<ScalingGroup>(pool) {
            Some(group) => group.launch_failure(self).await,
            None => Ok(None),
        }
    }

    async fn resize(step: &Step<Self>, live: &Inventory<Self>, size: Option<Size>) -> Result<()> {
        Self::resize(step, live, size).await
    }

    fn pool_keys(pool: &str) -> Vec<Key> {
        vec![
            Key::of::<ScalingGroup>(pool),
            Key::of::<LaunchTemplate>(pool),
        ]
    }

    fn field_behind(cluster: &KubeadmCluster, key: &Key, field: Option<&str>) -> Option<String> {
        let has_own_network = cluster.provider == Provider::Ec2 { subnets: None };
        let path = match (key.kind.as_str(), field) {
            (ScalingGroup::KIND | LaunchTemplate::KIND, _) => {
                &cluster.pools.iter().find(|it| it.name == key.name)?.field
            }
            (Vpc::KIND | Subnet::KIND, _) => "spec.network.cidr",
            (Targets::KIND, Some("port")) => "spec.access.apiPort",
            (Balancer::KIND, _) if has_own_network => "spec.provider.ec2.zones",
            (Balancer::KIND | Targets::KIND, _) | (Firewall::KIND, Some("vpc")) => {
                "spec.provider.ec2.subnets"
            }
            (Firewall::KIND, _) => "spec.access",
            _ => return None,
        };
        Some(path.to_owned())
    }

    async fn machines_of(&self, nodes: &[Node]) -> Result<BTreeSet<String>> {
        let mut existing = BTreeSet::new();
        for nodes in nodes.chunks(FILTER_LIMIT - EXISTING.len()) {
            let describe = (self.ec2.describe_instances())
                .filters(filter("instance-id", nodes.iter().map(|it| &it.machine)))
                .filters(filter("instance-state-name", EXISTING));
            let reservations: Vec<_> = every_item!(describe).await.explain()?;
            let instances = reservations
                .into_iter()
                .flat_map(|it| it.instances)
                .flatten();
            existing.extend(instances.filter_map(|it| it.instance_id));
        }
        Ok(existing)
    }

    async fn newer_images(
        &self,
        cluster: &KubeadmCluster,
        live: &Inventory<Self>,
    ) -> Result<BTreeMap<String, String>> {
        image::newer(self, cluster, live).await
    }

    async fn data_volumes(&self) -> Result<Vec<String>> {
        Self::data_volumes(self).await
    }
}
