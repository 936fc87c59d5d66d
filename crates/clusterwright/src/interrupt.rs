//! Ctrl-C, and the signal that CI systems stop a job with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output;

/// Ends the process at once while it only reads. Once it may hold a lease, the first signal asks
/// the run to stop and free it, and only a second one ends the process.
#[derive(Clone, Default)]
pub(crate) struct Interrupt {
    pub(crate) token: CancellationToken,
    is_writing: Arc<AtomicBool>,
}

impl Interrupt {
    pub(crate) fn listen() -> Self {
        let interrupt = Self::default();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let Ok(mut signals) = signal(kind) else {
                continue;
            };
            let interrupt = interrupt.clone();
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    interrupt.receive();
                }
            });
        }
        interrupt
    }

    pub(crate) fn begin_writing(&self) {
        self.is_writing.store(true, Ordering::SeqCst);
    }

    pub(crate) fn end_writing(&self) {
        self.is_writing.store(false, Ordering::SeqCst);
    }

    fn receive(&self) {
        if self.token.is_cancelled() || !self.is_writing.load(Ordering::SeqCst) {
            output::say("\nInterrupted.");
            std::process::exit(1);
        }
        self.token.cancel();
    }
}
