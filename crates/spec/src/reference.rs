//! The fields of every format as a list, for the manual.

use crate::json_schema::formats;
use crate::reader::{Form, Shape};

/// For each kind of document, each field's path, what it holds, and what it means.
pub fn field_reference() -> Vec<(&'static str, Vec<[String; 3]>)> {
    let fields = |root: &Shape| {
        root.form
            .fields()
            .iter()
            .flat_map(|it| rows("", it))
            .collect()
    };
    formats()
        .map(|(kind, schema)| (kind, fields(&schema.root)))
        .into()
}

fn rows(section: &str, shape: &Shape) -> Vec<[String; 3]> {
    let path = format!("{section}{}", shape.name);
    let within = format!(
        "{path}{}.",
        if matches!(shape.form, Form::List { .. }) {
            "[]"
        } else {
            ""
        }
    );
    let holds = describe(&shape.form) + if shape.is_required { ", required" } else { "" };
    let below = shape.form.fields().iter().flat_map(|it| rows(&within, it));
    std::iter::once([path, holds, shape.description.clone()])
        .chain(below)
        .collect()
}

fn describe(form: &Form) -> String {
    let noun = match form {
        Form::List { item, .. } => return format!("list: {}", describe(item)),
        Form::Choice(words) => return words.join(", "),
        Form::Section(_) | Form::SectionOrList(_) | Form::Named(_) => "section",
        Form::Region => "region",
        Form::Text => "text",
        Form::Texts => "text, or a list",
        Form::Flag => "boolean",
        Form::Number | Form::Numeral => "number",
        Form::Amount => "number or percentage",
        Form::Map => "map of text",
        Form::Object => "map",
        Form::Any => "anything",
    };
    noun.to_owned()
}
