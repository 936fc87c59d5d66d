//! The use cases: plan, apply, destroy, status.
