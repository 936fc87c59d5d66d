//! The files users write: reading, defaults and validation.

mod model;

pub use model::*;
