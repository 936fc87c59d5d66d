//! One item of a step's `charts`.

use super::{Chart, ChartSource, Manifest, label, paths, refuse_secrets};
use crate::load::Origin;
use crate::reader::Field;
use crate::rules::{Invalid, at_most, ensure, kubernetes};

/// Helm's limit.
const LONGEST_NAME: usize = 53;

pub(super) fn read(item: &Field<'_>, origin: &Origin) -> Option<Chart> {
    let name = (item.require("name", "add `name: RELEASE`"))
        .checked(|text| at_most(LONGEST_NAME, text).and(label(text)));
    let values = item.get("values");
    values.entries();
    refuse_secrets(&values);
    let (source, values_files) = (source(item), paths(&item.get("valuesFiles")));
    Some(Chart {
        namespace: item.get("namespace").checked(kubernetes::namespace),
        values: values.tree().map(|it| Manifest::part_of(origin, it)),
        field: item.path().to_owned(),
        name: name?,
        source: source?,
        values_files,
    })
}

fn source(item: &Field<'_>) -> Option<ChartSource> {
    let remedy = "add `chart:` with a path, a URL, or a name in `repository`";
    let (version, repository) = (item.get("version"), item.get("repository"));
    let repository = repository.checked(|text| {
        let is_url = ["https://", "http://"].iter().any(|it| text.starts_with(it));
        let remedy = "write its https:// URL; an oci:// one goes in `chart`, with the chart's name at its end";
        ensure(is_url, "is not a repository's URL", remedy)
    });
    let chart = item.require("chart", remedy).text()?.to_owned();
    if repository.is_none() && !chart.contains("://") {
        if version.is_set() {
            version.error(
                "is for a chart that is pulled, and `chart` is a local path",
                "add the `repository` that has the chart, or remove `version`",
            );
        }
        return Some(ChartSource::Local(chart.into()));
    }
    let is_pinned = chart.ends_with(".tgz") || chart.contains("@sha256:");
    if !is_pinned {
        item.require(
            "version",
            "add the chart's version, so that only an edit upgrades it",
        );
    }
    Some(ChartSource::Remote {
        chart,
        repository,
        version: version.checked(exact),
    })
}

fn exact(text: &str) -> Result<(), Invalid> {
    let core = text.trim_start_matches('v').split(['-', '+']).next();
    let numbers = Vec::from_iter(core.unwrap_or_default().split('.'));
    let is_exact = numbers.len() == 3 && numbers.iter().all(|it| it.parse::<u64>().is_ok());
    let remedy = "write one like `1.2.3`, so that only an edit upgrades the chart";
    ensure(
        is_exact && !text.contains(' '),
        "is not an exact version",
        remedy,
    )
}
