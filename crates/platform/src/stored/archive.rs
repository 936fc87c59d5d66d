//! The manifests of one run, as the record keeps them.

use clusterwright_engine::{Error, Result};
use clusterwright_spec::PlatformStep;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Keys;
use crate::object::Object;
use crate::values::Values;

const SEALED: &str = "clusterwright.io/encrypted:";

/// What a run applied. Each secret in it is encrypted with a key that only the cluster has.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Archive {
    /// The same for the same manifests.
    pub digest: String,
    /// The steps that the run came to.
    pub steps: Vec<ArchivedStep>,
}

/// One step of an [`Archive`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArchivedStep {
    /// Its name.
    pub name: String,
    /// Its manifests.
    pub objects: Vec<Value>,
    /// For each of those, JSON pointers to the values that its chart makes up.
    pub(crate) volatile: Vec<Vec<String>>,
    pub(crate) yields_to: Vec<String>,
}

impl Archive {
    pub(crate) fn add(
        &mut self,
        step: &PlatformStep,
        objects: Vec<&Object>,
        keys: &Keys,
        values: &Values,
    ) {
        let digests = String::from_iter(objects.iter().map(|it| it.digest()));
        self.digest = keys.salted(&format!(
            "{}{}{:?}{digests}",
            self.digest, step.name, step.yields_to
        ));
        let volatile = objects.iter().map(|it| it.volatile.clone()).collect();
        let seal = |object: &Object| {
            let mut manifest = object.manifest.clone();
            let data = object.name.is("Secret").then_some("/data");
            for pointer in object.volatile.iter().map(String::as_str).chain(data) {
                manifest
                    .pointer_mut(pointer)
                    .into_iter()
                    .for_each(|it| seal(it, keys, &|_| true));
            }
            seal(&mut manifest, keys, &|text| values.reveals(text));
            manifest
        };
        let objects = objects.into_iter().map(seal).collect();
        self.steps.push(ArchivedStep {
            name: step.name.clone(),
            yields_to: step.yields_to.clone(),
            objects,
            volatile,
        });
    }

    pub(crate) fn open(&mut self, keys: &Keys) -> Result<()> {
        let mut is_whole = true;
        for manifest in self.steps.iter_mut().flat_map(|it| &mut it.objects) {
            each_text(manifest, &mut |text| {
                if let Some(sealed) = text.strip_prefix(SEALED) {
                    keys.open(sealed)
                        .map_or_else(|| is_whole = false, |it| *text = it);
                }
            });
        }
        let other_key = || {
            Error::invalid(
                "the recorded manifests were encrypted with a key that the cluster no longer has",
            )
        };
        is_whole.then_some(()).ok_or_else(other_key)
    }

    /// The same, with a word in place of each ciphertext.
    #[must_use]
    pub fn masked(mut self) -> Self {
        for manifest in self.steps.iter_mut().flat_map(|it| &mut it.objects) {
            each_text(manifest, &mut |text| {
                if text.starts_with(SEALED) {
                    *text = crate::values::HIDDEN.to_owned();
                }
            });
        }
        self
    }
}

impl ArchivedStep {
    pub(crate) fn to_objects(&self) -> Vec<Object> {
        let object = |(manifest, volatile): (&Value, &Vec<String>)| Object {
            volatile: volatile.clone(),
            ..Object::new(json!(manifest), "the record".to_owned())
        };
        self.objects
            .iter()
            .zip(&self.volatile)
            .map(object)
            .collect()
    }
}

fn seal(value: &mut Value, keys: &Keys, is_secret: &dyn Fn(&str) -> bool) {
    each_text(value, &mut |text| {
        if !text.starts_with(SEALED) && is_secret(text) {
            *text = format!("{SEALED}{}", keys.seal(text));
        }
    });
}

fn each_text(value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|it| each_text(it, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|it| each_text(it, edit)),
        _ => {}
    }
}
