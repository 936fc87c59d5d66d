//! Reading one's own writes from a service that is only eventually consistent.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::{Pace, Result};

/// How long an answer that seems out of date is doubted. Chosen, as no cloud states a bound.
pub const READ_LAG: Duration = Duration::from_secs(20);

/// What a run has lately written to one thing, which is read as a `T`. Clones share their notes.
pub struct OwnWrites<T>(Arc<Mutex<HashMap<String, Write<T>>>>);

struct Write<T> {
    made: Instant,
    is_shown_by: Box<dyn Fn(&T) -> bool + Send>,
}

impl<T> OwnWrites<T> {
    /// Notes a write in place of any earlier one on the same subject. One that failed is noted
    /// too, since it may have taken effect.
    pub fn note(&self, subject: &str, is_shown_by: impl Fn(&T) -> bool + Send + 'static) {
        let write = Write {
            made: Instant::now(),
            is_shown_by: Box::new(is_shown_by),
        };
        self.lock().insert(subject.to_owned(), write);
    }

    /// Asks until the answer shows every write of the last [`READ_LAG`]. An older one that does
    /// not show has failed, or someone has undone it.
    pub async fn read<F: Future<Output = Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        let pace = Pace::retrying();
        loop {
            let answer = ask().await?;
            if self.are_shown_by(&answer) {
                return Ok(answer);
            }
            pace.pause().await;
        }
    }

    fn are_shown_by(&self, answer: &T) -> bool {
        let mut writes = self.lock();
        writes.retain(|_, it| it.made.elapsed() < READ_LAG);
        writes.values().all(|it| (it.is_shown_by)(answer))
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Write<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Default for OwnWrites<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for OwnWrites<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for OwnWrites<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.lock().keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A size that reads as 2 until `lag` has passed, and as 3 from then on.
    async fn read_size(writes: &OwnWrites<u32>, lag: Duration) -> u32 {
        let began = Instant::now();
        let ask = || async { Ok(if began.elapsed() < lag { 2 } else { 3 }) };
        writes.read(ask).await.unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn an_answer_is_believed_once_it_shows_the_last_write() {
        let writes = OwnWrites::default();
        assert_eq!(read_size(&writes, READ_LAG / 2).await, 2);
        writes.note("size", |size| *size == 2);
        writes.clone().note("size", |size| *size == 3);
        assert_eq!(read_size(&writes, READ_LAG / 2).await, 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_never_shows_is_given_up() {
        let writes = OwnWrites::default();
        writes.note("size", |size| *size == 3);
        assert_eq!(read_size(&writes, READ_LAG * 2).await, 2);
    }
}
