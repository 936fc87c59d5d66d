//! Lets resources of different kinds share one collection.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Desired, Key, Ownership, Removal, Resource};
use crate::plan::Difference;
use crate::{Claims, Diff, Edits, Result, Step};

/// Live resources by key.
pub(crate) type Resources<C> = BTreeMap<Key, Arc<dyn AnyResource<C>>>;

#[async_trait]
pub(crate) trait AnyResource<C>: Any + Send + Sync {
    fn id(&self) -> &str;
    fn uses(&self) -> Vec<&str>;
    fn outlives(&self) -> &'static [&'static str];
    fn removal(&self) -> Removal;
    fn boxed(&self) -> Box<dyn AnyResource<C>>;
    async fn delete(&self, step: &Step<C>) -> Result<()>;
}

impl<C: 'static> dyn AnyResource<C> {
    pub(crate) fn as_kind<R: Resource>(&self) -> &R {
        let any: &dyn Any = self;
        any.downcast_ref().expect("a key's kind names one type")
    }
}

#[async_trait]
impl<R: Resource> AnyResource<R::Cloud> for R {
    fn id(&self) -> &str {
        Resource::id(self).as_str()
    }

    fn uses(&self) -> Vec<&str> {
        Resource::uses(self)
    }

    fn outlives(&self) -> &'static [&'static str] {
        R::OUTLIVES
    }

    fn removal(&self) -> Removal {
        Resource::removal(self)
    }

    fn boxed(&self) -> Box<dyn AnyResource<R::Cloud>> {
        Box::new(self.clone())
    }

    async fn delete(&self, step: &Step<R::Cloud>) -> Result<()> {
        Resource::delete(self, step).await
    }
}

#[async_trait]
pub(crate) trait AnyDesired<C>: Send + Sync {
    fn listed_late(&self) -> bool;
    fn diff(&self, live: Option<&dyn AnyResource<C>>, claimed: &Claims) -> Difference;
    /// Reads the step's resource afresh.
    async fn find(&self, step: &Step<C>) -> Result<Option<Box<dyn AnyResource<C>>>>;
    async fn create(&self, step: &Step<C>) -> Result<Box<dyn AnyResource<C>>>;
    async fn update(
        &self,
        step: &Step<C>,
        live: &mut dyn AnyResource<C>,
        edits: &Edits,
    ) -> Result<()>;
}

#[async_trait]
impl<C, D> AnyDesired<C> for D
where
    C: Send + Sync + 'static,
    D: Desired<Resource: Resource<Cloud = C>>,
{
    fn listed_late(&self) -> bool {
        D::LISTED_LATE
    }

    fn diff(&self, live: Option<&dyn AnyResource<C>>, claimed: &Claims) -> Difference {
        let mut diff = Diff::new(live.map(|live| live.as_kind()), claimed);
        Desired::diff(self, &mut diff);
        diff.finish()
    }

    async fn find(&self, step: &Step<C>) -> Result<Option<Box<dyn AnyResource<C>>>> {
        let listing = D::Resource::list(step.cloud()).await?;
        Ok(listing
            .into_iter()
            .find(|found| found.name == step.key().name && found.ownership != Ownership::Foreign)
            .map(|found| Box::new(found.resource) as _))
    }

    async fn create(&self, step: &Step<C>) -> Result<Box<dyn AnyResource<C>>> {
        Ok(Box::new(Desired::create(self, step).await?))
    }

    async fn update(
        &self,
        step: &Step<C>,
        live: &mut dyn AnyResource<C>,
        edits: &Edits,
    ) -> Result<()> {
        let live: &mut dyn Any = live;
        let live = live.downcast_mut().expect("a key's kind names one type");
        Desired::update(self, step, live, edits).await
    }
}
