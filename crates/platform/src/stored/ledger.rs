//! Which objects a platform has, so that those which leave its files can be found.
//!
//! An object is entered before it is first written and struck out after it has gone, so no crash
//! loses track of one.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Error, Result};
use clusterwright_k8s::Kubernetes;
use clusterwright_spec::Output;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{NAME, NAMESPACE, holding, home_of};
use crate::object::{DEFINITION, Name, text};

const FORMAT_VERSION: u32 = 1;
const ENTRY: &str = "ledger.json";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Ledger {
    format_version: u32,
    pub(crate) name: String,
    pub(crate) steps: Vec<LedgerStep>,
    /// The objects that have left the files, each with the place that its step had.
    pub(crate) retired: BTreeMap<Name, usize>,
    /// By `namespace/name`, the digest of each chart's objects when its hooks last ran.
    pub(crate) releases: BTreeMap<String, String>,
    /// The Jobs that have finished, with their manifests' digests. One may have removed itself since.
    pub(crate) finished: BTreeMap<Name, String>,
    /// With every reference filled in but those to secrets and outputs.
    pub(crate) outputs: Vec<Output>,
    pub(crate) has_keys: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct LedgerStep {
    pub(crate) name: String,
    /// Absent until a run has come to the step.
    pub(crate) objects: Option<BTreeSet<Name>>,
    /// Whether a run began to change it and did not see it work.
    pub(crate) is_unfinished: bool,
}

impl Ledger {
    pub(crate) async fn read(kubernetes: &Kubernetes) -> Result<Option<Self>> {
        let Some(stored) = home_of(kubernetes, "ConfigMap").get(NAME).await? else {
            return Ok(None);
        };
        let ledger: Self = serde_json::from_str(text(&stored["data"][ENTRY])).map_err(|error| {
            Error::invalid(format!("the ConfigMap {NAMESPACE}/{NAME} is damaged: {error}"))
                .remedy("Delete it. The next apply writes it anew, but cannot prune what has left the files by then.")
        })?;
        if ledger.format_version > FORMAT_VERSION {
            let message = format!(
                "the platform was installed by a later release, in format {}",
                ledger.format_version
            );
            return Err(Error::invalid(message).remedy("Use that release, or a newer one."));
        }
        Ok(Some(Self {
            format_version: 0,
            ..ledger
        }))
    }

    pub(crate) async fn write(&self, kubernetes: &Kubernetes) -> Result<()> {
        let text = json!(Self {
            format_version: FORMAT_VERSION,
            ..self.clone()
        })
        .to_string();
        let stored = holding("ConfigMap", json!({ENTRY: text}));
        home_of(kubernetes, "ConfigMap")
            .apply(&stored)
            .await
            .map(drop)
    }

    /// The keys stay. Data that outlives a platform may need its passwords, and the history needs its key.
    pub(crate) async fn erase(kubernetes: &Kubernetes) -> Result<()> {
        let stored = holding("ConfigMap", json!({}));
        home_of(kubernetes, "ConfigMap").delete(&stored).await
    }

    /// Gives it these steps in this order, and retires the objects of any other.
    pub(crate) fn arrange<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let mut earlier = BTreeMap::from_iter(
            self.steps
                .drain(..)
                .enumerate()
                .map(|it| (it.1.name.clone(), it)),
        );
        for name in names {
            let known = earlier.remove(name).map(|(_, step)| step);
            self.steps.push(known.unwrap_or_else(|| LedgerStep {
                name: name.to_owned(),
                ..LedgerStep::default()
            }));
        }
        for (place, step) in earlier.into_values() {
            self.retired
                .extend(step.objects.into_iter().flatten().map(|it| (it, place)));
        }
    }

    /// Makes these the step's objects. Those that it had besides are retired, until a later step has them.
    pub(crate) fn enter(&mut self, step: &str, objects: BTreeSet<Name>) {
        for (place, other) in self.steps.iter_mut().enumerate() {
            if other.name == step {
                let earlier = other.objects.replace(objects.clone());
                self.retired
                    .extend(earlier.into_iter().flatten().map(|it| (it, place)));
            } else if let Some(theirs) = &mut other.objects {
                theirs.retain(|it| !objects.contains(it));
            }
        }
        self.retired.retain(|it, _| !objects.contains(it));
    }

    pub(crate) fn strike(&mut self, name: &Name) {
        self.retired.remove(name);
        self.finished.remove(name);
    }

    pub(crate) fn set_unfinished(&mut self, step: &str, is_unfinished: bool) {
        let steps = self.steps.iter_mut().filter(|it| it.name == step);
        steps.for_each(|it| it.is_unfinished = is_unfinished);
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &Name> {
        self.steps.iter().flat_map(|it| it.objects.iter().flatten())
    }

    /// The names of the CustomResourceDefinitions in the steps that follow this one.
    pub(crate) fn definitions_after(&self, step: &str) -> BTreeSet<&str> {
        let later = self.steps.iter().skip_while(|it| it.name != step).skip(1);
        let objects = later.flat_map(|it| it.objects.iter().flatten());
        objects
            .filter(|it| it.is(DEFINITION))
            .map(|it| it.name.as_str())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Clusters hold this text, so it is never edited.
    const FORMAT_1: &str = r#"{"formatVersion":1,"name":"base","hasKeys":true,
        "steps":[{"name":"apps","objects":["apps/Deployment/shop/web"],"isUnfinished":true},{"name":"last","objects":null}],
        "retired":{"/Namespace//old":0},"releases":{"shop/web":"ab"},"finished":{"batch/Job/shop/seed":"cd"},
        "outputs":[{"name":"a","value":"${secrets.a}"},
            {"name":"b","object":{"apiVersion":"v1","kind":"Service","namespace":"shop","name":"web","field":null}}]}"#;

    #[test]
    fn the_first_format_opens_whole() {
        let mut stored: serde_json::Value = serde_json::from_str(FORMAT_1).unwrap();
        let ledger: Ledger = serde_json::from_value(stored.clone()).unwrap();
        stored["steps"][1]["isUnfinished"] = json!(false);
        assert_eq!(json!(ledger), stored);
        assert_eq!(
            ledger.objects().next().unwrap().to_string(),
            "deployment/shop/web"
        );
    }

    #[test]
    fn an_object_that_moves_to_another_step_is_not_retired() {
        let name = |it: &str| Name::try_from(format!("/ConfigMap/shop/{it}")).unwrap();
        let mut ledger = Ledger::default();
        ledger.arrange(["one", "two"].into_iter());
        ledger.enter("one", [name("later"), name("gone")].into());
        ledger.enter("two", [name("earlier")].into());
        ledger.arrange(["one", "renamed"].into_iter());
        ledger.enter("one", [name("earlier")].into());
        ledger.enter("renamed", [name("later")].into());
        assert_eq!(ledger.retired, [(name("gone"), 0)].into());
    }
}
