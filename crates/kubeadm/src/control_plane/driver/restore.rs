//! Starting etcd again from a snapshot, on a new seat.
//!
//! The old members are stopped first, so that two clusters never serve at once. Their disks stay until
//! the new one works, so a restore that fails loses nothing.

use clusterwright_engine::{Error, Pace, Result};
use futures::future::try_join_all;
use tokio::time::Instant;

use super::Driver;
use crate::Cloud;
use crate::control_plane::charter::Restoring;
use crate::control_plane::condition::Condition;
use crate::control_plane::{Charter, Seat, SeatNumber};

impl<C: Cloud> Driver<'_, C> {
    pub(super) async fn restore_if_due(&mut self) -> Result<()> {
        let (unfinished, asked) = (self.charter().restoring, self.spec.snapshot.as_ref());
        let restoring = match (unfinished, self.spec.snapshot_due(&self.state)) {
            (Some(unfinished), _) if asked.is_none_or(|it| *it == unfinished.snapshot) => {
                unfinished
            }
            (None, None) => return Ok(()),
            _ => Restoring {
                snapshot: asked.cloned().unwrap_or_default(),
                seat: self.state.next_seat(),
            },
        };
        let number = restoring.seat;
        self.write_charter(Charter {
            restoring: Some(restoring),
            ..self.charter()
        })
        .await?;
        try_join_all(Vec::from_iter(
            self.others(number).map(|it| self.vacate(it)),
        ))
        .await?;
        if let Err(failure) = self.start_alone(number).await? {
            self.remove_seat(self.state.seat(number)).await?;
            self.write_charter(Charter {
                restoring: None,
                ..self.charter()
            })
            .await?;
            return Err(Error::invalid(format!("the snapshot was not restored, as {number} {failure}")).remedy(
                "etcd's old disks are as they were. Try again, or bring the old machines back with `apply`.",
            ));
        }
        try_join_all(Vec::from_iter(
            self.others(number).map(|it| self.remove_seat(it)),
        ))
        .await?;
        self.write_charter(self.spec.charter.clone()).await?;
        self.read().await
    }

    fn others(&self, number: SeatNumber) -> impl Iterator<Item = &Seat> {
        self.state
            .seats
            .iter()
            .filter(move |it| it.number != number)
    }

    /// The inner error is the state in which its machine has ended.
    async fn start_alone(&mut self, number: SeatNumber) -> Result<Result<(), Condition>> {
        let pace = Pace::polling();
        self.quiet_since = Instant::now();
        loop {
            self.read().await?;
            let found = self
                .state
                .seats
                .iter()
                .find(|it| it.number == number)
                .cloned();
            let seat = found.unwrap_or_else(|| Seat::unmade(number, self.spec.zones[0].clone()));
            match self.condition(&seat) {
                Condition::Healthy => return Ok(Ok(())),
                Condition::Vacant | Condition::Unfinished => self.launch(&seat).await?,
                Condition::Down => self.rebuild(&seat).await?,
                failure @ Condition::Failed(_) => return Ok(Err(failure)),
                failure
                    if pace.waited() >= 2 * self.step.cloud().campaign().policy().join_timeout =>
                {
                    return Ok(Err(failure));
                }
                _ => {
                    self.say_what_is_awaited(number);
                    pace.pause().await;
                }
            }
        }
    }
}
