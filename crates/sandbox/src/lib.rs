//! A rehearsal cloud that speaks the real wire protocols.

pub mod provider;
