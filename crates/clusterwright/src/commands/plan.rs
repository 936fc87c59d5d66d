use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clusterwright_engine::Error;
use clusterwright_lifecycle::{Failure, Review, SavedPlan};

use crate::arguments::{Format, Plan, PlanFormat};
use crate::output;

/// What `--detailed-exitcode` exits with when there are changes.
const HAS_CHANGES: u8 = 2;

pub(super) async fn run(arguments: &Plan) -> Result<ExitCode, Failure> {
    let is_occupied = |path: &&Path| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    if let Some(path) = arguments.out.as_deref().filter(is_occupied) {
        super::apply::read_saved(path)
            .map_err(|it| it.remedy("--out overwrites only a saved plan. Name another file."))?;
    }
    let (region, settings) = (
        arguments.intent.region.as_ref(),
        arguments.intent.settings()?,
    );
    let (input, connection) = arguments
        .files
        .open(region, &arguments.cloud, settings)
        .await?;
    let review = connection
        .session
        .plan(&input, &arguments.view.only)
        .await?;
    output::failure::warn_of(&review.warnings);
    let plan = &review.plan;
    show(arguments, &review)?;

    if review.ensure_unblocked().is_err() {
        output::say(
            "The upgrade is blocked. Remove the causes, or pass --waive with a finding's code.",
        );
        return Ok(ExitCode::FAILURE);
    }
    if !plan.unknown.is_empty() && !arguments.allow_unknown {
        output::say("The plan is incomplete. Pass --allow-unknown to accept that.");
        return Ok(ExitCode::FAILURE);
    }
    if let Some(path) = &arguments.out {
        save(path, &SavedPlan::new(plan.clone(), review.input(&input)))
            .map_err(|error| Error::invalid(format!("cannot write {}: {error}", path.display())))?;
        output::say(&format!(
            "Saved. Apply it with `clusterwright apply --plan {}`.",
            path.display()
        ));
    }
    let has_changes = arguments.detailed_exitcode && !plan.changes.is_empty();
    Ok(ExitCode::from(if has_changes { HAS_CHANGES } else { 0 }))
}

fn show(arguments: &Plan, review: &Review) -> Result<(), Error> {
    let (plan, verbose) = (&review.plan, arguments.view.verbose);
    let graph = arguments
        .graph
        .then(|| output::graph::render(&plan.changes, &review.order()));
    match (arguments.format, graph) {
        (PlanFormat::Text, None) => output::print(&output::plan::render(plan, verbose)),
        (PlanFormat::Text, Some(graph)) => output::print(&graph),
        (PlanFormat::Markdown, graph) => output::print(&output::markdown::render(
            plan,
            &review.warnings,
            verbose,
            graph.as_deref(),
        )),
        (PlanFormat::Json, graph) => {
            let mut result = serde_json::json!(plan);
            graph.into_iter().for_each(|it| result["graph"] = it.into());
            output::result(Format::Json, &result, String::new)
        }
    }
}

fn save(path: &Path, plan: &SavedPlan) -> std::io::Result<()> {
    writeln!(
        std::fs::File::create(path)?,
        "{}",
        serde_json::to_string_pretty(plan)?
    )
}
