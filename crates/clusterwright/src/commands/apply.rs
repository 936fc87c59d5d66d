use std::io::Read;
use std::path::Path;
use std::time::Instant;

use clusterwright_aws::cluster_key;
use clusterwright_engine::Error;
use clusterwright_k8s::Budgets;
use clusterwright_lifecycle::{Approval, Failure, PlanDocument, SavedPlan, Session, Settings};

use super::kubeconfig;
use crate::arguments::Apply;
use crate::output::{self, count, prompt};

/// A saved plan holds files of up to 8 MiB, and their changes.
const SAVED_PLAN_LIMIT: u64 = 64 << 20;

pub(super) async fn run(arguments: &Apply) -> Result<(), Failure> {
    let saved = arguments.plan.as_deref().map(read_saved).transpose()?;
    let input = match &saved {
        Some(saved) if arguments.files.files.is_empty() => saved.input()?,
        _ => arguments.files.load()?,
    };
    let mut settings = Settings::default();
    settings.timeout = arguments.run.timeout;
    settings.budgets = if arguments.force {
        Budgets::Override
    } else {
        Budgets::Respect
    };
    let connection = arguments.cloud.connect(&(&input).into(), settings).await?;
    let session = &connection.session;

    let review = match &saved {
        Some(saved) => session.review_saved(&input, saved).await?,
        None => session.plan(&input, &arguments.view.only).await?,
    };
    output::failure::warn_of(&review.warnings);
    review.ensure_actionable()?;
    let (plan, format) = (&review.plan, arguments.output.format);
    output::preview(format, &output::plan::render(plan, arguments.view.verbose))?;
    if !(arguments.run.yes || saved.is_some() || plan.changes.is_empty()) {
        let changes = count(plan.changes.len(), "change");
        prompt::confirm(
            &format!("Make {changes} to {}?", output::plan::whereabouts(plan)),
            "yes",
        )?;
    }

    connection.interrupt.begin_writing();
    let started = Instant::now();
    let approval = saved.as_ref().map_or(Approval::Reviewed, Approval::Saved);
    let applied = session.apply(&input, &review, approval).await;
    connection.progress.finish();
    let applied = applied?;

    if !arguments.run.no_kubeconfig {
        // The cluster is as the file says, so this is no reason to fail.
        if let Err(error) = update_kubeconfig(arguments, session, &applied).await {
            output::failure::warn(&format!("The kubeconfig was not updated: {error}"));
        }
    }
    Ok(output::result(format, &applied, || {
        match applied.changes.len() {
            0 => String::new(),
            changes => {
                let (changes, took) = (
                    count(changes, "change"),
                    output::duration(started.elapsed()),
                );
                format!(
                    "Made {changes} in {took}, as revision {}.",
                    applied.revision
                )
            }
        }
    })?)
}

/// Only the run that creates a cluster moves the user to it.
async fn update_kubeconfig(
    arguments: &Apply,
    session: &Session,
    applied: &PlanDocument,
) -> Result<(), Error> {
    let Some(endpoint) = session.endpoint().await? else {
        return Ok(());
    };
    let cluster = cluster_key(&applied.cluster);
    let mut changes = applied
        .changes
        .iter()
        .filter(|change| change.key() == cluster);
    let is_new = changes.any(|change| change.id.is_none() || change.touches("status"));
    let file = kubeconfig::file(arguments.run.kubeconfig.as_deref())?;
    let entry = kubeconfig::entry(&arguments.cloud, session, endpoint)?;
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
