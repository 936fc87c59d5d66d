//! Changing the recorded `ClusterConfig` by a command, and applying that change alone.

use std::collections::BTreeSet;

use clusterwright_aws::{Aws, Subject, is_among};
use clusterwright_engine::{Action, Change, Document, Error, Fault, Key, Scope};
use clusterwright_spec::{EksCluster, Source, documents, write_config};
use serde_json::Value;

use crate::apply::unfinished_changes;
use crate::export::config_in;
use crate::pause::ensure_awake;
use crate::plan::ensure_known;
use crate::provider::eks;
use crate::status::recorded_input;
use crate::steward::Steward;
use crate::{Failure, Input, Review};

/// What messages call the edited document.
const NAME: &str = "(the recorded ClusterConfig, edited)";

/// Stands for the recorded files. Every edit's scope has it, so that no two run at once and lose one another.
pub(crate) fn files_key() -> Key {
    Key::new("record", "files")
}

pub(crate) fn is_of_an_edit(scope: &Scope) -> bool {
    matches!(scope, Scope::Keys(keys) if keys.contains(&files_key()))
}

/// An edit of the `ClusterConfig` that was last applied.
pub struct Edit {
    /// Its data, to be changed in place.
    pub config: Value,
    /// What the edit is about. Whatever these lack is applied with it.
    pub subjects: Vec<Subject>,
    /// The groups that get the stated size, even if an autoscaler has chosen another.
    pub resized: Vec<Subject>,
    original: Value,
    before: Input,
    revision: u64,
    claimed: Vec<Key>,
    /// What the runs since the last successful one set out to change.
    unfinished: Vec<Change>,
}

impl Edit {
    /// What the document meant before the edit.
    pub fn cluster(&self) -> Result<&EksCluster, Error> {
        Ok(&eks(&self.before.spec)?.cluster)
    }

    /// Whether a run that did not finish set out to create this.
    pub fn is_unfinished(&self, subject: &Subject) -> bool {
        let keys = subject.keys();
        self.unfinished
            .iter()
            .any(|it| it.action == Action::Create && is_among(&it.key(), &keys))
    }

    /// Whether earlier runs have given rise to it. An adopted cluster need not have each default.
    pub fn has(&self, subject: &Subject) -> bool {
        let keys = subject.keys();
        self.claimed.iter().any(|it| is_among(it, &keys))
    }

    /// Whether the document has been changed.
    pub fn is_made(&self) -> bool {
        self.config != self.original
    }

    fn after(&self) -> Result<Input, Failure> {
        if !self.is_made() {
            return Ok(Input {
                is_edit: true,
                ..self.before.clone()
            });
        }
        let mut others = documents(&Input::sources_of(&self.before.documents));
        others.retain(|it| !it.is_cluster());
        let edited = Source {
            name: NAME.to_owned(),
            text: write_config(&self.config),
        };
        let sources = std::iter::once(edited).chain(others.into_iter().map(|it| it.source));
        Ok(Input {
            is_recorded: true,
            is_edit: true,
            ..Input::load(sources.collect())?
        })
    }
}

impl Steward<Aws> {
    pub(crate) async fn begin_edit(&self) -> Result<Edit, Failure> {
        let (records, record) = self.record().await?;
        let lost = || {
            Error::invalid("the record holds no ClusterConfig to edit")
                .remedy("`clusterwright adopt` records one from the live cluster.")
        };
        let record = record.ok_or_else(lost)?;
        let before = recorded_input(&records, Some(&record)).await?;
        let config = config_in(&before.documents)?.ok_or_else(lost)?;
        Ok(Edit {
            original: config.clone(),
            config,
            subjects: Vec::new(),
            resized: Vec::new(),
            before,
            claimed: record.claims.keys().cloned().collect(),
            revision: record.revisions.last().map_or(0, |it| it.number),
            unfinished: unfinished_changes(&records, &record).await?,
        })
    }

    /// The scope is the edit's subjects, and whatever else is planned differently for it.
    pub(crate) async fn plan_edit(&mut self, edit: &Edit) -> Result<(Input, Review), Failure> {
        let (after, live) = (edit.after()?, self.observe().await);
        let record = self.home(&live).await?.record?;
        ensure_awake(record.as_ref())?;
        let subjects = Vec::from_iter(edit.subjects.iter().flat_map(Subject::keys));
        self.settings.resized = edit.resized.iter().flat_map(Subject::keys).collect();
        let new = Box::pin(self.draft(&after.spec, &[], &live, record.as_ref())).await?;
        let concerns_subject = |kind: &str| subjects.iter().any(|it| it.kind == kind);
        ensure_known(&Vec::from_iter(
            new.plan
                .left_out()
                .map(|(it, _)| it)
                .filter(|it| concerns_subject(&it.kind))
                .cloned(),
        ))?;
        let known = new.blueprint.graph.keys().chain(new.blueprint.live.keys());
        let mut only = BTreeSet::from_iter(known.filter(|it| is_among(it, &subjects)).cloned());
        only.insert(files_key());
        let is_new_ask =
            Document::digest(&after.documents) != Document::digest(&edit.before.documents);
        let old = match is_new_ask {
            true => {
                Some(Box::pin(self.draft(&edit.before.spec, &[], &live, record.as_ref())).await)
            }
            false => None,
        };
        // If the files as they were cannot be planned, the edit may be the cure, and its subjects must do.
        if let Ok(old) = old.transpose() {
            let unfinished = edit.subjects.iter().filter(|it| edit.is_unfinished(it));
            let unfinished = Vec::from_iter(unfinished.flat_map(Subject::keys));
            for change in new.plan.changes() {
                let key = change.key();
                let pending = old.as_ref().map_or(Some(change), |old| {
                    old.plan.changes().find(|it| it.key() == key)
                });
                // A second try at an edit also makes the harmless changes that the first one brought with it.
                let is_left_over = !unfinished.is_empty()
                    && !change.destructive
                    && edit.unfinished.iter().any(|it| it.key() == key);
                if pending != Some(change) || is_left_over {
                    only.insert(key.clone());
                }
                ensure_no_side_effect(
                    pending.filter(|_| only.contains(&key) && !is_among(&key, &unfinished)),
                    change,
                )?;
            }
        }
        let review = Box::pin(self.review(&after, &Vec::from_iter(only), &live)).await?;
        if review.plan.revision != edit.revision {
            return Err(Error::new(
                Fault::Locked,
                "another run has changed the recorded files meanwhile",
            )
            .into());
        }
        Ok((after, review))
    }
}

/// A resource's change is made whole, so an edit would bring with it what an earlier file left undone.
fn ensure_no_side_effect(pending: Option<&Change>, change: &Change) -> Result<(), Error> {
    let is_of_size = |it: &Change| {
        it.fields
            .iter()
            .all(|it| ["desiredCapacity", "maxSize", "minSize", "status"].contains(&&*it.field))
    };
    match pending.filter(|it| {
        it.destructive
            && it.action != Action::Delete
            && change.action != Action::Delete
            && !is_of_size(it)
    }) {
        None => Ok(()),
        Some(pending) => Err(Error::invalid(format!(
            "{} has a pending change that takes nodes away, which this command does not ask for",
            pending.key()
        ))
        .remedy(
            "Nothing was changed. `clusterwright status` shows it. Apply it or take it back first.",
        )),
    }
}
