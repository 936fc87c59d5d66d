//! What a `Platform` says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Manifest;
use crate::load::Origin;
use crate::{Diagnostic, Severity};

/// The software that is installed in a cluster.
#[derive(Debug, Clone)]
pub struct Platform {
    /// Its name.
    pub name: String,
    /// What `${values.NAME}` stands for.
    pub values: BTreeMap<String, String>,
    /// What `${secrets.NAME}` stands for.
    pub secrets: Vec<Secret>,
    /// In their order.
    pub steps: Vec<PlatformStep>,
    /// In the file's order.
    pub outputs: Vec<Output>,
    pub(super) origin: Origin,
}

/// A value that no plan or log shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// Its name.
    pub name: String,
    /// Where it comes from.
    pub source: SecretSource,
    /// Its path in the document.
    pub field: String,
}

/// Where a [`Secret`] comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SecretSource {
    /// It is made once, of so many letters and digits.
    Generated(u32),
    /// This environment variable has it.
    Environment(String),
}

/// Objects that are installed together.
#[derive(Debug, Clone)]
pub struct PlatformStep {
    /// Its name.
    pub name: String,
    /// For the objects that name none.
    pub namespace: Option<String>,
    /// Files, folders and kustomizations.
    pub manifests: Vec<PathBuf>,
    /// Helm charts.
    pub charts: Vec<Chart>,
    /// How long it may take.
    pub timeout: Duration,
    /// How long a pod may be in trouble.
    pub patience: Option<Duration>,
    /// The field managers whose values win over the manifests'.
    pub yields_to: Vec<String>,
    /// Its path in the document.
    pub field: String,
}

/// One release of a Helm chart.
#[derive(Debug, Clone)]
pub struct Chart {
    /// The release's name.
    pub name: String,
    /// Where the chart is.
    pub source: ChartSource,
    /// The release's namespace, unless that is the step's.
    pub namespace: Option<String>,
    /// Later ones win.
    pub values_files: Vec<PathBuf>,
    /// They win over the files'.
    pub values: Option<Manifest>,
    /// Its path in the document.
    pub field: String,
}

/// Where a [`Chart`] is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChartSource {
    /// In a folder or an archive.
    Local(PathBuf),
    /// Somewhere that Helm can pull it from.
    Remote {
        /// A URL, or a name in the repository.
        chart: String,
        /// The repository's URL.
        repository: Option<String>,
        /// The chart's version.
        version: Option<String>,
    },
}

/// Something that a user wants to know of an installed platform. Clusters store it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// Its name.
    pub name: String,
    /// Where it comes from.
    #[serde(flatten)]
    pub source: OutputSource,
}

/// Where an [`Output`] comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum OutputSource {
    /// Text with references.
    Value(String),
    /// A field of an object.
    Object {
        /// Its group and version.
        api_version: String,
        /// Its kind.
        kind: String,
        /// Its namespace.
        namespace: Option<String>,
        /// Its name.
        name: String,
        /// Such as `data.password`. Without it, the address of its load balancer.
        field: Option<String>,
    },
}

impl Platform {
    /// The name of the file that it is in.
    pub fn file(&self) -> &str {
        &self.origin.source.name
    }

    /// The document as JSON, which is the same however it was laid out.
    pub fn as_json(&self) -> serde_json::Value {
        self.origin.root.to_json()
    }

    /// Where a path that it gives leads.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let folder = Path::new(self.file()).parent();
        folder.map_or_else(|| path.to_owned(), |it| it.join(path))
    }

    /// An error about a field, such as `spec.steps[0].manifests`.
    pub fn error_at(
        &self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Diagnostic {
        let Origin { source, root } = &self.origin;
        Diagnostic::at(source, root.locate(field), message, remedy).about(field, Severity::Error)
    }
}
