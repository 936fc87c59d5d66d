//! From a graph and an inventory to a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::{Action, Change, Claims, Difference, Scope, order};
use crate::model::{AnyResource, Edge, Milestone, Node, Resources};
use crate::{Error, Graph, Inventory, Key, Removal};

/// The changes that would make the cloud match a graph.
pub struct Plan<C> {
    pub(crate) jobs: Vec<Job<C>>,
    pub(crate) resources: Resources<C>,
    /// What the graph claims of each resource in scope.
    pub(crate) claims: BTreeMap<Key, Claims>,
    pub(crate) scope: Scope,
    refusals: Vec<Refusal>,
    unknown: Vec<Unknown>,
    /// The unknown kinds that the plan goes without.
    pub(crate) set_aside: Vec<Unknown>,
    /// The unknown kinds of which the graph asks something else than the last run did.
    asked_anew: BTreeSet<String>,
}

/// A change, with what it takes to carry it out.
pub(crate) struct Job<C> {
    pub(crate) key: Key,
    pub(crate) change: Change,
    pub(crate) work: Work<C>,
    pub(crate) edges: Vec<Edge>,
    /// How far all other jobs must have come before its postponed edits, if it has any.
    pub(crate) postponed_until: Option<Milestone>,
}

pub(crate) enum Work<C> {
    /// Make the resource match the node, after deleting any that is beyond repair.
    Converge {
        node: Node<C>,
        claimed: Claims,
        replaced: Option<Arc<dyn AnyResource<C>>>,
    },
    Delete(Arc<dyn AnyResource<C>>),
}

/// A reason why a plan must not be carried out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The resource concerned.
    pub key: Key,
    /// The field concerned, if it is about one.
    pub field: Option<String>,
    /// What is wrong.
    pub message: String,
    /// What to do instead.
    pub remedy: String,
}

/// A kind that could not be read, so that the plan says nothing of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Unknown {
    /// The kind.
    pub kind: String,
    /// Why it could not be read.
    #[serde(flatten)]
    pub error: Error,
}

impl<C: Send + Sync + 'static> Plan<C> {
    /// Plans the changes within `scope`. Whatever is ours and not in the graph is deleted, so an
    /// empty graph destroys the cluster.
    pub fn new(
        graph: &Graph<C>,
        inventory: &Inventory<C>,
        claimed: &BTreeMap<Key, Claims>,
        scope: Scope,
    ) -> Self {
        let unknown = inventory.unreadable.iter().map(|(kind, error)| Unknown {
            kind: (*kind).to_owned(),
            error: error.clone(),
        });
        let mut plan = Self {
            jobs: Vec::new(),
            resources: inventory.ours.clone(),
            claims: BTreeMap::new(),
            scope,
            refusals: Vec::new(),
            unknown: unknown.collect(),
            set_aside: Vec::new(),
            asked_anew: BTreeSet::new(),
        };
        for node in &graph.nodes {
            if plan.scope.contains(&node.key) && inventory.error_reading(&node.key.kind).is_none() {
                let claimed = claimed.get(&node.key).cloned().unwrap_or_default();
                plan.converge(node, inventory, claimed);
            }
        }
        plan.compare_unknowns_with_claims(graph, inventory, claimed);
        let wanted: BTreeSet<_> = graph.keys().chain(&graph.spared).collect();
        for (key, live) in &inventory.ours {
            if plan.scope.contains(key) && !wanted.contains(key) {
                plan.delete(key, live);
            }
        }
        plan.refuse_deleting_what_is_used(inventory);
        plan.forget_unknowns_out_of_scope(graph);
        order::connect(&mut plan.jobs, graph, &inventory.ours);
        plan
    }

    fn converge(&mut self, node: &Node<C>, inventory: &Inventory<C>, claimed: Claims) {
        let key = &node.key;
        let live = inventory.ours.get(key);
        if live.is_none() && inventory.is_foreign(key) {
            let message = format!("{key} exists, and Clusterwright did not create it");
            return self.refuse(key, message, "Choose another name, or delete that one.");
        }
        let mut outside = node
            .edges
            .iter()
            .map(|edge| &edge.on)
            .filter(|input| !self.scope.contains(input) && !inventory.contains(input));
        if let Some(missing) = outside.next() {
            let message = format!("{key} needs {missing}, which does not exist yet");
            return self.refuse(
                key,
                message,
                format!("Add `--only {missing}`, or apply it all."),
            );
        }

        let desired = node.describe(&self.resources);
        let mut difference = desired.diff(live.map(Arc::as_ref), &claimed);
        let is_unreadable = |edge: &Edge| inventory.error_reading(&edge.on.kind).is_some();
        if live.is_some() && node.edges.iter().any(is_unreadable) {
            // A difference from an id that could not be read is no difference.
            if difference.disrupts || difference.replaces {
                return;
            }
            difference.fields.retain(|it| !it.is_pending());
            difference.fixed.retain(|(it, _)| !it.is_pending());
            difference.refusal = None;
        }
        let action = match live {
            None => Action::Create,
            Some(_) if difference.replaces || difference.succeeds => Action::Replace,
            Some(_) => Action::Update,
        };
        let replaced = live.filter(|_| difference.replaces);
        if replaced.is_some() {
            difference.fields = desired.diff(None, &claimed).fields;
            self.resources.remove(key);
        } else {
            self.refuse_what_cannot_change(key, &mut difference);
        }
        self.claims.insert(key.clone(), difference.claims);
        if action == Action::Update && difference.fields.is_empty() {
            return;
        }
        self.jobs.push(Job {
            key: key.clone(),
            change: Change {
                action,
                kind: key.kind.clone(),
                name: key.name.clone(),
                id: live.map(|live| live.id().to_owned()),
                destructive: difference.disrupts || replaced.is_some(),
                fields: difference.fields,
                notes: difference.notes,
            },
            work: Work::Converge {
                node: node.clone(),
                claimed,
                replaced: replaced.cloned(),
            },
            edges: Vec::new(),
            postponed_until: difference.postponed_until.filter(|_| replaced.is_none()),
        });
    }

    fn compare_unknowns_with_claims(
        &mut self,
        graph: &Graph<C>,
        inventory: &Inventory<C>,
        claimed: &BTreeMap<Key, Claims>,
    ) {
        let is_unknown =
            |key: &Key| self.scope.contains(key) && inventory.error_reading(&key.kind).is_some();
        let nodes = graph.nodes.iter().filter(|node| is_unknown(&node.key));
        let asked = BTreeMap::from_iter(nodes.map(|node| {
            let difference = node
                .describe(&self.resources)
                .diff(None, &Claims::default());
            (&node.key, difference.claims)
        }));
        let keys = claimed.keys().filter(|key| is_unknown(key));
        let edited =
            (keys.chain(asked.keys().copied())).filter(|key| asked.get(key) != claimed.get(key));
        self.asked_anew = edited.map(|key| key.kind.clone()).collect();
    }

    fn refuse_what_cannot_change(&mut self, key: &Key, difference: &mut Difference) {
        if let Some((reason, remedy)) = difference.refusal.take() {
            self.refuse(key, format!("{key} {reason}"), remedy);
        }
        for (change, mut remedy) in difference.fixed.drain(..) {
            if change.is_pending() {
                remedy = format!(
                    "If the file is as it was, {} has been deleted or has lost its clusterwright.io tags, \
                     which you can copy from another resource. Otherwise: {remedy}",
                    change.before
                );
            }
            self.refusals.push(Refusal {
                key: key.clone(),
                message: format!(
                    "{} of {key} cannot change from {} to {}",
                    change.field, change.before, change.after
                ),
                field: Some(change.field),
                remedy,
            });
        }
    }

    fn delete(&mut self, key: &Key, live: &Arc<dyn AnyResource<C>>) {
        let mut notes = Vec::new();
        match live.removal() {
            Removal::Plain => {}
            Removal::Noted(note) => notes.push(note),
            Removal::Refused { reason, remedy } => {
                self.refuse(key, format!("{key} {reason}"), remedy);
            }
        }
        self.jobs.push(Job {
            key: key.clone(),
            change: Change {
                action: Action::Delete,
                kind: key.kind.clone(),
                name: key.name.clone(),
                id: Some(live.id().to_owned()),
                destructive: true,
                fields: Vec::new(),
                notes,
            },
            work: Work::Delete(Arc::clone(live)),
            edges: Vec::new(),
            postponed_until: None,
        });
    }

    /// A resource that this plan leaves as it is goes on needing whatever it uses.
    fn refuse_deleting_what_is_used(&mut self, inventory: &Inventory<C>) {
        // One whose change was refused has had its say.
        let refused = self.refusals.iter().map(|it| &it.key);
        let changed =
            BTreeSet::from_iter(self.jobs.iter().map(|job| &job.key).chain(refused).cloned());
        let doomed: BTreeMap<String, Key> = (self.jobs.iter())
            .filter(|job| job.change.action == Action::Delete)
            .filter_map(|job| Some((job.change.id.clone()?, job.key.clone())))
            .collect();
        let foreign = inventory.foreign.iter().map(|entry| (entry, true));
        let unchanged = inventory
            .ours
            .iter()
            .filter(|(key, _)| !changed.contains(key));
        for ((user, live), is_foreign) in foreign.chain(unchanged.map(|entry| (entry, false))) {
            if let Some(key) = live.uses().into_iter().find_map(|id| doomed.get(id)) {
                let (whose, remedy) = if is_foreign {
                    (
                        ", which Clusterwright did not create",
                        format!("Delete {user} first."),
                    )
                } else if self.scope.contains(user) {
                    ("", format!("Keep it in the file while {user} uses it."))
                } else {
                    ("", format!("Add `--only {user}`, or apply it all."))
                };
                self.refuse(key, format!("{key} is in use by {user}{whose}"), remedy);
            }
        }
    }

    /// A narrowed plan that deletes nothing depends only on its own resources and their inputs.
    fn forget_unknowns_out_of_scope(&mut self, graph: &Graph<C>) {
        let Scope::Keys(keys) = &self.scope else {
            return;
        };
        if self.changes().any(|it| it.action == Action::Delete) {
            return;
        }
        let nodes = graph.nodes.iter().filter(|node| keys.contains(&node.key));
        let inputs = nodes.flat_map(|node| &node.edges).map(|edge| &edge.on);
        let kinds = BTreeSet::from_iter(keys.iter().chain(inputs).map(|key| &key.kind));
        self.unknown.retain(|it| kinds.contains(&it.kind));
    }

    fn refuse(&mut self, key: &Key, message: String, remedy: impl Into<String>) {
        self.refusals.push(Refusal {
            key: key.clone(),
            field: None,
            message,
            remedy: remedy.into(),
        });
    }

    /// The changes: creates and updates, then deletes, each after its inputs or its users.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.jobs.iter().map(|job| &job.change)
    }

    /// For each change, those that it waits for.
    pub fn waits(&self) -> BTreeMap<Key, BTreeSet<Key>> {
        let waits = |job: &Job<C>| job.edges.iter().map(|edge| edge.on.clone()).collect();
        (self.jobs.iter().map(|job| (job.key.clone(), waits(job)))).collect()
    }

    /// Whether the cloud already matches, as far as it could be read.
    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// What the plan covers.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Why the plan must not be carried out.
    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    /// The kinds that could not be read.
    pub fn unknown(&self) -> &[Unknown] {
        &self.unknown
    }

    /// Lets the plan be carried out without some of the kinds that could not be read.
    pub fn set_aside(&mut self, can_wait: impl Fn(&Unknown) -> bool) {
        (self.set_aside).extend(self.unknown.extract_if(.., |it| can_wait(it)));
    }

    /// The kinds that were set aside, each with whether its claims differ from the last run's.
    pub fn left_out(&self) -> impl Iterator<Item = (&Unknown, bool)> {
        (self.set_aside.iter()).map(|it| (it, self.asked_anew.contains(&it.kind)))
    }
}
