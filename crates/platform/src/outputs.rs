//! Reading a platform's outputs from what is there.

use clusterwright_engine::Result;
use clusterwright_spec::{OutputSource, fill_text};
use serde::Serialize;
use serde_json::Value;

use crate::object::{Name, group_of};
use crate::site::Walk;
use crate::values::decode;

/// One output of a platform.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OutputValue {
    /// Its name.
    pub name: String,
    /// Absent if it has none yet, or is a secret that was not asked for.
    pub value: Option<String>,
    /// Whether it is, or holds, a secret.
    pub secret: bool,
}

impl OutputValue {
    /// The same, without its value if that is secret.
    #[must_use]
    pub fn masked(self) -> Self {
        Self {
            value: self.value.filter(|_| !self.secret),
            ..self
        }
    }
}

impl Walk<'_> {
    /// Reads every output, and lets references stand for them.
    pub(crate) async fn read_outputs(&mut self) -> Result<Vec<OutputValue>> {
        let mut outputs: Vec<OutputValue> = Vec::new();
        for output in self.ledger.outputs.clone() {
            let (value, secret) = match &output.source {
                OutputSource::Value(text) => {
                    self.values.take_pending();
                    let filled = fill_text(text, &self.values)
                        .ok()
                        .filter(|_| !self.values.take_pending());
                    let holds = |other: &OutputValue| {
                        other.secret && text.contains(&format!("${{outputs.{}}}", other.name))
                    };
                    (
                        filled,
                        text.contains("${secrets.") || outputs.iter().any(holds),
                    )
                }
                OutputSource::Object {
                    api_version,
                    kind,
                    namespace,
                    name,
                    field,
                } => {
                    let name = Name {
                        group: group_of(api_version).to_owned(),
                        kind: kind.clone(),
                        namespace: namespace.clone().or(Some("default".to_owned())),
                        name: name.clone(),
                    };
                    let live = match self.kinds.collection(api_version, &name).await? {
                        Some(collection) => collection.get(&name.name).await?,
                        None => None,
                    };
                    let value = live.and_then(|it| read(&name, &it, field.as_deref()));
                    value
                        .iter()
                        .filter(|_| name.is("Secret"))
                        .for_each(|it| self.values.conceal(it));
                    (value, name.is("Secret"))
                }
            };
            let secret = secret || value.as_ref().is_some_and(|it| self.values.reveals(it));
            self.values
                .set(format!("outputs.{}", output.name), value.clone());
            outputs.push(OutputValue {
                name: output.name,
                value,
                secret,
            });
        }
        Ok(outputs)
    }
}

fn read(name: &Name, live: &Value, field: Option<&str>) -> Option<String> {
    let address = || {
        ["hostname", "ip"]
            .iter()
            .find_map(|it| at(live, &format!("status.loadBalancer.ingress[0].{it}")))
    };
    match field.map_or_else(address, |it| at(live, it))? {
        value if name.is("Secret") && field.is_some_and(|it| it.starts_with("data")) => {
            decode(value)
        }
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// Follows a path such as `a.b[0].c`. A key may hold dots, as `data.tls.crt` does.
fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let path = path.strip_prefix('.').unwrap_or(path);
    if path.is_empty() {
        return Some(value).filter(|it| !it.is_null());
    }
    if let Some((index, rest)) = path.strip_prefix('[').and_then(|it| it.split_once(']')) {
        return at(value.get(index.parse::<usize>().ok()?)?, rest);
    }
    value.as_object()?.iter().find_map(|(key, inner)| {
        let rest = path.strip_prefix(key.as_str())?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then(|| at(inner, rest))?
    })
}
