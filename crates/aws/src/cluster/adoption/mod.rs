//! Taking over what another tool made, by tags alone.
//!
//! `claims`, `groups` and `roles` match an estate with a file. The matches are then supposed to be
//! ours and planned as usual, which shows what would follow before anything is tagged.

mod claims;
mod groups;
mod register;
mod release;
mod roles;
mod stacks;
mod tagging;

use clusterwright_engine::{
    Action, Change, Error, Executor, FieldChange, Inventory, Key, Plan, Record, Resource, Result,
    Scope,
};
use clusterwright_nodes::Obstacle;
use clusterwright_spec::{Spec, Tags};
use serde::Serialize;

pub(crate) use register::{Register, pathless_roles};
pub use release::Marked;
pub use stacks::Stack;

use self::claims::Claims;
use super::{Blueprint, Estate, nodes};
use crate::Aws;
use crate::account::{ADOPTED_TAG, MARKS, owned};
use crate::eks::Cluster;

/// The value of [`ADOPTED_TAG`] where there is nothing more to say.
const ADOPTED: &str = "true";
/// Its value on a cluster of our own that has adopted something.
const PARTS: &str = "parts";
/// How many tags AWS allows a resource.
const TAG_LIMIT: usize = 50;

/// What adopting a cluster with a file comes to.
pub struct Adoption {
    /// What the file names and someone else keeps.
    pub used: Vec<Mention>,
    /// What the cluster has and the file does not name.
    pub left: Vec<Mention>,
    /// The graph, as it is afterwards.
    pub blueprint: Blueprint,
    /// The first plan afterwards, were no tag of the file's added. See [`Self::next`].
    pub plan: Plan<Aws>,
    acquisitions: Vec<Acquisition>,
}

/// A resource that stays someone else's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Mention {
    /// What sort of thing it is.
    pub kind: &'static str,
    /// The cloud's name for it.
    pub id: String,
}

/// A resource that becomes ours.
struct Acquisition {
    key: Key,
    id: String,
    place: tagging::Place,
    had: Tags,
    /// Besides the marks.
    added: Tags,
}

/// Whether another tool made the control plane.
pub(super) fn is_wholly_adopted(cluster: &Cluster) -> bool {
    cluster
        .tags
        .get(ADOPTED_TAG)
        .is_some_and(|it| it == ADOPTED)
}

impl Estate {
    /// Works out what would become ours. `live` is what is already. Nothing is written.
    pub async fn adoption(
        &self,
        spec: &Spec,
        live: &Inventory<Aws>,
        record: Option<&Record>,
    ) -> Result<Adoption, Obstacle> {
        let mut pins = record.map(|it| it.pins.clone()).unwrap_or_default();
        let resolved = Box::pin(nodes::resolve(&self.aws, spec, live, &mut pins)).await?;
        let suppose = async |draft: Option<&Blueprint>| {
            let mut claims = Claims::of(self, &resolved, live.clone(), draft)?;
            Box::pin(self.aws.observe_node_access(&mut claims.live)).await;
            let blueprint = Box::pin(self.aws.blueprint(spec, &claims.live, record)).await?;
            Ok::<_, Obstacle>((claims.acquisitions, claims.used, claims.left, blueprint))
        };
        // A first draft tells which of the matches the graph has a place for, and the groups' images.
        let mut supposed = suppose(None).await?;
        if !supposed.0.is_empty() {
            supposed = suppose(Some(&supposed.3)).await?;
        }
        let (mut acquisitions, used, left, blueprint) = supposed;
        let claimed = record.map(|it| it.claims.clone()).unwrap_or_default();
        let plan = Plan::new(&blueprint.graph, &blueprint.live, &claimed, Scope::Cluster);
        for acquisition in &mut acquisitions {
            acquisition.add_tags_of(&plan).map_err(Obstacle::Cloud)?;
        }
        Ok(Adoption {
            used: used.into_iter().collect(),
            left: left.into_iter().collect(),
            blueprint,
            plan,
            acquisitions,
        })
    }
}

fn new_tag(field: &FieldChange) -> Option<(String, String)> {
    let is_new = field.field == "tags" && field.before.is_null();
    Some((
        field.entry.clone().filter(|_| is_new)?,
        field.after.as_str()?.to_owned(),
    ))
}

impl Acquisition {
    /// The file's tags that it lacks come with the marks. None that it has is overwritten.
    fn add_tags_of(&mut self, plan: &Plan<Aws>) -> Result<()> {
        let changes = plan
            .changes()
            .filter(|it| it.action == Action::Update && it.key() == self.key);
        self.added
            .extend(changes.flat_map(|it| &it.fields).filter_map(new_tag));
        let keys = self
            .had
            .keys()
            .chain(self.added.keys())
            .map(String::as_str)
            .chain(MARKS);
        // AWS's own do not count.
        let count =
            std::collections::BTreeSet::from_iter(keys.filter(|it| !it.starts_with("aws:"))).len();
        if count > TAG_LIMIT {
            let message = format!(
                "{} would have {count} tags, and AWS allows {TAG_LIMIT}",
                self.id
            );
            return Err(
                Error::invalid(message).remedy("Remove some of its tags. Nothing was changed.")
            );
        }
        Ok(())
    }
}

impl Adoption {
    /// One for each resource that becomes ours, with the file's tags that it gets.
    pub fn changes(&self) -> Vec<Change> {
        let change = |it: &Acquisition| {
            let added = it
                .added
                .iter()
                .filter(|(key, _)| !key.starts_with("clusterwright.io/"));
            let fields = added.map(|(key, value)| FieldChange {
                entry: Some(key.clone()),
                ..FieldChange::new("tags", (), value)
            });
            Change {
                id: Some(it.id.clone()),
                ..Change::new(Action::Update, it.key.clone(), fields.collect())
            }
        };
        self.acquisitions.iter().map(change).collect()
    }

    /// What the first plan afterwards holds.
    pub fn next(&self) -> Vec<Change> {
        let rest = |change: &Change| {
            let mut change = change.clone();
            if change.action == Action::Update
                && self.acquisitions.iter().any(|it| it.key == change.key())
            {
                change.fields.retain(|it| new_tag(it).is_none());
            }
            (change.action != Action::Update || !change.fields.is_empty()).then_some(change)
        };
        self.plan.changes().filter_map(rest).collect()
    }

    /// Tags each resource. The control plane comes last, so that `apply` refuses the cluster until all is done.
    pub async fn carry_out(&self, executor: &Executor<'_, Aws>) -> Result<()> {
        let edit = |it: &Acquisition| {
            let step = executor.step(it.key.clone());
            tagging::Edit {
                key: it.key.clone(),
                place: it.place.clone(),
                written: owned(&step, &it.added),
                removed: Vec::new(),
            }
        };
        let (last, first) = self
            .acquisitions
            .iter()
            .map(edit)
            .partition(|it| it.key.kind == Cluster::KIND);
        tagging::make_all(executor, first).await?;
        tagging::make_all(executor, last).await
    }
}
