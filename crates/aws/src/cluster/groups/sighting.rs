//! Reading the controller's groups: all of them at once, or one afresh.

use std::collections::BTreeSet;
use std::sync::Arc;

use clusterwright_engine::{Catalogue, Error, Fault, Id, Inventory, Key, Resource, Result};
use clusterwright_spec::{Diagnostics, InstanceGroupName, Source, Spec};
use tokio::sync::OnceCell;

use super::{GroupDocument, Groups, Ties, family, takeover};
use crate::Aws;
use crate::account::{Memo, Purview, digest};
use crate::autoscaling::ScalingGroup;
use crate::cluster::keys;
use crate::cluster::roles::NAME_LIMIT;
use crate::ec2::{LaunchTemplate, NodeSecurityGroup, Subnet, Vpc, filter};
use crate::eks::{Cluster, FargateProfile, NodeGroup};
use crate::iam::{InstanceProfile, Role, name_in};
use crate::nodes::NodeAccess;

/// The groups' resources at one moment, with the cluster and its subnets.
pub struct Sighting {
    /// Clients that ask each question once.
    pub(super) aws: Aws,
    pub(super) cluster: Cluster,
    pub(super) vpc: Id<Vpc>,
    pub(super) subnets: Vec<Subnet>,
    pub(super) live: Inventory<Aws>,
}

/// The kinds that a group can have, but for its access, which goes with the cluster.
pub(super) fn kinds() -> Catalogue<Aws> {
    (Catalogue::default()
        .with::<ScalingGroup>()
        .with::<NodeGroup>()
        .with::<FargateProfile>())
    .with::<LaunchTemplate>()
    .with::<NodeSecurityGroup>()
    .with::<Role>()
    .with::<InstanceProfile>()
}

impl Groups {
    /// Reads every group, given the ties of them all.
    pub async fn sight_all(&self, ties: &Ties) -> Result<Sighting> {
        let inherited = ties
            .inherited
            .iter()
            .filter(|it| !takeover::is_for_fargate(it));
        let arns = inherited
            .clone()
            .map(|it| self.aws.iam_arn(&format!("role/{it}")));
        let purview = Purview {
            roles: ties.inherited.clone(),
            profiles: inherited.cloned().collect(),
            principals: arns.chain(ties.supplied.keys().cloned()).collect(),
            ..Purview::default()
        };
        self.sight(purview, kinds().with::<NodeAccess>()).await
    }

    /// Reads one group, in as many calls however many others there are.
    pub async fn sight_one(&self, name: &InstanceGroupName) -> Result<Sighting> {
        let (aws, group) = (self.aws.under(Purview::default()), name.full_name());
        let (nodes, fargate) = (keys::node_role(&group), keys::fargate_role(&group));
        let [theirs, for_fargate] = takeover::role_names(&aws.cluster, name);
        let own = [&nodes, &fargate].map(|it| aws.unique_name(it, NAME_LIMIT));
        let purview = Purview {
            profiles: [aws.unique_name(&nodes, 128), theirs.clone()].into(),
            roles: own.into_iter().chain([theirs, for_fargate]).collect(),
            group: Some(group),
            ..Purview::default()
        };
        self.sight(purview, kinds()).await
    }

    async fn sight(&self, purview: Purview, kinds: Catalogue<Aws>) -> Result<Sighting> {
        let cluster = Cluster::describe(&self.aws)
            .await?
            .filter(Cluster::has_served);
        let Some((cluster, (endpoint, vpc))) =
            cluster.and_then(|it| Some((it.clone(), it.endpoint.zip(it.vpc)?)))
        else {
            return Err(Error::new(
                Fault::Stopped,
                format!("the cluster {} is not running", self.aws.cluster),
            ));
        };
        let mut aws = self.aws.under(Purview {
            cluster_id: Some(digest(endpoint.url)),
            has_inline_policies: is_ipv6(&cluster),
            ..purview
        });
        // Only a fresh look at one group is ever acted on.
        if aws.focus().is_some() {
            aws.campaign = self.campaign();
        }
        aws.memo = Memo::new();
        aws.sighting = Some(Arc::new(OnceCell::new_with(Some(Some(cluster.clone())))));
        let kinds = kinds.with::<Cluster>();
        let (live, subnets) = futures::join!(
            kinds.observe(&aws),
            Subnet::matching(&aws, filter("vpc-id", [&vpc]))
        );
        Ok(Sighting {
            live: whole(live)?,
            subnets: subnets?,
            aws,
            cluster,
            vpc,
        })
    }
}

impl Aws {
    /// Clients that act as the controller.
    pub(super) fn under(&self, purview: Purview) -> Self {
        let mut aws = self.clone();
        aws.purview = Some(Arc::new(purview));
        aws
    }
}

impl Sighting {
    /// What tells the cluster from others of its name.
    pub fn cluster_id(&self) -> Option<&str> {
        self.aws.purview.as_ref()?.cluster_id.as_deref()
    }

    /// Whether it shows this resource.
    pub fn contains(&self, key: &Key) -> bool {
        self.live.contains(key)
    }

    /// Whether the group has its Auto Scaling group, its managed group or its Fargate profile.
    pub fn has(&self, name: &InstanceGroupName) -> bool {
        let own = self.live.part(&family(&name.full_name()));
        own.keys().any(keys::is_instance_group)
    }

    /// Reads a document against the cluster, which calls nothing.
    pub fn read(&self, document: &GroupDocument) -> Result<Spec, Diagnostics> {
        let source = Source {
            name: format!("{}/{}", document.name.namespace, document.name.name),
            text: document.content.to_string(),
        };
        clusterwright_spec::load_instance_group(
            source,
            &self.aws.cluster,
            &self.aws.region,
            &self.cluster.version,
        )
    }

    /// What there is of a group, of the cluster, and of what is made for these supplied roles. The
    /// clients that come with it list just that.
    pub(super) async fn around(
        &self,
        group: &str,
        supplied: &BTreeSet<String>,
    ) -> Result<(Aws, Inventory<Aws>)> {
        let aws = &self.aws;
        let Some(narrow) = aws.purview.as_deref().filter(|it| it.group.is_some()) else {
            let own = self.live.part(&family(group));
            let roles = supplied
                .iter()
                .map(|it| name_in(it))
                .chain(own.all::<Role>().map(|(_, it)| &*it.name));
            let mut keys = Vec::from_iter(roles.flat_map(shared_keys));
            for role in supplied {
                let granted = self
                    .live
                    .all::<NodeAccess>()
                    .filter(|(_, it)| it.role_name() == name_in(role));
                keys.extend(granted.map(|(name, _)| Key::of::<NodeAccess>(name)));
            }
            keys.extend(own.keys().cloned().chain([keys::cluster_key(&aws.cluster)]));
            return Ok((aws.clone(), self.live.part(&keys)));
        };
        // An entry can outlive its role.
        let usual = aws.unique_name(&keys::node_role(group), NAME_LIMIT);
        let own = match self.live.get::<Role>(&keys::node_role(group)) {
            Some(role) => role.id().to_string(),
            None => aws.iam_arn(&format!("role{}{usual}", aws.iam_path())),
        };
        let profile = |role: &String| aws.unique_name(&NodeAccess::name_for(name_in(role)), 128);
        let mut purview = Purview {
            profiles: supplied.iter().map(profile).collect(),
            principals: supplied.iter().cloned().chain([own]).collect(),
            ..narrow.clone()
        };
        let kinds = Catalogue::default()
            .with::<InstanceProfile>()
            .with::<NodeAccess>();
        let mut live = self.live.clone();
        live.extend(whole(kinds.observe(&aws.under(purview.clone())).await)?);
        purview.profiles.extend(narrow.profiles.iter().cloned());
        Ok((aws.under(purview), live))
    }
}

/// The keys of what groups share when they are supplied with the role of this name.
pub(super) fn shared_keys(role: &str) -> [Key; 2] {
    let name = NodeAccess::name_for(role);
    [
        Key::of::<InstanceProfile>(&name),
        Key::of::<NodeAccess>(name),
    ]
}

pub(super) fn is_ipv6(cluster: &Cluster) -> bool {
    cluster
        .service_cidr
        .as_ref()
        .is_some_and(|it| it.contains(':'))
}

/// What could not be read is never taken for absent.
fn whole(live: Inventory<Aws>) -> Result<Inventory<Aws>> {
    let error = live.errors().next().cloned();
    error.map_or(Ok(live), Err)
}
