use std::time::Instant;

use clusterwright_k8s::Budgets;
use clusterwright_lifecycle::{Failure, Settings};
use clusterwright_nodes::Cost;

use super::apply::approve;
use crate::arguments::{Pause, Resume};
use crate::output::{self, duration, plan};

pub(super) async fn pause(
    Pause {
        force,
        run,
        inspect,
    }: &Pause,
) -> Result<(), Failure> {
    let mut settings = Settings::default();
    run.limit(&mut settings);
    settings.budgets = if *force {
        Budgets::Override
    } else {
        Budgets::Respect
    };
    let connection = inspect.connect(settings).await?;
    let review = connection.session.plan_pause().await?;
    approve(&review, run.yes, inspect.output.format, false)?;
    connection.interrupt.begin_writing();
    let paused = connection.session.pause(&review).await;
    connection.progress.finish();
    let paused = paused?;
    let line = |Cost { what, count }: &Cost| {
        count.map_or_else(
            || format!("\n  {what}"),
            |count| format!("\n  {what}: {count}"),
        )
    };
    Ok(output::result(inspect.output.format, &paused, || {
        let costs = String::from_iter(paused.costs.iter().map(line));
        format!(
            "The {} is paused. `clusterwright resume` brings it back.\n\nThese still cost money:{costs}",
            plan::whereabouts(&paused.plan)
        )
    })?)
}

pub(super) async fn resume(Resume { run, inspect }: &Resume) -> Result<(), Failure> {
    let mut settings = Settings::default();
    run.limit(&mut settings);
    let (connection, format) = (inspect.connect(settings).await?, inspect.output.format);
    let review = connection.session.plan_resume().await?;
    if !review.plan.changes.is_empty() {
        approve(&review, run.yes, format, false)?;
    }
    connection.interrupt.begin_writing();
    let started = Instant::now();
    let resumed = connection.session.resume(&review).await;
    connection.progress.finish();
    let (resumed, whereabouts) = (resumed?, plan::whereabouts(&review.plan));
    let summary = match resumed.revision == review.plan.revision {
        true => format!("The {whereabouts} is not paused."),
        false => format!("Resumed {whereabouts} in {}.", duration(started.elapsed())),
    };
    Ok(plan::done(format, &resumed, &summary)?)
}
