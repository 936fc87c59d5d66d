//! `fargateProfiles`, and the role of their pods.

use super::identity::role;
use crate::group::{ClusterFacts, selectors, tags};
use crate::reader::{Field, require_unique};
use crate::rules::{aws, ensure};
use crate::{Fargate, FargateProfile, Network};

pub(super) fn read(root: &Field<'_>, cluster: &ClusterFacts, network: &Network) -> Fargate {
    let (iam, items) = (root.get("iam"), root.get("fargateProfiles").items());
    let names = items.iter().map(|item| item.get("name"));
    require_unique(names.map(Field::keyed_by_text), "give each profile its own");
    Fargate {
        profiles: items
            .iter()
            .map(|item| profile(item, cluster, network))
            .collect(),
        role: role::bounded(
            &iam.get("fargatePodExecutionRoleARN"),
            &iam.get("fargatePodExecutionRolePermissionsBoundary"),
            cluster.region.as_deref(),
        ),
    }
}

fn profile(item: &Field<'_>, cluster: &ClusterFacts, network: &Network) -> FargateProfile {
    let name = item
        .require("name", "give the profile a `name`")
        .checked(|text| {
            aws::cluster_name(text)?;
            ensure(
                !text.starts_with("eks-"),
                "has a prefix that EKS reserves",
                "choose a name that does not start with `eks-`",
            )
        });
    let status = item.get("status");
    if status.text().is_some() {
        status.warn_is_report();
    }
    let role = item.get("podExecutionRoleARN");
    FargateProfile {
        field: item.path().to_owned(),
        name: name.unwrap_or_default(),
        selectors: selectors::read(item),
        subnets: subnets(item, network),
        role: role.checked(|text| aws::iam_arn("role", cluster.region.as_deref(), text)),
        tags: tags::read(&item.get("tags"), &cluster.tags, aws::portable_tag),
    }
}

fn subnets(profile: &Field<'_>, network: &Network) -> Vec<String> {
    let list = profile.get("subnets");
    let public = match network {
        Network::New(_) => &[][..],
        Network::Existing(vpc) => {
            if vpc.private.is_empty() && !vpc.public.is_empty() && !list.is_set() {
                profile.error(
                    "needs private subnets, and `vpc.subnets` has none",
                    "list some there, or in the profile's `subnets`",
                );
            }
            &vpc.public
        }
    };
    list.deduplicated(|item| {
        item.checked(|id| {
            aws::resource_id("subnet", id)?;
            ensure(
                !public.iter().any(|subnet| subnet.id.as_deref() == Some(id)),
                "is a public subnet, and Fargate uses only private ones",
                "name a private subnet",
            )
        })
    })
}
