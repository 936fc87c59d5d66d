//! AWS resource kinds, and the graph of an EKS cluster.
