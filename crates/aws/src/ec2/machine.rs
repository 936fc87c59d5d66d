//! The settings of a launch template that only a new machine can take on.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::builders::RequestLaunchTemplateDataBuilder;
use aws_sdk_ec2::types::{
    LaunchTemplateBlockDeviceMappingRequest, LaunchTemplateEbsBlockDevice,
    LaunchTemplateEbsBlockDeviceRequest, LaunchTemplateHttpTokensState as Tokens,
    LaunchTemplateInstanceMetadataOptionsRequest, LaunchTemplatesMonitoringRequest,
    RequestLaunchTemplateData, ResponseLaunchTemplateData,
};
use clusterwright_spec::{NodeGroup, Volume};
use serde_json::{Value, json};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Machine {
    /// By device name. The volumes' own `device` is left out.
    pub(crate) volumes: BTreeMap<String, Volume>,
    pub(crate) requires_token: bool,
    pub(crate) metadata_hops: i32,
    pub(crate) ebs_optimized: Option<bool>,
    pub(crate) detailed_monitoring: Option<bool>,
}

impl Machine {
    /// `default_device` is where the group's image keeps containers.
    pub(crate) fn of(group: &NodeGroup, default_device: &str) -> Self {
        let volumes = std::iter::once(&group.volume).chain(&group.additional_volumes);
        let volumes = volumes.cloned().map(|mut volume| {
            let device = volume.device.take();
            (device.unwrap_or_else(|| default_device.to_owned()), volume)
        });
        Self {
            volumes: volumes.collect(),
            requires_token: group.require_metadata_token || group.block_pod_metadata,
            // A pod is one hop further from the metadata service than its node.
            metadata_hops: if group.block_pod_metadata { 1 } else { 2 },
            ebs_optimized: group.ebs_optimized,
            detailed_monitoring: group.detailed_monitoring,
        }
    }

    pub(super) fn read(data: &ResponseLaunchTemplateData) -> Self {
        let volume = |ebs: &LaunchTemplateEbsBlockDevice| Volume {
            device: None,
            size_gib: ebs.volume_size.unwrap_or_default().unsigned_abs(),
            volume_type: ebs
                .volume_type()
                .map(ToString::to_string)
                .unwrap_or_default(),
            iops: ebs.iops.map(i32::unsigned_abs),
            throughput: ebs.throughput.map(i32::unsigned_abs),
            encrypted: ebs.encrypted,
            kms_key: ebs.kms_key_id.clone(),
            snapshot: ebs.snapshot_id.clone(),
        };
        let metadata = data.metadata_options();
        Self {
            volumes: (data.block_device_mappings().iter())
                .filter_map(|mapping| Some((mapping.device_name.clone()?, volume(mapping.ebs()?))))
                .collect(),
            requires_token: metadata.and_then(|it| it.http_tokens()) == Some(&Tokens::Required),
            metadata_hops: metadata
                .and_then(|it| it.http_put_response_hop_limit)
                .unwrap_or(1),
            ebs_optimized: data.ebs_optimized,
            detailed_monitoring: data.monitoring().and_then(|it| it.enabled),
        }
    }

    pub(super) fn request(&self) -> RequestLaunchTemplateDataBuilder {
        let mapping = |(device, volume): (&String, &Volume)| {
            let ebs = LaunchTemplateEbsBlockDeviceRequest::builder()
                .volume_size(volume.size_gib.cast_signed())
                .volume_type(volume.volume_type.as_str().into())
                .set_iops(volume.iops.map(u32::cast_signed))
                .set_throughput(volume.throughput.map(u32::cast_signed))
                .set_encrypted(volume.encrypted)
                .set_kms_key_id(volume.kms_key.clone())
                .set_snapshot_id(volume.snapshot.clone())
                .delete_on_termination(true);
            let mapping = LaunchTemplateBlockDeviceMappingRequest::builder();
            mapping.device_name(device).ebs(ebs.build()).build()
        };
        let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder()
            .http_tokens(if self.requires_token {
                Tokens::Required
            } else {
                Tokens::Optional
            })
            .http_put_response_hop_limit(self.metadata_hops);
        let monitoring = |on| {
            LaunchTemplatesMonitoringRequest::builder()
                .enabled(on)
                .build()
        };
        RequestLaunchTemplateData::builder()
            .set_block_device_mappings(Some(self.volumes.iter().map(mapping).collect()))
            .metadata_options(metadata.build())
            .set_ebs_optimized(self.ebs_optimized)
            .set_monitoring(self.detailed_monitoring.map(monitoring))
    }

    /// Every setting, under the name that a plan gives it.
    pub(super) fn fields(&self) -> BTreeMap<String, Value> {
        let own = [
            ("disableIMDSv1", json!(self.requires_token)),
            ("metadataHopLimit", json!(self.metadata_hops)),
            ("ebsOptimized", json!(self.ebs_optimized)),
            ("enableDetailedMonitoring", json!(self.detailed_monitoring)),
        ];
        let volumes = self.volumes.iter().flat_map(|(device, volume)| {
            let fields = [
                ("volumeSize", json!(volume.size_gib)),
                ("volumeType", json!(volume.volume_type)),
                ("volumeIOPS", json!(volume.iops)),
                ("volumeThroughput", json!(volume.throughput)),
                ("volumeEncrypted", json!(volume.encrypted)),
                ("volumeKmsKeyID", json!(volume.kms_key)),
                ("snapshotID", json!(volume.snapshot)),
            ];
            fields.map(|(name, value)| (format!("{name}[{device}]"), value))
        });
        volumes
            .chain(own.map(|(name, value)| (name.to_owned(), value)))
            .collect()
    }
}
