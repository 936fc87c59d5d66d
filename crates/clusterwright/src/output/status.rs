//! A cluster's status as text.

use clusterwright_engine::{Outcome, Revision};
use clusterwright_lifecycle::{Paused, Phase, Status, describe_account};
use clusterwright_nodes::Health;
use clusterwright_platform::{OutputValue, PlatformStatus};
use console::style;

use super::{count, failure, plan, table};

pub(crate) fn render(status: &Status) -> String {
    let Status {
        cluster,
        region,
        account,
        ..
    } = status;
    let verdict = match &status.health {
        _ if status.pause.is_some() => style("paused").yellow(),
        _ if status.upgrade.is_some() => style("in an upgrade").yellow(),
        _ if status.platform.as_ref().is_some_and(|it| !it.works()) => {
            style("needs a look").yellow()
        }
        Some(health) if health.healthy && status.drift.as_ref().is_some_and(Vec::is_empty) => {
            style("healthy").green()
        }
        Some(health) if health.healthy => style("running, but see its drift").yellow(),
        Some(_) => style("needs a look").yellow(),
        None => style("has no control plane").yellow(),
    };
    let stages = Vec::from_iter(
        status
            .stages
            .iter()
            .map(|it| format!("{} {}", it.name, it.state)),
    );
    let mut facts = vec![("Stages", stages.join(", "))];
    facts.extend(status.upgrade.iter().map(|it| {
        (
            "Upgrade",
            format!("from {} to {}, at the step: {}", it.from, it.to, it.step),
        )
    }));
    facts.extend(status.pause.iter().map(|it| ("Pause", pause(it))));
    if let Some(health) = &status.health {
        facts.push((
            "Control plane",
            format!("{}, Kubernetes {}", health.status, health.version),
        ));
        facts.extend(
            health
                .endpoint
                .clone()
                .map(|endpoint| ("Endpoint", endpoint)),
        );
        let expiry = health.certificates_expire.iter();
        facts.extend(expiry.map(|it| ("Certificates", format!("expire at {it}"))));
    }
    facts.push(("Resources", status.resources.to_string()));
    facts.push(("Store", status.store.clone()));
    facts.extend(status.revision.iter().map(|it| {
        (
            "Revision",
            format!(
                "{}, {}, by {} at {:.0}",
                it.number,
                outcome(it),
                it.who,
                it.when
            ),
        )
    }));
    facts.extend(status.leases.iter().map(|lease| {
        (
            "Lease",
            format!(
                "{} {}",
                if lease.live { "held by" } else { "left by" },
                lease.holder
            ),
        )
    }));
    let facts = facts
        .iter()
        .map(|(name, value)| format!("  {name:15}{value}"));

    let title = style(format!(
        "Cluster {cluster} in {region} of {}:",
        describe_account(account)
    ))
    .bold();
    let mut parts = vec![
        format!("{title} {verdict}"),
        Vec::from_iter(facts).join("\n"),
    ];
    if status.pause.is_some() {
        return parts.join("\n\n");
    }
    parts.extend(status.health.iter().flat_map(parts_of));
    parts.extend(status.platform.iter().flat_map(platform));
    parts.extend(
        status
            .platform_error
            .iter()
            .map(|why| format!("The platform is unknown: {why}")),
    );
    if !status.newer_images.is_empty() {
        let images = Vec::from_iter(
            status
                .newer_images
                .iter()
                .map(|(group, image)| format!("{group} ({image})")),
        );
        parts.push(format!(
            "There are newer images for {}. `apply --update-images` brings them in.",
            images.join(", ")
        ));
    }
    parts.extend(
        status
            .images_error
            .iter()
            .map(|why| format!("Newer images were not looked for: {why}")),
    );
    parts.push(match (&status.drift, &status.drift_error) {
        (Some(drift), _) if drift.is_empty() => "No drift.".to_owned(),
        (Some(drift), _) => format!(
            "Drift: apply would make {}.\n\n{}",
            count(drift.len(), "change"),
            plan::changes(drift, false)
        ),
        (None, why) => format!("Drift is unknown: {}", why.as_deref().unwrap_or_default()),
    });
    parts.join("\n\n")
}

fn pause(pause: &Paused) -> String {
    let sizes = Vec::from_iter(
        pause
            .groups
            .iter()
            .map(|(key, it)| format!("{} to {}", key.name, it.desired)),
    );
    let unfinished = match pause.phase {
        Phase::Quieting | Phase::Pausing => ", unfinished",
        Phase::Resuming => ", with a resume unfinished",
        Phase::Paused => "",
    };
    let restored = if sizes.is_empty() {
        "it".to_owned()
    } else {
        sizes.join(", ")
    };
    format!(
        "by {} at {:.0}{unfinished}; `resume` restores {restored}",
        pause.who, pause.since
    )
}

fn platform(platform: &PlatformStatus) -> Vec<String> {
    let steps = platform.steps.iter();
    let rows = steps.clone().map(|it| {
        [
            it.name.clone(),
            it.status.to_owned(),
            it.objects.to_string(),
        ]
    });
    let issues = steps.flat_map(|step| {
        step.issues
            .iter()
            .map(|it| format!("! {}: {it}", step.name))
    });
    let parts = [
        table(["PLATFORM STEP", "STATUS", "OBJECTS"], rows),
        Vec::from_iter(issues).join("\n"),
        outputs(&platform.outputs),
    ];
    parts.into_iter().filter(|it| !it.is_empty()).collect()
}

pub(super) fn outputs(outputs: &[OutputValue]) -> String {
    let row = |output: &OutputValue| {
        let absent = if output.secret {
            "(secret; `status --show-secrets` shows it)"
        } else {
            "(none yet)"
        };
        // It may come from anyone who can write to the cluster.
        let value = output
            .value
            .as_deref()
            .unwrap_or(absent)
            .replace(|it: char| it.is_control() && it != '\n', "");
        [output.name.clone(), value]
    };
    if outputs.is_empty() {
        String::new()
    } else {
        table(["OUTPUT", "VALUE"], outputs.iter().map(row))
    }
}

pub(crate) fn outcome(revision: &Revision) -> &'static str {
    match revision.outcome {
        Outcome::Unfinished => "unfinished",
        Outcome::Succeeded => "succeeded",
        Outcome::Failed => "failed",
        Outcome::Interrupted => "interrupted",
    }
}

fn parts_of(health: &Health) -> Vec<String> {
    let mut parts = Vec::new();
    if !health.node_groups.is_empty() {
        let rows = health.node_groups.iter().map(|group| {
            let ready = group
                .ready
                .map_or_else(|| "?".to_owned(), |ready| ready.to_string());
            [
                if group.managed {
                    &group.cloud_name
                } else {
                    &group.name
                }
                .clone(),
                group.status.clone(),
                format!("{ready}/{}", group.desired),
                format!("{}-{}", group.min, group.max),
                group.instance_types.join(", "),
                group.image.clone().unwrap_or_default(),
            ]
        });
        parts.push(table(
            ["NODE GROUP", "STATUS", "READY", "BOUNDS", "TYPES", "IMAGE"],
            rows,
        ));
    }
    if !health.addons.is_empty() {
        let rows = health
            .addons
            .iter()
            .map(|it| [&it.name, &it.status, &it.version].map(String::clone));
        parts.push(table(["ADDON", "STATUS", "VERSION"], rows));
    }
    let sources = std::iter::once(("cluster", &health.issues))
        .chain(health.node_groups.iter().map(|it| (&*it.name, &it.issues)))
        .chain(health.addons.iter().map(|it| (&*it.name, &it.issues)));
    let issues =
        sources.flat_map(|(name, issues)| issues.iter().map(move |it| format!("! {name}: {it}")));
    let issues =
        Vec::from_iter(issues.chain(health.kubernetes_error.iter().map(|it| format!("! {it}"))));
    parts.extend((!issues.is_empty()).then(|| issues.join("\n")));
    parts.extend(health.warnings.iter().map(|it| failure::warning(it)));
    parts
}
