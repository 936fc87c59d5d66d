//! Makes a Kubernetes cluster match a file, for its whole life.
fn main() {}
