//! Which objects a list or a watch is about.

use serde_json::Value;

use super::{Query, Target};
use crate::kubernetes::object::Object;
use crate::kubernetes::selector;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::Kind;

pub(super) struct Selection {
    pub(super) kind: Kind,
    pub(super) api_version: String,
    namespace: String,
    labels: Value,
    fields: Value,
    /// Each field that is selected on, and the JSON pointer to it.
    pointers: Vec<(String, String)>,
}

impl Selection {
    pub(super) fn new(target: &Target, query: &Query) -> Result<Self, Refusal> {
        let parse = |name| {
            let text = query.text(name);
            selector::parse(text)
                .ok_or_else(|| Refusal::bad_request(format!("unable to parse selector {text:?}")))
        };
        let fields = parse("fieldSelector")?;
        let mut pointers = Vec::new();
        for expression in fields["matchExpressions"].items() {
            let field = expression["key"].text();
            match (target.kind, field) {
                (_, "metadata.name" | "metadata.namespace")
                | (Kind::Pod, "spec.nodeName" | "status.phase")
                | (Kind::Secret | Kind::Event, "type")
                | (
                    Kind::Event,
                    "reason" | "involvedObject.kind" | "involvedObject.name" | "involvedObject.uid",
                )
                | (Kind::Service, "spec.type") => {
                    pointers.push((field.to_owned(), format!("/{}", field.replace('.', "/"))));
                }
                _ => {
                    let message = format!("field label not supported: {field}");
                    return Err(Refusal::bad_request(message));
                }
            }
        }
        Ok(Self {
            kind: target.kind,
            api_version: target.api_version.clone(),
            namespace: target.namespace.to_owned(),
            labels: parse("labelSelector")?,
            fields,
            pointers,
        })
    }

    pub(super) fn includes(&self, object: &Value) -> bool {
        let value = |pointer| object.pointer(pointer).map_or("", Object::text);
        let values = self.pointers.iter();
        let values = values.map(|(field, pointer)| (field, value(pointer)));
        (self.namespace.is_empty() || object.namespace() == self.namespace)
            && selector::matches(&self.labels, &object["metadata"]["labels"])
            && selector::matches(&self.fields, &values.collect())
    }
}
