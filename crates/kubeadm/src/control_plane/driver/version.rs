//! What comes before and after the replacement that brings another minor version.

use clusterwright_engine::{Error, Fault, Result};
use clusterwright_spec::KubernetesVersion;

use super::{Driver, ensure_done};
use crate::Cloud;
use crate::control_plane::charter::Moving;
use crate::control_plane::report::Order;
use crate::control_plane::{Age, Charter};

const SNAPSHOT_PREFIX: &str = "upgrade-from-";

/// The version of the cluster in a snapshot, if an upgrade took it.
pub fn version_in_snapshot(name: &str) -> Option<KubernetesVersion> {
    name.strip_prefix(SNAPSHOT_PREFIX)?.parse().ok()
}

impl<C: Cloud> Driver<'_, C> {
    /// Takes the snapshot once, while every machine still has the old version.
    pub(super) async fn prepare_to_move(&mut self) -> Result<()> {
        let charter = self.charter();
        let Some((from, to)) = charter.minor().zip(self.spec.charter.minor()) else {
            return Ok(());
        };
        if from == to || charter.moving.is_some() || self.state.age != Some(Age::Founded) {
            return Ok(());
        }
        if from.next() != to {
            return Err(Error::invalid(format!(
                "it runs {from}, and cannot move straight to {to}"
            ))
            .remedy("Run the command again to see what it needs now."));
        }
        self.step.progress("taking a snapshot of etcd");
        self.order_any(
            &Order::Snapshot(format!("{SNAPSHOT_PREFIX}{from}")),
            "take a snapshot of etcd",
        )
        .await?;
        let moving = Moving {
            to: to.to_string(),
            first_seat: self.state.next_seat(),
        };
        self.write_charter(Charter {
            moving: Some(moving),
            ..charter
        })
        .await
    }

    /// kube-proxy may not be newer than any API server, so it follows the last of them.
    pub(super) async fn finish_moving(&self) -> Result<()> {
        if self.charter().moving.is_some() {
            self.step.progress("updating kube-proxy and CoreDNS");
            self.order_any(&Order::Publish, "update kube-proxy and CoreDNS")
                .await?;
        }
        Ok(())
    }

    async fn order_any(&self, order: &Order, deed: &str) -> Result<()> {
        let Some(seat) = self.witnesses().first().copied() else {
            return Err(Error::new(Fault::Invalid, format!("no machine is well enough to {deed}"))
                .remedy("Mend the control plane with `apply --only control-plane/NAME`, and run the command again."));
        };
        ensure_done(self.order(seat, order).await?, seat, deed)
    }
}
