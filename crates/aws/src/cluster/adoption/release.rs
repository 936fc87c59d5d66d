//! Handing a cluster back, by taking our tags off all that has them.

use clusterwright_engine::{
    Action, Catalogue, Change, Event, Executor, Inventory, Key, Resource, Result,
};
use clusterwright_spec::Tags;

use super::tagging::{self, Edit, Place};
use crate::Aws;
use crate::account::{CONTROLLER_TAG, Explain, MARKS, every_item, gather};
use crate::autoscaling::REGISTRATION_TAG;
use crate::cluster::observation::optional_kinds;
use crate::ec2::{VpnAttachment, tags};
use crate::eks::{AccessEntry, Cluster, IdentityProvider, NodeGroup, PodIdentity};
use crate::leftovers::SecurityGroup;
use crate::nodes::NodeAccess;

/// The kinds that have no tags under their own ids.
const FOUND_OTHERWISE: [&str; 4] = [
    NodeAccess::KIND,
    NodeGroup::KIND,
    PodIdentity::KIND,
    VpnAttachment::KIND,
];

/// The resources that have a cluster's marks.
pub struct Marked(Vec<(Key, String, Place)>);

impl Aws {
    /// Adds to the usual kinds, which `live` has, all others.
    pub async fn marked(&self, mut live: Inventory<Self>) -> Result<Marked> {
        let others = optional_kinds(Catalogue::default())
            .with::<AccessEntry>()
            .with::<IdentityProvider>()
            .with::<PodIdentity>();
        live.extend(others.observe(self).await);
        if let Some(error) = live.errors().next() {
            return Err(error.clone());
        }
        let plain = live
            .ids()
            .filter(|(key, _)| !FOUND_OTHERWISE.contains(&&*key.kind));
        let mut marked = Vec::from_iter(
            plain.map(|(key, id)| (key.clone(), id.to_owned(), Place::of(self, &key.kind, id))),
        );
        let mut in_eks =
            |key, arn: &str| marked.push((key, arn.to_owned(), Place::Eks(arn.to_owned())));
        for member in live.all::<NodeGroup>().flat_map(|(_, it)| it.members()) {
            in_eks(Key::of::<NodeGroup>(&member.name), member.arn.as_str());
        }
        for (name, identity) in live.all::<PodIdentity>() {
            in_eks(Key::of::<PodIdentity>(name), &identity.arn);
        }
        for (name, entry) in live.all_foreign::<AccessEntry>().filter(|(_, it)| {
            it.tags.keys().any(|it| is_the_command_lines(it))
                && !it.tags.contains_key(CONTROLLER_TAG)
        }) {
            in_eks(Key::of::<NodeAccess>(name), entry.id().as_str());
        }
        let groups: Vec<_> = every_item!(
            self.ec2
                .describe_security_groups()
                .filters(tags::of_cluster(self))
        )
        .await
        .explain()?;
        for group in groups.iter().filter(|it| {
            self.marks::<SecurityGroup>(&tags::read(it.tags()))
                .is_some()
        }) {
            let id = group.group_id().unwrap_or_default();
            marked.push((
                Key::of::<SecurityGroup>(id),
                id.to_owned(),
                Place::Ec2(id.to_owned()),
            ));
        }
        Ok(Marked(marked))
    }
}

impl Marked {
    /// One for each resource.
    pub fn changes(&self) -> Vec<Change> {
        let change = |(key, id, _): &(Key, String, Place)| Change {
            id: Some(id.clone()),
            ..Change::new(Action::Update, key.clone(), Vec::new())
        };
        self.0.iter().map(change).collect()
    }

    /// The control plane comes last, since it leads a rerun to the adopted roles.
    pub async fn release(&self, executor: &Executor<'_, Aws>) -> Result<()> {
        let aws = &executor.cloud;
        let edit = |(key, _, place): (Key, String, Place)| async move {
            let removed = match &place {
                // What EKS keeps also has notes of ours, some under keys that hold a digest.
                Place::Eks(arn) => {
                    let tags = aws
                        .eks
                        .list_tags_for_resource()
                        .resource_arn(arn)
                        .send()
                        .await
                        .explain()?
                        .tags;
                    tags.unwrap_or_default()
                        .into_keys()
                        .filter(|it| is_the_command_lines(it))
                        .collect()
                }
                Place::ScalingGroup(_) => MARKS
                    .into_iter()
                    .chain([REGISTRATION_TAG])
                    .map(str::to_owned)
                    .collect(),
                _ => MARKS.map(str::to_owned).into(),
            };
            Ok(Some(Edit {
                key,
                place,
                written: Tags::new(),
                removed,
            }))
        };
        let edits = gather(self.0.iter().cloned().map(edit)).await?;
        executor.events.send(Event::Planned(self.0.len()));
        let (last, first) = edits
            .into_iter()
            .partition(|it| it.key.kind == Cluster::KIND);
        tagging::make_all(executor, first).await?;
        tagging::make_all(executor, last).await
    }
}

fn is_the_command_lines(tag: &str) -> bool {
    tag.starts_with("clusterwright.io/") && tag != CONTROLLER_TAG
}
