//! What becomes of the objects that have left the files.

use std::collections::BTreeSet;
use std::time::Duration;

use clusterwright_engine::{Action, Change, Error, Pace, Result, Step};
use clusterwright_k8s::Collection;
use clusterwright_nodes::Precious;
use serde_json::{Value, json};

use crate::object::{DEFINITION, Name, is_ours, items, text};
use crate::site::Walk;

/// How long an object's finalizers may take.
const PATIENCE: Duration = Duration::from_mins(10);

pub(crate) struct Leaver {
    pub(crate) name: Name,
    /// Those of the same turn go together: the last step's first, and foundations after all else.
    /// Within a step, what a controller has to clean up after goes while that still runs.
    pub(crate) turn: (bool, std::cmp::Reverse<usize>, bool),
    fate: Fate,
    live: Option<(Collection, Value)>,
}

#[derive(PartialEq, Eq)]
enum Fate {
    Deleted,
    /// Someone else made it, so only our fields go.
    Released,
    /// It is gone, or to be left as it is for good.
    Forgotten,
    /// It stays in the ledger, for this reason.
    Kept(String),
}

impl Walk<'_> {
    /// In the order in which they go.
    pub(crate) async fn leavers(&self, prunable: &BTreeSet<Precious>) -> Result<Vec<Leaver>> {
        let mut reads = Vec::new();
        for (name, place) in &self.ledger.retired {
            reads.push(async move {
                let live = self.kinds.find(name).await?;
                let fate = live
                    .as_ref()
                    .map_or(Fate::Forgotten, |(_, it)| fate(name, it, prunable));
                Ok(Leaver {
                    name: name.clone(),
                    turn: (
                        name.is_foundation(),
                        std::cmp::Reverse(*place),
                        !live
                            .as_ref()
                            .is_some_and(|(_, it)| needs_controller(name, it)),
                    ),
                    fate,
                    live,
                })
            });
        }
        let mut leavers = crate::together(reads).await?;
        let kept = Vec::from_iter(
            leavers
                .iter()
                .filter(|it| it.stays())
                .map(|it| it.name.clone()),
        );
        for leaver in leavers
            .iter_mut()
            .filter(|it| it.fate == Fate::Deleted && it.name.is_foundation())
        {
            if let Some(user) = self
                .ledger
                .objects()
                .chain(&kept)
                .find(|it| leaver.holds(it))
            {
                leaver.fate = Fate::Kept(format!("deleting it would delete {user}."));
            }
        }
        leavers.sort_by_key(|it| it.turn);
        Ok(leavers)
    }
}

fn needs_controller(name: &Name, live: &Value) -> bool {
    name.built_in_kind().is_none() || name.is("Ingress") || live["spec"]["type"] == "LoadBalancer"
}

fn fate(name: &Name, live: &Value, prunable: &BTreeSet<Precious>) -> Fate {
    let precious = match name.built_in_kind() {
        Some("PersistentVolumeClaim" | "PersistentVolume") => Some(Precious::Claims),
        Some("Namespace") => Some(Precious::Namespaces),
        Some(DEFINITION) => Some(Precious::Crds),
        _ => None,
    };
    match precious {
        _ if live["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep" => {
            Fate::Forgotten
        }
        None if !is_ours(live) => Fate::Released,
        Some(_) if !is_ours(live) => Fate::Forgotten,
        Some(sort) if !prunable.contains(&sort) => Fate::Kept(format!(
            "it may hold data. Pass --allow-prune {sort} to delete it, or remove its label {} to keep it for good.",
            crate::object::OWNER_LABEL
        )),
        _ => Fate::Deleted,
    }
}

impl Leaver {
    pub(crate) fn stays(&self) -> bool {
        matches!(self.fate, Fate::Kept(_))
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let Fate::Kept(reason) = &self.fate else {
            return None;
        };
        Some(format!(
            "{} has left the platform, and is kept because {reason}",
            self.name
        ))
    }

    pub(crate) fn to_change(&self) -> Option<Change> {
        let (action, note) = match self.fate {
            Fate::Deleted if self.name.is_foundation() => (
                Action::Delete,
                Some("deletes every object that it holds, whoever made it"),
            ),
            Fate::Deleted => (Action::Delete, None),
            Fate::Released => (
                Action::Update,
                Some("the platform did not create it, so only the platform's fields are removed"),
            ),
            Fate::Forgotten | Fate::Kept(_) => return None,
        };
        let change = Change::new(action, self.name.key(), Vec::new());
        Some(Change {
            notes: Vec::from_iter(note.map(str::to_owned)),
            destructive: true,
            ..change
        })
    }

    fn holds(&self, other: &Name) -> bool {
        let spec = self
            .live
            .as_ref()
            .map_or(&Value::Null, |(_, it)| &it["spec"]);
        match self.name.is(DEFINITION) {
            true => spec["group"] == other.group && spec["names"]["kind"] == other.kind,
            false => other.namespace.as_ref() == Some(&self.name.name),
        }
    }

    /// Waits until it has gone, since its controller may be next.
    pub(crate) async fn remove<C>(&self, step: &Step<C>) -> Result<()> {
        let Some((collection, live)) = &self.live else {
            return Ok(());
        };
        if self.fate == Fate::Released {
            let metadata = json!({"name": self.name.name, "uid": live["metadata"]["uid"]});
            let nothing = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata});
            return collection.apply(&nothing).await.map(drop);
        }
        collection.delete(live).await?;
        let pace = Pace::polling();
        while let Some(left) = collection
            .get(&self.name.name)
            .await?
            .filter(|it| it["metadata"]["uid"] == live["metadata"]["uid"])
        {
            let finalizers = items(&left["metadata"]["finalizers"])
                .iter()
                .chain(items(&left["spec"]["finalizers"]));
            let awaited = format!(
                "waiting for its finalizers: {}",
                Vec::from_iter(finalizers.map(text)).join(", ")
            );
            if pace.waited() >= PATIENCE {
                return Err(Error::invalid(format!("it is still {awaited}")).remedy(
                    "See to the controller that should remove them, and run the command again.",
                ));
            }
            step.progress(awaited);
            pace.pause().await;
        }
        Ok(())
    }
}
