//! Writing a live EKS cluster down as a file, and checking that by planning it.

use clusterwright_aws::Aws;
use clusterwright_engine::{Action, Change, Document};
use clusterwright_spec::{Source, documents, read_config, write_config};
use serde::Serialize;
use serde_json::Value;

use crate::forgotten::last_applied;
use crate::steward::Steward;
use crate::{Failure, Input};

/// How many of a change's fields a gap names.
const FIELDS_NAMED: usize = 6;

/// A live cluster as a `ClusterConfig`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Export {
    /// The file, which starts with the gaps as comments.
    pub text: String,
    /// What the cluster has and the file does not say.
    pub gaps: Vec<String>,
    /// Whether the file describes anything that is not ours yet.
    pub needs_adoption: bool,
}

impl Export {
    /// The file, to plan or to adopt with.
    pub fn input(&self) -> Result<Input, Failure> {
        Ok(Input::load(vec![Source {
            name: "(exported)".to_owned(),
            text: self.text.clone(),
        }])?)
    }
}

/// The data of the `ClusterConfig` among the documents.
pub(crate) fn config_in(recorded: &[Document]) -> Result<Option<Value>, Failure> {
    let all = documents(&Input::sources_of(recorded));
    let config = all.iter().find(|it| it.name.starts_with("ClusterConfig/"));
    Ok(config.map(|it| read_config(&it.source)).transpose()?)
}

impl Steward<Aws> {
    pub(crate) async fn export(&self) -> Result<Export, Failure> {
        let surveyed = self.survey().await?;
        let home = self.home(&surveyed.1).await?;
        // A cluster that is not ours has none, and its reader may not be let into the bucket.
        let record = if surveyed.1.owners().is_empty() {
            None
        } else {
            home.record?
        };
        let recorded = last_applied(&home.records, record.as_ref()).await?;
        let exported = Box::pin(
            surveyed
                .0
                .export(&config_in(&recorded)?.unwrap_or_default()),
        )
        .await?;
        let mut export = Export {
            text: write_config(&exported.config),
            gaps: exported.gaps,
            needs_adoption: surveyed.1.owners().is_empty(),
        };
        let check = async {
            let input = self
                .complete(Input::sources_of(&export.input()?.documents), &recorded)?
                .input;
            self.suppose(&input, &surveyed, record.as_ref()).await
        };
        match check.await {
            Ok(adoption) => {
                export.needs_adoption = !adoption.changes().is_empty();
                export.gaps.extend(adoption.next().iter().map(describe));
            }
            Err(Failure::File(problems)) => {
                let problems = problems
                    .iter()
                    .filter(|it| it.severity == clusterwright_spec::Severity::Error);
                export.gaps.extend(problems.map(|it| {
                    format!(
                        "This needs an edit before it can be applied: {}.",
                        it.message
                    )
                }));
            }
            Err(failure) => export.gaps.push(format!(
                "This file was not checked against the cluster: {}",
                failure.to_string().trim()
            )),
        }
        // Names in the cloud may hold line breaks, which would end a comment.
        export
            .gaps
            .iter_mut()
            .for_each(|it| *it = it.replace(|it: char| it.is_control() || it.is_whitespace(), " "));
        let comments = String::from_iter(export.gaps.iter().map(|it| format!("# {it}\n")));
        export.text.insert_str(0, &comments);
        Ok(export)
    }
}

fn describe(change: &Change) -> String {
    let mut fields = Vec::from_iter(change.fields.iter().map(|it| it.field.as_str()));
    fields.dedup();
    fields.truncate(if change.action == Action::Update {
        FIELDS_NAMED
    } else {
        0
    });
    let fields = if fields.is_empty() {
        String::new()
    } else {
        format!(" ({})", fields.join(", "))
    };
    let warning = if change.destructive && change.action != Action::Delete {
        ", which takes nodes away"
    } else {
        ""
    };
    format!(
        "Applying this file would {} {}{fields}{warning}.",
        change.action,
        change.key()
    )
}
