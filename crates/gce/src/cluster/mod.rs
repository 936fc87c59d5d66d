//! A whole cluster on Compute Engine.
//!
//! `survey` and `site` ask the project about what the file names or leaves open, and `drawing`
//! builds the graph from their answers.

mod drawing;
mod kept;
mod site;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use clusterwright_bootstrap::kubeadm as boot;
use clusterwright_engine::{
    Catalogue, Error, Inventory, Key, Ownership, Resource, Result, Step, Store,
};
use clusterwright_k8s::{Kubernetes, Node};
use clusterwright_kubeadm::{self as kubeadm, CONTROL_PLANE, Cloud, Context, Design, PoolState};
use clusterwright_nodes::{Campaign, NodeCloud, Obstacle, Size};
use clusterwright_spec::{KubeadmCluster, MachineImage};

use crate::Gce;
use crate::balancer::{BackendService, ForwardingRule, HealthCheck, InstanceGroup, PUBLIC};
use crate::identity::{BucketAccess, ServiceAccount};
use crate::machines::{Architecture, Image};
use crate::network::{Address, Firewall, Network, Router, Subnet, TemporaryAccess};
use crate::pool::{Group, Templates};
use crate::project::{in_zones, leaf, text};

/// How many names one listing's filter is given.
const NAMES_AT_ONCE: usize = 25;

#[async_trait]
impl Cloud for Gce {
    const VENDOR: boot::Cloud = boot::Cloud::Gce;
    const POOL_KIND: &str = Group::KIND;

    const CHARGED: &[(&str, &str)] = &[
        (ForwardingRule::KIND, "forwarding rules"),
        (Router::KIND, "Cloud NAT gateways"),
        (Address::KIND, "reserved addresses"),
    ];

    fn account(&self) -> &str {
        &self.project
    }

    fn caller(&self) -> &str {
        &self.caller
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
        Self {
            context,
            ..self.clone()
        }
    }

    fn default_store(&self) -> String {
        format!("gs://{}", self.default_bucket())
    }

    /// Cloud Storage has one endpoint for all regions, so the bucket's own is never needed.
    async fn open_store(&self, location: &str) -> Result<(Arc<dyn Store>, String)> {
        Ok((self.open_bucket(location), self.region.clone()))
    }

    /// What stands in the way of a deletion is not listed: Compute Engine's refusal names it.
    async fn observe(&self) -> Inventory<Self> {
        let catalogue = (Catalogue::default().with::<Network>())
            .with::<Subnet>()
            .with::<Router>()
            .with::<Firewall>()
            .with::<TemporaryAccess>()
            .with::<ServiceAccount>()
            .with::<Address>()
            .with::<HealthCheck>()
            .with::<InstanceGroup>()
            .with::<BackendService>()
            .with::<ForwardingRule>()
            .with::<Templates>()
            .with::<Group>();
        let mut inventory = catalogue.observe(self).await;
        let gce = Self {
            sighted_store: inventory.owners().first().map(|it| it.store.clone()),
            ..self.clone()
        };
        inventory.extend(
            Catalogue::default()
                .with::<BucketAccess>()
                .observe(&gce)
                .await,
        );
        inventory
    }

    async fn draw(&self, design: &mut Design<'_, Self>) -> Result<(), Obstacle> {
        if let Some(survey) = survey::Survey::take(self, design).await? {
            drawing::draw(self, design, survey);
        }
        Ok(())
    }

    async fn public_endpoint(&self) -> Result<Option<(String, u16)>> {
        let mut rules = ForwardingRule::list(self).await?.into_iter();
        let public = rules.find(|it| it.name == PUBLIC && it.ownership != Ownership::Foreign);
        Ok(public.and_then(|it| Some((it.resource.address, it.resource.port?))))
    }

    fn pools(live: &Inventory<Self>) -> Vec<PoolState> {
        (live
            .all::<Group>()
            .map(|(name, it)| it.state(live.get(name))))
        .collect()
    }

    async fn launch_failure(&self, pool: &str, live: &Inventory<Self>) -> Result<Option<String>> {
        match live.get::<Group>(pool) {
            Some(group) => group.launch_failure(self).await,
            None => Ok(None),
        }
    }

    async fn resize(step: &Step<Self>, live: &Inventory<Self>, size: Option<Size>) -> Result<()> {
        match live.get::<Group>(&step.key().name) {
            Some(group) => group.resize(step, size).await,
            None => Ok(()),
        }
    }

    fn pool_keys(pool: &str) -> Vec<Key> {
        vec![Key::of::<Group>(pool), Key::of::<Templates>(pool)]
    }

    fn field_behind(cluster: &KubeadmCluster, key: &Key, field: Option<&str>) -> Option<String> {
        let path = match (key.kind.as_str(), field) {
            (Group::KIND, Some("zones")) => "spec.provider.gce.zones",
            (Group::KIND | Templates::KIND, _) => {
                &cluster.pools.iter().find(|it| it.name == key.name)?.field
            }
            (Subnet::KIND, _) => "spec.network.cidr",
            (Address::KIND, Some("subnet")) => "spec.provider.gce.subnet",
            (Firewall::KIND, _) => "spec.access",
            _ => return None,
        };
        Some(path.to_owned())
    }

    async fn machines_of(&self, nodes: &[Node]) -> Result<BTreeSet<String>> {
        let is_name = |it: &&str| it.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        let names = Vec::from_iter(nodes.iter().map(|it| it.machine.as_str()).filter(is_name));
        let mut existing = BTreeSet::new();
        for names in names.chunks(NAMES_AT_ONCE) {
            let instances =
                in_zones!(self, instances, format!("name eq '{}'", names.join("|"))).await?;
            existing.extend(instances.into_iter().filter_map(|it| it.name));
        }
        // A group knows of a deletion first, and of a machine that it is making again.
        for group in Group::list(self).await? {
            for member in group.resource.members {
                match member.is_staying() {
                    true => existing.insert(member.name),
                    false => existing.remove(&member.name),
                };
            }
        }
        existing.retain(|it| names.contains(&it.as_str()));
        Ok(existing)
    }

    async fn newer_images(
        &self,
        cluster: &KubeadmCluster,
        live: &Inventory<Self>,
    ) -> Result<BTreeMap<String, String>> {
        let pools = cluster
            .pools
            .iter()
            .map(|it| (it.name.as_str(), &it.machine));
        let mut newer = BTreeMap::new();
        for (name, settings) in
            Vec::from_iter(pools.chain([(CONTROL_PLANE, &cluster.control_plane.machine)]))
        {
            let Some(in_use) = kept::image(self, live, name) else {
                continue;
            };
            let wanted = match settings.image.clone() {
                Some(named) => Some(named),
                None => (Image::find(self, in_use)
                    .await?
                    .and_then(|it| it.architecture))
                .map(Architecture::usual_image),
            };
            if let Some(MachineImage::Newest(family)) = wanted
                && let Some(newest) = Image::find(self, &family)
                    .await?
                    .filter(|it| it.link != in_use)
            {
                newer.insert(name.to_owned(), newest.link);
            }
        }
        Ok(newer)
    }

    /// Such a disk does not say whose it is, so only those that our machines have mounted are found.
    async fn data_volumes(&self) -> Result<Vec<String>> {
        let mut disks = in_zones!(self, disks, "name eq 'pvc-.*'").await?;
        disks.retain(|disk| disk.users.iter().any(|it| self.part_of(leaf(it)).is_some()));
        Ok(disks.iter().map(|it| text(&it.name).to_owned()).collect())
    }
}

#[async_trait]
impl NodeCloud for Gce {
    fn campaign(&self) -> &Campaign {
        &self.context.campaign
    }

    async fn connect_to_kubernetes(&self) -> Result<Kubernetes> {
        kubeadm::connect_to_kubernetes(self).await
    }

    async fn patience(&self, _: &Error) -> Result<Duration> {
        Ok(kubeadm::patience())
    }

    async fn forget_departed_nodes(&self) -> Result<()> {
        kubeadm::forget_departed_nodes(self).await
    }
}
