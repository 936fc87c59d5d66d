//! References that hold whether or not a resource is ours.

use clusterwright_engine::{Handle, Id, Inputs, Resource};

use crate::Aws;

/// A resource of the graph, or one that the cluster only uses.
#[derive(Clone)]
pub(crate) enum Link<R> {
    Ours(Handle<R>),
    Existing(Id<R>),
}

impl<R: Resource> Link<R> {
    pub(crate) fn id(&self, inputs: &Inputs<Aws>) -> Id<R> {
        match self {
            Self::Ours(handle) => inputs.id(handle),
            Self::Existing(id) => id.clone(),
        }
    }
}
