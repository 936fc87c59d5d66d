//! The cloud as its Kubernetes clusters see it.

use super::world::Scope;
use super::{AwsCloud, eks, elb};
use crate::provider::{
    BalancedService, CniRoles, ControlPlane, FargateProfile, HostedCluster, KubernetesUser,
    Machine, ManagedAddon, NodeRole, Provider,
};

impl AwsCloud {
    fn in_region_of<T>(&self, cluster: &str, act: impl FnOnce(&mut Scope) -> T) -> Option<T> {
        let world = &mut self.up_to_date().world;
        let mut regions = world.regions_in_use().into_iter();
        let region =
            regions.find(|region| world.scope(region).eks.clusters.contains_key(cluster))?;
        Some(act(&mut world.scope(region)))
    }

    pub(super) fn in_each_region<T>(&self, mut act: impl FnMut(&mut Scope) -> T) -> Vec<T> {
        let world = &mut self.up_to_date().world;
        let regions = world.regions_in_use().into_iter();
        regions
            .map(|region| act(&mut world.scope(region)))
            .collect()
    }
}

impl Provider for AwsCloud {
    fn clusters(&self) -> Vec<HostedCluster> {
        self.in_each_region(|scope| eks::hosted_clusters(scope))
            .concat()
    }

    fn control_plane_started(&self, cluster: &str, outcome: Result<ControlPlane, String>) {
        self.in_region_of(cluster, |scope| {
            eks::control_plane_started(scope, cluster, outcome)
        });
    }

    fn set_serving_version(&self, cluster: &str, version: &str) {
        self.in_region_of(cluster, |scope| {
            eks::set_serving_version(scope, cluster, version)
        });
    }

    fn report_drain(&self, cluster: &str, node: &str, is_empty: bool) {
        self.in_region_of(cluster, |scope| {
            eks::report_drain(scope, cluster, node, is_empty)
        });
    }

    fn set_fargate_versions(&self, cluster: &str, versions: &[String]) {
        self.in_region_of(cluster, |scope| {
            if let Some(cluster) = scope.eks.clusters.get_mut(cluster) {
                cluster.fargate_versions = versions.to_vec();
            }
        });
    }

    fn machines(&self, cluster: &str) -> Vec<Machine> {
        self.in_region_of(cluster, |scope| eks::machines(scope, cluster))
            .unwrap_or_default()
    }

    fn authenticate(&self, cluster: &str, token: &str) -> Option<KubernetesUser> {
        self.in_region_of(cluster, |scope| eks::authenticate(scope, cluster, token))?
    }

    fn ensure_load_balancer(
        &self,
        cluster: &str,
        service: &BalancedService,
    ) -> Result<String, String> {
        self.in_region_of(cluster, |scope| {
            elb::ensure_for_service(scope, cluster, service)
        })
        .ok_or_else(|| format!("there is no cluster {cluster}"))?
        .map_err(|fault| fault.message)
    }

    fn delete_load_balancer(&self, _cluster: &str, service: &BalancedService) -> bool {
        // The balancer is named after the Service's UID, and may have outlived its cluster.
        !self
            .in_each_region(|scope| elb::delete_for_service(scope, service))
            .contains(&false)
    }

    fn set_balancer_members(
        &self,
        cluster: &str,
        service: &BalancedService,
        provider_ids: &[String],
    ) {
        self.in_region_of(cluster, |scope| {
            elb::set_members(scope, service, provider_ids)
        });
    }

    fn set_role_mappings(&self, cluster: &str, map_roles: &str) {
        self.in_region_of(cluster, |scope| {
            eks::set_role_mappings(scope, cluster, map_roles)
        });
    }

    fn set_user_mappings(&self, cluster: &str, map_users: &str, map_accounts: &str) {
        self.in_region_of(cluster, |scope| {
            if let Some(cluster) = scope.eks.clusters.get_mut(cluster) {
                cluster.set_user_mappings(map_users, map_accounts);
            }
        });
    }

    fn set_cni_roles(&self, cluster: &str, roles: &CniRoles) {
        self.in_region_of(cluster, |scope| eks::set_cni_roles(scope, cluster, roles));
    }

    fn managed_node_roles(&self, cluster: &str) -> Vec<NodeRole> {
        self.in_region_of(cluster, |scope| eks::managed_node_roles(scope, cluster))
            .unwrap_or_default()
    }

    fn fargate_roles(&self, cluster: &str) -> Vec<String> {
        self.in_region_of(cluster, |scope| scope.eks.clusters[cluster].fargate_roles())
            .unwrap_or_default()
    }

    fn fargate_profiles(&self, cluster: &str) -> Vec<FargateProfile> {
        self.in_region_of(cluster, |scope| {
            scope.eks.clusters[cluster].scheduled_profiles(scope.region.name)
        })
        .unwrap_or_default()
    }

    fn managed_addons(&self, cluster: &str) -> Vec<ManagedAddon> {
        self.in_region_of(cluster, |scope| {
            scope.eks.clusters[cluster].managed_addons()
        })
        .unwrap_or_default()
    }
}
