//! What exists, as read from the cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{BoxFuture, join_all};

use super::{AnyResource, Inputs, Key, Owner, Ownership, Resource, Resources};
use crate::record::LISTING_DELAY;
use crate::{Error, Fault, Pace, Result};

type Listing<C> = Vec<(Key, Ownership, Arc<dyn AnyResource<C>>)>;
type List<C> = for<'a> fn(&'a C) -> BoxFuture<'a, Result<Listing<C>>>;

/// The kinds to look for.
pub struct Catalogue<C> {
    kinds: Vec<(&'static str, List<C>)>,
}

/// The resources of one cluster at one moment.
pub struct Inventory<C> {
    pub(crate) ours: Resources<C>,
    pub(crate) foreign: Resources<C>,
    pub(crate) unreadable: BTreeMap<&'static str, Error>,
    owners: BTreeSet<Owner>,
}

impl<C> Default for Catalogue<C> {
    fn default() -> Self {
        Self { kinds: Vec::new() }
    }
}

impl<C: Send + Sync + 'static> Catalogue<C> {
    /// Adds a kind.
    #[must_use]
    pub fn with<R: Resource<Cloud = C>>(mut self) -> Self {
        self.kinds.push((R::KIND, |cloud| {
            Box::pin(async move {
                let listing = R::list(cloud).await?.into_iter().map(|found| {
                    let resource = Arc::new(found.resource) as Arc<dyn AnyResource<C>>;
                    (Key::of::<R>(found.name), found.ownership, resource)
                });
                Ok(listing.collect())
            })
        }));
        self
    }

    /// Keeps the kinds whose names pass the test.
    #[must_use]
    pub fn only(mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        self.kinds.retain(|(kind, _)| is_wanted(kind));
        self
    }

    /// Whether it has no kind.
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    /// Lists every kind once, concurrently. A kind that cannot be read is unknown, not absent.
    pub async fn observe(&self, cloud: &C) -> Inventory<C> {
        let listings = join_all(
            self.kinds
                .iter()
                .map(|(_, list)| list_steadily(*list, cloud)),
        )
        .await;
        let mut inventory = Inventory::default();
        let mut found = Vec::new();
        for ((kind, _), listing) in self.kinds.iter().zip(listings) {
            match listing {
                Ok(listing) => found.extend(listing),
                Err(error) => drop(inventory.unreadable.insert(kind, error)),
            }
        }
        inventory.file(found);
        inventory
    }
}

/// A listing that takes several calls can trip over a resource that goes meanwhile.
async fn list_steadily<C>(list: List<C>, cloud: &C) -> Result<Listing<C>> {
    let pace = Pace::retrying();
    loop {
        match list(cloud).await {
            Err(Error {
                fault: Fault::NotVisible | Fault::Throttled,
                ..
            }) if pace.waited() < LISTING_DELAY => {
                pace.pause().await;
            }
            listing => return listing,
        }
    }
}

impl<C> Default for Inventory<C> {
    fn default() -> Self {
        Self {
            ours: Resources::new(),
            foreign: Resources::new(),
            unreadable: BTreeMap::new(),
            owners: BTreeSet::new(),
        }
    }
}

impl<C> Clone for Inventory<C> {
    fn clone(&self) -> Self {
        Self {
            ours: self.ours.clone(),
            foreign: self.foreign.clone(),
            unreadable: self.unreadable.clone(),
            owners: self.owners.clone(),
        }
    }
}

impl<C: 'static> Inventory<C> {
    /// Two resources can share a key when a reply was lost. The one in use keeps it, and the other
    /// gets a key that no graph holds, so that it is planned for deletion.
    fn file(&mut self, mut found: Listing<C>) {
        let in_use: BTreeSet<String> = (found.iter())
            .flat_map(|(_, _, resource)| resource.uses())
            .map(str::to_owned)
            .collect();
        found
            .sort_by_cached_key(|(_, _, live)| (!in_use.contains(live.id()), live.id().to_owned()));
        for (mut key, ownership, resource) in found {
            let shelf = match ownership {
                Ownership::Foreign => &mut self.foreign,
                Ownership::LeftByCluster | Ownership::Borrowed => &mut self.ours,
                Ownership::Ours(owner) => {
                    self.owners.insert(owner);
                    &mut self.ours
                }
            };
            if shelf.contains_key(&key) {
                key.name = format!("{}~{}", key.name, resource.id());
            }
            shelf.insert(key, resource);
        }
    }

    /// Adds what another catalogue found. What is the cluster's already stays so.
    pub fn extend(&mut self, other: Self) {
        let is_known = |key: &Key, live: &Arc<dyn AnyResource<C>>| {
            self.ours.get(key).is_some_and(|it| it.id() == live.id())
        };
        let new = |found: Resources<C>| {
            Vec::from_iter(found.into_iter().filter(|(key, it)| !is_known(key, it)))
        };
        let (ours, foreign) = (new(other.ours), new(other.foreign));
        self.ours.extend(ours);
        self.foreign.extend(foreign);
        self.unreadable.extend(other.unreadable);
        self.owners.extend(other.owners);
    }

    /// Counts a resource as the cluster's, whatever its tags say, to see what would follow from that.
    pub fn suppose<R: Resource<Cloud = C>>(&mut self, name: &str, resource: R) {
        let key = Key::of::<R>(name);
        self.foreign.remove(&key);
        self.ours.insert(key, Arc::new(resource));
    }

    /// Notes that some of a kind could not be looked for, which makes the whole kind unknown.
    pub fn doubt(&mut self, kind: &'static str, error: Error) {
        self.unreadable.insert(kind, error);
    }

    /// Only the resources with these keys, with the duplicates of each. It costs no more for a
    /// large inventory than for a small one.
    pub fn part<'k>(&self, keys: impl IntoIterator<Item = &'k Key>) -> Self {
        let mut part = Self {
            unreadable: self.unreadable.clone(),
            ..Self::default()
        };
        for key in keys {
            for (from, to) in [
                (&self.ours, &mut part.ours),
                (&self.foreign, &mut part.foreign),
            ] {
                // `@` marks a variant of a key, and `~` a duplicate.
                let related = ["@", "~"].map(|mark| Key::new(&key.kind, key.name.clone() + mark));
                let related = related.iter().flat_map(|start| {
                    from.range(start..).take_while(|(it, _)| {
                        it.kind == start.kind && it.name.starts_with(&start.name)
                    })
                });
                let found = related.chain(from.get_key_value(key));
                to.extend(found.map(|(key, live)| (key.clone(), Arc::clone(live))));
            }
        }
        part
    }

    /// Adds what software in the cluster manages. Its tags name no owner of this inventory's, and
    /// whatever of it was listed here as someone else's is so no longer.
    pub fn absorb(&mut self, other: Self) {
        let ids = BTreeSet::from_iter(other.ours.values().map(|it| it.id()));
        self.foreign.retain(|_, it| !ids.contains(it.id()));
        self.unreadable.extend(other.unreadable);
        for (key, live) in other.ours {
            self.ours.entry(key).or_insert(live);
        }
    }

    /// The cluster's `R` called `name`.
    pub fn get<R: Resource<Cloud = C>>(&self, name: &str) -> Option<&R> {
        let live = self.ours.get(&Key::of::<R>(name))?;
        Some(live.as_kind())
    }

    /// Someone else's `R` called `name`.
    pub fn get_foreign<R: Resource<Cloud = C>>(&self, name: &str) -> Option<&R> {
        let live = self.foreign.get(&Key::of::<R>(name))?;
        Some(live.as_kind())
    }

    /// Every `R` of the cluster, with its name.
    pub fn all<R: Resource<Cloud = C>>(&self) -> impl Iterator<Item = (&str, &R)> {
        (self.ours.iter())
            .filter(|(key, _)| key.kind == R::KIND)
            .map(|(key, live)| (key.name.as_str(), live.as_kind()))
    }

    /// Every `R` of someone else's, with its name.
    pub fn all_foreign<R: Resource<Cloud = C>>(&self) -> impl Iterator<Item = (&str, &R)> {
        (self.foreign.iter())
            .filter(|(key, _)| key.kind == R::KIND)
            .map(|(key, live)| (key.name.as_str(), live.as_kind()))
    }

    /// Lets a description be run on what exists now, outside any graph.
    pub fn as_inputs(&self) -> Inputs<'_, C> {
        Inputs::new(&self.ours)
    }

    /// The keys of the cluster's resources.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.ours.keys()
    }

    /// The same, each with the cloud's name for the resource.
    pub fn ids(&self) -> impl Iterator<Item = (&Key, &str)> {
        self.ours.iter().map(|(key, live)| (key, live.id()))
    }

    /// Whether the cluster has a resource with this key.
    pub fn contains(&self, key: &Key) -> bool {
        self.ours.contains_key(key)
    }

    /// Whether someone else's resource has this key.
    pub fn is_foreign(&self, key: &Key) -> bool {
        self.foreign.contains_key(key)
    }

    /// Why a kind could not be listed, if it could not.
    pub fn error_reading(&self, kind: &str) -> Option<&Error> {
        self.unreadable.get(kind)
    }

    /// Why kinds could not be listed.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.unreadable.values()
    }

    /// The owners named in the resources' tags. A sound cluster has one.
    pub fn owners(&self) -> &BTreeSet<Owner> {
        &self.owners
    }
}
