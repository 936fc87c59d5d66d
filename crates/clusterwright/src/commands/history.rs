use clusterwright_engine::{Revision, RevisionDetail};
use clusterwright_lifecycle::{Failure, Settings};
use clusterwright_platform::ArchivedStep;
use serde_json::json;

use crate::arguments::History;
use crate::output::{self, table};

pub(super) async fn run(
    History {
        revision,
        secrets,
        inspect,
    }: &History,
) -> Result<(), Failure> {
    let mut settings = Settings::default();
    settings.shows_secrets = secrets.show_secrets;
    let session = inspect.connect(settings).await?.session;
    let format = inspect.output.format;
    if let Some(number) = revision {
        let (revision, detail) = session.revision(*number).await?;
        let steps = session
            .manifests(&revision)
            .await?
            .map(|it| it.steps)
            .unwrap_or_default();
        let manifests = Vec::from_iter(
            steps
                .iter()
                .map(|it| json!({"step": it.name, "objects": it.objects})),
        );
        let result = json!({"manifests": manifests, "revision": revision, "changes": detail.changes, "documents": detail.documents});
        return Ok(output::result(format, &result, || {
            describe(&revision, &detail, &steps)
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

fn describe(revision: &Revision, detail: &RevisionDetail, steps: &[ArchivedStep]) -> String {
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
    for step in steps {
        let objects = step.objects.iter().map(|it| output::yaml(it) + "\n");
        parts.push(format!(
            "# The manifests of the step {}\n{}",
            step.name,
            Vec::from_iter(objects).join("---\n").trim_end()
        ));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
