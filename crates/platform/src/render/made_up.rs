//! Keeping the values that a chart makes up as they are in the cluster.

use std::collections::BTreeMap;

use clusterwright_engine::Result;
use serde_json::Value;

use crate::object::Object;
use crate::site::Walk;

/// Where charts put the checksums that restart pods.
const POD_ANNOTATIONS: &str = "/spec/template/metadata/annotations/";

impl Walk<'_> {
    /// Takes one release's objects. One value may stand in several places, as an authority does in its
    /// Secret and in each webhook. The first holder then decides for all, and a Secret comes first.
    pub(crate) async fn keep_made_up(
        &self,
        objects: &mut [Object],
        is_upgrade: bool,
    ) -> Result<()> {
        let mut holders = Vec::from_iter(objects.iter_mut().filter(|it| !it.volatile.is_empty()));
        holders.sort_by_key(|it| !it.name.is("Secret"));
        let live = crate::together(holders.iter().map(|it| self.live(it))).await?;
        let mut chosen: BTreeMap<String, Value> = BTreeMap::new();
        for (holder, live) in holders.into_iter().zip(live) {
            for pointer in &holder.volatile {
                let is_renewed = is_upgrade && pointer.starts_with(POD_ANNOTATIONS);
                let kept = live
                    .as_ref()
                    .and_then(|it| it.pointer(pointer))
                    .filter(|_| !is_renewed);
                if let Some(place) = holder.manifest.pointer_mut(pointer) {
                    let choice = chosen.entry(place.to_string());
                    *place = choice
                        .or_insert_with(|| kept.unwrap_or(place).clone())
                        .clone();
                }
            }
        }
        Ok(())
    }
}
