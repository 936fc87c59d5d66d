//! The files users write: reading, defaults and validation.
//!
//! [`read_sources`] turns paths into text and [`load`] turns text into a [`Spec`], or into every
//! problem that can be found without a cloud. On the way, `yaml` builds a tree that remembers
//! where each value was written, `kind` picks each document's format, and that format's module
//! (`eksctl`) takes its fields from the tree through `reader`, checking them against `rules`.

mod diagnostic;
mod eksctl;
mod kind;
mod load;
mod model;
mod reader;
mod rules;
mod source;
mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use load::{Spec, check_cluster_name, check_region, identify, load};
pub use model::*;
pub use source::{Source, read_sources};
