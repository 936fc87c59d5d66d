//! A group that was taken over from instance-manager, while it goes on launching what it did.

use std::collections::BTreeSet;

use clusterwright_bootstrap::Format;
use clusterwright_engine::{Id, Resource};
use clusterwright_spec::{self as spec, SelfManaged};

use super::{Ground, families};
use crate::autoscaling::{Launching, Registration, ScalingGroup, ScalingGroupSpec};
use crate::cluster::draft::Draft;
use crate::cluster::keys;
use crate::ec2::LaunchTemplate;
use crate::eks::{Adjustments, NodeGroup, NodeGroupSpec, Release};

impl Draft<'_> {
    /// Adds all of the group that can change without a new node. `version` is that of the launch
    /// template which it had.
    pub(in crate::cluster) fn add_inherited(
        &mut self,
        group: &spec::NodeGroup,
        version: Option<i64>,
        ground: &Ground<'_>,
    ) {
        // The nodes rely on their role, whatever the document has come to say of it.
        keys::group_keys(&keys::group_key(group))
            .into_iter()
            .for_each(|key| self.graph.spare(key));
        match &group.self_managed {
            Some(settings) => self.add_inherited_scaling_group(group, settings, version, ground),
            None => self.add_inherited_managed_group(group),
        };
    }

    fn add_inherited_scaling_group(
        &mut self,
        group: &spec::NodeGroup,
        settings: &SelfManaged,
        version: Option<i64>,
        ground: &Ground<'_>,
    ) -> Option<()> {
        let live = self.live.get::<ScalingGroup>(&group.name)?.clone();
        let (identity, image) = (
            self.add_identity(group, settings, None)?,
            self.image(group)?,
        );
        let is_windows = families::format(image.family) == Format::Windows;
        self.add_access(group, &identity, is_windows, (ground.cluster, None));
        let places = self.places(group, ground.layout, Some(&live.launch.subnets))?;
        let template = self.live.get::<LaunchTemplate>(&group.name);
        let template = template.map(|it| it.id().clone()).zip(version);
        let (tags, policy) = (
            self.group_tags(group, settings, image),
            self.policy(&group.rollout),
        );
        let (group, settings) = (group.clone(), settings.clone());
        self.graph.add(group.name.clone(), move |inputs| {
            let subnets = places.iter().map(|it| it.subnet.id(inputs)).collect();
            ScalingGroupSpec {
                name: live.name.clone(),
                settings: settings.clone(),
                suspended: group.suspended.clone(),
                sizes: group.sizes,
                registration: Registration::new(&group.labels, &group.taints),
                policy: policy.clone(),
                tags: tags.clone(),
                launching: Launching::inherited(&live, template.clone(), subnets),
            }
        });
        Some(())
    }

    fn add_inherited_managed_group(&mut self, group: &spec::NodeGroup) -> Option<()> {
        let live = self.live.get::<NodeGroup>(&group.name)?.current().clone();
        let (cluster, tags, policy) = (
            Id::new(&self.file.name),
            self.tags_of(group),
            self.policy(&group.rollout),
        );
        let group = group.clone();
        self.graph.add(group.name.clone(), move |_| NodeGroupSpec {
            name: group.name.clone(),
            cluster: cluster.clone(),
            role: live.role.clone(),
            has_lost_role: false,
            subnets: live.subnets.clone(),
            template: None,
            template_versions: BTreeSet::new(),
            instance_types: live.instance_types.clone(),
            image_type: live.image_type.clone(),
            version: None,
            is_held_back: false,
            release: Release::Pinned,
            spot: live.spot,
            capacity_block: false,
            repair: None,
            adjustments: Adjustments::default(),
            sizes: group.sizes,
            labels: group.labels.clone(),
            taints: Vec::new(),
            max_unavailable: None,
            policy: policy.clone(),
            tags: tags.clone(),
        });
        Some(())
    }
}
