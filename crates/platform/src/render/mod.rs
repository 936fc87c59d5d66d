//! From a step's files and the cluster's values to its objects.

mod made_up;
mod release;

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::Error;
use clusterwright_nodes::Obstacle;
use clusterwright_spec::{Diagnostic, Diagnostics, Manifest, Platform, Resolver};
use serde_json::{Value, json};

use crate::files::StepFiles;
use crate::object::{DEFINITION, Name, Object, normalise, text};
use crate::site::Walk;

/// The ledger has to name them all within a ConfigMap's megabyte.
const MAX_OBJECTS: usize = 5000;

#[derive(Default)]
pub(crate) struct Rendered {
    /// With the hooks that are due.
    pub(crate) objects: Vec<Object>,
    /// By `namespace/name`, a digest of what each chart has given.
    pub(crate) releases: BTreeMap<String, String>,
    /// The ones that the step names for its objects.
    pub(crate) namespaces: BTreeSet<String>,
    /// The kinds that neither the cluster nor a definition so far has.
    pub(crate) strange_kinds: BTreeSet<String>,
    pub(crate) warnings: Vec<String>,
}

impl Rendered {
    /// The objects that are kept in line.
    pub(crate) fn lasting(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|it| it.hook.is_none())
    }
}

impl Walk<'_> {
    pub(crate) async fn render(
        &mut self,
        platform: &Platform,
        files: &StepFiles,
    ) -> Result<Rendered, Obstacle> {
        let step = &files.step;
        let mut rendered = Rendered::default();
        rendered.namespaces.extend(step.namespace.clone());
        let mut objects = Vec::new();
        for manifest in &files.manifests {
            let json =
                parse(manifest, Some(&self.values)).map_err(|it| Obstacle::File(it.into()))?;
            objects.push(Object::new(json, manifest.location()));
        }
        self.learn_definitions(&objects);
        self.place(objects, step.namespace.as_deref(), &mut rendered)
            .await?;
        for chart in &files.charts {
            let namespace = chart.chart.namespace.as_ref().or(step.namespace.as_ref());
            rendered.namespaces.extend(namespace.cloned());
            let namespace = namespace.map_or("default", String::as_str);
            let release = self.release(platform, &step.name, chart, namespace).await?;
            rendered.releases.insert(release.name, release.digest);
            let first = rendered.objects.len();
            self.place(release.objects, Some(namespace), &mut rendered)
                .await?;
            let objects = &mut rendered.objects[first..];
            self.keep_made_up(objects, release.is_upgrade).await?;
            let holder = objects
                .iter()
                .find(|it| it.name.is("Secret") && !it.volatile.is_empty());
            rendered.warnings.extend(holder.filter(|_| release.is_upgrade).map(|it| {
                format!(
                    "The chart {} makes up {} of {} each time, so that keeps its live value. \
                     If it should follow an edit, as a password's hash should, remove it from the Secret.",
                    chart.chart.name, it.volatile.join(", ").replace("/data/", ""), it.name
                )
            }));
        }
        for secret in rendered.objects.iter().filter(|it| it.name.is("Secret")) {
            self.values.conceal_data(&secret.manifest);
        }
        self.claim(&mut rendered).map_err(|(message, remedy)| {
            Obstacle::File(Diagnostics::from(platform.error_at(
                &step.field,
                message,
                remedy,
            )))
        })?;
        Ok(rendered)
    }

    /// Returns whether any is news.
    fn learn_definitions(&mut self, objects: &[Object]) -> bool {
        let definitions = objects.iter().filter(|it| it.name.is(DEFINITION));
        definitions
            .filter(|it| self.kinds.learn(&it.manifest))
            .count()
            > 0
    }

    /// Gives each object a namespace if its kind has them, and none otherwise.
    async fn place(
        &self,
        objects: Vec<Object>,
        usual: Option<&str>,
        rendered: &mut Rendered,
    ) -> Result<(), Error> {
        for mut object in objects {
            let is_namespaced = self
                .kinds
                .is_namespaced(object.api_version(), &object.name)
                .await?;
            // A definition's group has a dot, so nothing can bring this kind.
            if is_namespaced.is_none() && !object.name.group.contains('.') {
                let (kind, version, origin) =
                    (&object.name.kind, object.api_version(), &object.origin);
                return Err(Error::invalid(format!("the cluster has no kind {kind} in {version} (from {origin})"))
                    .remedy("Check the spelling and the letter case, and that this version of Kubernetes has that API."));
            }
            if is_namespaced.is_none() {
                rendered.strange_kinds.insert(format!(
                    "{} of {}",
                    object.name.kind,
                    object.api_version()
                ));
            }
            let own = object.name.namespace.take().filter(|it| !it.is_empty());
            if is_namespaced != Some(false) {
                object.name.namespace = own.or(Some(usual.unwrap_or("default").to_owned()));
            }
            match (&object.name.namespace, &mut object.manifest["metadata"]) {
                (Some(namespace), metadata) => metadata["namespace"] = json!(namespace),
                (None, metadata) => drop(metadata.as_object_mut().map(|it| it.remove("namespace"))),
            }
            rendered.objects.push(object);
        }
        Ok(())
    }

    /// Two manifests of one object would undo each other at every run. Exact twins do no harm.
    fn claim(&mut self, rendered: &mut Rendered) -> Result<(), (String, &'static str)> {
        let mut distinct = Vec::new();
        for object in std::mem::take(&mut rendered.objects) {
            let claim = (object.origin.clone(), object.digest());
            match self.claimed.get(&object.name) {
                _ if object.hook.is_some() => {}
                None => drop(self.claimed.insert(object.name.clone(), claim)),
                Some((_, digest)) if *digest == claim.1 => continue,
                Some((first, _)) => {
                    let message = format!(
                        "{} is given twice, by {first} and by {}",
                        object.name, object.origin
                    );
                    return Err((message, "keep one of the two"));
                }
            }
            distinct.push(object);
        }
        rendered.objects = distinct;
        match self.claimed.len() {
            ..=MAX_OBJECTS => Ok(()),
            _ => Err((
                format!("the platform has more than {MAX_OBJECTS} objects"),
                "have a GitOps controller install the rest",
            )),
        }
    }
}

/// One object, in the form that it is compared and sent in.
pub(crate) fn parse(
    manifest: &Manifest,
    resolver: Option<&dyn Resolver>,
) -> Result<Value, Box<Diagnostic>> {
    let mut json = manifest.to_json(resolver)?;
    for field in ["apiVersion", "kind", "metadata.name"] {
        let value = json.pointer(&format!("/{}", field.replace('.', "/")));
        if value.is_none_or(|it| text(it).is_empty()) {
            let remedy = "a Kubernetes object needs `apiVersion`, `kind` and `metadata.name`, in this letter case";
            return Err(manifest
                .error_at(field, format!("this document has no `{field}`"), remedy)
                .into());
        }
    }
    normalise(&mut json);
    for field in ["labels", "annotations"] {
        if json["metadata"]
            .get(field)
            .is_some_and(|it| !it.is_object())
        {
            let field = format!("metadata.{field}");
            return Err(manifest
                .error_at(
                    &field,
                    format!("`{field}` is not a map"),
                    "write `key: value` lines below it",
                )
                .into());
        }
    }
    // Each becomes a part of a URL.
    let name = Name::of(&json);
    let is_unsafe = |it: &str| it.contains(['/', '%', '?', '#']) || matches!(it, "." | "..");
    if is_unsafe(&name.name) || name.namespace.as_deref().is_some_and(is_unsafe) {
        let remedy = "use lower-case letters, digits, `-` and `.`";
        return Err(manifest
            .error_at(
                "metadata.name",
                "Kubernetes takes no such name or namespace",
                remedy,
            )
            .into());
    }
    Ok(json)
}
