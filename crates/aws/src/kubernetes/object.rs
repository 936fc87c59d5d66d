//! A Kubernetes object, or our part of one that someone else made.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use clusterwright_engine::{
    Desired, Diff, Edits, Found, Id, Ownership, Removal, Resource, Result, Step,
};
use clusterwright_k8s::{ObjectKind, ObjectName, is_restarting};
use clusterwright_nodes::NodeCloud;
use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{client_if_serving, cni_account, cni_pods, give_time, let_cni_role_spread};
use crate::Aws;
use crate::account::gather;

/// On a service account, names the role that its pods get.
pub(crate) const ROLE_ANNOTATION: &str = "eks.amazonaws.com/role-arn";
/// On every object of which we write fields.
pub(crate) const LABEL: (&str, &str) = ("clusterwright.io/part-of", "cluster");
/// On those that did not exist before. Only they are ever deleted, unless an addon has them too.
const CREATED_ANNOTATION: &str = "clusterwright.io/created";
/// The field manager of what EKS's addons bring.
const ADDON_MANAGER: &str = "eks";
const FIELDS: &str = "fields";
const PARTS: [&str; 6] = ["metadata", "spec", "data", "rules", "roleRef", "subjects"];

#[derive(Debug, Clone)]
pub(crate) struct Object {
    id: Id<Self>,
    name: ObjectName,
    /// Every value, by its path.
    fields: BTreeMap<String, Value>,
    is_marked: bool,
    pub(crate) is_ours: bool,
    is_restarting: bool,
    needs: Vec<String>,
}

pub(crate) struct ObjectSpec {
    name: ObjectName,
    manifest: Value,
    fields: BTreeMap<String, Value>,
}

impl Object {
    fn read(name: ObjectName, object: &Value) -> Self {
        let metadata = &object["metadata"];
        let annotations = [
            &metadata["annotations"],
            &object["spec"]["template"]["metadata"]["annotations"],
        ];
        let roles = annotations
            .into_iter()
            .filter_map(|it| it[ROLE_ANNOTATION].as_str());
        let is_marked = metadata["labels"][LABEL.0] == LABEL.1;
        let mut writers = metadata["managedFields"].as_array().into_iter().flatten();
        let is_an_addons = writers.any(|it| it["manager"] == ADDON_MANAGER);
        // The CNI's pods restart when their mark goes, which must be after their account's role has.
        let restarted = (name == cni_account()).then(|| cni_pods().to_string());
        Self {
            id: Id::new(name.to_string()),
            fields: flatten(object),
            needs: roles
                .map(str::to_owned)
                .chain(restarted)
                .filter(|_| is_marked)
                .collect(),
            is_marked,
            is_ours: metadata["annotations"][CREATED_ANNOTATION] == "true" && !is_an_addons,
            is_restarting: name == cni_pods() && is_restarting(object),
            name,
        }
    }

    /// The role that a file has given it.
    pub(crate) fn role(&self) -> Option<&String> {
        self.needs.iter().find(|it| it.starts_with("arn:"))
    }

    /// The images of a workload's containers.
    pub(crate) fn images(&self) -> impl Iterator<Item = &str> {
        let images = self
            .fields
            .iter()
            .filter(|(path, _)| path.ends_with("].image"));
        images.filter_map(|(_, image)| image.as_str())
    }

    fn file(self, aws: &Aws) -> Found<Self> {
        let name = self.name.to_string();
        let ownership = match (self.is_marked, aws.interest.describes::<Self>(&name)) {
            (true, _) => Ownership::LeftByCluster,
            (false, true) => Ownership::Borrowed,
            (false, false) => Ownership::Foreign,
        };
        Found {
            name,
            ownership,
            resource: self,
        }
    }
}

/// Comparing by path leaves out what Kubernetes and others add to an object, even within lists.
fn flatten(object: &Value) -> BTreeMap<String, Value> {
    fn visit(path: String, value: &Value, fields: &mut BTreeMap<String, Value>) {
        match value {
            Value::Object(_) | Value::Array(_) if path == "metadata.managedFields" => {}
            Value::Object(members) => members
                .iter()
                .for_each(|(key, it)| visit(format!("{path}.{key}"), it, fields)),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(index, it)| visit(format!("{path}[{index}]"), it, fields)),
            Value::Null => {}
            _ => _ = fields.insert(path, value.clone()),
        }
    }
    let mut fields = BTreeMap::new();
    PARTS
        .iter()
        .for_each(|part| visit((*part).to_owned(), &object[part], &mut fields));
    fields
}

#[async_trait]
impl Resource for Object {
    type Cloud = Aws;
    const KIND: &str = "kubernetes-object";

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let Some(kubernetes) = &client_if_serving(aws).await? else {
            return Ok(Vec::new());
        };
        let names = aws.interest.names(Self::KIND).into_iter();
        let names = Vec::from_iter(names.filter_map(|it| it.parse::<ObjectName>().ok()));
        let mut kinds = BTreeSet::from_iter(names.iter().map(|it| it.kind));
        // Others' workloads are read too, as they may do the job of a DaemonSet of ours.
        if names
            .iter()
            .any(|it| it.kind == ObjectKind::DaemonSet && *it != cni_pods())
        {
            kinds.insert(ObjectKind::Deployment);
        }
        let ours = format!("{}={}", LABEL.0, LABEL.1);
        let listings = kinds.iter().map(|&kind| {
            let is_workload = matches!(kind, ObjectKind::DaemonSet | ObjectKind::Deployment);
            kubernetes.objects(kind, if is_workload { "" } else { &ours })
        });
        let mut objects = BTreeMap::from_iter(
            try_join_all(Vec::from_iter(listings))
                .await?
                .into_iter()
                .flatten(),
        );
        let unlisted = Vec::from_iter(names.into_iter().filter(|it| !objects.contains_key(it)));
        let unlisted = unlisted
            .into_iter()
            .map(|name| async move { Ok(kubernetes.object(&name).await?.map(|it| (name, it))) });
        objects.extend(gather(unlisted).await?);
        Ok(objects
            .into_iter()
            .map(|(name, it)| Self::read(name, &it).file(aws))
            .collect())
    }

    fn id(&self) -> &Id<Self> {
        &self.id
    }

    fn uses(&self) -> Vec<&str> {
        self.needs.iter().map(String::as_str).collect()
    }

    fn removal(&self) -> Removal {
        match self.is_ours {
            true => Removal::Plain,
            false => Removal::Noted(
                "someone else has it too, so it stays, without the fields that files added"
                    .to_owned(),
            ),
        }
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let kubernetes = step.cloud().kubernetes().await?;
        let Some(object) = kubernetes.object(&self.name).await? else {
            return Ok(());
        };
        // An addon may have come to use it since the plan.
        if self.is_ours && Self::read(self.name.clone(), &object).is_ours {
            return kubernetes.delete(&self.name).await;
        }
        if self.name == cni_pods() {
            let_cni_role_spread().await;
        }
        kubernetes.release(&self.name).await?;
        if self.name == cni_pods() {
            kubernetes.await_restart(&self.name).await?;
        }
        Ok(())
    }
}

impl ObjectSpec {
    /// `manifest` is the object without its type and its name.
    pub(crate) fn new(name: ObjectName, manifest: Value) -> Self {
        Self {
            name,
            fields: flatten(&manifest),
            manifest,
        }
    }

    async fn write(&self, aws: &Aws, is_ours: bool) -> Result<Object> {
        let mut manifest = self.manifest.clone();
        manifest["metadata"]["labels"][LABEL.0] = json!(LABEL.1);
        if is_ours {
            manifest["metadata"]["annotations"][CREATED_ANNOTATION] = json!("true");
        }
        let object = aws.kubernetes().await?.apply(&self.name, manifest).await?;
        Ok(Object::read(self.name.clone(), &object))
    }
}

#[async_trait]
impl Desired for ObjectSpec {
    type Resource = Object;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Object>) {
        diff.map(FIELDS, &self.fields, |it| &it.fields);
        // This tells an edit even while the object cannot be read.
        diff.ask(
            "manifest",
            crate::account::digest(self.manifest.to_string()),
        );
        let Some(object) = diff.live() else { return };
        if object.is_ours {
            diff.field("labelled", true, |it| it.is_marked);
        }
        if self.name == cni_pods() && diff.has_found_any() {
            diff.note("restarts aws-node, one node at a time, so that it takes its new role");
        } else if object.is_restarting {
            diff.awaits("restarting", "restarted");
        }
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Object> {
        let aws = step.cloud();
        let kubernetes = aws.kubernetes().await?;
        // An addon may have brought it since the plan.
        if let Some(object) = kubernetes.object(&self.name).await.map_err(give_time)? {
            return Ok(Object::read(self.name.clone(), &object));
        }
        if let Some(namespace) = &self.name.namespace {
            kubernetes.ensure_namespace(namespace).await?;
        }
        self.write(aws, true).await
    }

    async fn update(&self, step: &Step<Aws>, object: &mut Object, edits: &Edits) -> Result<()> {
        if self.name == cni_pods() && edits.has(FIELDS) {
            let_cni_role_spread().await;
        }
        *object = self.write(step.cloud(), object.is_ours).await?;
        if object.is_restarting {
            step.progress("restarting aws-node");
            step.cloud()
                .kubernetes()
                .await?
                .await_restart(&self.name)
                .await?;
        }
        Ok(())
    }
}
