//! The settings at the top of a machine's script. The rest of it is never run.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

const OPENING: &str = "#!/bin/bash\n# clusterwright machine 1\n";
/// Stands for any mistake in a user's own scripts.
const FAILING_LINE: &str = "exit 1 # sandbox: fail";

pub(super) struct Header {
    pub(super) bucket: String,
    pub(super) folder: String,
    pub(super) api_host: String,
    pub(super) api_port: u16,
    pub(super) ca_hash: String,
    pub(super) version: String,
    pub(super) service_cidr: String,
    pub(super) labels: BTreeMap<String, String>,
    /// Key, value and effect.
    pub(super) taints: Vec<(String, String, String)>,
    /// A worker has none.
    pub(super) control_plane: Option<ControlPlane>,
    pub(super) always_fails: bool,
}

#[derive(Clone)]
pub(super) struct ControlPlane {
    pub(super) is_founder: bool,
    pub(super) public_host: String,
    pub(super) etcd_disk: String,
    pub(super) token_life: Duration,
    pub(super) certificate_life: Duration,
    pub(super) snapshot_period: Duration,
    pub(super) snapshots_kept: u32,
    /// The snapshot to start from, if its disk is empty.
    pub(super) restore_from: Option<String>,
}

impl Header {
    pub(super) fn parse(script: &[u8]) -> Result<Self, String> {
        let script = String::from_utf8_lossy(script);
        let settings = script.strip_prefix(OPENING);
        let variables = Variables::parse(settings.ok_or("its script is not Clusterwright's")?)?;
        let control_plane = match variables.get::<String>("ROLE")?.as_str() {
            "worker" => None,
            "control-plane" => Some(ControlPlane {
                is_founder: variables.text("IS_FOUNDER") == "true",
                public_host: variables.text("PUBLIC_HOST").to_owned(),
                etcd_disk: variables.get("ETCD_DISK")?,
                token_life: variables.seconds("TOKEN_SECONDS")?,
                certificate_life: variables.seconds("CERTIFICATE_SECONDS")?,
                snapshot_period: variables.seconds("SNAPSHOT_SECONDS")?,
                snapshots_kept: variables.get("SNAPSHOTS_KEPT")?,
                restore_from: variables.get("RESTORE_FROM").ok(),
            }),
            other => return Err(format!("its script has the unknown ROLE {other}")),
        };
        let taints = variables.list("NODE_TAINTS").map(|taint| {
            let parts = taint.rsplit_once(':');
            let (pair, effect) = parts.ok_or_else(|| format!("the taint {taint} has no effect"))?;
            let (key, value) = key_and_value(pair);
            Ok((key, value, effect.to_owned()))
        });
        Ok(Self {
            bucket: variables.get("BUCKET")?,
            folder: variables.get("FOLDER")?,
            api_host: variables.get("API_HOST")?,
            api_port: variables.get("API_PORT")?,
            ca_hash: variables.get("CA_HASH")?,
            version: variables.get("VERSION")?,
            service_cidr: variables.get("SERVICE_CIDR")?,
            labels: variables.list("NODE_LABELS").map(key_and_value).collect(),
            taints: taints.collect::<Result<_, String>>()?,
            control_plane,
            always_fails: script.contains(FAILING_LINE),
        })
    }

    /// The folder is `…/NAME/kubeadm`.
    pub(super) fn cluster_name(&self) -> &str {
        self.folder.rsplit('/').nth(1).unwrap_or(&self.folder)
    }

    pub(super) fn minor_version(&self) -> String {
        Vec::from_iter(self.version.split('.').take(2)).join(".")
    }

    /// Such as 34.
    pub(super) fn minor(&self) -> u32 {
        minor(&self.version)
    }

    pub(super) fn kubelet_version(&self) -> String {
        let patch = self.version.split('.').nth(2).unwrap_or("0");
        format!("v{}.{patch}", self.minor_version())
    }
}

/// The minor number of a version such as `1.34` or `v1.34.3`.
pub(super) fn minor(version: &str) -> u32 {
    let number = version.split('.').nth(1).and_then(|it| it.parse().ok());
    number.unwrap_or_default()
}

struct Variables<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Variables<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let lines = text.lines().take_while(|line| !line.is_empty());
        let pairs = lines.map(|line| {
            let pair = line.strip_suffix('\'').and_then(|it| it.split_once("='"));
            pair.filter(|(_, value)| !value.contains('\''))
                .ok_or_else(|| format!("its script's line `{line}` is not NAME='VALUE'"))
        });
        pairs.collect::<Result<_, _>>().map(Self)
    }

    fn text(&self, name: &str) -> &'a str {
        self.0.get(name).copied().unwrap_or_default()
    }

    fn get<T: FromStr>(&self, name: &str) -> Result<T, String> {
        let text = Some(self.text(name)).filter(|text| !text.is_empty());
        text.and_then(|text| text.parse().ok())
            .ok_or_else(|| format!("its script has no valid {name}"))
    }

    fn seconds(&self, name: &str) -> Result<Duration, String> {
        Ok(Duration::from_secs(self.get::<u32>(name)?.into()))
    }

    fn list(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.text(name).split(',').filter(|item| !item.is_empty())
    }
}

fn key_and_value(pair: &str) -> (String, String) {
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    (key.to_owned(), value.to_owned())
}
