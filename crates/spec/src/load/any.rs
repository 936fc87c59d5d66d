//! A cluster of either sort.

use super::{ClusterIdentity, Hosting, Spec};
use crate::{Diagnostic, Diagnostics, KubeadmCluster, KubernetesVersion, Platform, VersionChoice};

/// What a valid set of files describes.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "a command has only one")]
pub enum AnySpec {
    /// A `ClusterConfig`.
    Eks(Spec),
    /// A `Cluster`.
    Kubeadm(Spec<KubeadmCluster>),
}

impl AnySpec {
    /// The cluster's name.
    pub fn name(&self) -> &str {
        match self {
            Self::Eks(spec) => &spec.cluster.name,
            Self::Kubeadm(spec) => &spec.cluster.name,
        }
    }

    /// The cluster's region.
    pub fn region(&self) -> &str {
        match self {
            Self::Eks(spec) => &spec.cluster.region,
            Self::Kubeadm(spec) => &spec.cluster.region,
        }
    }

    /// The minor version that the files state, if they do.
    pub fn version(&self) -> Option<KubernetesVersion> {
        match self {
            Self::Eks(spec) => match spec.cluster.version {
                VersionChoice::Exact(version) => Some(version),
                VersionChoice::Default | VersionChoice::Latest => None,
            },
            Self::Kubeadm(spec) => spec.cluster.version.map(|it| it.version),
        }
    }

    /// The path of the field that states the version.
    pub fn version_field(&self) -> &'static str {
        match self {
            Self::Eks(_) => super::version::IN_CLUSTER_CONFIG,
            Self::Kubeadm(_) => super::version::IN_CLUSTER,
        }
    }

    /// What is to be installed in the cluster.
    pub fn platform(&self) -> Option<&Platform> {
        match self {
            Self::Eks(spec) => spec.platform.as_ref(),
            Self::Kubeadm(spec) => spec.platform.as_ref(),
        }
    }

    /// What was accepted but deserves a look.
    pub fn warnings(&self) -> &Diagnostics {
        match self {
            Self::Eks(spec) => &spec.warnings,
            Self::Kubeadm(spec) => &spec.warnings,
        }
    }

    /// Which cluster it is.
    pub fn identity(&self) -> ClusterIdentity {
        ClusterIdentity {
            name: self.name().to_owned(),
            region: self.region().to_owned(),
            hosting: match self {
                Self::Eks(_) => Hosting::Eks,
                Self::Kubeadm(spec) => Hosting::from(&spec.cluster.provider),
            },
        }
    }

    /// See [`Spec::location`].
    pub fn location(&self, field: &str) -> String {
        match self {
            Self::Eks(spec) => spec.location(field),
            Self::Kubeadm(spec) => spec.location(field),
        }
    }

    /// See [`Spec::error_at`].
    pub fn error_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        match self {
            Self::Eks(spec) => spec.error_at(field, message, remedy),
            Self::Kubeadm(spec) => spec.error_at(field, message, remedy),
        }
    }

    pub(super) fn with_warnings(self, warnings: Diagnostics) -> Self {
        match self {
            Self::Eks(spec) => Self::Eks(Spec { warnings, ..spec }),
            Self::Kubeadm(spec) => Self::Kubeadm(Spec { warnings, ..spec }),
        }
    }

    pub(super) fn into_eks(self) -> Result<Spec, Diagnostics> {
        match self {
            Self::Eks(spec) => Ok(spec),
            Self::Kubeadm(spec) => Err(spec.config.is_not_eks()),
        }
    }
}
