//! Errors and warnings.

use clusterwright_lifecycle::{Failure, Problem};
use clusterwright_spec::Diagnostics;
use console::style;
use serde_json::json;

use super::say;
use crate::arguments::Format;

pub(crate) fn report(failure: &Failure, format: Format) {
    let errors = match failure {
        Failure::File(diagnostics) => {
            warn_of(diagnostics);
            json!(diagnostics)
        }
        Failure::Problems(problems) => {
            problems.iter().for_each(|problem| say(&render(problem)));
            json!(problems)
        }
    };
    // The errors have been shown, and the exit code is 1 either way.
    super::result(format, &json!({"errors": errors}), String::new).ok();
}

pub(crate) fn warn_of(diagnostics: &Diagnostics) {
    if !diagnostics.is_empty() {
        say(&diagnostics.render(console::colors_enabled_stderr()));
    }
}

pub(crate) fn warn(text: &str) {
    say(&warning(text));
}

pub(super) fn warning(text: &str) -> String {
    format!("{}: {text}", style("warning").for_stderr().yellow().bold())
}

fn render(
    Problem {
        error,
        resources,
        location,
        ..
    }: &Problem,
) -> String {
    let subject = match &resources[..] {
        [] => String::new(),
        [only] => format!("{only}: "),
        [first, rest @ ..] => format!("{first} and {} more: ", rest.len()),
    };
    let label = style("error").for_stderr().red().bold();
    let mut text = format!("{label}: {subject}{}", error.message.replace('\n', "\n  "));
    text.extend(
        location
            .iter()
            .map(|location| format!("\n  --> {location}")),
    );
    let help = style("help").for_stderr().bold();
    text.extend(
        error
            .remedy
            .iter()
            .map(|remedy| format!("\n  = {help}: {remedy}")),
    );
    text
}
