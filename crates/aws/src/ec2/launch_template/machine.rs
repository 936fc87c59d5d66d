//! The settings of a launch template that only a new machine can take on.

use std::collections::{BTreeMap, BTreeSet};

use clusterwright_spec::{CapacityReservation, MetadataOptions, NodeGroup, Placement, Volume};
use serde_json::{Value, json};

/// Two versions of a template with equal machines give nodes that need not replace each other.
/// A setting that a later release adds must default to what the versions without it give.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Machine {
    /// By device name.
    pub(crate) disks: BTreeMap<String, Disk>,
    pub(crate) metadata: MetadataOptions,
    pub(crate) ebs_optimized: Option<bool>,
    pub(crate) detailed_monitoring: Option<bool>,
    /// How often the user has asked for new nodes for no other reason.
    pub(crate) rotation: u32,
    pub(crate) reservation: Option<CapacityReservation>,
    pub(crate) capacity_block: bool,
    /// How many Elastic Fabric Adapters it has, each on a network card of its own.
    pub(crate) fabric_adapters: u32,
    /// EKS chooses a managed group's, unless the file does.
    pub(crate) image: Option<String>,
    /// The instance profile's name.
    pub(crate) profile: Option<String>,
    pub(crate) security_groups: BTreeSet<String>,
    pub(crate) public_address: Option<bool>,
    pub(crate) key_pair: Option<String>,
    pub(crate) placement: Placement,
    pub(crate) licences: BTreeSet<String>,
    pub(crate) cpu_credits: Option<String>,
    pub(crate) enclave: bool,
    /// Absent if every machine is on demand.
    pub(crate) spot: Option<SpotShare>,
    /// Stands for what the user data does, but for labels and taints.
    pub(crate) boot: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Disk {
    /// Its `device` and `mount` are left out, and `delete_on_termination` is filled in.
    Ebs(Volume),
    /// An instance store volume, by its virtual name.
    Local(String),
    /// One of the image's disks that the machine goes without.
    Omitted,
}

/// Which of a group's machines are spot instances. The default is all of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SpotShare {
    pub(crate) on_demand_base: u32,
    pub(crate) on_demand_percent: u32,
}

impl Machine {
    /// What groups of both kinds have. `data_device` is where the image keeps containers, which
    /// for most is its root device too.
    pub(crate) fn of(group: &NodeGroup, root_device: &str, data_device: &str) -> Self {
        let volumes = std::iter::once(&group.volume).chain(&group.additional_volumes);
        let disks = volumes.cloned().map(|mut volume| {
            let device = volume.device.take();
            volume.mount = None;
            volume.delete_on_termination.get_or_insert(true);
            let device = device.unwrap_or_else(|| data_device.to_owned());
            (device, Disk::Ebs(volume))
        });
        let mut disks = BTreeMap::from_iter(disks);
        if let Some(system) = encrypted_system_disk(group, data_device) {
            disks.entry(root_device.to_owned()).or_insert(system);
        }
        Self {
            disks,
            metadata: MetadataOptions {
                endpoint: None,
                require_token: Some(group.require_metadata_token || group.block_pod_metadata),
                // A pod is one hop further from the metadata service than its node.
                hop_limit: Some(if group.block_pod_metadata { 1 } else { 2 }),
            },
            ebs_optimized: group.ebs_optimized,
            detailed_monitoring: group.detailed_monitoring,
            placement: group.placement.clone(),
            reservation: group.capacity_reservation.clone(),
            capacity_block: group.capacity_block,
            ..Self::default()
        }
    }

    /// The settings for which a node like this one has to be replaced by one like `wanted`.
    pub(crate) fn shortfall(&self, wanted: &Self) -> BTreeSet<String> {
        let own = Self {
            rotation: self.rotation.min(wanted.rotation),
            ..self.clone()
        };
        let (own, wanted) = (own.fields(), wanted.fields());
        let names = own.keys().chain(wanted.keys());
        let differing = names.filter(|name| own.get(*name) != wanted.get(*name));
        differing.cloned().collect()
    }

    /// Every setting that is made, under the name that a plan gives it.
    pub(crate) fn fields(&self) -> BTreeMap<String, Value> {
        let list = |items: &BTreeSet<String>| json!((!items.is_empty()).then_some(items));
        let spot = self.spot.map(|it| match it.on_demand_base {
            0 => format!("{}%", 100 - it.on_demand_percent),
            base => format!("{}% after the first {base}", 100 - it.on_demand_percent),
        });
        let reservation = self.reservation.as_ref().map(|it| match it {
            CapacityReservation::Open => "open",
            CapacityReservation::Avoid => "none",
            CapacityReservation::Id(target) | CapacityReservation::ResourceGroup(target) => target,
        });
        let own = [
            ("disableIMDSv1", json!(self.metadata.require_token)),
            ("metadataHopLimit", json!(self.metadata.hop_limit)),
            ("metadataEndpoint", json!(self.metadata.endpoint)),
            ("ebsOptimized", json!(self.ebs_optimized)),
            ("enableDetailedMonitoring", json!(self.detailed_monitoring)),
            ("rotation", json!(Some(self.rotation).filter(|it| *it > 0))),
            ("image", json!(self.image)),
            ("instanceProfile", json!(self.profile)),
            ("securityGroups", list(&self.security_groups)),
            ("publicAddress", json!(self.public_address)),
            ("keyPair", json!(self.key_pair)),
            ("placementGroup", json!(self.placement.group)),
            ("placementZone", json!(self.placement.zone)),
            ("tenancy", json!(self.placement.tenancy)),
            (
                "hostResourceGroup",
                json!(self.placement.host_resource_group),
            ),
            ("licenses", list(&self.licences)),
            ("cpuCredits", json!(self.cpu_credits)),
            ("enclaveEnabled", json!(self.enclave.then_some(true))),
            ("capacityReservation", json!(reservation)),
            ("capacityBlock", json!(self.capacity_block.then_some(true))),
            (
                "efaInterfaces",
                json!(Some(self.fabric_adapters).filter(|it| *it > 0)),
            ),
            ("spot", json!(spot)),
            ("bootstrap", json!(self.boot)),
        ];
        let disks = self.disks.iter().flat_map(|(device, disk)| {
            let fields = disk.fields().into_iter();
            fields.map(move |(name, value)| (format!("{name}[{device}]"), value))
        });
        disks
            .chain(own.map(|(name, value)| (name.to_owned(), value)))
            .filter(|(_, value)| !value.is_null())
            .collect()
    }
}

/// eksctl's `volumeEncrypted` also covers the system's disk, where that is another than the
/// containers'. An `InstanceGroup` lists each disk for itself.
fn encrypted_system_disk(group: &NodeGroup, data_device: &str) -> Option<Disk> {
    let data = &group.volume;
    let is_eksctls = (group.self_managed.as_ref()).is_none_or(|it| it.instance_group.is_none());
    let is_data = data.device.as_ref().is_none_or(|it| it == data_device);
    (is_eksctls && is_data && data.encrypted == Some(true)).then(|| {
        Disk::Ebs(Volume {
            device: None,
            size_gib: 0,
            // Other types need a speed or a size that so small a disk cannot have.
            volume_type: if data.volume_type == "gp2" {
                "gp2"
            } else {
                "gp3"
            }
            .to_owned(),
            iops: None,
            throughput: None,
            encrypted: Some(true),
            kms_key: data.kms_key.clone(),
            snapshot: None,
            delete_on_termination: Some(true),
            mount: None,
        })
    })
}

impl Disk {
    fn fields(&self) -> Vec<(&'static str, Value)> {
        match self {
            Self::Local(name) => vec![("instanceStore", json!(name))],
            Self::Omitted => vec![("noDevice", json!(true))],
            Self::Ebs(volume) => vec![
                ("volumeSize", json!(volume.size_gib)),
                ("volumeType", json!(volume.volume_type)),
                ("volumeIOPS", json!(volume.iops)),
                ("volumeThroughput", json!(volume.throughput)),
                ("volumeEncrypted", json!(volume.encrypted)),
                ("volumeKmsKeyID", json!(volume.kms_key)),
                ("snapshotID", json!(volume.snapshot)),
                (
                    "deleteOnTermination",
                    json!(volume.delete_on_termination.filter(|deletes| !deletes)),
                ),
            ],
        }
    }
}
