//! Time of day, and the rhythm of polls.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// Tells the time of day. Waits always use tokio's timer, which a test can pause.
#[derive(Debug, Clone, Copy)]
pub struct Clock(Option<(Timestamp, Instant)>);

impl Clock {
    /// The machine's clock.
    pub const SYSTEM: Self = Self(None);

    /// A clock that shows `now` and then follows tokio's timer.
    pub fn starting_at(now: Timestamp) -> Self {
        Self(Some((now, Instant::now())))
    }

    /// The current time.
    pub fn now(&self) -> Timestamp {
        match self.0 {
            None => Timestamp::now(),
            Some((epoch, started)) => epoch + started.elapsed(),
        }
    }
}

/// Spaces out repeated calls, with pauses that grow with the time already waited.
#[derive(Debug)]
pub struct Pace {
    started: Instant,
    divisor: u32,
}

impl Pace {
    const QUICKEST: Duration = Duration::from_millis(250);
    const USUAL: Duration = Duration::from_secs(1);
    const SLOWEST: Duration = Duration::from_secs(15);

    /// For reading a status. A long wait ends at most a thirtieth later than the event.
    pub fn polling() -> Self {
        Self::new(30)
    }

    /// For repeating a refused call, which costs more than a read.
    pub fn retrying() -> Self {
        Self::new(4)
    }

    fn new(divisor: u32) -> Self {
        Self {
            started: Instant::now(),
            divisor,
        }
    }

    /// How long the wait has lasted.
    pub fn waited(&self) -> Duration {
        self.started.elapsed()
    }

    /// Sleeps until the next call is due.
    pub async fn pause(&self) {
        let waited = self.waited();
        let floor = waited.clamp(Self::QUICKEST, Self::USUAL);
        tokio::time::sleep((waited / self.divisor).clamp(floor, Self::SLOWEST)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_long_wait_overshoots_little_and_polls_sparingly() {
        for seconds in [60, 540, 3600] {
            let event = Duration::from_secs(seconds);
            let pace = Pace::polling();
            let mut polls = 0;
            while pace.waited() < event {
                pace.pause().await;
                polls += 1;
            }
            assert!(pace.waited() <= event + event / 30);
            assert!(polls <= 90 + seconds / 15, "{polls} polls in {seconds} s");
        }
    }
}
