//! A place in a document: how to move from it, and how to complain about it.

use std::fmt::Display;

use super::Reader;
use crate::diagnostic::{quote, shorten};
use crate::rules::Invalid;
use crate::yaml::{Entry, Node, Span, Value};
use crate::{Diagnostic, Severity};

/// Paths stop growing at about this length, which only the inside of a free-form value reaches.
const MAX_PATH: usize = 300;

/// A field, which the document may or may not have.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    reader: &'a Reader<'a>,
    path: String,
    /// Where messages point. For an absent field, that is its nearest parent.
    place: Span,
    pub(super) node: Option<&'a Node>,
    /// A parent is not a map, which is reported in place of this field's absence.
    in_malformed_parent: bool,
}

impl<'a> Field<'a> {
    pub(super) fn root(reader: &'a Reader<'a>) -> Self {
        Self {
            reader,
            path: String::new(),
            place: reader.root.span,
            node: Some(reader.root),
            in_malformed_parent: false,
        }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Where the field is, as a message about `other` should put it.
    pub fn place_seen_from(&self, other: &Self) -> String {
        let (file, line) = (&self.reader.source.name, self.place.line);
        if *file == other.reader.source.name {
            format!("on line {line}")
        } else {
            format!("at {file}:{line}")
        }
    }

    /// The field, taken as absent if it is 0. Go programs cannot tell the two apart.
    pub fn unless_zero(mut self) -> Self {
        self.node = self.node.filter(|node| node.text() != Some("0"));
        self
    }

    /// Whether the document gives the field a value that is neither null nor empty.
    pub fn is_set(&self) -> bool {
        self.node.is_some_and(|node| !node.is_empty())
    }

    /// Whether the document has the field's key with nothing after it.
    pub fn is_blank(&self) -> bool {
        self.node.is_some_and(Node::is_empty)
    }

    /// Whether the document has `[]`, which a few fields tell apart from null.
    pub fn is_empty_list(&self) -> bool {
        self.node
            .is_some_and(|node| matches!(node.value(), Value::List(items) if items.is_empty()))
    }

    /// Like [`Self::is_set`], but a section whose fields are all empty does not count.
    pub fn has_values(&self) -> bool {
        fn has_values(node: &Node) -> bool {
            match node.entries() {
                [] => !node.is_empty(),
                entries => entries.iter().any(|entry| has_values(&entry.value)),
            }
        }
        self.node.is_some_and(has_values)
    }

    /// The value as it was written, if there is one.
    pub fn tree(&self) -> Option<&'a Node> {
        self.node.filter(|_| self.is_set())
    }

    pub fn is_map(&self) -> bool {
        self.node.is_some_and(Node::is_map)
    }

    pub fn is_list(&self) -> bool {
        self.node
            .is_some_and(|node| matches!(node.value(), Value::List(_)))
    }

    /// Keeps the value out of every message, and its lines out of every excerpt.
    pub fn conceal(&self) {
        if let Some(node) = self.node {
            let mut secrets = self.reader.secrets.borrow_mut();
            secrets.add(&self.reader.source.text, node);
        }
    }

    /// Conceals each text, at any depth, that `is_secret` picks by its key and itself.
    pub fn conceal_each(&self, is_secret: fn(&str, &str) -> bool) {
        if self.peek().is_some_and(|text| is_secret(self.name(), text)) {
            self.conceal();
        }
        for inner in self.children() {
            inner.conceal_each(is_secret);
        }
    }

    /// The values of a map or the items of a list, whichever it is.
    pub fn children(&self) -> Vec<Self> {
        let entries = self.node.map_or(&[][..], Node::entries).iter();
        let values = entries.map(|entry| self.entry(entry.name(), entry).1);
        values.chain(self.all_items()).collect()
    }

    /// A field of this section. The caller takes on the duty to honour it.
    pub fn get(&self, name: &str) -> Self {
        let field = match self.node.and_then(|node| node.field(name)) {
            Some(entry) => self.entry(name, entry).1,
            None => Self {
                path: self.path_to(name),
                node: None,
                in_malformed_parent: self.in_malformed_parent || (self.is_set() && !self.is_map()),
                ..*self
            },
        };
        if field.node.is_some() {
            self.reader.asked.borrow_mut().insert(field.path.clone());
        }
        field
    }

    /// Keeps the audit from refusing the fields of a section that has been refused as a whole.
    pub fn set_aside(&self) {
        self.reader.asked.borrow_mut().insert(self.path.clone());
        self.children().iter().for_each(Self::set_aside);
    }

    /// Like [`Self::get`], for a field that must have a value.
    pub fn require(&self, name: &str, remedy: impl Into<String>) -> Self {
        let field = self.get(name);
        if !field.is_set() && !field.in_malformed_parent {
            field.error("is required", remedy);
        }
        field
    }

    /// The items of a list. Empty ones are reported and left out.
    pub fn items(&self) -> Vec<Self> {
        if self.is_set() && !self.is_list() {
            self.wrong_shape("a list", "start each item with `- `, or write `[one, two]`");
        }
        let mut items = self.all_items();
        items.retain(|item| {
            if !item.is_set() {
                item.error("is empty", "fill in the item, or remove its `-`");
            }
            item.is_set()
        });
        items
    }

    /// The keys and values of a map whose keys the user chooses.
    pub fn entries(&self) -> Vec<(Self, Self)> {
        let entries = self.map_entries().iter();
        entries.map(|e| self.entry(e.name(), e)).collect()
    }

    /// Reports an error. The message is the field's path followed by `predicate`.
    pub fn error(&self, predicate: impl Display, remedy: impl Into<String>) {
        self.report(Severity::Error, format!(" {predicate}"), remedy.into());
    }

    /// Reports a warning. The message is the field's path followed by `predicate`.
    pub fn warn(&self, predicate: impl Display, remedy: impl Into<String>) {
        self.report(Severity::Warning, format!(" {predicate}"), remedy.into());
    }

    /// Reports that the field's text breaks a rule.
    pub fn reject(&self, invalid: Invalid) {
        let text = match self.node {
            Some(node) if self.reader.secrets.borrow().has(node) => "...",
            _ => self.peek().unwrap_or_default(),
        };
        let (message, remedy) = invalid.explain(text);
        self.report(Severity::Error, format!(": {message}"), remedy);
    }

    /// Reports an error if both fields have values.
    pub fn excludes(&self, other: &Self, remedy: &str) {
        if self.is_set() && other.is_set() {
            self.error(
                format!("cannot be used with {}", quote(other.name())),
                remedy,
            );
        }
    }

    /// Reports an error if a list or map has more than EKS allows. `things` is what it holds.
    pub fn at_most(&self, limit: usize, things: &str, remedy: &str) {
        self.limit(limit, things, format!("EKS allows {limit}; {remedy}"));
    }

    /// Like [`Self::at_most`], for a limit that `remedy` explains.
    pub fn limit(&self, limit: usize, things: &str, remedy: String) {
        let count = self
            .node
            .map_or(0, |node| node.items().len() + node.entries().len());
        if count > limit {
            self.error(format!("has {count} {things}"), remedy);
        }
    }

    /// Warns of a field that a tool wrote about the live cluster.
    pub fn warn_is_report(&self) {
        self.warn("reports a state and has no effect", "remove it");
    }

    pub(super) fn was_asked_for(&self) -> bool {
        self.reader.asked.borrow().contains(&self.path)
    }

    pub(super) fn all_items(&self) -> Vec<Self> {
        let items = self.node.map_or(&[][..], Node::items).iter().enumerate();
        items
            .map(|(index, item)| self.child(format!("{}[{index}]", self.path), item.span, item))
            .collect()
    }

    pub(super) fn map_entries(&self) -> &'a [Entry] {
        if self.is_set() && !self.is_map() {
            self.wrong_shape(
                "a map",
                "write `key: value` lines below it, with a space after each colon and no `-`",
            );
        }
        self.node.map_or(&[], Node::entries)
    }

    /// The key and the value of an entry, both with a path that ends in `name`.
    pub(super) fn entry(&self, name: &str, entry: &'a Entry) -> (Self, Self) {
        let (path, key) = (self.path_to(name), &entry.key);
        (
            self.child(path.clone(), key.span, key),
            self.child(path, entry.value.place(key.span), &entry.value),
        )
    }

    pub(super) fn wrong_shape(&self, wanted: &str, remedy: &str) {
        match self.node.map(Node::value) {
            Some(Value::List(_)) => self.error(format!("must be {wanted}, not a list"), remedy),
            Some(Value::Map(_)) => self.error(format!("must be {wanted}, not a map"), remedy),
            _ => self.reject(Invalid::new(format!("is not {wanted}"), remedy)),
        }
    }

    fn child(&self, path: String, place: Span, node: &'a Node) -> Self {
        Self {
            reader: self.reader,
            path,
            place,
            node: Some(node),
            in_malformed_parent: false,
        }
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    fn path_to(&self, name: &str) -> String {
        match self.path.as_str() {
            "" => shorten(name),
            parent if parent.len() > MAX_PATH => format!("{}...", parent.trim_end_matches('.')),
            parent => format!("{parent}.{}", shorten(name)),
        }
    }

    fn report(&self, severity: Severity, after_path: String, remedy: String) {
        let identity = (self.place, format!("{}{after_path}", self.name()));
        if !self.reader.reported.borrow_mut().insert(identity) {
            return;
        }
        let message = match self.path.as_str() {
            "" => format!("the document{after_path}"),
            path => format!("`{path}`{after_path}"),
        };
        let problem = Diagnostic::at(self.reader.source, self.place, message, remedy);
        let mut problems = self.reader.problems.borrow_mut();
        problems.push(problem.about(&self.path, severity));
    }
}
