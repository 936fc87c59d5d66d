//! Simulated machines for self-managed clusters: a model of what their script does.
//!
//! Each cloud has a `world` of machines, which `start` by founding, joining or resuming a `cluster`,
//! and whose `keeper` then answers through the bucket. Nothing runs in the background: each use first
//! plays what has happened since the last.

mod authority;
mod cluster;
mod durations;
mod etcd;
pub(crate) mod forwarder;
mod header;
mod hooks;
mod keeper;
mod machine;
mod node;
mod provider;
mod routing;
mod schedule;
mod skew;
mod snapshot;
mod start;
#[cfg(test)]
mod tests;
mod world;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

pub use self::etcd::Member;
use self::world::World;
use crate::site::Compute;

/// How the machines behave.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// Divides the time that machines take, but not the lifetimes that their script sets.
    pub speed: f64,
    /// The time when they are made. From then on they follow tokio's clock, paused or not.
    pub epoch: SystemTime,
    /// The address that the user connects from, as for [`Balancer::admits_operator`].
    ///
    /// [`Balancer::admits_operator`]: crate::site::Balancer::admits_operator
    pub operator: Option<Ipv4Addr>,
}

/// The self-managed machines of some clouds. Clones share them.
#[derive(Clone)]
pub struct SimulatedMachines {
    epoch: Duration,
    started: Instant,
    worlds: Arc<Mutex<Vec<World>>>,
}

impl SimulatedMachines {
    /// Follows the machines of these clouds.
    pub fn new(clouds: Vec<Arc<dyn Compute>>, settings: Settings) -> Self {
        let epoch = settings.epoch.duration_since(SystemTime::UNIX_EPOCH);
        let epoch = epoch.unwrap_or_default();
        let worlds = clouds.into_iter().enumerate();
        let worlds = worlds.map(|(number, cloud)| World::new(number, cloud, settings, epoch));
        Self {
            epoch,
            started: Instant::now(),
            worlds: Arc::new(Mutex::new(worlds.collect())),
        }
    }

    /// Makes each founder wait for word that its cluster's real programs have started.
    pub(crate) fn awaiting_programs(self) -> Self {
        for world in self.lock().iter_mut() {
            world.awaits_programs = true;
        }
        self
    }

    /// Lets the machines move on. Call it before each call to a cloud and each use of its hooks: a
    /// cloud does not say when it changed, so a change counts from the last look at it.
    pub fn sync(&self) {
        drop(self.synced());
    }

    /// Looks only at the clouds that have gone without a look for a while.
    fn synced(&self) -> MutexGuard<'_, Vec<World>> {
        self.advance(World::is_behind)
    }

    fn up_to_date(&self) -> MutexGuard<'_, Vec<World>> {
        self.advance(|_, _| true)
    }

    fn advance(&self, is_due: impl Fn(&World, Duration) -> bool) -> MutexGuard<'_, Vec<World>> {
        let mut worlds = self.lock();
        let now = self.epoch + self.started.elapsed();
        for world in worlds.iter_mut().filter(|world| is_due(world, now)) {
            world.advance_to(now);
        }
        worlds
    }

    fn lock(&self) -> MutexGuard<'_, Vec<World>> {
        self.worlds.lock().expect("no earlier call has panicked")
    }
}
