use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::Instant;

use clusterwright_engine::{Error, FieldChange};
use clusterwright_lifecycle::{Approval, Failure, Input, PlanDocument, Review, SavedPlan, Session};
use clusterwright_platform::{OutputValue, makes_secret};
use clusterwright_spec::Hosting;

use super::kubeconfig;
use crate::arguments::{Apply, Cloud, Format};
use crate::connection::Connection;
use crate::output::{self, count, prompt, timeline};

/// A saved plan holds files of up to 8 MiB, and their changes.
const SAVED_PLAN_LIMIT: u64 = 64 << 20;

pub(super) async fn run(arguments: &Apply) -> Result<(), Failure> {
    let saved = arguments.plan.as_deref().map(read_saved).transpose()?;
    let mut settings = arguments.intent.settings()?;
    arguments.run.limit(&mut settings);
    // Whether they are printed is decided at the end.
    settings.shows_secrets = true;
    settings.budgets = arguments.force.budgets();
    if let Some(saved) = &saved {
        (settings.wishes, settings.prune) = (saved.plan.wishes.clone(), saved.plan.prune);
    }
    let (input, connection) = match &saved {
        Some(saved) if arguments.files.files.is_empty() => {
            let input = saved.input()?;
            let connection = arguments.cloud.connect(&(&input).into(), settings).await?;
            (input, connection)
        }
        _ => {
            (arguments.files)
                .open(arguments.intent.region.as_ref(), &arguments.cloud, settings)
                .await?
        }
    };
    let session = &connection.session;
    let review = match &saved {
        Some(saved) => session.review_saved(&input, saved).await?,
        None => session.plan(&input, &arguments.view.only).await?,
    };
    let format = arguments.output.format;
    approve(
        &review,
        arguments.run.yes || saved.is_some(),
        format,
        arguments.view.verbose,
    )?;
    let approval = saved.as_ref().map_or(Approval::Reviewed, Approval::Saved);
    // Made first, so that a bad path is not found after a run of an hour.
    let drawing = arguments
        .timeline
        .as_deref()
        .map(timeline::Target::open)
        .transpose()?;
    let outcome = carry_out(&connection, &input, &review, approval).await;
    if let Some(Err(error)) = drawing.map(|it| it.draw(&connection.timeline, &review.plan)) {
        output::failure::warn(&error.message);
    }
    let (mut applied, summary) = outcome?;
    // A first password is shown to the person who made it, and to no log.
    let is_watched = format == Format::Text && std::io::stdout().is_terminal();
    if !(arguments.secrets.show_secrets || is_watched && applied.changes.iter().any(makes_secret)) {
        applied.outputs = applied
            .outputs
            .into_iter()
            .map(OutputValue::masked)
            .collect();
    }

    if !arguments.run.no_kubeconfig {
        update_kubeconfig(
            &arguments.cloud,
            arguments.run.kubeconfig.as_deref(),
            session,
            &applied,
        )
        .await;
    }
    Ok(output::plan::done(format, &applied, &summary)?)
}

/// Shows the plan, and asks unless it is approved already.
pub(crate) fn approve(
    review: &Review,
    is_approved: bool,
    format: Format,
    verbose: bool,
) -> Result<(), Failure> {
    output::failure::warn_of(&review.warnings);
    review.ensure_actionable()?;
    let plan = &review.plan;
    output::preview(format, &output::plan::render(plan, verbose))?;
    review.ensure_unblocked()?;
    if !(is_approved || plan.changes.is_empty()) {
        let changes = count(plan.changes.len(), "change");
        prompt::confirm(
            &format!("Make {changes} to {}?", output::plan::whereabouts(plan)),
            "yes",
        )?;
    }
    Ok(())
}

/// Gives what was done, and a line that says so.
pub(crate) async fn carry_out(
    connection: &Connection,
    input: &Input,
    review: &Review,
    approval: Approval<'_>,
) -> Result<(PlanDocument, String), Failure> {
    connection.interrupt.begin_writing();
    let started = Instant::now();
    let applied = connection.session.apply(input, review, approval).await;
    connection.progress.finish();
    let applied = applied?;
    let took = output::duration(started.elapsed());
    let summary = match applied.changes.len() {
        0 => String::new(),
        changes => format!(
            "Made {} in {took}, as revision {}.",
            count(changes, "change"),
            applied.revision
        ),
    };
    Ok((applied, summary))
}

/// The cluster is as the file says, so a failure here is no reason to fail.
pub(crate) async fn update_kubeconfig(
    cloud: &Cloud,
    path: Option<&Path>,
    session: &Session,
    applied: &PlanDocument,
) {
    if let Err(error) = write_kubeconfig(cloud, path, session, applied).await {
        output::failure::warn(&format!("The kubeconfig was not updated: {error}"));
    }
}

/// Only the run that creates a cluster moves the user to it.
async fn write_kubeconfig(
    cloud: &Cloud,
    path: Option<&Path>,
    session: &Session,
    applied: &PlanDocument,
) -> Result<(), Error> {
    let Some(endpoint) = session.endpoint().await? else {
        return Ok(());
    };
    let cluster = session.cluster_key();
    let mut changes = applied
        .changes
        .iter()
        .filter(|change| change.key() == cluster);
    let was_creating = |it: &FieldChange| {
        it.field == "status" && (it.before == "CREATING" || session.hosting() == Hosting::Eks)
    };
    let is_new =
        changes.any(|change| change.id.is_none() || change.fields.iter().any(was_creating));
    let file = kubeconfig::file(path)?;
    let entry = kubeconfig::entry(cloud, session, endpoint).await?;
    if file.merge(&entry, is_new)? {
        let switched = if is_new {
            " and made it the current one"
        } else {
            ""
        };
        output::say(&format!(
            "Wrote the context {} to {}{switched}.",
            entry.context,
            file.path().display()
        ));
    }
    Ok(())
}

pub(super) fn read_saved(path: &Path) -> Result<SavedPlan, Error> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(SAVED_PLAN_LIMIT).read_to_end(&mut bytes))
        .map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))?;
    SavedPlan::parse(&bytes).map_err(|mut error| {
        error.message = format!("{}: {error}", path.display());
        error
    })
}
