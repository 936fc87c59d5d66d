//! Resource graph, planner, executor, cluster record and lease.
