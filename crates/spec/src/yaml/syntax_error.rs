//! Puts the YAML parser's errors in users' terms.

use granit_parser::{ErrorKind, ScanError};

use super::parse::{Failure, span_between, too_deep};

pub(super) fn explain(error: &ScanError, text: &str) -> Failure {
    let span = span_between(error.marker(), error.marker());
    // The parser often notices a mistake only on the line after it.
    let nearby = || {
        text.lines()
            .take(span.line)
            .skip(span.line.saturating_sub(2))
    };
    let has_line_starting = |mark| text.lines().any(|line| line.trim_start().starts_with(mark));
    let remedy = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(span),
        _ if text.contains('\0') => "save the file as UTF-8 text",
        ErrorKind::UnknownAnchor => {
            "define the anchor (`&name`) earlier in this document, or quote a value that starts with `*`"
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "indent with spaces; YAML does not allow tabs there",
        _ if text.trim_start().starts_with("```") => "remove the ``` lines around the document",
        _ if nearby().any(|line| line.contains('\u{a0}')) => {
            "replace the no-break spaces (U+00A0) on this line or the one above with ordinary ones"
        }
        _ if has_line_starting("//") => "remove the `//` comments, or start them with `#`",
        _ if nearby().any(|line| line.contains("${")) => {
            "check the indentation, quotes and brackets here; note that `${...}` is never expanded, and needs quotes inside [ ] or { }"
        }
        _ => {
            "check the indentation, quotes and brackets here and on the line above; quote a value that holds `: `"
        }
    };
    Failure {
        span,
        message: format!("the file is not valid YAML or JSON: {}", error.info()),
        remedy,
    }
}
