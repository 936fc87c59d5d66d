//! A chart's objects, with its hooks and the values that it makes up.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use clusterwright_nodes::Obstacle;
use clusterwright_spec::{Diagnostic, Manifest, Platform, Source};
use serde_json::Value;

use crate::files::{ChartFiles, Release};
use crate::object::{Hook, Object, pointer_step, text};
use crate::site::Walk;

pub(super) struct RenderedRelease {
    pub(super) name: String,
    pub(super) digest: String,
    pub(super) objects: Vec<Object>,
    /// Whether it differs from the release that is installed.
    pub(super) is_upgrade: bool,
}

type Mistake = (String, String);

impl Walk<'_> {
    pub(super) async fn release(
        &mut self,
        platform: &Platform,
        step: &str,
        files: &ChartFiles,
        namespace: &str,
    ) -> Result<RenderedRelease, Obstacle> {
        let values = files.values(&self.values).map_err(Obstacle::File)?;
        // Charts make images' tags of it, and those have three numbers.
        let kubernetes = format!(
            "{}.0",
            self.values.get("cluster.version").unwrap_or_default()
        );
        let name = format!("{namespace}/{}", files.chart.name);
        let last = self.ledger.releases.get(&name).cloned();
        let (objects, digest) = loop {
            let later = self.ledger.definitions_after(step);
            let release = Release {
                namespace,
                kubernetes: &kubernetes,
                capabilities: &self.kinds.capabilities(&later).await?,
                values: &values,
            };
            let rendering = self.render_steadily(files, &release, last.as_ref()).await;
            let (objects, digest) = rendering.map_err(|(message, remedy)| {
                Obstacle::File(
                    platform
                        .error_at(&files.chart.field, self.values.redact(&message), remedy)
                        .into(),
                )
            })?;
            // A chart may have more to give once its own kinds exist.
            if !self.learn_definitions(&objects) {
                break (objects, digest);
            }
        };
        let is_upgrade = last.as_ref().is_some_and(|it| *it != digest);
        let occasion = if is_upgrade {
            Some("upgrade")
        } else {
            last.is_none().then_some("install")
        };
        let objects = objects.into_iter().flat_map(|it| with_hooks(it, occasion));
        Ok(RenderedRelease {
            objects: objects.collect(),
            name,
            digest,
            is_upgrade,
        })
    }

    /// Gives the objects and their digest. A rendering that gives the `last` digest has made nothing up.
    async fn render_steadily(
        &self,
        files: &ChartFiles,
        release: &Release<'_>,
        last: Option<&String>,
    ) -> Result<(Vec<Object>, String), Mistake> {
        let digest = |objects: &[Object]| {
            let lasting = objects.iter().filter(|it| events(it).is_empty());
            let digests = String::from_iter(lasting.map(Object::digest));
            self.keys.salted(&format!("{digests}{}", release.values))
        };
        let mut objects = render(files, release).await?;
        if last != Some(&digest(&objects)) {
            next_second().await;
            note_made_up(&mut objects, &render(files, release).await?)?;
        }
        let digest = digest(&objects);
        Ok((objects, digest))
    }
}

/// Helm reads the machine's own clock, and a chart may write the time.
async fn next_second() {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let rest = Duration::from_secs(now.as_secs() + 1).saturating_sub(now);
    _ = tokio::task::spawn_blocking(move || std::thread::sleep(rest)).await;
}

/// What differs between two renderings is made up, as passwords and certificates often are.
fn note_made_up(objects: &mut [Object], again: &[Object]) -> Result<(), Mistake> {
    for (object, again) in objects.iter_mut().zip(again) {
        if object.name != again.name && events(object).is_empty() {
            let message = format!(
                "the chart makes up a new name for {} each time",
                object.name
            );
            return Err((
                message,
                "fix that name with one of the chart's values".to_owned(),
            ));
        }
        differences(
            &object.manifest,
            &again.manifest,
            &mut String::new(),
            &mut object.volatile,
        );
    }
    Ok(())
}

async fn render(files: &ChartFiles, release: &Release<'_>) -> Result<Vec<Object>, Mistake> {
    let remedy = "check the chart's values; `helm template` shows the same";
    let text = files
        .template(release)
        .await
        .map_err(|it| it.explain("helm", remedy))?;
    let origin = format!("the chart {}", files.chart.name);
    let unusable = |it: Box<Diagnostic>| {
        (
            format!(
                "on line {} of what the chart gives, {}",
                it.line.unwrap_or(1),
                it.message
            ),
            remedy.to_owned(),
        )
    };
    let manifests = Manifest::parse(Source {
        name: origin.clone(),
        text,
    })
    .map_err(unusable)?;
    let object = |it: Manifest| {
        Ok(Object::new(
            super::parse(&it, None).map_err(unusable)?,
            origin.clone(),
        ))
    };
    manifests
        .into_iter()
        .flat_map(Manifest::unlisted)
        .map(object)
        .collect()
}

fn differences(one: &Value, other: &Value, pointer: &mut String, found: &mut Vec<String>) {
    let mut descend = |step: &str, one, other| {
        let length = pointer.len();
        *pointer += &pointer_step(step);
        differences(one, other, pointer, found);
        pointer.truncate(length);
    };
    match (one, other) {
        _ if one == other => {}
        (Value::Object(one), Value::Object(_)) => one
            .iter()
            .for_each(|(key, it)| descend(key, it, &other[key])),
        (Value::Array(one), Value::Array(_)) => {
            one.iter()
                .enumerate()
                .for_each(|(index, it)| descend(&index.to_string(), it, &other[index]));
        }
        _ => found.push(pointer.clone()),
    }
}

fn listed<'a>(object: &'a Object, annotation: &str) -> BTreeSet<&'a str> {
    let words = text(&object.manifest["metadata"]["annotations"][annotation]).split(',');
    words.map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// A definition or a namespace that is a hook is kept in line all the same, since remaking it
/// would delete what it holds.
fn events(object: &Object) -> BTreeSet<&str> {
    match object.name.is_foundation() {
        true => BTreeSet::new(),
        false => listed(object, "helm.sh/hook"),
    }
}

/// An ordinary object stays as it is. A hook is there once for each time that it is due.
fn with_hooks(object: Object, occasion: Option<&str>) -> Vec<Object> {
    let events = events(&object);
    if events.is_empty() {
        return vec![object];
    }
    let weight = listed(&object, "helm.sh/hook-weight")
        .first()
        .and_then(|it| it.parse().ok());
    let goes_on_success = listed(&object, "helm.sh/hook-delete-policy").contains("hook-succeeded");
    let due = ["pre", "post"]
        .into_iter()
        .filter(|when| occasion.is_some_and(|it| events.contains(&*format!("{when}-{it}"))));
    let hook = |when| Hook {
        is_before: when == "pre",
        weight: weight.unwrap_or(0),
        goes_on_success,
    };
    due.map(|when| Object {
        hook: Some(hook(when)),
        ..object.clone()
    })
    .collect()
}
