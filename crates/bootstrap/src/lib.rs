//! Renders the user data with which a machine joins an EKS cluster, and in [`kubeadm`] a self-managed one.
//!
//! Everything here is a pure function of a [`Node`], or of the [`Additions`] to what EKS writes.
//! A setting is either honoured or reported as a [`Problem`], and users' text reaches the machine as text.

mod additions;
mod bottlerocket;
mod cluster;
mod fingerprint;
pub mod kubeadm;
mod kubelet;
mod linux;
mod node;
mod problem;
mod registered;
mod secrets;
mod text;
mod user_data;
mod windows;

pub use additions::Additions;
pub use cluster::Cluster;
pub use node::{Format, Mount, Node, Settings, Taint};
pub use problem::{Problem, Setting};
pub use secrets::looks_secret;
pub use user_data::UserData;
