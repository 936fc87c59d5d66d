//! The flags that say which cluster, and the file that a command takes items from.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clusterwright_engine::Error;
use clusterwright_lifecycle::{Failure, Input, Settings};
use clusterwright_spec::{Hosting, Source, documents, read_config};
use serde_json::Value;

use crate::arguments::parsers::{cluster_name, duration, region};
use crate::arguments::{Cloud, Files};
use crate::connection::{Connection, Named};

#[derive(Args)]
pub(super) struct Place {
    /// A ClusterConfig, or - for standard input
    #[arg(short = 'f', long = "config-file", value_name = "FILE")]
    pub(super) file: Option<PathBuf>,
    /// The cluster's region [default: from AWS_REGION, or the profile]
    #[arg(short, long, value_parser = region, conflicts_with = "file")]
    pub(super) region: Option<String>,
    /// Stop after this long, such as 25m [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub(super) timeout: Option<Duration>,
    /// Accepted as in eksctl. Every command waits for its changes
    #[arg(short, long, hide = true)]
    wait: bool,
    /// Accepted as in eksctl. Nothing is ever rolled back
    #[arg(long, hide = true)]
    cfn_disable_rollback: bool,
    #[command(flatten)]
    pub(super) cloud: Cloud,
}

/// For a command about a part of a cluster.
#[derive(Args)]
pub(super) struct InCluster {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME", value_parser = cluster_name, required_unless_present = "file", conflicts_with = "file")]
    cluster: Option<String>,
    #[command(flatten)]
    pub(super) place: Place,
}

/// The name of what a command is about, which eksctl takes with or without its flag.
#[derive(Args)]
pub(super) struct Name {
    /// The name
    #[arg(short, long, conflicts_with = "bare_name")]
    name: Option<String>,
    #[arg(hide = true, value_name = "NAME")]
    bare_name: Option<String>,
}

/// A cluster, with the file that named it if one did.
pub(super) struct Target<'a> {
    pub(super) cluster: Named,
    pub(super) sources: Vec<Source>,
    place: &'a Place,
}

impl Name {
    pub(super) fn given(&self) -> Option<&str> {
        self.name.as_deref().or(self.bare_name.as_deref())
    }

    pub(super) fn required(&self) -> Result<&str, Error> {
        self.given()
            .ok_or_else(|| Error::invalid("this needs --name"))
    }
}

impl Place {
    /// For a command about the cluster itself.
    pub(super) fn find(&self, name: &Name) -> Result<Target<'_>, Failure> {
        match (&self.file, name.given()) {
            (Some(_), Some(_)) => Err(Error::invalid("the file names the cluster")
                .remedy("Leave out --name.")
                .into()),
            (Some(_), None) => self.target(String::new()),
            (None, _) => self.target(cluster_name(name.required()?).map_err(Error::invalid)?),
        }
    }

    /// `name` counts only without a file.
    pub(super) fn target(&self, name: String) -> Result<Target<'_>, Failure> {
        let Some(file) = self.file.clone() else {
            let cluster = Named {
                name,
                region: self.region.clone(),
                hosting: Some(Hosting::Eks),
            };
            return Ok(Target {
                cluster,
                sources: Vec::new(),
                place: self,
            });
        };
        let sources = Files { files: vec![file] }.read()?;
        let (name, region) = clusterwright_spec::identify(&sources)?;
        Ok(Target {
            cluster: Named {
                name,
                region: Some(region),
                hosting: Some(Hosting::Eks),
            },
            sources,
            place: self,
        })
    }
}

impl InCluster {
    pub(super) fn find(&self) -> Result<Target<'_>, Failure> {
        self.place.target(self.cluster.clone().unwrap_or_default())
    }
}

impl Target<'_> {
    /// The data of the file, once that is known to be valid.
    pub(super) fn config(&self) -> Result<Option<Value>, Failure> {
        let all = documents(&self.sources);
        let Some(config) = all.iter().find(|it| it.is_cluster()) else {
            return Ok(None);
        };
        crate::output::failure::warn_of(Input::load(self.sources.clone())?.spec.warnings());
        Ok(Some(read_config(&config.source)?))
    }

    /// How long to wait for another run to end.
    pub(super) fn patience(&self) -> Duration {
        self.place.timeout.unwrap_or(Settings::default().timeout)
    }

    pub(super) async fn connect(&self, mut settings: Settings) -> Result<Connection, Error> {
        settings.timeout = self.place.timeout.unwrap_or(settings.timeout);
        settings.is_timeout_for_each_step = self.place.timeout.is_none();
        self.place.cloud.connect(&self.cluster, settings).await
    }
}

/// One of a flag's `KEY=VALUE` pairs.
pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

pub(super) fn map(pairs: &[(String, String)]) -> Value {
    Value::Object(
        pairs
            .iter()
            .map(|(key, value)| (key.clone(), value.as_str().into()))
            .collect(),
    )
}
