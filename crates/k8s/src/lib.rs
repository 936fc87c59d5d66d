//! Nodes, eviction and kubeconfig files.
