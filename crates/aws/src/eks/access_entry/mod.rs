//! The access entries that a file lists.
//!
//! A principal has at most one entry, and may have it already, as the cluster's creator does. Such
//! an entry is shared: it gets what the file asks for, and loses only that when it leaves the file.

mod spec;

use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_eks::types;
use clusterwright_engine::{Found, Id, Removal, Resource, Result, Step};
use clusterwright_spec::Tags;
pub(crate) use spec::AccessEntrySpec;

use super::access_policies::{self, Policies};
use super::{Cluster, NodeGroup, read_map, retag};
use crate::Aws;
use crate::account::{Explain, digest, every_item, gather, required};
use crate::autoscaling::ScalingGroup;
use crate::iam::name_in;
use crate::kubernetes::{IdentityMapping, Object};

const SHARED_TAG: &str = "clusterwright.io/shared";

#[derive(Debug, Clone)]
pub(crate) struct AccessEntry {
    arn: Id<Self>,
    pub(crate) principal: String,
    pub(crate) kind: String,
    username: String,
    groups: BTreeSet<String>,
    policies: Policies,
    pub(crate) is_callers: bool,
    /// Whether its tags mark it as this kind of ours.
    pub(crate) is_marked: bool,
    pub(crate) tags: Tags,
}

impl AccessEntry {
    /// As a file lists it, but for tags.
    pub(crate) fn stated(&self) -> serde_json::Value {
        serde_json::json!({
            "principalARN": self.principal,
            "type": Some(&self.kind).filter(|it| *it != "STANDARD"),
            "kubernetesUsername": Some(self.given_name()).filter(|it| !it.is_empty()),
            "kubernetesGroups": Vec::from_iter(self.groups.iter().filter(|it| !it.starts_with("system:"))),
            "accessPolicies": access_policies::stated(&self.policies),
        })
    }

    /// As it is read once it has our tags.
    pub(crate) fn marked(self) -> Self {
        Self {
            is_marked: true,
            ..self
        }
    }

    /// Whether it gives just what EKS gives a cluster's creator.
    pub(crate) fn is_like_creators(&self) -> bool {
        let policies = Vec::from_iter(self.policies.keys().map(|it| name_in(it)));
        policies == ["AmazonEKSClusterAdminPolicy"]
            && self.groups.is_empty()
            && self.given_name().is_empty()
    }

    /// The name in the key of a principal's entry, such as `role/admin`.
    pub(crate) fn name_for(aws: &Aws, principal: &str) -> String {
        let short = match principal.split_once('/') {
            Some((start, _)) => format!("{start}/{}", name_in(principal)),
            None => principal.to_owned(),
        };
        let in_account = short.split_once("::").map_or(short.as_str(), |it| it.1);
        let own = format!("{}:", aws.account());
        in_account
            .strip_prefix(&own)
            .unwrap_or(in_account)
            .to_owned()
    }

    async fn describe(aws: &Aws, principal: &str) -> Result<Option<Self>> {
        let describe = aws.eks.describe_access_entry().cluster_name(&aws.cluster);
        let (reply, policies) = futures::join!(
            describe.principal_arn(principal).send(),
            access_policies::read(aws, principal)
        );
        let read = |entry| Self::read(aws, entry, policies?);
        reply
            .unless_gone()?
            .map(|it| it.access_entry)
            .map(read)
            .transpose()
    }

    fn read(aws: &Aws, entry: Option<types::AccessEntry>, policies: Policies) -> Result<Self> {
        let entry = required(entry, "the access entry")?;
        let principal = required(entry.principal_arn, "an entry's principal")?;
        let tags = read_map(entry.tags);
        let session = format!("::{}:assumed-role/{}/", aws.account(), name_in(&principal));
        Ok(Self {
            arn: Id::new(required(entry.access_entry_arn, "an entry's ARN")?),
            is_callers: aws.caller() == principal || aws.caller().contains(&session),
            principal,
            kind: entry.r#type.unwrap_or_default(),
            username: entry.username.unwrap_or_default(),
            groups: entry.kubernetes_groups.into_iter().flatten().collect(),
            policies,
            is_marked: aws.marks::<Self>(&tags).is_some(),
            tags,
        })
    }

    /// Empty if EKS derived its name.
    fn given_name(&self) -> &str {
        if is_derived(&self.username) {
            ""
        } else {
            &self.username
        }
    }

    fn is_shared(&self) -> bool {
        self.tags.contains_key(SHARED_TAG) || !self.is_marked
    }

    /// Whether a group or policy that it has was put there by someone else, on an entry of theirs.
    fn is_theirs(&self, item: &str) -> bool {
        self.is_shared() && !self.tags.contains_key(&added_tag(item))
    }

    async fn rename(
        &mut self,
        aws: &Aws,
        username: String,
        groups: BTreeSet<String>,
    ) -> Result<()> {
        if (&username, &groups) != (&self.username, &self.groups) {
            // What an update leaves out goes back to its default.
            (aws.eks.update_access_entry().cluster_name(&aws.cluster))
                .principal_arn(&self.principal)
                .set_username(Some(username.clone()).filter(|it| !is_derived(it)))
                .set_kubernetes_groups(Some(groups.iter().cloned().collect()))
                .send()
                .await
                .explain()?;
            (self.username, self.groups) = (username, groups);
        }
        Ok(())
    }

    /// Takes from a shared entry what files have added to it.
    async fn give_back(mut self, aws: &Aws) -> Result<()> {
        let is_added = |it: &&String| !self.is_theirs(it);
        let policies = Vec::from_iter(self.policies.keys().filter(is_added).cloned());
        let groups = self
            .groups
            .iter()
            .filter(|it| !is_added(it))
            .cloned()
            .collect();
        access_policies::update(
            aws,
            &self.principal,
            &mut self.policies,
            &Policies::new(),
            &policies,
        )
        .await?;
        self.rename(aws, self.username.clone(), groups).await?;
        let marks = self
            .tags
            .into_keys()
            .filter(|it| it.starts_with("clusterwright.io/"));
        retag(aws, self.arn.as_str(), Tags::new(), marks.collect()).await
    }
}

fn is_derived(username: &str) -> bool {
    ["arn:", "system:"]
        .iter()
        .any(|it| username.starts_with(it))
}

/// The tag that says that a file added this group or policy to a shared entry.
fn added_tag(item: &str) -> String {
    format!("clusterwright.io/added-{}", digest(item))
}

#[async_trait]
impl Resource for AccessEntry {
    type Cloud = Aws;
    const KIND: &str = "access-entry";
    // Deleting those takes Kubernetes, which this entry may be what opens to the caller.
    const OUTLIVES: &[&str] = &[
        IdentityMapping::KIND,
        NodeGroup::KIND,
        Object::KIND,
        ScalingGroup::KIND,
    ];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let cluster = Cluster::describe(aws).await?;
        if !cluster.is_some_and(|it| it.has_access_entries() && it.endpoint.is_some()) {
            return Ok(Vec::new());
        }
        let list = aws.eks.list_access_entries().cluster_name(&aws.cluster);
        let principals: Vec<String> = every_item!(list).await.explain()?;
        let names = aws.interest.names(Self::KIND);
        let named = principals
            .into_iter()
            .map(|it| (Self::name_for(aws, &it), it));
        let named = named
            .filter(|(name, _)| aws.interest.recorded.is_none() || names.contains(name.as_str()));
        gather(
            Vec::from_iter(named)
                .into_iter()
                .map(|(name, principal)| async move {
                    let entry = Self::describe(aws, &principal).await?;
                    Ok(entry.map(|it| aws.file_or_borrow(&name, it, |it| &it.tags)))
                }),
        )
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        // Deleting a role of ours deletes someone else's entry for it too.
        Vec::from_iter(Some(self.principal.as_str()).filter(|_| !self.is_shared()))
    }

    fn removal(&self) -> Removal {
        match (self.is_shared(), self.is_callers) {
            (true, _) => Removal::Noted("someone else made it, so it stays, without the groups and policies that files added".to_owned()),
            (false, true) => Removal::Noted("it is yours, so this may shut you out of Kubernetes".to_owned()),
            (false, false) => Removal::Plain,
        }
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        if self.is_shared() {
            return self.clone().give_back(aws).await;
        }
        let delete = aws.eks.delete_access_entry().cluster_name(&aws.cluster);
        delete
            .principal_arn(&self.principal)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}
