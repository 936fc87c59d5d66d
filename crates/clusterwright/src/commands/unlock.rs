use clusterwright_lifecycle::Failure;
use serde_json::json;

use crate::arguments::Unlock;
use crate::output::{self, prompt};

pub(super) async fn run(Unlock { yes, inspect }: &Unlock) -> Result<(), Failure> {
    let session = inspect.session().await?;
    let leases = session.leases().await?;
    for lease in leases.iter().filter(|lease| lease.live && !yes) {
        output::say(&format!(
            "The lease is held by {}.\nIf that run is alive, it goes on writing for up to 30 seconds.",
            lease.holder
        ));
        prompt::confirm(
            &format!("Break the lease on cluster {}?", session.cluster()),
            "yes",
        )?;
    }
    if !leases.is_empty() {
        session.unlock(&leases).await?;
    }
    Ok(output::result(
        inspect.output.format,
        &json!({"broken": leases}),
        || match &leases[..] {
            [] => format!("No run holds a lease on cluster {}.", session.cluster()),
            _ => Vec::from_iter(
                leases
                    .iter()
                    .map(|it| format!("Broke the lease of {}.", it.holder)),
            )
            .join("\n"),
        },
    )?)
}
