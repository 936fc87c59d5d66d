//! The image families: their names, and where their makers publish them.

use clusterwright_bootstrap::Format;
use clusterwright_spec::ImageFamily::{
    self, AmazonLinux2, AmazonLinux2023, Bottlerocket, BottlerocketFips, Ubuntu, Windows,
};
use clusterwright_spec::KubernetesVersion;

use crate::cluster::images::{Accelerator, Hardware};

pub(super) const LAST_WITH_AMAZON_LINUX_2: KubernetesVersion = KubernetesVersion { minor: 32 };

const UBUNTU_RELEASES: [&str; 4] = ["20.04", "22.04", "24.04", "26.04"];
const WINDOWS_YEARS: [u16; 3] = [2019, 2022, 2025];

fn all() -> impl Iterator<Item = ImageFamily> {
    let ubuntu = UBUNTU_RELEASES.map(|release| [false, true].map(|pro| Ubuntu { release, pro }));
    let windows = WINDOWS_YEARS.map(|year| [true, false].map(|core| Windows { year, core }));
    let others = [
        AmazonLinux2023,
        AmazonLinux2,
        Bottlerocket,
        BottlerocketFips,
    ];
    others
        .into_iter()
        .chain(ubuntu.concat())
        .chain(windows.concat())
}

/// eksctl's name, which launch templates store.
pub(in crate::cluster) fn name(family: ImageFamily) -> String {
    match family {
        Ubuntu { release, pro } => format!(
            "Ubuntu{}{}",
            if pro { "Pro" } else { "" },
            release.replace('.', "")
        ),
        Windows { year, core } => format!(
            "WindowsServer{year}{}Container",
            if core { "Core" } else { "Full" }
        ),
        AmazonLinux2023 => "AmazonLinux2023".to_owned(),
        AmazonLinux2 => "AmazonLinux2".to_owned(),
        Bottlerocket => "Bottlerocket".to_owned(),
        BottlerocketFips => "BottlerocketFips".to_owned(),
    }
}

pub(in crate::cluster) fn named(text: &str) -> Option<ImageFamily> {
    all().find(|family| name(*family) == text)
}

pub(super) fn format(family: ImageFamily) -> Format {
    match family {
        AmazonLinux2023 => Format::AmazonLinux2023,
        AmazonLinux2 => Format::AmazonLinux2,
        Bottlerocket | BottlerocketFips => Format::Bottlerocket,
        Ubuntu { .. } => Format::Ubuntu,
        Windows { .. } => Format::Windows,
    }
}

/// The family of one of the makers' own images, by its name.
pub(in crate::cluster) fn of_image(image: &str) -> Option<ImageFamily> {
    let has = |part: &str| image.contains(part);
    all().find(|family| match *family {
        AmazonLinux2023 => has("amazon-eks-node-al2023"),
        AmazonLinux2 => image.starts_with("amazon-eks-"),
        Bottlerocket => has("bottlerocket-") && !has("-fips"),
        BottlerocketFips => has("bottlerocket-"),
        Ubuntu { release, pro } => has("ubuntu-eks") && has(release) && pro == has("eks-pro"),
        Windows { year, core } => has(&format!("Windows_Server-{year}")) && core == has("-Core-"),
    })
}

/// The Kubernetes version in an image's name.
pub(super) fn version_of_image(image: &str) -> Option<KubernetesVersion> {
    let is_separator = |it: char| !it.is_ascii_alphanumeric() && it != '.';
    image.split(is_separator).find_map(|word| word.parse().ok())
}

/// The SSM parameter that holds an image's id, if the family has one for the hardware. `release`
/// takes the place of the newest.
pub(super) fn parameter(
    family: ImageFamily,
    hardware: Hardware,
    version: KubernetesVersion,
    release: Option<&str>,
) -> Option<String> {
    use Accelerator::{Neuron, Nvidia};

    let (arm, accelerator) = (hardware.arm, hardware.accelerator);
    let architecture = if arm { "arm64" } else { "x86_64" };
    let (recommended, latest) = (
        release.unwrap_or("recommended"),
        release.unwrap_or("latest"),
    );
    let path = match family {
        AmazonLinux2023 => {
            let variant =
                accelerator.map_or(
                    "standard",
                    |it| if it == Nvidia { "nvidia" } else { "neuron" },
                );
            format!(
                "eks/optimized-ami/{version}/amazon-linux-2023/{architecture}/{variant}/{recommended}/image_id"
            )
        }
        AmazonLinux2 => {
            let variant = match (arm, accelerator) {
                (true, None) => "-arm64",
                (true, Some(_)) => return None,
                (false, None) => "",
                (false, Some(Nvidia | Neuron)) => "-gpu",
            };
            format!("eks/optimized-ami/{version}/amazon-linux-2{variant}/{recommended}/image_id")
        }
        Bottlerocket | BottlerocketFips => {
            let nvidia = if accelerator == Some(Nvidia) {
                "-nvidia"
            } else {
                ""
            };
            let fips = if family == BottlerocketFips {
                "-fips"
            } else {
                ""
            };
            format!("bottlerocket/aws-k8s-{version}{nvidia}{fips}/{architecture}/{latest}/image_id")
        }
        Ubuntu {
            release: ubuntu,
            pro,
        } => {
            let (product, architecture) = (
                if pro { "eks-pro" } else { "eks" },
                if arm { "arm64" } else { "amd64" },
            );
            let (serial, disk) = (
                release.unwrap_or("current"),
                if ubuntu < "24" { "gp2" } else { "gp3" },
            );
            format!(
                "canonical/ubuntu/{product}/{ubuntu}/{version}/stable/{serial}/{architecture}/hvm/ebs-{disk}/ami-id"
            )
        }
        Windows { .. } if arm || release.is_some() => return None,
        Windows { year, core } => {
            let edition = if core { "Core" } else { "Full" };
            format!(
                "ami-windows-latest/Windows_Server-{year}-English-{edition}-EKS_Optimized-{version}/image_id"
            )
        }
    };
    Some(format!("/aws/service/{path}"))
}

/// The SSM parameter that leads to what EKS calls the release of a managed group's newest image.
pub(super) fn release_parameter(
    family: ImageFamily,
    hardware: Hardware,
    version: KubernetesVersion,
) -> Option<String> {
    let leaf = match format(family) {
        Format::Bottlerocket => "image_version",
        Format::Windows => "image_id",
        _ => "release_version",
    };
    Some(parameter(family, hardware, version, None)?.replace("image_id", leaf))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_makers_images_are_known_by_name() {
        let cases = [
            (
                "amazon-eks-node-al2023-x86_64-standard-1.34-v20260101",
                "AmazonLinux2023",
            ),
            ("amazon-eks-arm64-node-1.34-v20260101", "AmazonLinux2"),
            (
                "bottlerocket-aws-k8s-1.34-x86_64-v1.51.0-47438798",
                "Bottlerocket",
            ),
            (
                "bottlerocket-aws-k8s-1.34-fips-x86_64-v1.51.0-47438798",
                "BottlerocketFips",
            ),
            (
                "ubuntu-eks-pro/k8s_1.34/images/hvm-ssd/ubuntu-jammy-22.04-amd64-server-20260101",
                "UbuntuPro2204",
            ),
            (
                "Windows_Server-2022-English-Full-EKS_Optimized-1.34-2026.01.01",
                "WindowsServer2022FullContainer",
            ),
        ];
        for (image, family) in cases {
            assert_eq!(of_image(image).map(name).as_deref(), Some(family));
            assert_eq!(named(family), of_image(image));
            assert_eq!(
                version_of_image(image),
                Some(KubernetesVersion { minor: 34 }),
                "{image}"
            );
        }
        assert_eq!(of_image("golden-2026-01"), None);
    }
}
