//! The tags and names that mark a resource as a cluster's. Released ones never change.

use clusterwright_engine::{Found, Key, Owner, Ownership, Resource, Result, Step};
use clusterwright_spec::Tags;
use sha2::{Digest, Sha256};

use super::Aws;

pub(crate) const CLUSTER_TAG: &str = "clusterwright.io/cluster";
/// Takes the place of [`CLUSTER_TAG`] on what the controller manages.
pub(crate) const CONTROLLER_TAG: &str = "clusterwright.io/controller";
const CLUSTER_ID_TAG: &str = "clusterwright.io/cluster-id";
pub(crate) const KEY_TAG: &str = "clusterwright.io/key";
const MANAGER_TAG: &str = "clusterwright.io/manager";
const STORE_TAG: &str = "clusterwright.io/store";
/// On what another tool made. Its value says what is kept of that tool's doing.
pub(crate) const ADOPTED_TAG: &str = "clusterwright.io/adopted";
/// The tags that say whose a resource is.
pub(crate) const MARKS: [&str; 6] = [
    ADOPTED_TAG,
    CLUSTER_ID_TAG,
    CLUSTER_TAG,
    KEY_TAG,
    MANAGER_TAG,
    STORE_TAG,
];

/// The tags to create a step's resource with: the wanted ones, and those that mark it as ours.
pub(crate) fn owned(step: &Step<Aws>, wanted: &Tags) -> Tags {
    owned_as(step, step.key(), wanted)
}

/// Like [`owned`], for a resource that the step makes on the side.
pub(crate) fn owned_as(step: &Step<Aws>, key: &Key, wanted: &Tags) -> Tags {
    let aws = step.cloud();
    let manager = if aws.purview.is_some() {
        "controller"
    } else {
        "cli"
    };
    let marks = [
        (aws.cluster_tag(), aws.cluster.clone()),
        (CLUSTER_ID_TAG, step.owner().cluster_id.clone()),
        (KEY_TAG, key.to_string()),
        (MANAGER_TAG, manager.to_owned()),
        (STORE_TAG, step.owner().store.clone()),
    ];
    let marks = marks.map(|(key, value)| (key.to_owned(), value));
    wanted.clone().into_iter().chain(marks).collect()
}

/// A short, stable stand-in for a value, for names, tags and descriptions.
pub(crate) fn digest(value: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(value)[..6])
}

impl Aws {
    /// Files a resource under the key in its tags, if they mark it as this cluster's.
    pub(crate) fn recognise<R: Resource>(
        &self,
        resource: R,
        tags: fn(&R) -> &Tags,
    ) -> Option<Found<R>> {
        let (name, owner) = self.marks::<R>(tags(&resource))?;
        Some(Found {
            name,
            ownership: Ownership::Ours(owner),
            resource,
        })
    }

    /// Reads a listing and keeps what [`Aws::recognise`] does.
    pub(crate) fn recognise_each<T, R: Resource>(
        &self,
        listing: Vec<T>,
        read: fn(T) -> Result<R>,
        tags: fn(&R) -> &Tags,
    ) -> Result<Vec<Found<R>>> {
        let recognise = |item| read(item).map(|it| self.recognise(it, tags)).transpose();
        listing.into_iter().filter_map(recognise).collect()
    }

    /// Files a resource whose name in the cloud is its name in its key, whoever made it.
    pub(crate) fn file_by_name<R: Resource>(
        &self,
        name: &str,
        resource: R,
        tags: fn(&R) -> &Tags,
    ) -> Found<R> {
        let ownership = match self.marks::<R>(tags(&resource)) {
            Some((marked, owner)) if marked == name => Ownership::Ours(owner),
            _ => Ownership::Foreign,
        };
        Found {
            name: name.to_owned(),
            ownership,
            resource,
        }
    }

    /// The name in the key and the owner, if the tags mark an `R` of this cluster.
    pub(crate) fn marks<R: Resource>(&self, tags: &Tags) -> Option<(String, Owner)> {
        let key: Key = tags.get(KEY_TAG)?.parse().ok()?;
        let owner = Owner {
            cluster_id: tags.get(CLUSTER_ID_TAG)?.clone(),
            store: tags.get(STORE_TAG)?.clone(),
        };
        let id = self.purview.as_ref().and_then(|it| it.cluster_id.as_ref());
        let is_namesakes = id.is_some_and(|it| *it != owner.cluster_id);
        (*tags.get(self.cluster_tag())? == self.cluster && key.kind == R::KIND && !is_namesakes)
            .then_some((key.name, owner))
    }

    /// The tag whose value is the cluster's name.
    pub(crate) fn cluster_tag(&self) -> &'static str {
        if self.purview.is_some() {
            CONTROLLER_TAG
        } else {
            CLUSTER_TAG
        }
    }

    /// A name of at most `limit` characters that no other cluster in the account uses, although
    /// IAM spans regions and ignores letter case.
    pub(crate) fn unique_name(&self, part: &str, limit: usize) -> String {
        match self.purview {
            None => unique_name(&self.region, &self.cluster, part, limit),
            Some(_) => unique_name(
                &format!("controller/{}", self.region),
                &self.cluster,
                part,
                limit,
            ),
        }
    }

    /// The ARN of a resource of the account in the cluster's region.
    pub(crate) fn arn(&self, service: &str, resource: &str) -> String {
        let (partition, account) = (self.partition.name(), self.account());
        format!(
            "arn:{partition}:{service}:{}:{account}:{resource}",
            self.region
        )
    }

    /// The ARN of one of the account's IAM resources.
    pub(crate) fn iam_arn(&self, resource: &str) -> String {
        format!(
            "arn:{}:iam::{}:{resource}",
            self.partition.name(),
            self.account()
        )
    }

    /// IAM cannot list by tag, but it can by path.
    pub(crate) fn iam_path(&self) -> String {
        match self.purview {
            Some(_) => format!(
                "/clusterwright-controller/{}/{}/",
                self.region, self.cluster
            ),
            None => iam_path(&self.region, &self.cluster),
        }
    }
}

/// Where the command line's roles and instance profiles are.
pub(crate) fn iam_path(region: &str, cluster: &str) -> String {
    format!("/clusterwright/{region}/{cluster}/")
}

fn unique_name(region: &str, cluster: &str, part: &str, limit: usize) -> String {
    let hash = hex::encode(&Sha256::digest(format!("{region}/{cluster}/{part}"))[..4]);
    let readable = format!("{cluster}-{part}");
    format!("{readable:.0$}-{hash}", limit - hash.len() - 1)
}

/// A group of regions with its own ARNs and host names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Partition {
    Standard,
    China,
    GovCloud,
    /// An isolated one, with its name and domain.
    Isolated(&'static str, &'static str),
}

impl Partition {
    pub(crate) fn of(region: &str) -> Self {
        let prefixes = [
            ("cn-", Self::China),
            ("us-gov-", Self::GovCloud),
            ("us-iso-", Self::Isolated("aws-iso", "c2s.ic.gov")),
            ("us-isob-", Self::Isolated("aws-iso-b", "sc2s.sgov.gov")),
            ("us-isof-", Self::Isolated("aws-iso-f", "csp.hci.ic.gov")),
            ("eu-isoe-", Self::Isolated("aws-iso-e", "cloud.adc-e.uk")),
            ("eusc-", Self::Isolated("aws-eusc", "amazonaws.eu")),
        ];
        let mut matching = prefixes
            .into_iter()
            .filter(|(prefix, _)| region.starts_with(prefix));
        matching
            .next()
            .map_or(Self::Standard, |(_, partition)| partition)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Standard => "aws",
            Self::China => "aws-cn",
            Self::GovCloud => "aws-us-gov",
            Self::Isolated(name, _) => name,
        }
    }

    pub(crate) fn domain(self) -> &'static str {
        match self {
            Self::Standard | Self::GovCloud => "amazonaws.com",
            Self::China => "amazonaws.com.cn",
            Self::Isolated(_, domain) => domain,
        }
    }

    /// The name under which roles trust EC2.
    pub(crate) fn ec2_principal(self) -> String {
        let domain = match self {
            Self::China | Self::Isolated("aws-iso" | "aws-iso-b", _) => self.domain(),
            _ => Self::Standard.domain(),
        };
        format!("ec2.{domain}")
    }

    pub(crate) fn managed_policy(self, name: &str) -> String {
        format!("arn:{}:iam::aws:policy/{name}", self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_names_are_stable_short_and_distinct() {
        assert_eq!(
            unique_name("us-west-2", "demo", "cluster", 64),
            "demo-cluster-36f6e1a2"
        );
        let long = "a".repeat(100);
        let names = [
            unique_name("us-west-2", &long, "one", 64),
            unique_name("us-west-2", &long, "two", 64),
            unique_name("us-east-1", &long, "one", 64),
            unique_name("us-west-2", &long.to_uppercase(), "one", 64).to_lowercase(),
        ];
        assert!(names.iter().all(|name| name.len() == 64));
        assert_eq!(std::collections::BTreeSet::from(names).len(), 4);
    }
}
