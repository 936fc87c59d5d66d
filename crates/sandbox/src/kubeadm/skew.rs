//! Which versions can run beside each other, in kubeadm's words.

use super::header::minor;
use super::machine::Machine;
use super::world::World;

/// How many minor versions a kubelet may trail an API server by.
const MAX_SKEW: u32 = 3;

impl World {
    /// Gives each cluster the version of its oldest API server that serves, if any does.
    pub(super) fn assess_versions(&mut self) {
        for index in 0..self.clusters.len() {
            let serving = self.control_plane(index).filter(|it| it.serves);
            if let Some(oldest) = serving.min_by_key(|it| it.header.minor()) {
                self.clusters[index].version = oldest.header.minor_version();
            }
        }
    }

    pub(super) fn check_control_plane_version(
        &self,
        machine: &Machine,
        cluster: usize,
    ) -> Result<(), String> {
        let oldest = self
            .control_plane(cluster)
            .map(|it| it.header.minor())
            .min();
        // With none running, the data is still that of the version that served last.
        let current = oldest.unwrap_or_else(|| minor(&self.clusters[cluster].version));
        let own = machine.header.minor();
        if own > current + 1 {
            return Err(format!(
                "this version of kubeadm only supports deploying clusters with the control plane \
                 version >= 1.{}.0. Current version: v1.{current}.0",
                own - 1
            ));
        }
        if oldest.is_some_and(|oldest| own < oldest) {
            return Err(format!(
                "Kubernetes version is greater than kubeadm version. Please consider to upgrade \
                 kubeadm. Kubernetes version: 1.{current}.0. Kubeadm version: 1.{own}.x"
            ));
        }
        Ok(())
    }

    pub(super) fn check_worker_version(
        &self,
        machine: &Machine,
        cluster: usize,
    ) -> Result<(), String> {
        let (own, version) = (machine.header.minor(), machine.header.kubelet_version());
        for server in self
            .control_plane(cluster)
            .filter(|it| it.serves)
            .map(|it| it.header.minor())
        {
            if own > server {
                return Err(format!(
                    "the kubelet version is higher than the control plane version. This is not a \
                     supported version skew. Kubelet version: {version:?} Control plane version: \
                     \"1.{server}\""
                ));
            }
            if own + MAX_SKEW < server {
                return Err(format!(
                    "Kubelet version {version:?} is lower than kubeadm can support. Please upgrade kubelet"
                ));
            }
        }
        Ok(())
    }

    /// The members' machines whose API server runs, ready or not.
    fn control_plane(&self, cluster: usize) -> impl Iterator<Item = &Machine> {
        let etcd = &self.clusters[cluster].etcd;
        self.machines.values().filter(move |machine| {
            let data = machine.seat.as_ref().map(|seat| &seat.data);
            machine.listens_on(machine.header.api_port)
                && data.is_some_and(|it| it.cluster == cluster && etcd.member(&it.member).is_some())
        })
    }
}
