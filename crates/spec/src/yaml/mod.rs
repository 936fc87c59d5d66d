//! YAML and JSON as a tree that remembers where everything was written.
//!
//! Scalars keep their written text, and the field that reads one decides its type. That is why
//! `1.30`, `012345678901` and `no` survive. Aliases and merge keys are already resolved.

mod json;
mod parse;
mod syntax_error;
mod value;

use std::sync::Arc;

pub(crate) use self::json::embedded_map;
pub(crate) use self::parse::{parse, parse_manifests};
pub use self::value::{Scalars, parse_value};

/// A stretch of a source's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    /// The offset of the first byte.
    pub start: usize,
    /// The offset after the last byte.
    pub end: usize,
    /// The line of the first byte, from 1.
    pub line: usize,
    /// Its column, in characters from 1.
    pub column: usize,
}

/// A value and its place. Aliases share the value, so a clone is cheap.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub span: Span,
    /// The offset after the whole value. The span of a list or map covers only its opening.
    pub end: usize,
    value: Arc<Value>,
    anchored: bool,
}

#[derive(Debug)]
pub(crate) enum Value {
    Scalar {
        text: String,
        /// Written without quotes, so it may stand for null, a number or a boolean.
        plain: bool,
    },
    List(Vec<Node>),
    /// Entries in order of precedence. A key written twice appears twice.
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    /// Always a scalar.
    pub key: Node,
    pub value: Node,
    /// Entries that were written in the same map share a layer. A map's own come first, in layer
    /// 0, and override those that `<<` brought in.
    pub layer: usize,
}

impl Entry {
    pub fn name(&self) -> &str {
        match self.key.value() {
            Value::Scalar { text, .. } => text,
            _ => "",
        }
    }
}

impl Node {
    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value(), Value::Scalar { text, plain: true }
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// Whether this is null, or text, a list or a map with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self.value() {
            Value::Scalar { text, .. } => text.is_empty() || self.is_null(),
            Value::List(items) => items.is_empty(),
            Value::Map(entries) => entries.is_empty(),
        }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value(), Value::Map(_))
    }

    /// Whether this value, or one inside it, is marked with an anchor.
    pub fn holds_anchor(&self) -> bool {
        self.anchored
            || self.items().iter().any(Node::holds_anchor)
            || self.entries().iter().any(|e| e.value.holds_anchor())
    }

    /// The written text of a scalar other than null.
    pub fn text(&self) -> Option<&str> {
        match self.value() {
            Value::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> &[Node] {
        match self.value() {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A map's entries. Anything else has none.
    pub fn entries(&self) -> &[Entry] {
        match self.value() {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// The entry for a field, in whatever letter case it was written.
    pub fn field(&self, name: &str) -> Option<&Entry> {
        self.entries()
            .iter()
            .find(|entry| entry.name().eq_ignore_ascii_case(name))
    }

    /// Where a message about this value points: at itself if it is text, and otherwise at its key.
    pub fn place(&self, key: Span) -> Span {
        self.text().map_or(key, |_| self.span)
    }

    /// The place of the deepest part of a path, such as `a.b[1].c`, that exists.
    pub fn locate(&self, path: &str) -> Span {
        let (mut node, mut place, mut rest) = (self, self.span, path);
        while let Some((key, child, after)) = node.step(rest) {
            (node, place, rest) = (child, child.place(key), after);
        }
        place
    }

    /// The value at a path, if the whole path exists.
    pub fn at(&self, path: &str) -> Option<&Node> {
        if path.is_empty() {
            return Some(self);
        }
        let (_, child, rest) = self.step(path)?;
        child.at(rest)
    }

    /// Follows the first part of a path, giving its key's span, its value and the rest of the path.
    fn step<'p>(&self, path: &'p str) -> Option<(Span, &Node, &'p str)> {
        if let Some(indexed) = path.strip_prefix('[') {
            let (index, rest) = indexed.split_once(']')?;
            let item = self.items().get(index.parse::<usize>().ok()?)?;
            return Some((item.span, item, rest));
        }
        // Label and tag keys hold dots, so the path cannot be split in advance.
        let path = path.strip_prefix('.').unwrap_or(path);
        let matches = self.entries().iter().filter_map(|entry| {
            let (name, rest) = path.split_at_checked(entry.name().len())?;
            let is_whole = rest.is_empty() || rest.starts_with(['.', '[']);
            (is_whole && name.eq_ignore_ascii_case(entry.name())).then_some((entry, name, rest))
        });
        let (entry, _, rest) =
            matches.min_by_key(|(entry, name, rest)| (rest.len(), entry.name() != *name))?;
        Some((entry.key.span, &entry.value, rest))
    }
}
