//! What is wanted of one group: its resource, under the ConfigMap and any spot recommendation.

use std::collections::HashMap;
use std::sync::Arc;

use clusterwright_aws::GroupDocument;
use clusterwright_spec::{PROVISIONERS, RolloutSettings};
use serde_json::{Value, json};

use crate::defaults::{self, CONFIG_MAP, Defaults};
use crate::status::{Reason, Setback};
use crate::watch::{Recommendation, Resource, Watched};
use crate::{Options, definition};

const OUR_PREFIX: &str = "clusterwright.io/";

/// What bears on every group.
pub(crate) struct Rules {
    cluster: String,
    rollout: RolloutSettings,
    config: Option<Arc<Config>>,
    /// The newest for each Auto Scaling group.
    recommendations: HashMap<String, Recommendation>,
}

struct Config {
    hash: String,
    defaults: Result<Defaults, String>,
}

/// It is kept small, and a document is made from it for each look at the group.
#[derive(Clone)]
pub(crate) struct Wish {
    pub(crate) resource: Resource,
    config: Option<Arc<Config>>,
    rollout: RolloutSettings,
    /// A spot price or, within, none.
    recommended: Option<Option<String>>,
}

impl Rules {
    pub(crate) fn of(watched: &Watched, cluster: &str, options: &Options) -> Self {
        let config = watched.config.items.values().next().map(|data| Config {
            hash: defaults::hash(data),
            defaults: Defaults::read(data).map_err(|why| {
                format!(
                    "the ConfigMap {}/{CONFIG_MAP} cannot be used: {why}",
                    options.config_namespace
                )
            }),
        });
        let mut recommendations = Vec::from_iter(watched.recommendations.items.values());
        recommendations.sort_by_key(|it| it.when);
        Self {
            cluster: cluster.to_owned(),
            rollout: options.rollout.clone(),
            config: config.map(Arc::new),
            recommendations: recommendations
                .into_iter()
                .map(|it| (it.scaling_group.clone(), it.clone()))
                .collect(),
        }
    }

    pub(crate) fn wish(&self, resource: &Resource, watched: &Watched) -> Wish {
        let (namespace, name) = (&resource.name.namespace, &resource.name.name);
        let recommendation = self
            .recommendations
            .get(&format!("{}-{namespace}-{name}", self.cluster));
        Wish {
            resource: resource.clone(),
            config: self
                .config
                .clone()
                .filter(|_| !watched.excluded.items.contains_key(namespace)),
            rollout: self.rollout.clone(),
            recommended: recommendation.map(|it| it.spot_price.clone()),
        }
    }
}

impl Wish {
    pub(crate) fn config_hash(&self) -> Option<&String> {
        self.config.as_ref().map(|it| &it.hash)
    }

    /// Whether the group needs no new look, although its resource may have another status.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let (one, two) = (&self.resource, &other.resource);
        (
            &one.uid,
            one.generation,
            one.is_deleted,
            &one.spec,
            &one.annotations,
        ) == (
            &two.uid,
            two.generation,
            two.is_deleted,
            &two.spec,
            &two.annotations,
        ) && (self.config_hash(), &self.recommended) == (other.config_hash(), &other.recommended)
    }

    /// Whether work towards the one must stop for the other. Prices change too often for that,
    /// and so may the annotations of other tools.
    pub(crate) fn is_overturned_by(&self, other: &Self) -> bool {
        let essence = |wish: &Self| {
            let mut document = Self {
                recommended: None,
                ..wish.clone()
            }
            .document()
            .ok()?;
            let metadata = document.content["metadata"].take();
            let annotations = metadata["annotations"]
                .as_object()
                .cloned()
                .unwrap_or_default()
                .into_iter();
            let settings = Vec::from_iter(
                annotations.filter(|(key, _)| key.starts_with("instancemgr.keikoproj.io/")),
            );
            Some((wish.resource.uid.clone(), document, settings))
        };
        essence(self) != essence(other)
    }

    pub(crate) fn document(&self) -> Result<GroupDocument, Setback> {
        let (resource, kind) = (&self.resource, definition::resource());
        let mut content = json!({
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "metadata": {
                "name": resource.name.name, "namespace": resource.name.namespace,
                "labels": resource.labels, "annotations": resource.annotations,
            },
            "spec": serde_json::from_str::<Value>(&resource.spec).unwrap_or_default(),
        });
        match self.config.as_ref().map(|it| &it.defaults) {
            Some(Ok(defaults)) => defaults.apply(&mut content),
            Some(Err(why)) if !resource.is_deleted => {
                return Err(Setback::new(Reason::InvalidConfigMap, why));
            }
            _ => {}
        }
        drop_other_provisioners(&mut content["spec"]);
        if let Some(price) = self.recommendation_for(&content) {
            content["spec"]["eks"]["configuration"]["spotPrice"] = json!(price);
        }
        let mut document = GroupDocument {
            name: resource.name.clone(),
            content,
            is_deleted: resource.is_deleted,
            rollout: self.rollout.clone(),
            force: false,
        };
        match read_annotations(&mut document) {
            Err(setback) if !document.is_deleted => Err(setback),
            _ => Ok(document),
        }
    }

    /// Says so if a field that is wrong may not be the resource's own.
    pub(crate) fn explained(&self, mut setback: Setback) -> Setback {
        let defaults = self
            .config
            .as_ref()
            .and_then(|it| it.defaults.as_ref().ok());
        let paths = defaults
            .map(|it| it.paths_in(&setback.message))
            .unwrap_or_default();
        if setback.reason == Reason::InvalidSpec && !paths.is_empty() {
            setback.message += &format!(
                ". The ConfigMap {CONFIG_MAP} has a say in {}",
                paths.join(" and ")
            );
        }
        setback
    }

    /// The recommended price, for a group of the one sort that can follow it.
    pub(crate) fn recommendation_for(&self, content: &Value) -> Option<&Option<String>> {
        let eks = &content["spec"]["eks"];
        let is_plain = eks["configuration"].is_object()
            && eks["warmPool"].is_null()
            && eks["configuration"]["mixedInstancesPolicy"].is_null();
        self.recommended.as_ref().filter(|_| is_plain)
    }
}

/// The ConfigMap gives its defaults to groups of every provisioner.
fn drop_other_provisioners(spec: &mut Value) {
    let stated = spec["provisioner"]
        .as_str()
        .unwrap_or_default()
        .to_lowercase();
    // Without its own section, another is more likely a mistake that should be named.
    if let Some(sections) = spec
        .as_object_mut()
        .filter(|it| PROVISIONERS.contains(&&*stated) && it.contains_key(&stated))
    {
        sections.retain(|name, _| *name == stated || !PROVISIONERS.contains(&&**name));
    }
}

/// These stand in for the command line's `Rollout` and `--force`.
fn read_annotations(document: &mut GroupDocument) -> Result<(), Setback> {
    for (key, value) in document.content["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let (Some(name), value) = (
            key.strip_prefix(OUR_PREFIX),
            value.as_str().unwrap_or_default().trim(),
        ) else {
            continue;
        };
        let outcome = match name {
            "max-surge" => value
                .parse()
                .map(|it| document.rollout.max_surge = Some(it)),
            "allow-loss" => {
                let words = value.split(',').map(str::trim).filter(|it| !it.is_empty());
                words
                    .map(str::parse)
                    .collect::<Result<_, _>>()
                    .map(|it| document.rollout.allow_loss = it)
            }
            "force" => value
                .to_lowercase()
                .parse()
                .map(|it| document.force = it)
                .map_err(|_| "write true or false".to_owned()),
            _ => {
                Err("the annotations of this prefix are max-surge, allow-loss and force".to_owned())
            }
        };
        outcome.map_err(|remedy| {
            Setback::new(
                Reason::InvalidSpec,
                format!("`metadata.annotations.{key}` cannot be used; {remedy}"),
            )
        })?;
    }
    Ok(())
}
