//! A forgotten file deletes nothing: a recorded document that the input lacks stays in force until
//! the user prunes it.

use std::collections::BTreeSet;

use clusterwright_aws::{group_key, is_instance_group, profile_key};
use clusterwright_engine::{Action, Change, Document, Error, Key, Record, Records, Result};
use clusterwright_spec::{AnySpec, Source, documents};

use crate::provider::Provider;
use crate::steward::Steward;
use crate::{Failure, Input};

/// Ends the name of a kept document's file, wherever a message points into it.
pub(crate) const KEPT: &str = " (as last applied; --prune drops it)";

/// The input, with the recorded documents that it lacks.
pub(crate) struct Completed {
    pub(crate) input: Input,
    /// As `KIND/NAME`.
    pub(crate) kept: Vec<String>,
}

impl<P: Provider> Steward<P> {
    pub(crate) async fn complete_fragment(&self, sources: Vec<Source>) -> Result<Input, Failure> {
        let (records, record) = self.record().await?;
        let recorded = last_applied(&records, record.as_ref()).await?;
        Ok(self.complete(sources, &recorded)?.input)
    }

    pub(crate) async fn complete_with_record(
        &self,
        input: &Input,
        records: &Records,
        record: Option<&Record>,
    ) -> Result<Completed, Failure> {
        let latest = record.and_then(|it| it.revisions.last());
        if latest.is_some_and(|it| it.digest == Document::digest(&input.documents)) {
            return Ok(Completed {
                input: input.clone(),
                kept: Vec::new(),
            });
        }
        let recorded = last_applied(records, record).await?;
        let mut completed = self.complete(Input::sources_of(&input.documents), &recorded)?;
        (completed.input.is_recorded, completed.input.is_edit) = (input.is_recorded, input.is_edit);
        Ok(completed)
    }

    pub(crate) fn complete(
        &self,
        mut sources: Vec<Source>,
        recorded: &[Document],
    ) -> Result<Completed, Failure> {
        let given = BTreeSet::from_iter(documents(&sources).into_iter().map(|it| it.name));
        let mut missing = documents(&Input::sources_of(recorded));
        // Only `destroy` removes a cluster.
        missing.retain(|it| !given.contains(&it.name) && (!self.settings.prune || it.is_cluster()));
        let mut kept = Vec::new();
        for mut document in missing {
            if !document.source.name.ends_with(KEPT) {
                document.source.name += KEPT;
            }
            sources.push(document.source);
            kept.push(document.name);
        }
        // A kept `Rollout` may name a group that has since left the file.
        let is_whole = !kept.iter().any(|it| it.starts_with("Rollout/"));
        Ok(Completed {
            input: Input::read(sources, is_whole)?,
            kept,
        })
    }

    /// With no `ClusterConfig`, a plan is for the given groups alone. The record may hold edits of
    /// the rest that failed, or that `--only` held back.
    pub(crate) fn implied_scope(&self, spec: &AnySpec) -> Vec<Key> {
        let AnySpec::Eks(spec) = spec else {
            return Vec::new();
        };
        let is_given = |field: &str| !spec.location(field).contains(KEPT);
        if self.settings.prune || is_given("metadata.name") {
            return Vec::new();
        }
        let groups = spec.cluster.node_groups.iter();
        let groups = groups.filter(|it| is_given(&it.field)).map(group_key);
        let profiles = spec.cluster.fargate.profiles.iter();
        groups
            .chain(profiles.filter(|it| is_given(&it.field)).map(profile_key))
            .collect()
    }

    /// Without a record, only a group's key tells that it came from a document of its own.
    pub(crate) fn ensure_none_forgotten<'a>(
        &self,
        changes: impl Iterator<Item = &'a Change>,
    ) -> Result<()> {
        let mut deleted =
            changes.filter(|it| it.action == Action::Delete && is_instance_group(&it.key()));
        match deleted.next().filter(|_| !self.settings.prune) {
            None => Ok(()),
            Some(change) => Err(Error::invalid(format!(
                "the InstanceGroup {} is neither in the input nor in the record",
                change.name
            ))
            .remedy("Add its file, or pass --prune to drain and delete the group.")),
        }
    }
}

pub(crate) fn warning(kept: &[String]) -> Option<String> {
    let verb = if kept.len() == 1 { "is" } else { "are" };
    (!kept.is_empty()).then(|| {
        format!("{} {verb} not in the input, and kept as last applied. --prune removes what the input lacks.", kept.join(", "))
    })
}

/// The files of the latest revision that had any. A destroy has none.
pub(crate) async fn last_applied(
    records: &Records,
    record: Option<&Record>,
) -> Result<Vec<Document>> {
    let mut revisions = record.iter().flat_map(|record| &record.revisions);
    match revisions.rfind(|it| it.digest != Document::digest(&[])) {
        Some(revision) => Ok(records
            .detail(revision)
            .await?
            .map(|it| it.documents)
            .unwrap_or_default()),
        None => Ok(Vec::new()),
    }
}
