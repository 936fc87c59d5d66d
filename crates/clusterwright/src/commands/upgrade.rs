use clusterwright_lifecycle::{Approval, Failure};

use super::apply::{approve, carry_out};
use crate::arguments::Upgrade;
use crate::output;

/// An apply, as if the files stated that version.
pub(super) async fn run(arguments: &Upgrade) -> Result<(), Failure> {
    let mut settings = arguments.replacement.settings()?;
    arguments.run.limit(&mut settings);
    settings.budgets = arguments.force.budgets();
    settings.wishes.upgrade_to = Some(arguments.to);
    settings
        .wishes
        .waive
        .extend(arguments.waivers.waive.clone());
    let (input, connection) = arguments.inspect.open(settings).await?;
    let (review, format) = (
        connection.session.plan(&input, &[]).await?,
        arguments.inspect.output.format,
    );
    approve(&review, arguments.run.yes, format, false)?;
    let (applied, summary) = carry_out(&connection, &input, &review, Approval::Reviewed).await?;
    if input.spec.version().is_some_and(|it| it != arguments.to) {
        output::say(&format!(
            "Set `{}` to \"{}\" in the cluster's file before the next apply.",
            input.spec.version_field(),
            arguments.to
        ));
    }
    Ok(output::plan::done(format, &applied, &summary)?)
}
