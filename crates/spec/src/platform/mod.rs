//! Clusterwright's `Platform`, and the manifests that it names.

mod chart;
mod manifest;
mod model;
mod output;
mod reference;

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

pub use self::manifest::Manifest;
pub use self::model::{
    Chart, ChartSource, Output, OutputSource, Platform, PlatformStep, Secret, SecretSource,
};
pub use self::reference::{Resolver, Unresolved, fill_text};
use crate::load::Origin;
use crate::reader::{Field, Reader, Schema, require_unique};
use crate::rules::{Invalid, ensure, is_word, kubernetes, secret, time};

pub(crate) static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("fields.yaml"), None));

const MAX_ITEMS: usize = 200;
const USUAL_TIMEOUT: Duration = Duration::from_mins(10);
const USUAL_LENGTH: u32 = 32;
/// How the names of charts' secret values end.
const SECRET_NAMES: [&str; 7] = [
    "password",
    "token",
    "apikey",
    "clientsecret",
    "licensekey",
    "privatekey",
    "secretaccesskey",
];

pub(crate) fn read(reader: &Reader<'_>, origin: &Origin) -> Platform {
    let (metadata, spec) = (reader.root().get("metadata"), reader.root().get("spec"));
    let name = metadata.require("name", "add `name: NAME` under `metadata`");
    metadata.get("labels").notes();
    metadata.get("annotations").notes();
    let values = spec.get("values");
    refuse_secrets(&values);
    let platform = Platform {
        name: name.checked(label).unwrap_or_default(),
        values: values.text_map(plain_name, |_| Ok(())),
        secrets: named(&spec.get("secrets"), "secrets", plain_name, read_secret),
        steps: named(&spec.get("steps"), "steps", label, |name, item| {
            Some(read_step(name, item, origin))
        }),
        outputs: named(&spec.get("outputs"), "outputs", plain_name, output::read),
        origin: origin.clone(),
    };
    let charts = spec.get("steps").items().into_iter().flat_map(|step| {
        let releases = step.get("charts").items().into_iter();
        releases.map(move |chart| {
            let namespace = chart
                .get("namespace")
                .peek()
                .or(step.get("namespace").peek());
            let (name, field) = chart.get("name").keyed_by_text();
            (format!("{}/{name}", namespace.unwrap_or("default")), field)
        })
    });
    require_unique(charts, "give each release in a namespace its own name");
    reader.audit(&SCHEMA);
    platform
}

/// The items of a list, each of which has a name of its own.
fn named<T>(
    list: &Field<'_>,
    things: &str,
    rule: fn(&str) -> Result<(), Invalid>,
    read: impl Fn(String, &Field<'_>) -> Option<T>,
) -> Vec<T> {
    list.limit(MAX_ITEMS, things, format!("{MAX_ITEMS} is the limit"));
    let items = list.items();
    let names = items.iter().map(|it| it.get("name").keyed_by_text());
    require_unique(names, "give each its own name");
    let read = |item: &Field<'_>| {
        let name = item.require("name", "add `name: NAME`").checked(rule);
        read(name.unwrap_or_default(), item)
    };
    items.iter().filter_map(read).collect()
}

fn read_secret(name: String, item: &Field<'_>) -> Option<Secret> {
    let (length, variable) = (item.get("length"), item.get("fromEnv"));
    length.excludes(&variable, "a secret is either generated or given");
    let length = length.number(12..=1024).unwrap_or(USUAL_LENGTH);
    let variable = variable.checked(|text| {
        let remedy = "write the variable's name, such as `API_TOKEN`, with no `$`";
        ensure(is_word(text, "_"), "is not a variable's name", remedy)
    });
    Some(Secret {
        name,
        source: variable.map_or(SecretSource::Generated(length), SecretSource::Environment),
        field: item.path().to_owned(),
    })
}

fn read_step(name: String, item: &Field<'_>, origin: &Origin) -> PlatformStep {
    let (manifests, charts) = (item.get("manifests"), item.get("charts"));
    if !manifests.is_set() && !charts.is_set() {
        item.error(
            "installs nothing",
            "give it `manifests` or `charts`, or remove it",
        );
    }
    let time = |name| {
        item.get(name)
            .parse(|text| time::between("1s", "24h", text))
    };
    PlatformStep {
        name,
        namespace: item.get("namespace").checked(kubernetes::namespace),
        manifests: paths(&manifests),
        charts: (charts.items().iter())
            .filter_map(|it| chart::read(it, origin))
            .collect(),
        timeout: time("timeout").unwrap_or(USUAL_TIMEOUT),
        patience: time("patience"),
        yields_to: item
            .get("yieldTo")
            .distinct(|it| Some(it.text()?.to_owned())),
        field: item.path().to_owned(),
    }
}

/// One path, or a list of them.
fn paths(field: &Field<'_>) -> Vec<PathBuf> {
    let read = |item: &Field<'_>| {
        item.parse(|text| {
            let remedy = "save it beside this file, so that what is reviewed is what is applied";
            ensure(!text.contains("://"), "is a URL", remedy).map(|()| PathBuf::from(text))
        })
    };
    match field.is_list() {
        true => field.distinct(read),
        false => Vec::from_iter(read(field)),
    }
}

/// One that Kubernetes and Helm take.
fn label(text: &str) -> Result<(), Invalid> {
    kubernetes::namespace(text).map_err(|it| it.because("is not a name".to_owned()))
}

/// One that a reference can hold.
fn plain_name(text: &str) -> Result<(), Invalid> {
    let is_plain = text.len() <= 63 && is_word(text, "-_");
    ensure(
        is_plain,
        "is not a name",
        "use up to 63 letters, digits, `-` and `_`",
    )
}

/// The document is stored and shown as it is written. Only sure signs count, as charts have many
/// keys like `existingSecret` that hold none.
fn refuse_secrets(field: &Field<'_>) {
    let (name, text) = (
        field.name().to_lowercase(),
        field.peek().unwrap_or_default(),
    );
    let is_switch = ["", "true", "false"].contains(&text.to_lowercase().as_str());
    let is_named_so = !name.starts_with("existing")
        && SECRET_NAMES
            .iter()
            .any(|it| name.replace(['_', '-'], "").ends_with(it));
    let is_password = is_named_so && !is_switch && !reference::has_any(text);
    if is_password || secret::holds_secret(text) {
        field.conceal();
        field.error(
            "looks like a secret, which the cluster's history would keep as it is written",
            "list it under `spec.secrets` and write `${secrets.NAME}` here, or move it to one of a chart's `valuesFiles`",
        );
    }
    field.children().iter().for_each(refuse_secrets);
}
