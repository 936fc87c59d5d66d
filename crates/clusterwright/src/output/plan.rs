//! A plan as text. It must read well without colour.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Action, Change, Error, FieldChange};
use clusterwright_lifecycle::{PlanDocument, describe_account};
use clusterwright_nodes::{Finding, Severity};
use console::{Style, style};
use serde_json::Value;

use crate::arguments::Format;

/// Where the summary of a new resource wraps.
const WIDTH: usize = 110;

pub(crate) fn whereabouts(plan: &PlanDocument) -> String {
    format!(
        "cluster {} in {} of {}",
        plan.cluster,
        plan.region,
        describe_account(&plan.account)
    )
}

pub(crate) fn render(plan: &PlanDocument, verbose: bool) -> String {
    let limit = if plan.is_narrowed() {
        ", limited by --only"
    } else {
        ""
    };
    let mut parts = vec![
        style(format!("Plan for {}{limit}", whereabouts(plan)))
            .bold()
            .to_string(),
    ];
    parts.push(changes(&plan.changes, verbose));
    parts.push(unknown(plan));
    parts.extend(
        plan.warnings
            .iter()
            .map(|it| format!("{} {it}", style("Warning:").yellow().bold())),
    );
    parts.extend(plan.findings.iter().map(finding));
    parts.push(verdict(plan));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// The plan in one line.
pub(super) fn verdict(plan: &PlanDocument) -> String {
    let mut counts = BTreeMap::new();
    plan.changes
        .iter()
        .for_each(|change| *counts.entry(change.action).or_insert(0) += 1);
    let counts = Vec::from_iter(
        counts
            .iter()
            .map(|(action, count)| format!("{count} to {action}")),
    );
    match (counts.is_empty(), plan.unknown.is_empty()) {
        (true, true) => "No changes.".to_owned(),
        (true, false) => "No changes to what could be read.".to_owned(),
        (false, _) => style(format!("{}.", counts.join(", "))).bold().to_string(),
    }
}

pub(super) fn finding(
    Finding {
        code,
        severity,
        message,
        remedy,
        ..
    }: &Finding,
) -> String {
    let label = match severity {
        Severity::Error => style("Blocked:").red(),
        Severity::Waived => style("Waived:").yellow(),
        Severity::Warning => style("Warning:").yellow(),
    };
    format!("{} {message}. {remedy} [{code}]", label.bold())
}

/// Prints the result of a run: a line that sums it up, and the platform's outputs.
pub(crate) fn done(format: Format, applied: &PlanDocument, summary: &str) -> Result<(), Error> {
    super::result(format, applied, || {
        let parts = [summary.to_owned(), super::status::outputs(&applied.outputs)];
        Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n")
    })
}

/// A revision's changes in a few characters, such as `+2 ~1`.
pub(crate) fn tally(counts: &BTreeMap<Action, usize>) -> String {
    let counts = Vec::from_iter(
        counts
            .iter()
            .map(|(action, count)| format!("{}{count}", mark(*action).0)),
    );
    if counts.is_empty() {
        "none".to_owned()
    } else {
        counts.join(" ")
    }
}

pub(super) fn mark(action: Action) -> (&'static str, Style) {
    match action {
        Action::Create => ("+", Style::new().green()),
        Action::Update => ("~", Style::new().yellow()),
        Action::Replace => ("±", Style::new().magenta()),
        Action::Delete => ("-", Style::new().red()),
    }
}

pub(crate) fn changes(changes: &[Change], verbose: bool) -> String {
    let widest = changes
        .iter()
        .map(|change| change.key().to_string().len())
        .max();
    let column = widest.unwrap_or(0).min(40);
    let mut lines = Vec::new();
    for change in changes {
        let (mark, colour) = mark(change.action);
        let head = colour.apply_to(format!("  {mark} {}", change.key()));
        let padding = " ".repeat(column.saturating_sub(change.key().to_string().len()) + 2);
        let is_new = change.fields.iter().all(|it| it.before.is_null());
        let is_summarised = change.action != Action::Update && is_new && !verbose;
        let aside = match change.action {
            Action::Delete => change
                .id
                .iter()
                .filter(|id| !id.starts_with("arn:") && **id != change.name)
                .cloned()
                .collect(),
            _ if is_summarised => wrap(summary(&change.fields), WIDTH - column - 6),
            _ => Vec::new(),
        };
        let mut aside = aside.iter().map(|line| style(line).dim());
        lines.push(aside.next().map_or_else(
            || head.to_string(),
            |first| format!("{head}{padding}{first}"),
        ));
        lines.extend(aside.map(|line| format!("{}{line}", " ".repeat(column + 6))));
        if !is_summarised {
            lines.extend(
                change
                    .fields
                    .iter()
                    .map(|it| format!("      {}", field(it))),
            );
        }
        let emphasis = if change.destructive {
            Style::new().red().bold()
        } else {
            Style::new().yellow()
        };
        lines.extend(
            change
                .notes
                .iter()
                .map(|note| format!("      {}", emphasis.apply_to(format!("! {note}")))),
        );
    }
    lines.join("\n")
}

fn field(change: &FieldChange) -> String {
    let FieldChange {
        field,
        entry,
        before,
        after,
    } = change;
    let name = entry
        .as_ref()
        .map_or_else(|| field.clone(), |entry| format!("{field}[{entry}]"));
    let is_member = entry.is_some() && (before.is_boolean() || after.is_boolean());
    match (before, after) {
        (Value::Null, _) if is_member => format!("+ {name}"),
        (_, Value::Null) if is_member => format!("- {name}"),
        (Value::Null, after) => format!("+ {name}: {}", value(after)),
        (before, Value::Null) => format!("- {name}: {}", value(before)),
        (before, after) => format!("~ {name}: {} → {}", value(before), value(after)),
    }
}

/// Text goes unquoted where that cannot mislead.
fn value(value: &Value) -> String {
    match value {
        Value::String(text)
            if !text.is_empty() && text.trim() == text && !text.contains(char::is_control) =>
        {
            text.clone()
        }
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(self::value)).join(", ")
        ),
        other => other.to_string(),
    }
}

/// What tells a new resource from others of its kind. Tags, documents and ids that are not yet
/// known would drown that.
fn summary(fields: &[FieldChange]) -> Vec<String> {
    let summarise = |change: &FieldChange| {
        let FieldChange {
            field,
            entry,
            after,
            ..
        } = change;
        match (entry, after) {
            _ if change.is_pending() || field.to_lowercase().ends_with("tags") => None,
            (Some(entry), _) if entry.starts_with("alpha.eksctl.io/") => None,
            (Some(entry), Value::String(_)) => Some(format!("{entry}={}", value(after))),
            (Some(entry), _) => entry.rsplit('/').next().map(str::to_owned),
            (None, Value::Bool(false) | Value::Object(_)) => None,
            (None, Value::Bool(true)) => Some(field.clone()),
            (None, _) => Some(format!("{field} {}", value(after))),
        }
    };
    fields.iter().filter_map(summarise).collect()
}

fn wrap(items: Vec<String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() + 3 <= width => *line += &format!(", {item}"),
            Some(line) => {
                line.push(',');
                lines.push(item);
            }
            None => lines.push(item),
        }
    }
    lines
}

/// Kinds that failed for one reason are named together.
pub(super) fn unknown(plan: &PlanDocument) -> String {
    let mut kinds: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for unknown in &plan.unknown {
        kinds
            .entry((&unknown.error.message, &unknown.error.remedy))
            .or_default()
            .insert(&unknown.kind);
    }
    let describe = |((message, remedy), kinds): ((&String, &Option<String>), BTreeSet<&str>)| {
        let head = style(format!("  ? {}: unknown", Vec::from_iter(kinds).join(", "))).yellow();
        let remedy = remedy
            .iter()
            .map(|remedy| format!("\n      {remedy}"))
            .collect::<String>();
        format!("{head}\n      {message}{remedy}")
    };
    Vec::from_iter(kinds.into_iter().map(describe)).join("\n")
}
