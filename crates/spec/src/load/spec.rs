//! What was loaded, and where each part of it was written.

use std::collections::HashMap;
use std::sync::Arc;

use crate::reader::Secrets;
use crate::yaml::Node;
use crate::{Diagnostic, Diagnostics, EksCluster, Platform, Severity, Source, instance_group};

/// What a valid set of files describes.
#[derive(Debug, Clone)]
pub struct Spec<C = EksCluster> {
    /// The cluster.
    pub cluster: C,
    /// What is to be installed in it.
    pub platform: Option<Platform>,
    /// What was accepted but deserves a look.
    pub warnings: Diagnostics,
    pub(super) config: Origin,
    /// What `config` has that no message may show.
    pub(super) secrets: Secrets,
    /// The document of each `InstanceGroup`, by the group's `field`.
    pub(super) instance_groups: HashMap<String, Origin>,
}

/// A document, and the file that it is in.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub source: Arc<Source>,
    pub root: Node,
}

impl<C> Spec<C> {
    /// An error that the cloud revealed about a field, such as `managedNodeGroups[1].instanceType`.
    /// It points at the deepest part of that path that the file has.
    ///
    /// A path into any group is its [`field`](crate::NodeGroup::field), a dot and one of eksctl's
    /// names, or `userData`, `bootstrapArguments`, `warmPool` or `lifecycleHooks`. It is translated
    /// to the group's own format. A path into a `Cluster` is as written: `spec.pools[0].image`.
    pub fn error_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        let (origin, path) = self.resolve(field);
        let error = Diagnostic::at(&origin.source, origin.root.locate(&path), message, remedy);
        self.secrets.censor(error.about(&path, Severity::Error))
    }

    /// Like [`Self::error_at`], for a warning.
    pub fn warning_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        let mut warning = self.error_at(field, message, remedy);
        warning.severity = Severity::Warning;
        warning
    }

    /// Where [`Self::error_at`] would point, as `file:line`.
    pub fn location(&self, field: &str) -> String {
        let (origin, path) = self.resolve(field);
        format!("{}:{}", origin.source.name, origin.root.locate(&path).line)
    }

    /// Whether the files give a value for the field, and do not leave it to a default.
    pub fn states(&self, field: &str) -> bool {
        let (origin, path) = self.resolve(field);
        origin.has(&path)
    }

    fn resolve(&self, field: &str) -> (&Origin, String) {
        let (group, inner) = field.split_at(field.find(']').map_or(0, |end| end + 1));
        let inner = inner.trim_start_matches('.');
        let (part, rest) = inner.split_at(inner.find(['.', '[']).unwrap_or(inner.len()));
        if let Some(origin) = self.instance_groups.get(group) {
            let paths = instance_group::paths_for(&origin.root, part, rest);
            let present = paths.iter().find(|path| origin.has(path));
            return (
                origin,
                present.or(paths.last()).cloned().unwrap_or_default(),
            );
        }
        let others: &[_] = match part {
            _ if !group.starts_with("nodeGroups[") => &[],
            "instanceType" | "instanceTypes" => {
                &["instancesDistribution.instanceTypes", "instanceType"]
            }
            "userData" => &[
                "preBootstrapCommands",
                "overrideBootstrapCommand",
                "kubeletExtraConfig",
                "bottlerocket",
            ],
            _ => &[],
        };
        let mut paths = others.iter().map(|other| format!("{group}.{other}"));
        let present = paths.find(|path| self.config.has(path));
        (&self.config, present.unwrap_or_else(|| field.to_owned()))
    }
}

impl Origin {
    /// The error for a `Cluster` that was given where only EKS will do.
    pub fn is_not_eks(&self) -> Diagnostics {
        let error = Diagnostic::at(
            &self.source,
            self.root.locate("kind"),
            "this is a `Cluster`, which kubeadm runs, and only an EKS cluster will do here",
            "give an EKS cluster's `ClusterConfig`",
        );
        error.about("kind", Severity::Error).into()
    }

    fn has(&self, path: &str) -> bool {
        self.root.at(path).is_some_and(|node| !node.is_empty())
    }
}
