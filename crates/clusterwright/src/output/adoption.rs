//! What `adopt` would do, as text.

use clusterwright_aws::Mention;
use clusterwright_engine::Change;
use clusterwright_lifecycle::{PlanDocument, Prospect};
use console::style;

use super::{columns, count, plan};

pub(crate) fn render(document: &PlanDocument, prospect: &Prospect) -> String {
    let title = style(format!("Adoption of {}", plan::whereabouts(document))).bold();
    let owned = match resources(&document.changes) {
        _ if document.changes.is_empty() => {
            "It owns all that the file describes already.".to_owned()
        }
        listed => section(
            "It will own these. They get its tags, and nothing else changes:",
            &listed,
        ),
    };
    let next = match &prospect.next_plan[..] {
        [] => "The next plan is empty.".to_owned(),
        changes => format!(
            "The next plan has {}, which only `apply` would make:\n{}",
            count(changes.len(), "change"),
            plan::changes(changes, false)
        ),
    };
    let mut parts = vec![
        title.to_string(),
        owned,
        section(
            "It will only use these, and never change or delete them:",
            &mentions(&prospect.used),
        ),
        section(
            "The file does not name these, so they are left alone:",
            &mentions(&prospect.left_alone),
        ),
        next,
        plan::unknown(document),
        stacks(prospect),
    ];
    parts.extend(
        document
            .warnings
            .iter()
            .map(|it| format!("{} {it}", style("Warning:").yellow().bold())),
    );
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub(crate) fn render_release(document: &PlanDocument) -> String {
    let title = style(format!("Release of {}", plan::whereabouts(document))).bold();
    let parts = [
        title.to_string(),
        section(
            "These lose Clusterwright's tags, and nothing else changes:",
            &resources(&document.changes),
        ),
        "The record is deleted, with the cluster's history. A later adoption only uses the network, roles and templates that\nClusterwright made, and does not own them again.".to_owned(),
    ];
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n")
}

fn section(title: &str, rows: &str) -> String {
    if rows.is_empty() {
        String::new()
    } else {
        format!("{title}\n  {}", rows.replace('\n', "\n  "))
    }
}

fn resources(changes: &[Change]) -> String {
    let row = |change: &Change| {
        // The ARN of one of EKS's parts says no more than its key.
        let id = change
            .id
            .as_deref()
            .filter(|it| *it != change.name && !it.contains(":eks:"))
            .unwrap_or_default();
        let added =
            Vec::from_iter(change.fields.iter().filter_map(|it| it.entry.as_deref())).join(", ");
        let added = if added.is_empty() {
            added
        } else {
            format!("  (also gets the file's {added})")
        };
        vec![
            change.key().to_string(),
            format!("{}{added}", id.rsplit('/').next().unwrap_or(id))
                .trim_start()
                .to_owned(),
        ]
    };
    columns(changes.iter().map(row).collect())
}

fn mentions(all: &[Mention]) -> String {
    columns(
        all.iter()
            .map(|it| vec![it.kind.to_owned(), it.id.clone()])
            .collect(),
    )
}

fn stacks(prospect: &Prospect) -> String {
    if prospect.stacks.is_empty() {
        return "If Terraform made any of this, take it out of the state with `terraform state rm`, and then out of the code.".to_owned();
    }
    let listed = columns(
        prospect
            .stacks
            .iter()
            .map(|it| vec![it.name.clone(), it.status.clone()])
            .collect(),
    );
    let advice = "They do no harm while left alone. Deleting one as it is, with `eksctl delete` too, deletes its resources.\n\
        To retire them, take each in this order: update it with `DeletionPolicy: Retain` on every resource, check that\n\
        the update has completed, turn off its termination protection, and delete it. docs/from-eksctl.md has the commands.";
    format!(
        "{}\n{advice}",
        section("These CloudFormation stacks remain:", &listed)
    )
}
