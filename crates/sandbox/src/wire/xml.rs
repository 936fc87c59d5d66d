//! XML documents as JSON values, in both directions.

use quick_xml::Reader;
use quick_xml::escape::{partial_escape, unescape};
use quick_xml::events::Event;
use serde_json::{Map, Value};

use super::rest::add_member;

/// Deeper than any document of the modelled services.
const MAX_DEPTH: usize = 16;

/// Writes a document. Nulls are left out. Each item of a list is wrapped in an element called
/// `item`. Without one, or where the list's key ends in `[]`, the list's own element repeats.
pub(crate) fn write(
    root: &str,
    namespace: Option<&str>,
    item: Option<&str>,
    content: &Value,
) -> String {
    document(root, namespace, |text| write_content(text, item, content))
}

/// Like [`write`], for a root whose members must come in the given order.
pub(crate) fn write_in_order(
    root: &str,
    namespace: &str,
    item: &str,
    members: &[(String, Value)],
) -> String {
    document(root, Some(namespace), |text| {
        for (name, member) in members.iter().filter(|(_, member)| !member.is_null()) {
            write_element(text, name, Some(item), member);
        }
    })
}

fn document(root: &str, namespace: Option<&str>, fill: impl FnOnce(&mut String)) -> String {
    let attribute = namespace
        .map(|url| format!(" xmlns=\"{url}\""))
        .unwrap_or_default();
    let mut text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root}{attribute}>");
    fill(&mut text);
    text.extend(["</", root, ">"]);
    text
}

fn write_content(text: &mut String, item: Option<&str>, content: &Value) {
    match content {
        Value::Null => {}
        Value::String(string) => text.push_str(&partial_escape(string)),
        Value::Bool(_) | Value::Number(_) => text.push_str(&content.to_string()),
        Value::Array(items) => {
            for each in items {
                write_element(text, item.unwrap_or_default(), item, each);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                match member {
                    Value::Null => {}
                    Value::Array(items) if item.is_none() || name.ends_with("[]") => {
                        for each in items {
                            write_element(text, name.trim_end_matches("[]"), item, each);
                        }
                    }
                    _ => write_element(text, name, item, member),
                }
            }
        }
    }
}

fn write_element(text: &mut String, name: &str, item: Option<&str>, content: &Value) {
    text.push('<');
    text.push_str(name);
    text.push('>');
    write_content(text, item, content);
    text.push_str("</");
    text.push_str(name);
    text.push('>');
}

/// Reads a document as an object whose one key is the root's name. Repeated elements become lists.
pub(crate) fn read(document: &[u8]) -> Option<Value> {
    let mut reader = Reader::from_str(str::from_utf8(document).ok()?);
    reader.config_mut().expand_empty_elements = true;
    let mut open = vec![(Map::new(), String::new())];
    loop {
        match reader.read_event().ok()? {
            Event::Start(_) if open.len() > MAX_DEPTH => return None,
            Event::Start(_) => open.push(Default::default()),
            Event::Text(text) => open.last_mut()?.1.push_str(&text),
            Event::CData(text) => open.last_mut()?.1.push_str(&text),
            Event::GeneralRef(name) => open
                .last_mut()?
                .1
                .push_str(&unescape(&format!("&{};", &*name)).ok()?),
            Event::End(name) => {
                let (members, text) = open.pop()?;
                let value = if members.is_empty() {
                    text.into()
                } else {
                    members.into()
                };
                add_member(&mut open.last_mut()?.0, &name, value);
            }
            Event::Eof => {
                let (root, _) = open.pop()?;
                return (open.is_empty() && root.len() == 1).then(|| root.into());
            }
            _ => {}
        }
    }
}
