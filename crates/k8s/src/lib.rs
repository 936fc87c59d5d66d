//! Nodes, eviction and kubeconfig files.

mod client;
mod drain;
mod error;
mod exposure;
mod kubeconfig;
mod nodes;

pub use client::{Endpoint, Kubernetes, Route, Tokens, Transport};
pub use drain::Budgets;
pub use kubeconfig::{Kubeconfig, KubeconfigEntry};
pub use nodes::Node;
