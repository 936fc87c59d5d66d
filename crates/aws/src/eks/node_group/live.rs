//! A managed node group of the file, as the groups in EKS that carry its key.

use std::collections::BTreeMap;

use async_trait::async_trait;
use clusterwright_engine::{Found, Id, Ownership, Removal, Resource, Result, Step};

use super::{Adjustments, Member, successor};
use crate::account::gather;
use crate::{Aws, nodes};

#[derive(Debug, Clone)]
pub(crate) struct NodeGroup {
    /// The oldest member's, so that it stays the same throughout a succession.
    id: Id<Self>,
    /// Oldest first, and never none.
    pub(super) members: Vec<Member>,
}

impl NodeGroup {
    pub(crate) fn new(member: Member) -> Self {
        Self {
            id: member.arn.clone(),
            members: vec![member],
        }
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    /// The newest member that works, or else the newest.
    pub(crate) fn current(&self) -> &Member {
        let best = self.members.iter().max_by_key(|it| !it.is_beyond_repair());
        best.expect("a group has a member")
    }
}

#[async_trait]
impl Resource for NodeGroup {
    type Cloud = Aws;
    const KIND: &str = "node-group";
    const POOL: &str = nodes::POOL;

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        // A long name is cut short in those of its successors.
        let start = format!(
            "{:.36}",
            aws.focus().map(successor::first_name).unwrap_or_default()
        );
        let members = Member::all(aws, &start).await?.into_iter();
        let mut members = gather(members.map(|mut member| async move {
            member.adjustments = Adjustments::read(aws, &member).await?;
            member.find_machines(aws).await?;
            Ok(Some(member))
        }))
        .await?;
        members.sort_by_key(successor::generation);
        let mut ours: BTreeMap<_, Self> = BTreeMap::new();
        let mut found = Vec::new();
        for member in members {
            // Tags can be copied to another group, but the name that follows from them cannot.
            let marks = aws.marks::<Self>(&member.tags);
            match marks.filter(|(name, _)| {
                successor::name(name, successor::generation(&member)) == member.name
            }) {
                Some(marks) => match ours.get_mut(&marks) {
                    Some(group) => group.members.push(member),
                    None => drop(ours.insert(marks, Self::new(member))),
                },
                None => found.push(Found {
                    name: member.name.clone(),
                    ownership: Ownership::Foreign,
                    resource: Self::new(member),
                }),
            }
        }
        found.extend(ours.into_iter().map(|((name, owner), resource)| Found {
            name,
            ownership: Ownership::Ours(owner),
            resource,
        }));
        Ok(found)
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        for member in &self.members {
            ids.extend([member.cluster.as_str(), member.role.as_str()]);
            ids.extend(member.subnets.iter().map(Id::as_str));
            ids.extend(member.template.iter().map(Id::as_str));
        }
        ids
    }

    fn removal(&self) -> Removal {
        nodes::removal(self.members.iter().map(|it| it.desired as usize).sum())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let policy = step.cloud().campaign.policy();
        let deletions = self.members.iter().map(|it| it.delete(step, policy));
        futures::future::try_join_all(deletions).await.map(drop)
    }
}
