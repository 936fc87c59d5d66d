//! The tags of a group's Auto Scaling group, among them what Cluster Autoscaler reads.

use clusterwright_bootstrap::Format;
use clusterwright_spec::{self as spec, SelfManaged, Tags};

use super::image::Image;
use super::recipe::content_of;
use super::{families, machine_tags};
use crate::autoscaling::USER_TAG_LIMIT;
use crate::cluster::draft::Draft;
use crate::cluster::{images, keys};
use crate::ec2::launch_template::Disk;
use crate::eks::taint_map;

const AUTOSCALER: &str = "k8s.io/cluster-autoscaler";

impl Draft<'_> {
    pub(super) fn group_tags(
        &mut self,
        group: &spec::NodeGroup,
        settings: &SelfManaged,
        image: &Image,
    ) -> Tags {
        let is_windows = families::format(image.family) == Format::Windows;
        let disks = content_of(group, settings, image).machine.disks;
        let disk = match disks.get(images::data_device(image.family, &image.root_device)) {
            Some(Disk::Ebs(volume)) => Some(volume.size_gib).filter(|size| *size > 0),
            _ => None,
        };
        let cluster = &self.file.name;
        let mut tags = self.tags_of(group);
        tags.extend(machine_tags(group));
        tags.insert(
            format!("kubernetes.io/cluster/{cluster}"),
            "owned".to_owned(),
        );
        if let Some(name) = settings
            .instance_group
            .as_ref()
            .filter(|_| self.aws.purview.is_some())
        {
            // Tools that work with instance-manager find its groups by these.
            tags.insert("KubernetesCluster".to_owned(), cluster.clone());
            tags.extend(keys::tags_in_instance_manager(cluster, name));
        }
        let mut tell_autoscaler =
            |key: &str, value: &str| tags.insert(format!("{AUTOSCALER}/{key}"), value.to_owned());
        if settings.discoverable {
            tell_autoscaler("enabled", "true");
            tell_autoscaler(cluster, "owned");
        }
        // With these it knows what a node would be like while the group has none.
        if group.advertised {
            tell_autoscaler(
                "node-template/label/kubernetes.io/os",
                if is_windows { "windows" } else { "linux" },
            );
            if let Some(size) = disk {
                tell_autoscaler(
                    "node-template/resources/ephemeral-storage",
                    &format!("{size}Gi"),
                );
            }
            if is_windows {
                tell_autoscaler(
                    "node-template/resources/vpc.amazonaws.com/PrivateIPv4Address",
                    "1",
                );
            }
            tags.extend(advertised(group));
        }
        self.check_tags(group, &tags);
        tags
    }

    /// What `propagateASGTags` asks for. The autoscaler learns the rest of a managed group from EKS.
    pub(super) fn tags_for_eks_scaling_group(&mut self, group: &spec::NodeGroup) -> Tags {
        if !group.advertised {
            return Tags::new();
        }
        let (cluster, mut tags) = (&self.file.name, self.tags_of(group));
        // EKS's own are not ours to take away again.
        for key in [
            format!("{AUTOSCALER}/enabled"),
            format!("{AUTOSCALER}/{cluster}"),
            format!("kubernetes.io/cluster/{cluster}"),
        ] {
            tags.remove(&key);
        }
        tags.entry("Name".to_owned())
            .and_modify(|it| it.clone_from(&group.instance_name));
        tags.extend(advertised(group));
        self.check_tags(group, &tags);
        tags
    }

    fn check_tags(&mut self, group: &spec::NodeGroup, tags: &Tags) {
        let field = format!("{}.tags", group.field);
        if tags.len() > USER_TAG_LIMIT {
            let message = format!(
                "the group would have {} tags, the cluster's and the autoscaler's included, and has room for {USER_TAG_LIMIT}",
                tags.len()
            );
            self.error(&field, message, "Remove some tags, labels or taints.");
        }
        if let Some(key) = tags.keys().find(|key| key.chars().count() > 128) {
            self.error(
                &field,
                format!("the tag {key} is longer than 128 characters"),
                "Shorten the label or taint behind it.",
            );
        }
    }
}

/// The group's labels and taints, as the autoscaler reads them.
fn advertised(group: &spec::NodeGroup) -> Tags {
    let labels =
        (group.labels.clone().into_iter()).map(|(key, value)| (format!("label/{key}"), value));
    let taints = taint_map(&group.taints).into_iter().map(|(entry, value)| {
        let (key, effect) = entry.rsplit_once(':').unwrap_or_default();
        (format!("taint/{key}"), format!("{value}:{effect}"))
    });
    let tag = |(key, value)| (format!("{AUTOSCALER}/node-template/{key}"), value);
    labels.chain(taints).map(tag).collect()
}
