//! The sandbox's Kubernetes clusters, on a scripted cloud.

mod cloud;
mod simulated;
