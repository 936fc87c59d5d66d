//! Saying what has gone wrong to someone who has `kubectl`, and no command line.

use clusterwright_engine::{Error, Fault};
use clusterwright_lifecycle::Failure;
use clusterwright_spec::{Diagnostics, Severity};

use super::Reason;

/// The command line's remedies, and what stands for each here.
const PHRASES: [(&str, &str); 9] = [
    (
        "a Rollout's `allowLoss`",
        "the annotation clusterwright.io/allow-loss",
    ),
    (
        "Then run the command again, or pass --force to let",
        "The annotation clusterwright.io/force lets",
    ),
    (
        "pass --force",
        "annotate the group with clusterwright.io/force",
    ),
    ("--timeout ran out", "the attempt's time ran out"),
    (", and run the command again", ""),
    (" and run the command again", ""),
    (", and apply again", ""),
    ("the file", "the spec"),
    ("this identity", "the controller's role"),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Setback {
    pub(crate) reason: Reason,
    pub(crate) message: String,
}

impl Setback {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self {
            reason,
            message: message.into(),
        }
    }

    /// Each problem of one severity, starting with its field.
    pub(crate) fn list(problems: &Diagnostics, severity: Severity) -> String {
        let lines = problems
            .iter()
            .filter(|it| it.severity == severity)
            .map(|it| {
                let field = it
                    .field
                    .as_ref()
                    .filter(|field| !it.message.contains(*field));
                let field = field.map(|it| format!("`{it}`: ")).unwrap_or_default();
                let remedy = it.remedy.trim_end_matches('.');
                let stop = if remedy.starts_with(char::is_uppercase) {
                    "."
                } else {
                    ";"
                };
                reworded(&format!("{field}{}{stop} {remedy}", it.message))
            });
        Vec::from_iter(lines).join(". ")
    }
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        let problems = match failure {
            Failure::File(problems) => {
                return Self::new(Reason::InvalidSpec, Self::list(&problems, Severity::Error));
            }
            Failure::Problems(problems) => problems,
        };
        let reason = match problems.first().map(|it| it.error.fault) {
            Some(Fault::Denied) => Reason::AccessDenied,
            Some(Fault::Quota) => Reason::QuotaExceeded,
            _ => Reason::ReconcileFailed,
        };
        let lines = problems.iter().map(|it| {
            let resource = it
                .resources
                .first()
                .map(|key| format!("{key}: "))
                .unwrap_or_default();
            let text = format!(
                "{resource}{}. {}",
                it.error.message.trim_end_matches('.'),
                remedy(&it.error)
            );
            reworded(text.trim_end())
        });
        Self::new(reason, Vec::from_iter(lines).join("\n"))
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Failure::from(error).into()
    }
}

fn remedy(error: &Error) -> String {
    if error.fault == Fault::Unreachable {
        return "Check the controller's RBAC and its way to the API server.".to_owned();
    }
    // The controller tries again by itself.
    let text = reworded(error.remedy.as_deref().unwrap_or_default());
    let is_for_command_line = |it: &str| {
        ["command", "apply again", "--sandbox", "aws sso"]
            .iter()
            .any(|word| it.contains(word))
    };
    text.split_inclusive(". ")
        .filter(|it| !is_for_command_line(it))
        .collect()
}

fn reworded(text: &str) -> String {
    PHRASES
        .iter()
        .fold(text.to_owned(), |text, (theirs, ours)| {
            text.replace(theirs, ours)
        })
}
