//! One item of `outputs`.

use super::{Output, OutputSource};
use crate::reader::Field;
use crate::rules::{kubernetes, literal};

/// The kinds whose `apiVersion` may be left out, and whether each can have a load balancer.
const USUAL_KINDS: [(&str, &str, bool); 4] = [
    ("ConfigMap", "v1", false),
    ("Ingress", "networking.k8s.io/v1", true),
    ("Secret", "v1", false),
    ("Service", "v1", true),
];

pub(super) fn read(name: String, item: &Field<'_>) -> Option<Output> {
    let (value, object) = (item.get("value"), item.get("object"));
    value.excludes(&object, "give one of the two");
    let source = if object.is_set() {
        from_object(&object)?
    } else {
        let value = item.require("value", "add a `value`, or the `object` to read it from");
        OutputSource::Value(value.text()?.to_owned())
    };
    Some(Output { name, source })
}

fn from_object(object: &Field<'_>) -> Option<OutputSource> {
    let kind = object
        .require("kind", "add its kind, such as `Service`")
        .text();
    let mut usual = USUAL_KINDS.iter();
    let usual = usual.find(|(name, ..)| kind.is_some_and(|it| it.eq_ignore_ascii_case(name)));
    let api_version = match usual {
        Some((_, api_version, _)) => object.get("apiVersion").text().or(Some(api_version)),
        None => object
            .require("apiVersion", "add it as the object's manifest has it")
            .text(),
    };
    let field = match usual {
        Some((.., true)) => object.get("field"),
        _ => object.require(
            "field",
            "add the path of the field, such as `data.password`",
        ),
    };
    let name = object
        .require("name", "add the object's name")
        .checked(literal);
    Some(OutputSource::Object {
        namespace: object.get("namespace").checked(kubernetes::namespace),
        field: field.text().map(|it| it.trim_start_matches('.').to_owned()),
        api_version: api_version?.to_owned(),
        kind: usual.map(|it| it.0).or(kind)?.to_owned(),
        name: name?,
    })
}
