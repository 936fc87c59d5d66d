//! Adding a cluster to a kubeconfig file, and taking it out.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clusterwright_engine::{Error, Result};
use serde_json::{Map, Value, json};

use crate::Endpoint;

/// A cluster, a user and the context that joins them.
#[derive(Debug, Clone)]
pub struct KubeconfigEntry {
    /// The name of the cluster entry.
    pub cluster: String,
    /// The name of the context and of the user.
    pub context: String,
    /// Where the cluster serves.
    pub endpoint: Endpoint,
    /// The program that prints a token.
    pub program: String,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// Variables to add to its environment.
    pub environment: Vec<(String, String)>,
}

/// A kubeconfig file, which need not exist.
#[derive(Debug, Clone)]
pub struct Kubeconfig {
    path: PathBuf,
}

type Config = Map<String, Value>;

impl Kubeconfig {
    /// The file at `path`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The file that kubectl would write to, given a list like `KUBECONFIG`: the first that exists,
    /// or else the last.
    pub fn among(list: &OsStr) -> Option<Self> {
        let paths: Vec<_> = std::env::split_paths(list).filter(|it| it != "").collect();
        let chosen = paths.iter().find(|path| path.exists()).or(paths.last());
        chosen.map(Self::at)
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds or refreshes the entry, keeping all others. Its context becomes the current one if
    /// `switch` is set or there is none. Returns whether the file changed.
    pub fn merge(&self, entry: &KubeconfigEntry, switch: bool) -> Result<bool> {
        let environment = entry.environment.iter();
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": entry.program,
            "args": entry.arguments,
            "env": Vec::from_iter(environment.map(|(name, value)| json!({"name": name, "value": value}))),
            "interactiveMode": "IfAvailable",
        });
        self.edit(|config| {
            config.entry("apiVersion").or_insert(json!("v1"));
            config.entry("kind").or_insert(json!("Config"));
            let cluster = named(config, "cluster", &entry.cluster)?;
            cluster.insert("server".into(), json!(entry.endpoint.url));
            let authority = json!(entry.endpoint.certificate_authority);
            cluster.insert("certificate-authority-data".into(), authority);
            named(config, "user", &entry.context)?.insert("exec".into(), exec);
            let context = named(config, "context", &entry.context)?;
            context.insert("cluster".into(), json!(entry.cluster));
            context.insert("user".into(), json!(entry.context));
            let current = config.get("current-context").and_then(Value::as_str);
            if switch || current.is_none_or(str::is_empty) {
                config.insert("current-context".into(), json!(entry.context));
            }
            Ok(())
        })
    }

    /// Removes the entry, provided that it points at this endpoint and not at a namesake's.
    pub fn remove(&self, entry: &KubeconfigEntry) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        self.edit(|config| {
            let mut clusters = config
                .get("clusters")
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            if !clusters.any(|it| {
                it["name"] == entry.cluster && it["cluster"]["server"] == entry.endpoint.url
            }) {
                return Ok(());
            }
            list(config, "cluster")?.retain(|it| it["name"] != entry.cluster);
            list(config, "context")?.retain(|it| it["name"] != entry.context);
            list(config, "user")?.retain(|it| it["name"] != entry.context);
            if config.get("current-context") == Some(&json!(entry.context)) {
                config.insert("current-context".into(), json!(""));
            }
            Ok(())
        })
        .map(drop)
    }

    fn edit(&self, change: impl FnOnce(&mut Config) -> io::Result<()>) -> Result<bool> {
        self.replace(change).map_err(|error| {
            Error::invalid(format!("cannot update {}: {error}", self.path.display())).remedy(
                "The file is unchanged. Repair it, or name another with --kubeconfig, \
                 and run `clusterwright kubeconfig`.",
            )
        })
    }

    fn replace(&self, change: impl FnOnce(&mut Config) -> io::Result<()>) -> io::Result<bool> {
        // Renaming over a link would cut it, so the link's target is replaced.
        let path = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
        let folder = path.parent().ok_or(ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let turn = File::open(folder)?;
        turn.lock()?;

        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => other?,
        };
        let options =
            serde_saphyr::options! { leading_zero_numbers_as_strings: true, with_snippet: false };
        let before: Option<Config> =
            serde_saphyr::from_str_with_options(&text, options).map_err(io::Error::other)?;
        let before = before.unwrap_or_default();
        let mut config = before.clone();
        change(&mut config)?;
        if config == before {
            return Ok(false);
        }
        // A temporary file has mode 0600 from the start.
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(
            serde_saphyr::to_string(&config)
                .map_err(io::Error::other)?
                .as_bytes(),
        )?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        Ok(true)
    }
}

/// The `clusters`, `users` or `contexts` list, given its singular.
fn list<'a>(config: &'a mut Config, singular: &str) -> io::Result<&'a mut Vec<Value>> {
    let list = config.entry(format!("{singular}s")).or_insert(Value::Null);
    if list.is_null() {
        *list = json!([]);
    }
    (list.as_array_mut()).ok_or_else(|| io::Error::other(format!("`{singular}s` is not a list")))
}

/// The settings of a named entry. Those that the user added, such as a namespace, are kept.
fn named<'a>(config: &'a mut Config, singular: &str, name: &str) -> io::Result<&'a mut Config> {
    let list = list(config, singular)?;
    let position = list
        .iter()
        .position(|it| it["name"] == name)
        .unwrap_or_else(|| {
            list.push(json!({"name": name, singular: {}}));
            list.len() - 1
        });
    (list[position][singular].as_object_mut())
        .ok_or_else(|| io::Error::other(format!("the {singular} {name} has no settings")))
}

#[cfg(test)]
mod tests;
