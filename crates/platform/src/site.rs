//! A cluster as its platform sees it, and what one walk through the steps keeps track of.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Action, Change, Error, FieldChange, Key, Result};
use clusterwright_k8s::Kubernetes;
use clusterwright_nodes::{Obstacle, Precious};
use clusterwright_spec::{Output, OutputSource, Platform, Resolver, SecretSource, fill_text};
use serde_json::Value;

use crate::compare::{Difference, compare};
use crate::files::Files;
use crate::kinds::Kinds;
use crate::object::{Name, Object};
use crate::stored::{Keys, Ledger};
use crate::values::{Facts, HIDDEN, Values};

/// A cluster as its platform sees it.
pub struct Site {
    /// Absent while the cluster has no API, and so nothing in it.
    pub kubernetes: Option<Kubernetes>,
    /// What references to the cluster stand for.
    pub facts: Facts,
}

/// What is asked of a site.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Without them, the platform is to be removed.
    pub files: Option<&'a Files>,
    /// The steps that it is limited to, if it is. Nothing is then pruned.
    pub only: Option<&'a BTreeSet<String>>,
    /// What may be pruned although it holds data.
    pub prunable: &'a BTreeSet<Precious>,
}

pub(crate) struct Walk<'a> {
    pub(crate) site: &'a Site,
    pub(crate) kinds: Kinds,
    pub(crate) values: Values,
    pub(crate) keys: Keys,
    pub(crate) ledger: Ledger,
    /// As the cluster has it.
    pub(crate) stored: Option<Ledger>,
    /// The origin and the digest of each object so far.
    pub(crate) claimed: BTreeMap<Name, (String, String)>,
}

/// An object beside what the cluster has of it.
pub(crate) struct Sighting<'a> {
    pub(crate) object: &'a Object,
    pub(crate) live: Option<Value>,
    pub(crate) difference: Option<Difference>,
}

impl Request<'_> {
    pub(crate) fn covers(&self, step: &str) -> bool {
        self.only.is_none_or(|it| it.contains(step))
    }
}

impl<'a> Walk<'a> {
    pub(crate) async fn begin(site: &'a Site) -> Result<Self> {
        let (mut stored, mut keys) = (None, Keys::default());
        if let Some(kubernetes) = &site.kubernetes {
            stored = Ledger::read(kubernetes).await?;
            keys = Keys::read(kubernetes, stored.as_ref().unwrap_or(&Ledger::default())).await?;
        }
        let mut walk = Self::with(site, stored, keys);
        walk.conceal_installed().await;
        Ok(walk)
    }

    /// Any pod's last words may hold any of the platform's Secrets. One that cannot be read is skipped.
    pub(crate) async fn conceal_installed(&mut self) {
        let secrets = self.ledger.objects().filter(|it| it.is("Secret"));
        let reads = secrets.map(|it| async { Ok(self.kinds.find(it).await.ok().flatten()) });
        for (_, secret) in crate::together(reads).await.into_iter().flatten().flatten() {
            self.values.conceal_data(&secret);
        }
    }

    pub(crate) fn with(site: &'a Site, stored: Option<Ledger>, keys: Keys) -> Self {
        let mut values = Values::default();
        site.facts
            .values
            .iter()
            .for_each(|(name, it)| values.set(name.clone(), it.clone()));
        keys.secrets.values().for_each(|it| values.conceal(it));
        Self {
            site,
            kinds: Kinds::of(site.kubernetes.as_ref()),
            ledger: stored.clone().unwrap_or_default(),
            claimed: BTreeMap::new(),
            values,
            keys,
            stored,
        }
    }

    /// Takes in the document's steps, values, secrets and outputs, and gives the changes to its secrets.
    /// A secret that leaves the document keeps its value, in case it comes back.
    pub(crate) fn adopt(
        &mut self,
        platform: Option<&Platform>,
        may_generate: bool,
    ) -> Result<Vec<Change>, Obstacle> {
        self.ledger.arrange(
            platform
                .iter()
                .flat_map(|it| &it.steps)
                .map(|it| it.name.as_str()),
        );
        self.ledger.outputs.clear();
        let Some(platform) = platform else {
            return Ok(Vec::new());
        };
        let error = |field: &str, message: String, remedy: String| {
            Obstacle::File(platform.error_at(field, message, remedy).into())
        };
        self.ledger.name.clone_from(&platform.name);
        self.ledger.has_keys |= may_generate;
        for (name, text) in &platform.values {
            let filled = fill_text(text, &self.values)
                .map_err(|it| error(&format!("spec.values.{name}"), it.message, it.remedy))?;
            self.values.set(
                format!("values.{name}"),
                Some(filled).filter(|_| !self.values.take_pending()),
            );
        }
        for (index, output) in platform.outputs.iter().enumerate() {
            let source = match &output.source {
                OutputSource::Value(text) => {
                    let filled = fill_text(text, &Lasting(&self.values));
                    OutputSource::Value(filled.map_err(|it| {
                        error(&format!("spec.outputs[{index}]"), it.message, it.remedy)
                    })?)
                }
                object => object.clone(),
            };
            self.ledger.outputs.push(Output {
                name: output.name.clone(),
                source,
            });
        }
        let mut changes = Vec::new();
        for secret in &platform.secrets {
            let kept = self.keys.secrets.get(&secret.name).cloned();
            let (value, how) = match &secret.source {
                SecretSource::Generated(length) => (
                    kept.clone()
                        .or(may_generate.then(|| Keys::generate(*length))),
                    "generated",
                ),
                SecretSource::Environment(variable) => {
                    let given = std::env::var(variable).ok().filter(|it| !it.is_empty());
                    let missing = || {
                        let remedy = format!("export {variable}; later runs can do without it");
                        error(
                            &format!("{}.fromEnv", secret.field),
                            format!("{variable} is not set"),
                            remedy,
                        )
                    };
                    (
                        Some(given.or(kept.clone()).ok_or_else(missing)?),
                        "from the environment",
                    )
                }
            };
            if kept.is_none() || kept != value {
                let action = if kept.is_none() {
                    Action::Create
                } else {
                    Action::Update
                };
                let field = FieldChange::new("value", kept.map(|_| HIDDEN), how);
                changes.push(Change::new(
                    action,
                    Key::new(crate::SECRET, &secret.name),
                    vec![field],
                ));
            }
            self.keys
                .secrets
                .extend(value.clone().map(|it| (secret.name.clone(), it)));
            self.values.set(format!("secrets.{}", secret.name), value);
        }
        Ok(changes)
    }

    /// Reads each object, and compares it.
    pub(crate) async fn sight<'o>(
        &self,
        objects: impl IntoIterator<Item = &'o Object>,
        yields_to: &[String],
    ) -> Result<Vec<Sighting<'o>>> {
        let mut reads = Vec::new();
        for object in objects {
            reads.push(self.sight_one(object, yields_to));
        }
        crate::together(reads).await
    }

    pub(crate) async fn live(&self, object: &Object) -> Result<Option<Value>> {
        match self
            .kinds
            .collection(object.api_version(), &object.name)
            .await?
        {
            Some(collection) => collection.get(&object.name.name).await,
            // It may exist under a version that is about to be replaced.
            None => Ok(self.kinds.find(&object.name).await?.map(|(_, it)| it)),
        }
    }

    async fn sight_one<'o>(
        &self,
        object: &'o Object,
        yields_to: &[String],
    ) -> Result<Sighting<'o>> {
        let live = self.live(object).await?;
        let finished = self.ledger.finished.get(&object.name);
        let has_run = object.hook.is_none()
            && finished.is_some_and(|it| *it == self.keys.salted(&object.digest()));
        Ok(Sighting {
            difference: compare(object, live.as_ref(), has_run, yields_to),
            object,
            live,
        })
    }

    pub(crate) fn kubernetes(&self) -> Result<&'a Kubernetes> {
        self.site
            .kubernetes
            .as_ref()
            .ok_or_else(|| Error::invalid("the cluster has no API yet"))
    }
}

impl Sighting<'_> {
    /// Fails if another tool writes a field that differs.
    pub(crate) fn ensure_uncontested(&self) -> Result<()> {
        let Some((field, rival)) = self.difference.as_ref().and_then(|it| it.rival.as_ref()) else {
            return Ok(());
        };
        let Object { name, origin, .. } = self.object;
        let remedy = match rival.as_str() {
            "eks" => "The object belongs to an addon of EKS's, and a cluster has some by default. Configure that addon, or do without it.".to_owned(),
            _ => format!(
                "Leave the field out of the manifest, or list {rival} in the step's `yieldTo`. \
                 Or stop it from setting the field, and remove that from the object."
            ),
        };
        let message =
            format!("{rival} writes {field} of {name}, to which {origin} gives another value");
        Err(Error::invalid(message).remedy(remedy))
    }
}

/// Leaves the references that are filled in whenever an output is read.
struct Lasting<'a>(&'a Values);

impl Resolver for Lasting<'_> {
    fn value(&self, name: &str) -> Option<String> {
        match name.starts_with("secrets.") || name.starts_with("outputs.") {
            true => Some(format!("${{{name}}}")),
            false => self.0.value(name),
        }
    }

    fn names(&self) -> Vec<&str> {
        self.0.names()
    }
}
