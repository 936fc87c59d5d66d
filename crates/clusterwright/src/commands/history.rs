use clusterwright_engine::{Revision, RevisionDetail};
use clusterwright_lifecycle::Failure;
use serde_json::json;

use crate::arguments::History;
use crate::output::{self, table};

pub(super) async fn run(History { revision, inspect }: &History) -> Result<(), Failure> {
    let session = inspect.session().await?;
    let format = inspect.output.format;
    if let Some(number) = revision {
        let (revision, detail) = session.revision(*number).await?;
        let result =
            json!({"revision": revision, "changes": detail.changes, "documents": detail.documents});
        return Ok(output::result(format, &result, || {
            describe(&revision, &detail)
        })?);
    }
    let revisions = session.history().await?;
    Ok(output::result(
        format,
        &json!({"revisions": revisions}),
        || list(&revisions),
    )?)
}

fn list(revisions: &[Revision]) -> String {
    let rows = revisions.iter().map(|revision| {
        [
            revision.number.to_string(),
            format!("{:.0}", revision.when),
            output::status::outcome(revision).to_owned(),
            output::plan::tally(&revision.changes),
            revision.who.clone(),
            revision.command.clone(),
        ]
    });
    table(
        ["REVISION", "WHEN", "OUTCOME", "CHANGES", "WHO", "COMMAND"],
        rows,
    )
}

fn describe(revision: &Revision, detail: &RevisionDetail) -> String {
    let mut parts = vec![
        list(std::slice::from_ref(revision)),
        output::plan::changes(&detail.changes, false),
    ];
    parts.extend(
        detail
            .documents
            .iter()
            .map(|it| format!("# {}\n{}", it.name, it.text.trim_end())),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
