//! Changes of an EKS cluster's version.

mod findings;
mod going_back;
mod going_on;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::nodes::workers;
use super::world::{Run, World, file};
use super::yaml::with;
use crate::manifests::{budget, workload};

/// The file at another version.
pub fn at(file: &Value, version: &str) -> Value {
    with(file, &format!("metadata: {{version: '{version}'}}"))
}

/// The managed `general`, the self-managed `workers`, and Fargate for the namespace `serverless`.
pub fn mixed(version: &str) -> Value {
    let mut mixed = at(&workers(2), version);
    mixed["managedNodeGroups"] = file()["managedNodeGroups"].clone();
    mixed["fargateProfiles"] =
        json!([{"name": "serverless", "selectors": [{"namespace": "serverless"}]}]);
    mixed
}

impl World {
    /// That cluster, with a workload under a budget on its nodes and another on Fargate.
    pub async fn mixed(version: &str) -> Self {
        let world = Self::with(&mixed(version)).await;
        let serverless = |it| with(&it, "metadata: {namespace: serverless}");
        let on_fargate = [workload("Deployment", "api", 3), budget("api", 1)].map(serverless);
        world
            .start(
                [workload("Deployment", "web", 6), budget("web", 1)]
                    .into_iter()
                    .chain(on_fargate),
            )
            .await;
        world
    }

    /// The minor versions of the kubelets.
    pub fn kubelets(&self) -> Vec<String> {
        let minor = |node: &Value| {
            node["status"]["nodeInfo"]["kubeletVersion"]
                .as_str()
                .unwrap()[1..5]
                .to_owned()
        };
        Vec::from_iter(BTreeSet::from_iter(self.nodes().iter().map(minor)))
    }

    /// A run with all the time that it needs, which waives these findings.
    pub fn waiving(&self, codes: &[&str]) -> Run {
        let mut run = self.run_for(600);
        run.settings.wishes.waive = codes.iter().map(|&it| it.to_owned()).collect();
        run
    }

    /// Applies the file, and checks that all of the cluster then has its version and is at rest.
    async fn move_to(&self, file: &Value) {
        self.waiving(&[])
            .apply(file)
            .await
            .unwrap_or_else(|it| panic!("{it}"));
        self.assert_at(file).await;
    }

    async fn assert_at(&self, file: &Value) {
        assert_eq!(self.apply(file).await, [""; 0]);
        let version = file["metadata"]["version"].as_str().unwrap();
        assert_eq!(self.cluster()["version"], version);
        assert_eq!(self.kubelets(), [version]);
        let proxy = self.get("addon/kube-proxy").detail;
        assert!(
            proxy["addonVersion"].as_str().unwrap()[1..].starts_with(version),
            "{proxy}"
        );
        assert!(self.run().status().await.unwrap().upgrade.is_none());
        self.assert_tidy();
    }
}
