//! `spec.eks`, which describes the whole group.

use super::metadata::Annotations;
use super::references::{cluster_name, ids_or_names};
use super::{boot, launch, purchase, scaling, volumes};
use crate::group::auto_scaling;
use crate::group::scheduling::{self, Labels};
use crate::group::{ClusterFacts, Manager, tags};
use crate::reader::Field;
use crate::rules::{Invalid, aws, kubernetes};
use crate::{
    Boot, InstanceGroupName, Managed, ManagedRole, NodeGroup, NodeRole, Purchase, RolloutSettings,
    SecurityGroups, SelfManaged, Ssh, SshKey,
};

pub(super) fn read(
    eks: &Field<'_>,
    id: &InstanceGroupName,
    annotations: &Annotations<'_>,
    cluster: &ClusterFacts,
) -> NodeGroup {
    let config = eks.get("configuration");
    let region = cluster.region.as_deref();
    launch::check_type(&eks.get("type"));
    let cluster_name = cluster_name(&config, cluster);
    let boot = Boot {
        custom_networking: annotations.custom_networking,
        ..boot::read(&config, &annotations.os_family)
    };
    let image = launch::image(&config);
    let image_family = launch::image_family(&annotations.os_family, &boot, &image, cluster.version);
    let (instance_types, purchase) = purchase::read(&config);
    let (volume, additional_volumes) = volumes::read(&config.get("volumes"), image_family);
    let metadata = launch::metadata_options(&config.get("metadataOptions"));
    let tags = tags::read_list(&config.get("tags"), &cluster.tags, aws::machine_tag);
    let role = role(&config, annotations.irsa, region);
    let autoscaled = annotations.autoscaler.flag().unwrap_or(false);
    let labels = labels(&config.get("labels"), annotations, &id.name, &purchase);
    let key_pair = config.get("keyPairName").checked(aws::free_name);

    let InstanceGroupName { namespace, name } = id;
    let own = SelfManaged {
        instance_group: Some(id.clone()),
        purchase,
        licences: launch::licences(&config.get("licenseSpecifications"), region),
        metadata,
        resource_tags: launch::resource_tags(
            &config.get("tagSpecifications"),
            &cluster.tags,
            &tags,
        ),
        discoverable: autoscaled,
        metrics: scaling::metrics(&config.get("metricsCollection")),
        hooks: scaling::hooks(&config.get("lifecycleHooks"), region),
        warm_pool: scaling::warm_pool(&eks.get("warmPool"), &config),
        replacement_locked: annotations.locked,
        states_volumes: config.get("volumes").is_set(),
        states_role: role != NodeRole::Managed(ManagedRole::default()),
        ..SelfManaged::default()
    };
    let require_metadata_token = metadata.require_token == Some(true);
    let group = NodeGroup {
        name: id.full_name(),
        field: super::field_of(id),
        instance_types,
        instance_selector: None,
        spot: false,
        image_family,
        sizes: scaling::sizes(eks),
        labels,
        taints: scheduling::taints(&config.get("taints"), Manager::Clusterwright),
        instance_name: tags
            .get("Name")
            .cloned()
            .unwrap_or_else(|| format!("{cluster_name}-{namespace}-{name}")),
        tags,
        volume,
        additional_volumes,
        private_networking: false,
        zones: Vec::new(),
        local_zones: Vec::new(),
        subnets: ids_or_names(&config, "subnets"),
        role,
        require_metadata_token,
        block_pod_metadata: require_metadata_token && metadata.hop_limit == Some(1),
        ebs_optimized: None,
        detailed_monitoring: None,
        max_unavailable: None,
        image,
        instance_profile: config.get("instanceProfileName").checked(aws::profile_name),
        security_groups: SecurityGroups {
            attached: ids_or_names(&config, "securityGroups"),
            shared: false,
            local: false,
        },
        ssh: key_pair.map(|name| Ssh {
            key: SshKey::Named(name),
            open: false,
            source_groups: Vec::new(),
        }),
        placement: launch::placement(&config.get("placement"), region),
        advertised: autoscaled,
        suspended: auto_scaling::suspended(&config.get("suspendProcesses")),
        boot,
        capacity_reservation: None,
        capacity_block: false,
        efa: false,
        managed: Managed::default(),
        self_managed: Some(own),
        rollout: RolloutSettings::default(),
    };
    tags::check_autoscaler_room(&annotations.autoscaler, &group, &cluster.tags);
    group
}

fn role(config: &Field<'_>, without_cni: bool, region: Option<&str>) -> NodeRole {
    let policies = config.get("managedPolicies");
    let extra_policies = policies.distinct(|item| item.checked(|text| aws::policy(region, text)));
    let supplied = match config.get("roleName").checked(aws::role_name) {
        Some(name) => NodeRole::Supplied(name),
        None if config.get("instanceProfileName").is_set() => NodeRole::OfProfile,
        None => {
            return NodeRole::Managed(ManagedRole {
                extra_policies,
                without_cni,
                ..ManagedRole::default()
            });
        }
    };
    if policies.is_set() {
        policies.warn(
            "has no effect, because a role that you supply is never changed",
            "attach the policies to that role, and remove the list",
        );
    }
    supplied
}

fn labels(
    field: &Field<'_>,
    annotations: &Annotations<'_>,
    name: &str,
    purchase: &Purchase,
) -> Labels {
    let mut labels = scheduling::labels(field, Manager::Clusterwright);
    let replacement = &annotations.default_labels;
    let mut imposed = if replacement.is_set() || replacement.is_blank() {
        replacement.parse(label_list).unwrap_or_default()
    } else {
        vec![("node.kubernetes.io/role", name)]
    };
    let lifecycle = match purchase {
        Purchase::Spot { .. } => "spot",
        Purchase::Mixed(mixed) if mixed.on_demand_percent < 100 => "mixed",
        Purchase::Mixed(_) | Purchase::OnDemand => "normal",
    };
    imposed.push(("instancemgr.keikoproj.io/lifecycle", lifecycle));
    for (key, value) in imposed {
        scheduling::impose(&mut labels, field, key, value);
    }
    labels
}

/// `a=b,c`, in which `c` has an empty value.
fn label_list(text: &str) -> Result<Vec<(&str, &str)>, Invalid> {
    let labels = text
        .split(',')
        .map(str::trim)
        .filter(|label| !label.is_empty());
    labels
        .map(|label| {
            let (key, value) = label.split_once('=').unwrap_or((label, ""));
            let verdict =
                kubernetes::kubelet_label_key(key).and_then(|()| kubernetes::value(value));
            verdict
                .map(|()| (key, value))
                .map_err(|invalid| invalid.of_part(label))
        })
        .collect()
}
