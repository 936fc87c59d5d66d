//! A cluster that kubeadm runs, on any cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use clusterwright_engine::{
    Change, Error, Event, Events, Graph, Inventory, Key, Record, Result, Scope, Step, Store,
};
use clusterwright_k8s::{Endpoint, Node};
use clusterwright_kubeadm::{
    self as kubeadm, CONTROL_PLANE, Cloud, SelfManaged, TEMPORARY_ACCESS, control_plane_key,
};
use clusterwright_nodes::{Cohort, Cost, Finding, Health, Obstacle, Size, Standing, Wishes};
use clusterwright_platform::Facts;
use clusterwright_spec::{AnySpec, Diagnostics, KubeadmCluster, KubernetesVersion, Spec};
use jiff::Timestamp;

use super::{Blueprint, Pins, Place, Provider, Teardown};
use crate::StoreUrl;
use crate::upgrade::Chore;

#[derive(Clone)]
pub(crate) struct Kubeadm<C> {
    pub(crate) cluster: SelfManaged<C>,
    /// Tells whether the resources that have the cluster's name are an EKS cluster's.
    pub(crate) holds_eks: fn(&Inventory<C>) -> bool,
}

pub(crate) struct Drawn<C> {
    blueprint: kubeadm::Blueprint<C>,
    cluster: SelfManaged<C>,
    live: Inventory<C>,
}

pub(crate) struct Remains<C> {
    cloud: C,
    live: Inventory<C>,
}

#[async_trait]
impl<C: Cloud> Provider for Kubeadm<C> {
    type Cloud = C;
    type Blueprint = Drawn<C>;
    type Teardown = Remains<C>;

    fn place(&self) -> Place<'_> {
        let cloud = self.cloud();
        Place {
            account: cloud.account(),
            region: cloud.region(),
            cluster: cloud.cluster(),
            caller: cloud.caller(),
        }
    }

    fn cloud(&self) -> &C {
        self.cluster.cloud()
    }

    fn with_wishes(&self, wishes: Wishes) -> Self {
        Self {
            cluster: self.cluster.with_wishes(wishes),
            holds_eks: self.holds_eks,
        }
    }

    fn default_store(&self) -> String {
        self.cloud().default_store()
    }

    async fn open_store(&self, url: &StoreUrl) -> Result<Arc<dyn Store>> {
        self.cluster.open_store(&url.to_string()).await
    }

    async fn observe(&self) -> Inventory<C> {
        self.cluster.observe().await
    }

    fn ensure_right_sort(&self, live: &Inventory<C>) -> Result<()> {
        if !(self.holds_eks)(live) {
            return Ok(());
        }
        Err(Error::invalid(format!("{} is an EKS cluster, not a self-managed one", self.place()))
            .remedy("It has been left alone. Use another name, or name it by its `ClusterConfig` file or with --provider eks."))
    }

    fn cluster_key(&self) -> Key {
        control_plane_key(self.cloud().cluster())
    }

    async fn blueprint(
        &self,
        spec: &AnySpec,
        live: &Inventory<C>,
        record: Option<&Record>,
    ) -> Result<Drawn<C>, Obstacle> {
        Ok(Drawn {
            blueprint: self
                .cluster
                .blueprint(self_managed(spec)?, live, record)
                .await?,
            cluster: self.cluster.clone(),
            live: live.clone(),
        })
    }

    fn field_behind(spec: &AnySpec, key: &Key, field: Option<&str>) -> Option<String> {
        SelfManaged::<C>::field_behind(&self_managed(spec).ok()?.cluster, key, field)
    }

    fn group_key(&self, spec: &AnySpec, group: &str) -> Option<Key> {
        if group == CONTROL_PLANE {
            return Some(self.cluster_key());
        }
        let mut pools = self_managed(spec).ok()?.cluster.pools.iter();
        pools.find(|it| it.name == group).map(|it| Key {
            kind: C::POOL_KIND.to_owned(),
            name: it.name.clone(),
        })
    }

    fn family(key: &Key, known: &BTreeSet<&Key>) -> Vec<Key> {
        let mut family = if key.kind == C::POOL_KIND {
            C::pool_keys(&key.name)
        } else {
            vec![key.clone()]
        };
        family.retain(|it| known.contains(it));
        family
    }

    async fn finish(cloud: &C, changes: &[Change], events: &Events) -> Result<()> {
        let has_nodes = |it: &Change| it.kind == CONTROL_PLANE || it.kind == C::POOL_KIND;
        if let Err(error) = cloud.forget_departed_nodes().await
            && changes.iter().any(has_nodes)
        {
            let remedy = error.remedy.as_deref().unwrap_or_default();
            let warning = format!("The nodes were not checked, because {error}. {remedy}");
            events.send(Event::Warning(warning.trim_end().to_owned()));
        }
        Ok(())
    }

    async fn endpoint(&self) -> Result<Option<Endpoint>> {
        self.cluster.endpoint().await
    }

    async fn health(&self, live: &Inventory<C>) -> Option<Health> {
        self.cluster.health(live).await
    }

    async fn newer_images(
        &self,
        spec: &AnySpec,
        live: &Inventory<C>,
    ) -> Result<BTreeMap<String, String>> {
        self.cloud()
            .newer_images(&self_managed(spec)?.cluster, live)
            .await
    }

    fn facts(&self, spec: &AnySpec, _: &Inventory<C>, _: &[&Key]) -> Facts {
        let ranges = self_managed(spec).map(|it| it.cluster.ranges).into_iter();
        let ranges = ranges.flat_map(|it| {
            [
                ("cluster.podCIDR", it.pods),
                ("cluster.serviceCIDR", it.services),
            ]
        });
        Facts {
            values: ranges
                .map(|(name, it)| (name.to_owned(), Some(it.to_string())))
                .collect(),
            adds_nodes: false,
        }
    }

    fn standing(&self, live: &Inventory<C>) -> Option<Standing> {
        self.cluster.standing(live)
    }

    fn cohorts(&self, spec: &AnySpec, live: &Inventory<C>, nodes: &[Node]) -> Vec<Cohort> {
        self_managed(spec)
            .map(|it| self.cluster.cohorts(&it.cluster, live, nodes))
            .unwrap_or_default()
    }

    async fn refusal_to_move(
        &self,
        _: &Inventory<C>,
        (from, to): (KubernetesVersion, KubernetesVersion),
        _: Timestamp,
    ) -> Result<Option<Error>> {
        Ok((to < from).then(|| {
            Error::invalid(format!("the cluster runs {from}, and kubeadm cannot take it back to {to}")).remedy(format!(
                "State {from} again. Or go back to the snapshot from before the upgrade with `clusterwright restore`, \
                 which loses all that was written since."
            ))
        }))
    }

    async fn findings(
        &self,
        spec: &AnySpec,
        _: &Inventory<C>,
        _: &[KubernetesVersion],
        _: &[(Key, KubernetesVersion)],
    ) -> Result<Vec<Finding>> {
        Ok(SelfManaged::<C>::findings(&self_managed(spec)?.cluster))
    }

    async fn do_chore(_: &Step<C>, _: &AnySpec, chore: Chore, _: KubernetesVersion) -> Result<()> {
        Err(Error::invalid(format!(
            "no cloud moves {chore} of a self-managed cluster"
        )))
    }

    async fn sizes(&self, live: &Inventory<C>) -> Vec<(Key, Result<Size>)> {
        SelfManaged::sizes(live)
    }

    async fn resize(step: &Step<C>, live: &Inventory<C>, size: Option<Size>) -> Result<()> {
        C::resize(step, live, size).await
    }

    fn control_plane_machines(live: &Inventory<C>) -> Option<usize> {
        Some(SelfManaged::control_plane_machines(live))
    }

    async fn stop_control_plane(step: &Step<C>) -> Result<()> {
        SelfManaged::stop_control_plane(step).await
    }

    async fn observe_teardown(&self, _: Pins) -> Result<Remains<C>> {
        let cluster = self.cluster.for_teardown();
        Ok(Remains {
            live: cluster.observe().await,
            cloud: cluster.cloud().clone(),
        })
    }

    async fn data_volumes(&self) -> Result<Vec<String>> {
        self.cloud().data_volumes().await
    }
}

fn self_managed(spec: &AnySpec) -> Result<&Spec<KubeadmCluster>> {
    match spec {
        AnySpec::Kubeadm(spec) => Ok(spec),
        AnySpec::Eks(_) => Err(Error::invalid(
            "the files describe an EKS cluster, and this is a self-managed one",
        )),
    }
}

#[async_trait]
impl<C: Cloud> Blueprint<C> for Drawn<C> {
    fn graph(&self) -> &Graph<C> {
        &self.blueprint.graph
    }

    fn live(&self) -> &Inventory<C> {
        &self.live
    }

    fn pins(&self) -> &Pins {
        &self.blueprint.pins
    }

    fn warnings(&self) -> &Diagnostics {
        &self.blueprint.warnings
    }

    fn cloud(&self) -> &C {
        &self.blueprint.cloud
    }

    fn needed_by(&self, _: &[Key]) -> Vec<Key> {
        let keys = self.graph().keys().chain(self.live.keys());
        keys.filter(|it| it.kind == TEMPORARY_ACCESS)
            .cloned()
            .collect()
    }

    async fn preflight(&self, spec: &AnySpec, changes: &[Change]) -> Vec<String> {
        let Ok(spec) = self_managed(spec) else {
            return Vec::new();
        };
        (self.cluster)
            .preflight(&spec.cluster, &self.live, &self.blueprint.outdated, changes)
            .await
    }
}

#[async_trait]
impl<C: Cloud> Teardown<C> for Remains<C> {
    fn inventory(&self) -> &Inventory<C> {
        &self.live
    }

    fn cloud(&self) -> &C {
        &self.cloud
    }

    fn pins(&self) -> Pins {
        Pins::new()
    }

    fn needs_pins(&self) -> bool {
        false
    }

    fn costs(&self) -> Vec<Cost> {
        SelfManaged::costs(&self.live)
    }

    fn next_scope(&self) -> Scope {
        SelfManaged::next_to_destroy(&self.live)
    }
}
