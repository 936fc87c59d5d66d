use clusterwright_lifecycle::{Failure, Input, PlanDocument, Prospect, Review, Settings};
use serde::Serialize;

use crate::arguments::Adopt;
use crate::connection::Connection;
use crate::output::plan::whereabouts;
use crate::output::{self, count, prompt};

#[derive(Serialize)]
struct Adopted<'a> {
    #[serde(flatten)]
    plan: &'a PlanDocument,
    #[serde(flatten)]
    prospect: &'a Prospect,
}

pub(super) async fn run(arguments: &Adopt) -> Result<(), Failure> {
    let (cluster, sources) = arguments.inspect.target.resolve()?;
    let given = (!sources.is_empty() && !arguments.release)
        .then(|| Input::load(sources))
        .transpose()?;
    let connection = arguments
        .inspect
        .cloud
        .connect(&cluster, Settings::default())
        .await?;
    match arguments.release {
        true => release(arguments, &connection).await,
        false => adopt(arguments, &connection, given).await,
    }
}

async fn adopt(
    arguments: &Adopt,
    connection: &Connection,
    given: Option<Input>,
) -> Result<(), Failure> {
    let (session, format, has_file) = (
        &connection.session,
        arguments.inspect.output.format,
        given.is_some(),
    );
    let input = match given {
        Some(input) => input,
        None => session.export().await?.input()?,
    };
    let (review, prospect) = session.plan_adoption(&input).await?;
    output::failure::warn_of(&review.warnings);
    let shown = output::adoption::render(&review.plan, &prospect);
    if arguments.dry_run {
        return Ok(output::result(
            format,
            &Adopted {
                plan: &review.plan,
                prospect: &prospect,
            },
            || shown,
        )?);
    }
    approve(arguments, &review, &shown, "Adopt")?;
    connection.interrupt.begin_writing();
    let adopted = session.adopt(&input, &review).await;
    connection.progress.finish();
    let plan = &adopted?;
    Ok(output::result(
        format,
        &Adopted {
            plan,
            prospect: &prospect,
        },
        || {
            let save = format!(
                "\nSave its file with `clusterwright export --name {} --region {}`.",
                plan.cluster, plan.region
            );
            let done = format!(
                "Adopted {} of {}.",
                count(plan.changes.len(), "resource"),
                whereabouts(plan)
            );
            if plan.changes.is_empty() {
                String::new()
            } else {
                done + if has_file { "" } else { &save }
            }
        },
    )?)
}

async fn release(arguments: &Adopt, connection: &Connection) -> Result<(), Failure> {
    let (review, format) = (
        connection.session.plan_release().await?,
        arguments.inspect.output.format,
    );
    let plan = &review.plan;
    if plan.cluster_id.is_none() {
        return Ok(output::result(format, plan, || {
            format!("Clusterwright owns nothing of {}.", whereabouts(plan))
        })?);
    }
    let shown = output::adoption::render_release(plan);
    if arguments.dry_run {
        return Ok(output::result(format, plan, || shown)?);
    }
    approve(arguments, &review, &shown, "Release")?;
    connection.interrupt.begin_writing();
    let released = connection.session.release(&review).await;
    connection.progress.finish();
    released?;
    Ok(output::result(format, plan, || {
        format!("Released {}. It runs on as it was.", whereabouts(plan))
    })?)
}

fn approve(arguments: &Adopt, review: &Review, shown: &str, verb: &str) -> Result<(), Failure> {
    review.ensure_actionable()?;
    output::preview(arguments.inspect.output.format, shown)?;
    let is_needless = arguments.yes || review.plan.changes.is_empty() && !arguments.release;
    if !is_needless {
        prompt::confirm(&format!("{verb} {}?", whereabouts(&review.plan)), "yes")?;
    }
    Ok(())
}
