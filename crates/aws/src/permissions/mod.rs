//! The IAM policies that a file needs. Nothing here asks the account.

mod actions;
mod lifecycle;
mod policy;
mod reviewer;
mod roles;

use clusterwright_engine::{Error, Records, Result};
use clusterwright_spec::{AnySpec, EksCluster, Network, Provider};
use serde::Serialize;
use serde_json::Value;

use self::actions as may;
use self::policy::{Document, chosen, literal};
use crate::account::Partition;

const ANY: [&str; 1] = ["*"];
const ALWAYS: Value = Value::Null;

/// What is known of whoever is to have the permissions.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Grantee {
    /// The account's id. Any by default.
    pub account: Option<String>,
    /// `BUCKET[/FOLDER]`, if the record is not in the default bucket.
    pub bucket: Option<String>,
    /// The ARN of the role that reviews plans.
    pub reviewer: Option<String>,
    /// Whether the cluster is adopted, or is about to be.
    pub adopts: bool,
}

/// What a file's cluster takes.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Permissions {
    /// The policy for every command.
    pub lifecycle: Value,
    /// The policy for `plan`.
    pub read_only: Value,
    /// What admits that one to an EKS cluster.
    pub access_entry: Option<Value>,
    /// The objects that let it read there.
    pub rbac: Vec<Value>,
}

struct Writer<'a> {
    cluster: &'a str,
    region: &'a str,
    partition: &'static str,
    account: &'a str,
    /// Absent for a self-managed cluster.
    eks: Option<&'a EksCluster>,
    has_own_vpc: bool,
    grantee: &'a Grantee,
}

impl Permissions {
    /// Fails for a cluster that is not in AWS.
    pub fn of(spec: &AnySpec, grantee: &Grantee) -> Result<Self> {
        let (eks, has_own_vpc) = match spec {
            AnySpec::Eks(spec) => (
                Some(&spec.cluster),
                matches!(spec.cluster.network, Network::New(_)),
            ),
            AnySpec::Kubeadm(spec) => match &spec.cluster.provider {
                Provider::Ec2 { subnets } => (None, subnets.is_none()),
                Provider::Gce { .. } => {
                    return Err(Error::invalid(
                        "this writes AWS's policies, and the cluster is on GCE",
                    )
                    .remedy("There, a call that is denied names the permission that it lacked."));
                }
            },
        };
        let (partition, account) = (
            Partition::of(spec.region()).name(),
            grantee.account.as_deref().unwrap_or("*"),
        );
        let writer = Writer {
            cluster: spec.name(),
            region: spec.region(),
            partition,
            account,
            eks,
            has_own_vpc,
            grantee,
        };
        let read_only = writer.reading();
        let lifecycle = writer.lifecycle();
        let unknown = format!(
            "arn:{partition}:iam::{}:role/REVIEWER",
            grantee.account.as_deref().unwrap_or("ACCOUNT")
        );
        Ok(Self {
            lifecycle: lifecycle.finish(),
            read_only: read_only.finish(),
            access_entry: eks
                .map(|_| reviewer::access_entry(grantee.reviewer.as_ref().unwrap_or(&unknown))),
            rbac: eks
                .map(|_| reviewer::rbac(spec.platform().is_some()))
                .unwrap_or_default(),
        })
    }
}

impl Writer<'_> {
    fn arn(&self, service: &str, resource: &str) -> String {
        let region = if service == "iam" { "" } else { self.region };
        format!(
            "arn:{}:{service}:{region}:{}:{resource}",
            self.partition, self.account
        )
    }

    /// The cluster, and each kind of its parts.
    fn in_eks(&self) -> Vec<String> {
        let parts = "access-entry addon capability fargateprofile identityproviderconfig nodegroup podidentityassociation";
        let parts = parts
            .split(' ')
            .filter(|_| self.eks.is_some())
            .map(|it| format!("{it}/{}/*", self.cluster));
        parts
            .chain([format!("cluster/{}", self.cluster)])
            .map(|it| self.arn("eks", &it))
            .collect()
    }

    fn log_group(&self) -> Vec<String> {
        let arn = self.arn(
            "logs",
            &format!("log-group:/aws/eks/{}/cluster", self.cluster),
        );
        self.eks
            .iter()
            .flat_map(|_| [arn.clone(), format!("{arn}:*")])
            .collect()
    }

    /// The ARN of the record's bucket, and that of the cluster's folder in it.
    fn store(&self) -> (String, String) {
        let usual = format!("clusterwright-{}-{}", self.account, self.region);
        let location = self.grantee.bucket.as_deref().map_or(usual, literal);
        let (prefix, bucket) = (
            format!("arn:{}:s3:::", self.partition),
            location.split('/').next().unwrap_or_default(),
        );
        (
            format!("{prefix}{bucket}"),
            format!(
                "{prefix}{location}/{}",
                Records::folder_of(self.account, self.region, self.cluster)
            ),
        )
    }

    fn reading(&self) -> Document {
        let mut policy = Document::default();
        let stacks: may::Actions = &[("cloudformation", "DescribeStacks ListStacks")];
        policy.allow(
            "Read",
            chosen([
                (may::READ, true),
                (may::READ_CATALOGUES, self.eks.is_some()),
                (stacks, self.grantee.adopts),
            ]),
            ANY,
            ALWAYS,
        );
        policy.allow("ReadCluster", may::READ_CLUSTER, self.in_eks(), ALWAYS);
        let published = format!(
            "arn:{}:ssm:{}::parameter/aws/service/*",
            self.partition, self.region
        );
        policy.allow(
            "FindImages",
            &[("ssm", "GetParameter")],
            [published],
            ALWAYS,
        );
        policy.allow(
            "ReadLogGroup",
            &[("logs", "ListTagsForResource")],
            self.log_group(),
            ALWAYS,
        );
        let key = self
            .eks
            .and_then(|it| it.control_plane.secrets_key.as_ref());
        policy.allow(
            "ReadKey",
            &[("kms", "DescribeKey")],
            key.map(|it| self.key(it)),
            ALWAYS,
        );
        // A self-managed cluster's keys, join token and snapshots are in that folder too, and are not for a reviewer.
        let of_machines = [
            "kubeadm/authority/ca.crt",
            "kubeadm/charter.json",
            "kubeadm/live/reports/*",
            "kubeadm/live/state",
            "kubeadm/orders/*",
        ];
        let of_machines = of_machines.into_iter().filter(|_| self.eks.is_none());
        let readable = ["record.json", "revisions/*"]
            .into_iter()
            .chain(of_machines);
        let (bucket, folder) = self.store();
        policy.allow("FindRecord", &[("s3", "ListBucket")], [bucket], ALWAYS);
        policy.allow(
            "ReadRecord",
            &[("s3", "GetObject")],
            readable.map(|it| format!("{folder}/{it}")),
            ALWAYS,
        );
        policy
    }

    /// An alias cannot stand for its key in a policy.
    fn key(&self, arn: &str) -> String {
        if arn.contains(":key/") {
            literal(arn)
        } else {
            self.arn("kms", "key/*")
        }
    }
}
