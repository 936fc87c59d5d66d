//! instance-manager's `InstanceGroup`.
//!
//! Where a field is wrong, these functions go on with a stand-in, and `load` discards the result.

mod boot;
mod eks;
mod fargate;
mod launch;
mod managed;
mod metadata;
mod paths;
mod purchase;
mod references;
mod scaling;
mod schema;
mod strategy;
mod structural;
mod volumes;

use self::metadata::Annotations;
pub(crate) use self::metadata::full_name;
pub(crate) use self::paths::paths_for;
pub(crate) use self::schema::SCHEMA;
use self::strategy::Follower;
pub use self::structural::structural_schema;
use crate::group::ClusterFacts;
use crate::reader::{Field, Reader, require_unique};
use crate::rules::aws;
use crate::{FargateProfile, InstanceGroupName, NodeGroup};

const EKS: &str = "eks";
const MANAGED: &str = "eks-managed";
const FARGATE: &str = "eks-fargate";
/// Each is also the name of the section of `spec` that it reads.
pub const PROVISIONERS: [&str; 3] = [EKS, MANAGED, FARGATE];

/// What one document describes.
pub(crate) enum Capacity {
    Nodes(Box<NodeGroup>),
    Fargate(FargateProfile),
}

pub(crate) fn read_all(readers: &[&Reader<'_>], cluster: &ClusterFacts) -> Vec<Capacity> {
    let names = readers.iter().map(|reader| reader.root());
    let names = names.map(|root| (full_name(&root), root.get("metadata").get("name")));
    require_unique(
        names.filter(|(_, field)| field.is_set()),
        "give each `InstanceGroup` of a namespace its own name, and each file once",
    );
    readers.iter().map(|reader| read(reader, cluster)).collect()
}

/// The cluster that a document says it belongs to.
pub(crate) fn cluster_name(root: &Field<'_>) -> Option<String> {
    let spec = root.get("spec");
    let sections = [
        spec.get(EKS).get("configuration"),
        spec.get(MANAGED).get("configuration"),
        spec.get(FARGATE),
    ];
    let name = sections
        .iter()
        .find_map(|it| it.get("clusterName").peek())?;
    aws::cluster_name(name).is_ok().then(|| name.to_owned())
}

fn read(reader: &Reader<'_>, cluster: &ClusterFacts) -> Capacity {
    let root = reader.root();
    let id = metadata::read(&root);
    let annotations = Annotations::read(&root);
    let spec = root.get("spec");
    let provisioner = provisioner(&spec);
    let follower = match (provisioner, cluster.is_for_controller) {
        (EKS, false) => Follower::CommandLine,
        (EKS, true) => Follower::Controller,
        _ => Follower::Eks,
    };
    let (max_unavailable, custom_strategy) = strategy::read(&spec.get("strategy"), follower);
    let section = spec.get(provisioner);
    let mut capacity = match provisioner {
        EKS => Capacity::Nodes(Box::new(eks::read(&section, &id, &annotations, cluster))),
        MANAGED => Capacity::Nodes(Box::new(managed::read(&section, &id, cluster))),
        _ => Capacity::Fargate(fargate::read(&section, &id, cluster)),
    };
    if provisioner != EKS {
        Annotations::warn_of_each(&root);
    }
    if let Capacity::Nodes(group) = &mut capacity {
        group.rollout.max_unavailable = max_unavailable;
        if let Some(own) = &mut group.self_managed {
            own.custom_strategy = custom_strategy;
        }
    }
    reader.audit(&SCHEMA);
    capacity
}

/// Where it is missing or wrong, the sections give it away, so that their problems are found too.
fn provisioner(spec: &Field<'_>) -> &'static str {
    let stated = spec
        .require("provisioner", "add `provisioner: eks` under `spec`")
        .word(&PROVISIONERS);
    let mut present = PROVISIONERS
        .into_iter()
        .filter(|name| spec.get(name).is_set());
    let provisioner = stated.or_else(|| present.next()).unwrap_or(EKS);
    for other in present
        .filter(|name| *name != provisioner)
        .map(|name| spec.get(name))
    {
        other.error(
            format!("does not apply to the `{provisioner}` provisioner"),
            "remove it, or change `provisioner`",
        );
        other.set_aside();
    }
    provisioner
}

fn field_of(id: &InstanceGroupName) -> String {
    format!("InstanceGroup[{}]", id.full_name())
}
