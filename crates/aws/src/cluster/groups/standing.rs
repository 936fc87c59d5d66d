//! How one of the controller's groups stands in the cloud.

use std::collections::BTreeSet;

use clusterwright_engine::{Inventory, Resource};
use clusterwright_rollout::MachineId;
use clusterwright_spec::Spec;

use crate::Aws;
use crate::autoscaling::ScalingGroup;
use crate::cluster::keys;
use crate::ec2::LaunchTemplate;
use crate::eks::{GROUP_LABEL, NodeGroup};
use crate::iam::Role;

/// What a group's status tells of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GroupStanding {
    /// Whether it has been made.
    pub exists: bool,
    /// The least and the most that it may have, unless it has no machines of its own.
    pub bounds: Option<(u32, u32)>,
    /// How many nodes it should have, in weights.
    pub size: u32,
    /// Which nodes are its.
    pub members: Members,
    /// The ids of the machines that are not as its document says.
    pub outdated: BTreeSet<String>,
    /// The name of its Auto Scaling group.
    pub scaling_group: Option<String>,
    /// The name and the version of the launch template that it launches.
    pub template: Option<(String, String)>,
    /// The name of the launch configuration that it launches instead.
    pub launch_configuration: Option<String>,
    /// The ARN of its role.
    pub role: Option<String>,
    /// `normal`, `spot` or `mixed`.
    pub lifecycle: Option<String>,
}

/// How a group's nodes are told from others.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Members {
    /// It has none of its own.
    #[default]
    None,
    /// By their machines' ids, each given with its weight.
    Machines(Vec<(String, u32)>),
    /// By this value of [`Self::LABEL`].
    Labelled(String),
}

impl Members {
    /// The label that EKS gives a managed group's nodes.
    pub const LABEL: &str = GROUP_LABEL;
}

impl GroupStanding {
    pub(super) fn of(
        group: &str,
        spec: Option<&Spec>,
        live: &Inventory<Aws>,
        outdated: Vec<MachineId>,
        supplied: &BTreeSet<String>,
    ) -> Self {
        let stated = spec.and_then(|it| it.cluster.node_groups.first());
        let own_role = [keys::node_role(group), keys::fargate_role(group)]
            .iter()
            .find_map(|it| live.get::<Role>(it));
        let template = live.get::<LaunchTemplate>(group).map(|it| it.name.clone());
        let lifecycle = stated.map(|it| {
            it.labels
                .get("instancemgr.keikoproj.io/lifecycle")
                .map_or("normal", String::as_str)
        });
        let common = Self {
            exists: live
                .part(&super::family(group))
                .keys()
                .any(keys::is_instance_group),
            role: supplied
                .first()
                .cloned()
                .or(own_role.map(|it| it.id().to_string())),
            lifecycle: lifecycle.map(str::to_owned),
            ..Self::default()
        };
        if let Some(it) = live.get::<ScalingGroup>(group) {
            return Self {
                bounds: Some((it.min, it.max)),
                size: it.size,
                members: Members::Machines(
                    it.staying().map(|it| (it.id.clone(), it.weight)).collect(),
                ),
                outdated: outdated.into_iter().map(|it| it.0).collect(),
                scaling_group: Some(it.name.clone()),
                template: template.zip(it.launch.version.clone()),
                launch_configuration: it.launch_configuration.clone(),
                ..common
            };
        }
        let Some(it) = live.get::<NodeGroup>(group).map(NodeGroup::current) else {
            return common;
        };
        Self {
            bounds: Some((it.min, it.max)),
            size: it.desired,
            members: Members::Labelled(it.name.clone()),
            scaling_group: it.scaling_group.clone(),
            template: template.zip(it.template_version.map(|it| it.to_string())),
            role: Some(it.role.to_string()),
            ..common
        }
    }
}
