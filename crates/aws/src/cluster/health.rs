//! How a cluster is doing, and waiting until its nodes are Ready.

use aws_sdk_eks::types::{AddonStatus, ClusterStatus};
use clusterwright_engine::{Change, Error, Event, Events, Inventory, Resource, Result};
use clusterwright_k8s::Node;
use clusterwright_nodes::{AddonHealth, GroupHealth, Health, NodeCloud};
use futures::future::try_join_all;

use crate::autoscaling::ScalingGroup;
use crate::ec2::LaunchTemplate;
use crate::eks::{Addon, Cluster, Member, NodeGroup};
use crate::{Aws, nodes};

impl Aws {
    /// Judges the cluster, if it has a control plane.
    pub async fn health(&self, live: &Inventory<Self>) -> Option<Health> {
        let cluster = live.get::<Cluster>(&self.cluster)?;
        let listing = self.nodes().await;
        let nodes = listing.as_deref().ok();
        let managed = live
            .all::<NodeGroup>()
            .flat_map(|(name, group)| group.members().iter().map(move |it| (name, it)));
        let mut node_groups =
            Vec::from_iter(managed.map(|(name, it)| health_of_managed(name, it, nodes)));
        for (name, group) in live.all::<ScalingGroup>() {
            let mut health = health_of_self_managed(name, group, live.get(name), nodes);
            if health.ready < Some(health.desired) {
                health.issues.extend(
                    group
                        .launch_failure(self)
                        .await
                        .unwrap_or_else(|error| Some(error.message)),
                );
            }
            node_groups.push(health);
        }
        let addon = |(name, addon): (&str, &Addon)| AddonHealth {
            name: name.to_owned(),
            status: addon.status.to_string(),
            version: addon.version.clone(),
            issues: addon.issues.clone(),
        };
        let is_whole =
            |group: &GroupHealth| group.status == "ACTIVE" && group.ready >= Some(group.desired);
        Some(Health {
            healthy: cluster.status == ClusterStatus::Active
                && node_groups.iter().all(is_whole)
                && live
                    .all::<Addon>()
                    .all(|(_, addon)| addon.status == AddonStatus::Active),
            status: cluster.status.to_string(),
            version: cluster.version.clone(),
            endpoint: cluster
                .endpoint
                .as_ref()
                .map(|endpoint| endpoint.url.clone()),
            issues: cluster.issues.clone(),
            warnings: Vec::new(),
            certificates_expire: None,
            node_groups,
            addons: live.all().map(addon).collect(),
            kubernetes_error: listing.err(),
        })
    }

    /// Waits until each group whose nodes these changes add or replace has as many Ready nodes as
    /// it should. If Kubernetes is out of reach, the cloud's word has to do, and a warning says so.
    pub async fn await_nodes(&self, changes: &[Change], events: &Events) -> Result<()> {
        let adds_nodes = |kind: &str, name: Option<&str>| {
            let fields = [
                "desiredCapacity",
                "launchTemplateVersion",
                "releaseVersion",
                "version",
                "nameInEks",
                "status",
            ];
            let mut changes = changes
                .iter()
                .filter(|it| it.kind == kind && name.is_none_or(|name| it.name == name));
            changes.any(|it| fields.iter().any(|field| it.touches(field)))
        };
        let mut managed = if adds_nodes(NodeGroup::KIND, None) {
            NodeGroup::list(self).await?
        } else {
            Vec::new()
        };
        managed.retain(|it| adds_nodes(NodeGroup::KIND, Some(&it.name)));
        let waits = managed.iter().map(|found| async move {
            let report = |text| {
                events.send(Event::Waiting(format!(
                    "waiting for {}: {text}",
                    found.name
                )))
            };
            let outcome =
                nodes::await_ready(self, &mut found.resource.current().clone(), &report).await;
            outcome.map_err(|error| Error {
                message: format!("node group {} lacks nodes, as {error}", found.name),
                ..error
            })
        });
        let mut unchecked = try_join_all(Vec::from_iter(waits))
            .await?
            .into_iter()
            .flatten()
            .next();
        // A self-managed group waits for its nodes in its own step.
        if unchecked.is_none() && adds_nodes(ScalingGroup::KIND, None) {
            unchecked = self.nodes().await.err();
        }
        if let Some(error) = unchecked {
            events.send(Event::Warning(format!(
                "The nodes were not checked, because {error}"
            )));
        }
        Ok(())
    }
}

fn health_of_managed(name: &str, group: &Member, nodes: Option<&[Node]>) -> GroupHealth {
    GroupHealth {
        name: name.to_owned(),
        managed: true,
        cloud_name: group.name.clone(),
        status: group.status.to_string(),
        instance_types: group.instance_types.clone(),
        image: group.release.clone(),
        ready: nodes.map(|nodes| group.ready(nodes)),
        desired: group.desired,
        min: group.min,
        max: group.max,
        issues: group.issues.clone(),
    }
}

fn health_of_self_managed(
    name: &str,
    group: &ScalingGroup,
    template: Option<&LaunchTemplate>,
    nodes: Option<&[Node]>,
) -> GroupHealth {
    let launched = template.and_then(|it| it.versions.get(&group.launch.version_number()?));
    let mut instance_types = match &group.launch.mix {
        Some(mix) => mix.types.clone(),
        None => Vec::from_iter(launched.and_then(|it| it.instance_type.clone())),
    };
    for instance in group.staying() {
        if !instance_types.contains(&instance.instance_type) {
            instance_types.push(instance.instance_type.clone());
        }
    }
    GroupHealth {
        name: name.to_owned(),
        managed: false,
        cloud_name: group.name.clone(),
        status: group.status().to_owned(),
        instance_types,
        image: launched.and_then(|it| it.machine.image.clone()),
        ready: nodes.map(|nodes| group.ready(nodes)),
        desired: group.size,
        min: group.min,
        max: group.max,
        issues: Vec::new(),
    }
}
