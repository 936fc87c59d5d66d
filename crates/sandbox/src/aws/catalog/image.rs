//! The public images, for EKS nodes and plain. Each line of images gets a release a week.

use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::{Date, date};

use super::{Region, VERSIONS};
use crate::provider::Machine;

/// The number of the newest release when a cloud starts. Earlier ones exist too.
pub(in crate::aws) const CURRENT_RELEASE: u16 = 2;

/// A version that EKS no longer offers, but whose images remain.
const RETIRED_PATCH: &str = "1.30.14";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::aws) enum Family {
    AmazonLinux2023,
    AmazonLinux2,
    Bottlerocket,
    Ubuntu,
    Windows,
    /// Not made for EKS.
    Plain(System),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::aws) enum System {
    Ubuntu,
    Debian,
    /// The sandbox's own, on which nothing is preloaded.
    Bare,
}

/// The images of one system, flavour, architecture and Kubernetes version.
pub(in crate::aws) struct Line {
    pub(in crate::aws) family: Family,
    pub(in crate::aws) architecture: &'static str,
    /// Its SSM path below `/aws/service/`, up to where a release is named.
    pub(in crate::aws) path: String,
    /// For Ubuntu and plain images, the rest of that path.
    pub(in crate::aws) path_end: String,
    /// The version of its kubelet, such as `1.34.1`.
    patch: &'static str,
    /// What its images' names start with.
    stem: String,
    /// What managed node groups call it, if they can use it.
    ami_type: String,
}

static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    let offered = VERSIONS.iter().map(|v| (v.patch, v.has_amazon_linux_2));
    let versions = offered.chain([(RETIRED_PATCH, true)]);
    versions
        .flat_map(|(patch, has_amazon_linux_2)| lines_of(patch, has_amazon_linux_2))
        .chain(plain_lines())
        .collect()
});

fn plain_lines() -> Vec<Line> {
    let line = |system, architecture, path: &str, path_end, stem| Line {
        family: Family::Plain(system),
        architecture,
        path: path.to_owned(),
        path_end,
        patch: "",
        stem,
        ami_type: String::new(),
    };
    let mut lines = Vec::new();
    for (arch, in_debian) in [("x86_64", "amd64"), ("arm64", "arm64")] {
        for (number, name, disk, store) in [
            ("22.04", "jammy", "gp2", "ssd"),
            ("24.04", "noble", "gp3", "ssd-gp3"),
        ] {
            lines.push(line(
                System::Ubuntu,
                arch,
                &format!("canonical/ubuntu/server/{number}/stable/"),
                format!("{in_debian}/hvm/ebs-{disk}/ami-id"),
                format!("ubuntu/images/hvm-{store}/ubuntu-{name}-{number}-{in_debian}-server-"),
            ));
        }
        let (end, stem) = (in_debian.to_owned(), format!("debian-12-{in_debian}-"));
        lines.push(line(System::Debian, arch, "debian/release/12/", end, stem));
    }
    let (end, stem) = ("amd64/ami-id".to_owned(), "sandbox-bare-amd64-".to_owned());
    lines.push(line(System::Bare, "x86_64", "sandbox/bare/", end, stem));
    lines
}

fn minor_version(patch: &str) -> &str {
    patch.rsplit_once('.').map_or(patch, |(minor, _)| minor)
}

fn lines_of(patch: &'static str, has_amazon_linux_2: bool) -> Vec<Line> {
    let (version, mut lines) = (minor_version(patch), Vec::new());
    let line = |family, architecture, path, stem, ami_type| Line {
        family,
        architecture,
        path,
        path_end: String::new(),
        patch,
        stem,
        ami_type,
    };
    for (arch, in_eks, in_debian) in [("x86_64", "x86_64", "amd64"), ("arm64", "ARM_64", "arm64")] {
        let flavours = ["standard", "nvidia", "neuron"].into_iter();
        for flavour in flavours.filter(|flavour| (arch, *flavour) != ("arm64", "neuron")) {
            lines.push(line(
                Family::AmazonLinux2023,
                arch,
                format!("eks/optimized-ami/{version}/amazon-linux-2023/{arch}/{flavour}/"),
                format!("amazon-eks-node-al2023-{arch}-{flavour}-{version}-v"),
                format!("AL2023_{in_eks}_{}", flavour.to_uppercase()),
            ));
        }
        for flavour in ["", "-nvidia", "-fips", "-nvidia-fips"] {
            lines.push(line(
                Family::Bottlerocket,
                arch,
                format!("bottlerocket/aws-k8s-{version}{flavour}/{arch}/"),
                format!("bottlerocket-aws-k8s-{version}{flavour}-{arch}-v"),
                format!(
                    "BOTTLEROCKET_{in_eks}{}",
                    flavour.to_uppercase().replace('-', "_")
                ),
            ));
        }
        for (number, name, disk, store, is_published) in [
            ("22.04", "jammy", "gp2", "ssd", version <= "1.32"),
            ("24.04", "noble", "gp3", "ssd-gp3", version >= "1.31"),
        ] {
            for (product, pro) in [("eks", ""), ("eks-pro", "pro-")]
                .iter()
                .filter(|_| is_published)
            {
                let path = format!("canonical/ubuntu/{product}/{number}/{version}/stable/");
                let folder = format!("ubuntu-{product}/k8s_{version}/images/hvm-{store}");
                let stem = format!("{folder}/ubuntu-{name}-{number}-{in_debian}-{pro}server-");
                lines.push(Line {
                    path_end: format!("{in_debian}/hvm/ebs-{disk}/ami-id"),
                    ..line(Family::Ubuntu, arch, path, stem, String::new())
                });
            }
        }
    }
    let flavours = [
        ("x86_64", "", "AL2_x86_64"),
        ("x86_64", "-gpu", "AL2_x86_64_GPU"),
        ("arm64", "-arm64", "AL2_ARM_64"),
    ];
    for (arch, flavour, ami_type) in flavours.into_iter().filter(|_| has_amazon_linux_2) {
        lines.push(line(
            Family::AmazonLinux2,
            arch,
            format!("eks/optimized-ami/{version}/amazon-linux-2{flavour}/"),
            format!("amazon-eks{flavour}-node-{version}-v"),
            ami_type.to_owned(),
        ));
    }
    for edition in [
        "2019-English-Core",
        "2019-English-Full",
        "2022-English-Core",
        "2022-English-Full",
    ] {
        let name = format!("Windows_Server-{edition}-EKS_Optimized-{version}");
        let path = format!("ami-windows-latest/{name}/");
        lines.push(line(
            Family::Windows,
            "x86_64",
            path,
            format!("{name}-"),
            format!(
                "WINDOWS_{}_{}_x86_64",
                edition[edition.len() - 4..].to_uppercase(),
                &edition[..4]
            ),
        ));
    }
    lines
}

/// One release of a line.
#[derive(Clone, Copy)]
pub(in crate::aws) struct PublicImage {
    position: usize,
    pub(in crate::aws) release: u16,
}

/// What sets one region's ids apart from another's.
fn id_prefix(region: &Region) -> String {
    let mix = |sum: u32, byte| sum.wrapping_mul(16_777_619) ^ u32::from(byte);
    format!("ami-0{:08x}", region.name.bytes().fold(0, mix))
}

impl PublicImage {
    /// The latest image of every line, when `newest` is the last release to have come out.
    pub(in crate::aws) fn recommended(newest: u16) -> impl Iterator<Item = Self> {
        LINES.iter().enumerate().map(move |(position, line)| Self {
            position,
            // AWS stopped publishing Amazon Linux 2 on 2025-11-26.
            release: if line.family == Family::AmazonLinux2 {
                CURRENT_RELEASE
            } else {
                newest
            },
        })
    }

    /// The recommended image for a managed node group.
    pub(in crate::aws) fn managed(ami_type: &str, version: &str, newest: u16) -> Option<Self> {
        Self::recommended(newest)
            .find(|image| image.line().ami_type == ami_type && image.kubernetes() == version)
    }

    pub(in crate::aws) fn with_id(id: &str, region: &Region, newest: u16) -> Option<Self> {
        let (position, release) = id.strip_prefix(&id_prefix(region))?.split_at_checked(4)?;
        let latest = Self::recommended(newest).nth(usize::from_str_radix(position, 16).ok()?)?;
        let image = Self {
            release: u16::from_str_radix(release, 16).ok()?,
            ..latest
        };
        (image.release <= latest.release && image.id(region) == id).then_some(image)
    }

    /// This release and all earlier ones.
    pub(in crate::aws) fn history(self) -> impl Iterator<Item = Self> {
        (0..=self.release).map(move |release| Self { release, ..self })
    }

    pub(in crate::aws) fn line(self) -> &'static Line {
        &LINES[self.position]
    }

    pub(in crate::aws) fn id(self, region: &Region) -> String {
        format!(
            "{}{:04x}{:04x}",
            id_prefix(region),
            self.position,
            self.release
        )
    }

    /// The minor version of its kubelet, such as `1.34`.
    pub(in crate::aws) fn kubernetes(self) -> &'static str {
        minor_version(self.line().patch)
    }

    /// As its Node reports it. Canonical builds its own kubelets.
    pub(in crate::aws) fn kubelet_version(self) -> String {
        match self.line().family {
            Family::Ubuntu => format!("v{}", self.line().patch),
            _ => format!("v{}{}", self.line().patch, Machine::EKS_BUILD),
        }
    }

    pub(in crate::aws) fn date(self) -> Date {
        date(2025, 11, 6) + i64::from(self.release).weeks()
    }

    /// Its date as names and paths write it.
    pub(in crate::aws) fn serial(self) -> String {
        self.date().strftime("%Y%m%d").to_string()
    }

    /// What managed node groups call the release.
    pub(in crate::aws) fn release_version(self) -> String {
        let release = u32::from(self.release);
        match self.line().family {
            Family::Bottlerocket => format!("1.{}.0-{:08x}", 48 + release, 0x8037_8021 + release),
            Family::Windows => {
                format!("{}-{}", self.kubernetes(), self.date().strftime("%Y.%m.%d"))
            }
            _ => format!("{}-{}", self.line().patch, self.serial()),
        }
    }

    pub(in crate::aws) fn name(self) -> String {
        let end = match self.line().family {
            Family::Bottlerocket => self.release_version(),
            Family::Windows => self.date().strftime("%Y.%m.%d").to_string(),
            _ => self.serial(),
        };
        format!("{}{end}", self.line().stem)
    }
}

impl Family {
    /// The account that publishes it in us-west-2. Some real regions have others.
    pub(in crate::aws) fn owner(self) -> &'static str {
        match self {
            Self::AmazonLinux2023 | Self::AmazonLinux2 => "602401143452",
            Self::Bottlerocket => "651937483462",
            Self::Ubuntu | Self::Plain(System::Ubuntu) => "099720109477",
            Self::Plain(System::Debian) => "136693071363",
            Self::Plain(System::Bare) => "444455556666",
            Self::Windows => "801119661308",
        }
    }

    /// The device and GiB of each disk, the root first.
    pub(in crate::aws) fn disks(self) -> &'static [(&'static str, usize)] {
        match self {
            Self::AmazonLinux2023 | Self::AmazonLinux2 => &[("/dev/xvda", 20)],
            Self::Bottlerocket => &[("/dev/xvda", 2), ("/dev/xvdb", 20)],
            Self::Ubuntu => &[("/dev/sda1", 20)],
            Self::Plain(System::Ubuntu) => &[("/dev/sda1", 8)],
            Self::Plain(System::Debian | System::Bare) => &[("/dev/xvda", 8)],
            Self::Windows => &[("/dev/sda1", 50)],
        }
    }
}
