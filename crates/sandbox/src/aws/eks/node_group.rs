//! Managed node groups: their description, and the calls that create and delete them.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::cluster_config::from_ec2;
use super::image::Image;
use super::node_group_settings::{Scaling, Settings};
use super::node_group_template::CAPACITY_BLOCK;
use super::{Issue, Status, in_use, list_names, node_group_lifecycle, read_name, tagging};
use crate::aws::Quota;
use crate::aws::autoscaling::{Group, Sizes};
use crate::aws::durations::NODE_GROUP_CREATE;
use crate::aws::ec2::subnet;
use crate::aws::service::{Operation, Reply};
use crate::aws::tags::Tags;
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::rest(
        "CreateNodegroup",
        "POST /clusters/{name}/node-groups",
        "name nodegroupName nodeRole subnets scalingConfig instanceTypes amiType capacityType \
         diskSize launchTemplate version releaseVersion labels taints updateConfig \
         nodeRepairConfig tags clientRequestToken",
        create,
    ),
    Operation::rest(
        "DescribeNodegroup",
        "GET /clusters/{name}/node-groups/{nodegroupName}",
        "name nodegroupName",
        describe,
    ),
    Operation::rest(
        "ListNodegroups",
        "GET /clusters/{name}/node-groups",
        "name maxResults nextToken",
        list,
    ),
    Operation::rest(
        "DeleteNodegroup",
        "DELETE /clusters/{name}/node-groups/{nodegroupName}",
        "name nodegroupName",
        delete,
    ),
];

pub(super) struct NodeGroup {
    pub(super) id: String,
    /// The cluster's id.
    pub(super) cluster: String,
    pub(super) name: String,
    pub(super) arn: String,
    pub(super) status: Status,
    pub(super) issue: Option<Issue>,
    pub(super) role_arn: String,
    pub(super) subnets: Vec<String>,
    pub(super) capacity_type: &'static str,
    pub(super) image: Image,
    pub(super) settings: Settings,
    pub(super) tags: Tags,
    /// The earliest moment at which it can become active.
    pub(super) due: SystemTime,
    /// EKS's own launch template, once it exists.
    pub(super) own_template: Option<String>,
    /// They hold whenever there is no Auto Scaling group.
    initial_sizes: Sizes,
    created: SystemTime,
}

impl NodeGroup {
    pub(super) fn scaling_group_name(&self) -> String {
        format!("eks-{}-{}", self.name, self.id)
    }

    /// The name of the launch template and instance profile that EKS makes for it.
    pub(super) fn own_name(&self) -> String {
        format!("eks-{}", self.id)
    }

    pub(super) fn scaling_group<'a>(&self, scope: &'a Scope) -> Option<&'a Group> {
        scope.autoscaling.groups.get(&self.scaling_group_name())
    }

    pub(super) fn sizes(&self, scope: &Scope) -> Sizes {
        self.scaling_group(scope)
            .filter(|_| self.status != Status::Deleting)
            .map_or(self.initial_sizes, |group| group.sizes)
    }

    pub(super) fn describe(&self, scope: &Scope) -> Value {
        let (cluster, sizes) = (&scope.eks.clusters[&self.cluster], self.sizes(scope));
        let (image, settings) = (&self.image, &self.settings);
        json!({
            "nodegroupName": self.name,
            "nodegroupArn": self.arn,
            "clusterName": cluster.name,
            "version": image.version.name,
            "releaseVersion": image.release,
            "createdAt": Protocol::epoch_time(self.created),
            "status": self.status,
            "capacityType": self.capacity_type,
            "scalingConfig": {
                "minSize": sizes.min,
                "maxSize": sizes.max,
                "desiredSize": sizes.desired,
            },
            "instanceTypes": (!image.listed_types.is_empty()).then_some(&image.listed_types),
            "subnets": self.subnets,
            "amiType": image.ami_type,
            "nodeRole": self.role_arn,
            "labels": settings.labels,
            "taints": (!settings.taints.is_empty()).then_some(&settings.taints),
            "resources": self.own_template.as_ref().map(|_| json!({
                "autoScalingGroups": [{"name": self.scaling_group_name()}],
            })),
            "diskSize": image.disk_size,
            "health": {"issues": self.issue.as_slice()},
            "updateConfig": settings.update_config,
            "nodeRepairConfig": settings.repair_config,
            "launchTemplate": image.describe_template(),
            "tags": self.tags,
        })
    }
}

/// Checks that a request's `version`, if it has one, is the cluster's.
pub(super) fn check_version(params: Params, cluster: &Cluster) -> Result<(), Fault> {
    match params.text("version") {
        Some(version) if version != cluster.version.name => Err(Fault::invalid(format!(
            "Nodegroup Kubernetes version should be equal to Cluster kubernetes version {}",
            cluster.version.name
        ))),
        _ => Ok(()),
    }
}

fn check_role(scope: &Scope, arn: &str) -> Result<(), Fault> {
    let role = scope.iam.propagated_role(arn, scope.now);
    let role =
        role.ok_or_else(|| Fault::invalid(format!("The provided nodeRole {arn} does not exist")))?;
    let principal = format!("ec2.{}", scope.region.domain());
    if !role.trusts("Service", &principal, scope.now) {
        return Err(Fault::invalid(format!(
            "Following required service principals [{principal}] were not found in the trust \
             relationships of nodeRole {arn}"
        )));
    }
    Ok(())
}

fn read_subnets(scope: &Scope, params: Params, cluster: &Cluster) -> Result<Vec<String>, Fault> {
    let subnets = params.texts("subnets");
    subnets
        .first()
        .ok_or_else(|| Fault::invalid("Subnets are required"))?;
    for id in &subnets {
        subnet::KIND.require(scope, id).map_err(from_ec2)?;
        if scope.ec2.subnets[id].zone.local {
            return Err(Fault::invalid(format!(
                "The subnet {id} is in a Local Zone, where managed node groups are not supported."
            )));
        }
        if scope.ec2.subnets[id].vpc != cluster.vpc {
            return Err(Fault::invalid(format!(
                "Subnets specified must belong to the VPC: {}",
                cluster.vpc
            )));
        }
    }
    Ok(subnets)
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let (cluster, name) = (
        scope.eks.cluster(params)?,
        read_name(params, "nodegroupName", 63)?,
    );
    if cluster.status != Status::Active {
        return Err(cluster.not_active());
    }
    if scope.eks.group(params).is_ok() {
        return Err(in_use(format!(
            "NodeGroup already exists with name {name} and cluster name {}",
            cluster.name
        )));
    }
    check_version(params, cluster)?;
    let (subnets, image) = (
        read_subnets(scope, params, cluster)?,
        Image::read(scope, params, cluster.version)?,
    );
    let (settings, initial_sizes) = (
        Settings::read(params)?,
        Scaling::read(scope, params)?.initial()?,
    );
    let capacity_type = params
        .one_of("capacityType", &["ON_DEMAND", "SPOT", CAPACITY_BLOCK])?
        .unwrap_or("ON_DEMAND");
    image.check(scope, cluster, capacity_type)?;
    let (role_arn, tags) = (params.required("nodeRole")?, tagging::read(params)?);
    check_role(scope, role_arn)?;
    if scope.quotas.is_full(
        Quota::NodeGroupsPerCluster,
        scope.eks.groups_of(&cluster.id).count(),
    ) {
        return Err(Fault::new(
            "ResourceLimitExceededException",
            "The maximum number of node groups for this cluster has been reached.",
        ));
    }
    let id = scope.ids.uuid();
    let group = NodeGroup {
        id: id.clone(),
        cluster: cluster.id.clone(),
        name: name.to_owned(),
        arn: scope.arn("eks", &format!("nodegroup/{}/{name}/{id}", cluster.name)),
        status: Status::Creating,
        issue: None,
        role_arn: role_arn.to_owned(),
        subnets,
        capacity_type,
        image,
        settings,
        tags,
        due: scope.deadline(NODE_GROUP_CREATE),
        own_template: None,
        initial_sizes,
        created: scope.now,
    };
    node_group_lifecycle::begin(scope, group);
    describe(scope, params)
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    Ok(json!({"nodegroup": scope.eks.group(params)?.describe(scope)}))
}

fn list(scope: &mut Scope, params: Params) -> Reply {
    let groups = scope.eks.groups_of(&scope.eks.cluster(params)?.id);
    list_names(params, "nodegroups", groups.map(|group| &group.name))
}

fn delete(scope: &mut Scope, params: Params) -> Reply {
    let group = scope.eks.group(params)?;
    match group.status {
        Status::Updating => {
            return Err(in_use(format!(
                "Nodegroup {} currently has an update in progress",
                group.name
            )));
        }
        Status::Deleting => {}
        _ => node_group_lifecycle::begin_deletion(scope, group.id.clone()),
    }
    describe(scope, params)
}
