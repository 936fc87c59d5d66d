//! How a machine becomes a node: it founds, joins, resumes or restores, and tries again until that works.

use std::time::Duration;

use super::authority::Authority;
use super::cluster::{Cluster, ID_PREFIX};
use super::header::ControlPlane;
use super::machine::{Data, Machine, Seat};
use super::node::Node;
use super::schedule::take_turns;
use super::world::World;
use super::{durations, etcd};
use crate::site::{Image, Vendor};

const REMOVED: &str = "etcd: the member has been permanently removed from the cluster";

#[derive(Default)]
pub(super) struct Tries {
    pub(super) failures: u64,
    pub(super) error: Option<String>,
    /// Whether the last try failed, and nothing has changed since.
    pub(super) is_stuck: bool,
    next: Duration,
    has_installed: bool,
    is_joining: bool,
}

impl From<Duration> for Tries {
    fn from(first: Duration) -> Self {
        Self {
            next: first,
            ..Self::default()
        }
    }
}

enum Progress {
    /// A step has begun that takes this long.
    Busy(Duration),
    /// The machine is a node of this cluster.
    Joined(usize),
}

impl Machine {
    pub(super) fn next_try(&self) -> Option<Duration> {
        (self.is_starting() && !self.tries.is_stuck).then_some(self.tries.next)
    }
}

impl World {
    /// Takes the machine's next step, and says whether that changed anything for others.
    pub(super) fn try_to_start(&mut self, machine: &mut Machine) -> bool {
        match self.step(machine) {
            Ok(Progress::Busy(time)) => machine.tries.next = self.clock + self.scaled(time),
            Ok(Progress::Joined(cluster)) => {
                let networked = self.clock + self.scaled(durations::NETWORK_START);
                machine.node = Some(Node::new(cluster, networked));
                machine.say("joined the cluster");
                machine.start_keeper(self.clock);
            }
            Err(error) => {
                machine.say(&error);
                machine.tries.error = Some(error);
                machine.tries.next = self.clock;
                machine.tries.is_joining = false;
                machine.tries.is_stuck = true;
                self.count_failures(machine);
            }
        }
        !machine.tries.is_stuck
    }

    pub(super) fn count_failures(&self, machine: &mut Machine) {
        while machine.tries.is_stuck && machine.tries.next <= self.clock {
            let tries = &mut machine.tries;
            let failures = u32::try_from(tries.failures + 1).unwrap_or(u32::MAX);
            let pause = (durations::RETRY * failures).min(durations::SLOWEST_RETRY);
            // Tries can be counted together only once their pause has stopped growing.
            let until = if pause == durations::SLOWEST_RETRY {
                self.clock
            } else {
                tries.next
            };
            if let Some(turns) = take_turns(&mut tries.next, self.scaled(pause), until) {
                tries.failures += turns.count;
                machine.report_at(turns.last);
            }
        }
    }

    fn step(&mut self, machine: &mut Machine) -> Result<Progress, String> {
        if let Some(role) = &machine.header.control_plane
            && machine.instance.vendor == Vendor::Ec2
            && machine.seat.is_none()
            && machine.find_disk(&role.etcd_disk).is_err()
        {
            machine.say("waiting for etcd's disk");
            return Ok(Progress::Busy(durations::RETRY));
        }
        if machine.header.always_fails {
            return Err("one of the user's scripts exited with status 1".into());
        }
        if machine.instance.image == Image::Bare && !machine.tries.has_installed {
            if machine.instance.internet_address.is_none() {
                return Err("cannot install packages: there is no route to the internet".into());
            }
            machine.tries.has_installed = true;
            return Ok(Progress::Busy(durations::INSTALL));
        }
        match (machine.header.control_plane.clone(), machine.seat.clone()) {
            (None, _) => self.join_as_worker(machine),
            (Some(role), None) => self.take_seat(machine, &role),
            (Some(role), Some(seat)) => self.start_api(machine, &role, &seat),
        }
    }

    fn join_as_worker(&self, machine: &mut Machine) -> Result<Progress, String> {
        let token = machine.read_line("live/token")?;
        let index = self.discover(machine)?;
        self.clusters[index].check_token(&token, self.clock)?;
        self.check_worker_version(machine, index)?;
        Ok(
            match std::mem::replace(&mut machine.tries.is_joining, true) {
                false => Progress::Busy(durations::WORKER_JOIN),
                true => Progress::Joined(index),
            },
        )
    }

    /// The cluster behind the machine's `API_HOST`, if it has the pinned authority.
    fn discover(&self, machine: &Machine) -> Result<usize, String> {
        let index = self.reach_api(machine)?;
        self.clusters[index]
            .authority
            .check_pin(&machine.header.ca_hash)?;
        Ok(index)
    }

    /// Starts etcd on a control plane machine.
    fn take_seat(
        &mut self,
        machine: &mut Machine,
        role: &ControlPlane,
    ) -> Result<Progress, String> {
        let disk = machine.find_disk(&role.etcd_disk)?;
        let authority = Authority::from_archive(&machine.read("authority/keys.tar")?)?;
        authority.check_pin(&machine.header.ca_hash)?;
        let state = machine.read_line("live/state")?;
        let (data, time) = match (state.as_str(), self.disks.get(&disk)) {
            ("new", _) if role.is_founder => {
                let data = self.initialise(machine, authority);
                self.disks.insert(disk.clone(), data.clone());
                (data, durations::INITIALISE)
            }
            ("new", _) => return Err("the founder has not initialised the cluster yet".into()),
            ("founded", None) => match &role.restore_from {
                None => (self.add_learner(machine)?, durations::LEARN),
                Some(name) => {
                    let data = self.restore(machine, name)?;
                    self.disks.insert(disk.clone(), data.clone());
                    (data, durations::API_START)
                }
            },
            ("founded", Some(data)) => (self.resume(machine, data)?, durations::API_START),
            _ => return Err(format!("live/state is {state:?}")),
        };
        let hosts = &mut self.clusters[data.cluster].public_hosts;
        hosts.extend(Some(role.public_host.clone()).filter(|host| !host.is_empty()));
        machine.seat = Some(Seat {
            data,
            disk,
            taken: self.clock,
            certificates_expire: self.clock + role.certificate_life,
            is_founders: state == "new",
        });
        Ok(Progress::Busy(time))
    }

    fn initialise(&mut self, machine: &Machine, authority: Authority) -> Data {
        let index = self.clusters.len();
        let id = format!("{ID_PREFIX}{}n{index:04}", self.number);
        let mut cluster = Cluster::new(id, &machine.header, authority, self.clock);
        let member = cluster.etcd.add(&machine.instance);
        for earlier in &mut self.clusters {
            earlier.is_superseded |= earlier.home == cluster.home;
        }
        self.clusters.push(cluster);
        Data {
            cluster: index,
            member,
        }
    }

    fn add_learner(&mut self, machine: &Machine) -> Result<Data, String> {
        let cluster = self.discover(machine)?;
        self.check_control_plane_version(machine, cluster)?;
        for member in &self.clusters[cluster].etcd.members {
            if !self.finds_healthy(machine, member) {
                let (address, port) = (member.address, etcd::CLIENT_PORT);
                return Err(format!(
                    "etcd cluster is not healthy: no answer from {address}:{port}"
                ));
            }
        }
        let member = self.clusters[cluster].etcd.add(&machine.instance);
        Ok(Data { cluster, member })
    }

    fn resume(&self, machine: &Machine, data: &Data) -> Result<Data, String> {
        let cluster = &self.clusters[data.cluster];
        cluster.authority.check_pin(&machine.header.ca_hash)?;
        let had = cluster.etcd.member(&data.member).ok_or(REMOVED)?.address;
        let has = machine.instance.address;
        if had != has {
            return Err(format!(
                "the disk's etcd member is at {had}, and this machine at {has}"
            ));
        }
        self.check_control_plane_version(machine, data.cluster)?;
        Ok(data.clone())
    }

    /// Finishes the start of a control plane machine whose etcd has been running for a while.
    fn start_api(
        &mut self,
        machine: &mut Machine,
        role: &ControlPlane,
        seat: &Seat,
    ) -> Result<Progress, String> {
        let is_patient = self.clock < seat.taken + self.scaled(durations::API_PATIENCE);
        let cluster = &mut self.clusters[seat.data.cluster];
        let Some(member) = cluster.etcd.member(&seat.data.member) else {
            // A learner that never caught up has left its disk empty, and can join afresh.
            machine.seat = None;
            return self.take_seat(machine, role);
        };
        match (member.is_learner, member.is_connected) {
            (true, false) => return Err("etcd: the learner is not in sync with the leader".into()),
            (false, false) if is_patient => return Ok(Progress::Busy(durations::RETRY)),
            (false, false) => return Err("the API server is not ready: etcd has no leader".into()),
            (true, true) => {
                cluster.etcd.promote(&seat.data.member);
                self.disks.insert(seat.disk.clone(), seat.data.clone());
                return Ok(Progress::Busy(durations::API_START));
            }
            (false, true) => {}
        }
        match &cluster.programs {
            Some(Err(error)) => return Err(error.replace('\n', " ")),
            None if self.awaits_programs => return Ok(Progress::Busy(durations::RETRY)),
            _ => {}
        }
        if seat.is_founders {
            machine.write("live/state", "founded\n")?;
        }
        Ok(Progress::Joined(seat.data.cluster))
    }
}
