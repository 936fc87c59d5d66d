//! Snapshots of etcd. A file only names one: the objects stay with the cluster's Kubernetes.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::cluster::Cluster;
use super::machine::{Data, Machine};
use super::world::World;
use crate::provider::Restore;

const OPENING: &str = "A snapshot of a simulated etcd:";

impl Cluster {
    pub(super) fn store_snapshot(&mut self, machine: &Machine, name: &str) -> Result<(), String> {
        let text = format!(
            "{OPENING} {} {} {}\n",
            self.id, self.history.snapshots, self.published
        );
        machine.write(&path(name)?, pack(&text).map_err(|it| it.to_string())?)?;
        self.history.snapshots += 1;
        Ok(())
    }
}

impl World {
    /// Takes a cluster back to a snapshot, with this machine as its only member.
    pub(super) fn restore(&mut self, machine: &Machine, name: &str) -> Result<Data, String> {
        let text = unpack(&machine.read(&path(name)?)?).unwrap_or_default();
        let (index, snapshot, published) = self
            .identify(&text)
            .ok_or_else(|| format!("{name}.db.gz is not a snapshot of etcd"))?;
        self.clusters[index]
            .authority
            .check_pin(&machine.header.ca_hash)?;
        let home = self.clusters[index].home.clone();
        for (position, cluster) in self.clusters.iter_mut().enumerate() {
            if cluster.home == home {
                cluster.is_superseded = position != index;
            }
        }
        let cluster = &mut self.clusters[index];
        let snapshots_before = cluster.history.snapshots;
        cluster.history.restores.push(Restore {
            snapshot,
            snapshots_before,
        });
        cluster.version = machine.header.minor_version();
        cluster.published = published.to_owned();
        cluster.tokens.clear();
        cluster.etcd.members.clear();
        let member = cluster.etcd.add(&machine.instance);
        Ok(Data {
            cluster: index,
            member,
        })
    }

    /// The cluster, the number and the addons' version that a snapshot's text names.
    fn identify<'a>(&self, text: &'a str) -> Option<(usize, u64, &'a str)> {
        let mut words = text.strip_prefix(OPENING)?.split_whitespace();
        let id = words.next()?;
        let index = self.clusters.iter().position(|it| it.id == id)?;
        let number = words.next()?.parse().ok();
        let number = number.filter(|it| *it < self.clusters[index].history.snapshots)?;
        Some((index, number, words.next()?))
    }
}

fn path(name: &str) -> Result<String, String> {
    let is_allowed = |it| matches!(it, 'a'..='z' | '0'..='9' | '.' | '-');
    match name.chars().all(is_allowed) {
        true => Ok(format!("live/snapshots/{name}.db.gz")),
        false => Err(format!("{name} is not a snapshot's name")),
    }
}

fn pack(text: &str) -> io::Result<Vec<u8>> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::none());
    packed.write_all(text.as_bytes())?;
    packed.finish()
}

fn unpack(packed: &[u8]) -> io::Result<String> {
    let mut text = String::new();
    GzDecoder::new(packed).read_to_string(&mut text)?;
    Ok(text)
}
