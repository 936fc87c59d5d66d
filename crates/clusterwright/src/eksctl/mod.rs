//! The eksctl commands that scripts rely on.
//!
//! Most edit the recorded `ClusterConfig`, and `edit` then applies that edit alone. As in eksctl, none
//! prompts, and those with `--approve` only plan without it.

mod addon;
mod advice;
mod cluster;
mod edit;
mod fargate;
mod get;
mod identity;
mod items;
mod node_group;
mod target;

use std::ffi::OsString;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use clusterwright_lifecycle::Failure;

pub(crate) use self::advice::{advice, with_way_to_fields};
use crate::output;

/// The flags that eksctl takes anywhere, each with a value.
const LOGGING: [&str; 4] = ["-v", "--verbose", "-C", "--color"];

/// eksctl's commands, carried out by Clusterwright.
#[derive(Parser)]
#[command(name = "eksctl", version)]
pub(crate) struct Eksctl {
    #[command(subcommand)]
    verb: Verb,
    /// Accepted as in eksctl, and of no effect
    #[arg(short, long, global = true, hide = true)]
    verbose: Option<u8>,
    /// Accepted as in eksctl. NO_COLOR turns colour off
    #[arg(short = 'C', long, global = true, hide = true)]
    color: Option<String>,
}

#[derive(Subcommand)]
enum Verb {
    /// Create a cluster, or add to its recorded file, as eksctl would
    #[command(subcommand)]
    Create(Create),
    /// Delete a cluster, or take from its recorded file, as eksctl would
    #[command(subcommand)]
    Delete(Delete),
    /// List what a cluster has, as eksctl would
    #[command(subcommand)]
    Get(get::Get),
    /// Resize a node group, as eksctl would
    #[command(subcommand)]
    Scale(Scale),
    /// Upgrade a cluster
    #[command(subcommand)]
    Upgrade(Upgrade),
    /// Two of eksctl's utilities
    #[command(subcommand)]
    Utils(Utils),
    /// Print Clusterwright's version
    Version,
}

#[derive(Subcommand)]
enum Create {
    /// Create a cluster
    Cluster(Box<cluster::Create>),
    /// Add a node group
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(Box<node_group::Create>),
    /// Give a service account a role
    #[command(alias = "iamserviceaccounts")]
    Iamserviceaccount(identity::CreateAccount),
    /// Add an addon
    #[command(alias = "addons")]
    Addon(addon::Create),
    /// Add a Fargate profile
    Fargateprofile(fargate::Create),
    /// Add an entry to aws-auth
    Iamidentitymapping(identity::CreateMapping),
}

#[derive(Subcommand)]
enum Delete {
    /// Destroy a cluster, without asking
    Cluster(cluster::Delete),
    /// Drain and delete a node group
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(node_group::Delete),
    /// Delete a service account and its role
    #[command(alias = "iamserviceaccounts")]
    Iamserviceaccount(identity::DeleteAccount),
    /// Delete an addon
    #[command(alias = "addons")]
    Addon(addon::Delete),
    /// Delete a Fargate profile
    Fargateprofile(fargate::Delete),
    /// Remove an entry from aws-auth
    Iamidentitymapping(identity::DeleteMapping),
}

#[derive(Subcommand)]
enum Scale {
    /// Change a node group's sizes, draining the nodes that go
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(node_group::Scale),
}

#[derive(Subcommand)]
enum Upgrade {
    /// Upgrade the control plane, and then the addons and the nodes
    Cluster(cluster::Upgrade),
}

#[derive(Subcommand)]
enum Utils {
    /// Add the cluster to a kubeconfig
    WriteKubeconfig(cluster::WriteKubeconfig),
    /// Have IAM trust the cluster's service accounts
    AssociateIamOidcProvider(identity::AssociateProvider),
}

pub(crate) async fn run(Eksctl { verb, .. }: Eksctl) -> Result<(), Failure> {
    dispatch(verb).await.map_err(advice::with_way_to_apply)
}

async fn dispatch(verb: Verb) -> Result<(), Failure> {
    match verb {
        Verb::Create(Create::Cluster(it)) => it.run().await,
        Verb::Create(Create::Nodegroup(it)) => it.run().await,
        Verb::Create(Create::Iamserviceaccount(it)) => it.run().await,
        Verb::Create(Create::Addon(it)) => it.run().await,
        Verb::Create(Create::Fargateprofile(it)) => it.run().await,
        Verb::Create(Create::Iamidentitymapping(it)) => it.run().await,
        Verb::Delete(Delete::Cluster(it)) => it.run().await,
        Verb::Delete(Delete::Nodegroup(it)) => it.run().await,
        Verb::Delete(Delete::Iamserviceaccount(it)) => it.run().await,
        Verb::Delete(Delete::Addon(it)) => it.run().await,
        Verb::Delete(Delete::Fargateprofile(it)) => it.run().await,
        Verb::Delete(Delete::Iamidentitymapping(it)) => it.run().await,
        Verb::Get(it) => it.run().await,
        Verb::Scale(Scale::Nodegroup(it)) => it.run().await,
        Verb::Upgrade(Upgrade::Cluster(it)) => it.run().await,
        Verb::Utils(Utils::WriteKubeconfig(it)) => it.run().await,
        Verb::Utils(Utils::AssociateIamOidcProvider(it)) => it.run().await,
        Verb::Version => Ok(output::print(concat!(
            "clusterwright ",
            env!("CARGO_PKG_VERSION")
        ))?),
    }
}

/// The first two words that say what to do. Either may be empty.
pub(crate) fn command_in(words: &[OsString]) -> (String, String) {
    let mut words = words
        .iter()
        .skip(1)
        .map(|it| it.to_string_lossy().into_owned());
    let mut next = || loop {
        match words.next() {
            Some(word) if LOGGING.contains(&&*word) => drop(words.next()),
            Some(word) if LOGGING.iter().any(|it| word.starts_with(it)) => {}
            word => return word.filter(|it| !it.starts_with('-')).unwrap_or_default(),
        }
    };
    let verb = next();
    let noun = if verb.is_empty() {
        String::new()
    } else {
        next()
    };
    (verb, noun)
}

/// Go's programs take `--switch=true` and `--switch=false`, and clap's do not.
pub(crate) fn without_go_switches(words: Vec<OsString>) -> Vec<OsString> {
    let (root, (verb, noun)) = (Eksctl::command(), command_in(&words));
    let command = root
        .find_subcommand(verb)
        .and_then(|it| it.find_subcommand(noun));
    let switches = command
        .into_iter()
        .flat_map(|it| it.get_arguments())
        .filter(|it| matches!(it.get_action(), ArgAction::SetTrue));
    let switches = Vec::from_iter(switches.filter_map(|it| Some(format!("--{}", it.get_long()?))));
    let plain = |word: OsString| match word.to_str().and_then(|it| it.split_once('=')) {
        Some((name, value @ ("true" | "false"))) if switches.iter().any(|it| it == name) => {
            (value == "true").then(|| name.into())
        }
        _ => Some(word),
    };
    words.into_iter().filter_map(plain).collect()
}
