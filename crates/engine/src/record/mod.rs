//! The little that the cloud cannot tell us: leases, intents, pinned choices and history.

mod file_store;
mod format;
mod host;
mod lease;
mod records;
mod store;

pub use file_store::FileStore;
pub(crate) use format::LISTING_DELAY;
pub use format::{Document, Holder, Outcome, Record, Revision, RevisionDetail};
pub use host::{Host, LocalHost};
pub use lease::Lease;
pub use records::Records;
pub use store::{Store, Version};
