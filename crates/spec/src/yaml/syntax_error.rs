//! Puts the YAML parser's errors in users' terms.

use granit_parser::{ErrorKind, ScanError};

use super::parse::{Failure, span_between, too_deep};

pub(super) fn explain(error: &ScanError, text: &str) -> Failure {
    let span = span_between(error.marker(), error.marker());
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
        _ if text.contains("${") => {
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
