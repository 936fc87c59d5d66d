//! One cloud's machines, and how they move through time.
//!
//! Only what can change something is played as an event. What merely recurs, such as a report or a
//! try that failed last time for a reason that still holds, is counted up before the next event.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cluster::Cluster;
use super::header::Header;
use super::machine::{Data, Machine};
use super::{Settings, durations};
use crate::site::{Compute, Image, Instance, Site};

/// How long a cloud may go without a look, with machines and without.
const LOOK: Duration = Duration::from_secs(1);
const IDLE_LOOK: Duration = Duration::from_secs(15);

pub(super) struct World {
    /// Tells its clusters' ids from those of other clouds.
    pub(super) number: usize,
    pub(super) cloud: Arc<dyn Compute>,
    pub(super) settings: Settings,
    pub(super) awaits_programs: bool,
    /// The time since 1970.
    pub(super) clock: Duration,
    pub(super) site: Site,
    /// By instance id. A machine is taken out while it acts.
    pub(super) machines: BTreeMap<String, Machine>,
    /// Why each of the other running instances does nothing.
    pub(super) idle: BTreeMap<String, String>,
    /// All that there have been, oldest first.
    pub(super) clusters: Vec<Cluster>,
    /// By disk id. The other disks are empty.
    pub(super) disks: BTreeMap<String, Data>,
    /// When the passing of time alone next changes something.
    deadline: Option<Duration>,
}

impl World {
    pub(super) fn new(
        number: usize,
        cloud: Arc<dyn Compute>,
        settings: Settings,
        clock: Duration,
    ) -> Self {
        Self {
            number,
            cloud,
            settings,
            awaits_programs: false,
            clock,
            site: Site::default(),
            machines: BTreeMap::new(),
            idle: BTreeMap::new(),
            clusters: Vec::new(),
            disks: BTreeMap::new(),
            deadline: None,
        }
    }

    pub(super) fn scaled(&self, duration: Duration) -> Duration {
        duration.div_f64(self.settings.speed)
    }

    pub(super) fn is_behind(&self, now: Duration) -> bool {
        let is_idle = self.machines.is_empty() && self.disks.is_empty();
        now >= self.clock + self.scaled(if is_idle { IDLE_LOOK } else { LOOK })
    }

    pub(super) fn advance_to(&mut self, now: Duration) {
        let site = self.cloud.site();
        if site != self.site {
            self.follow(site);
            self.assess();
        }
        // The bucket and its policy may have changed too, but cannot again before `now`.
        for machine in self.machines.values_mut() {
            machine.tries.is_stuck = false;
            if let Some(keeper) = &mut machine.keeper {
                keeper.has_polled = false;
            }
        }
        // The next token may be what a worker waits for. Later ones are no better.
        let mut renewal = self.machines.values().filter_map(Machine::next_token).min();
        loop {
            let event = self.next_event().into_iter().chain(renewal).min();
            let event = event.filter(|at| *at <= now);
            self.clock = self.clock.max(event.unwrap_or(now));
            self.each_machine(|world, machine| {
                world.count_failures(machine);
                world.keep_house(machine);
            });
            if event.is_none() {
                return;
            }
            if renewal.take_if(|at| *at <= self.clock).is_some() {
                self.assess();
            }
            self.play_events();
        }
    }

    /// Works out what follows from a change: quorums, API servers, balancers' health and Nodes.
    pub(super) fn assess(&mut self) {
        let now = self.clock;
        for (index, cluster) in self.clusters.iter_mut().enumerate() {
            let running = self.machines.values().filter_map(|machine| {
                let data = &machine.taken_seat(now)?.data;
                (data.cluster == index).then_some((&*data.member, &machine.instance))
            });
            cluster.is_gone = !self.disks.values().any(|data| data.cluster == index);
            cluster.etcd.elect(&running.collect());
            cluster.note_quorum(now);
        }
        for machine in self.machines.values_mut() {
            let data = machine.taken_seat(now).map(|seat| &seat.data);
            machine.serves = machine.listens_on(machine.header.api_port)
                && data.is_some_and(|it| self.clusters[it.cluster].etcd.is_healthy(&it.member));
            machine.tries.is_stuck = false;
        }
        self.assess_versions();
        self.report_health();
        self.assess_nodes();
        let deadlines = self.machines.values().flat_map(|machine| {
            let expiry = machine.seat.as_ref().map(|seat| seat.certificates_expire);
            machine
                .node
                .iter()
                .flat_map(|it| it.deadlines())
                .chain(expiry)
        });
        self.deadline = deadlines.filter(|at| *at > now).min();
    }

    fn next_event(&self) -> Option<Duration> {
        let awake = self.machines.values().filter(|machine| machine.is_awake());
        let events = awake.flat_map(|machine| [machine.next_try(), machine.next_poll()]);
        events.chain([self.deadline]).flatten().min()
    }

    fn play_events(&mut self) {
        let now = self.clock;
        let is_due = |event: Option<Duration>| event.is_some_and(|at| at <= now);
        if is_due(self.deadline) {
            self.assess();
        }
        for id in Vec::from_iter(self.machines.keys().cloned()) {
            let has_acted = self.with_machine(&id, |world, machine| {
                let has_moved = is_due(machine.next_try()) && world.try_to_start(machine);
                let has_obeyed = is_due(machine.next_poll()) && world.look_for_order(machine);
                has_moved || has_obeyed
            });
            if has_acted == Some(true) {
                self.assess();
            }
        }
    }

    fn each_machine(&mut self, act: impl Fn(&mut Self, &mut Machine)) {
        for id in Vec::from_iter(self.machines.keys().cloned()) {
            self.with_machine(&id, &act);
        }
    }

    /// Lets a machine act, if it is awake.
    fn with_machine<T>(
        &mut self,
        id: &str,
        act: impl FnOnce(&mut Self, &mut Machine) -> T,
    ) -> Option<T> {
        let (id, mut machine) = self.machines.remove_entry(id)?;
        let outcome = machine.is_awake().then(|| act(self, &mut machine));
        self.machines.insert(id, machine);
        outcome
    }

    fn follow(&mut self, site: Site) {
        self.disks.retain(|id, _| site.disks.contains(id));
        self.idle.clear();
        let mut earlier = std::mem::take(&mut self.machines);
        for instance in &site.instances {
            let machine = match earlier.remove(&instance.id) {
                Some(mut machine) => {
                    machine.instance = instance.clone();
                    machine.restarts += u32::from(std::mem::take(&mut machine.is_stopped));
                    Ok(machine)
                }
                None => self.boot(instance),
            };
            match machine {
                Ok(machine) => drop(self.machines.insert(instance.id.clone(), machine)),
                Err(reason) => drop(self.idle.insert(instance.id.clone(), reason)),
            }
        }
        for (id, mut machine) in earlier.extract_if(.., |id, _| site.stopped.contains(id)) {
            machine.is_stopped = true;
            self.machines.insert(id, machine);
        }
        self.site = site;
    }

    fn boot(&self, instance: &Instance) -> Result<Machine, String> {
        if instance.image == Image::Inert {
            return Err("its image runs no script".into());
        }
        let header = Header::parse(&instance.script)?;
        let booted = self.clock + self.scaled(durations::BOOT);
        Ok(Machine::new(
            self.cloud.clone(),
            instance.clone(),
            header,
            booted,
        ))
    }
}
