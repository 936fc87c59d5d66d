//! Which of EKS's images suits a family and an instance type.

use aws_sdk_ec2::types::{ArchitectureType, InstanceTypeHypervisor, InstanceTypeInfo};
use clusterwright_spec::ImageFamily;

/// What an image must know about a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hardware {
    pub(super) arm: bool,
    pub(super) accelerator: Option<Accelerator>,
}

/// What tells an instance type from its relatives, and how many pods it has addresses for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) hardware: Hardware,
    pub(super) cpus: i32,
    pub(super) memory_mib: i64,
    pub(super) interfaces: u32,
    pub(super) addresses_per_interface: u32,
    /// How many Elastic Fabric Adapters it can have, one on each network card.
    pub(super) fabric_adapters: u32,
    pub(super) is_nitro: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Accelerator {
    Neuron,
    Nvidia,
}

impl Shape {
    pub(super) fn of(info: &InstanceTypeInfo) -> Self {
        let network = info.network_info();
        let card = network.and_then(|it| it.network_cards().first()?.maximum_network_interfaces);
        let count = |it: Option<i32>| it.unwrap_or(1).unsigned_abs();
        let adapters = network
            .filter(|it| it.efa_supported == Some(true))
            .map(|it| {
                let most = it.efa_info().and_then(|it| it.maximum_efa_interfaces);
                count(it.maximum_network_cards).min(most.map_or(u32::MAX, i32::unsigned_abs))
            });
        Self {
            fabric_adapters: adapters.unwrap_or(0),
            // Bare metal is Nitro too, and has no hypervisor.
            is_nitro: info.hypervisor != Some(InstanceTypeHypervisor::Xen),
            hardware: Hardware::of(info),
            cpus: info
                .v_cpu_info()
                .and_then(|it| it.default_v_cpus)
                .unwrap_or_default(),
            memory_mib: info
                .memory_info()
                .and_then(|it| it.size_in_mib)
                .unwrap_or_default(),
            interfaces: count(card.or(network.and_then(|it| it.maximum_network_interfaces))),
            addresses_per_interface: count(network.and_then(|it| it.ipv4_addresses_per_interface)),
        }
    }
}

impl Hardware {
    fn of(info: &InstanceTypeInfo) -> Self {
        let mut architectures = info
            .processor_info()
            .into_iter()
            .flat_map(|it| it.supported_architectures());
        let mut gpus = info.gpu_info().into_iter().flat_map(|it| it.gpus());
        let nvidia = gpus.any(|gpu| gpu.manufacturer() == Some("NVIDIA"));
        let neuron = info.neuron_info.is_some() || info.inference_accelerator_info.is_some();
        Self {
            arm: architectures.any(|it| *it == ArchitectureType::Arm64),
            accelerator: nvidia
                .then_some(Accelerator::Nvidia)
                .or(neuron.then_some(Accelerator::Neuron)),
        }
    }
}

/// EKS's `amiType`, if it has one for this pair.
pub(super) fn image_type(family: ImageFamily, hardware: Hardware) -> Option<String> {
    use Accelerator::{Neuron, Nvidia};
    use ImageFamily::{AmazonLinux2, AmazonLinux2023, Bottlerocket, BottlerocketFips, Windows};

    let architecture = if hardware.arm { "ARM_64" } else { "x86_64" };
    let (system, variant) = match (family, hardware.accelerator) {
        (AmazonLinux2023, None) => ("AL2023", "_STANDARD"),
        (AmazonLinux2023, Some(Nvidia)) => ("AL2023", "_NVIDIA"),
        (AmazonLinux2023, Some(Neuron)) => ("AL2023", "_NEURON"),
        (AmazonLinux2, None) => ("AL2", ""),
        (AmazonLinux2, Some(_)) if hardware.arm => return None,
        (AmazonLinux2, Some(_)) => ("AL2", "_GPU"),
        (Bottlerocket, None | Some(Neuron)) => ("BOTTLEROCKET", ""),
        (Bottlerocket, Some(Nvidia)) => ("BOTTLEROCKET", "_NVIDIA"),
        (BottlerocketFips, None | Some(Neuron)) => ("BOTTLEROCKET", "_FIPS"),
        (BottlerocketFips, Some(Nvidia)) => ("BOTTLEROCKET", "_NVIDIA_FIPS"),
        (Windows { year, core }, _) if !hardware.arm => {
            let edition = if core { "CORE" } else { "FULL" };
            return Some(format!("WINDOWS_{edition}_{year}_{architecture}"));
        }
        _ => return None,
    };
    Some(format!("{system}_{architecture}{variant}"))
}

/// The root device of EKS's own images.
pub(super) fn root_device(family: ImageFamily) -> &'static str {
    match family {
        ImageFamily::Windows { .. } => "/dev/sda1",
        _ => "/dev/xvda",
    }
}

/// The disk on which the family keeps containers, given the image's root device.
pub(super) fn data_device(family: ImageFamily, root: &str) -> &str {
    match family {
        ImageFamily::Bottlerocket | ImageFamily::BottlerocketFips => "/dev/xvdb",
        _ => root,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_image_type_is_one_that_eks_knows() {
        let families = [
            ImageFamily::AmazonLinux2023,
            ImageFamily::AmazonLinux2,
            ImageFamily::Bottlerocket,
            ImageFamily::BottlerocketFips,
            ImageFamily::Windows {
                year: 2019,
                core: true,
            },
            ImageFamily::Windows {
                year: 2025,
                core: false,
            },
        ];
        let machines = [
            (false, None),
            (true, None),
            (false, Some(Accelerator::Nvidia)),
            (true, Some(Accelerator::Nvidia)),
            (false, Some(Accelerator::Neuron)),
        ];
        let mut named = 0;
        for family in families {
            for (arm, accelerator) in machines {
                if let Some(name) = image_type(family, Hardware { arm, accelerator }) {
                    assert!(
                        aws_sdk_eks::types::AmiTypes::values().contains(&&*name),
                        "{name}"
                    );
                    assert_eq!(ImageFamily::of_image_type(&name), Some(family));
                    named += 1;
                }
            }
        }
        assert_eq!(named, 25);
    }
}
