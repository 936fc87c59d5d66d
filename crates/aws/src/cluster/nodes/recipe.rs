//! The launch template version that a self-managed group's settings stand for.

use clusterwright_bootstrap::Node;
use clusterwright_engine::{Handle, Inputs};
use clusterwright_spec::{self as spec, Purchase, SelfManaged};

use super::firewall::Firewall;
use super::heritage::Heritage;
use super::image::Image;
use super::{boot, inheritance, machine_tags};
use crate::Aws;
use crate::cluster::images;
use crate::ec2::launch_template::{SpotShare, TAGGED_ALIKE, plain_price};
use crate::ec2::{Content, Machine, NodeSecurityGroup};
use crate::eks::Cluster;

/// A template version, but for what only the cluster and the group's own security group can tell.
pub(super) struct Recipe {
    pub(super) content: Content,
    pub(super) node: Node,
    pub(super) firewall: Firewall,
    pub(super) group: spec::NodeGroup,
    pub(super) settings: SelfManaged,
    /// What the group launches now.
    pub(super) launched: Option<Content>,
    pub(super) heritage: Option<Heritage>,
}

impl Recipe {
    pub(super) fn complete(
        &self,
        cluster: Option<&Cluster>,
        own: Option<&NodeSecurityGroup>,
    ) -> Content {
        let (mut content, mut node) = (self.content.clone(), self.node.clone());
        if let Some(whereabouts) = boot::whereabouts(&node.cluster.name, cluster) {
            node.cluster = whereabouts;
        }
        content.user_data = node.user_data().ok();
        content.machine.boot = Some(node.fingerprint());
        content.machine.security_groups = self.firewall.ids(cluster, own);
        if let Some(launched) = &self.launched {
            inheritance::inherit(
                &mut content,
                launched,
                (&self.group, &self.settings),
                &self.firewall,
                &node,
            );
            self.heritage
                .iter()
                .for_each(|it| it.carry_over(&mut content, launched));
        }
        content
    }

    pub(super) fn complete_from(&self, inputs: &Inputs<Aws>, cluster: &Handle<Cluster>) -> Content {
        self.complete(
            inputs.get(cluster),
            self.firewall.own.as_ref().and_then(|it| inputs.get(it)),
        )
    }
}

pub(super) fn content_of(
    group: &spec::NodeGroup,
    settings: &SelfManaged,
    image: &Image,
) -> Content {
    let (spot, spot_price) = match &settings.purchase {
        Purchase::OnDemand => (None, None),
        Purchase::Spot { max_price } => (Some(SpotShare::default()), Some(plain_price(max_price))),
        Purchase::Mixed(it) => {
            let share = SpotShare {
                on_demand_base: it.on_demand_base,
                on_demand_percent: it.on_demand_percent,
            };
            ((it.on_demand_percent < 100).then_some(share), None)
        }
    };
    let mut group = group.clone();
    // A format's default disk is the one that holds containers, whatever the image calls that.
    group.volume.device.take_if(|_| !settings.states_volumes);
    let common = machine_tags(&group);
    let mut other_tags = settings.resource_tags.clone();
    other_tags
        .values_mut()
        .for_each(|own| *own = common.clone().into_iter().chain(own.clone()).collect());
    let tags = other_tags
        .remove("instance")
        .unwrap_or_else(|| common.clone());
    for kind in TAGGED_ALIKE {
        if *other_tags
            .entry(kind.to_owned())
            .or_insert_with(|| common.clone())
            == tags
        {
            other_tags.remove(kind);
        }
    }
    Content {
        machine: Machine {
            metadata: settings.metadata,
            image: Some(image.id.clone()),
            licences: settings.licences.iter().cloned().collect(),
            cpu_credits: settings.cpu_credits.clone(),
            enclave: settings.enclave,
            spot,
            ..Machine::of(
                &group,
                &image.root_device,
                images::data_device(image.family, &image.root_device),
            )
        },
        instance_type: group.instance_types.first().cloned(),
        spot_price,
        user_data: None,
        tags,
        other_tags,
        provenance: image.provenance(),
    }
}
