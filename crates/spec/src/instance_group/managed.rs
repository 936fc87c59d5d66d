//! `spec.eks-managed`, a group that EKS runs.

use std::collections::BTreeSet;

use super::references::{cluster_name, ids_or_names};
use super::scaling;
use crate::group::{ClusterFacts, Manager, disk, scheduling, system, tags};
use crate::reader::Field;
use crate::rules::{aws, kubernetes, machine};
use crate::{
    Boot, ImageChoice, ImageFamily, InstanceGroupName, Managed, ManagedRole, NodeGroup, NodeRole,
    Placement, RolloutSettings, SecurityGroups, Ssh, SshKey, Volume,
};

#[rustfmt::skip]
const IMAGE_TYPES: [&str; 22] = [
    "AL2_x86_64", "AL2_x86_64_GPU", "AL2_ARM_64",
    "AL2023_x86_64_STANDARD", "AL2023_ARM_64_STANDARD", "AL2023_x86_64_NVIDIA", "AL2023_ARM_64_NVIDIA", "AL2023_x86_64_NEURON",
    "BOTTLEROCKET_x86_64", "BOTTLEROCKET_ARM_64", "BOTTLEROCKET_x86_64_NVIDIA", "BOTTLEROCKET_ARM_64_NVIDIA",
    "BOTTLEROCKET_x86_64_FIPS", "BOTTLEROCKET_ARM_64_FIPS", "BOTTLEROCKET_x86_64_NVIDIA_FIPS", "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
    "WINDOWS_CORE_2019_x86_64", "WINDOWS_FULL_2019_x86_64", "WINDOWS_CORE_2022_x86_64", "WINDOWS_FULL_2022_x86_64",
    "WINDOWS_CORE_2025_x86_64", "WINDOWS_FULL_2025_x86_64",
];

pub(super) fn read(
    section: &Field<'_>,
    id: &InstanceGroupName,
    cluster: &ClusterFacts,
) -> NodeGroup {
    let config = section.get("configuration");
    let cluster_name = cluster_name(&config, cluster);
    let image_type = config.get("amiType").word(&IMAGE_TYPES);
    let image_family = image_type.and_then(ImageFamily::of_image_type);
    let version = config.get("version").parse(kubernetes::version);
    if image_family == Some(ImageFamily::AmazonLinux2)
        && version.is_none()
        && !cluster.is_for_controller
    {
        system::check_amazon_linux_2(&config.get("amiType"), cluster.version);
    }
    let instance_type = config.require("instanceType", "add a line like `instanceType: m5.large`");
    let role = config
        .get("nodeRole")
        .checked(|text| aws::iam_arn("role", cluster.region.as_deref(), text));
    let tags = tags::read_list(&config.get("tags"), &cluster.tags, aws::portable_tag);
    let sizes = scaling::sizes(section);
    if section.require("maxSize", "set it to 1 or more").text() == Some("0") {
        section
            .get("maxSize")
            .error("is 0, which EKS does not allow", "set it to 1 or more");
    }
    let usual_name = || format!("{cluster_name}-{}-{}", id.namespace, id.name);
    NodeGroup {
        name: id.full_name(),
        field: super::field_of(id),
        instance_types: vec![
            instance_type
                .lower_case(aws::instance_type)
                .unwrap_or_default(),
        ],
        instance_selector: None,
        spot: false,
        image_family,
        sizes,
        labels: scheduling::labels(&config.get("nodeLabels"), Manager::Eks),
        taints: Vec::new(),
        instance_name: tags.get("Name").cloned().unwrap_or_else(usual_name),
        tags,
        volume: volume(&config, image_family),
        additional_volumes: Vec::new(),
        private_networking: false,
        zones: Vec::new(),
        subnets: ids_or_names(&config, "subnets"),
        local_zones: Vec::new(),
        role: role.map_or_else(
            || NodeRole::Managed(ManagedRole::default()),
            NodeRole::Supplied,
        ),
        // EKS's own choice for a group with no launch template.
        require_metadata_token: image_family != Some(ImageFamily::AmazonLinux2),
        block_pod_metadata: false,
        ebs_optimized: None,
        detailed_monitoring: None,
        max_unavailable: None,
        image: ImageChoice::Recommended,
        instance_profile: None,
        security_groups: SecurityGroups::default(),
        ssh: ssh(&config),
        placement: Placement::default(),
        advertised: false,
        suspended: BTreeSet::new(),
        boot: Boot::default(),
        capacity_reservation: None,
        capacity_block: false,
        efa: false,
        managed: Managed {
            release_version: config.get("releaseVersion").checked(machine::eks_release),
            image_type: image_type.map(str::to_owned),
            version,
            ..Managed::default()
        },
        self_managed: None,
        rollout: RolloutSettings::default(),
    }
}

fn volume(config: &Field<'_>, family: Option<ImageFamily>) -> Volume {
    let mut disk = disk::Disk::new(config, ["", "volSize", "", ""]);
    disk.size = disk.size.unless_zero();
    // The sizes that EKS gives by default.
    let is_windows = matches!(family, Some(ImageFamily::Windows { .. }));
    let volume = disk.read(if is_windows { 50 } else { 20 });
    disk.check_bootable(&volume, family);
    volume
}

/// With no source, EKS itself would open the port to everyone.
fn ssh(config: &Field<'_>) -> Option<Ssh> {
    let (key, sources) = (config.get("keyPairName"), config.get("securityGroups"));
    let source_groups = sources.distinct(|item| item.checked(aws::free_name));
    if sources.is_set() && !key.is_set() {
        sources.warn(
            "only says where SSH may come from, and has no effect without `keyPairName`",
            "remove it, or name a key pair",
        );
    }
    Some(Ssh {
        key: SshKey::Named(key.checked(aws::free_name)?),
        open: !source_groups.is_empty(),
        source_groups,
    })
}
