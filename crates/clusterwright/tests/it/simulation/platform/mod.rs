//! Platforms.

mod charts;
mod health;
mod life;
mod pruning;
mod secrets;

use std::path::PathBuf;

use serde_json::{Value, json};

use super::world::{World, file};
use super::yaml::yaml;
use crate::manifests::workload;

/// A folder of manifests and charts.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    /// A step that installs these objects.
    pub fn step(&self, name: &str, objects: &[Value]) -> Value {
        let documents = Vec::from_iter(objects.iter().map(|it| format!("{it:#}")));
        let path = self.write(&format!("{name}.yaml"), &documents.join("\n---\n"));
        json!({"name": name, "manifests": [path]})
    }

    /// The usual cluster, with a platform whose one step `apps` installs these objects.
    pub fn apps(&self, objects: &[Value]) -> Value {
        with_platform(&file(), json!({"steps": [self.step("apps", objects)]}))
    }

    /// The same with a secret, a definition and its object, a Job, and two pods of `web`.
    pub fn everything(&self) -> Value {
        let login = core(
            "Secret",
            "login",
            "stringData: {password: '${secrets.admin}'}",
        );
        let base = self.step("base", &[definition(), login, job("migrate", "app")]);
        let apps = self.step("apps", &[widget(), workload("Deployment", "web", 2)]);
        with_platform(
            &file(),
            json!({"secrets": [{"name": "admin"}], "steps": [base, apps]}),
        )
    }
}

pub fn with_platform(cluster: &Value, spec: Value) -> Value {
    json!([cluster, {"apiVersion": "clusterwright.io/v1alpha1", "kind": "Platform", "metadata": {"name": "shop"}, "spec": spec}])
}

/// An object of the core group, with these fields.
fn core(kind: &str, name: &str, fields: &str) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, &yaml(fields));
    object
}

fn definition() -> Value {
    yaml(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
          spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
                 versions: [{name: v1, served: true, storage: true}]}}",
    )
}

fn widget() -> Value {
    yaml("{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}")
}

fn job(name: &str, image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": name, "image": image}]});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}})
}

impl World {
    /// The word for each stage.
    pub async fn stages(&self) -> Vec<&'static str> {
        let status = self.run().status().await.unwrap();
        status.stages.iter().map(|it| it.state).collect()
    }

    /// Applies the files, checks that a second run calls nothing that writes, and returns what was done.
    async fn install(&self, files: &Value) -> Vec<String> {
        let done = self.apply(files).await;
        let again = self.run();
        again.apply(files).await.unwrap();
        assert_eq!(again.process.writes(), 0);
        done
    }
}
