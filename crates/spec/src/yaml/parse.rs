//! Builds trees from the YAML parser's events, within limits that make every later walk cheap.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::{Entry, Node, Span, Value, syntax_error};
use crate::diagnostic::quote;
use crate::source::{MAX_BYTES, too_large};
use crate::{Diagnostic, Diagnostics, Source};

const MAX_DEPTH: usize = 64;

/// How much a text may hold, counting what its aliases repeat.
#[derive(Clone, Copy)]
struct Limits {
    nodes: usize,
    bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            nodes: 100_000,
            bytes: MAX_BYTES,
        }
    }
}

/// The definitions of some operators' resources run to megabytes.
const FOR_MANIFESTS: Limits = Limits {
    nodes: 2_000_000,
    bytes: 32 << 20,
};

/// The documents of a source, without the empty ones.
pub(crate) fn parse(source: &Source) -> Result<Vec<Node>, Diagnostics> {
    if source.text.len() > MAX_BYTES {
        return Err(too_large(&source.name).into());
    }
    build(&source.text).map_err(|f| Diagnostic::at(source, f.span, f.message, f.remedy).into())
}

/// Like [`parse`], for Kubernetes' objects. No message quotes a line, since that may hold a secret.
pub(crate) fn parse_manifests(source: &Source) -> Result<Vec<Node>, Box<Diagnostic>> {
    build_within(&source.text, FOR_MANIFESTS).map_err(|f| {
        Diagnostic::at(source, f.span, f.message, f.remedy)
            .without_excerpt()
            .into()
    })
}

/// Why a file has no tree.
pub(super) struct Failure {
    pub span: Span,
    pub message: String,
    pub remedy: &'static str,
}

pub(super) fn build(text: &str) -> Result<Vec<Node>, Failure> {
    build_within(text, Limits::default())
}

fn build_within(text: &str, limits: Limits) -> Result<Vec<Node>, Failure> {
    // The second option reads `|` blocks as eksctl does.
    let options = granit_parser::options! {
        emit_comments: false,
        block_scalar_eof_without_line_feed: true,
    };
    let mut builder = Builder {
        limits,
        ..Builder::default()
    };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| syntax_error::explain(&error, text))?;
        builder.accept(event, span_between(&span.start, &span.end))?;
    }
    builder.documents.retain(|root| !root.is_empty());
    Ok(builder.documents)
}

pub(super) fn span_between(start: &Marker, end: &Marker) -> Span {
    // Byte offsets are missing only when the input is not a string.
    Span {
        start: start.byte_offset().unwrap_or_default(),
        end: end.byte_offset().unwrap_or_default(),
        line: start.line(),
        column: start.col() + 1,
    }
}

/// How large a value would be with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

impl Weight {
    fn of_one(text: &str) -> Self {
        Self {
            nodes: 1,
            bytes: text.len(),
            depth: 1,
        }
    }

    fn include(&mut self, child: Self) {
        self.nodes += child.nodes;
        self.bytes += child.bytes;
        self.depth = self.depth.max(child.depth + 1);
    }
}

/// A list or map whose end is still to come.
struct Open {
    span: Span,
    anchor: usize,
    /// Items, or keys and values in turn.
    children: Vec<Node>,
    weight: Weight,
}

#[derive(Default)]
struct Builder {
    limits: Limits,
    documents: Vec<Node>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Arc<Value>, Weight)>,
    total: Weight,
}

impl Builder {
    fn accept(&mut self, event: Event<'_>, span: Span) -> Result<(), Failure> {
        check_tag(event.tag(), span)?;
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let weight = Weight::of_one(&text);
                self.charge(weight, span)?;
                let is_tagged_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let value = Arc::new(Value::Scalar {
                    text: text.into_owned(),
                    plain: style == ScalarStyle::Plain && !is_tagged_text,
                });
                self.attach(span, span.end, value, weight, anchor);
            }
            Event::Alias(anchor) => {
                let (value, weight) =
                    self.anchors.get(&anchor).cloned().ok_or_else(|| Failure {
                        span,
                        message: "this alias is inside the value that it refers to".to_owned(),
                        remedy: "move the anchor to a value that ends before the alias",
                    })?;
                self.charge(weight, span)?;
                self.attach(span, span.end, value, weight, 0);
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                let weight = Weight::of_one("");
                self.charge(weight, span)?;
                self.open.push(Open {
                    span,
                    anchor,
                    children: Vec::new(),
                    weight,
                });
            }
            Event::SequenceEnd => self.close(span, |items| Ok(Value::List(items)))?,
            Event::MappingEnd => self.close(span, |children| entries(&children).map(Value::Map))?,
            _ => {}
        }
        Ok(())
    }

    fn charge(&mut self, weight: Weight, span: Span) -> Result<(), Failure> {
        if self.open.len() + weight.depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        self.total.include(weight);
        let limit = if self.total.nodes > self.limits.nodes {
            format!("{} keys and values", self.limits.nodes)
        } else if self.total.bytes > self.limits.bytes {
            format!("{} MiB of text", self.limits.bytes >> 20)
        } else {
            return Ok(());
        };
        Err(Failure {
            span,
            message: format!("the file holds more than {limit}, counting what its aliases repeat"),
            remedy: "check that this is the right file, and look for aliases of values that are full of aliases",
        })
    }

    fn close(
        &mut self,
        closing: Span,
        make: fn(Vec<Node>) -> Result<Value, Failure>,
    ) -> Result<(), Failure> {
        if let Some(open) = self.open.pop() {
            let value = Arc::new(make(open.children)?);
            self.attach(open.span, closing.end, value, open.weight, open.anchor);
        }
        Ok(())
    }

    /// Adds a finished value to its parent. The parser numbers anchors from 1.
    fn attach(&mut self, span: Span, end: usize, value: Arc<Value>, weight: Weight, anchor: usize) {
        let anchored = anchor != 0;
        if anchored {
            self.anchors.insert(anchor, (value.clone(), weight));
        }
        let node = Node {
            span,
            end,
            value,
            anchored,
        };
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight.include(weight);
                parent.children.push(node);
            }
            None => self.documents.push(node),
        }
    }
}

pub(super) fn too_deep(span: Span) -> Failure {
    Failure {
        span,
        message: format!("the file is nested more than {MAX_DEPTH} levels deep"),
        remedy: "check that this is the right file, and look for brackets that are never closed",
    }
}

/// Refuses tags such as `!Ref` and `!!binary`, whose meaning would otherwise be lost.
fn check_tag(tag: Option<&Tag>, span: Span) -> Result<(), Failure> {
    match tag {
        Some(tag) if !tag.is_yaml_core_schema() && tag.original() != "!!merge" => Err(Failure {
            span,
            message: format!("the YAML tag {} is not supported", quote(&tag.original())),
            remedy: "write the value itself, in quotes if it starts with `!`",
        }),
        _ => Ok(()),
    }
}

/// Pairs keys with values and resolves `<<`.
fn entries(children: &[Node]) -> Result<Vec<Entry>, Failure> {
    let mut own = Vec::new();
    let mut merged = Vec::new();
    for [key, value] in children.as_chunks().0 {
        match key.value() {
            Value::Scalar { text, plain: true } if text == "<<" => merged.push(merged_maps(value)?),
            Value::Scalar { .. } => own.push(Entry {
                key: key.clone(),
                value: value.clone(),
                layer: 0,
            }),
            _ => {
                return Err(Failure {
                    span: key.span,
                    message: "a list or map cannot be a key".to_owned(),
                    remedy: "write the value itself; templates such as `{{ name }}` are never expanded",
                });
            }
        }
    }
    if merged.is_empty() {
        return Ok(own);
    }

    let mut all = own.clone();
    let mut taken: HashSet<&str> = own.iter().map(Entry::name).collect();
    // A later `<<` overrides an earlier one, but within one list the earlier map wins.
    for map in merged.into_iter().rev().flatten() {
        let first_layer = all.last().map_or(0, |entry| entry.layer) + 1;
        let fresh = map.entries().iter().filter(|e| !taken.contains(e.name()));
        all.extend(fresh.map(|entry| Entry {
            layer: first_layer + entry.layer,
            ..entry.clone()
        }));
        taken.extend(map.entries().iter().map(Entry::name));
    }
    Ok(all)
}

fn merged_maps(value: &Node) -> Result<&[Node], Failure> {
    let maps = match value.value() {
        Value::List(items) => items,
        _ => std::slice::from_ref(value),
    };
    match maps.iter().find(|map| !map.is_map() && !map.is_null()) {
        None => Ok(maps),
        Some(other) => Err(Failure {
            span: other.span,
            message: "`<<` can merge only maps".to_owned(),
            remedy: "write `<<: *name`, where `&name` marks a map",
        }),
    }
}
