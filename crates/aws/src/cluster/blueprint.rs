//! From a file to the graph of its cluster.

use std::collections::BTreeMap;

use clusterwright_engine::{Error, Graph, Handle, Inventory, Key};
use clusterwright_spec::{
    Diagnostic, Diagnostics, EksCluster, KubernetesVersion, Spec, Tags, VersionChoice,
};
use serde_json::Value;

use super::network::Layout;
use super::survey::Survey;
use super::{keys, roles};
use crate::Aws;
use crate::account::Partition;
use crate::eks::{Addon, AddonSpec, Cluster, ClusterSpec, NodeGroup};

/// What a file asks of this account.
pub struct Blueprint {
    /// The resources that should exist.
    pub graph: Graph<Aws>,
    /// The choices made for the file, to be given back next time.
    pub pins: BTreeMap<String, Value>,
    /// What the account shows to be doubtful in the file.
    pub warnings: Diagnostics,
}

/// Why a file has no blueprint.
#[derive(Debug)]
pub enum Obstacle {
    /// The file names something that the account does not have.
    File(Diagnostics),
    /// The account could not be asked.
    Cloud(Error),
}

/// A blueprint in the making.
pub(super) struct Draft<'a> {
    pub(super) aws: &'a Aws,
    pub(super) file: &'a EksCluster,
    pub(super) survey: &'a Survey,
    pub(super) live: &'a Inventory<Aws>,
    pub(super) graph: Graph<Aws>,
    pub(super) pins: BTreeMap<String, Value>,
    spec: &'a Spec,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Aws {
    /// Works out the graph for a file. What the file leaves open is taken from the live cluster,
    /// else from `pins`, and else chosen.
    pub async fn blueprint(
        &self,
        spec: &Spec,
        live: &Inventory<Self>,
        pins: BTreeMap<String, Value>,
    ) -> Result<Blueprint, Obstacle> {
        // Boxed, because it holds the futures of several SDK calls at once.
        let survey = Box::pin(Survey::take(self, &spec.cluster, live))
            .await
            .map_err(Obstacle::Cloud)?;
        let mut draft = Draft {
            aws: self,
            file: &spec.cluster,
            survey: &survey,
            live,
            graph: Graph::default(),
            pins,
            spec,
            errors: Vec::new(),
            warnings: Vec::new(),
        };
        draft.add_everything();
        if !draft.errors.is_empty() {
            return Err(Obstacle::File(draft.errors.into_iter().collect()));
        }
        Ok(Blueprint {
            graph: draft.graph,
            pins: draft.pins,
            warnings: draft.warnings.into_iter().collect(),
        })
    }
}

impl Draft<'_> {
    fn add_everything(&mut self) {
        let version = self.version();
        let layout = self.add_network();
        let Some(layout) = layout else {
            return self
                .file
                .node_groups
                .iter()
                .for_each(|group| drop(self.image(group, version)));
        };
        let cluster = self.add_control_plane(version, &layout);
        let cni = self.add_addon("vpc-cni", &cluster, None);
        self.add_addon("kube-proxy", &cluster, None);
        self.add_addon("coredns", &cluster, Some(Vec::new()));
        let groups = (self.file.node_groups.iter())
            .filter_map(|group| self.add_node_group(group, version, &cluster, cni.clone(), &layout))
            .collect();
        // Until its pods run, the API that it registers fails every client's discovery.
        if self.aws.partition == Partition::Standard {
            self.add_addon("metrics-server", &cluster, Some(groups));
        }
    }

    fn version(&mut self) -> KubernetesVersion {
        let live = self
            .live
            .get::<Cluster>(&self.file.name)
            .and_then(|it| it.version.parse().ok());
        let offered = &self.survey.versions;
        let newest = offered
            .last()
            .copied()
            .unwrap_or(KubernetesVersion::DEFAULT);
        let version = match (self.file.version, live) {
            (VersionChoice::Exact(stated), _) => stated,
            (_, Some(live)) => live,
            (VersionChoice::Default, None) if offered.contains(&KubernetesVersion::DEFAULT) => {
                KubernetesVersion::DEFAULT
            }
            (VersionChoice::Default | VersionChoice::Latest, None) => newest,
        };
        if live.is_none() && !offered.contains(&version) {
            let offered = Vec::from_iter(offered.iter().map(ToString::to_string)).join(", ");
            let message = format!("EKS does not offer Kubernetes {version}");
            self.error(
                "metadata.version",
                message,
                format!("Use one of {offered}."),
            );
        }
        version
    }

    fn add_control_plane(
        &mut self,
        version: KubernetesVersion,
        layout: &Layout,
    ) -> Handle<Cluster> {
        let role = roles::for_control_plane(self.aws, self.file.tags.clone());
        let role = self
            .graph
            .add(keys::CONTROL_PLANE_ROLE, move |_| role.clone());
        let (vpc, subnets) = (layout.vpc.clone(), layout.control_plane_subnets());
        let (access, tags) = (self.file.endpoint.clone(), self.file.tags.clone());
        self.graph.add(&self.file.name, move |inputs| ClusterSpec {
            version: version.to_string(),
            role: inputs.id(&role),
            vpc: vpc.id(inputs),
            subnets: subnets.iter().map(|subnet| subnet.id(inputs)).collect(),
            access: access.clone(),
            tags: tags.clone(),
        })
    }

    /// Adds a default addon, unless someone else has installed it. One that needs nodes comes with
    /// the groups that it is to wait for.
    fn add_addon(
        &mut self,
        name: &str,
        cluster: &Handle<Cluster>,
        nodes: Option<Vec<Handle<NodeGroup>>>,
    ) -> Option<Handle<Addon>> {
        let (cluster, tags) = (cluster.clone(), self.file.tags.clone());
        let is_wanted = self.file.default_addons && !self.live.is_foreign(&Key::of::<Addon>(name));
        is_wanted.then(|| {
            self.graph.add(name, move |inputs| {
                nodes.iter().flatten().for_each(|group| inputs.after(group));
                AddonSpec {
                    cluster: inputs.id(&cluster),
                    needs_nodes: nodes.is_some(),
                    tags: tags.clone(),
                }
            })
        })
    }

    /// The cluster's tags, with a `Name` for the console to show unless the file gives one.
    pub(super) fn tags_named(&self, name: &str) -> Tags {
        let name = ("Name".to_owned(), format!("{}/{name}", self.file.name));
        std::iter::once(name)
            .chain(self.file.tags.clone())
            .collect()
    }

    pub(super) fn error(
        &mut self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.errors
            .push(self.spec.error_at(field, message.into(), remedy.into()));
    }

    pub(super) fn warn(
        &mut self,
        field: &str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.warnings
            .push(self.spec.warning_at(field, message.into(), remedy.into()));
    }
}
