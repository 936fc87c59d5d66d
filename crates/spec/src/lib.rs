//! The files users write: reading, defaults and validation.
//!
//! [`read_sources`] turns paths into text and [`load_any`] turns that into a spec, or into every
//! problem that can be found without a cloud. On the way, `yaml` builds a tree that remembers
//! where each value was written, `kind` picks each document's format, and that format's module
//! (`eksctl`, `instance_group`, `kubeadm`, `platform` or `rollout`) takes its fields from the tree through
//! `reader`, checking them against `rules`. What the formats of node groups have in common is in
//! `group`. Each format lists its fields in a `fields.yaml`, from which [`json_schema()`] is made.

mod diagnostic;
mod eksctl;
mod group;
mod instance_group;
mod json_schema;
mod kind;
mod kubeadm;
mod load;
mod model;
mod platform;
mod reader;
mod reference;
mod rollout;
mod rules;
mod source;
mod starter;
mod yaml;

pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use eksctl::{read_config, write_config};
pub use group::tags::is_portable_tag;
pub use instance_group::{PROVISIONERS, structural_schema};
pub use json_schema::json_schema;
pub use load::{
    AnySpec, ClusterIdentity, Hosting, NamedDocument, Spec, check_cluster_name, check_fragment,
    check_gce_region, check_kubeadm_name, check_project, check_region, documents, identify,
    identify_any, load, load_any, load_any_partial, load_instance_group, load_lone_platform,
    load_partial, named_cluster, with_version,
};
pub use model::*;
pub use platform::{
    Chart, ChartSource, Manifest, Output, OutputSource, Platform, PlatformStep, Resolver, Secret,
    SecretSource, Unresolved, fill_text,
};
pub use reference::field_reference;
pub use source::{Source, read_sources};
pub use starter::{kubeadm_starter, starter};
pub use yaml::{Scalars, parse_value};
