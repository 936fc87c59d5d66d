//! Shows self-managed clusters to the sandbox's Kubernetes, beside those that a cloud hosts.

use std::sync::Arc;

use super::SimulatedMachines;
use super::cluster::ID_PREFIX;
use super::world::World;
use crate::provider::{
    BalancedService, CniRoles, ControlPlane, EtcdHistory, FargateProfile, HostedCluster,
    KubernetesUser, Machine, ManagedAddon, NodeRole, Provider,
};

struct SideBySide {
    own: SimulatedMachines,
    cloud: Arc<dyn Provider>,
}

impl SimulatedMachines {
    /// A provider of both these machines' clusters and the cloud's own.
    pub fn beside(&self, cloud: Arc<dyn Provider>) -> Arc<dyn Provider> {
        Arc::new(SideBySide {
            own: self.clone(),
            cloud,
        })
    }

    fn with_cluster<T>(&self, id: &str, act: impl FnOnce(&mut World, usize) -> T) -> Option<T> {
        if !id.starts_with(ID_PREFIX) {
            return None;
        }
        let mut worlds = self.lock();
        let (index, world) = worlds
            .iter_mut()
            .find_map(|world| Some((world.clusters.iter().position(|it| it.id == id)?, world)))?;
        Some(act(world, index))
    }
}

/// The cloud has no cluster with a self-managed one's id, and so nothing to say about it.
impl Provider for SideBySide {
    fn clusters(&self) -> Vec<HostedCluster> {
        let mut clusters = self.cloud.clusters();
        let worlds = self.own.synced();
        let own = worlds.iter().flat_map(|world| &world.clusters);
        clusters.extend(own.filter(|it| !it.is_gone).map(|it| it.hosted()));
        clusters
    }

    fn control_plane_started(&self, cluster: &str, outcome: Result<ControlPlane, String>) {
        let own = self.own.with_cluster(cluster, |world, index| {
            world.clusters[index].programs = Some(outcome.clone().map(|it| it.endpoint));
        });
        own.unwrap_or_else(|| self.cloud.control_plane_started(cluster, outcome));
    }

    fn set_serving_version(&self, cluster: &str, version: &str) {
        self.cloud.set_serving_version(cluster, version);
    }

    fn report_drain(&self, cluster: &str, node: &str, is_empty: bool) {
        self.cloud.report_drain(cluster, node, is_empty);
    }

    fn set_fargate_versions(&self, cluster: &str, versions: &[String]) {
        self.cloud.set_fargate_versions(cluster, versions);
    }

    fn machines(&self, cluster: &str) -> Vec<Machine> {
        let own = self
            .own
            .with_cluster(cluster, |world, index| world.kubelets(index));
        own.unwrap_or_else(|| self.cloud.machines(cluster))
    }

    fn cluster_at(&self, host: &str, port: u16) -> Option<String> {
        self.own.up_to_date().iter().find_map(|world| {
            Some(
                world.clusters[world.reach_as_operator(host, port)?]
                    .id
                    .clone(),
            )
        })
    }

    fn authenticate_certificate(&self, cluster: &str, pem: &str) -> Option<KubernetesUser> {
        self.own.with_cluster(cluster, |world, index| {
            world.clusters[index].authority.identify(pem, world.clock)
        })?
    }

    fn etcd_history(&self, cluster: &str) -> EtcdHistory {
        let own = self.own.with_cluster(cluster, |world, index| {
            world.clusters[index].history.clone()
        });
        own.unwrap_or_default()
    }

    fn authenticate(&self, cluster: &str, token: &str) -> Option<KubernetesUser> {
        self.cloud.authenticate(cluster, token)
    }

    fn ensure_load_balancer(
        &self,
        cluster: &str,
        service: &BalancedService,
    ) -> Result<String, String> {
        self.cloud.ensure_load_balancer(cluster, service)
    }

    fn delete_load_balancer(&self, cluster: &str, service: &BalancedService) -> bool {
        self.cloud.delete_load_balancer(cluster, service)
    }

    fn set_balancer_members(&self, cluster: &str, service: &BalancedService, members: &[String]) {
        self.cloud.set_balancer_members(cluster, service, members);
    }

    fn set_role_mappings(&self, cluster: &str, map_roles: &str) {
        self.cloud.set_role_mappings(cluster, map_roles);
    }

    fn managed_node_roles(&self, cluster: &str) -> Vec<NodeRole> {
        self.cloud.managed_node_roles(cluster)
    }

    fn fargate_roles(&self, cluster: &str) -> Vec<String> {
        self.cloud.fargate_roles(cluster)
    }

    fn set_user_mappings(&self, cluster: &str, map_users: &str, map_accounts: &str) {
        self.cloud
            .set_user_mappings(cluster, map_users, map_accounts);
    }

    fn set_cni_roles(&self, cluster: &str, roles: &CniRoles) {
        self.cloud.set_cni_roles(cluster, roles);
    }

    fn managed_addons(&self, cluster: &str) -> Vec<ManagedAddon> {
        let own = self
            .own
            .with_cluster(cluster, |world, index| world.clusters[index].addons());
        own.unwrap_or_else(|| self.cloud.managed_addons(cluster))
    }

    fn fargate_profiles(&self, cluster: &str) -> Vec<FargateProfile> {
        self.cloud.fargate_profiles(cluster)
    }
}
