use clusterwright_lifecycle::{Approval, Failure};
use serde_json::json;

use super::apply::{approve, carry_out};
use crate::arguments::Restore;
use crate::output::{self, prompt};

pub(super) async fn run(arguments: &Restore) -> Result<(), Failure> {
    let format = arguments.inspect.output.format;
    let Some(snapshot) = &arguments.snapshot else {
        let snapshots = arguments.inspect.session().await?.snapshots().await?;
        output::say(if snapshots.is_empty() {
            "The cluster has no snapshot."
        } else {
            "Name one of these with --snapshot."
        });
        return Ok(output::result(
            format,
            &json!({"snapshots": snapshots}),
            || {
                let rows = snapshots.iter().map(|it| {
                    [
                        it.name.clone(),
                        it.taken.map(|it| format!("{it:.0}")).unwrap_or_default(),
                    ]
                });
                output::table(["SNAPSHOT", "TAKEN"], rows)
            },
        )?);
    };
    let mut settings = arguments.replacement.settings()?;
    arguments.run.limit(&mut settings);
    settings.budgets = arguments.force.budgets();
    let (input, mut connection) = arguments.inspect.open(settings).await?;
    connection.session.restore(&input, snapshot)?;
    let review = connection.session.plan(&input, &[]).await?;
    approve(&review, true, format, false)?;
    if !arguments.run.yes {
        let whereabouts = output::plan::whereabouts(&review.plan);
        prompt::confirm(
            &format!("Take {whereabouts} back to {snapshot}? This cannot be undone."),
            &review.plan.cluster,
        )?;
    }
    let (applied, summary) = carry_out(&connection, &input, &review, Approval::Reviewed).await?;
    Ok(output::plan::done(format, &applied, &summary)?)
}
