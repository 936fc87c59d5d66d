//! What is kept in the bucket about the control plane as a whole. Every later release must read it.

use clusterwright_engine::{Error, Result};
use clusterwright_spec::{KubernetesVersion, Release};
use serde::{Deserialize, Serialize};

use super::SeatNumber;
use crate::vault::Vault;

pub(super) const CHARTER: &str = "charter.json";
const STATE: &str = "live/state";

const FORMAT_VERSION: u32 = 1;

/// What the cloud cannot say of a control plane. It is kept beside the keys and not in the record,
/// which may be lost without harm.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Charter {
    pub(crate) version: String,
    pub(crate) machines: u32,
    pub(crate) api_port: u16,
    pub(crate) pod_range: String,
    pub(crate) service_range: String,
    pub(crate) certificate_seconds: u64,
    pub(crate) snapshot_seconds: u64,
    /// The seat that has been chosen to go. A rerun goes on with it, whatever the file says by then.
    pub(crate) leaving: Option<SeatNumber>,
    /// From the snapshot that precedes another minor version, until the last machine has that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) moving: Option<Moving>,
    /// While a snapshot is being restored. Any run must go on with that, since the old members would
    /// otherwise come back as a second cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) restoring: Option<Restoring>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Moving {
    pub(crate) to: String,
    /// The seats from this one on have the new version.
    pub(crate) first_seat: SeatNumber,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Restoring {
    pub(crate) snapshot: String,
    /// The seat that is to be etcd's only member.
    pub(crate) seat: SeatNumber,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored<T> {
    format_version: u32,
    #[serde(flatten)]
    content: T,
}

impl Charter {
    pub(crate) fn minor(&self) -> Option<KubernetesVersion> {
        self.version.parse().ok().map(|it: Release| it.version)
    }

    pub(super) async fn read(vault: &Vault) -> Result<Option<Self>> {
        let Some(body) = vault.read(CHARTER).await? else {
            return Ok(None);
        };
        Self::parse(&body).map(Some).map_err(|mut error| {
            error.message = format!("{} {}", vault.url_of(CHARTER), error.message);
            error
        })
    }

    pub(super) async fn write(&self, vault: &Vault) -> Result<()> {
        let stored = Stored {
            format_version: FORMAT_VERSION,
            content: self,
        };
        let body = serde_json::to_vec_pretty(&stored).expect("it is plain data");
        vault.overwrite(CHARTER, body).await
    }

    fn parse(body: &[u8]) -> Result<Self> {
        let damaged = |error| {
            Error::invalid(format!("is damaged: {error}"))
                .remedy("Delete it, and the next apply writes it from the file.")
        };
        let stored: Stored<serde_json::Value> = serde_json::from_slice(body).map_err(damaged)?;
        if stored.format_version > FORMAT_VERSION {
            let message = format!("has format {}, from a later release", stored.format_version);
            return Err(Error::invalid(message).remedy("Use that release, or a newer one."));
        }
        serde_json::from_value(stored.content).map_err(damaged)
    }
}

/// Whether a machine may still initialise the cluster. Machines take only `new` for a yes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Age {
    New,
    Founded,
}

impl Age {
    pub(super) async fn read(vault: &Vault) -> Result<Option<Self>> {
        Ok(
            match vault.read_text(STATE).await?.as_deref().map(str::trim) {
                None => None,
                Some("new") => Some(Self::New),
                Some(_) => Some(Self::Founded),
            },
        )
    }

    /// Never changes what is there.
    pub(super) async fn declare(self, vault: &Vault) -> Result<()> {
        let word = match self {
            Self::New => "new\n",
            Self::Founded => "founded\n",
        };
        vault.create(STATE, word.into()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"formatVersion": 1, "version": "1.34", "machines": 3, "apiPort": 6443, "podRange": "10.244.0.0/16",
        "serviceRange": "10.96.0.0/16", "certificateSeconds": 31536000, "snapshotSeconds": 3600, "leaving": 2}"#;

    #[test]
    fn the_first_format_opens_and_a_later_one_is_refused() {
        let charter = Charter::parse(FORMAT_1.as_bytes()).unwrap();
        assert_eq!(
            (charter.machines, charter.leaving),
            (3, Some(SeatNumber(2)))
        );
        let error = Charter::parse(br#"{"formatVersion": 2}"#).unwrap_err();
        assert_eq!(error.message, "has format 2, from a later release");
    }
}
