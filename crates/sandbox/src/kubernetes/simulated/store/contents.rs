//! All of a store's objects at one moment, as a snapshot of etcd holds them.

use std::collections::BTreeMap;

use super::{ByKind, Change, Definition, Kind, Link, Log, Shelf, Store, Timers};

#[derive(Clone)]
pub struct Contents {
    objects: ByKind<Shelf>,
    linked: BTreeMap<Link, Shelf>,
    definitions: BTreeMap<String, Definition>,
}

impl Store {
    pub(in crate::kubernetes::simulated) fn contents(&self) -> Contents {
        Contents {
            objects: self.objects.clone(),
            linked: self.linked.clone(),
            definitions: self.definitions.clone(),
        }
    }

    /// Puts `contents` in place of everything. Watches expire, and controllers look at it all anew.
    pub(in crate::kubernetes::simulated) fn restore(&mut self, contents: Contents) {
        let earlier = std::mem::replace(&mut self.objects, contents.objects);
        (self.linked, self.definitions) = (contents.linked, contents.definitions);
        self.revision += 1;
        (self.log, self.timers) = (Log::starting_at(self.revision), Timers::default());
        // The monitor counts Nodes by their changes. Nothing else may look made or deleted.
        let nodes = earlier.get(Kind::Node);
        let lost = nodes
            .values()
            .filter(|it| self.find(Kind::Node, &it.key).is_none());
        let lost = lost.map(|it| Change {
            before: Some(it.clone()),
            after: it.clone(),
            gone: true,
        });
        let restored = self.everything().map(|it| {
            let before = if it.kind == Kind::Node {
                nodes.get(&it.key)
            } else {
                Some(it)
            };
            Change {
                before: before.cloned(),
                after: it.clone(),
                gone: false,
            }
        });
        self.news = lost.chain(restored).collect();
    }
}
