use std::time::Instant;

use clusterwright_lifecycle::{Failure, Kept, PlanDocument, Review, Settings};
use serde::Serialize;

use super::kubeconfig;
use crate::arguments::{Cloud, Destroy, Format, Run};
use crate::connection::Connection;
use crate::output::{self, prompt};

#[derive(Serialize)]
struct Destroyed<'a> {
    #[serde(flatten)]
    plan: &'a PlanDocument,
    kept: &'a [Kept],
}

pub(super) async fn run(Destroy { run, inspect }: &Destroy) -> Result<(), Failure> {
    let mut settings = Settings::default();
    run.limit(&mut settings);
    let connection = inspect.connect(settings).await?;
    let review = connection.session.plan_destroy().await?;
    carry_out(
        &connection,
        &review,
        run,
        (&inspect.cloud, inspect.output.format),
    )
    .await
}

pub(crate) async fn carry_out(
    connection: &Connection,
    review: &Review,
    run: &Run,
    (cloud, format): (&Cloud, Format),
) -> Result<(), Failure> {
    review.ensure_actionable()?;
    let (session, plan) = (&connection.session, &review.plan);
    let whereabouts = output::plan::whereabouts(plan);
    if !(plan.changes.is_empty() && plan.warnings.is_empty()) {
        output::preview(format, &output::plan::render(plan, false))?;
        if !run.yes {
            prompt::confirm(
                &format!("Destroy {whereabouts}? This cannot be undone."),
                &plan.cluster,
            )?;
        }
    }

    let endpoint = session
        .endpoint()
        .await?
        .filter(|_| !run.no_kubeconfig && !plan.changes.is_empty());
    let entry = match endpoint {
        Some(endpoint) => Some(kubeconfig::entry(cloud, session, endpoint).await),
        None => None,
    };
    connection.interrupt.begin_writing();
    let started = Instant::now();
    let kept = session.destroy(review).await;
    connection.progress.finish();

    let forget = |entry: Result<_, _>| kubeconfig::file(run.kubeconfig.as_deref())?.remove(&entry?);
    // A run that failed later on must do this too, since the next one will not know the endpoint.
    let is_gone = kept.is_ok() || session.endpoint().await == Ok(None);
    if let Some(Err(error)) = entry.filter(|_| is_gone).map(forget) {
        output::failure::warn(&format!("The cluster is still in the kubeconfig: {error}"));
    }
    let kept = kept?;
    Ok(output::result(
        format,
        &Destroyed { plan, kept: &kept },
        || {
            if plan.cluster_id.is_none() {
                return format!("There is no {whereabouts}, and so nothing to destroy.");
            }
            let done = format!(
                "Destroyed {whereabouts} in {}.",
                output::duration(started.elapsed())
            );
            let kept = kept
                .iter()
                .map(|it| format!("\nKept the {} {}, which {}.", it.kind, it.id, it.reason));
            std::iter::once(done).chain(kept).collect()
        },
    )?)
}
