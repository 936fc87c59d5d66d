//! Short, printable pieces of users' text. Their cost does not grow with the text's length.

use std::ops::Range;

use crate::yaml::Span;

/// How many characters an excerpt keeps on each side of a problem's start.
const CONTEXT: usize = 60;
/// How many characters of a key or value a message repeats.
const QUOTED: usize = 80;

/// The part of a line that surrounds a problem.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Excerpt {
    pub text: String,
    /// The bytes of `text` to underline.
    pub marked: Range<usize>,
}

impl Excerpt {
    pub fn around(text: &str, span: Span) -> Self {
        let (head, tail) = text.split_at(text.floor_char_boundary(span.start));
        let head = head.strip_prefix('\u{feff}').unwrap_or(head);
        let (before, cut_before) = nearest_on_line(head.chars().rev());
        let (after, cut_after) = nearest_on_line(tail.chars());
        let length = span.end.saturating_sub(span.start);
        let (marked, rest) = after.split_at(after.floor_char_boundary(length));

        let mut text = String::from(cut_before);
        text.extend(before.chars().rev().map(printable));
        let start = text.len();
        text.extend(marked.chars().map(printable));
        let marked = start..text.len();
        text.extend(rest.chars().map(printable));
        text.push_str(cut_after);
        Self { text, marked }
    }
}

/// The first characters before a line break, and the mark to show if there were more.
fn nearest_on_line(chars: impl Iterator<Item = char>) -> (String, &'static str) {
    let mut line = chars.take_while(|c| !matches!(c, '\n' | '\r'));
    let kept: String = line.by_ref().take(CONTEXT).collect();
    let is_cut = kept.chars().count() == CONTEXT && line.next().is_some();
    (kept, if is_cut { "..." } else { "" })
}

/// Replaces a character that would steer a terminal, reorder text or not show at all.
pub(super) fn printable(c: char) -> char {
    match c {
        '\t' => c,
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => '\u{fffd}',
        '\u{61c}' | '\u{feff}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    }
}

/// The start of a key or value, fit to print.
pub(crate) fn shorten(text: &str) -> String {
    let mut chars = text.chars().map(printable);
    let mut short: String = chars.by_ref().take(QUOTED).collect();
    if chars.next().is_some() {
        short.push_str("...");
    }
    short
}

/// A key or value as messages repeat it.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", shorten(text))
}
