//! Lays problems out for a person to read.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use super::excerpt::printable;
use super::{Diagnostic, Diagnostics, Severity};

const MAX_SHOWN: usize = 50;

impl Diagnostics {
    /// The first 50 problems, errors before any warning is given a place, and a count of the
    /// rest. The text has no final line break.
    pub fn render(&self, colour: bool) -> String {
        let mut shown: Vec<_> = self.iter().enumerate().collect();
        shown.sort_by_key(|(_, problem)| problem.severity);
        shown.truncate(MAX_SHOWN);
        shown.sort_by_key(|&(index, _)| index);

        let mut parts: Vec<_> = shown.iter().map(|(_, d)| d.render(colour)).collect();
        match self.0.len() - shown.len() {
            0 => {}
            1 => parts.push("and 1 more problem".to_owned()),
            rest => parts.push(format!("and {rest} more problems")),
        }
        parts.join("\n\n")
    }
}

impl Diagnostic {
    fn render(&self, colour: bool) -> String {
        let clean = |text: &str| text.chars().map(printable).collect::<String>();
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let title = level.primary_title(clean(&self.message));
        let help = Level::HELP.message(clean(&self.remedy));
        let file = clean(&self.file);

        let (Some(excerpt), Some(line), Some(column)) = (&self.excerpt, self.line, self.column)
        else {
            let mut origin = Origin::path(file);
            if let Some(line) = self.line {
                origin = origin.line(line);
            }
            return renderer.render(&[title.element(origin).element(help)]);
        };
        let snippet = Snippet::source(&excerpt.text)
            .path(&file)
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(excerpt.marked.clone()));
        // The renderer counts columns in the excerpt, which may be only the middle of its line.
        let counted = excerpt.text[..excerpt.marked.start].chars().count() + 1;
        renderer
            .render(&[title.element(snippet).element(help)])
            .replacen(
                &format!("{file}:{line}:{counted}\n"),
                &format!("{file}:{line}:{column}\n"),
                1,
            )
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}
