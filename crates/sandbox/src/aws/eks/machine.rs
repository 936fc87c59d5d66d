//! The instances that have become nodes, and when they are ready.

use super::cluster::Cluster;
use super::drain::Progress;
use super::node_group::NodeGroup;
use super::version::minor;
use super::{admission, admission_cni};
use crate::aws::boot::{Kubelet, Taint};
use crate::aws::catalog::PublicImage;
use crate::aws::ec2::instance::{Instance, State};
use crate::aws::tags;
use crate::aws::world::Scope;
use crate::provider::Machine;

/// Where an instance has joined, by ids.
pub(super) struct Membership {
    pub(super) cluster: String,
    pub(super) group: Option<String>,
    /// Set while a version update is replacing it.
    pub(super) drain: Option<Progress>,
}

/// An instance that has joined and not yet terminated.
pub(super) struct Node<'a> {
    id: &'a str,
    instance: &'a Instance,
    cluster: &'a Cluster,
    group: Option<&'a NodeGroup>,
}

pub(super) fn join_those_that_can(scope: &mut Scope) {
    let ec2 = &*scope.ec2;
    scope
        .eks
        .nodes
        .retain(|id, _| ec2.state_of(id) != State::Terminated);
    let outsiders = ec2.instances.iter().filter(|(id, instance)| {
        instance.state == State::Running && !scope.eks.nodes.contains_key(*id)
    });
    let joining = outsiders.filter_map(|(id, instance)| {
        let (cluster, group) = admission::admit(scope, id, instance).ok()?;
        Some((
            id.clone(),
            Membership {
                cluster: cluster.id.clone(),
                group: group.map(|group| group.id.clone()),
                drain: None,
            },
        ))
    });
    let joining: Vec<_> = joining.collect();
    scope.eks.nodes.extend(joining);
}

/// Why an instance is not a ready node, if it exists and is not.
pub(in crate::aws) fn node_problem(scope: &Scope, id: &str) -> Option<String> {
    let instance = scope.ec2.instances.get(id)?;
    let problem = match scope.eks.nodes.get(id) {
        Some(membership) => nodes(scope, &membership.cluster)
            .find(|node| node.id == id)?
            .readiness(scope)
            .err(),
        None => admission::admit(scope, id, instance).err(),
    };
    problem.map(str::to_owned)
}

pub(super) fn nodes<'a>(scope: &'a Scope, cluster: &'a str) -> impl Iterator<Item = Node<'a>> {
    let members = scope
        .eks
        .nodes
        .iter()
        .filter(move |(_, membership)| membership.cluster == cluster);
    members.filter_map(|(id, membership)| {
        Some(Node {
            id,
            instance: scope.ec2.instances.get(id)?,
            cluster: scope.eks.clusters.get(&membership.cluster)?,
            group: membership
                .group
                .as_ref()
                .and_then(|id| scope.eks.groups.get(id)),
        })
    })
}

pub(super) fn nodes_of<'a>(
    scope: &'a Scope,
    group: &'a NodeGroup,
) -> impl Iterator<Item = Node<'a>> {
    nodes(scope, &group.cluster).filter(|node| node.group.is_some_and(|each| each.id == group.id))
}

pub(super) fn ready_count(scope: &Scope, group: &NodeGroup) -> usize {
    let own = nodes_of(scope, group);
    own.filter(|node| node.readiness(scope).is_ok()).count()
}

pub(in crate::aws) fn machines(scope: &Scope, cluster: &str) -> Vec<Machine> {
    nodes(scope, cluster)
        .map(|node| node.machine(scope))
        .collect()
}

impl Node<'_> {
    /// It must run, be let in, and have a CNI that may manage its interfaces.
    pub(super) fn readiness(&self, scope: &Scope) -> Result<(), &'static str> {
        if self.instance.state != State::Running || scope.now < self.instance.booted {
            return Err("it is not running, or has not booted yet");
        }
        let own_role = admission::authenticate(scope, self.cluster, self.instance)?;
        // The control plane gives out the addresses of Windows pods.
        if self.instance.runs_windows() {
            return Ok(());
        }
        admission_cni::check(
            scope,
            self.cluster,
            &self.instance.private_dns_name,
            own_role,
        )
    }

    pub(super) fn is_running(&self) -> bool {
        self.instance.state == State::Running
    }

    pub(super) fn kubelet_minor(&self) -> u32 {
        self.instance
            .node_image
            .map_or(0, |image| minor(image.kubernetes()))
    }

    pub(super) fn runs_linux(&self) -> bool {
        !self.instance.runs_windows()
    }

    /// Its managed group, unless that has a custom image. Such a node has only what its user data says.
    fn bootstrapping_group(&self) -> Option<&NodeGroup> {
        self.group.filter(|group| !group.image.is_custom())
    }

    fn kubelet(&self) -> Option<&Kubelet> {
        self.instance
            .bootstrap
            .as_ref()
            .ok()
            .map(|bootstrap| &bootstrap.kubelet)
    }

    /// Those of its user data, and those that EKS keeps on a managed node.
    pub(super) fn taints(&self) -> Vec<Taint> {
        let mut taints = self
            .kubelet()
            .map(|kubelet| kubelet.taints.clone())
            .unwrap_or_default();
        for taint in self
            .bootstrapping_group()
            .iter()
            .flat_map(|group| &group.settings.taints)
        {
            let effect = taint.kubernetes_effect().to_owned();
            taints.retain(|known| (&known.0, &known.2) != (&taint.key, &effect));
            taints.push((
                taint.key.clone(),
                taint.value.clone().unwrap_or_default(),
                effect,
            ));
        }
        taints
    }

    fn machine(&self, scope: &Scope) -> Machine {
        let (instance, instance_type) = (self.instance, self.instance.instance_type);
        let mut labels = tags::from_pairs([
            ("kubernetes.io/hostname", &instance.private_dns_name),
            (
                "kubernetes.io/os",
                if self.runs_linux() {
                    "linux"
                } else {
                    "windows"
                },
            ),
            (
                "kubernetes.io/arch",
                if instance_type.architecture == "arm64" {
                    "arm64"
                } else {
                    "amd64"
                },
            ),
            ("node.kubernetes.io/instance-type", instance_type.name),
            ("topology.kubernetes.io/region", scope.region.name),
            ("topology.kubernetes.io/zone", &instance.zone.name),
            ("topology.k8s.aws/zone-id", &instance.zone.id),
        ]);
        labels.extend(
            self.kubelet()
                .into_iter()
                .flat_map(|kubelet| kubelet.labels.clone()),
        );
        let mut max_pods = instance_type.max_pods();
        if let Some(group) = self.bootstrapping_group() {
            labels.extend(tags::from_pairs([
                ("eks.amazonaws.com/nodegroup", &group.name),
                ("eks.amazonaws.com/capacityType", group.capacity_type),
                (
                    "eks.amazonaws.com/nodegroup-image",
                    instance.data.params().text("ImageId").unwrap_or_default(),
                ),
            ]));
            labels.extend(group.settings.labels.clone());
            max_pods = instance_type.managed_max_pods();
        }
        Machine {
            node_name: instance.private_dns_name.clone(),
            provider_id: format!("aws:///{}/{}", instance.zone.name, self.id),
            address: instance.private_ip.to_string(),
            labels,
            taints: self.taints(),
            cpus: instance_type.cpus,
            memory_mib: instance_type.memory_mib,
            max_pods: self
                .kubelet()
                .and_then(|kubelet| kubelet.max_pods)
                .unwrap_or(max_pods),
            ready: self.readiness(scope).is_ok(),
            kubelet_version: instance
                .node_image
                .map(PublicImage::kubelet_version)
                .unwrap_or_default(),
            drain: scope.eks.nodes[self.id].drain.map(Progress::order),
            own_kubelet: None,
        }
    }
}
