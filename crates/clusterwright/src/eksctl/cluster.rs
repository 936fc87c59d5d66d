//! The commands about a cluster as a whole.

use std::path::PathBuf;

use clap::Args;
use clusterwright_engine::{Error, Outcome};
use clusterwright_lifecycle::{Approval, Failure, Input, Settings};
use clusterwright_spec::{KubernetesVersion, Source, VersionChoice, documents, write_config};
use serde_json::{Map, Value, json};

use super::edit::PLAN_ONLY;
use super::node_group::{GROUPS, Machines, Sizes, free_name};
use super::target::{InCluster, Name, Place, Target, map, pair};
use crate::arguments::parsers::minor_version;
use crate::arguments::{Format, Run};
use crate::commands::apply::{approve, carry_out, update_kubeconfig};
use crate::commands::{destroy, kubeconfig};
use crate::connection::Named;
use crate::output;

/// A cluster, as flags describe it.
#[derive(Args)]
#[group(conflicts_with = "file")]
struct Described {
    /// The Kubernetes version [default: 1.34]
    #[arg(long)]
    version: Option<String>,
    /// The zones [default: chosen]
    #[arg(long, value_delimiter = ',')]
    zones: Vec<String>,
    /// Tags for everything
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    tags: Vec<(String, String)>,
    /// The VPC's range [default: 192.168.0.0/16]
    #[arg(long, value_name = "CIDR")]
    vpc_cidr: Option<String>,
    /// Single, HighlyAvailable or Disable [default: Single]
    #[arg(long, value_name = "MODE")]
    vpc_nat_mode: Option<String>,
    /// Use these private subnets of an existing VPC
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    vpc_private_subnets: Vec<String>,
    /// Use these public ones
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    vpc_public_subnets: Vec<String>,
    /// Have IAM trust the cluster's service accounts
    #[arg(long)]
    with_oidc: bool,
    /// Run the namespaces default and kube-system on Fargate, with no node group
    #[arg(long)]
    fargate: bool,
    /// Have EKS provide the nodes, with no node group
    #[arg(long)]
    enable_auto_mode: bool,
    /// The first node group's name [default: ng-1]
    #[arg(long, value_name = "NAME")]
    nodegroup_name: Option<String>,
}

#[derive(Args)]
#[command(mut_group("Sizes", |it| it.conflicts_with("file")))]
pub(super) struct Create {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    described: Described,
    /// Create no node group, not even those of the file
    #[arg(long)]
    without_nodegroup: bool,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    machines: Machines,
    /// The kubeconfig to update [default: from KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Whether to update it [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    write_kubeconfig: Option<bool>,
    /// Accepted as in eksctl. All groups are made at once
    #[arg(long, hide = true)]
    nodegroup_parallelism: Option<u32>,
    /// Print the ClusterConfig, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub(super) struct Delete {
    #[command(flatten)]
    name: Name,
    /// Accepted as in eksctl. A whole cluster's nodes are never drained
    #[arg(long)]
    disable_nodegroup_eviction: bool,
    /// Accepted as in eksctl. It goes on past errors anyway, and succeeds only when all is gone
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub(super) struct Upgrade {
    #[command(flatten)]
    name: Name,
    /// The version to move to [default: the next]
    #[arg(long, value_parser = minor_version, conflicts_with = "file")]
    version: Option<KubernetesVersion>,
    /// Make the changes, and do not just show them
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub(super) struct WriteKubeconfig {
    /// The file to write [default: from KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Whether the cluster becomes the current context [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    set_kubeconfig_context: Option<bool>,
    #[command(flatten)]
    cluster: InCluster,
}

pub(super) fn header(cluster: &Named) -> Value {
    json!({"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": {"name": cluster.name, "region": cluster.region}})
}

impl Create {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let mut target = match (&self.place.file, self.name.given()) {
            // Always the same, so that a rerun finishes the cluster and does not make another.
            (None, None) => self.place.target("cluster-1".to_owned())?,
            _ => self.place.find(&self.name)?,
        };
        if target.cluster.region.is_none() {
            let region = self
                .place
                .cloud
                .access(&target.cluster)
                .await?
                .region()
                .map(str::to_owned);
            target.cluster.region = Some(
                region
                    .ok_or_else(|| Error::invalid("no region is set").remedy("Pass --region."))?,
            );
        }
        let sources = self.sources(&target)?;
        let input = Input::load(sources.clone())?;
        if self.dry_run {
            return Ok(output::print(
                &Vec::from_iter(sources.iter().map(|it| it.text.trim())).join("\n---\n"),
            )?);
        }
        let connection = target.connect(Settings::default()).await?;
        let session = &connection.session;
        // Applied over a cluster that has lived, these flags would delete all that came later.
        let review = session.plan(&input, &[]).await;
        let history = match &review {
            Ok(review) if review.plan.cluster_id.is_none() => None,
            Ok(_) => Some(session.history().await?),
            Err(_) => session.history().await.ok(),
        };
        if history
            .is_some_and(|it| it.is_empty() || it.iter().any(|it| it.outcome == Outcome::Succeeded))
        {
            let error = Error::invalid(format!("the cluster {} exists already", session.cluster()));
            return Err(error
                .remedy("It has been left alone. `clusterwright apply -f FILE` changes a cluster, and `delete cluster` finishes a deletion that was cut short.")
                .into());
        }
        let review = review?;
        approve(&review, true, Format::Text, false)?;
        let (applied, summary) =
            carry_out(&connection, &input, &review, Approval::Reviewed).await?;
        if self.write_kubeconfig != Some(false) {
            update_kubeconfig(
                &self.place.cloud,
                self.kubeconfig.as_deref(),
                session,
                &applied,
            )
            .await;
        }
        Ok(output::print(&summary)?)
    }

    /// A file is recorded as it was written, unless its groups are to be left out.
    fn sources(&self, target: &Target<'_>) -> Result<Vec<Source>, Failure> {
        let (name, config) = match target.config()? {
            Some(_) if !self.without_nodegroup => return Ok(target.sources.clone()),
            Some(mut file) => {
                GROUPS
                    .lists
                    .iter()
                    .for_each(|it| file[&it[1..]] = Value::Null);
                ("(the file, without its node groups)", file)
            }
            None => ("(the flags)", self.config(&target.cluster)),
        };
        let others = documents(&target.sources)
            .into_iter()
            .filter(|it| !it.is_cluster())
            .map(|it| it.source);
        Ok(std::iter::once(Source {
            name: name.to_owned(),
            text: write_config(&config),
        })
        .chain(others)
        .collect())
    }

    fn config(&self, cluster: &Named) -> Value {
        let (flags, mut config) = (&self.described, header(cluster));
        let subnets =
            |ids: &[String]| Map::from_iter(ids.iter().map(|id| (id.clone(), json!({"id": id}))));
        (config["metadata"]["version"], config["metadata"]["tags"]) =
            (json!(flags.version), map(&flags.tags));
        config["availabilityZones"] = json!(flags.zones);
        config["vpc"] = json!({
            "cidr": flags.vpc_cidr,
            "nat": {"gateway": flags.vpc_nat_mode},
            "subnets": {"private": subnets(&flags.vpc_private_subnets), "public": subnets(&flags.vpc_public_subnets)},
        });
        config["iam"]["withOIDC"] = json!(flags.with_oidc.then_some(true));
        config["autoModeConfig"]["enabled"] = json!(flags.enable_auto_mode.then_some(true));
        if flags.fargate {
            config["fargateProfiles"] = json!([{"name": "fp-default", "selectors": [{"namespace": "default"}, {"namespace": "kube-system"}]}]);
        }
        if !(self.without_nodegroup || flags.fargate || flags.enable_auto_mode) {
            GROUPS.put(
                &mut config,
                self.machines.item(
                    &flags
                        .nodegroup_name
                        .clone()
                        .unwrap_or_else(|| free_name(None)),
                    &self.sizes,
                ),
            );
        }
        config
    }
}

impl Delete {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let connection = self
            .place
            .find(&self.name)?
            .connect(Settings::default())
            .await?;
        let review = connection.session.plan_destroy().await?;
        // Scripts tell by this whether there was a cluster.
        if review.plan.cluster_id.is_none() {
            return Err(connection.session.no_cluster().into());
        }
        let run = Run {
            yes: true,
            timeout: None,
            kubeconfig: None,
            no_kubeconfig: false,
        };
        destroy::carry_out(
            &connection,
            &review,
            &run,
            (&self.place.cloud, Format::Text),
        )
        .await
    }
}

impl Upgrade {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let target = self.place.find(&self.name)?;
        let stated = match target.sources.is_empty() {
            true => self.version,
            false => match clusterwright_spec::load(&target.sources)?.cluster.version {
                VersionChoice::Exact(version) => Some(version),
                _ => None,
            },
        };
        let mut connection = target.connect(Settings::default()).await?;
        let input = connection.session.recorded_input().await?;
        // An upgrade applies the whole of the recorded files, unless it is one that is being resumed.
        let pending = connection.session.plan(&input, &[]).await?.plan;
        if let Some(change) = pending.changes.first().filter(|it| it.kind != "upgrade") {
            let error = Error::invalid(format!(
                "an upgrade applies the whole recorded file, and {} differs from that",
                change.key()
            ));
            return Err(error.remedy("`clusterwright status` shows how. `clusterwright upgrade --to VERSION` applies that too.").into());
        }
        let version = connection.session.upgrade(stated).await?;
        let review = connection.session.plan(&input, &[]).await?;
        if review.plan.changes.is_empty() {
            return Ok(output::print(&format!(
                "The cluster runs Kubernetes {version} already."
            ))?);
        }
        approve(&review, true, Format::Text, false)?;
        if !self.approve {
            return Ok(output::print(PLAN_ONLY)?);
        }
        Ok(output::print(
            &carry_out(&connection, &input, &review, Approval::Reviewed)
                .await?
                .1,
        )?)
    }
}

impl WriteKubeconfig {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let session = self
            .cluster
            .find()?
            .connect(Settings::default())
            .await?
            .session;
        let switches = self.set_kubeconfig_context != Some(false);
        let (path, context) = kubeconfig::write(
            &self.cluster.place.cloud,
            &session,
            self.kubeconfig.as_deref(),
            switches,
        )
        .await?;
        Ok(output::print(&format!(
            "Wrote the context {context} to {path}."
        ))?)
    }
}
