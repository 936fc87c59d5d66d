//! The controller's groups, for the commands that act on a whole cluster.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_engine::{Catalogue, Inventory, Resource};
use clusterwright_spec::InstanceGroupName;
use serde_json::{Value, json};

use super::sighting::kinds;
use super::takeover::role_names;
use crate::Aws;
use crate::account::Purview;
use crate::autoscaling::ScalingGroup;
use crate::eks::{FargateProfile, NodeGroup};

/// The controller's groups, whose names alone lead to the roles that it has taken over.
const GROUPS_PIN: &str = "controllerGroups";

impl Aws {
    /// Like [`Self::observe`], with the controller's groups of machines too.
    pub async fn observe_all_machines(&self) -> Inventory<Self> {
        let (controller, kinds) = (
            self.under(Purview::default()),
            Catalogue::default()
                .with::<ScalingGroup>()
                .with::<NodeGroup>(),
        );
        let (mut live, theirs) = futures::join!(self.observe(), kinds.observe(&controller));
        live.absorb(theirs);
        live
    }

    /// Everything that the controller has made or taken over.
    pub(in crate::cluster) async fn observe_controllers(
        &self,
        pins: &mut BTreeMap<String, Value>,
    ) -> Inventory<Self> {
        let is_primary = |kind: &str| {
            [ScalingGroup::KIND, NodeGroup::KIND, FargateProfile::KIND].contains(&kind)
        };
        let mut live = kinds()
            .only(is_primary)
            .observe(&self.under(Purview::default()))
            .await;
        let pinned = pins
            .get(GROUPS_PIN)
            .and_then(|it| serde_json::from_value(it.clone()).ok());
        let mut groups: BTreeSet<String> = pinned.unwrap_or_default();
        groups.extend(
            live.keys()
                .filter_map(|it| it.name.split('@').next())
                .map(str::to_owned),
        );
        if !groups.is_empty() {
            pins.insert(GROUPS_PIN.to_owned(), json!(groups));
        }
        let names = groups
            .iter()
            .filter_map(|it| InstanceGroupName::in_full_name(it));
        let names = Vec::from_iter(names.map(|it| role_names(&self.cluster, &it)));
        let purview = Purview {
            cluster_id: live.owners().first().map(|it| it.cluster_id.clone()),
            profiles: names.iter().map(|[it, _]| it.clone()).collect(),
            roles: names.into_iter().flatten().collect(),
            has_inline_policies: true,
            ..Purview::default()
        };
        live.extend(
            kinds()
                .only(|kind| !is_primary(kind))
                .observe(&self.under(purview))
                .await,
        );
        live
    }
}
