//! Updates of a node group: its settings in place, or its machines one batch at a time.

use std::collections::BTreeSet;

use serde_json::json;

use super::node_group::{NodeGroup, check_version};
use super::node_group_roll::Roll;
use super::node_group_settings::Scaling;
use super::update::{self, Subject};
use super::version::{Version, minor};
use super::{Eks, Status, in_use, invalid_request};
use crate::aws::autoscaling::{self, Source};
use crate::aws::durations::NODE_GROUP_UPDATE;
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::rest(
        "UpdateNodegroupConfig",
        "POST /clusters/{name}/node-groups/{nodegroupName}/update-config",
        "name nodegroupName labels taints scalingConfig updateConfig nodeRepairConfig \
         clientRequestToken",
        update_config,
    ),
    Operation::rest(
        "UpdateNodegroupVersion",
        "POST /clusters/{name}/node-groups/{nodegroupName}/update-version",
        "name nodegroupName version releaseVersion launchTemplate force clientRequestToken",
        update_version,
    ),
];

fn updatable<'a>(eks: &'a Eks, params: Params) -> Result<&'a NodeGroup, Fault> {
    let group = eks.group(params)?;
    match group.status {
        Status::Active => Ok(group),
        Status::CreateFailed => Err(invalid_request(
            "Nodegroup cannot be updated as it is currently not in Active State",
        )),
        _ => Err(in_use(
            "Nodegroup cannot be updated as it is currently not in Active State: it has an \
             operation in progress",
        )),
    }
}

fn change(scope: &mut Scope, id: &str, apply: impl FnOnce(&mut NodeGroup)) {
    if let Some(group) = scope.eks.groups.get_mut(id) {
        apply(group);
    }
}

fn update_config(scope: &mut Scope, params: Params) -> Reply {
    let group = updatable(scope.eks, params)?;
    let (settings, scaling) = (
        group.settings.clone().updated(params)?,
        Scaling::read(scope, params)?,
    );
    scaling.check(group.sizes(scope))?;
    let changes = [
        ("LabelsToAdd", "labels", "addOrUpdateLabels"),
        ("LabelsToRemove", "labels", "removeLabels"),
        ("TaintsToAdd", "taints", "addOrUpdateTaints"),
        ("TaintsToRemove", "taints", "removeTaints"),
        ("MinSize", "scalingConfig", "minSize"),
        ("MaxSize", "scalingConfig", "maxSize"),
        ("DesiredSize", "scalingConfig", "desiredSize"),
        ("MaxUnavailable", "updateConfig", "maxUnavailable"),
        (
            "MaxUnavailablePercentage",
            "updateConfig",
            "maxUnavailablePercentage",
        ),
        ("UpdateStrategy", "updateConfig", "updateStrategy"),
        ("NodeRepairEnabled", "nodeRepairConfig", "enabled"),
    ];
    let mut changes: Vec<_> = changes
        .map(|(kind, section, member)| (kind, params.0[section][member].clone()))
        .into();
    changes.push(("NodeRepairConfig", params.0["nodeRepairConfig"].clone()));
    if changes.iter().all(|(_, value)| value.is_null()) {
        return Err(Fault::invalid(
            "At least one setting must be specified to update the node group.",
        ));
    }
    let (id, scaling_group) = (group.id.clone(), group.scaling_group_name());
    let (ticket, reply) = update::begin(
        scope,
        params,
        Subject::NodeGroup(id.clone()),
        "ConfigUpdate",
        changes,
    )?;
    change(scope, &id, |group| group.status = Status::Updating);
    scope.after(NODE_GROUP_UPDATE, move |scope| {
        if let Some(current) = scope
            .autoscaling
            .groups
            .get(&scaling_group)
            .map(|group| group.sizes)
        {
            autoscaling::resize(scope, &scaling_group, scaling.over(current));
        }
        change(scope, &id, |group| {
            (group.settings, group.status) = (settings, Status::Active)
        });
        ticket.finish(scope.eks, Ok(()));
    });
    Ok(reply)
}

fn update_version(scope: &mut Scope, params: Params) -> Reply {
    let group = updatable(scope.eks, params)?;
    let cluster = &scope.eks.clusters[&group.cluster];
    let (version, force) = (read_version(scope, params, group)?, params.flag("force")?);
    let image = group.image.updated(scope, params, version)?;
    image.check(scope, cluster, group.capacity_type)?;
    let data = image
        .launch_data(&group.own_name(), cluster)
        .map_err(Fault::invalid)?;
    let template = group
        .own_template
        .as_ref()
        .and_then(|id| Some((id, scope.ec2.launch_templates.get_mut(id)?)));
    let name = group.scaling_group_name();
    let (Some((template_id, template)), Some(previous)) = (
        template,
        scope
            .autoscaling
            .groups
            .get(&name)
            .map(|group| group.source.clone()),
    ) else {
        return Err(invalid_request(
            "The launch template that EKS made for the node group was not found.",
        ));
    };
    if image.revision() != group.image.revision() {
        let (version, spot) = (
            template.add_version(data, None, scope.now),
            group.capacity_type == "SPOT",
        );
        let source = Source::managed(scope, template_id, version, &image.instance_types, spot);
        scope
            .autoscaling
            .groups
            .entry(name.clone())
            .and_modify(|group| group.source = source);
    }
    let scaling_group = &scope.autoscaling.groups[&name];
    let zones: BTreeSet<_> = group
        .subnets
        .iter()
        .filter_map(|id| scope.ec2.subnets.get(id))
        .map(|subnet| &subnet.zone.id)
        .collect();
    let batch = group.settings.max_unavailable(scaling_group.sizes.desired);
    let surge = scaling_group
        .outdated()
        .len()
        .min(batch.max(2 * zones.len()));
    let changes = vec![
        ("Version", json!(version.name)),
        ("ReleaseVersion", json!(image.release)),
        (
            "LaunchTemplateName",
            json!(image.template.as_ref().map(|template| &template.name)),
        ),
        ("LaunchTemplateVersion", json!(image.revision().1)),
    ];
    let (id, scaling_group) = (group.id.clone(), group.scaling_group_name());
    let (ticket, reply) = update::begin(
        scope,
        params,
        Subject::NodeGroup(id.clone()),
        "VersionUpdate",
        changes,
    )?;
    change(scope, &id, |group| group.status = Status::Updating);
    let roll = Roll {
        group: id,
        scaling_group,
        ticket,
        image,
        previous,
        batch,
        surge,
        force,
        failure: None,
    };
    roll.start(scope);
    Ok(reply)
}

/// The cluster's version, or one that the request names: the group's own, or that of a rollback.
fn read_version(
    scope: &Scope,
    params: Params,
    group: &NodeGroup,
) -> Result<&'static Version, Fault> {
    let cluster = &scope.eks.clusters[&group.cluster];
    let own = Some(group.image.version).filter(|it| minor(it.name) < minor(cluster.version.name));
    let mut others = own.into_iter().chain(cluster.rollback_version(scope.now));
    match others.find(|it| params.text("version") == Some(it.name)) {
        Some(version) => Ok(version),
        None => check_version(params, cluster).map(|()| cluster.version),
    }
}
