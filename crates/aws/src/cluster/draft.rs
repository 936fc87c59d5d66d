//! The graph of a cluster while it is being built. Each neighbouring module adds its part.

use std::collections::BTreeMap;

use clusterwright_engine::{Error, Graph, Handle, Inventory};
use clusterwright_rollout::MachineId;
use clusterwright_spec::{Diagnostic, EksCluster, ImageChoice, KubernetesVersion, Spec, Tags};
use serde_json::Value;

use super::addons::AddonSurvey;
use super::control_plane::KeySurvey;
use super::network::{Lockout, NetworkSurvey};
use super::nodes::{Grants, Ground, Known, Machines, NodeSurvey};
use super::survey::Survey;
use super::{adoption, keys};
use crate::Aws;
use crate::account::ADOPTED_TAG;
use crate::ec2::Vpc;
use crate::eks::Cluster;
use crate::iam::{Role, RoleIdentity};
use crate::link::Link;

/// A blueprint in the making.
pub(super) struct Draft<'a> {
    pub(super) aws: &'a Aws,
    pub(super) file: &'a EksCluster,
    pub(super) survey: &'a Survey,
    pub(super) nodes: &'a NodeSurvey,
    pub(super) addons: &'a AddonSurvey,
    pub(super) key: &'a KeySurvey,
    pub(super) live: &'a Inventory<Aws>,
    pub(super) version: KubernetesVersion,
    pub(super) graph: Graph<Aws>,
    pub(super) pins: BTreeMap<String, Value>,
    pub(super) grants: Grants,
    pub(super) outdated: BTreeMap<String, Vec<MachineId>>,
    /// What each group that has been added runs on.
    pub(super) machines: Vec<Machines>,
    /// The CNI's own role, once that makes its policy needless on nodes' roles.
    pub(super) cni_role: Option<CniRole>,
    pub(super) cni_has_pod_identity: bool,
    /// The groups' own roles that have been added, with their names.
    pub(super) node_roles: BTreeMap<String, (Handle<Role>, String)>,
    /// By id, the subnets that would lose their way out.
    pub(super) cut_off: BTreeMap<String, Lockout>,
    spec: &'a Spec,
    pub(super) errors: Vec<Diagnostic>,
    pub(super) warnings: Vec<Diagnostic>,
}

/// The role that the CNI has through the OIDC provider.
#[derive(Clone)]
pub(super) enum CniRole {
    Ours(Handle<Role>),
    Supplied,
}

impl CniRole {
    pub(super) fn of(role: &Link<Role>) -> Self {
        match role {
            Link::Ours(role) => Self::Ours(role.clone()),
            Link::Existing(_) => Self::Supplied,
        }
    }
}

/// What the account was asked about a file.
pub(super) struct Surveys {
    general: Survey,
    nodes: NodeSurvey,
    addons: AddonSurvey,
    key: KeySurvey,
    version: KubernetesVersion,
}

impl Surveys {
    pub(super) async fn take(
        aws: &Aws,
        file: &EksCluster,
        live: &Inventory<Aws>,
    ) -> Result<Self, Error> {
        // Boxed, because they hold the futures of several SDK calls at once.
        let general = Box::pin(Survey::take(aws, file, live)).await?;
        let known = Known::new(aws, file, live, &general);
        let version = known.version;
        let (nodes, addons, key) = futures::try_join!(
            Box::pin(NodeSurvey::take(known, aws.wishes.update_images)),
            Box::pin(AddonSurvey::take(aws, file, live, version)),
            Box::pin(KeySurvey::take(aws, file, live)),
        )?;
        Ok(Self {
            general,
            nodes,
            addons,
            key,
            version,
        })
    }

    /// For a file that is one node group of a running cluster.
    pub(super) async fn of_group(
        aws: &Aws,
        file: &EksCluster,
        live: &Inventory<Aws>,
        vpc: &str,
    ) -> Result<Self, Error> {
        let mut general = Box::pin(Survey::of_machines(aws, file, live)).await?;
        general.network = NetworkSurvey::of_given_vpc(vpc);
        let known = Known::new(aws, file, live, &general);
        // As in instance-manager, `latest` follows new images, and EKS's groups keep their release.
        let wants_newest = file.node_groups.iter().all(|it| it.self_managed.is_some());
        Ok(Self {
            version: known.version,
            nodes: Box::pin(NodeSurvey::take(known, wants_newest)).await?,
            general,
            addons: AddonSurvey::default(),
            key: KeySurvey::Unasked,
        })
    }

    /// The roles that the file supplies, itself or through an instance profile.
    pub(super) fn supplied_roles(&self) -> impl Iterator<Item = &RoleIdentity> {
        let held = self
            .nodes
            .profiles
            .values()
            .filter_map(|it| it.role.as_ref());
        self.nodes.roles.values().chain(held)
    }

    /// Takes the groups' instance types for proven where they run.
    pub(super) fn trust_types(&mut self) {
        self.general.retyped.clear();
    }
}

impl<'a> Draft<'a> {
    pub(super) fn of(
        aws: &'a Aws,
        spec: &'a Spec,
        surveys: &'a Surveys,
        live: &'a Inventory<Aws>,
        pins: BTreeMap<String, Value>,
    ) -> Self {
        let mut draft = Self::empty(aws, spec, surveys, live, pins);
        draft.add_everything();
        draft
    }

    pub(super) fn empty(
        aws: &'a Aws,
        spec: &'a Spec,
        surveys: &'a Surveys,
        live: &'a Inventory<Aws>,
        pins: BTreeMap<String, Value>,
    ) -> Self {
        Self {
            aws,
            file: &spec.cluster,
            survey: &surveys.general,
            nodes: &surveys.nodes,
            addons: &surveys.addons,
            key: &surveys.key,
            live,
            version: surveys.version,
            graph: Graph::default(),
            pins,
            grants: Grants::default(),
            outdated: BTreeMap::new(),
            machines: Vec::new(),
            cni_role: None,
            cut_off: BTreeMap::new(),
            node_roles: BTreeMap::new(),
            cni_has_pod_identity: false,
            spec,
            errors: Vec::new(),
            warnings: spec.warnings.iter().cloned().collect(),
        }
    }

    fn add_everything(&mut self) {
        self.check_version();
        self.check_sections_managed_elsewhere();
        let Some(layout) = self.add_network() else {
            return self
                .file
                .node_groups
                .iter()
                .for_each(|group| _ = self.hardware(group));
        };
        let cluster = self.add_control_plane(&layout);
        let inside = self.add_access_entries(&cluster);
        self.add_identity_provider(&cluster);
        let provider = self.add_oidc_provider(&cluster);
        let profiles = self.add_fargate_profiles(&cluster, &layout);

        let groundwork = self.add_addons_for_nodes(&inside, provider.as_ref(), &profiles);
        self.add_service_accounts(&inside, provider.as_ref(), &groundwork);
        self.add_shared_node_rules(&cluster);
        let ground = Ground {
            cluster: &cluster,
            groundwork: &groundwork,
            layout: &layout,
        };
        let groups = Vec::from_iter(
            self.file
                .node_groups
                .iter()
                .filter_map(|it| self.add_node_group(it, &ground)),
        );
        self.add_identity_mappings(&inside);
        self.add_addons_on_nodes(&inside, provider.as_ref(), &groups, &profiles);
        self.add_device_plugins(&inside);
        self.add_pod_identities(&inside);
        self.add_capabilities(&cluster);
    }

    fn check_sections_managed_elsewhere(&mut self) {
        for section in &self.file.managed_elsewhere {
            if self.live_cluster().is_none() {
                let message = format!(
                    "Clusterwright cannot install what `{}` asks for",
                    section.field()
                );
                let remedy = "Create the cluster without it, and install that yourself. The section may then come back.";
                self.error(section.field(), message, remedy);
            }
        }
    }

    /// On the way to the file's version, what it pins for that version is in no plan's scope.
    fn is_meant_for_later(&self, field: &str) -> bool {
        let pinned = self
            .file
            .node_groups
            .iter()
            .filter(|it| it.image != ImageChoice::Recommended);
        let mut later = pinned.map(|it| it.field.as_str()).chain(["addons"]);
        self.aws
            .wishes
            .waypoint
            .is_some_and(|it| it.is_upgrade && !it.is_last)
            && later.any(|it| field.starts_with(it))
    }

    /// The version that managed groups and addons are to follow, if they are.
    pub(super) fn upgrading_to(&self) -> Option<KubernetesVersion> {
        self.aws
            .wishes
            .waypoint
            .filter(|it| it.is_upgrade)
            .map(|it| it.version)
    }

    fn check_version(&mut self) {
        let (version, offered) = (self.version, &self.survey.versions);
        if self.live_cluster().is_none() && !offered.contains(&version) {
            let offered = Vec::from_iter(offered.iter().map(ToString::to_string)).join(", ");
            let message = format!("EKS does not offer Kubernetes {version}");
            self.error(
                "metadata.version",
                message,
                format!("Use one of {offered}."),
            );
        }
    }

    pub(super) fn live_cluster(&self) -> Option<&'a Cluster> {
        self.live.get(&self.file.name)
    }

    /// Whether another tool made the cluster, which then gets none of the defaults that it lacks.
    pub(super) fn is_adopted(&self) -> bool {
        self.live_cluster().is_some_and(adoption::is_wholly_adopted)
    }

    /// Like [`Self::tags_named`], but others may find an adopted network's parts by their old names.
    pub(super) fn network_tags(&self, name: &str) -> Tags {
        match self.live.get::<Vpc>(keys::MAIN) {
            Some(vpc) if vpc.tags.contains_key(ADOPTED_TAG) => {
                let mut tags = self.file.tags.clone();
                tags.remove("Name");
                tags
            }
            _ => self.tags_named(name),
        }
    }

    /// The cluster's tags, and over them a resource's own.
    pub(super) fn tags_with(&self, own: &Tags) -> Tags {
        self.file
            .tags
            .clone()
            .into_iter()
            .chain(own.clone())
            .collect()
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
        if !self.is_meant_for_later(field) {
            (self.errors).push(self.spec.error_at(field, message.into(), remedy.into()));
        }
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
