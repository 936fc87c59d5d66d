//! What should exist, and what each part needs first.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{AnyDesired, Desired, Id, Key, Resource, Resources};

/// The resources that should exist. A resource can refer only to those added before it, so there
/// are no cycles.
pub struct Graph<C> {
    pub(crate) nodes: Vec<Node<C>>,
    pub(crate) spared: Vec<Key>,
}

type Describe<C> = dyn Fn(&Inputs<C>) -> Box<dyn AnyDesired<C>> + Send + Sync;

pub(crate) struct Node<C> {
    pub(crate) key: Key,
    pub(crate) pool: &'static str,
    pub(crate) edges: Vec<Edge>,
    describe: Arc<Describe<C>>,
}

/// Makes a step wait until another has come so far.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Edge {
    pub(crate) on: Key,
    pub(crate) until: Milestone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Milestone {
    /// The cloud has accepted the resource.
    Created,
    /// The step has succeeded.
    Done,
    /// The step has succeeded, failed or been skipped.
    Ended,
}

/// Refers to a resource of a [`Graph`].
#[derive(Debug, Clone)]
pub struct Handle<R>(Key, PhantomData<fn() -> R>);

impl<R> Handle<R> {
    /// The resource's key.
    pub fn key(&self) -> &Key {
        &self.0
    }
}

/// Gives a description the values of other resources. Each use makes an edge.
pub struct Inputs<'a, C> {
    resources: &'a Resources<C>,
    edges: RefCell<Vec<Edge>>,
}

impl<C> Default for Graph<C> {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            spared: Vec::new(),
        }
    }
}

impl<C: Send + Sync + 'static> Graph<C> {
    /// Adds a resource. `describe` runs now to find the edges, again when planning, and last when
    /// its inputs exist. It must use the same handles every time.
    pub fn add<D>(
        &mut self,
        name: impl Into<String>,
        describe: impl Fn(&Inputs<C>) -> D + Send + Sync + 'static,
    ) -> Handle<D::Resource>
    where
        D: Desired<Resource: Resource<Cloud = C>>,
    {
        let key = Key::of::<D::Resource>(name);
        let nothing = Resources::new();
        let inputs = Inputs::new(&nothing);
        describe(&inputs);
        self.nodes.push(Node {
            key: key.clone(),
            pool: D::Resource::POOL,
            edges: inputs.edges.into_inner(),
            describe: Arc::new(move |inputs| Box::new(describe(inputs))),
        });
        Handle(key, PhantomData)
    }

    /// Leaves a live resource as it is, although the graph does not describe it.
    pub fn spare(&mut self, key: Key) {
        self.spared.push(key);
    }

    /// Adds to `keys` whatever they need that does not exist yet, however indirectly.
    pub fn add_missing_inputs(&self, keys: &mut BTreeSet<Key>, exists: impl Fn(&Key) -> bool) {
        for node in self.nodes.iter().rev() {
            if keys.contains(&node.key) {
                let inputs = node.edges.iter().map(|edge| &edge.on);
                keys.extend(inputs.filter(|it| !exists(it)).cloned());
            }
        }
    }

    /// The keys of its resources, each after those that it needs.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.nodes.iter().map(|node| &node.key)
    }
}

impl<C: 'static> Node<C> {
    pub(crate) fn describe(&self, resources: &Resources<C>) -> Box<dyn AnyDesired<C>> {
        (self.describe)(&Inputs::new(resources))
    }
}

impl<C> Clone for Node<C> {
    fn clone(&self) -> Self {
        Self {
            key: self.key.clone(),
            pool: self.pool,
            edges: self.edges.clone(),
            describe: Arc::clone(&self.describe),
        }
    }
}

impl<'a, C: 'static> Inputs<'a, C> {
    pub(super) fn new(resources: &'a Resources<C>) -> Self {
        Self {
            resources,
            edges: RefCell::default(),
        }
    }

    /// The id of another resource.
    pub fn id<R: Resource>(&self, handle: &Handle<R>) -> Id<R> {
        self.get(handle)
            .map_or_else(|| Id::pending(&handle.0), |live| live.id().clone())
    }

    /// Another resource as it now is. While planning, one that is yet to be created is `None`.
    pub fn get<R: Resource>(&self, handle: &Handle<R>) -> Option<&'a R> {
        self.after(handle);
        self.resources.get(&handle.0).map(|live| live.as_kind())
    }

    /// Waits for another resource without using a value of it.
    pub fn after<R>(&self, handle: &Handle<R>) {
        self.wait(handle, Milestone::Done);
    }

    /// Waits only until the cloud has accepted another resource, not until that is ready.
    pub fn after_creation<R>(&self, handle: &Handle<R>) {
        self.wait(handle, Milestone::Created);
    }

    fn wait<R>(&self, handle: &Handle<R>, until: Milestone) {
        let on = handle.0.clone();
        self.edges.borrow_mut().push(Edge { on, until });
    }
}
