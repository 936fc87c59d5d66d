//! The security group of one self-managed node group. A group that needs no rule of its own has none.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use clusterwright_engine::{Desired, Diff, Edits, Found, Id, Resource, Result, Step};
use clusterwright_spec::Tags;

use super::rules::{Direction, Rule, create_group};
use super::{Vpc, filter, tags};
use crate::Aws;
use crate::account::{Explain, every_item, required};
use crate::autoscaling::ScalingGroup;
use crate::eks::NodeGroup;
use crate::leftovers::{self, ClassicBalancer, LoadBalancer, NetworkInterface};

#[derive(Debug, Clone)]
pub(crate) struct NodeSecurityGroup {
    id: Id<Self>,
    vpc: Id<Vpc>,
    /// Each with whether it is ours.
    rules: BTreeMap<Rule, bool>,
    /// The cluster's own security group, if that lets this one reach the API.
    admitted_by: Option<String>,
    /// The directions in which its members may send each other anything, each with whether the rule
    /// is ours.
    open_within: BTreeMap<Direction, bool>,
    tags: Tags,
}

pub(crate) struct NodeSecurityGroupSpec {
    pub(crate) name: String,
    pub(crate) vpc: Id<Vpc>,
    pub(crate) rules: BTreeSet<Rule>,
    pub(crate) admitted_by: Option<String>,
    /// Whether it allows all traffic from and to itself. EFA's is not IP traffic, so the usual
    /// rule for going out does not cover it.
    pub(crate) is_open_within: bool,
    pub(crate) tags: Tags,
}

#[async_trait]
impl Resource for NodeSecurityGroup {
    type Cloud = Aws;
    const KIND: &str = "node-security-group";
    const OUTLIVES: &[&str] = &[
        ClassicBalancer::KIND,
        LoadBalancer::KIND,
        NetworkInterface::KIND,
        NodeGroup::KIND,
        ScalingGroup::KIND,
    ];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let matching =
            |filters| every_item!(aws.ec2.describe_security_groups().set_filters(filters));
        let ours: Vec<_> = matching(tags::selecting::<Self>(aws)).await.explain()?;
        if ours.is_empty() {
            return Ok(Vec::new());
        }
        let of_eks = matching(Some(vec![filter(
            "tag:aws:eks:cluster-name",
            [&aws.cluster],
        )]));
        let of_eks: Vec<_> = of_eks.await.explain()?;
        let mut found = Vec::new();
        for group in ours {
            let id = Id::new(required(group.group_id(), "a security group's id")?);
            let admits = |it: &&_| Rule::all_of(it).contains_key(&Rule::https_from(id.as_str()));
            let group = Self {
                admitted_by: of_eks
                    .iter()
                    .find(admits)
                    .and_then(|it| it.group_id.clone()),
                vpc: Id::new(group.vpc_id().unwrap_or_default()),
                rules: Rule::all_of(&group),
                open_within: Direction::open_within(&group),
                tags: tags::read(group.tags()),
                id,
            };
            found.extend(aws.recognise(group, |it| &it.tags));
        }
        Ok(found)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        vec![self.vpc.as_str()]
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let group = leftovers::SecurityGroup::new(self.id.as_str(), self.vpc.as_str());
        group.delete(step).await
    }
}

#[async_trait]
impl Desired for NodeSecurityGroupSpec {
    type Resource = NodeSecurityGroup;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, NodeSecurityGroup>) {
        Rule::diff(diff, &self.rules, |group| &group.rules);
        let is_open = self.is_open_within;
        let open = Vec::from_iter(Direction::BOTH.iter().filter(|_| is_open));
        if is_open || diff.live().is_some() {
            diff.field("openToItself", open, |group| {
                let rules = group.open_within.iter();
                let rules = rules.filter(|(_, is_ours)| **is_ours || is_open);
                rules.map(|(direction, _)| direction).collect()
            });
        }
        // Nodes that are yet to be replaced may still need it, so it goes only with the group.
        if self.admitted_by.is_some() {
            diff.field("admittedBy", &self.admitted_by, |group| &group.admitted_by);
        }
        diff.map("tags", &self.tags, |group| &group.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<NodeSecurityGroup> {
        let id = create_group(step, &self.name, &self.vpc, &self.tags).await?;
        Ok(NodeSecurityGroup {
            id: Id::new(id),
            vpc: self.vpc.clone(),
            rules: BTreeMap::new(),
            admitted_by: None,
            open_within: BTreeMap::new(),
            tags: self.tags.clone(),
        })
    }

    async fn update(
        &self,
        step: &Step<Aws>,
        group: &mut NodeSecurityGroup,
        edits: &Edits,
    ) -> Result<()> {
        let (aws, id) = (step.cloud(), group.id.as_str());
        Rule::converge(aws, id, &self.rules, &group.rules).await?;
        for direction in Direction::BOTH {
            match (group.open_within.get(&direction), self.is_open_within) {
                (None, true) => direction.open(aws, id).await?,
                (Some(true), false) => direction.close(aws, id).await?,
                _ => {}
            }
        }
        if let Some(cluster_group) = self
            .admitted_by
            .as_ref()
            .filter(|_| edits.has("admittedBy"))
        {
            Rule::https_from(id).add_to(aws, cluster_group).await?;
        }
        tags::update(aws, id, edits).await
    }
}
