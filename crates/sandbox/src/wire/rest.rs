//! Requests of the REST protocols, whose parameters are spread over path, query and body.

use std::borrow::Cow;

use bytes::Bytes;
use http::Request;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::{Map, Value};

use super::Fault;

/// Whether the request fits a route such as `GET /clusters/{name}`.
pub(crate) fn matches(route: &str, request: &Request<Bytes>) -> bool {
    let Some((method, template)) = route.split_once(' ') else {
        return false;
    };
    let mut actual = request.uri().path().split('/');
    method == request.method().as_str()
        && template.split('/').all(|expected| {
            actual
                .next()
                .is_some_and(|segment| expected == segment || expected.starts_with('{'))
        })
        && actual.next().is_none()
}

/// The JSON body, with the route's labels and the query's parameters added.
pub(crate) fn parse_json(route: &str, request: &Request<Bytes>) -> Result<Value, Fault> {
    let mut members = Map::new();
    if !request.body().is_empty() {
        members = serde_json::from_slice(request.body()).map_err(|error| {
            Fault::new(
                "SerializationException",
                format!("The body is not a JSON object: {error}"),
            )
        })?;
    }
    for (expected, segment) in route.split('/').zip(request.uri().path().split('/')) {
        if expected.starts_with('{') {
            members.insert(
                expected.trim_matches(['{', '}']).to_owned(),
                decode(segment).into(),
            );
        }
    }
    add_query(&mut members, request);
    Ok(members.into())
}

/// Adds the parameters after the `?`.
pub(crate) fn add_query(members: &mut Map<String, Value>, request: &Request<Bytes>) {
    for (name, value) in form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()) {
        add_member(members, &name, value.into());
    }
}

/// Adds a member, making a list of one that repeats.
pub(super) fn add_member(members: &mut Map<String, Value>, name: &str, value: Value) {
    match members.entry(name).or_insert(Value::Null) {
        slot @ Value::Null => *slot = value,
        Value::Array(items) => items.push(value),
        slot => *slot = vec![slot.take(), value].into(),
    }
}

/// A part of a path, without its percent-encoding.
pub(crate) fn decode(segment: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(segment).decode_utf8_lossy()
}

/// Percent-encodes everything but the characters that RFC 3986 leaves unreserved.
pub(crate) fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

/// A header's text.
pub(crate) fn header<'a>(request: &'a Request<Bytes>, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}
