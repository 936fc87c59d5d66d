//! The flags that several commands have.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use clusterwright_engine::Key;
use clusterwright_lifecycle::StoreUrl;
use clusterwright_nodes::{Concern, Precious};
use clusterwright_spec::Amount;
use ipnet::Ipv4Net;

use super::parsers::{cluster_name, duration, https_url, precious, project, region, source};

/// What runs a cluster that no file describes.
#[derive(Args)]
pub(crate) struct Host {
    /// What runs the cluster [default: gce with --project; otherwise eks, unless a cluster on EC2 has the name]
    #[arg(long, ignore_case = true)]
    pub(crate) provider: Option<Provider>,
    /// The Google Cloud project of a cluster on GCE
    #[arg(long, value_name = "ID", value_parser = project, required_if_eq("provider", "gce"))]
    pub(crate) project: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Provider {
    /// Amazon EKS
    Eks,
    /// kubeadm on Amazon EC2
    Ec2,
    /// kubeadm on Google Compute Engine
    Gce,
}

#[derive(Args)]
pub(super) struct Offline {
    /// Accepted for symmetry, since the command calls no cloud
    #[arg(long, hide = true)]
    sandbox: bool,
}

#[derive(Args)]
pub(crate) struct Secrets {
    /// Show the values of the platform's secrets
    #[arg(long)]
    pub(crate) show_secrets: bool,
}

#[derive(Args)]
pub(crate) struct Waivers {
    /// Upgrade in spite of the findings with this code. May be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = Concern::ALL.map(Concern::code))]
    pub(crate) waive: Vec<String>,
}

/// What `plan` and `apply` are asked beyond the files.
#[derive(Args)]
pub(crate) struct Intent {
    /// Remove what was applied from documents that the files now lack
    #[arg(long)]
    pub(crate) prune: bool,
    /// Let objects of these sorts be deleted when they leave the platform: claims, namespaces or crds
    #[arg(long, value_name = "SORTS", value_delimiter = ',', value_parser = precious)]
    pub(crate) allow_prune: Vec<Precious>,
    #[command(flatten)]
    pub(crate) waivers: Waivers,
    /// Move addons to the newest version that `latest` or a partial version allows
    #[arg(long)]
    pub(crate) update_addons: bool,
    /// The cluster's region, for files with no ClusterConfig [default: from AWS_REGION, or the profile]
    #[arg(short, long, value_parser = region)]
    pub(crate) region: Option<String>,
    #[command(flatten)]
    pub(crate) replacement: Replacement,
}

#[derive(Args)]
pub(crate) struct Replacement {
    /// Move node groups to the newest image of their family or name
    #[arg(long)]
    pub(crate) update_images: bool,
    /// How many extra nodes a self-managed group may have during a replacement, such as 3 or 10% [default: from Rollout, or 25%]
    #[arg(long, value_name = "AMOUNT")]
    pub(crate) max_surge: Option<Amount>,
    /// How many of its nodes may be unavailable meanwhile [default: from Rollout, or 0]
    #[arg(long, value_name = "AMOUNT")]
    pub(crate) max_unavailable: Option<Amount>,
    /// Let this address or range reach a self-managed cluster's API while the run lasts
    #[arg(long, value_name = "CIDR", value_parser = source)]
    pub(crate) temporary_access: Option<Ipv4Net>,
}

#[derive(Args)]
pub(crate) struct Force {
    /// Remove nodes even against disruption budgets, with pods or data that would be lost, or when Kubernetes is out of reach
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct Inspect {
    #[command(flatten)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) output: Output,
    #[command(flatten)]
    pub(crate) cloud: Cloud,
}

#[derive(Args)]
pub(crate) struct Files {
    /// A YAML or JSON file, a folder of them, or - for standard input. May be repeated
    #[arg(
        short,
        long = "file",
        alias = "config-file",
        value_name = "FILE",
        required = true
    )]
    pub(crate) files: Vec<PathBuf>,
}

/// A cluster, named by a file or by flags.
#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false).required_unless_present("name").conflicts_with_all(["provider", "project"])))]
pub(crate) struct Target {
    #[command(flatten)]
    pub(crate) files: Files,
    /// The cluster's name, in place of a file
    #[arg(short, long, alias = "cluster", conflicts_with = "files", value_parser = cluster_name)]
    pub(crate) name: Option<String>,
    /// The cluster's region [default: from AWS_REGION, or the profile]
    #[arg(short, long, conflicts_with = "files", value_parser = region)]
    pub(crate) region: Option<String>,
    #[command(flatten)]
    pub(crate) host: Host,
}

#[derive(Args)]
pub(crate) struct View {
    /// Limit the plan to this resource. A node group brings what is made for it alone. May be repeated
    #[arg(long, value_name = "KIND/NAME")]
    pub(crate) only: Vec<Key>,
    /// Show every field of the resources to be created
    #[arg(short, long)]
    pub(crate) verbose: bool,
}

#[derive(Args)]
pub(crate) struct Run {
    /// Approve the plan without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Stop after this long, such as 90s or 2h [default: 1h, for each step of an upgrade]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(crate) timeout: Option<Duration>,
    /// The kubeconfig to update [default: from KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// Leave every kubeconfig alone
    #[arg(long, conflicts_with = "kubeconfig")]
    pub(crate) no_kubeconfig: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cloud")]
pub(crate) struct Cloud {
    /// Use the rehearsal cloud, and never real credentials or endpoints
    #[arg(long)]
    pub(crate) sandbox: bool,
    /// The AWS profile [default: from AWS_PROFILE]
    #[arg(short, long, value_name = "NAME", conflicts_with = "sandbox")]
    pub(crate) profile: Option<String>,
    /// Refuse to work in any other account or project
    #[arg(long, value_name = "ID")]
    pub(crate) account: Option<String>,
    /// Where a new cluster's record goes: s3://BUCKET[/FOLDER], gs://BUCKET[/FOLDER] or file://FOLDER
    #[arg(long, value_name = "URL")]
    pub(crate) store: Option<StoreUrl>,
    /// Reach the Kubernetes API at this address, such as a tunnel's
    #[arg(long, value_name = "URL", value_parser = https_url)]
    pub(crate) kube_endpoint: Option<http::Uri>,
}

#[derive(Args)]
pub(crate) struct Output {
    /// The form of the result
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub(crate) format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum PlanFormat {
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}
