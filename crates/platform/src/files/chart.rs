//! A chart on disk, and what Helm makes of it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

use clusterwright_spec::{Chart, ChartSource, Diagnostics, Manifest, Platform, Resolver};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::program::{self, Mishap};
use super::tree::{self, Fingerprint};

pub(crate) struct ChartFiles {
    pub(crate) chart: Chart,
    path: PathBuf,
    /// Later ones win.
    values: Vec<Manifest>,
    _download: Option<TempDir>,
}

/// What a chart is told of its place.
pub(crate) struct Release<'a> {
    pub(crate) namespace: &'a str,
    pub(crate) kubernetes: &'a str,
    pub(crate) capabilities: &'a BTreeSet<String>,
    pub(crate) values: &'a Value,
}

impl ChartFiles {
    /// A remote chart is pulled only if `may_pull`, and cannot be rendered otherwise.
    pub(super) async fn read(
        platform: &Platform,
        chart: &Chart,
        may_pull: bool,
    ) -> Result<(Self, Fingerprint), Diagnostics> {
        let field = format!("{}.chart", chart.field);
        let error =
            |(message, remedy)| Diagnostics::from(platform.error_at(&field, message, remedy));
        let mut fingerprint = Fingerprint::default();
        let (path, download) = match &chart.source {
            ChartSource::Local(path) => (platform.locate(path), None),
            ChartSource::Remote { .. } if !may_pull => (PathBuf::new(), None),
            ChartSource::Remote {
                chart,
                repository,
                version,
            } => {
                let pulled = pull(chart, repository.as_deref(), version.as_deref()).await;
                let remedy = "check `chart`, `repository` and `version`, and that this machine can reach them";
                let (path, folder) = pulled.map_err(|it| error(it.explain("helm", remedy)))?;
                (path, Some(folder))
            }
        };
        if !path.as_os_str().is_empty() {
            fingerprint.add_everything_in(&path).map_err(|cause| {
                let remedy = "give a path from this file's folder, or add the `repository` that has the chart";
                error((format!("cannot read {}: {cause}", path.display()), remedy.to_owned()))
            })?;
        }
        let mut values = Vec::new();
        for file in &chart.values_files {
            let place = (platform, &*format!("{}.valuesFiles", chart.field));
            values.extend(tree::read(place, &platform.locate(file), &mut fingerprint).await?);
        }
        values.extend(chart.values.clone());
        Ok((
            Self {
                chart: chart.clone(),
                path,
                values,
                _download: download,
            },
            fingerprint,
        ))
    }

    /// Its files and its own values, merged as Helm would.
    pub(crate) fn values(&self, resolver: &dyn Resolver) -> Result<Value, Diagnostics> {
        let mut merged = json!({});
        for layer in &self.values {
            let values = layer.to_json(Some(resolver))?;
            if !values.is_object() {
                return Err(layer
                    .error_at(
                        "",
                        "a chart's values must be a map",
                        "write `key: value` lines",
                    )
                    .into());
            }
            merge(&mut merged, values);
        }
        Ok(merged)
    }

    /// The values go through a pipe, so that no secret is on disk or among the arguments.
    pub(crate) async fn template(&self, release: &Release<'_>) -> Result<String, Mishap> {
        let mut arguments = vec![
            "template".to_owned(),
            "--include-crds".to_owned(),
            "--skip-tests".to_owned(),
            "--values=-".to_owned(),
            format!("--namespace={}", release.namespace),
            format!("--kube-version={}", release.kubernetes),
        ];
        arguments.extend(
            release
                .capabilities
                .iter()
                .map(|it| format!("--api-versions={it}")),
        );
        arguments.extend(["--".to_owned(), self.chart.name.clone()]);
        let mut arguments = Vec::from_iter(arguments.into_iter().map(OsString::from));
        arguments.push(std::path::absolute(&self.path).unwrap_or_default().into());
        program::run("helm", arguments, release.values.to_string()).await
    }
}

async fn pull(
    chart: &str,
    repository: Option<&str>,
    version: Option<&str>,
) -> Result<(PathBuf, TempDir), Mishap> {
    let failed = |error: std::io::Error| Mishap::Failed(error.to_string());
    let folder = tempfile::tempdir().map_err(failed)?;
    let mut arguments: Vec<OsString> =
        vec!["pull".into(), "--destination".into(), folder.path().into()];
    arguments.extend(repository.map(|it| format!("--repo={it}").into()));
    arguments.extend(version.map(|it| format!("--version={it}").into()));
    arguments.extend(["--".into(), chart.into()]);
    program::run("helm", arguments, String::new()).await?;
    let archive = std::fs::read_dir(&folder).map_err(failed)?.next();
    let archive = archive.ok_or(Mishap::Failed("it fetched nothing".to_owned()))?;
    Ok((archive.map_err(failed)?.path(), folder))
}

fn merge(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            for (key, value) in layer {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, layer) => *base = layer,
    }
}
