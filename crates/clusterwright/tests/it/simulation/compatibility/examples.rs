//! eksctl's examples, each through its whole life and an export, under the policies that are printed for it.

use serde_json::{Value, json};

use super::{Furnished, samples};
use crate::simulation::permissions::{Operator, permissions};
use crate::simulation::world::lines;

/// The sections that are refused.
const REFUSED: [&str; 3] = ["gitops", "karpenter", "outpost"];
/// So that they can run side by side.
const SHARES: usize = 4;

fn examples() -> Option<Vec<(String, Value)>> {
    let sources = clusterwright_spec::read_sources(&[samples()?], std::io::empty()).unwrap();
    let examples = sources
        .into_iter()
        .filter(|it| it.name.ends_with(".yaml"))
        .map(|source| {
            let options = serde_saphyr::options! { strict_booleans: true };
            let mut file: Value =
                serde_saphyr::from_str_with_options(&source.text, options).unwrap();
            if file.to_string().contains(r#""AmazonLinux2""#) {
                file["metadata"]["version"] = json!("1.32");
            } else if !file["metadata"]["version"].is_null() {
                file["metadata"]["version"] = json!("1.34");
            }
            (source.name, file)
        });
    Some(
        examples
            .filter(|(_, file)| REFUSED.iter().all(|it| file[it].is_null()))
            .collect(),
    )
}

async fn live_through(file: &Value) -> Result<(), String> {
    let account = Furnished::for_file(file).await;
    let everything = || {
        Vec::from_iter(
            account
                .world
                .sim
                .cloud
                .inventory()
                .into_iter()
                .filter(|it| it.kind != "bucket"),
        )
    };
    let (operator, printed) = (
        Operator::of(&account.world).await,
        permissions(&account.file),
    );
    let (before, name) = (everything(), file["metadata"]["name"].as_str().unwrap());
    let run = operator.under(&printed.lifecycle, account.run()).await;
    run.apply(&account.file)
        .await
        .map_err(|it| format!("apply: {it}"))?;
    let run = operator.under(&printed.read_only, account.run()).await;
    let (exported, _) = run
        .export(name)
        .await
        .map_err(|it| format!("export: {it}"))?;
    for (which, file) in [("its", &account.file), ("the exported", &exported)] {
        let plan = run
            .plan(file)
            .await
            .map_err(|it| format!("{which} plan: {it}"))?;
        if !(plan.changes.is_empty() && plan.unknown.is_empty()) {
            return Err(format!(
                "{which} plan has {:?} and {:?}",
                lines(&plan),
                plan.unknown
            ));
        }
    }
    let run = operator.under(&printed.lifecycle, account.run()).await;
    run.destroy(name)
        .await
        .map_err(|it| format!("destroy: {it}"))?;
    let after = everything();
    let ids = |items: &[clusterwright_sandbox::aws::Item]| {
        Vec::from_iter(items.iter().map(|it| it.id.clone()))
    };
    if ids(&after) != ids(&before) {
        return Err(format!(
            "destroy left {:?} of {:?}",
            ids(&after),
            ids(&before)
        ));
    }
    Ok(())
}

async fn check(share: usize) {
    let Some(examples) = examples() else { return };
    assert_eq!(examples.len(), 44);
    let only = std::env::var("CLUSTERWRIGHT_EXAMPLE").unwrap_or_default();
    let mut failures = Vec::new();
    for (name, file) in examples.iter().skip(share).step_by(SHARES) {
        if only.split(' ').any(|it| name.contains(&format!("/{it}"))) {
            failures.extend(
                Box::pin(live_through(file))
                    .await
                    .err()
                    .map(|it| format!("{name}: {it}")),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! shares {
    ($($name:ident: $share:literal,)*) => {$(
        #[tokio::test(start_paused = true)]
        async fn $name() {
            check($share).await;
        }
    )*};
}

shares! {
    the_first_quarter_is_applied_settles_and_is_destroyed: 0,
    the_second_quarter_is_applied_settles_and_is_destroyed: 1,
    the_third_quarter_is_applied_settles_and_is_destroyed: 2,
    the_last_quarter_is_applied_settles_and_is_destroyed: 3,
}
