//! `create` and `delete fargateprofile`.

use clap::Args;
use clusterwright_aws::Subject;
use clusterwright_engine::Error;
use clusterwright_lifecycle::{Failure, Settings};
use serde_json::json;

use super::edit;
use super::items::{Sort, by_name};
use super::target::{InCluster, Name, map, pair};

const PROFILES: Sort = Sort {
    noun: "Fargate profile",
    lists: &["/fargateProfiles"],
    name: by_name,
    subject: Subject::Profile,
};

#[derive(Args)]
#[group(conflicts_with = "file")]
struct Described {
    /// The namespace of the pods that it runs
    #[arg(long)]
    namespace: Option<String>,
    /// The labels that they must have
    #[arg(short, long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    labels: Vec<(String, String)>,
    /// Its tags
    #[arg(short, long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair)]
    tags: Vec<(String, String)>,
}

#[derive(Args)]
pub(super) struct Create {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    described: Described,
    #[command(flatten)]
    cluster: InCluster,
}

#[derive(Args)]
pub(super) struct Delete {
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    cluster: InCluster,
}

impl Create {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let (target, flags) = (self.cluster.find()?, &self.described);
        let items = match (target.config()?, &flags.namespace) {
            (Some(file), _) => PROFILES.all_in(&file),
            (None, None) => {
                return Err(Error::invalid("this needs --namespace, or a file with -f").into());
            }
            (None, Some(namespace)) => vec![(
                PROFILES.lists[0],
                json!({
                    "name": self.name.given().map_or_else(|| format!("fp-{}", namespace.replace(['*', '?'], "x")), str::to_owned),
                    "selectors": [{"namespace": namespace, "labels": map(&flags.labels)}],
                    "tags": map(&flags.tags),
                }),
            )],
        };
        edit::make(&target, Settings::default(), true, |edit| {
            PROFILES.add(edit, &items, false)
        })
        .await
    }
}

impl Delete {
    pub(super) async fn run(&self) -> Result<(), Failure> {
        let (target, names) = (self.cluster.find()?, [self.name.required()?.to_owned()]);
        edit::make(&target, Settings::default(), true, |edit| {
            Ok(PROFILES.remove(edit, &names, true))
        })
        .await
    }
}
