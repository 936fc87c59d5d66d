//! All that a live cluster consists of, whoever made it.
//!
//! An inventory finds resources by our tags. An estate starts from the control plane and follows what
//! each thing refers to.

mod groups;
mod identity;
mod network;

use std::collections::BTreeMap;

use clusterwright_engine::{Found, Resource, Result};
use clusterwright_spec::Tags;

pub(super) use groups::{Group, Runner, survey as groups};
pub(super) use identity::Account;
pub(super) use network::{OwnNetwork, Surroundings};

use crate::Aws;
use crate::account::{CLUSTER_TAG, CONTROLLER_TAG, required};
use crate::eks::{
    AccessEntry, Addon, Capability, Cluster, FargateProfile, IdentityProvider, PodIdentity,
};
use crate::iam::{OidcProvider, Role};
use crate::logs::LogGroup;

/// The tags that hold the cluster's name on what eksctl makes.
const EKSCTL_TAGS: [&str; 2] = [
    "alpha.eksctl.io/cluster-name",
    "eksctl.cluster.k8s.io/v1alpha1/cluster-name",
];
/// What follows `eksctl-CLUSTER-` in the names of its stacks.
const EKSCTL_STACKS: [&str; 7] = [
    "cluster",
    "nodegroup",
    "addon",
    "fargate",
    "podidentityrole",
    "auto-mode",
    "capability",
];

/// A live EKS cluster, with all that belongs to it.
pub struct Estate {
    pub(super) aws: Aws,
    pub(super) cluster: Cluster,
    pub(super) network: Surroundings,
    pub(super) groups: Vec<Group>,
    /// The names of the groups that `InstanceGroup`s describe.
    pub(super) instance_groups: Vec<String>,
    pub(super) addons: Vec<Found<Addon>>,
    pub(super) profiles: Vec<Found<FargateProfile>>,
    pub(super) entries: Vec<Found<AccessEntry>>,
    pub(super) pod_identities: Vec<Found<PodIdentity>>,
    pub(super) capabilities: Vec<Found<Capability>>,
    pub(super) identity_provider: Option<IdentityProvider>,
    pub(super) oidc_provider: Option<OidcProvider>,
    pub(super) log_group: Option<LogGroup>,
    /// By name, those that any of the above has, and those that trust the cluster's service accounts.
    pub(super) roles: BTreeMap<String, Role>,
}

impl Aws {
    /// Reads the cluster, if there is one.
    pub async fn estate(&self) -> Result<Option<Estate>> {
        let Some(cluster) = Cluster::describe(self).await? else {
            return Ok(None);
        };
        let aws = &self.sharing_one_sighting(Some(&cluster));
        let vpc = required(cluster.vpc.as_ref(), "the cluster's VPC")?;
        let (network, (groups, instance_groups)) = futures::try_join!(
            Box::pin(Surroundings::survey(aws, vpc)),
            Box::pin(groups::survey(aws)),
        )?;
        let (
            addons,
            mut profiles,
            entries,
            pod_identities,
            capabilities,
            mut identity_provider,
            mut oidc_provider,
            mut log_group,
        ) = futures::try_join!(
            Addon::list(aws),
            FargateProfile::list(aws),
            AccessEntry::list(aws),
            PodIdentity::list(aws),
            Capability::list(aws),
            IdentityProvider::list(aws),
            OidcProvider::list(aws),
            LogGroup::list(aws),
        )?;
        profiles
            .retain(|it| !it.name.contains('.') && !it.resource.tags.contains_key(CONTROLLER_TAG));
        let mut estate = Estate {
            aws: self.clone(),
            cluster,
            network,
            groups,
            instance_groups,
            addons,
            profiles,
            entries,
            pod_identities,
            capabilities,
            identity_provider: identity_provider.pop().map(|it| it.resource),
            oidc_provider: oidc_provider.pop().map(|it| it.resource),
            log_group: log_group.pop().map(|it| it.resource),
            roles: BTreeMap::new(),
        };
        estate.roles = Box::pin(estate.read_roles()).await?;
        Ok(Some(estate))
    }
}

impl Estate {
    /// Whether we or eksctl made something for this cluster alone. `name` is its own, if it has one.
    pub(super) fn is_made_for_it(&self, name: Option<&str>, tags: &Tags) -> bool {
        let mut owners = [CLUSTER_TAG]
            .iter()
            .chain(&EKSCTL_TAGS)
            .filter_map(|it| tags.get(*it));
        if let Some(owner) = owners.next() {
            return *owner == self.aws.cluster;
        }
        // CloudFormation does not give its stack's tags to every kind.
        let prefix = format!("eksctl-{}-", self.aws.cluster);
        let mut names = name.into_iter().chain(tags.get("Name").map(String::as_str));
        names.any(|it| {
            it.strip_prefix(&prefix)
                .is_some_and(|rest| EKSCTL_STACKS.iter().any(|it| rest.starts_with(it)))
        })
    }

    /// Whether a stack with these tags is one of eksctl's for this cluster.
    pub(super) fn is_eksctls(&self, tags: &Tags) -> bool {
        EKSCTL_TAGS
            .iter()
            .any(|it| tags.get(*it) == Some(&self.aws.cluster))
    }

    /// Whether Clusterwright created the control plane.
    pub(super) fn is_our_making(&self) -> bool {
        self.aws.marks::<Cluster>(&self.cluster.tags).is_some()
            && !super::adoption::is_wholly_adopted(&self.cluster)
    }
}
