//! Problems in users' files, and how they are shown.

mod excerpt;
mod render;

use std::collections::HashMap;

use serde::Serialize;

use self::excerpt::Excerpt;
pub(crate) use self::excerpt::{quote, shorten};
use crate::Source;
use crate::yaml::Span;

/// Whether a problem stops the command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does.
    Error,
    /// The file is used all the same.
    Warning,
}

/// One problem, with its place and its remedy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Whether it stops the command.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
    /// The name of the source.
    pub file: String,
    /// The line, from 1, unless the problem is with the whole file.
    pub line: Option<usize>,
    /// The column, in characters from 1.
    pub column: Option<usize>,
    /// The path of the field, such as `managedNodeGroups[0].minSize`.
    pub field: Option<String>,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

impl Diagnostic {
    /// An error about a file as a whole.
    pub(crate) fn in_file(
        file: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            remedy: remedy.into(),
            file: file.to_owned(),
            line: None,
            column: None,
            field: None,
            excerpt: None,
        }
    }

    /// An error about a piece of a file.
    pub(crate) fn at(
        source: &Source,
        span: Span,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            line: Some(span.line),
            column: Some(span.column),
            excerpt: Some(Excerpt::around(&source.text, span)),
            ..Self::in_file(&source.name, message, remedy)
        }
    }

    /// The same problem, without the text of its line.
    pub(crate) fn without_excerpt(self) -> Self {
        Self {
            excerpt: None,
            ..self
        }
    }

    /// Says which field the problem is with, and how bad it is.
    pub(crate) fn about(self, field: &str, severity: Severity) -> Self {
        Self {
            severity,
            field: (!field.is_empty()).then(|| field.into()),
            ..self
        }
    }
}

/// Problems in file order. `Display` renders them without colour.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Every problem, including those that rendering only counts.
    pub fn iter(&self) -> std::slice::Iter<'_, Diagnostic> {
        self.0.iter()
    }

    /// Whether there is no problem.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any problem is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|d| d.severity == Severity::Error)
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    /// Orders files as they first appear, and each file's problems by position.
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(problems: I) -> Self {
        let mut problems: Vec<_> = problems.into_iter().collect();
        let mut ranks = HashMap::new();
        for (index, problem) in problems.iter().enumerate() {
            ranks.entry(problem.file.clone()).or_insert(index);
        }
        problems.sort_by_cached_key(|d| (ranks[&d.file], d.line, d.column));
        Self(problems)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(problem: Diagnostic) -> Self {
        Self(vec![problem])
    }
}

impl From<Box<Diagnostic>> for Diagnostics {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        (*diagnostic).into()
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl std::error::Error for Diagnostics {}
