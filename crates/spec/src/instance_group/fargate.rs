//! `spec.eks-fargate`, a Fargate profile.

use super::references::cluster_name;
use crate::group::{ClusterFacts, selectors, tags};
use crate::reader::Field;
use crate::rules::aws;
use crate::{FargateProfile, InstanceGroupName};

pub(super) fn read(
    section: &Field<'_>,
    id: &InstanceGroupName,
    cluster: &ClusterFacts,
) -> FargateProfile {
    cluster_name(section, cluster);
    let role = section.get("podExecutionRoleArn");
    FargateProfile {
        field: super::field_of(id),
        name: id.full_name(),
        selectors: selectors::read(section),
        subnets: section
            .get("subnets")
            .deduplicated(|item| item.checked(|id| aws::resource_id("subnet", id))),
        role: role.checked(|text| aws::iam_arn("role", cluster.region.as_deref(), text)),
        tags: tags::read_maps(&section.get("tags"), &cluster.tags, aws::portable_tag),
    }
}
