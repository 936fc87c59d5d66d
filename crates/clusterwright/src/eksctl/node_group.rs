//! `create`, `delete` and `scale nodegroup`.

use clap::Args;
use clusterwright_aws::Subject;
use clusterwright_engine::Error;
use clusterwright_k8s::Budgets;
use clusterwright_lifecycle::{Edit, Failure, Settings};
use clusterwright_spec::write_config;
use serde_json::{Value, json};

use super::edit::{self, IfNeedless};
use super::items::{Filter, Item, Sort, by_name};
use super::target::{InCluster, Name, map, pair};
use crate::output;

pub(super) const GROUPS: Sort = Sort {
    noun: "node group",
    lists: &["/managedNodeGroups", "/nodeGroups"],
    name: by_name,
    subject: Subject::Group,
};
const SIZES: [&str; 3] = ["minSize", "desiredCapacity", "maxSize"];

#[derive(Args)]
pub(super) struct Sizes {
    /// How many nodes there are
    #[arg(short = 'N', long, value_name = "N")]
    nodes: Option<u32>,
    /// The fewest
    #[arg(short = 'm', long, value_name = "N")]
    nodes_min: Option<u32>,
    /// The most
    #[arg(short = 'M', long, value_name = "N")]
    nodes_max: Option<u32>,
}

/// A group, as flags describe it.
#[derive(Args)]
#[group(conflicts_with = "file")]
pub(super) struct Machines {
    /// The instance type [default: m5.large]
    #[arg(short = 't', long, value_name = "TYPE")]
    node_type: Option<String>,
    /// Several instance types, for a managed group
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    instance_types: Vec<String>,
    /// Use spot instances, in a managed group
    #[arg(long)]
    spot: bool,
    /// Whether EKS manages the group [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    managed: Option<bool>,
    /// The disk's size in GiB [default: 80]
    #[arg(long, value_name = "GIB")]
    node_volume_size: Option<u32>,
    /// The disk's type [default: gp3]
    #[arg(long, value_name = "TYPE")]
    node_volume_type: Option<String>,
    /// The operating system [default: AmazonLinux2023]
    #[arg(long, value_name = "FAMILY")]
    node_ami_family: Option<String>,
    /// The image's id
    #[arg(long, value_name = "ID")]
    node_ami: Option<String>,
    /// The nodes' labels
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    node_labels: Vec<(String, String)>,
    /// Limit the group to these zones
    #[arg(long, value_name = "ZONES", value_delimiter = ',')]
    node_zones: Vec<String>,
    /// Limit it to these subnets
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    subnet_ids: Vec<String>,
    /// Use private subnets
    #[arg(short = 'P', long)]
    node_private_networking: bool,
    /// Further security groups
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    node_security_groups: Vec<String>,
    /// The most pods on a node
    #[arg(long, value_name = "N")]
    max_pods_per_node: Option<u32>,
    /// The instances' name [default: CLUSTER-GROUP-Node]
    #[arg(long, value_name = "NAME")]
    instance_name: Option<String>,
    /// What goes before that
    #[arg(long, value_name = "TEXT")]
    instance_prefix: Option<String>,
    /// Keep pods from the metadata service
    #[arg(long)]
    disable_pod_imds: bool,
    /// Accepted as in eksctl. Nodes always have SSM's policy
    #[arg(long, hide = true)]
    enable_ssm: bool,
    /// Open port 22
    #[arg(long)]
    ssh_access: bool,
    /// A public key's file, or the name of a key pair [default: ~/.ssh/id_rsa.pub]
    #[arg(long, value_name = "KEY")]
    ssh_public_key: Option<String>,
    /// Give the nodes Cluster Autoscaler's permissions
    #[arg(long)]
    asg_access: bool,
    /// Give them ExternalDNS's
    #[arg(long)]
    external_dns_access: bool,
    /// Let them push images
    #[arg(long)]
    full_ecr_access: bool,
    /// Give them the AWS Load Balancer Controller's permissions
    #[arg(long)]
    alb_ingress_access: bool,
    /// Give them App Mesh's
    #[arg(long)]
    appmesh_access: bool,
}

#[derive(Args)]
#[command(mut_group("Sizes", |it| it.conflicts_with("file")))]
pub(super) struct Create {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    machines: Machines,
    /// Tags for the group and its machines
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "file")]
    tags: Vec<(String, String)>,
    #[command(flatten)]
    filter: Filter,
    /// Print the group as a ClusterConfig would have it, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct Delete {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    filter: Filter,
    /// With a file: make the changes, and do not just show them
    #[arg(long)]
    approve: bool,
    /// With a file: delete the groups that it lacks, and not those that it has
    #[arg(long, requires = "file")]
    only_missing: bool,
    /// Remove the pods even against disruption budgets
    #[arg(long, alias = "force")]
    disable_eviction: bool,
    /// With false, the same
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    drain: Option<bool>,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct Scale {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    cluster: InCluster,
}

impl Machines {
    pub(super) fn item(&self, name: &str, sizes: &Sizes) -> Item {
        let on = |switch: bool| switch.then_some(true);
        // eksctl takes a key that is no file for the name of a pair.
        let is_file = |key: &&String| key.contains('/') || std::path::Path::new(key).is_file();
        let (path, key) = (
            self.ssh_public_key.as_ref().filter(is_file),
            self.ssh_public_key.as_ref().filter(|it| !is_file(it)),
        );
        let group = json!({
            "name": name,
            "instanceType": self.node_type,
            "instanceTypes": self.instance_types,
            "spot": on(self.spot),
            "desiredCapacity": sizes.nodes,
            "minSize": sizes.nodes_min,
            "maxSize": sizes.nodes_max,
            "volumeSize": self.node_volume_size,
            "volumeType": self.node_volume_type,
            "amiFamily": self.node_ami_family,
            "ami": self.node_ami,
            "labels": map(&self.node_labels),
            "availabilityZones": self.node_zones,
            "subnets": self.subnet_ids,
            "privateNetworking": on(self.node_private_networking),
            "securityGroups": {"attachIDs": self.node_security_groups},
            "maxPodsPerNode": self.max_pods_per_node,
            "instanceName": self.instance_name,
            "instancePrefix": self.instance_prefix,
            "disablePodIMDS": on(self.disable_pod_imds),
            "ssh": (self.ssh_access || self.ssh_public_key.is_some()).then(|| json!({"allow": true, "publicKeyPath": path, "publicKeyName": key})),
            "iam": {"withAddonPolicies": {
                "autoScaler": on(self.asg_access),
                "externalDNS": on(self.external_dns_access),
                "imageBuilder": on(self.full_ecr_access),
                "awsLoadBalancerController": on(self.alb_ingress_access),
                "appMesh": on(self.appmesh_access),
            }},
        });
        (
            GROUPS.lists[usize::from(self.managed == Some(false))],
            group,
        )
    }
}

impl Create {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.cluster.find()?;
        let listed = target
            .config()?
            .map(|it| GROUPS.chosen_from(&it, &self.filter))
            .transpose()?;
        let items = |edit: Option<&Edit>| {
            listed.clone().unwrap_or_else(|| {
                let mut item = self.machines.item(
                    &self
                        .name
                        .given()
                        .map_or_else(|| free_name(edit), str::to_owned),
                    &self.sizes,
                );
                item.1["tags"] = map(&self.tags);
                vec![item]
            })
        };
        if self.dry_run {
            let mut config = super::cluster::header(&target.cluster);
            items(None)
                .into_iter()
                .for_each(|it| GROUPS.put(&mut config, it));
            return Ok(output::print(write_config(&config).trim_end())?);
        }
        let add = |edit: &mut Edit| {
            let items = items(Some(edit));
            GROUPS.add(edit, &items, false)
        };
        edit::make(&target, Settings::default(), true, add).await
    }
}

/// `ng-1`, or the next that is free. One whose creation did not finish counts as free, so that a rerun finishes it.
pub(super) fn free_name(edit: Option<&Edit>) -> String {
    let is_free = |name: &String| {
        edit.is_none_or(|it| {
            !GROUPS.names_in(&it.config).contains(name)
                || it.is_unfinished(&Subject::Group(name.clone()))
        })
    };
    (1..)
        .map(|it| format!("ng-{it}"))
        .find(is_free)
        .expect("there is no end of numbers")
}

impl Delete {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let (target, mut settings) = (self.cluster.find()?, Settings::default());
        if self.disable_eviction || self.drain == Some(false) {
            settings.budgets = Budgets::Override;
        }
        let Some(file) = target.config()? else {
            let names = [self.name.required()?.to_owned()];
            return edit::make(&target, settings, true, |edit| {
                Ok(GROUPS.remove(edit, &names, true))
            })
            .await;
        };
        let remove = |edit: &mut Edit| {
            let names = GROUPS.doomed(
                &file,
                edit,
                (&self.filter, self.name.given()),
                self.only_missing,
            )?;
            Ok(GROUPS.remove(edit, &names, false))
        };
        edit::make(&target, settings, self.approve, remove).await
    }
}

impl Scale {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.cluster.find()?;
        let flags =
            [self.sizes.nodes_min, self.sizes.nodes, self.sizes.nodes_max].map(|it| json!(it));
        let mut wishes = match target.config()? {
            Some(_) if flags.iter().any(|it| !it.is_null()) => {
                return Err(Error::invalid("the file gives the sizes")
                    .remedy("Leave out -f, or the --nodes flags.")
                    .into());
            }
            Some(file) => Vec::from_iter(
                GROUPS
                    .all_in(&file)
                    .into_iter()
                    .map(|(_, it)| (by_name(&it), SIZES.map(|size| it[size].clone()))),
            ),
            None => vec![(self.name.required()?.to_owned(), flags)],
        };
        wishes.retain(|(name, sizes)| {
            self.name.given().is_none_or(|it| it == name) && sizes.iter().any(|it| !it.is_null())
        });
        if wishes.is_empty() {
            return Err(Error::invalid("no size is given")
                .remedy("Pass --nodes, --nodes-min or --nodes-max, or state one in the file.")
                .into());
        }
        let resize_all = |edit: &mut Edit| {
            wishes
                .iter()
                .try_for_each(|(name, sizes)| resize(edit, name, sizes))?;
            Ok(IfNeedless::Say(
                "The sizes are as asked already.".to_owned(),
            ))
        };
        edit::make(&target, Settings::default(), true, resize_all).await
    }
}

/// A bound that is not given stays, although the file may have left it to follow the size.
fn resize(edit: &mut Edit, name: &str, [min, size, max]: &[Value; 3]) -> Result<(), Error> {
    let now = edit
        .cluster()?
        .node_groups
        .iter()
        .find(|it| it.name == name)
        .map(|it| it.sizes);
    let (now, group) = now
        .zip(GROUPS.find(&mut edit.config, name))
        .ok_or_else(|| GROUPS.absent(name))?;
    let (min, max) = (
        min.as_u64().unwrap_or(now.min.into()),
        max.as_u64().unwrap_or(now.max.into()),
    );
    if let Some(size) = size.as_u64().filter(|it| !(min..=max).contains(it)) {
        let flag = if size < min {
            "--nodes-min"
        } else {
            "--nodes-max"
        };
        return Err(Error::invalid(format!(
            "the group {name} may have from {min} to {max} nodes, and not {size}"
        ))
        .remedy(format!("Pass {flag} too.")));
    }
    // With bounds alone, no size is asked for, and an autoscaler's stays if it fits.
    let kept = now
        .desired
        .map(u64::from)
        .filter(|it| (min..=max).contains(it));
    if (min, max, size.as_u64().or(kept))
        != (now.min.into(), now.max.into(), now.desired.map(u64::from))
    {
        (group["minSize"], group["maxSize"], group["desiredCapacity"]) =
            (json!(min), json!(max), json!(size.as_u64().or(kept)));
    }
    edit.subjects.push(Subject::Group(name.to_owned()));
    edit.resized
        .extend(size.as_u64().map(|_| Subject::Group(name.to_owned())));
    Ok(())
}
