//! The objects behind a self-managed cluster's snapshots, whose files hold only their numbers.

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::store::{Contents, Kind};
use crate::kubernetes::addons::Addons;
use crate::kubernetes::object::Object;
use crate::provider::Provider;

#[derive(Default)]
pub(super) struct Snapshots {
    /// By how many snapshots there were. Each copy stands for all those since the copy before.
    copies: BTreeMap<u64, (Contents, Addons)>,
    restores_done: usize,
}

impl Cluster {
    /// Catches up with the snapshots and restores since the last look, in their order. No user can
    /// have written in between, since each request starts with a look.
    pub(super) fn follow_etcd(&mut self, provider: &dyn Provider) {
        let history = provider.etcd_history(&self.hosted.id);
        for restore in history.restores.iter().skip(self.snapshots.restores_done) {
            self.copy_up_to(restore.snapshots_before);
            self.restore(restore.snapshot);
        }
        self.snapshots.restores_done = history.restores.len();
        self.copy_up_to(history.snapshots);
    }

    fn copy_up_to(&mut self, count: u64) {
        let copies = &mut self.snapshots.copies;
        if copies.keys().next_back().copied().unwrap_or_default() < count {
            copies.insert(count, (self.store.contents(), self.addons.clone()));
        }
    }

    fn restore(&mut self, snapshot: u64) {
        let Some((_, (contents, addons))) = self.snapshots.copies.range(snapshot + 1..).next()
        else {
            return;
        };
        self.store.restore(contents.clone());
        self.addons = addons.clone();
        for node in Vec::from_iter(self.store.list(Kind::Node).cloned()) {
            if !self.kubelets.report_again(&mut self.store, node.name()) {
                self.abandon(&node);
            }
        }
    }
}
