//! The engine against a cloud of one kind, and the formats that it stores.

mod execution;
mod stored;
mod toy;
