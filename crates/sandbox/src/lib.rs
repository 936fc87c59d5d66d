//! A rehearsal cloud that speaks the real wire protocols.

pub mod aws;
mod kubernetes;
pub mod provider;

pub use kubernetes::simulated::{SimulatedKubernetes, Unreachable};
