//! The flags of the commands for moving a cluster over.

use clap::{Args, ValueEnum};
use clusterwright_lifecycle::StoreUrl;

use super::parsers::account;
use super::{Files, Inspect, Offline, Output};

#[derive(Args)]
pub(crate) struct Adopt {
    /// Hand the cluster back: remove Clusterwright's tags from everything, and delete the record
    #[arg(long)]
    pub(crate) release: bool,
    /// Show what would be done, and change nothing
    #[arg(long, conflicts_with = "yes")]
    pub(crate) dry_run: bool,
    /// Approve without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) inspect: Inspect,
}

#[derive(Args)]
pub(crate) struct Permissions {
    #[command(flatten)]
    pub(crate) files: Files,
    /// Print this part alone, for another program to read
    #[arg(long, value_name = "PART", ignore_case = true)]
    pub(crate) only: Option<Part>,
    /// Limit the policies to this account [default: any]
    #[arg(long, value_name = "ID", value_parser = account)]
    pub(crate) account: Option<String>,
    /// Where the cluster's record is, if not in the default bucket
    #[arg(long, value_name = "URL")]
    pub(crate) store: Option<StoreUrl>,
    /// The role that is to have the read-only policy, for the access entry
    #[arg(long, value_name = "ARN")]
    pub(crate) reviewer: Option<String>,
    /// Also allow `adopt`, and the management of what eksctl made for the cluster
    #[arg(long)]
    pub(crate) adopted: bool,
    #[command(flatten)]
    offline: Offline,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Part {
    /// The IAM policy for every command
    Lifecycle,
    /// The IAM policy for `plan`
    ReadOnly,
    /// What admits the read-only role to the cluster, for the ClusterConfig
    AccessEntry,
    /// What it may read there, for `kubectl apply`
    Rbac,
}
