//! The security groups of a group's machines.

use std::collections::BTreeSet;

use clusterwright_engine::{Handle, Resource};
use clusterwright_spec::{self as spec, Network};

use super::Ground;
use super::heritage::Heritage;
use crate::cluster::draft::Draft;
use crate::cluster::keys;
use crate::ec2::{Content, KeyPair, NodeSecurityGroup, NodeSecurityGroupSpec, Rule, tags};
use crate::eks::Cluster;

/// What a file may call the security group that EKS makes, whose real name ends in a number.
const CLUSTER_GROUP: &str = "eks-cluster-sg";
const SSH: (u16, u16) = (22, 22);
/// Webhooks, and the kubelet.
const FROM_CONTROL_PLANE: [(u16, u16); 2] = [(443, 443), (1025, 65535)];

/// Security groups, some of whose ids come only with the cluster.
#[derive(Clone, Default)]
pub(super) struct Firewall {
    named: BTreeSet<String>,
    pub(super) has_cluster_group: bool,
    pub(super) own: Option<Handle<NodeSecurityGroup>>,
}

impl Firewall {
    pub(super) fn is_clusters_alone(&self) -> bool {
        self.named.is_empty() && self.own.is_none()
    }

    pub(super) fn ids(
        &self,
        cluster: Option<&Cluster>,
        own: Option<&NodeSecurityGroup>,
    ) -> BTreeSet<String> {
        let own_id = own.map_or_else(
            || "(new security group)".to_owned(),
            |it| it.id().to_string(),
        );
        let made = [
            self.has_cluster_group.then(|| cluster_group(cluster)),
            self.own.as_ref().map(|_| own_id),
        ];
        self.named
            .iter()
            .cloned()
            .chain(made.into_iter().flatten())
            .collect()
    }
}

pub(super) fn cluster_group(cluster: Option<&Cluster>) -> String {
    let id = cluster.and_then(|it| it.own_security_group.clone());
    id.unwrap_or_else(|| "(new cluster's own)".to_owned())
}

impl Draft<'_> {
    /// The machines' security groups, and their key pair with its name. An adopted group may keep both.
    pub(super) fn add_ways_in(
        &mut self,
        group: &spec::NodeGroup,
        ground: &Ground<'_>,
        launched: Option<&Content>,
    ) -> (Firewall, Option<String>, Option<Handle<KeyPair>>) {
        if Heritage::of(group, self.live).is_some_and(|it| it.keeps_access(launched)) {
            return Default::default();
        }
        let firewall = self.add_firewall(group, ground);
        let (name, key_pair) = self.add_key_pair(group).unzip();
        (firewall, name, key_pair.flatten())
    }

    /// eksctl's shared group is the cluster's own here, unless one is supplied. Its local one is made
    /// only to hold a rule.
    fn add_firewall(&mut self, group: &spec::NodeGroup, ground: &Ground<'_>) -> Firewall {
        let choice = &group.security_groups;
        let mut firewall =
            self.find_security_groups(&choice.attached, &format!("{}.securityGroups", group.field));
        let is_managed = group.self_managed.is_none();
        match &self.file.connectivity.shared_node_security_group {
            // EKS attaches the cluster's group only if the template has none.
            _ if is_managed => {
                let has_own = group.efa || group.ssh.as_ref().is_some_and(|it| it.open);
                firewall.has_cluster_group |= has_own || !choice.attached.is_empty();
            }
            Some(id) if choice.shared && *id != cluster_group(self.live.get(&self.file.name)) => {
                firewall.named.insert(id.clone());
            }
            _ => firewall.has_cluster_group |= choice.shared,
        }

        let ssh = group.ssh.as_ref().filter(|it| it.open);
        let ssh_sources = ssh.map(|ssh| match &ssh.source_groups[..] {
            [] => Firewall {
                named: self.usual_ssh_sources(group),
                ..Firewall::default()
            },
            groups => self.find_security_groups(groups, &format!("{}.ssh", group.field)),
        });
        let stands_alone = !is_managed && choice.local && !firewall.has_cluster_group;
        if ssh_sources.is_none() && !stands_alone && !group.efa {
            return firewall;
        }
        let mut name = self.aws.unique_name(&keys::node_role(&group.name), 255);
        // EC2 refuses a name that looks like an id.
        if name.to_lowercase().starts_with("sg-") {
            name.replace_range(2..3, "_");
        }
        let mut tags = self.tags_named(&group.name);
        // Services' balancers open their ports in the one group of a node that has this tag.
        tags.extend(stands_alone.then(|| {
            (
                format!("kubernetes.io/cluster/{}", self.file.name),
                "owned".to_owned(),
            )
        }));
        let (vpc, cluster) = (ground.layout.vpc.clone(), ground.cluster.clone());
        let is_open_within = group.efa;
        firewall.own = Some(self.graph.add(&group.name, move |inputs| {
            let cluster = inputs.get(&cluster);
            let ssh = ssh_sources
                .iter()
                .flat_map(|it| it.ids(cluster, None))
                .map(|source| Rule { ports: SSH, source });
            // Also beside the cluster's group, which the nodes that are yet to be replaced may lack.
            let control = FROM_CONTROL_PLANE.map(|ports| Rule {
                ports,
                source: cluster_group(cluster),
            });
            NodeSecurityGroupSpec {
                name: name.clone(),
                vpc: vpc.id(inputs),
                rules: ssh
                    .chain(control.into_iter().filter(|_| !is_managed))
                    .collect(),
                is_open_within,
                admitted_by: stands_alone.then(|| cluster_group(cluster)),
                tags: tags.clone(),
            }
        }));
        firewall
    }

    /// eksctl's: the VPC for private nodes, and everyone for public ones.
    fn usual_ssh_sources(&self, group: &spec::NodeGroup) -> BTreeSet<String> {
        match &self.file.network {
            _ if !group.private_networking => ["0.0.0.0/0", "::/0"].map(str::to_owned).into(),
            Network::New(network) => [network.cidr.to_string()].into(),
            Network::Existing(_) => self
                .survey
                .network
                .existing_vpc
                .iter()
                .filter_map(|it| it.cidrs.first().cloned())
                .collect(),
        }
    }

    /// Each name is an id, a `Name` tag or a group's own name.
    fn find_security_groups(&mut self, names: &[String], field: &str) -> Firewall {
        let own = self
            .live
            .get::<Cluster>(&self.file.name)
            .and_then(|it| it.own_security_group.as_deref());
        let mut firewall = Firewall::default();
        for name in names {
            let fits = self.nodes.security_groups.iter().filter(|it| {
                [it.group_id(), it.group_name()].contains(&Some(name))
                    || tags::read(it.tags()).get("Name") == Some(name)
            });
            match Vec::from_iter(fits.filter_map(|it| it.group_id()))[..] {
                [] if name == CLUSTER_GROUP => firewall.has_cluster_group = true,
                [id] if Some(id) == own => firewall.has_cluster_group = true,
                [id] => drop(firewall.named.insert(id.to_owned())),
                [] => {
                    let remedy = format!(
                        "Give a group's id or name, or `{CLUSTER_GROUP}` for the one that EKS makes."
                    );
                    self.error(
                        field,
                        format!("the cluster's VPC has no security group {name}"),
                        remedy,
                    );
                }
                ref several => self.error(
                    field,
                    format!("{name} names {}", several.join(" and ")),
                    "Give the id of one.",
                ),
            }
        }
        firewall
    }
}
